add_executable(fault_tests layer.cpp every_call_test.cpp ../support/main.cpp)
target_include_directories(fault_tests PRIVATE ..)
target_compile_definitions(fault_tests PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(fault_tests PRIVATE gemmsmith OpenCL::OpenCL GTest::gmock ${CMAKE_DL_LIBS})

# CI takes a sample of the calls, where leaks of the host's memory show too.
if(GEMMSMITH_SANITIZE)
  add_suite(faults COMMAND $<TARGET_FILE:fault_tests> --gtest_filter=-*/Group:*/Compressed:*/LowRank
    ENVIRONMENT GEMMSMITH_FAULT_STEP=19)
endif()
add_suite(long-faults LABEL release COMMAND $<TARGET_FILE:fault_tests>)
