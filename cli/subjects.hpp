// From the options of tune and train to what they measure.
#pragma once

#include "cli/product_options.hpp"
#include "core/device_traits.hpp"

namespace gemmsmith::cli {

/// A subject with no shape yet, for each accuracy of the options. A tolerance stays beside it,
/// since its shortcut depends on the shape.
std::vector<std::pair<core::Subject, Accuracy>> kinds_of(const ProductOptions& product);

/// As a call with `accuracy` first attempts it. Refuses one that the device cannot hold.
core::Subject as_attempted(core::Subject subject, Accuracy accuracy,
                           const core::DeviceTraits& device);

} // namespace gemmsmith::cli
