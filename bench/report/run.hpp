// A run of the benchmark, as the rows of `bench --json` give it. Pages and comparisons start from
// those, so that they serve an earlier run, or another process's, as they do this one.
#pragma once

#include "core/json.hpp"
#include "tune/case.hpp"

#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::report {

struct Row {
  std::string library; ///< as in "gemmsmith strict fused"
  /// The same without the accuracy, which a run with only one leaves out.
  std::string role;
  Accuracy accuracy;
  std::string variant; ///< the bias, the activation and the block of weights
  bool is_from_host = false;
  std::string plan;
  std::optional<double> gflops; ///< none if the result was wrong
  std::optional<double> predicted_gflops;
  double gbytes_per_second = 0, seconds = 0, cv = 0, error = 0;
};

inline bool is_ours(const Row& row) { return row.library.starts_with("gemmsmith"); }

/// Whether it is what a plain call of gemmsmith does.
inline bool is_plain_call(const Row& row) { return row.role == "gemmsmith"; }

/// Every library on one case.
struct Heat {
  tune::Case spec;
  std::optional<double> transfer_seconds;
  std::vector<Row> rows;
};

/// In GFLOPS, if the library has a right result there.
std::optional<double> speed_in(const Heat& heat, std::string_view library);

/// How many times as fast the one library is as the other, if both are right.
std::optional<double> ratio_in(const Heat& heat, std::string_view one, std::string_view other);

struct Run {
  std::string version, device, driver;
  double peak_gflops = 0, nominal_gflops = 0, copy_gbytes_per_second = 0, empty_launch_seconds = 0;
  std::vector<Heat> heats;
};

Run read_run(const core::Json& rows);

/// The first row of each library.
std::vector<const Row*> libraries_of(const Run& run);

/// The geometric mean of ratios, and the least.
class Ratios {
 public:
  void add(double ratio, const tune::Case& spec);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] double mean() const;
  [[nodiscard]] double worst() const { return worst_; }
  [[nodiscard]] const tune::Case& worst_case() const { return worst_case_; }

 private:
  int count_ = 0;
  double logarithms_ = 0, worst_ = 0;
  tune::Case worst_case_;
};

/// How many times as fast a plain call is as a peer, over the cases that both got right.
struct Standing {
  std::string ours, peer;
  Ratios ratios;
};

std::vector<Standing> standings_of(const Run& run);

} // namespace gemmsmith::report
