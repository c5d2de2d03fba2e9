# A family is a folder under kernels/ with a .cl file of its name.
set(families wgmma mma tiled skinny direct cpu stream sparse plain)
list(TRANSFORM families REPLACE ".+" "\\0/\\0" OUTPUT_VARIABLE programs)
list(APPEND programs common/pack projection/projection sum/sum)

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*/*.cl)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedKernel.cmake)
foreach(program IN LISTS programs)
  cmake_path(GET program FILENAME name)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}_cl.hpp)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR}/kernels -DPROGRAM=${program}
            -DOUTPUT=${header} -P ${embedder}
    DEPENDS ${kernel_sources} ${embedder}
    VERBATIM)
  list(APPEND embedded_kernels ${header})
endforeach()

# The shipped models, winners and crossovers are built in, so that the library has no files to find.
file(GLOB shipped_files CONFIGURE_DEPENDS ../data/*.model.json ../data/*.winners.json
  ../data/*.crossovers.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped_files})
list(LENGTH shipped_files shipped_count)
foreach(path IN LISTS shipped_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND shipped "{\"${name}\"sv, R\"json(${text})json\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/shipped.hpp @ONLY CONTENT [[
#pragma once
#pragma GCC system_header  // the strings are longer than the standard's least limit
#include <array>
#include <string_view>
#include <utility>
namespace gemmsmith::embedded {
using namespace std::string_view_literals;
inline constexpr std::array<std::pair<std::string_view, std::string_view>, @shipped_count@> shipped{{
@shipped@}};
}
]])

# The whole library, internals included, for the front ends and tests in this tree.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
  core/*.cpp search/*.cpp runtime/*.cpp kernels/*.cpp plan/*.cpp store/*.cpp execute/*.cpp
  api/*.cpp)
add_library(gemmsmith_internal STATIC ${library_sources} ${embedded_kernels})
target_include_directories(gemmsmith_internal
  PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gemmsmith_internal SYSTEM PUBLIC ${OPENCL_HPP_INCLUDE_DIR})
target_compile_definitions(gemmsmith_internal
  PUBLIC CL_TARGET_OPENCL_VERSION=120
  PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmsmith_internal
  PUBLIC OpenCL::OpenCL fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Eigen3::Eigen OpenSSL::Crypto SQLite::SQLite3)

# What only front ends need.
file(GLOB tool_sources CONFIGURE_DEPENDS inspect/*.cpp io/*.cpp tune/*.cpp)
add_library(gemmsmith_tools STATIC ${tool_sources})
target_link_libraries(gemmsmith_tools PUBLIC gemmsmith_internal PRIVATE Eigen3::Eigen)

# The shared library exports the C interface alone. It is never unloaded, since drivers' threads
# and contexts that a program keeps would outlive it.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
add_library(gemmsmith SHARED $<TARGET_OBJECTS:gemmsmith_internal>)
add_library(gemmsmith::gemmsmith ALIAS gemmsmith)
target_link_libraries(gemmsmith
  PRIVATE OpenCL::OpenCL fmt::fmt OpenSSL::Crypto SQLite::SQLite3 Threads::Threads)
target_link_options(gemmsmith PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
target_include_directories(gemmsmith INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Asking for a C++ standard is an error in a project that has not enabled C++.
target_compile_features(gemmsmith INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
# The interface only grows, so its number stays whatever the version.
set_target_properties(gemmsmith PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0
  LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
