// gemmsmith run: a program with the drop-in BLAS preloaded, and then a summary of its calls.
#include "adapters/blas/record.hpp"
#include "cli/child_program.hpp"
#include "cli/commands.hpp"
#include "cli/run_summary.hpp"
#include "cli/temporary_folder.hpp"
#include "core/atomic_file.hpp"
#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "io/option_text.hpp"

#include <cstdlib>

namespace gemmsmith::cli {
namespace {

namespace fs = std::filesystem;

fs::path find_adapter() {
  constexpr const char* name = "libgemmsmith_blas.so";
  const fs::path here = fs::path(io::own_program()).parent_path();
  // As in a build folder or a wheel, and as installed.
  for (const char* const folder : {"../lib", GEMMSMITH_BIN_TO_LIB}) {
    if (fs::path file = (here / folder / name).lexically_normal(); fs::exists(file)) return file;
  }
  core::fail(Status::system_error, "{} is missing from {}", name,
             (here / GEMMSMITH_BIN_TO_LIB).lexically_normal().string());
}

void append_to(const char* variable, const std::string& item) {
  const std::optional<std::string> before = core::environment(variable);
  ::setenv(variable, (before ? *before + ':' + item : item).c_str(), /*overwrite=*/1);
}

/// After the user's own: a sanitizer's library must be the first.
void preload(const fs::path& library) {
  if (core::contains(library.string(), ":"))
    core::fail(Status::system_error, "cannot preload {}, whose path has a colon", library.string());
  // Only in LD_PRELOAD does a space end an item.
  const bool has_space = core::contains(library.string(), " ");
  if (has_space) append_to("LD_LIBRARY_PATH", library.parent_path());
  append_to("LD_PRELOAD", has_space ? library.filename() : library);
}

Json run_and_count(const RunOptions& options, bool prints_to_stderr, io::Ending& ending) {
  const TemporaryFolder records;
  ::setenv(blas::record::folder_variable, records.path().c_str(), /*overwrite=*/1);
  const core::Stopwatch running;
  ending = run_program(options.command, prints_to_stderr);
  Json summary{{"exit_status", ending.exit_status}, {"seconds", running.seconds()}};
  summary.update(summarise_run(records.path()));
  return summary;
}

} // namespace

int run_with_blas(const CommonOptions& common, const RunOptions& options) {
  if (!common.device.empty()) ::setenv("GEMMSMITH_DEVICE", common.device.c_str(), /*overwrite=*/1);
  if (options.accuracy) {
    const Accuracy accuracy = io::parse_accuracy("--accuracy", *options.accuracy);
    ::setenv("GEMMSMITH_BLAS_ACCURACY", core::to_string(accuracy).c_str(), /*overwrite=*/1);
  }
  preload(find_adapter());
  // Opened first, so that a bad name is found before hours of work.
  std::optional<core::AtomicFile> file;
  if (options.output) file.emplace(*options.output);

  io::Ending ending;
  const Json summary = run_and_count(options, common.json && !file, ending);
  if (file) {
    file->write((common.json ? core::text_of(summary, 2) : describe_run(summary)) + '\n');
    file->commit();
  } else if (common.json) {
    print_json(summary);
  } else {
    tell(describe_run(summary));
  }
  return end_likewise(ending);
}

} // namespace gemmsmith::cli
