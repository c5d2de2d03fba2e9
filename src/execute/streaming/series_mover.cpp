#include "execute/streaming/series_mover.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::Layout;

constexpr Index most_padding = all_roles.size() * core::widest_load_bytes;

bool is_same(const Operand& one, const Operand& other) {
  return one.host == other.host && one.layout == other.layout;
}

/// Of a dense copy at `offset`, in which what `layout` repeats is there once.
Layout dense_copy(const Layout& layout, bool by_columns, Index offset) {
  const Layout distinct = without_repeats(layout);
  Layout copy = core::canonical(core::dense_operand(distinct.rows, distinct.cols, by_columns));
  copy.offset = offset;
  copy.rows = layout.rows;
  copy.cols = layout.cols;
  return copy;
}

} // namespace

SeriesMover::SeriesMover(const Series& series, bool copies_inputs, bool copies_output)
    : c_has_the_outputs_place_(copies_inputs && copies_output && series.call.c_is_output &&
                               series.call.c.host != nullptr && series.call.out.host != nullptr &&
                               series.call.types.addend == series.call.types.output),
      overwrites_c_(overwrites_c(series.call)) {
  const Call envelope = envelope_of(series);
  for (const Role role : all_roles) {
    const Operand& operand = operand_of(envelope, role);
    if (operand.host == nullptr || !(role == Role::out ? copies_output : copies_inputs)) continue;
    const Layout largest = without_repeats(operand.layout);
    places_[role] = {.is_copied = true,
                     .by_columns = role != Role::out && core::is_column_major(operand.layout),
                     .matrix_bytes = static_cast<double>(largest.rows) *
                                     static_cast<double>(largest.cols) *
                                     core::size_of(element_type(envelope, role))};
  }
  find_shared_matrices(series);
}

void SeriesMover::find_shared_matrices(const Series& series) {
  const Call& first = series.call;
  Call each = first;
  const Index telling = core::has_table(first.batch) ? count_of(series) : 2;
  for (Index index = 1; index < telling; ++index) {
    series.place(index, each);
    for (const Role role : all_roles) {
      if (!is_same(operand_of(each, role), operand_of(first, role)))
        places_[role].is_shared = false;
    }
  }
}

plan::HostBatch SeriesMover::sizes() const {
  plan::HostBatch batch{
      .problem = {}, .shared_bytes = most_padding, .output_bytes = places_[Role::out].matrix_bytes};
  for (const Role role : input_roles) {
    (places_[role].is_shared ? batch.shared_bytes : batch.input_bytes) +=
        places_[role].matrix_bytes;
  }
  batch.slot_bytes = batch.input_bytes + (c_has_the_outputs_place_ ? 0 : batch.output_bytes);
  return batch;
}

Index SeriesMover::share_out(Index capacity) {
  Index end = 0;
  for (const Role role : all_roles) {
    Place& place = places_[role];
    if (!place.is_copied || (role == Role::c && c_has_the_outputs_place_)) continue;
    place.start = core::round_up(end, core::widest_load_bytes);
    place.bytes = static_cast<Index>(place.matrix_bytes) * (place.is_shared ? 1 : capacity);
    end = place.start + place.bytes;
  }
  if (c_has_the_outputs_place_) places_[Role::c] = places_[Role::out];
  return end;
}

Link::Needs SeriesMover::link_needs() const {
  Link::Needs needs{.download = places_[Role::out].bytes, .keeps_old_values = overwrites_c_};
  for (const Role role : input_roles) needs.upload = std::max(needs.upload, places_[role].bytes);
  return needs;
}

SeriesMover::Staged SeriesMover::upload(const Series& run, Link& link, cl_mem slot,
                                        bool has_shared) const {
  Staged staged{.series = run, .results = HostMatrices(run.call.types.output)};
  Call& call = staged.series.call;
  staged.series.is_staged = places_[Role::out].is_copied;
  if (places_[Role::c].is_copied || places_[Role::out].is_copied)
    call.c_is_output = c_has_the_outputs_place_;
  const auto offsets = std::make_shared<PerRole<std::vector<Index>>>();

  for (const Role role : all_roles) {
    const Place& place = places_[role];
    if (!place.is_copied) continue;
    const Type type = element_type(call, role);
    HostMatrices matrices(type);
    std::vector<Index>& starts = (*offsets)[role];
    Call each = run.call;
    Operand previous;
    for (Index index = 0; index < count_of(run); ++index) {
      run.place(index, each);
      const Operand& host = operand_of(each, role);
      if (is_same(host, previous)) {
        starts.push_back(starts.back());
        continue;
      }
      starts.push_back((place.start + matrices.bytes()) / core::size_of(type));
      matrices.add(host.host, without_repeats(host.layout), place.by_columns);
      previous = host;
    }
    if (role == Role::out) {
      staged.results = std::move(matrices);
    } else if (!place.is_shared || !has_shared) {
      link.upload(matrices, slot, place.start);
    }
    Operand& operand = operand_of(call, role);
    operand.buffer = slot;
    operand.batch_stride = starts.size() > 1 ? starts[1] - starts[0] : 0;
  }

  staged.series.place = [first = run.call, place = run.place, places = places_,
                         offsets](Index index, Call& product) {
    Call original = first;
    place(index, original);
    for (const Role role : all_roles) {
      Operand& operand = operand_of(product, role);
      operand.host = operand_of(original, role).host;
      operand.layout = operand_of(original, role).layout;
      if (!places[role].is_copied) continue;
      operand.host = nullptr;
      operand.layout = dense_copy(operand.layout, places[role].by_columns,
                                  (*offsets)[role][static_cast<std::size_t>(index)]);
    }
  };
  staged.series.place(0, call);
  return staged;
}

void SeriesMover::download(const Staged& staged, Link& link, cl_mem slot) const {
  link.download(staged.results, slot, places_[Role::out].start);
}

} // namespace gemmsmith::execute
