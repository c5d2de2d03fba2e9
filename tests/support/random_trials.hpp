// Seeded trials for kernels in random configs.
#pragma once

#include "support/trial.hpp"

#include <random>

namespace gemmsmith::test {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  Index between(Index least, Index most) {
    return least + static_cast<Index>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool flip() { return between(0, 1) == 1; }

  template <class Value>
  Value one_of(const std::vector<Value>& values) {
    return values[static_cast<std::size_t>(between(0, std::ssize(values) - 1))];
  }
  Index one_of(std::initializer_list<Index> values) { return one_of(std::vector(values)); }

 private:
  std::mt19937_64 random_;
};

/// GEMMSMITH_TEST_CONFIGS, or its default.
unsigned config_count();

/// In f32 or f64, with a shape that is yet to be chosen. Half have every operand aligned.
Trial random_trial(Dice& dice);

/// Adds some of a batch, complex numbers, a compressed operand and an epilogue. Successive turns
/// cover them all.
void add_features(Trial& trial, unsigned turn, Dice& dice);

/// `count` shapes, from part of a tile to a few, that one program nearly always serves.
void try_shapes(Trial trial, const kernels::Kernel& kernel, Dice& dice, int count);

using RandomConfig = std::function<std::string(Dice&)>;

/// About one and a half times `count` configs: bare products, mixed types, and added features.
/// Families that begin at different turns cover more between them.
void try_random_configs(const RandomConfig& random_config, unsigned count, unsigned first_turn = 0);

} // namespace gemmsmith::test
