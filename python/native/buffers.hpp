// The memory of device arrays. A chain of products makes and drops one at each step, and drivers
// take longer over that than over a small product, so dropped buffers are kept for the next.
#pragma once

#include "gemmsmith/gemmsmith.hpp"

#include <CL/cl.h>

#include <deque>
#include <memory>

namespace gemmsmith::python {

/// Serves one in-order queue, so a buffer may be reused while its last work is still queued.
/// The GIL guards it.
class BufferCache {
 public:
  struct Block {
    cl_mem memory;
    std::size_t bytes;
  };

  explicit BufferCache(std::shared_ptr<const Context> context);
  ~BufferCache() { clear(); }
  BufferCache(const BufferCache&) = delete;
  BufferCache& operator=(const BufferCache&) = delete;

  Block take(std::size_t bytes);
  void give_back(Block block) noexcept;
  void clear() noexcept { shrink_to(0); }

 private:
  void shrink_to(std::size_t bytes) noexcept;

  std::shared_ptr<const Context> context_;
  std::size_t most_idle_bytes_ = 0, largest_block_ = 0, idle_bytes_ = 0;
  std::deque<Block> idle_; ///< the oldest first
};

class Buffer {
 public:
  Buffer(std::shared_ptr<BufferCache> cache, std::size_t bytes)
      : cache_(std::move(cache)), block_(cache_->take(bytes)) {}
  ~Buffer() { cache_->give_back(block_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] cl_mem memory() const { return block_.memory; }

 private:
  std::shared_ptr<BufferCache> cache_;
  BufferCache::Block block_;
};

} // namespace gemmsmith::python
