// Records as a JSON file, for `db export`, `db import` and the data that ships.
#pragma once

#include "store/records.hpp"

#include <string_view>

namespace gemmsmith::store {

inline constexpr std::size_t largest_export_bytes = std::size_t{64} << 20U;

/// The same text whatever the order of the records. What parse_export would refuse is left out,
/// with a warning.
std::string exported(const Records& records);

/// Refuses the whole file unless every value is of its kind and within its range, and says which is
/// not. Each record comes back with is_imported set.
Records parse_export(std::string_view json);

/// `seconds` as it comes back from an export.
double as_exported(double seconds);

} // namespace gemmsmith::store
