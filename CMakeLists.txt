cmake_minimum_required(VERSION 3.22)
project(gemmsmith
  VERSION 0.1.0
  DESCRIPTION "Fast matrix multiplication on any OpenCL device"
  LANGUAGES C CXX)

option(GEMMSMITH_BUILD_TESTS "Build the tests; a tool that they need and lack is then an error" OFF)
option(GEMMSMITH_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)
option(GEMMSMITH_PRECOMPILE "Precompile large headers, for a quicker build" OFF)
set(GEMMSMITH_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow
                    $<$<BOOL:${GEMMSMITH_WARNINGS_AS_ERRORS}>:-Werror>)
if(GEMMSMITH_SANITIZE)
  add_compile_options(-fsanitize=${GEMMSMITH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GEMMSMITH_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
add_subdirectory(adapters/onnxruntime)
if(CLI11_FOUND)
  add_subdirectory(bench)
  add_subdirectory(train)
  add_subdirectory(cli)
else()
  message(STATUS "CLI11 was not found, so the command line is left out")
endif()

if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/DebianPackage.cmake)
  endif()
endif()

if(GEMMSMITH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GEMMSMITH_PRECOMPILE)
  include(cmake/Precompile.cmake)
endif()
