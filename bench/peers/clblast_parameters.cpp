#include "bench/peers/clblast_parameters.hpp"

#include "core/text.hpp"
#include "io/json_file.hpp"
#include "io/matrix_file.hpp"

#include <algorithm>

namespace gemmsmith::bench {

std::vector<ClblastParameters> clblast_candidates(const core::DeviceTraits& device, Type type) {
  // clang-format off
  if (device.is_cpu) {
    // The default for Intel CPUs in CLBlast's database.
    return {{0, 1, 32, 2,  8,  8,  32,  8,  8,  64, 0, 0, 0, 0, 4, 4}};
  }
  std::vector<ClblastParameters> sets{
      // The Radeon RX 480's and the R9 Fury X's in CLBlast's database.
      {0, 1, 32, 2,  8,  8,  16, 16, 16,  64, 1, 1, 0, 0, 1, 2},
      {0, 1, 32, 2, 16, 16,  64, 16, 16,  64, 1, 1, 0, 0, 4, 4},
  };
  if (type == Type::c128) return sets;
  if (type != Type::f32) {
    sets.push_back({0, 1, 16, 2, 16, 16, 128, 16, 16,  64, 1, 1, 1, 1, 2, 2});
    return sets;
  }
  // The fastest at 4096^3 on an H100, of a random sample of sets with large tiles.
  sets.push_back({0, 1, 32, 2,  8, 16, 128, 16,  8, 128, 1, 1, 1, 0, 4, 4});
  sets.push_back({0, 1, 16, 2, 32, 16, 128,  8,  8, 128, 1, 1, 1, 1, 4, 4});
  sets.push_back({0, 1, 32, 8,  8, 16, 128, 32, 16, 128, 1, 1, 1, 1, 4, 4});
  // clang-format on
  return sets;
}

ClblastParameters read_clblast_tuner_file(const std::string& path) {
  return io::about_file(path, [&] {
    const auto json = io::read_json(path);
    if (!json.is_object() || !json.contains("best_parameters") ||
        !json["best_parameters"].is_string()) {
      core::refuse("it is not JSON with \"best_parameters\", as clblast_tuner_xgemm writes");
    }
    const auto text = json["best_parameters"].get<std::string>();
    const auto settings = core::split(text, ' ');
    ClblastParameters parameters{};
    std::ranges::transform(clblast_names, parameters.begin(), [&](const std::string& name) {
      for (const std::string_view setting : settings) {
        if (!setting.starts_with(name + '=')) continue;
        if (const auto value = core::parse_count(setting.substr(name.size() + 1))) {
          return static_cast<std::size_t>(*value);
        }
      }
      core::refuse("its best_parameters have no number for {}", name);
    });
    return parameters;
  });
}

std::string to_string(const ClblastParameters& parameters) {
  std::string text;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    text += fmt::format("{}{}={}", i > 0 ? " " : "", clblast_names.at(i), parameters.at(i));
  }
  return text;
}

} // namespace gemmsmith::bench
