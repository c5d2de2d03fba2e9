// The values of elements of every type, on the host. A complex element is two values.
#pragma once

#include "core/types.hpp"

#include <cstddef>
#include <span>

namespace gemmsmith::io {

/// Fills `values` from the start of `elements`, exactly.
void read_values(Type type, std::span<const std::byte> elements, std::span<double> values);

/// Stores `values` at the start of `elements`, each rounded once, to nearest even.
void write_values(Type type, std::span<const double> values, std::span<std::byte> elements);

/// The value of `type` that is nearest to `value`.
double rounded_to(Type type, double value);

} // namespace gemmsmith::io
