// What there is to time.
#pragma once

#include "core/subject.hpp"

#include <string>

namespace gemmsmith::tune {

using core::Index;

/// What A holds, if not just uniform random numbers.
struct Fill {
  double density = 1; ///< the chance that an element is not zero
  Index rank = 0;     ///< above zero, A is a product of two random matrices with this inner size,
  double noise = 0;   ///< plus random numbers of this size relative to it

  bool operator==(const Fill&) const = default;
};

/// A product of dense, row-major arrays, each stored as it is or as its transpose.
struct Case {
  core::Types types{};
  core::Shape shape;
  bool trans_a = false, trans_b = false;
  Index batch = 1;     ///< each product has matrices of its own, which follow one another
  std::string group{}; ///< of the list that it came from
  Fill fill{};

  bool operator==(const Case&) const = default;
};

/// What a call does besides, or in place of, the bare product.
struct Variant {
  core::Epilogue epilogue{};
  core::Compression weights{}; ///< of B

  bool operator==(const Variant&) const = default;
};

core::Subject subject_of(const Case& spec, const Variant& variant = {});
Case case_of(const core::Subject& subject);

inline core::Problem problem_of(const Case& spec, const Variant& variant = {}) {
  return core::problem_of(subject_of(spec, variant));
}

/// The bytes that a call moves if it touches each element once.
double least_traffic(const Case& spec, const Variant& variant = {});

/// As in "64x64x32 NT" or "96 of 64x64x32 NT".
std::string to_string(const Case& spec);

/// As in "int8".
std::string name_of(const core::Compression& weights);

} // namespace gemmsmith::tune
