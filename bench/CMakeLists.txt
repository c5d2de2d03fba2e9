add_library(gemmsmith_bench STATIC
  contender.cpp crossover.cpp device_limits.cpp from_host.cpp measure.cpp own_library.cpp
  shapes_file.cpp simulator.cpp weight_store.cpp worker.cpp
  peers/clblast.cpp peers/clblast_parameters.cpp peers/cublas.cpp peers/openblas.cpp
  report/comparison.cpp report/figures.cpp report/run.cpp report/sections.cpp)
target_include_directories(gemmsmith_bench PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmsmith_bench PUBLIC gemmsmith_tools ${CMAKE_DL_LIBS})

# Each of these files becomes a string, such as embedded::standard_csv.
foreach(path shapes/standard.csv device_limits.cl)
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${path} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(CONFIGURE OUTPUT embedded/${name}.hpp @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace gemmsmith::embedded {
inline constexpr std::string_view @name@ = R"file(@text@)file";
}
]])
endforeach()
target_include_directories(gemmsmith_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(simulate_cards simulate_cards.cpp)
target_link_libraries(simulate_cards PRIVATE gemmsmith_bench)

add_executable(call_overhead call_overhead.cpp)
target_link_libraries(call_overhead PRIVATE gemmsmith_tools)

add_executable(forwarding forwarding.cpp)
target_include_directories(forwarding PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(forwarding PRIVATE ${CMAKE_DL_LIBS})

add_executable(scaling scaling.cpp)
target_link_libraries(scaling PRIVATE gemmsmith_bench)

add_executable(hard_inputs hard_inputs.cpp)
target_link_libraries(hard_inputs PRIVATE gemmsmith_tools)
