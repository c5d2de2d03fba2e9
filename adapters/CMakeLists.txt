# A sanitized library cannot be loaded by a program that is not.
if(GEMMSMITH_SANITIZE)
  return()
endif()

# leave_out(WHAT MISSING): says so, or in CI fails.
function(leave_out what missing)
  if(GEMMSMITH_BUILD_TESTS AND DEFINED ENV{CI})
    message(FATAL_ERROR "The tests need ${missing}")
  endif()
  message(STATUS "${what} is left out, for lack of ${missing}")
endfunction()

# add_adapter(TARGET SOURCE...): a shared library that exports what this folder's exports.map lists.
# It is never unloaded, since its callers do not say when they are done with it.
function(add_adapter target)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

add_subdirectory(blas)
add_subdirectory(clblast)
add_subdirectory(mpi)
add_subdirectory(onnxruntime)
