if(NOT TARGET gemmsmith_clblast)
  return()
endif()
find_library(CLBLAST_LIBRARY clblast REQUIRED)

# The drop-in is linked before CLBlast, as a user's program would have it.
add_executable(clblast_tests drop_in_test.cpp entries.cpp spy.cpp trial.cpp)
target_include_directories(clblast_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(clblast_tests PRIVATE
  gemmsmith_clblast ${CLBLAST_LIBRARY} gemmsmith OpenCL::OpenCL GTest::gtest ${CMAKE_DL_LIBS})

add_executable(clblast_plugin_host plugin_host.c)
target_include_directories(clblast_plugin_host SYSTEM PRIVATE
  $<TARGET_PROPERTY:gemmsmith_clblast,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(clblast_plugin_host PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})

# Oclgrind compiles twenty times as fast as PoCL, but has no threads and runs nothing by itself.
set(drop_in $<TARGET_FILE:clblast_tests>)
add_suite(clblast-queues COMMAND ${drop_in} --gtest_filter=Queues.*)
add_suite(clblast-oclgrind COMMAND oclgrind ${drop_in} --gtest_filter=-Queues.*
  ENVIRONMENT GEMMSMITH_DEVICE=oclgrind)
set_tests_properties(clblast-oclgrind PROPERTIES
  FAIL_REGULAR_EXPRESSION "Invalid (read|write)|OCLGRIND FATAL")
add_suite(clblast-rusticl COMMAND ${drop_in} --gtest_filter=Statuses.*Doubles*
  ENVIRONMENT RUSTICL_ENABLE=llvmpipe GEMMSMITH_DEVICE=rusticl)
add_suite(clblast-oclgrind-preload COMMAND ${pytest} tests/clblast/test_preload.py
  ENVIRONMENT CLBLAST_LIBRARY=${CLBLAST_LIBRARY})

add_suite(clblast-testers LABEL release COMMAND ${pytest} tests/clblast/test_testers.py)
add_suite(clblast-products LABEL release COMMAND ${drop_in} --gtest_filter=Products.*)
# They need the same programs, which the first leaves in the cache.
set_tests_properties(clblast-products PROPERTIES DEPENDS clblast-testers)
