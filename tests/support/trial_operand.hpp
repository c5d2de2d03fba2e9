#pragma once

#include "support/trial.hpp"

#include <random>

namespace gemmsmith::test {

/// One operand of a trial: the matrices of all its products, in memory that is otherwise NaN.
class TrialOperand {
 public:
  /// Rows and columns.
  using Size = std::pair<Index, Index>;

  /// If shared, each product takes a corner of the first one's matrix.
  TrialOperand(Type type, const std::vector<Size>& sizes, const Placement& placement,
               const Batch& batch, bool is_shared, std::mt19937& random);

  [[nodiscard]] const core::Layout& layout(std::size_t product) const { return layouts_[product]; }

  /// Elements take parts() numbers each.
  [[nodiscard]] int parts() const { return core::parts_of(type_); }
  [[nodiscard]] const double* numbers() const { return numbers_.data(); }
  [[nodiscard]] std::complex<long double> at(std::size_t product, Index row, Index col) const;
  void erase(std::size_t product, Index row, Index col);
  [[nodiscard]] bool is_all_nan() const;

  void fill(bool exact, std::mt19937& random, double density = 1);

  /// With numbers that the compression keeps exactly, in blocks of differing scales.
  void fill_compressibly(Side side, core::Compression compression, std::mt19937& random);

  /// Puts it where its placement says.
  void place(const runtime::Queue& queue);

  /// Then, for a shared one: its views and its numbers become those of the compressed operand.
  void compress(const Context& context, Side side, core::Compression compression);

  void fetch(const runtime::Queue& queue);

  [[nodiscard]] View view(std::size_t product) const;

  /// Of all products, which have one size.
  [[nodiscard]] View batched_view() const;

 private:
  Type type_;
  bool on_host_, is_shared_;
  Batch::Kind kind_;
  std::vector<core::Layout> layouts_;
  std::vector<Index> distances_; ///< of each matrix from the first
  std::vector<double> numbers_;
  std::vector<std::byte> stored_;
  cl::Buffer buffer_;
  std::shared_ptr<PreparedOperand> compressed_;
};

/// What a compressed operand holds at each of its positions, read from its buffer.
std::vector<double> values_of(const PreparedOperand& operand, const Context& context);

} // namespace gemmsmith::test
