// The registers of one wave. Each value is known, or not: what comes from memory never is.
#pragma once

#include "inspect/effects.hpp"

#include <span>

namespace gemmsmith::inspect {

class Registers {
 public:
  /// Bit i stands for lane i.
  using Lanes = std::uint64_t;

  /// Those of a wave that begins with the work-items from `first_item` on, in the first group.
  Registers(int wave_width, int first_item, int group_size);

  [[nodiscard]] Lanes active() const { return read(exec_mask_); }
  [[nodiscard]] Lanes known(const Operand& operand) const;
  [[nodiscard]] std::uint64_t read(const Operand& operand, std::size_t lane = 0) const;
  [[nodiscard]] std::span<const std::uint32_t> lanes_of(const Operand& vector) const;

  void write(const Operand& operand, std::uint64_t value, bool is_known, std::size_t lane = 0);
  void apply_once(const Effect& effect);
  void apply_in_each_lane(const Effect& effect);

  /// How often unknown values have chosen the active lanes, which then count as known.
  [[nodiscard]] Index guesses() const { return guesses_; }

 private:
  struct Scalar {
    std::uint32_t value = 0;
    bool known = true;
  };
  struct Vector {
    std::array<std::uint32_t, 64> values{};
    Lanes known = ~Lanes{0};
  };

  [[nodiscard]] Inputs inputs(const Effect& effect, std::size_t lane) const;
  [[nodiscard]] Lanes computable(const Effect& effect) const;

  std::size_t width_;
  Operand exec_mask_;
  std::vector<Scalar> scalars_{scalar_count};
  std::vector<Vector> vectors_{256};
  Index guesses_ = 0;
};

} // namespace gemmsmith::inspect
