#pragma once

#include "execute/sequence.hpp"

#include <map>

namespace gemmsmith::execute {

template <class... Values>
void set_all(const Entry& entry, const Values&... values) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  (runtime::check(clSetKernelArg(entry.kernel(), index++, sizeof values, &values),
                  "setting an argument"),
   ...);
}

using Long4 = std::array<cl_long, 4>;
using Long8 = std::array<cl_long, 8>;

/// The kernels that belong to no plan, each built at its first use. Not thread-safe, since they
/// hold their arguments.
class HelperKernels {
 public:
  /// Those of sketches.cl.
  struct Sketches {
    Entry draw_signs, add_slices, compare;
  };

  HelperKernels(const core::DeviceTraits& device, runtime::ProgramCache& programs)
      : device_(&device), programs_(&programs) {}

  const Entry& projector(Type elements, bool by_columns);
  const Sketches& sketches(Type real);

  /// That of sum.cl.
  const Entry& adder(const core::Problem& problem);

 private:
  template <class SetIdle>
  std::vector<Entry> build(const kernels::Program& program, const SetIdle& set_idle);

  const core::DeviceTraits* device_;
  runtime::ProgramCache* programs_;
  std::map<std::pair<Type, bool>, Entry> projectors_;
  std::map<Type, Sketches> sketches_;
  std::unordered_map<core::Problem, Entry, core::ProblemHash> adders_;
  std::map<std::string, Error> failed_builds_; ///< by source, so that no call compiles one again
};

} // namespace gemmsmith::execute
