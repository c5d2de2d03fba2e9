#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "tune/self_check.hpp"

#include <cstdio>

namespace gemmsmith::cli {

int check(const CommonOptions& common) {
  const runtime::Device& device = runtime::device_named(common.device);
  execute::Team team(runtime::open_queue(device));

  // Each line goes out before its check runs, so that a driver's crash shows where it happened.
  std::FILE* const report = common.json ? stderr : stdout;
  fmt::print(report, "gemmsmith {} on {}\n", gemmsmith_version(), describe(device.traits));
  Json results = Json::array();
  std::size_t failed = 0;
  for (const tune::Check& check : tune::checks_for(device.traits)) {
    const std::string name = tune::describe(check);
    fmt::print(report, "{:<83} ", name);
    std::fflush(report);
    const auto failure = tune::run_check(check, team);
    fmt::print(report, "{}\n", failure ? "FAILED: " + *failure : "ok");
    results.push_back(
        {{"name", name}, {"correct", !failure}, {"failure", failure ? Json(*failure) : Json()}});
    if (failure) ++failed;
  }

  const std::size_t passed = results.size() - failed;
  fmt::print(report, "\n{} passed, {} failed\n", passed, failed);
  if (common.json) {
    print_json({{"version", gemmsmith_version()},
                {"device", device.traits.name},
                {"device_info", to_json(device.traits)},
                {"passed", passed},
                {"failed", failed},
                {"checks", results}});
  }
  return failed == 0 ? exit_done : exit_failed;
}

} // namespace gemmsmith::cli
