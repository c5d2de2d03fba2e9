// What the planner and the executor know of a kernel family. All of it is pure: nothing here
// touches a device.
#pragma once

#include "core/device_traits.hpp"
#include "core/problem.hpp"
#include "core/text.hpp"

#include <array>
#include <bit>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::kernels {

using core::DeviceTraits;
using core::Index;
using core::Problem;
using core::Shape;

/// One value for each of a family's parameters, in their order.
using Config = std::vector<int>;

struct Parameter {
  std::string_view name;
  int least, most;
  bool shapes_program = true; ///< else it only changes launches, and no prelude defines it
};

/// OpenCL C, and the kernels in it.
struct Program {
  struct Entry {
    std::string name;
    int group_size;
  };

  std::string source;
  std::vector<Entry> entries;
  std::vector<core::Edit> edits{}; ///< as in runtime::ProgramSource
};

/// The part of a launch that depends on its shape. Made for every call, so it allocates nothing.
struct Geometry {
  static constexpr std::size_t max_entries = 3;

  std::array<Index, max_entries> groups{}; ///< for each entry
  /// Every entry takes PRODUCT_ARGUMENTS, then a scratch buffer if it needs any, then `extras`
  /// as an int4 if it has them.
  Index scratch_bytes = 0;
  std::optional<std::array<int, 4>> extras{};
  std::size_t writers = 1; ///< so many of the last entries write the output

  /// Entries that take PACKED_ARGUMENTS have these instead.
  struct Packed {
    std::array<Index, 16> places{};
    bool a_is_prepacked = false, b_is_prepacked = false;
  };
  std::optional<Packed> packed{};
};

/// Of one launch.
struct Estimate {
  double seconds = 0;
  double work_items = 0;
  double loop_iterations = 0; ///< in the busiest work-item
};

/// What a work-group holds, by estimate. A family for CPUs leaves it as it is.
struct Footprint {
  int threads = 1;
  Index item_bytes = 0; ///< of the numbers in each work-item's registers
  Index local_bytes = 0;
  Index resident = 1; ///< the groups that fit on a core
};

class Family {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::span<const Parameter> parameters() const = 0;

  /// A few words that tell this config from the family's other defaults.
  [[nodiscard]] virtual std::string label(const Config& config) const = 0;

  /// The configs worth weighing on this device; none if the family does not suit it.
  [[nodiscard]] virtual std::vector<Config> defaults(const Problem& problem,
                                                     const DeviceTraits& device) const = 0;

  /// What a config that is asked for by name starts from on a device with no defaults.
  [[nodiscard]] virtual std::optional<Config> stand_in(const Problem& /*problem*/) const {
    return std::nullopt;
  }

  /// For a tuner that has changed `config` blindly, within each range: the same with whatever
  /// follows from its other values put right, and with one value for each parameter that plays no
  /// part.
  [[nodiscard]] virtual Config tidied(Config config, const DeviceTraits& /*device*/) const {
    return config;
  }

  /// Why a config whose values are each in range cannot run here, if so.
  [[nodiscard]] virtual std::optional<std::string>
  objection(const Config& config, const Problem& problem, const DeviceTraits& device) const = 0;

  /// The smallest product that wastes no work. The program made for a problem also serves its
  /// blocks that are cut at multiples of this. Where k is cut, each kind of pass has its own.
  [[nodiscard]] virtual Shape granule(const Config& config) const = 0;

  [[nodiscard]] virtual Estimate estimate(const Config& config, const Problem& problem,
                                          const DeviceTraits& device) const = 0;
  [[nodiscard]] virtual Footprint footprint(const Config& /*config*/, const Problem& /*problem*/,
                                            const DeviceTraits& /*device*/) const {
    return {};
  }
  [[nodiscard]] virtual Geometry geometry(const Config& config, const Problem& panel,
                                          const DeviceTraits& device) const = 0;

  /// One launch of the family runs all their entries in turn.
  [[nodiscard]] virtual std::vector<Program> programs(const Config& config, const Problem& problem,
                                                      const DeviceTraits& device) const = 0;

  /// The form in which it multiplies the elements of A and B.
  [[nodiscard]] virtual Precision precision(const Problem& problem) const {
    return core::precision_of(problem.types.sum);
  }

  [[nodiscard]] virtual Algorithm algorithm() const { return Algorithm::classical; }

  /// Whether it stores only what it can vouch for, and marks the rest for another kernel to repair.
  [[nodiscard]] virtual bool leaves_marks(const Problem& /*problem*/) const { return false; }

  /// Names what it needs beyond the driver's promises, which a probe must confirm; else empty.
  [[nodiscard]] virtual std::string reliance(const Config& /*config*/, const Problem& /*problem*/,
                                             const DeviceTraits& /*device*/) const {
    return "";
  }

 protected:
  // Families are constants that are never destroyed, so calls made during exit still find them.
  ~Family() = default;
};

/// Whether PRODUCT_ARGUMENTS has its second part, which a bare product is spared.
constexpr bool takes_extensions(const Problem& problem) {
  return core::is_batched(problem) || core::is_compressed(problem) || problem.epilogue.bias;
}

/// The largest power of two of work-items, up to `most`, that a group of the device can have.
inline int group_size_up_to(int most, const DeviceTraits& device) {
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::min(most, device.max_group_size))));
}

/// Why `device` cannot hold such a work-group, if so.
std::optional<std::string> resource_objection(int threads, Index local_bytes,
                                              Index most_local_bytes, const DeviceTraits& device);

/// Ties a parameter to its member in a family's own struct of settings.
template <class Settings>
struct Field {
  Parameter parameter;
  int Settings::* member;
};

template <class Settings, std::size_t Count>
constexpr std::array<Parameter, Count>
parameters_of(const std::array<Field<Settings>, Count>& fields) {
  std::array<Parameter, Count> parameters{};
  std::ranges::transform(fields, parameters.begin(), &Field<Settings>::parameter);
  return parameters;
}

template <class Settings, std::size_t Count>
Settings unpack(const std::array<Field<Settings>, Count>& fields, const Config& config) {
  Settings settings{};
  for (std::size_t i = 0; i < Count; ++i) settings.*fields[i].member = config[i];
  return settings;
}

template <class Settings, std::size_t Count>
Config pack(const std::array<Field<Settings>, Count>& fields, const Settings& settings) {
  Config config(Count);
  for (std::size_t i = 0; i < Count; ++i) config[i] = settings.*fields[i].member;
  return config;
}

} // namespace gemmsmith::kernels
