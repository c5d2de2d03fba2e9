#pragma once

#include "core/problem.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace gemmsmith::core {

/// Turns real numbers on the host into the scales and integers of a Compression, a piece at a time.
/// No integer times its scale overflows f32, or is a denormal.
class Quantiser {
 public:
  Quantiser(Type type, Compression compression) : type_(type), compression_(compression) {}

  /// An element that is not finite, or that f32 cannot hold.
  struct Unfit {
    Index line, step;
    double value;
  };

  /// Quantises the rows of `lines`, each padded with zeros to whole blocks.
  std::optional<Unfit> take(const std::byte* elements, const Layout& lines);

  /// Of the latest piece.
  [[nodiscard]] std::span<const std::byte> scales() const {
    return std::as_bytes(std::span{scales_});
  }
  [[nodiscard]] std::span<const std::byte> integers() const {
    return std::as_bytes(std::span{integers_});
  }

  /// Norm-wise, of all pieces so far.
  [[nodiscard]] double relative_error() const;

 private:
  /// False if one of the values is unfit.
  bool take_block(std::span<const double> values, Index number);

  Type type_;
  Compression compression_;
  std::vector<std::uint16_t> scales_;
  std::vector<std::uint8_t> integers_;
  double squared_error_ = 0, squared_norm_ = 0;
  bool has_nonzero_ = false;
};

} // namespace gemmsmith::core
