#include "cli/run_summary.hpp"

#include "adapters/blas/record.hpp"
#include "core/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <set>

namespace gemmsmith::cli {
namespace {

namespace record = blas::record;

struct Count {
  std::uint64_t calls = 0;
  double seconds = 0;
};

void add(const record::Row& row, Count& count) {
  count.calls += row.calls;
  count.seconds += static_cast<double>(row.nanoseconds) / 1e9;
}

struct Kind {
  std::string_view where;
  char type, op_a, op_b;
  std::int64_t m, n, k;

  auto operator<=>(const Kind&) const = default;
};

std::string string_of(const record::Text& text) {
  return {text.data(), ::strnlen(text.data(), text.size())};
}

class Totals {
 public:
  void add_process(const record::File& file) {
    const std::string device = string_of(file.device);
    processes_.push_back({{"pid", file.pid},
                          {"local_rank", file.local_rank >= 0 ? Json(file.local_rank) : Json()},
                          {"device", device.empty() ? Json() : Json(device)},
                          {"device_calls", add_table(file.on_device, "device", on_device_)},
                          {"host_calls", add_table(file.on_host, "host", on_host_)}});
    for (const record::Text& notice : file.notices) {
      if (notice.front() != '\0') notices_.insert(string_of(notice));
    }
  }

  [[nodiscard]] Json to_json() const {
    std::vector<Json> processes = processes_;
    std::ranges::sort(processes, {}, [](const Json& process) {
      return std::pair{process["local_rank"], process["pid"]};
    });
    return {{"calls", on_device_.calls + on_host_.calls},
            {"device_calls", on_device_.calls},
            {"host_calls", on_host_.calls},
            {"device_seconds", on_device_.seconds},
            {"host_seconds", on_host_.seconds},
            {"processes", processes},
            {"shapes", shapes()},
            {"notices", notices_}};
  }

 private:
  /// Gives the number of its calls.
  std::uint64_t add_table(const record::Table& table, std::string_view where, Count& total) {
    const std::uint64_t before = total.calls;
    add(table.rest, total);
    for (const record::Row& row : table.rows) {
      add(row, total);
      if (row.calls == 0 || row.type == '\0') continue;
      add(row, shapes_[{.where = where,
                        .type = row.type,
                        .op_a = row.op_a,
                        .op_b = row.op_b,
                        .m = row.m,
                        .n = row.n,
                        .k = row.k}]);
    }
    return total.calls - before;
  }

  [[nodiscard]] Json shapes() const {
    std::vector<std::pair<Kind, Count>> sorted(shapes_.begin(), shapes_.end());
    std::ranges::sort(sorted, {}, [](const auto& shape) {
      return std::pair{-shape.second.seconds, shape.first};
    });
    Json rows = Json::array();
    for (const auto& [kind, count] : sorted) {
      rows.push_back({{"routine", fmt::format("{}gemm", kind.type)},
                      {"m", kind.m},
                      {"n", kind.n},
                      {"k", kind.k},
                      {"operations", std::string{kind.op_a, kind.op_b}},
                      {"where", kind.where},
                      {"calls", count.calls},
                      {"seconds", count.seconds}});
    }
    return rows;
  }

  Count on_device_, on_host_;
  std::map<Kind, Count> shapes_;
  std::vector<Json> processes_;
  std::set<std::string> notices_;
};

std::string describe_place(const Json& summary, const std::string& place, std::string_view name) {
  return fmt::format("\n  {:>9} in {:.3f} s on {}", summary[place + "_calls"].get<std::uint64_t>(),
                     summary[place + "_seconds"].get<double>(), name);
}

std::string describe_shapes(const Json& summary) {
  constexpr std::size_t most_shapes = 10;
  constexpr std::string_view line = "\n  {:>9}  {:>9.3f}  {:<6}  {} {}  {}";
  std::string text = fmt::format("\n\n  {:>9}  {:>9}  where", "calls", "seconds");
  auto calls_left = summary["calls"].get<std::uint64_t>();
  for (std::size_t shown = 0; const Json& shape : summary["shapes"]) {
    if (shown++ == most_shapes) break;
    calls_left -= shape["calls"].get<std::uint64_t>();
    text += fmt::format(line, shape["calls"].get<std::uint64_t>(), shape["seconds"].get<double>(),
                        shape["where"].get<std::string>(), shape["routine"].get<std::string>(),
                        shape["operations"].get<std::string>(),
                        core::to_string({.m = shape["m"], .n = shape["n"], .k = shape["k"]}));
  }
  return calls_left > 0 ? fmt::format("{}\n  {:>9}  of other shapes", text, calls_left) : text;
}

} // namespace

Json summarise_run(const std::filesystem::path& folder) {
  Totals totals;
  const auto file = std::make_unique<record::File>();
  std::error_code is_gone; // a program may empty the folder for temporary files
  for (const auto& entry : std::filesystem::directory_iterator(folder, is_gone)) {
    std::ifstream stream(entry.path(), std::ios::binary);
    if (stream.read(reinterpret_cast<char*>(file.get()), sizeof *file)) totals.add_process(*file);
  }
  return totals.to_json();
}

std::string describe_run(const Json& summary) {
  const auto seconds = summary["seconds"].get<double>();
  const auto calls = summary["calls"].get<std::uint64_t>();
  if (calls == 0) {
    return fmt::format("no GEMM call was seen in {:.2f} s. A BLAS that is linked statically, or "
                       "called through dlsym, is out of reach",
                       seconds);
  }
  std::set<std::string> names;
  for (const Json& process : summary["processes"]) {
    if (!process["device"].is_null()) names.insert(process["device"].get<std::string>());
  }
  std::string devices;
  for (const std::string& name : names) devices += (devices.empty() ? "" : " and ") + name;

  std::string text =
      fmt::format("{} GEMM {} in a run of {:.2f} s", calls, calls == 1 ? "call" : "calls", seconds);
  text += describe_place(summary, "device", names.empty() ? "a device" : devices);
  text += describe_place(summary, "host", "the host's BLAS");
  text += describe_shapes(summary);
  for (const Json& notice : summary["notices"]) text += "\n\n  " + notice.get<std::string>();
  return text;
}

} // namespace gemmsmith::cli
