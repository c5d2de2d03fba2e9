# A sanitized library cannot be loaded by a runtime that is not.
if(GEMMSMITH_SANITIZE)
  return()
endif()

# Only ONNX Runtime's C header is needed: the runtime that loads the library hands it its functions.
set(ONNXRUNTIME_INCLUDE_DIR "$ENV{ONNXRUNTIME_INCLUDE_DIR}" CACHE PATH
  "The folder of onnxruntime_c_api.h, or the include folder above it")
if(ONNXRUNTIME_INCLUDE_DIR)
  set(places HINTS ${ONNXRUNTIME_INCLUDE_DIR} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
else()
  set(places HINTS)
  if(Python_EXECUTABLE)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix)"
      OUTPUT_VARIABLE python_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND places ${python_prefix}/include)
  endif()
  list(APPEND places $ENV{CONDA_PREFIX}/include)
endif()
find_path(header_dir onnxruntime_c_api.h ${places} NO_CACHE
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

set(api_version 0)
if(header_dir)
  file(STRINGS ${header_dir}/onnxruntime_c_api.h api_version REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" api_version "${api_version}")
endif()
if(NOT api_version GREATER_EQUAL 17)
  set(missing "the headers of ONNX Runtime 1.17 or later (set ONNXRUNTIME_INCLUDE_DIR)")
  if(GEMMSMITH_BUILD_TESTS AND DEFINED ENV{CI})
    message(FATAL_ERROR "The tests need ${missing}")
  endif()
  message(STATUS "The library for ONNX Runtime is left out, for lack of ${missing}")
  return()
endif()

# It is never unloaded, since ONNX Runtime does not say when it is done with a domain.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gemmsmith_onnxruntime SHARED ${sources})
target_include_directories(gemmsmith_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gemmsmith_onnxruntime SYSTEM PRIVATE ${header_dir})
target_link_libraries(gemmsmith_onnxruntime PRIVATE gemmsmith Threads::Threads)
target_link_options(gemmsmith_onnxruntime PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(gemmsmith_onnxruntime PROPERTIES
  INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
install(TARGETS gemmsmith_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
