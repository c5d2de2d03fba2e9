// Tests of a device and its driver, for `gemmsmith check`.
#pragma once

#include "execute/team.hpp"
#include "tune/case.hpp"

#include <complex>
#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::tune {

/// A product of small integers, with gaps between the rows of every operand. It is exact, unless it
/// has compressed weights or a smooth activation.
struct Check {
  Case spec;
  Variant variant{};
  bool conjugate_a = false, conjugate_b = false;
  bool aligned = true; ///< whether the rows start on vector boundaries
  std::complex<double> alpha = 1, beta = 0;
  std::optional<kernels::Kernel> kernel{}; ///< without one, the planner chooses
  core::Method method{};
  std::optional<Precision> shortcut{};
  bool may_object = false; ///< whether it passes if the kernel cannot take such a product at all
  bool is_on_host = false; ///< else its operands are in buffers
};

std::string describe(const Check& check);

/// Each kernel that the planner may choose on `device`, aligned and not; the BLAS rules; and a
/// few of each other kind of product.
std::vector<Check> checks_for(const core::DeviceTraits& device);

/// For a kernel that was tuned on `subject`: ragged edges, rows that are aligned and not, and a C
/// to add.
std::vector<Check> awkward_checks(const kernels::Kernel& kernel, const core::Subject& subject);

/// What went wrong, if anything. Whatever the check must not read holds NaN.
std::optional<std::string> run_check(const Check& check, execute::Team& team);

} // namespace gemmsmith::tune
