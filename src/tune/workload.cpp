#include "tune/workload.hpp"

#include "io/element.hpp"
#include "tune/parallel.hpp"

namespace gemmsmith::tune {
namespace {

RawBytes random_elements(Type type, Index elements, std::uint64_t seed) {
  const Type part = core::component_of(type);
  const Index count = elements * core::parts_of(type);
  RawBytes made(static_cast<std::size_t>(count * core::size_of(part)));
  in_parallel(count, threads_for(count), [&](Index first, Index end) {
    std::vector<double> run;
    for (Index at = first; at < end; at += run_length) {
      run.resize(static_cast<std::size_t>(std::min(run_length, end - at)));
      for (Index index = at; double& value : run) {
        const auto bits = static_cast<Index>(random_bits(seed, index++) >> 11U);
        value = static_cast<double>(bits) * 0x1p-52 - 1;
      }
      io::write_values(part, run,
                       made.bytes().subspan(static_cast<std::size_t>(at * core::size_of(part))));
    }
  });
  return made;
}

} // namespace

std::uint64_t random_bits(std::uint64_t seed, Index index) {
  std::uint64_t bits = (seed << 56U) + static_cast<std::uint64_t>(index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

Workload::Workload(const Case& spec)
    : spec_(spec),
      a_(random_elements(spec.types.operand, spec.batch * spec.shape.m * spec.shape.k, 1)),
      b_(random_elements(spec.types.operand, spec.batch * spec.shape.k * spec.shape.n, 2)) {}

std::size_t Workload::c_bytes() const {
  return static_cast<std::size_t>(spec_.batch * spec_.shape.m * spec_.shape.n *
                                  core::size_of(spec_.types.output));
}

core::Layout Workload::a_layout() const {
  return core::dense_operand(spec_.shape.m, spec_.shape.k, spec_.trans_a);
}

core::Layout Workload::b_layout() const {
  return core::dense_operand(spec_.shape.k, spec_.shape.n, spec_.trans_b);
}

core::Layout Workload::c_layout() const { return core::dense_rows(spec_.shape.m, spec_.shape.n); }

RawBytes Workload::bias(const core::Epilogue& epilogue) const {
  const core::Layout layout = bias_layout(epilogue);
  return random_elements(epilogue.bias.value_or(Type::f32), layout.rows * layout.cols, 4);
}

core::Layout Workload::bias_layout(const core::Epilogue& epilogue) const {
  return epilogue.bias_is_column ? core::dense_rows(spec_.shape.m, 1)
                                 : core::dense_rows(1, spec_.shape.n);
}

} // namespace gemmsmith::tune
