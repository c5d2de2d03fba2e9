find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_program(SETARCH setarch REQUIRED)
find_file(NVIDIA_BITCODE nvptx64--nvidiacl.bc PATHS /usr/lib/clc REQUIRED)
find_program(PTXAS ptxas HINTS ${Python_SITELIB}/nvidia/cuda_nvcc/bin REQUIRED)
set(GEMMSMITH_OFFLINE_CLANG clang-15 CACHE STRING "The clang of the same version as libclc")
find_program(OFFLINE_CLANG ${GEMMSMITH_OFFLINE_CLANG} REQUIRED)

# The library is tested as it ships. The tests' own code compiles a third faster this way.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_library(test_support OBJECT support/main.cpp support/traits.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC gemmsmith_tools GTest::gmock rapidcheck)

file(GLOB host_sources CONFIGURE_DEPENDS core/*.cpp inspect/*.cpp io/*.cpp plan/*.cpp search/*.cpp
  store/*.cpp tune/*.cpp kernels/config_test.cpp kernels/offline_*.cpp runtime/disk_cache_test.cpp)
add_executable(host_tests ${host_sources})
target_link_libraries(host_tests PRIVATE gemmsmith_train test_support gemmsmith_bench SQLite::SQLite3)
target_compile_definitions(host_tests PRIVATE
  OFFLINE_CLANG="${OFFLINE_CLANG}" NVIDIA_BITCODE="${NVIDIA_BITCODE}" PTXAS="${PTXAS}")

# These run on the device that GEMMSMITH_DEVICE names. The linker puts support/spy.cpp between the
# library and the driver, so the library needs no hooks for faults.
file(GLOB device_sources CONFIGURE_DEPENDS api/*.cpp execute/*.cpp kernels/*.cpp runtime/*.cpp
  support/*.cpp)
list(REMOVE_ITEM device_sources ${host_sources})
list(FILTER device_sources EXCLUDE REGEX "/support/(main|traits)[.]cpp$")
if(GEMMSMITH_SANITIZE STREQUAL "thread")
  list(FILTER device_sources INCLUDE REGEX "/support/|/(algorithms|queue|program_cache|streaming|tolerance)_test")
endif()
add_executable(device_tests ${device_sources})
target_link_libraries(device_tests PRIVATE test_support)
foreach(function clCreateBuffer clCreateProgramWithSource clEnqueueNDRangeKernel
    clEnqueueReadBuffer clEnqueueWriteBuffer)
  target_link_options(device_tests PRIVATE LINKER:--wrap=${function})
endforeach()

# Programs that process/test_process.py starts, which use the shared library as a user's would.
add_executable(first_use process/first_use.cpp)
target_link_libraries(first_use PRIVATE gemmsmith Threads::Threads)
add_executable(abrupt_exit process/abrupt_exit.c)
target_include_directories(abrupt_exit PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(abrupt_exit PRIVATE ${CMAKE_DL_LIBS})
add_library(faulty_driver MODULE process/faulty_driver.c)
target_link_libraries(faulty_driver PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
add_library(faulty_disk MODULE process/faulty_disk.c)

set(environment
  GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/cache
  GEMMSMITH_DATA_DIR=${PROJECT_BINARY_DIR}/data
  GEMMSMITH_BUILD_DIR=${PROJECT_BINARY_DIR}
  # Drivers' own compilers leak, and their threads synchronise where TSan cannot see.
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0
  TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1
  # PoCL's LLVM installs a signal stack that ASan cannot unmap.
  ASAN_OPTIONS=use_sigaltstack=0)
if(GEMMSMITH_SANITIZE)
  # GCC 12's sanitizers crash at random under recent kernels' address randomisation.
  set(launcher ${SETARCH} --addr-no-randomize)
  # Mesa leaks in modules that it unloads, which no suppression can then name.
  list(APPEND environment OCL_ICD_VENDORS=pocl.icd GEMMSMITH_DEVICE=cpu)
endif()

function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "LABEL" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${launcher} ${suite_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment};${suite_ENVIRONMENT}" LABELS "${suite_LABEL}" TIMEOUT 1500)
endfunction()

set(host $<TARGET_FILE:host_tests>)
set(device $<TARGET_FILE:device_tests>)
set(pytest ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider)
set(few_configs GEMMSMITH_TEST_CONFIGS=3)

if(GEMMSMITH_SANITIZE STREQUAL "thread")
  add_suite(threads COMMAND ${device} --gtest_filter=Queue.*:ProgramCache.*:Algorithms.Threads*:Tolerance.*Threads*:Streaming.*:Team.*-*EveryKind*)
  add_suite(first-use COMMAND $<TARGET_FILE:first_use>)
  return()
endif()
add_subdirectory(faults)
add_subdirectory(fuzz)
if(GEMMSMITH_SANITIZE)
  # Sanitizers make these slow, and the dev build runs them too.
  set(long_on_host Tuner.Interrupted*:Tuner.Winner*:Tuner.*Fails*)
  set(long_on_device Split.*MillionDeep*)
  add_suite(host COMMAND ${host} --gtest_filter=-Offline*:${long_on_host})
  add_suite(device
    COMMAND ${device} --gtest_filter=-Release.*:Endurance.*:Families.*Default*:Memory.*Flat*:${long_on_device}
    ENVIRONMENT ${few_configs})
  add_suite(long-host LABEL release COMMAND ${host} --gtest_filter=${long_on_host})
  add_suite(long-device LABEL release COMMAND ${device} --gtest_filter=${long_on_device})
  add_suite(cli LABEL release COMMAND ${pytest} tests/cli -m "not peers and not slow")
  return()
endif()

add_suite(host COMMAND ${host} --gtest_filter=-OfflineRelease.*)
add_suite(device COMMAND ${device} --gtest_filter=-Release.*:Endurance.*:Families.*)
add_suite(families COMMAND ${device} --gtest_filter=Families.*-*Default*
  ENVIRONMENT GEMMSMITH_TEST_CONFIGS=4)
add_suite(cli COMMAND ${pytest} tests/cli tests/process)
add_suite(package COMMAND ${pytest} tests/package tests/scripts)

add_subdirectory(blas)
add_subdirectory(clblast)
add_subdirectory(mpi)

set(kernel_tests Families.*Random*:Families.*Tight*:SixteenBit.Every*:Projection.*:Sum.*:Sparse.Kernels*)
set(portable --gtest_filter=${kernel_tests}:BlasRules.*:Queue.*Event*:Queue.*Empty*:Streaming.*Old*)
add_suite(oclgrind
  COMMAND oclgrind --data-races --uniform-writes --check-api ${device}
          --gtest_filter=${kernel_tests}:Split.*Tight*
  ENVIRONMENT GEMMSMITH_DEVICE=oclgrind GEMMSMITH_TEST_CONFIGS=6)
# Oclgrind reports on standard error and leaves the exit status alone.
set_tests_properties(oclgrind PROPERTIES
  FAIL_REGULAR_EXPRESSION "Invalid |[Dd]ata race|divergence|Unaligned|OCLGRIND FATAL|runtime error")
# Mesa is slow to compile, and its users have GPUs. The CPU's families wait for the release run.
add_suite(rusticl COMMAND ${device} ${portable}-Families.Cpu*:Families.Stream*
  ENVIRONMENT RUSTICL_ENABLE=llvmpipe GEMMSMITH_DEVICE=rusticl ${few_configs})
add_suite(several-devices COMMAND ${device} --gtest_filter=Team.AllDevices*
  ENVIRONMENT RUSTICL_ENABLE=llvmpipe "POCL_DEVICES=pthread pthread basic")
# Clover on llvmpipe takes several seconds to compile each program.
add_suite(clover COMMAND ${device} --gtest_filter=Families.Tiled*Random*:BlasRules.Alpha*:Sum.*:Sparse.Kernels*
  ENVIRONMENT LP_CL=1 GEMMSMITH_DEVICE=clover GEMMSMITH_TEST_CONFIGS=1)

add_suite(many-configs LABEL release COMMAND ${device} --gtest_filter=Release.*:Families.*Configs
  ENVIRONMENT GEMMSMITH_TEST_CONFIGS=30)
set_tests_properties(many-configs PROPERTIES TIMEOUT 3600)
add_suite(endurance LABEL release COMMAND ${device} --gtest_filter=Endurance.*)
add_suite(offline LABEL release COMMAND ${host} --gtest_filter=OfflineRelease.*)
add_suite(defaults LABEL release COMMAND ${device} --gtest_filter=Families.*Default*)
add_suite(rusticl-defaults LABEL release COMMAND ${device} --gtest_filter=Families.*Default*
  ENVIRONMENT RUSTICL_ENABLE=llvmpipe GEMMSMITH_DEVICE=rusticl)
add_suite(rusticl-all LABEL release COMMAND ${device} ${portable}
  ENVIRONMENT RUSTICL_ENABLE=llvmpipe GEMMSMITH_DEVICE=rusticl ${few_configs})
add_suite(clover-all LABEL release COMMAND ${device} ${portable}
  ENVIRONMENT LP_CL=1 GEMMSMITH_DEVICE=clover ${few_configs})
add_suite(real-model LABEL release
  COMMAND ${Python_EXECUTABLE} bench/real_model.py $<TARGET_FILE:gemmsmith_cli>)

# A process for each file, since the frameworks are large and each brings an LLVM of its own.
if(GEMMSMITH_PYTHON)
  foreach(folder compatibility docs)
    add_suite(${folder} COMMAND ${pytest} tests/${folder}
      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endforeach()
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py release/test_*.py)
  foreach(file IN LISTS python_tests)
    string(REGEX MATCH "([a-z]+)/test_([a-z_]+)[.]py$" _ ${file})
    set(folder ${CMAKE_MATCH_1})
    string(REPLACE _ - name ${folder}-${CMAKE_MATCH_2})
    add_suite(${name} LABEL ${folder} COMMAND ${pytest} ${file}
      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
    if(folder STREQUAL "release")
      set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
    endif()
  endforeach()
endif()
