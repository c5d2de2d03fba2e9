#include "inspect/compiler.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/child_process.hpp"

#include <array>
#include <filesystem>
#include <fstream>

namespace gemmsmith::inspect {
namespace {

/// A program that cannot be started ends like one that fails.
io::Transcript run(std::vector<std::string> arguments, std::string_view input = "") {
  try {
    return io::run_to_end(std::move(arguments), input);
  } catch (const Error& error) {
    return {.ending = {.exit_status = 127}, .output = "", .errors = error.what()};
  }
}

/// Every chip from GCN on shares one file, under many names.
std::string find_libclc() {
  std::error_code ignored;
  if (const auto given = core::environment("GEMMSMITH_LIBCLC")) {
    if (std::filesystem::is_regular_file(*given, ignored)) return *given;
    core::refuse("GEMMSMITH_LIBCLC is '{}' but must be libclc's bitcode file for amdgcn",
                 core::excerpt(*given, 200));
  }
  constexpr std::string_view name = "polaris10-amdgcn-mesa-mesa3d.bc";
  for (const char* folder : {"/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/share"}) {
    std::string path = fmt::format("{}/clc/{}", folder, name);
    if (std::filesystem::is_regular_file(path, ignored)) return path;
  }
  core::fail(Status::system_error,
             "compiling for a target needs libclc and the clang of its version, such as the "
             "packages libclc-15 and clang-15; or set GEMMSMITH_LIBCLC to the path of {}",
             name);
}

/// The major version of the LLVM that wrote `bitcode`, whose string table ends the file with it
/// and the triple, as in 15.0.6amdgcn-mesa-mesa3d.
std::string llvm_version(const std::string& bitcode) {
  std::array<char, 512> end{};
  std::ifstream(bitcode, std::ios::binary)
      .seekg(-std::ssize(end), std::ios::end)
      .read(end.data(), std::ssize(end));
  const std::string_view table(end.data(), end.size());
  const auto parts = core::split(table.substr(0, table.rfind("amdgcn-mesa")), '.');
  if (parts.size() >= 3) {
    const std::string_view before = parts[parts.size() - 3];
    const std::string_view major = before.substr(std::max<std::size_t>(before.size(), 2) - 2);
    if (core::parse_count(major)) return std::string(major);
  }
  core::fail(Status::system_error,
             "{} does not say which LLVM wrote it; set GEMMSMITH_CLANG to a clang that can read it",
             bitcode);
}

std::string find_clang(const std::string& libclc) {
  if (const auto given = core::environment("GEMMSMITH_CLANG")) {
    const io::Transcript outcome = run({*given, "-dumpversion"});
    if (outcome.ending.exit_status == 0) return *given;
    core::refuse("GEMMSMITH_CLANG is '{}' but must be a clang that runs: {}",
                 core::excerpt(*given, 200), core::excerpt(core::trimmed(outcome.errors), 200));
  }
  const std::string version = llvm_version(libclc);
  for (const std::string& name : {"clang-" + version, std::string("clang")}) {
    if (run({name, "-dumpversion"}).output.starts_with(version + '.')) return name;
  }
  core::fail(Status::system_error,
             "compiling for a target needs clang {0}, to match {1}: install the package clang-{0}, "
             "or set GEMMSMITH_CLANG",
             version, libclc);
}

} // namespace

Compiler find_compiler() {
  const std::string libclc = find_libclc();
  return {.clang = find_clang(libclc), .libclc = libclc};
}

std::string compile(const Compiler& compiler, std::string_view source, std::string_view options,
                    std::string_view target) {
  std::vector<std::string> arguments{compiler.clang, fmt::format("-mcpu={}", target)};
  const auto add_words = [&arguments](std::string_view words) {
    for (const std::string_view word : core::split(words, ' ')) {
      if (!word.empty()) arguments.emplace_back(word);
    }
  };
  add_words(options);
  add_words("-x cl -target amdgcn-mesa-mesa3d -O3 -nogpulib -S -o - - "
            "-Xclang -finclude-default-header -Xclang -mlink-builtin-bitcode -Xclang");
  arguments.push_back(compiler.libclc);

  io::Transcript outcome = run(std::move(arguments), source);
  if (outcome.ending.exit_status != 0) {
    core::fail(Status::system_error, "{} failed to compile for {} with {}: {:.2000}",
               compiler.clang, target, compiler.libclc, core::trimmed(outcome.errors));
  }
  return std::move(outcome.output);
}

} // namespace gemmsmith::inspect
