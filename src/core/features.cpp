#include "core/features.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <algorithm>

namespace gemmsmith::core {

std::string_view name_of(Feature feature) {
  switch (feature) {
    case Feature::wgmma: return "wgmma";
    case Feature::large_local: return "large-local";
    case Feature::zero_copy: return "zero-copy";
    case Feature::mma: break;
  }
  return "mma";
}

Features nvidia_features(int capability) {
  if (capability == 90) return {Feature::mma, Feature::wgmma, Feature::large_local};
  if (capability >= 80) return {Feature::mma, Feature::large_local};
  return {};
}

Features disabled_features() {
  const std::string setting = lower_case(environment("GEMMSMITH_DISABLE").value_or(""));
  Features disabled;
  for (const std::string_view item : split(setting, ',')) {
    const std::string_view name = trimmed(item);
    const auto* const feature =
        std::ranges::find(all_features, name, [](Feature known) { return name_of(known); });
    if (feature != all_features.end()) {
      disabled.insert(*feature);
    } else if (name == "all") {
      disabled.insert(all_features.begin(), all_features.end());
    } else if (!name.empty()) {
      refuse(
          "GEMMSMITH_DISABLE has '{}', but may list only mma, wgmma, large-local, zero-copy or all",
          excerpt(name));
    }
  }
  return disabled;
}

} // namespace gemmsmith::core
