#pragma once

#include "runtime/queue.hpp"

namespace gemmsmith::runtime {

/// Device memory that successive calls share, so that a steady loop allocates nothing.
/// Its owner keeps the uses in order.
class ReusableBuffer {
 public:
  /// A buffer of at least `bytes`, with undefined contents. Queued commands keep an outgrown one
  /// alive until they finish.
  const cl::Buffer& reserve(const Queue& queue, core::Index bytes) {
    if (bytes > bytes_) {
      release();
      buffer_ = allocate(queue, bytes);
      bytes_ = bytes;
    }
    return buffer_;
  }

  void release() {
    buffer_ = cl::Buffer{};
    bytes_ = 0;
  }

  [[nodiscard]] core::Index bytes() const { return bytes_; }

 private:
  cl::Buffer buffer_;
  core::Index bytes_ = 0;
};

} // namespace gemmsmith::runtime
