// The functions of search.h.
#include "gemmsmith/search.h"

#include "api/boundary.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "search/search.hpp"

#include <charconv>
#include <cmath>
#include <limits>
#include <mutex>

struct gemmsmith_search {
  gemmsmith::search::Search search;
  std::mutex mutex{};
};

namespace {

using namespace gemmsmith;
using api::guarded;
using core::excerpt;
using core::refuse;
using search::Dimension;
using search::Point;
using Dimensions = std::span<const Dimension>;

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

template <class Pointer>
Pointer required(Pointer pointer, std::string_view name) {
  if (pointer == nullptr) refuse("{} is null", name);
  return pointer;
}

/// Rounded to the digits that `largest` can be trusted to, so that three steps of 0.1 make 0.3.
double tidied(double value, double largest) {
  if (value == std::floor(value)) return value;
  const int decimals = std::max(0, 14 - static_cast<int>(std::floor(std::log10(largest))));
  const std::string text = fmt::format("{:.{}f}", value, decimals);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::vector<double> read_range(const gemmsmith_search_dimension& raw) {
  const double steps = std::floor((raw.high - raw.low) / raw.step + 1e-9);
  const bool rises = raw.step > 0 && std::isfinite(raw.step) && steps >= 0;
  if (!rises || steps >= search::most_values) {
    refuse("'{}' runs from {} to {} in steps of {}, but must rise, through at most {} values",
           excerpt(raw.name), raw.low, raw.high, raw.step, search::most_values);
  }
  const double largest = std::max(std::abs(raw.low), std::abs(raw.high));
  std::vector<double> values(static_cast<std::size_t>(steps) + 1);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = tidied(raw.low + static_cast<double>(i) * raw.step, largest);
  return values;
}

Dimension read_dimension(const gemmsmith_search_dimension& raw) {
  Dimension dimension{.name = required(raw.name, "a dimension's name"),
                      .is_structural = raw.structural != 0};
  const std::string name = excerpt(dimension.name);
  api::check_reserved(raw.reserved, name);
  const bool is_range = raw.labels == nullptr && raw.values == nullptr && raw.count == 0;
  if (is_range) {
    dimension.values = read_range(raw);
    return dimension;
  }
  if ((raw.labels == nullptr) == (raw.values == nullptr))
    refuse("'{}' must have either values or labels", name);
  if (raw.count > search::most_values)
    refuse("'{}' has {} values, but the limit is {}", name, raw.count, search::most_values);
  for (std::size_t i = 0; i < raw.count; ++i) {
    if (raw.values != nullptr) {
      dimension.values.push_back(raw.values[i]);
    } else {
      dimension.labels.emplace_back(required(raw.labels[i], "a label"));
    }
  }
  return dimension;
}

std::vector<Dimension> read_dimensions(const gemmsmith_search_dimension* array, std::size_t count) {
  if (count == 0 || count > search::most_dimensions)
    refuse("the space has {} dimensions, but needs 1 to {}", count, search::most_dimensions);
  // The caller's structs may be of another version's length.
  const auto* next = reinterpret_cast<const unsigned char*>(array);
  std::vector<Dimension> dimensions(count);
  for (Dimension& dimension : dimensions) {
    const auto raw =
        api::sized(reinterpret_cast<const gemmsmith_search_dimension*>(next), "a dimension");
    dimension = read_dimension(raw);
    next += raw.struct_size;
  }
  return dimensions;
}

int position_of(double value, const Dimension& dimension) {
  if (is_choice(dimension)) {
    if (value >= 0 && value < size_of(dimension) && value == std::floor(value))
      return static_cast<int>(value);
    refuse("'{}' is {}, but must be the index of a label: 0 to {}", excerpt(dimension.name), value,
           size_of(dimension) - 1);
  }
  const std::vector<double>& values = dimension.values;
  auto nearest = std::ranges::lower_bound(values.begin(), values.end() - 1, value);
  if (nearest != values.begin() && value - nearest[-1] < *nearest - value) --nearest;
  // A value that the caller worked out may be off by a rounding.
  const double slack = 1e-13 * std::max(std::abs(values.front()), std::abs(values.back()));
  if (std::abs(value - *nearest) <= slack) return static_cast<int>(nearest - values.begin());
  refuse("'{}' is {}, which is not among its values; the nearest is {}", excerpt(dimension.name),
         value, *nearest);
}

Point read_point(const double* values, Dimensions dimensions) {
  Point point(dimensions.size());
  for (std::size_t d = 0; d < point.size(); ++d) point[d] = position_of(values[d], dimensions[d]);
  return point;
}

void write_point(const Point& point, Dimensions dimensions, double* values) {
  for (std::size_t d = 0; d < point.size(); ++d) {
    values[d] = is_choice(dimensions[d]) ? point[d]
                                         : dimensions[d].values[static_cast<std::size_t>(point[d])];
  }
}

search::Constraint read_constraint(const gemmsmith_search_options& raw,
                                   const std::vector<Dimension>& dimensions) {
  if (raw.constraint == nullptr) return {};
  return [raw, dimensions,
          values = std::vector<double>(dimensions.size())](const Point& point) mutable {
    write_point(point, dimensions, values.data());
    const std::int32_t answer = raw.constraint(values.data(), raw.constraint_user);
    if (answer < 0) refuse("the constraint failed, with {}", answer);
    return answer > 0;
  };
}

search::Options read_options(const gemmsmith_search_options& raw, Dimensions dimensions) {
  search::Options options;
  if (raw.strategy != nullptr) options.strategy = raw.strategy;
  if (raw.acquisition != nullptr) options.acquisition = raw.acquisition;
  options.seed = raw.seed;
  options.evaluations =
      static_cast<int>(std::min<std::size_t>(raw.evaluations, std::numeric_limits<int>::max()));
  for (std::size_t i = 0; i < raw.start_count; ++i) {
    options.starts.push_back(
        read_point(required(raw.starts, "starts") + i * dimensions.size(), dimensions));
  }
  return options;
}

/// Owns what the public struct points to.
class Result : public gemmsmith_search_result {
 public:
  Result(const search::Result& result, Dimensions dimensions)
      : gemmsmith_search_result{}, points_(result.history.size() * dimensions.size()),
        json_(core::text_of(to_json(result, dimensions))) {
    for (std::size_t i = 0; i < result.history.size(); ++i) {
      write_point(result.history[i].point, dimensions, &points_[i * dimensions.size()]);
      costs_.push_back(result.history[i].cost.value_or(unknown));
      convergence_.push_back(result.convergence[i].value_or(unknown));
    }
    const auto interval =
        result.confidence_interval.value_or(search::Interval{.low = unknown, .high = unknown});
    struct_size = sizeof(gemmsmith_search_result);
    evaluations = result.history.size();
    points = points_.data();
    costs = costs_.data();
    convergence = convergence_.data();
    best = result.best ? &points_[*result.best * dimensions.size()] : nullptr;
    best_cost = result.best ? costs_[*result.best] : unknown;
    interval_low = interval.low;
    interval_high = interval.high;
    regret = result.regret.value_or(unknown);
    exploring_share = result.exploring_share;
    seconds = result.seconds;
    json = json_.c_str();
  }

 private:
  std::vector<double> points_, costs_, convergence_;
  std::string json_;
};

template <class Body>
gemmsmith_status with_search(gemmsmith_search* handle, const Body& body) {
  return guarded([&] {
    const std::scoped_lock lock(required(handle, "search")->mutex);
    body(handle->search, handle->search.space().dimensions());
  });
}

} // namespace

gemmsmith_status gemmsmith_search_create(const gemmsmith_search_dimension* dimensions, size_t count,
                                         const gemmsmith_search_options* options,
                                         gemmsmith_search** search) {
  return guarded([&] {
    *required(search, "search") = nullptr;
    const auto raw =
        options != nullptr ? api::sized(options, "options") : gemmsmith_default_search_options();
    const std::vector<Dimension> read = read_dimensions(dimensions, count);
    search::Space space(read, read_constraint(raw, read));
    *search = new gemmsmith_search{.search = {std::move(space), read_options(raw, read)}};
  });
}

void gemmsmith_search_destroy(gemmsmith_search* search) { delete search; }

gemmsmith_status gemmsmith_search_ask(gemmsmith_search* search, size_t count, double* points,
                                      size_t* written) {
  if (written != nullptr) *written = 0;
  return with_search(search, [&](search::Search& locked, Dimensions dimensions) {
    required(written, "written");
    if (count > 0) required(points, "points");
    if (count > GEMMSMITH_SEARCH_MAX_ASK)
      refuse("count is {}, but the limit is {}", count, int{GEMMSMITH_SEARCH_MAX_ASK});
    for (const Point& point : locked.ask(static_cast<int>(count)))
      write_point(point, dimensions, points + (*written)++ * dimensions.size());
  });
}

gemmsmith_status gemmsmith_search_tell(gemmsmith_search* search, const double* point, double cost) {
  return with_search(search, [&](search::Search& locked, Dimensions dimensions) {
    locked.tell(read_point(required(point, "point"), dimensions), cost);
  });
}

gemmsmith_status gemmsmith_search_result_create(gemmsmith_search* search, const double* optimum,
                                                const gemmsmith_search_result** result) {
  if (result != nullptr) *result = nullptr;
  return with_search(search, [&](const search::Search& locked, Dimensions dimensions) {
    required(result, "result");
    *result = new Result(locked.result(optimum != nullptr ? std::optional{*optimum} : std::nullopt),
                         dimensions);
  });
}

void gemmsmith_search_result_destroy(const gemmsmith_search_result* result) {
  delete static_cast<const Result*>(result);
}
