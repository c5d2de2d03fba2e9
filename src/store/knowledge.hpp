// What the planner is told of the user's folder and of the data that ships. None of this throws for
// a file's sake: what cannot be read is left out, with a warning.
#pragma once

#include "plan/choice.hpp"

#include <atomic>
#include <chrono>
#include <filesystem>
#include <mutex>

namespace gemmsmith::store {

std::filesystem::path model_path(const std::filesystem::path& folder,
                                 const std::string& architecture);

std::filesystem::path crossovers_path(const std::filesystem::path& folder,
                                      const core::DeviceTraits& device);

/// Those in that file.
std::vector<plan::Crossover> own_crossovers(const core::DeviceTraits& device,
                                            const std::filesystem::path& folder);

/// The user's, else the shipped one, else null. An empty `folder` stands for none.
std::shared_ptr<const plan::Model> model_for(const core::DeviceTraits& device,
                                             const std::filesystem::path& folder);

plan::Knowledge knowledge_for(const core::DeviceTraits& device,
                              const std::filesystem::path& folder);

/// Keeps up with the folder, so that a running program uses what a tuner has just found.
/// Thread-safe.
class LiveKnowledge {
 public:
  LiveKnowledge(core::DeviceTraits device, std::filesystem::path folder);

  [[nodiscard]] std::shared_ptr<const plan::Knowledge> current();

  /// Whether current() has just changed. It looks only now and then, so every call can afford it.
  bool has_news();

 private:
  using Clock = std::chrono::steady_clock;

  bool refresh();

  core::DeviceTraits device_;
  std::filesystem::path folder_;
  std::atomic<Clock::time_point> next_look_;

  std::mutex mutex_;
  std::optional<std::uint64_t> store_mark_;
  std::optional<std::filesystem::file_time_type> model_time_, crossovers_time_;
  std::shared_ptr<const plan::Knowledge> current_;
};

} // namespace gemmsmith::store
