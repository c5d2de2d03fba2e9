// Each rank's device, which the drop-in BLAS then uses.
#pragma once

#include "gemmsmith/types.hpp"

#include <string>

namespace gemmsmith::mpi {

/// Collective. Gives each rank one of the devices that `spec` names, by its local rank, and returns
/// the name of this one's. Stops the job where there is none that can multiply in `type`.
std::string set_up_device(const std::string& spec, Type type, Accuracy accuracy);

} // namespace gemmsmith::mpi
