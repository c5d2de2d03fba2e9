// The frame and the look of every report: one HTML file that needs no other.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gemmsmith::tune {

/// The style sheet has the classes own0, own1 and so on, and as many for peers.
inline constexpr int colours_of_a_side = 4;

/// `body` is HTML. Here and below, all else stays text.
std::string html_page(std::string_view title, std::string_view body);

using Facts = std::vector<std::pair<std::string, std::string>>;

std::string html_facts(const Facts& facts);

/// A heading that begins with # is that of a column of numbers.
std::string html_table(const std::vector<std::string_view>& headings,
                       const std::vector<std::vector<std::string>>& rows);

} // namespace gemmsmith::tune
