#include "plan/model.hpp"

#include "core/json.hpp"
#include "plan/selector.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace gemmsmith::plan {
namespace {

using core::as_number;
using core::Json;
using core::member;

constexpr std::string_view format_name = "gemmsmith-model";
constexpr int format_version = 1;
constexpr std::size_t most_items = 4096; ///< in any list
constexpr Index most_int16 = std::numeric_limits<std::int16_t>::max();

const Json::array_t& list(const Json& object, const char* name) {
  return core::as_list(member(object, name), name, 0, most_items);
}

std::int16_t short_number(const Json& json, std::string_view name) {
  return static_cast<std::int16_t>(core::as_integer(json, name, -most_int16, most_int16));
}

std::vector<std::string> texts(const Json& object, const char* name) {
  std::vector<std::string> found;
  for (const Json& item : list(object, name)) found.push_back(core::as_text(item, name));
  return found;
}

Sizes sizes(const Json& object, const char* name) {
  Sizes found{};
  const auto& given = core::as_list(member(object, name), name, found.size(), found.size());
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = as_number(given[i], name, 0, 1e60);
  return found;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than Tree::most_depth
void read_node(const Json& json, Tree& tree, std::size_t at, int level, Index features) {
  if (!json.is_array()) {
    tree.nodes[at].value = short_number(json, "a leaf");
    return;
  }
  core::as_list(json, "a branch", 4, 4);
  if (level == Tree::most_depth) core::refuse("a tree must be at most {} deep", level);
  const Index feature = core::as_integer(json[0], "a branch's feature", 0, features - 1);
  const std::size_t below = tree.split(at, level, static_cast<std::uint16_t>(feature),
                                       short_number(json[1], "a threshold"));
  read_node(json[2], tree, below, level + 1, features);
  read_node(json[3], tree, below + 1, level + 1, features);
}

Forest forest(const Json& object, const char* name, Index features) {
  Forest trees;
  for (const Json& root : list(object, name)) read_node(root, trees.emplace_back(), 0, 0, features);
  return trees;
}

std::vector<CalibrationPoint> calibration(const Json& object) {
  std::vector<CalibrationPoint> points;
  CalibrationPoint last;
  for (const Json& pair : list(object, "calibration")) {
    core::as_list(pair, "a point of calibration", 2, 2);
    last = {.chance = as_number(pair[0], "the next chance of calibration", last.chance, 1),
            .confidence =
                as_number(pair[1], "the next confidence of calibration", last.confidence, 1)};
    points.push_back(last);
  }
  return points;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than Tree::most_depth
std::string node_text(const Tree& tree, std::size_t at) {
  const auto [feature, threshold, below, value] = tree.nodes[at];
  if (below == at) return std::to_string(value);
  return fmt::format("[{},{},{},{}]", feature, threshold, node_text(tree, below),
                     node_text(tree, below + 1U));
}

/// A tree on each line.
std::string forest_text(const Forest& forest) {
  std::string lines;
  for (const Tree& tree : forest) lines += (lines.empty() ? "\n" : ",\n") + node_text(tree, 0);
  return fmt::format("[{}]", lines);
}

} // namespace

std::size_t Tree::split(std::size_t at, int level, std::uint16_t feature, std::int16_t threshold) {
  const auto below = static_cast<std::uint16_t>(nodes.size());
  nodes[at] = {.feature = feature, .threshold = threshold, .below = below};
  nodes.push_back({.below = below});
  nodes.push_back({.below = static_cast<std::uint16_t>(below + 1)});
  depth = std::max(depth, level + 1);
  return below;
}

std::vector<double> values_of(const Forest& forest, std::span<const FeatureRow> rows) {
  // Each step waits for two loads, so several rows take theirs side by side.
  constexpr std::size_t lanes = 6;
  std::vector<double> values;
  values.reserve(rows.size());
  for (std::size_t first = 0; first < rows.size(); first += lanes) {
    const std::size_t count = std::min(lanes, rows.size() - first);
    std::array<FeatureRow, lanes> own{};
    std::ranges::copy(rows.subspan(first, count), own.begin());
    std::array<int, lanes> sums{};
    for (const Tree& tree : forest) {
      std::array<std::size_t, lanes> at{};
      for (int level = 0; level < tree.depth; ++level) {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          const Tree::Node& node = tree.nodes[at[lane]];
          at[lane] = node.below + (own[lane][node.feature] < node.threshold ? 0U : 1U);
        }
      }
      for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += tree.nodes[at[lane]].value;
    }
    for (std::size_t lane = 0; lane < count; ++lane) values.push_back(Tree::leaf_unit * sums[lane]);
  }
  return values;
}

double calibrated(std::span<const CalibrationPoint> points, double chance) {
  if (points.empty()) return 0;
  const auto above = std::ranges::upper_bound(points, chance, {}, &CalibrationPoint::chance);
  if (above == points.begin()) return points.front().confidence;
  if (above == points.end()) return points.back().confidence;
  const CalibrationPoint& below = *std::prev(above);
  return std::lerp(below.confidence, above->confidence,
                   (chance - below.chance) / (above->chance - below.chance));
}

std::shared_ptr<const Model> parse_model(std::string_view json) {
  const Json root = core::parse_json(
      json, {.bytes = most_model_bytes, .depth = std::size_t{2} * Tree::most_depth});
  core::check_format(root, "a model", format_name, format_version);
  const Index revision =
      core::as_integer(member(root, "revision"), "revision", 0, std::numeric_limits<int>::max());

  Model model{.architecture = core::as_text(member(root, "architecture"), "architecture"),
              .revision = static_cast<int>(revision),
              .features = texts(root, "features"),
              .domain = {.kinds = texts(root, "kinds"),
                         .least = sizes(root, "least_sizes"),
                         .most = sizes(root, "most_sizes")},
              .calibration = calibration(root),
              .least_confidence =
                  as_number(member(root, "least_confidence"), "least_confidence", 0, 1)};
  if (model.revision == features_revision && model.features != feature_names()) {
    core::refuse("features must be those of revision {}", features_revision);
  }
  model.correction = forest(root, "correction", std::ssize(model.features));
  model.spread = forest(root, "spread", std::ssize(model.features));
  return std::make_shared<const Model>(std::move(model));
}

std::string to_text(const Model& model) {
  Json calibration = Json::array();
  for (const auto& [chance, confidence] : model.calibration) {
    calibration.push_back({chance, confidence});
  }
  std::vector<std::string> members;
  const auto add = [&](std::string_view name, const std::string& value) {
    members.push_back(fmt::format("\"{}\":{}", name, value));
  };
  add("format", Json(format_name).dump());
  add("version", Json(format_version).dump());
  add("architecture", Json(model.architecture).dump());
  add("revision", Json(model.revision).dump());
  add("features", Json(model.features).dump());
  add("kinds", Json(model.domain.kinds).dump());
  add("least_sizes", Json(model.domain.least).dump());
  add("most_sizes", Json(model.domain.most).dump());
  add("calibration", calibration.dump());
  add("least_confidence", Json(model.least_confidence).dump());
  add("correction", forest_text(model.correction));
  add("spread", forest_text(model.spread));
  return fmt::format("{{{}}}\n", fmt::join(members, ",\n"));
}

} // namespace gemmsmith::plan
