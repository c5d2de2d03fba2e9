// What inspecting one launch finds, for a target or on a live device.
#pragma once

#include "inspect/compiler.hpp"
#include "inspect/main_loop.hpp"
#include "inspect/passes.hpp"

namespace gemmsmith::runtime {
struct Device;
}

namespace gemmsmith::inspect {

/// Over the whole run of one work-group. Nothing where an address depends on unknown values.
struct BankConflicts {
  std::optional<BankCost> reads = BankCost{}, writes = BankCost{};
};

/// What only the machine code tells.
struct Analysis {
  int sgprs = 0;
  Occupancy occupancy;
  MainLoop main_loop;
  BankConflicts bank_conflicts;
  Index guesses = 0;    ///< as in Trace
  bool finished = true; ///< likewise
};

struct Report {
  Launch launch;
  std::optional<int> vgprs{};
  Index scratch_bytes = 0; ///< of a work-item
  Index lds_bytes = 0;     ///< of a work-group
  std::optional<Analysis> analysis{};
  std::optional<Index> largest_group{}; ///< that the driver would launch
};

/// The options that the library builds every program with.
std::string_view product_options();

/// Compiles for the chip `target`, and interprets the result.
std::vector<Report> inspect_offline(const Pass& pass, std::string_view target,
                                    const Compiler& compiler,
                                    std::string_view options = product_options());

/// Builds on `device`, and asks its driver.
std::vector<Report> inspect_live(const Pass& pass, const runtime::Device& device);

/// The registers that NVIDIA's verbose build log gives for `entry`.
std::optional<int> registers_in_log(std::string_view log, std::string_view entry);

} // namespace gemmsmith::inspect
