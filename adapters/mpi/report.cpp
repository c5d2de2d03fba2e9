#include "adapters/mpi/report.hpp"

#include "adapters/mpi/world.hpp"
#include "core/json.hpp"

#include <cstdio>
#include <map>

namespace gemmsmith::mpi {
namespace {

using core::Json;

Json to_json(const Report& report, const Options& options) {
  Json ranks = Json::array();
  for (std::size_t rank = 0; rank < report.devices.size(); ++rank)
    ranks.push_back({{"host", report.hosts[rank]}, {"device", report.devices[rank]}});
  const auto [m, n, k] = report.shape;
  const auto tolerance = options.accuracy.tolerance();
  return {{"m", m},
          {"n", n},
          {"k", k},
          {"dtype", core::name_of(report.type)},
          {"accuracy", tolerance ? Json(*tolerance) : Json(core::to_string(options.accuracy))},
          {"output", options.output},
          {"grid", {report.grid.rows, report.grid.cols}},
          {"start_seconds", report.start_seconds},
          {"read_seconds", report.read_seconds},
          {"multiply_seconds", report.multiply_seconds},
          {"write_seconds", report.write_seconds},
          {"ranks", ranks}};
}

/// As in "6 ranks with Radeon RX 580, 1 rank with Radeon RX 570".
std::string describe_devices(const std::vector<std::string>& devices) {
  std::map<std::string, int> counts;
  for (const std::string& name : devices) ++counts[name];
  std::string text;
  for (const auto& [name, count] : counts) {
    text += fmt::format("{}{} rank{} with {}", text.empty() ? "" : ", ", count,
                        count == 1 ? "" : "s", name);
  }
  return text;
}

} // namespace

void print(const Report& report, const Options& options) {
  if (!options.json) {
    tell(fmt::format("wrote {}: shape ({}, {}), {}, in {:.3g} s on {}", options.output,
                     report.shape.m, report.shape.n, core::name_of(report.type),
                     report.multiply_seconds, describe_devices(report.devices)));
    return;
  }
  const std::string text = core::text_of(to_json(report, options), 2);
  if (std::puts(text.c_str()) == EOF || std::fflush(stdout) != 0)
    core::fail(Status::system_error, "cannot write to standard output");
}

} // namespace gemmsmith::mpi
