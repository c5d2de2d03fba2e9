// OpenCL C to the assembly of AMD's chips, by the system's clang and Mesa's libclc.
#pragma once

#include <string>
#include <string_view>

namespace gemmsmith::inspect {

struct Compiler {
  std::string clang;  ///< a path, or a name on the PATH
  std::string libclc; ///< the bitcode of the built-in functions
};

/// GEMMSMITH_LIBCLC and GEMMSMITH_CLANG, or else the installed libclc and the clang of its version.
/// Fails with the names of the packages that are missing.
Compiler find_compiler();

/// `options` are as for clBuildProgram.
std::string compile(const Compiler& compiler, std::string_view source, std::string_view options,
                    std::string_view target);

} // namespace gemmsmith::inspect
