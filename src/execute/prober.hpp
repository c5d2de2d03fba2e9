#pragma once

#include "execute/helper_kernels.hpp"
#include "plan/check_space.hpp"

namespace gemmsmith::execute {

/// Frobenius norms, as random probes see them.
struct Norms {
  double error = 0;     ///< of the result's difference from the exact one
  double reference = 0; ///< of the exact result
};

/// NaN unless the reference is finite, and 0 for 0 / 0.
double relative_error(const Norms& norms);

/// Estimates a product's error on the device, by the kernels of projection.cl. Its commands run one
/// after another, on either kind of queue. Not thread-safe.
class Prober {
 public:
  Prober(const runtime::Queue& queue, runtime::ProgramCache& programs, runtime::Pool& pool);

  /// The buffer that `space` describes, and that later calls work in.
  cl_mem reserve(const plan::CheckSpace& space);

  /// Frees it, once the commands that use it are complete.
  void trim();

  /// Queues the projection of what `call` should compute, from its operands and the old C.
  void take_reference(const Call& call);

  /// Compares the output of `call` with the reference, and waits for the answer.
  Norms measure(const Call& call);

  /// For other commands to join.
  [[nodiscard]] Sequence& sequence() { return sequence_; }

 private:
  /// The sums that a projection left, as the arguments of the kernels that add them up.
  struct Slices {
    Index sketch_size = 0, count = 0;
  };

  [[nodiscard]] const core::DeviceTraits& device() const { return sequence_.queue().device.traits; }

  void draw_signs(Index rows, Type real);
  Slices project(const Operand& matrix, Type elements, Index sketch);
  void add_slices(const Slices& slices, double factor, Index sketch, bool adds, Type real);

  Sequence sequence_;
  HelperKernels kernels_;

  runtime::Pool& pool_;
  runtime::Pool::Lease lease_;
  cl_mem memory_ = nullptr;
  plan::CheckSpace space_;
  std::vector<std::byte> downloaded_;
};

} // namespace gemmsmith::execute
