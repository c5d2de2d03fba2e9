// The one place where errors become exit statuses.
#include "cli/commands.hpp"
#include "cli/grammar.hpp"
#include "cli/output.hpp"
#include "tune/interrupt.hpp"

#include <cstdio>
#include <cstdlib>

namespace gemmsmith::cli {
namespace {

int report(Status status, const char* message) {
  tell_failure(status, message);
  return exit_failed;
}

} // namespace
} // namespace gemmsmith::cli

int main(int argc, char** argv) {
  using namespace gemmsmith::cli;
  using gemmsmith::Status;
  ::setenv("GEMMSMITH_LOG", "warning", /*overwrite=*/0);
  try {
    const int status = run_command_line(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    return report(Status::system_error, "cannot write to standard output");
  } catch (const gemmsmith::Error& error) {
    tell_failure(error.status(), error.what());
    return exit_status(error);
  } catch (const gemmsmith::tune::Interrupted&) {
    return report(Status::cancelled,
                  "interrupted; every measurement is saved, and the same command resumes");
  } catch (const std::bad_alloc&) {
    return report(Status::out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    return report(Status::system_error, error.what());
  }
}
