#include "execute/algorithms/range_finder.hpp"

#include <cmath>
#include <utility>

namespace gemmsmith::execute {
namespace {

using plan::many_samples;
using plan::range_probes;

constexpr Index block_rows = many_samples + range_probes;

/// Two are usual. A block in which the spectrum falls steeply takes more.
constexpr int most_passes = 5;

/// Signs are numbered in 32 bits.
constexpr Index longest_side = Index{1} << 24;

double probes_square(std::span<const double> gram, Index samples) {
  const Index size = samples + range_probes;
  double total = 0;
  for (Index row = samples; row < size; ++row)
    total += gram[static_cast<std::size_t>(row * (size + 1))];
  return total;
}

} // namespace

RangeFinder::RangeFinder(Workbench& bench, Type real, const Operand& a,
                         const std::optional<Operand>& b, const plan::RankLimits& limits,
                         Index spare_per_rank)
    : bench_(&bench), real_(real), a_(a), b_(b), limits_(limits), spare_per_rank_(spare_per_rank) {}

std::optional<Operand> RangeFinder::find(double error) {
  if (!lay_out()) return std::nullopt;
  std::vector<double> gram = take_first_block();
  const double whole = probes_square(gram, plan::first_samples);
  if (!std::isfinite(whole)) return std::nullopt;
  goal_ = error * error * whole;
  left_ = {whole};
  Index samples = whole > 0 ? grow_by(plan::first_samples, std::move(gram)) : 0;
  while (samples > 0) {
    sketch(many_samples - samples, samples);
    samples = grow_by(samples, gram_of(block_of(samples, side_)));
  }
  if (left_.back() > goal_ || rank_ > limits_.most) return std::nullopt;
  return basis_rows(0, rank_);
}

bool RangeFinder::lay_out() {
  const Index m = a_.layout.rows, k = a_.layout.cols, n = b_ ? b_->layout.cols : k;
  const Index wanted = std::exchange(limits_.most, 0);
  if (std::max({m, n, k}) > longest_side) return false;
  for (core::Layout& side : sides_) side = arena_.take(block_rows, m);
  signs_ = arena_.take(many_samples, n);
  inner_ = arena_.take(many_samples, b_ ? k : 0);
  square_ = arena_.take(block_rows, block_rows);

  // The last block may go past the limit.
  const Index room = bench_->budget_bytes() / core::size_of(real_) - arena_.elements();
  const Index per_rank = plan::Arena::padded(m) + plan::Arena::padded(block_rows) + spare_per_rank_;
  limits_.most = std::clamp<Index>(room / per_rank - 2 * many_samples, 0, wanted);
  if (limits_.most == 0) return false;
  const Index capacity = core::round_up(limits_.most + many_samples, many_samples);
  basis_ = arena_.take(capacity, m);
  overlaps_ = arena_.take(block_rows, capacity);
  bench_->reserve((arena_.elements() + capacity * spare_per_rank_) * core::size_of(real_));
  return true;
}

/// Gives its products. It is scaled, if need be, so that those neither overflow nor vanish.
std::vector<double> RangeFinder::take_first_block() {
  constexpr int most_tries = 4;
  constexpr double least = 0x1p-30, most = 0x1p80;
  const double leap = real_ == Type::f32 ? 0x1p40 : 0x1p330;
  for (int tries = 1;; ++tries) {
    sketch(block_rows - plan::few_samples, plan::few_samples);
    std::vector<double> gram = gram_of(block_of(plan::first_samples, side_));
    const double whole = probes_square(gram, plan::first_samples);
    if ((whole > least && whole < most) || tries == most_tries) return gram;
    if (std::isnormal(whole)) {
      scale_ = std::ldexp(scale_, -std::ilogb(whole) / 2);
    } else {
      scale_ *= whole < least ? leap : 1 / leap;
    }
  }
}

/// Fills those rows of the block with fresh samples.
void RangeFinder::sketch(Index first_row, Index rows) {
  const Operand signs = part_of(bench_->at(signs_), 0, 0, rows, signs_.cols);
  const Index count = rows * signs_.row_stride;
  bench_->draw_signs(real_, signs_.offset, count, signs_drawn_);
  signs_drawn_ += count;
  Operand mixed = signs;
  if (b_) {
    mixed = part_of(bench_->at(inner_), 0, 0, rows, inner_.cols);
    bench_->multiply(product(signs, transposed(*b_), mixed));
  }
  Call last = product(mixed, transposed(a_),
                      part_of(bench_->at(sides_.at(side_)), first_row, 0, rows, a_.layout.rows));
  last.alpha = scale_;
  bench_->multiply(last);
}

/// Takes the basis out of the block first.
std::vector<double> RangeFinder::gram_of(const Operand& block) {
  const Index rows = block.layout.rows;
  if (rank_ > 0) {
    const Operand basis = basis_rows(0, rank_);
    const Operand overlaps = part_of(bench_->at(overlaps_), 0, 0, rows, rank_);
    bench_->multiply(product(block, transposed(basis), overlaps));
    Call removal = product(overlaps, basis, block);
    removal.alpha = -1;
    removal.beta = 1;
    removal.c = block;
    bench_->multiply(removal);
  }
  const Operand square = part_of(bench_->at(square_), 0, 0, rows, rows);
  bench_->multiply(product(block, transposed(block), square));
  return bench_->download(real_, square.layout);
}

/// With as many of the factors' rows as `to` has.
void RangeFinder::transform(std::span<const double> factors, const Operand& block,
                            const Operand& to) {
  const Operand square = part_of(bench_->at(square_), 0, 0, to.layout.rows, block.layout.rows);
  bench_->upload(real_, square.layout, factors);
  bench_->multiply(product(square, block, to));
}

Index RangeFinder::grow_by(Index samples, std::vector<double> gram) {
  // The rounding of a product of two rows is a random walk.
  const double precision =
      core::unit_roundoff(real_) * (8 + std::sqrt(static_cast<double>(a_.layout.rows)) / 2);
  plan::Elimination pass;
  for (int passes = 1;; ++passes) {
    const Index normalised = pass.accepted;
    pass = plan::eliminate(
        {.products = gram, .samples = samples, .normalised = normalised, .precision = precision},
        goal_);
    left_.back() = pass.left.front();
    left_.insert(left_.end(), pass.left.begin() + 1, pass.left.end());
    if (pass.settled == pass.accepted || passes == most_passes) break;
    // Where the first pass shows all that the block has, giving up need not wait for a second.
    if (passes == 1 && pass.accepted == samples && left_.back() > goal_ &&
        plan::next_samples(left_, samples, goal_, limits_) == 0) {
      return 0;
    }
    transform(pass.transform, block_of(samples, side_), block_of(samples, 1 - side_));
    side_ = 1 - side_;
    gram = gram_of(block_of(samples, side_));
  }
  if (pass.settled > 0) {
    transform(pass.transform, block_of(samples, side_), basis_rows(rank_, pass.settled));
  }
  rank_ += pass.settled;
  left_.resize(static_cast<std::size_t>(rank_ + 1));
  return left_.back() <= goal_ ? 0 : plan::next_samples(left_, pass.settled, goal_, limits_);
}

Operand RangeFinder::block_of(Index samples, std::size_t side) const {
  return part_of(bench_->at(sides_.at(side)), many_samples - samples, 0, samples + range_probes,
                 a_.layout.rows);
}

Operand RangeFinder::basis_rows(Index first, Index count) const {
  return part_of(bench_->at(basis_), first, 0, count, a_.layout.rows);
}

Call RangeFinder::product(const Operand& a, const Operand& b, const Operand& out) const {
  return product_call(real_, Accuracy::full, a, b, out);
}

} // namespace gemmsmith::execute
