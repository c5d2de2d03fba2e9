#pragma once

#include "tune/case.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace gemmsmith::tune {

/// Values are converted this many at a time, which the first-level cache holds.
inline constexpr Index run_length = 2048;

/// Number `index` of a SplitMix64 sequence, which threads can enter anywhere.
std::uint64_t random_bits(std::uint64_t seed, Index index);

/// Not a vector, which one thread would first fill with zeros, page fault by page fault.
class RawBytes {
 public:
  explicit RawBytes(std::size_t size) : size_(size), memory_(new std::byte[size]) {}

  [[nodiscard]] std::span<std::byte> bytes() { return {memory_.get(), size_}; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {memory_.get(), size_}; }

 private:
  std::size_t size_;
  std::unique_ptr<std::byte[]> memory_; // NOLINT(modernize-avoid-c-arrays)
};

/// Seeded operands for a case, uniform in [-1, 1) unless its fill says otherwise.
class Workload {
 public:
  explicit Workload(const Case& spec);

  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] std::span<const std::byte> a() const { return a_.bytes(); }
  [[nodiscard]] std::span<const std::byte> b() const { return b_.bytes(); }
  [[nodiscard]] std::size_t c_bytes() const;

  /// Of the first product of the batch.
  [[nodiscard]] core::Layout a_layout() const;
  [[nodiscard]] core::Layout b_layout() const;
  [[nodiscard]] core::Layout c_layout() const;

  /// For an epilogue that has one. All products of the batch share it.
  [[nodiscard]] RawBytes bias(const core::Epilogue& epilogue) const;
  [[nodiscard]] core::Layout bias_layout(const core::Epilogue& epilogue) const;

 private:
  Case spec_;
  RawBytes a_, b_;
};

} // namespace gemmsmith::tune
