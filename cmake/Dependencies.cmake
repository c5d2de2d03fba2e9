# Finds the libraries that the build needs, and names all that are missing in one command.
set(missing_packages "")

# require_package(DEBIAN_PACKAGE <the arguments of find_package>)
macro(require_package debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
require_package(ocl-icd-opencl-dev OpenCL)
find_path(OPENCL_HPP_INCLUDE_DIR CL/opencl.hpp)
if(NOT OPENCL_HPP_INCLUDE_DIR)
  list(APPEND missing_packages opencl-clhpp-headers)
endif()
require_package(libfmt-dev fmt 8)
require_package(nlohmann-json3-dev nlohmann_json 3.10)
require_package(libssl-dev OpenSSL COMPONENTS Crypto)
require_package(libsqlite3-dev SQLite3 3.31)
# Eigen answers only to a request for its own major version.
find_package(Eigen3 5 QUIET NO_MODULE)
if(NOT Eigen3_FOUND)
  require_package(libeigen3-dev Eigen3 3.4 NO_MODULE)
endif()
# Only the library can do without the command line.
if(SKBUILD OR GEMMSMITH_PYTHON OR GEMMSMITH_BUILD_TESTS)
  require_package(libcli11-dev CLI11 2)
else()
  find_package(CLI11 2 QUIET)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Libraries that the build needs are missing or too old. On Debian or Ubuntu:\n"
                      "  sudo apt-get install ${missing_packages}\n")
endif()
