// A layer between gemmsmith and the driver. The test program defines OpenCL's functions itself, so
// the shared library is tested as it ships, under any loader.
#pragma once

#include <array>
#include <cstdint>

namespace gemmsmith::test::layer {

enum class Kind : std::uint8_t { allocation, build, launch, transfer, wait };

struct Fault {
  Kind kind = Kind::allocation;
  int after = 0;         ///< so many calls of that kind succeed first
  bool persists = false; ///< whether all later ones fail too, as on a device that is lost
};

void inject(const Fault& fault);

/// Lets every call through again, and says whether any was failed.
bool heal();

/// References that were taken and not given back: to contexts, queues, buffers, programs, kernels
/// and events.
using References = std::array<long, 6>;
References references();

} // namespace gemmsmith::test::layer
