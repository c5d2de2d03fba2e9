#include "support/trial_operand.hpp"

#include "io/element.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace gemmsmith::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

std::size_t place_of(Index index) { return static_cast<std::size_t>(index); }

/// Starting at `end`, which moves past it.
core::Layout lay_out(TrialOperand::Size size, const Placement& placement, Index& end) {
  const auto [lines, along] = placement.by_columns ? std::pair{size.second, size.first} : size;
  const Index length = std::max<Index>(along - 1, 0) * std::abs(placement.step) + 1;
  const Index pitch = core::round_up(length, placement.line_multiple) + placement.gap;
  const core::Layout layout{.offset = end + (placement.step < 0 ? length - 1 : 0),
                            .rows = lines,
                            .cols = along,
                            .row_stride = pitch,
                            .col_stride = placement.step};
  end += std::max<Index>(lines - 1, 0) * pitch + length;
  return placement.by_columns ? core::transposed(layout) : layout;
}

} // namespace

TrialOperand::TrialOperand(Type type, const std::vector<Size>& sizes, const Placement& placement,
                           const Batch& batch, bool is_shared, std::mt19937& random)
    : type_(type), on_host_(placement.on_host), is_shared_(is_shared), kind_(batch.kind),
      layouts_(sizes.size()) {
  std::vector<std::size_t> order(is_shared ? 1 : sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (core::has_table({.kind = kind_})) std::ranges::shuffle(order, random);
  Index end = 0;
  for (const std::size_t product : order) {
    if (end > 0) end = core::round_up(end, placement.line_multiple) + batch.gap;
    layouts_[product] = lay_out(sizes[product], placement, end);
    layouts_[product].offset += placement.offset;
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (is_shared)
      layouts_[i] = core::sub_matrix(layouts_[0], 0, 0, sizes[i].first, sizes[i].second);
    distances_.push_back(layouts_[i].offset - layouts_[0].offset);
  }
  numbers_.assign(place_of((placement.offset + end + placement.trailing) * parts()), nan);
}

std::complex<long double> TrialOperand::at(std::size_t product, Index row, Index col) const {
  const std::size_t first = place_of(core::position(layouts_[product], row, col) * parts());
  return {numbers_[first], parts() == 2 ? numbers_[first + 1] : 0};
}

void TrialOperand::erase(std::size_t product, Index row, Index col) {
  std::fill_n(numbers_.begin() + core::position(layouts_[product], row, col) * parts(), parts(),
              nan);
}

bool TrialOperand::is_all_nan() const {
  return std::ranges::all_of(numbers_, [](double value) { return std::isnan(value); });
}

void TrialOperand::fill(bool exact, std::mt19937& random, double density) {
  std::uniform_real_distribution<double> uniform(-1, 1);
  const Type component = core::component_of(type_);
  for (const core::Layout& layout : std::span{layouts_}.first(is_shared_ ? 1 : layouts_.size())) {
    for (Index i = 0; i < layout.rows * layout.cols; ++i) {
      const Index first = core::position(layout, i / layout.cols, i % layout.cols) * parts();
      for (double& number : std::span{numbers_}.subspan(place_of(first), place_of(parts()))) {
        number = exact ? static_cast<double>(random() % 9) - 4
                       : io::rounded_to(component, uniform(random));
        if (density < 1 && std::abs(uniform(random)) >= density) number = 0;
      }
    }
  }
}

void TrialOperand::fill_compressibly(Side side, core::Compression compression,
                                     std::mt19937& random) {
  const core::Layout lines = side == Side::left ? layouts_[0] : core::transposed(layouts_[0]);
  const int lowest = -(1 << (compression.bits - 1));
  std::uniform_int_distribution<int> integers(lowest, -lowest - 1);
  double scale = 1;
  for (Index i = 0; i < lines.rows * lines.cols; ++i) {
    const Index step = i % lines.cols;
    const bool begins_block = step % compression.block == 0;
    if (begins_block) scale = std::array{1.0, -1.0, 0.5, -2.0}.at(random() % 4);
    numbers_[place_of(core::position(lines, i / lines.cols, step))] =
        scale * (begins_block ? lowest : integers(random));
  }
}

void TrialOperand::place(const runtime::Queue& queue) {
  const Type component = core::component_of(type_);
  stored_.resize(numbers_.size() * place_of(core::size_of(component)));
  io::write_values(component, numbers_, stored_);
  if (on_host_) return;
  buffer_ = runtime::allocate(queue, std::ssize(stored_));
  runtime::upload(queue, buffer_, 0, stored_);
}

void TrialOperand::compress(const Context& context, Side side, core::Compression compression) {
  compressed_ = std::make_shared<PreparedOperand>(gemmsmith::compress(
      context, view(0), side, {.bits = compression.bits, .block = compression.block}));
  numbers_ = values_of(*compressed_, context);
  for (core::Layout& layout : layouts_) {
    layout = core::sub_matrix(compressed_->raw()->prepared.layout, 0, 0, layout.rows, layout.cols);
  }
}

void TrialOperand::fetch(const runtime::Queue& queue) {
  if (!on_host_) runtime::download(queue, buffer_, 0, stored_);
  io::read_values(core::component_of(type_), stored_, numbers_);
}

View TrialOperand::view(std::size_t product) const {
  const auto [offset, rows, cols, row_stride, col_stride] = layouts_[product];
  gemmsmith_view raw = gemmsmith_buffer_view(static_cast<gemmsmith_type>(type_), nullptr, 0, rows,
                                             cols, row_stride, col_stride);
  if (compressed_) {
    raw.prepared = compressed_->raw();
  } else if (on_host_) {
    raw.host = stored_.data() + offset * core::size_of(type_);
  } else {
    raw.buffer = buffer_();
    raw.offset = place_of(offset);
  }
  return View{raw};
}

View TrialOperand::batched_view() const {
  if (is_shared_ || kind_ == Batch::Kind::single) return view(0);
  if (kind_ == Batch::Kind::listed) return view(0).batched(distances_);
  return view(0).batched(std::ssize(distances_), distances_.size() > 1 ? distances_[1] : 0);
}

std::vector<double> values_of(const PreparedOperand& operand, const Context& context) {
  const execute::PreparedOperand& held = operand.raw()->prepared;
  std::vector<std::byte> bytes(operand.bytes());
  runtime::download(engine_of(context).queue(), held.elements, 0, bytes);
  const std::size_t bits = place_of(held.compression.bits),
                    block = place_of(held.compression.block);
  const auto integers = std::span{bytes}.subspan(place_of(held.integers_start));
  std::vector<double> values(integers.size() * 8 / bits), scales(values.size() / block);
  io::read_values(Type::bf16, bytes, scales);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int range = 1 << bits;
    const int digits = (std::to_integer<int>(integers[i * bits / 8]) >> (i * bits % 8)) % range;
    values[i] = scales[i / block] * (digits < range / 2 ? digits : digits - range);
  }
  return values;
}

} // namespace gemmsmith::test
