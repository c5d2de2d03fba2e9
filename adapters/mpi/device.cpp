#include "adapters/mpi/device.hpp"

#include "adapters/mpi/world.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "gemmsmith/gemmsmith.hpp"
#include "runtime/devices.hpp"

#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void sgemm_(const char* trans_a, const char* trans_b, const int* m, const int* n,
                       const int* k, const float* alpha, const float* a, const int* lda,
                       const float* b, const int* ldb, const float* beta, float* c, const int* ldc);

namespace gemmsmith::mpi {
namespace {

/// The drop-in BLAS would answer these failures by using the host's.
void check_usable(std::size_t index, Type type) {
  const core::DeviceTraits& traits = runtime::all_devices()[index].traits;
  if (core::component_of(type) == Type::f64 && !traits.has_f64) {
    core::fail(Status::unsupported, "{} has no f64; --dtype {} computes in single precision",
               traits.name, core::is_complex(type) ? "c64" : "f32");
  }
  const Context opened(std::to_string(index));
}

/// Ranks that differ in this would wait for one another for ever, and a launcher need not hand the
/// environment on to other machines.
void agree_on_panel() {
  constexpr const char* name = "GEMMSMITH_BLAS_PANEL";
  ::setenv(name, broadcast(core::environment(name).value_or("")).c_str(), /*overwrite=*/1);
}

/// The drop-in BLAS opens its device at its first call, which should not count as multiplying.
void call_blas_once() {
  const int zero = 0, one = 1;
  float value = 0;
  sgemm_("N", "N", &zero, &zero, &zero, &value, &value, &one, &value, &one, &value, &value, &one);
}

} // namespace

std::string set_up_device(const std::string& spec, Type type, Accuracy accuracy) {
  // Before a driver starts threads, which could be reading the environment.
  agree_on_panel();
  if (!core::environment("GEMMSMITH_BLAS_MIN_FLOPS"))
    ::setenv("GEMMSMITH_BLAS_MIN_FLOPS", "0", /*overwrite=*/1);
  ::setenv("GEMMSMITH_BLAS_ACCURACY", core::to_string(accuracy).c_str(), /*overwrite=*/1);
  ::setenv("GEMMSMITH_LOG", "warning", /*overwrite=*/0);

  const auto turn = static_cast<std::size_t>(local_rank());
  std::size_t index = 0;
  together([&] {
    index = runtime::pick_device(spec, turn);
    check_usable(index, type);
  });
  ::setenv("GEMMSMITH_DEVICE", std::to_string(index).c_str(), /*overwrite=*/1);
  together(call_blas_once);
  return runtime::all_devices()[index].traits.name;
}

} // namespace gemmsmith::mpi
