if(NOT TARGET gemmsmith_blas)
  return()
endif()

set(adapter ${PROJECT_SOURCE_DIR}/adapters/blas)
add_executable(blas_tests choice_test.cpp ${adapter}/cost_model.cpp ${adapter}/gemm.cpp)
target_include_directories(blas_tests PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(blas_tests PRIVATE GTest::gtest_main)

add_suite(blas-choice COMMAND $<TARGET_FILE:blas_tests>)
add_suite(blas COMMAND ${pytest} tests/blas -m "not release")
add_suite(blas-wheels LABEL release COMMAND ${pytest} tests/blas -m release)
