#include "bench/weight_store.hpp"

#include "api/handles.hpp"
#include "bench/contender.hpp"

namespace gemmsmith::bench {

const WeightStore::Weights& WeightStore::get(const Context& context, const tune::Variant& variant) {
  const auto known = std::ranges::find(made_, variant, &Weights::variant);
  if (known != made_.end()) return *known;

  const core::Layout layout = workload_->b_layout();
  const ConstView b{gemmsmith_host_view(
      static_cast<gemmsmith_type>(workload_->spec().types.operand), workload_->b().data(),
      layout.rows, layout.cols, layout.row_stride, layout.col_stride)};
  std::vector<PreparedOperand> copies;
  copies.push_back(compress(context, b, Side::right,
                            {.bits = variant.weights.bits, .block = variant.weights.block}));

  const runtime::Queue& queue = context.raw()->engine.queue();
  execute::PreparedOperand held = copies.front().raw()->prepared;
  tune::RawBytes buffer(runtime::query<CL_MEM_SIZE>(held.elements));
  runtime::download(queue, held.elements, 0, buffer.bytes());
  const Index bytes = std::ssize(buffer.bytes());
  const auto others = static_cast<Index>(workload_->a().size() + workload_->c_bytes());
  while (std::ssize(copies) < copies_for(bytes + others)) {
    held.elements = runtime::allocate(queue, bytes);
    runtime::upload(queue, held.elements, 0, buffer.bytes());
    copies.emplace_back(new gemmsmith_operand{held});
  }
  made_.push_back({.variant = variant,
                   .copies = std::move(copies),
                   .reference = {*workload_, variant.epilogue,
                                 tune::decompressed(buffer.bytes(), held.integers_start,
                                                    held.layout, variant.weights)}});
  return made_.back();
}

} // namespace gemmsmith::bench
