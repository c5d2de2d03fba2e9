// Checks of a timed result that cost far less than the product.
#pragma once

#include "tune/workload.hpp"

#include <complex>
#include <functional>
#include <vector>

namespace gemmsmith::tune {

struct Verdict {
  bool correct = false;
  double error = 0; ///< estimates the relative error in the Frobenius norm
};

/// Matrices on the host, whose rows or whose columns have no gaps.
struct Matrices {
  core::Layout layout;
  Index stride = 0; ///< from one to the next
  /// Fills its second argument from a position on. A complex element gives two values.
  std::function<void(Index, std::span<double>)> read;
};

/// The values that a compressed operand holds, from the bytes of its buffer.
Matrices decompressed(std::span<const std::byte> buffer, Index integers_start,
                      const core::Layout& layout, const core::Compression& compression);

long double activated(Activation activation, long double x);

/// What a workload should give. C times a vector of random signs must match A times B times it, in
/// every row of every product. One wrong element fails its row, unless it hides in the rounding of
/// a long row of 16-bit results. An activation is not linear, so there a sample of elements is
/// computed in full, and the rest need only be of a possible size.
class Reference {
 public:
  using Value = std::complex<long double>;

  explicit Reference(const Workload& workload, const core::Epilogue& epilogue = {});

  /// With `b` in place of the workload's.
  Reference(const Workload& workload, const core::Epilogue& epilogue, const Matrices& b);

  /// A tolerance allows each row more, and bounds the error of the whole. An algorithm may round
  /// `error_growth` times as much as the classical one.
  [[nodiscard]] Verdict judge(std::span<const std::byte> c, Accuracy accuracy = Accuracy::full,
                              double error_growth = 1) const;

 private:
  Case spec_;
  bool has_bias_;
  std::vector<Index> samples_; ///< positions in C, if there is an activation
  std::vector<Value> signs_;
  std::vector<Value> expected_; ///< for each sample, or else for each row
};

} // namespace gemmsmith::tune
