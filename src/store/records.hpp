// What the store keeps. A plan is text here, so that one which this version can no longer run is
// kept all the same.
#pragma once

#include "plan/plan.hpp"
#include "store/subject_text.hpp"

#include <cstdint>
#include <string>

namespace gemmsmith::store {

/// Whose measurements may guide each other, as in "polaris", "nvidia-hopper-90" or "cpu-8": the
/// architecture, with the version of its matrix units or the width of its vectors. Fit for a file's
/// name.
std::string architecture_key(const core::DeviceTraits& device);

/// Those that `plan` runs for `subject`, its repairs' too. One may come up more than once.
std::vector<kernels::Program> programs_of(const plan::Plan& plan, const core::Subject& subject,
                                          const core::DeviceTraits& device);

/// A short hash of them.
std::string fingerprint(const plan::Plan& plan, const core::Subject& subject,
                        const core::DeviceTraits& device);

/// plan::to_json on one line.
std::string plan_text(const plan::Plan& plan);

/// Nothing if this version cannot run it on `device`.
std::optional<plan::Plan> read_plan(const std::string& text, const core::Subject& subject,
                                    const core::DeviceTraits& device);

/// Refuses a plan with a kernel that could run nowhere: one of an unknown family, or with a
/// parameter that is unknown or out of its range.
void check_configs(const std::string& text, const core::Subject& subject,
                   const core::DeviceTraits& device);

/// The same text for two devices if they are the same card under the same driver.
std::string card_and_driver(const core::DeviceTraits& device);

/// A plan, and where and when it was run.
struct Run {
  core::DeviceTraits device;
  core::Subject subject;
  std::string plan;
  std::string fingerprint;
  std::int64_t time = 0; ///< in seconds since 1970
  bool is_imported = false;
};

/// One that is made now.
Run run_of(const plan::Plan& plan, const core::Subject& subject, const core::DeviceTraits& device);

/// Whether `run` was made here, by the same card and driver.
bool is_own(const Run& run, const core::DeviceTraits& device);

/// Whether it still holds: it is this device's own, and `plan`, which is read from it, has the same
/// programs now. Anything else of the same architecture is a hint.
bool is_current(const Run& run, const plan::Plan& plan, const core::DeviceTraits& device);

enum class Outcome : std::uint8_t {
  timed,
  wrong,   ///< its result was
  refused, ///< the driver would not build or launch it
  hung,
  crashed,
};

inline constexpr std::array all_outcomes{Outcome::timed, Outcome::wrong, Outcome::refused,
                                         Outcome::hung, Outcome::crashed};

std::string_view name_of(Outcome outcome);

/// Refuses a name that no outcome has.
Outcome outcome_named(std::string_view name);

struct Measurement {
  Run run;
  Outcome outcome = Outcome::timed;
  double seconds = 0; ///< a call, if it was timed
};

/// What a tuning run settled on. It may be the untuned plan itself.
struct Winner {
  Run run;
  double seconds = 0;
  std::string untuned_plan;
  double untuned_seconds = 0; ///< in the same interleaved rerun
  std::string search{};       ///< the run's options, as in "auto, seed 1, 160 evaluations"
};

struct Records {
  std::vector<Measurement> measurements{};
  std::vector<Winner> winners{};
};

} // namespace gemmsmith::store
