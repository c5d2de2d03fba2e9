// A device's traits as JSON: one form for the store and its exports.
#pragma once

#include "core/device_traits.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gemmsmith::store {

/// On one line.
std::string device_text(const core::DeviceTraits& device);

/// Both refuse a value that is not of its kind or within its range.
core::DeviceTraits as_device(const nlohmann::ordered_json& json);
core::DeviceTraits parse_device(std::string_view text);

} // namespace gemmsmith::store
