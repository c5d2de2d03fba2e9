# Without libFuzzer it is only compiled, for the warnings and the linters.
if(NOT (GEMMSMITH_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  add_library(fuzz_parsers OBJECT parsers.cpp)
  target_link_libraries(fuzz_parsers PRIVATE gemmsmith_bench)
  if(GEMMSMITH_SANITIZE)
    add_suite(fuzz COMMAND sh -c "echo 'libFuzzer needs clang' && false")
  endif()
  return()
endif()

add_executable(fuzz_parsers parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE gemmsmith_bench)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)

# Only the parsers report their coverage, since that slows every other test too.
set(root ${PROJECT_SOURCE_DIR})
file(GLOB parsers ${root}/src/io/*.cpp ${root}/src/store/*.cpp ${root}/src/core/json.cpp
  ${root}/src/core/text.cpp ${root}/src/kernels/kernel.cpp ${root}/src/plan/model.cpp
  ${root}/src/plan/serialise.cpp ${root}/src/runtime/disk_cache.cpp ${root}/bench/shapes_file.cpp
  ${root}/bench/report/*.cpp)
set_source_files_properties(${parsers} parsers.cpp DIRECTORY ${root}/src ${root}/bench .
  PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link SKIP_PRECOMPILE_HEADERS ON)

add_suite(fuzz COMMAND ${pytest} tests/fuzz)
add_suite(long-fuzz LABEL release COMMAND ${pytest} tests/fuzz ENVIRONMENT GEMMSMITH_FUZZ_SECONDS=60)
