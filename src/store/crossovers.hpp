// The measured crossovers of Strassen's algorithm on one architecture, as JSON.
#pragma once

#include "plan/strassen.hpp"

#include <string>
#include <vector>

namespace gemmsmith::store {

inline constexpr std::size_t most_crossovers_bytes = 1U << 16U;

std::string crossovers_text(std::span<const plan::Crossover> crossovers);

/// Refuses anything else, and a later version.
std::vector<plan::Crossover> parse_crossovers(std::string_view text);

} // namespace gemmsmith::store
