#include "execute/series_mover.hpp"

#include <algorithm>
#include <memory>

namespace gemmsmith::execute {
namespace {

using core::Layout;

/// Bounds the host's lists of where they lie.
constexpr Index most_products = Index{1} << 18;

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

SeriesMover::SeriesMover(const runtime::Queue& queue, const Series& series, Index budget_bytes)
    : queue_(&queue), series_(&series),
      c_is_in_place_(series.call.c_is_output && series.call.c.host != nullptr &&
                     series.call.out.host != nullptr &&
                     series.call.types.addend == series.call.types.output),
      results_(series.call.types.output) {
  const Call envelope = envelope_of(series);
  for (const Role role : all_roles) {
    const Operand& operand = operand_of(envelope, role);
    places_[role].is_staged = operand.host != nullptr;
    places_[role].by_columns = role != Role::out && core::is_column_major(operand.layout);
  }
  find_shared_matrices();
  share_out(envelope, budget_bytes);
}

void SeriesMover::find_shared_matrices() {
  const Call& first = series_->call;
  Call each = first;
  const Index telling = core::has_table(first.batch) ? count_of(*series_) : 2;
  for (Index index = 1; index < telling; ++index) {
    series_->place(index, each);
    for (const Role role : all_roles) {
      if (!is_same(operand_of(each, role), operand_of(first, role)))
        places_[role].is_shared = false;
    }
  }
}

void SeriesMover::share_out(const Call& envelope, Index budget_bytes) {
  // Doubles, since matrices whose rows overlap can have more bytes than an Index counts.
  PerRole<double> sizes;
  double once = most_padding, for_each = 0;
  for (const Role role : all_roles) {
    if (!places_[role].is_staged || (role == Role::c && c_is_in_place_)) continue;
    const Layout largest = without_repeats(operand_of(envelope, role).layout);
    sizes[role] = static_cast<double>(largest.rows) * static_cast<double>(largest.cols) *
                  core::size_of(element_type(envelope, role));
    (places_[role].is_shared ? once : for_each) += sizes[role];
  }
  const double room = static_cast<double>(budget_bytes) - once;
  if (room < for_each) return;
  const auto most = static_cast<double>(std::min(count_of(*series_), most_products));
  capacity_ = static_cast<Index>(for_each > 0 ? std::min(room / for_each, most) : most);

  for (const Role role : all_roles) {
    Place& place = places_[role];
    place.start = core::round_up(bytes_, core::widest_load_bytes);
    bytes_ = place.start + static_cast<Index>(sizes[role]) * (place.is_shared ? 1 : capacity_);
  }
  if (c_is_in_place_) places_[Role::c] = places_[Role::out];
}

Series SeriesMover::upload(cl_mem staging, Index first, Index count) {
  Series staged{.call = series_->call,
                .numbers = {number_of(*series_, first)},
                .is_staged = places_[Role::out].is_staged};
  if (series_->numbers.size() > 1) {
    staged.numbers.assign(series_->numbers.begin() + first,
                          series_->numbers.begin() + first + count);
  }
  staged.call.batch.count = count;
  staged.call.wait_list = {};
  if (places_[Role::c].is_staged || staged.is_staged) staged.call.c_is_output = c_is_in_place_;
  const auto offsets = std::make_shared<PerRole<std::vector<Index>>>();

  for (const Role role : all_roles) {
    const Place& place = places_[role];
    if (!place.is_staged) continue;
    const Type type = element_type(staged.call, role);
    HostMatrices matrices(type);
    std::vector<Index>& starts = (*offsets)[role];
    Call each = series_->call;
    Operand previous;
    Index end = place.start / core::size_of(type);
    for (Index index = first; index < first + count; ++index) {
      series_->place(index, each);
      const Operand& host = operand_of(each, role);
      if (is_same(host, previous)) {
        starts.push_back(starts.back());
        continue;
      }
      const Layout distinct = without_repeats(host.layout);
      matrices.add(host.host, place.by_columns ? core::transposed(distinct) : distinct);
      starts.push_back(std::exchange(end, end + distinct.rows * distinct.cols));
      previous = host;
    }
    if (role == Role::out) {
      results_ = std::move(matrices);
    } else if (!place.is_shared || first == 0) {
      matrices.upload(*queue_, staging, place.start);
    }
    Operand& operand = operand_of(staged.call, role);
    operand.buffer = staging;
    operand.batch_stride = count > 1 ? starts[1] - starts[0] : 0;
  }

  staged.place = [series = series_, places = places_, offsets, first](Index index, Call& call) {
    Call original = series->call;
    series->place(first + index, original);
    for (const Role role : all_roles) {
      Operand& operand = operand_of(call, role);
      operand.host = nullptr;
      operand.layout = operand_of(original, role).layout;
      if (!places[role].is_staged) continue;
      operand.layout = dense_copy(operand.layout, places[role].by_columns,
                                  (*offsets)[role][static_cast<std::size_t>(index)]);
    }
  };
  staged.place(0, staged.call);
  return staged;
}

void SeriesMover::download(cl_mem staging) const {
  if (places_[Role::out].is_staged) results_.download(*queue_, staging, places_[Role::out].start);
}

} // namespace gemmsmith::execute
