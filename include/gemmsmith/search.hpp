// The C++20 interface to the search: a thin inline layer over search.h, which states the contracts.
#pragma once

#include "gemmsmith/gemmsmith.hpp"
#include "gemmsmith/search.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <utility>

namespace gemmsmith::inline GEMMSMITH_ABI {

/// For each dimension, its value or the index of its label.
using SearchPoint = std::vector<double>;

/// Give `labels`, `values`, or else a range.
struct SearchDimension {
  std::string name;
  std::vector<std::string> labels{};
  std::vector<double> values{};
  double low = 0, high = 0, step = 1;
  bool structural = false;
};

struct SearchSpace {
  std::vector<SearchDimension> dimensions;
  /// Whether a point is allowed. What it throws comes out of the call that asked it.
  std::function<bool(const SearchPoint&)> constraint{};
};

struct SearchOptions {
  std::string strategy = "auto";
  std::string acquisition{}; ///< empty for the default
  std::uint64_t seed = 1;
  std::size_t evaluations = 100;
  std::vector<SearchPoint> starts{};
};

/// A figure that is not known is NaN.
struct SearchResult {
  std::optional<SearchPoint> best;
  double best_cost;
  std::vector<SearchPoint> points;
  std::vector<double> costs, convergence;
  double interval_low, interval_high;
  double regret, exploring_share, seconds;
  std::string json;
};

/// Threads may share it.
class Search {
 public:
  explicit Search(const SearchSpace& space, const SearchOptions& options = {})
      : width_(space.dimensions.size()),
        constraint_(
            std::make_unique<Constraint>(Constraint{.allows = space.constraint, .width = width_})) {
    std::vector<std::vector<const char*>> labels(width_);
    std::vector<gemmsmith_search_dimension> dimensions(width_);
    for (std::size_t d = 0; d < width_; ++d)
      dimensions[d] = raw_dimension(space.dimensions[d], labels[d]);
    std::vector<double> starts;
    for (const SearchPoint& start : options.starts)
      starts.insert(starts.end(), checked(start), start.data() + width_);

    gemmsmith_search_options raw = gemmsmith_default_search_options();
    raw.strategy = options.strategy.c_str();
    raw.acquisition = options.acquisition.empty() ? nullptr : options.acquisition.c_str();
    raw.seed = options.seed;
    raw.evaluations = options.evaluations;
    raw.constraint = space.constraint ? consult : nullptr;
    raw.constraint_user = constraint_.get();
    raw.starts = starts.data();
    raw.start_count = options.starts.size();
    gemmsmith_search* created = nullptr;
    check(gemmsmith_search_create(dimensions.data(), width_, &raw, &created));
    handle_.reset(created);
  }

  /// Up to `count` new points; none once there are no more.
  std::vector<SearchPoint> ask(std::size_t count = 1) {
    std::vector<double> points(std::min<std::size_t>(count, GEMMSMITH_SEARCH_MAX_ASK) * width_);
    std::size_t written = 0;
    check(gemmsmith_search_ask(handle_.get(), count, points.data(), &written));
    return split(points.data(), written);
  }

  /// A cost of NaN or Inf is a failure.
  void tell(const SearchPoint& point, double cost) {
    check(gemmsmith_search_tell(handle_.get(), checked(point), cost));
  }

  /// With the least cost in the space, it has the regret.
  [[nodiscard]] SearchResult result(std::optional<double> optimum = std::nullopt) const {
    const gemmsmith_search_result* raw = nullptr;
    check(gemmsmith_search_result_create(handle_.get(), optimum ? &*optimum : nullptr, &raw));
    const std::unique_ptr<const gemmsmith_search_result, Destroy> owner(raw);
    return {.best =
                raw->best != nullptr ? std::optional{split(raw->best, 1).front()} : std::nullopt,
            .best_cost = raw->best_cost,
            .points = split(raw->points, raw->evaluations),
            .costs = {raw->costs, raw->costs + raw->evaluations},
            .convergence = {raw->convergence, raw->convergence + raw->evaluations},
            .interval_low = raw->interval_low,
            .interval_high = raw->interval_high,
            .regret = raw->regret,
            .exploring_share = raw->exploring_share,
            .seconds = raw->seconds,
            .json = raw->json};
  }

 private:
  struct Constraint {
    std::function<bool(const SearchPoint&)> allows;
    std::size_t width;
  };

  struct Destroy {
    void operator()(gemmsmith_search* search) const { gemmsmith_search_destroy(search); }
    void operator()(const gemmsmith_search_result* result) const {
      gemmsmith_search_result_destroy(result);
    }
  };

  /// An exception waits here while the call returns through C.
  static std::exception_ptr& thrown() {
    thread_local std::exception_ptr exception;
    return exception;
  }

  static std::int32_t consult(const double* point, void* user) noexcept {
    try {
      const auto& constraint = *static_cast<const Constraint*>(user);
      return constraint.allows(SearchPoint(point, point + constraint.width)) ? 1 : 0;
    } catch (...) {
      thrown() = std::current_exception();
      return -1;
    }
  }

  static void check(gemmsmith_status status) {
    if (thrown()) std::rethrow_exception(std::exchange(thrown(), nullptr));
    detail::check(status);
  }

  static gemmsmith_search_dimension raw_dimension(const SearchDimension& dimension,
                                                  std::vector<const char*>& labels) {
    gemmsmith_search_dimension raw = gemmsmith_search_range(dimension.name.c_str(), dimension.low,
                                                            dimension.high, dimension.step);
    for (const std::string& label : dimension.labels) labels.push_back(label.c_str());
    raw.labels = labels.empty() ? nullptr : labels.data();
    raw.values = dimension.values.empty() ? nullptr : dimension.values.data();
    raw.count = labels.size() + dimension.values.size();
    raw.structural = dimension.structural ? 1 : 0;
    return raw;
  }

  [[nodiscard]] const double* checked(const SearchPoint& point) const {
    if (point.size() == width_) return point.data();
    throw Error(Status::invalid_argument, "a point has " + std::to_string(point.size()) +
                                              " values, but the space has " +
                                              std::to_string(width_) + " dimensions");
  }

  [[nodiscard]] std::vector<SearchPoint> split(const double* values, std::size_t count) const {
    std::vector<SearchPoint> points(count);
    for (std::size_t i = 0; i < count; ++i)
      points[i].assign(values + i * width_, values + (i + 1) * width_);
    return points;
  }

  std::size_t width_;
  std::unique_ptr<Constraint> constraint_;
  std::unique_ptr<gemmsmith_search, Destroy> handle_;
};

/// Calls `objective` on one point at a time, `options.evaluations` times or until none is left.
inline SearchResult minimise(const SearchSpace& space,
                             const std::function<double(const SearchPoint&)>& objective,
                             const SearchOptions& options = {}) {
  Search search(space, options);
  for (std::size_t made = 0; made < options.evaluations; ++made) {
    const std::vector<SearchPoint> points = search.ask();
    if (points.empty()) break;
    search.tell(points.front(), objective(points.front()));
  }
  return search.result();
}

} // namespace gemmsmith::inline GEMMSMITH_ABI
