#include "execute/series.hpp"

#include <algorithm>

namespace gemmsmith::execute {
namespace {

void widen(Operand& envelope, const core::Layout& layout) {
  core::Layout& widest = envelope.layout;
  widest.rows = std::max(widest.rows, layout.rows);
  widest.cols = std::max(widest.cols, layout.cols);
  // Alignment is a power of two, so the lowest bit that any distance has decides it.
  Index distances = envelope.batch_stride | (layout.offset - widest.offset);
  for (const auto stride : {&core::Layout::row_stride, &core::Layout::col_stride}) {
    if (std::abs(layout.*stride) > std::abs(widest.*stride)) widest.*stride = layout.*stride;
    if (layout.*stride != 1) distances |= layout.*stride;
  }
  envelope.batch_stride = distances & -distances;
}

} // namespace

Call product_of(const Series& series, Index index) {
  Call call = series.call;
  series.place(index, call);
  call.batch = {};
  for (const Role role : all_roles) operand_of(call, role).batch_stride = 0;
  return call;
}

Series slice_of(const Series& series, Index first, Index count) {
  Series slice{
      .call = series.call,
      .place = [&series, first](Index index, Call& call) { series.place(first + index, call); },
      .numbers = {number_of(series, first)}};
  if (series.numbers.size() > 1) {
    slice.numbers.assign(series.numbers.begin() + first, series.numbers.begin() + first + count);
  }
  slice.place(0, slice.call);
  slice.call.batch.count = count;
  return slice;
}

Call envelope_of(const Series& series) {
  if (!core::has_table(series.call.batch)) return series.call;
  Call envelope = product_of(series, 0);
  Call each = envelope;
  for (Index index = 0; index < count_of(series); ++index) {
    series.place(index, each);
    for (const Role role : all_roles)
      widen(operand_of(envelope, role), operand_of(each, role).layout);
  }
  envelope.batch = series.call.batch;
  return envelope;
}

} // namespace gemmsmith::execute
