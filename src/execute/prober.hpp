#pragma once

#include "execute/executor.hpp"
#include "plan/check_space.hpp"

#include <map>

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
  Prober(runtime::Queue queue, runtime::ProgramCache& programs, runtime::Pool& pool);

  /// The buffer that `space` describes, and that later calls work in.
  cl_mem reserve(const plan::CheckSpace& space);

  /// Frees it, once the commands that use it are complete.
  void trim();

  /// Queues the projection of what `call` should compute, from its operands and the old C.
  void take_reference(const Call& call);

  /// Compares the output of `call` with the reference, and waits for the answer.
  Norms measure(const Call& call);

  /// What other commands must wait for to follow the prober's, and how to make it follow them.
  [[nodiscard]] std::span<const cl_event> wait_list() const;
  void follow(const cl::Event& event) { latest_ = event; }

  /// Follows everything that is queued, for commands that left no event.
  void follow_all();

 private:
  /// The sums that a projection left, as the arguments of the kernels that add them up.
  struct Slices {
    Index sketch_size = 0, count = 0;
  };

  template <class SetIdle>
  std::vector<Entry> build(const kernels::Program& program, const SetIdle& set_idle);
  const Entry& projector(Type elements, bool by_columns);
  const std::vector<Entry>& sketch_kernels(Type real);

  void draw_signs(Index rows, Type real);
  Slices project(const Operand& matrix, Type elements, Index sketch);
  void add_slices(const Slices& slices, double factor, Index sketch, bool adds, Type real);
  void enqueue(const Entry& entry, Index groups);

  runtime::Queue queue_;
  runtime::ProgramCache& programs_;
  std::map<std::pair<Type, bool>, Entry> projectors_;
  std::map<Type, std::vector<Entry>> sketch_kernels_;
  std::map<std::string, Error> failed_builds_; ///< by source, so that no call compiles one again

  runtime::Pool& pool_;
  runtime::Pool::Lease lease_;
  cl_mem memory_ = nullptr;
  plan::CheckSpace space_;
  cl::Event latest_; ///< matters only on an out-of-order queue
  std::vector<std::byte> downloaded_;
};

} // namespace gemmsmith::execute
