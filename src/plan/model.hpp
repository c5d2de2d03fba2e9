// What the selector has learned, and its file. docs/selector.md describes the format.
#pragma once

#include "plan/features.hpp"

#include <limits>

namespace gemmsmith::plan {

/// Whole numbers throughout. A forest's value is the sum of its trees', in units of `leaf_unit`.
struct Tree {
  static constexpr double leaf_unit = 1e-4;
  static constexpr int most_depth = 12;

  /// A row goes on to `below` if its feature is less than the threshold, else to the node after
  /// that. A leaf leads to itself, so that rows can descend in step and without branches.
  struct Node {
    std::uint16_t feature = 0;
    std::int16_t threshold = std::numeric_limits<std::int16_t>::max();
    std::uint16_t below = 0;
    std::int16_t value = 0;

    bool operator==(const Node&) const = default;
  };

  std::vector<Node> nodes{Node{}};
  int depth = 0;

  /// Gives the leaf `at`, which is `level` below the root, two of its own. Returns the first.
  std::size_t split(std::size_t at, int level, std::uint16_t feature, std::int16_t threshold);

  bool operator==(const Tree&) const = default;
};

using Forest = std::vector<Tree>;

std::vector<double> values_of(const Forest& forest, std::span<const FeatureRow> rows);

/// The problems that a model learned from.
struct Domain {
  std::vector<std::string> kinds{}; ///< as kind_of() gives them
  Sizes least{}, most{};

  bool operator==(const Domain&) const = default;
};

/// How often a pick with that raw chance proved good.
struct CalibrationPoint {
  double chance = 0, confidence = 0;

  bool operator==(const CalibrationPoint&) const = default;
};

/// The confidence for a raw `chance`. None without points.
double calibrated(std::span<const CalibrationPoint> points, double chance);

struct Model {
  std::string architecture; ///< the store's key
  int revision = features_revision;
  std::vector<std::string> features = feature_names();
  Domain domain{};
  Forest correction{}; ///< gives log(measured / analytic)
  Forest spread{};     ///< gives the log of how far that tends to be off, against a rival's
  std::vector<CalibrationPoint> calibration{}; ///< rising, and joined by straight lines
  double least_confidence = 1;                 ///< at or below which it defers

  bool operator==(const Model&) const = default;
};

/// Of the text that parse_model() takes.
inline constexpr Index most_model_bytes = Index{8} << 20;

/// As parse_model() reads it.
std::string to_text(const Model& model);

} // namespace gemmsmith::plan
