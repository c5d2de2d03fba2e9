// Searches as one self-contained HTML page.
#pragma once

#include "search/search.hpp"
#include "tune/page.hpp"

namespace gemmsmith::tune {

/// One search, whose costs are times in milliseconds.
struct Chapter {
  std::string title;
  Facts facts;
  std::vector<search::Dimension> dimensions;
  search::Result result;
  /// Times to compare with, by name, such as "untuned".
  std::vector<std::pair<std::string, double>> marks{};
};

/// All text stays text.
std::string html_report(std::string_view title, std::span<const Chapter> chapters);

} // namespace gemmsmith::tune
