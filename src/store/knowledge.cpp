#include "store/knowledge.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "embedded/shipped.hpp"
#include "plan/model.hpp"
#include "store/crossovers.hpp"
#include "store/exchange.hpp"
#include "store/store.hpp"

#include <algorithm>
#include <fstream>

namespace gemmsmith::store {
namespace {

namespace fs = std::filesystem;
using plan::Precedent;

constexpr std::chrono::milliseconds between_looks{250};

std::optional<std::string_view> shipped_file(const core::DeviceTraits& device,
                                             std::string_view kind) {
  const std::string name = fmt::format("{}.{}.json", architecture_key(device), kind);
  for (const auto& [shipped_name, text] : embedded::shipped) {
    if (shipped_name == name) return text;
  }
  return std::nullopt;
}

/// Nothing if the file is not there or does not parse.
template <class Parse>
std::invoke_result_t<Parse, std::string_view>
read_file(const fs::path& path, std::size_t most_bytes, const Parse& parse) {
  std::error_code absent;
  const std::uintmax_t bytes = fs::file_size(path, absent);
  if (absent) return {};
  try {
    // One byte too many is enough for the parser to refuse it.
    std::string text(std::min<std::uintmax_t>(bytes, most_bytes + 1), '\0');
    if (text.empty() || !std::ifstream(path).read(text.data(), std::ssize(text))) {
      core::refuse("it is empty or unreadable");
    }
    return parse(text);
  } catch (const Error& error) {
    core::log_warning(fmt::format("ignoring {}: {}", path.string(), error.what()));
    return {};
  }
}

std::vector<plan::Crossover> crossovers_for(const core::DeviceTraits& device,
                                            const fs::path& folder) {
  std::vector<plan::Crossover> found =
      folder.empty() ? std::vector<plan::Crossover>{} : own_crossovers(device, folder);
  if (const auto text = shipped_file(device, "crossovers")) {
    std::ranges::copy(parse_crossovers(*text), std::back_inserter(found));
  }
  return found;
}

std::optional<Precedent> precedent_of(const Winner& winner, Precedent::Origin origin,
                                      const core::DeviceTraits& device) {
  const Run& run = winner.run;
  const auto plan = read_plan(run.plan, run.subject, device);
  if (!plan) return std::nullopt;
  if (is_current(run, *plan, device)) origin = Precedent::Origin::here;
  Precedent precedent{.origin = origin,
                      .problem = core::problem_of(run.subject),
                      .plan = *plan,
                      .seconds = winner.seconds};
  const auto untuned = read_plan(winner.untuned_plan, run.subject, device);
  if (untuned && untuned != plan) {
    const double surprise = winner.untuned_seconds / winner.seconds *
                            plan::predicted_seconds(*plan, precedent.problem, device) /
                            plan::predicted_seconds(*untuned, precedent.problem, device);
    precedent.rival =
        Precedent::Rival{.kernel = untuned->steps.front().kernel, .surprise = surprise};
  }
  return precedent;
}

/// By their origin, then those of the same card, then the newest. Nothing if the store is busy.
std::optional<std::vector<Precedent>> precedents_for(const core::DeviceTraits& device,
                                                     const fs::path& folder) {
  std::vector<Precedent> found;
  const auto add = [&](std::vector<Winner> winners, Precedent::Origin origin) {
    std::ranges::reverse(winners);
    std::ranges::stable_partition(
        winners, [&](const Winner& winner) { return winner.run.device.name == device.name; });
    for (const Winner& winner : winners) {
      if (auto precedent = precedent_of(winner, origin, device)) found.push_back(*precedent);
    }
  };
  if (!folder.empty()) {
    const auto own = peek_winners(folder, architecture_key(device));
    if (!own) return std::nullopt;
    add(*own, Precedent::Origin::elsewhere);
  }
  if (const auto text = shipped_file(device, "winners")) {
    add(parse_export(*text).winners, Precedent::Origin::shipped);
  }
  std::ranges::stable_sort(found, {}, &Precedent::origin);
  return found;
}

} // namespace

fs::path model_path(const fs::path& folder, const std::string& architecture) {
  return folder / (architecture + ".model.json");
}

fs::path crossovers_path(const fs::path& folder, const core::DeviceTraits& device) {
  return folder / (architecture_key(device) + ".crossovers.json");
}

std::vector<plan::Crossover> own_crossovers(const core::DeviceTraits& device,
                                            const fs::path& folder) {
  return read_file(crossovers_path(folder, device), most_crossovers_bytes, parse_crossovers);
}

std::shared_ptr<const plan::Model> model_for(const core::DeviceTraits& device,
                                             const fs::path& folder) {
  if (!folder.empty()) {
    const fs::path path = model_path(folder, architecture_key(device));
    if (auto own = read_file(path, plan::most_model_bytes, plan::parse_model)) return own;
  }
  const auto text = shipped_file(device, "model");
  return text ? plan::parse_model(*text) : nullptr;
}

plan::Knowledge knowledge_for(const core::DeviceTraits& device, const fs::path& folder) {
  return *LiveKnowledge(device, folder).current();
}

LiveKnowledge::LiveKnowledge(core::DeviceTraits device, fs::path folder)
    : device_(std::move(device)), folder_(std::move(folder)),
      next_look_(folder_.empty() ? Clock::time_point::max() : Clock::now() + between_looks),
      current_(std::make_shared<const plan::Knowledge>()) {
  refresh();
}

std::shared_ptr<const plan::Knowledge> LiveKnowledge::current() {
  const std::scoped_lock lock(mutex_);
  return current_;
}

bool LiveKnowledge::has_news() {
  const Clock::time_point now = Clock::now();
  Clock::time_point due = next_look_.load(std::memory_order_relaxed);
  return now >= due && next_look_.compare_exchange_strong(due, now + between_looks) && refresh();
}

bool LiveKnowledge::refresh() {
  const std::scoped_lock lock(mutex_);
  // Both are noted before the reading, so that a change during it is seen next time.
  std::uint64_t store_mark = 0;
  fs::file_time_type model_time, crossovers_time;
  if (!folder_.empty()) {
    std::error_code absent;
    store_mark = change_mark(folder_);
    model_time = fs::last_write_time(model_path(folder_, architecture_key(device_)), absent);
    crossovers_time = fs::last_write_time(crossovers_path(folder_, device_), absent);
  }
  if (store_mark == store_mark_ && model_time == model_time_ && crossovers_time == crossovers_time_)
    return false;

  plan::Knowledge next = *current_;
  if (std::exchange(model_time_, model_time) != model_time)
    next.model = model_for(device_, folder_);
  if (std::exchange(crossovers_time_, crossovers_time) != crossovers_time)
    next.crossovers = crossovers_for(device_, folder_);
  if (auto precedents = precedents_for(device_, folder_)) {
    next.precedents = std::move(*precedents);
    store_mark_ = store_mark;
  } else if (next.precedents.empty()) {
    next.precedents = precedents_for(device_, {}).value_or(next.precedents);
  }
  if (next.model == current_->model && next.precedents == current_->precedents &&
      next.crossovers == current_->crossovers)
    return false;
  current_ = std::make_shared<const plan::Knowledge>(std::move(next));
  return true;
}

} // namespace gemmsmith::store
