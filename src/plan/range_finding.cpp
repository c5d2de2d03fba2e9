#include "plan/range_finding.hpp"

#include <Eigen/Core>

#include <algorithm>
#include <cmath>

namespace gemmsmith::plan {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Gram-Schmidt on rows that are known only by their products: Cholesky's elimination.
class Eliminator {
 public:
  Eliminator(const Gram& gram, Index size)
      : products_(Matrix::Map(gram.products.data(), size, size)),
        transform_(Matrix::Identity(size, size)), squares_(products_.diagonal()),
        precision_(gram.precision) {}

  /// The squared norm of what is left of a row.
  [[nodiscard]] double square(Index row) const { return products_(row, row); }

  /// The same if nothing in it had cancelled, to which its uncertainty is proportional.
  [[nodiscard]] double gross_square(Index row) const {
    return transform_.row(row).cwiseAbs2().dot(squares_);
  }

  [[nodiscard]] double probes_square() const {
    double total = 0;
    for (Index row = products_.rows() - range_probes; row < products_.rows(); ++row) {
      total += std::max(square(row), 0.0) + precision_ * gross_square(row);
    }
    return total;
  }

  /// Normalises a row, and takes it out of all later ones.
  void accept(Index row) {
    const double norm = std::sqrt(square(row));
    const Index later = products_.rows() - row - 1;
    const Eigen::RowVectorXd shares = products_.row(row).tail(later) / norm;
    transform_.row(row) /= norm;
    for (Index i = 0; i < later; ++i) {
      const Index other = row + 1 + i;
      transform_.row(other).head(row + 1) -= shares[i] * transform_.row(row).head(row + 1);
      products_.row(other).tail(later - i) -= shares[i] * shares.tail(later - i);
    }
  }

  [[nodiscard]] const Matrix& transform() const { return transform_; }

 private:
  Matrix products_; ///< only its upper triangle is kept up
  Matrix transform_;
  Eigen::VectorXd squares_;
  double precision_;
};

double slope(std::span<const double> left, Index from, Index to) {
  return (left[static_cast<std::size_t>(from)] - left[static_cast<std::size_t>(to)]) /
         static_cast<double>(to - from);
}

} // namespace

Elimination eliminate(const Gram& gram, double goal) {
  // An accepted row's squared norm is then right to a sixteenth, which one more pass mends.
  constexpr double resolved = 16;
  const Index size = gram.samples + range_probes;
  Eliminator rows(gram, size);
  Elimination done{.transform = {}, .left = {rows.probes_square()}};
  std::vector<Index> order, passed_over;
  for (Index row = 0; row < size; ++row) {
    const bool is_new = row >= gram.normalised;
    const double square = rows.square(row), gross = rows.gross_square(row);
    if (row >= gram.samples || (is_new && done.left.back() <= goal) ||
        !(square > resolved * gram.precision * gross)) {
      passed_over.push_back(row);
      continue;
    }
    // Twice is enough if the second time takes little away.
    if (!is_new && done.settled == row && square > std::max(gross, 1.0) / 4) ++done.settled;
    rows.accept(row);
    order.push_back(row);
    if (is_new) done.left.push_back(rows.probes_square());
  }
  done.accepted = std::ssize(order);
  order.insert(order.end(), passed_over.begin(), passed_over.end());
  for (const Index row : order) {
    const double* const first = &rows.transform()(row, 0);
    done.transform.insert(done.transform.end(), first, first + size);
  }
  return done;
}

Index next_samples(std::span<const double> left, Index latest, double goal,
                   const RankLimits& limits) {
  const Index rank = std::ssize(left) - 1;
  if (latest == 0 || rank >= limits.most) return 0;
  // Each sample gains no more than the one before, so a straight line gives the least rank that
  // could do. If the singular values fall geometrically, so does the error.
  const Index from = rank - (latest + 1) / 2;
  const double at_least = (left.back() - goal) / slope(left, from, rank);
  const Index limit = rank <= limits.patience ? limits.hopeless : limits.most;
  const bool is_in_reach = at_least >= 0 && at_least < static_cast<double>(limit - rank);
  if (!is_in_reach) return 0;
  const double likely = static_cast<double>(rank - from) * std::log(left.back() / goal) /
                        std::log(left[static_cast<std::size_t>(from)] / left.back());
  const Index samples = likely <= few_samples ? few_samples : many_samples;
  if (rank + samples <= limits.patience || likely <= static_cast<double>(rank)) return samples;

  // Under a power law the slope at least halves as the rank doubles. One that holds leads to zero.
  constexpr double steady = 0.7;
  const bool is_straight =
      rank >= 4 && slope(left, rank / 2, rank) >= steady * slope(left, rank / 4, rank / 2);
  return is_straight ? samples : 0;
}

} // namespace gemmsmith::plan
