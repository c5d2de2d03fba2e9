#include "python/native/buffers.hpp"

#include "python/native/driver.hpp"

#include <algorithm>
#include <bit>
#include <string>

namespace gemmsmith::python {
namespace {

constexpr std::size_t most_idle_blocks = 64;

std::size_t query_bytes(const Context& context, cl_device_info name) {
  cl_ulong bytes = 0;
  check(clGetDeviceInfo(device_of(context.queue()), name, sizeof bytes, &bytes, nullptr),
        "querying the device");
  return bytes;
}

/// Up by at most a sixteenth, so that arrays of about one size share blocks.
std::size_t rounded(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 16, 256);
  return std::max((bytes + step - 1) / step * step, step);
}

} // namespace

BufferCache::BufferCache(std::shared_ptr<const Context> context)
    : context_(std::move(context)),
      most_idle_bytes_(query_bytes(*context_, CL_DEVICE_GLOBAL_MEM_SIZE) / 16),
      largest_block_(query_bytes(*context_, CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {}

BufferCache::Block BufferCache::take(std::size_t bytes) {
  cl_command_queue queue = context_->queue();
  if (bytes > largest_block_) {
    throw Error(Status::out_of_memory, "an array of " + std::to_string(bytes) +
                                           " bytes is larger than the " +
                                           std::to_string(largest_block_) + " that " +
                                           context_->device_name() + " allows in one piece");
  }
  bytes = std::min(rounded(bytes), largest_block_);
  if (const auto found = std::ranges::find(idle_, bytes, &Block::bytes); found != idle_.end()) {
    const Block block = *found;
    idle_.erase(found);
    idle_bytes_ -= bytes;
    return block;
  }

  cl_int status = CL_SUCCESS;
  const auto create = [&] {
    return clCreateBuffer(context_of(queue), CL_MEM_READ_WRITE, bytes, nullptr, &status);
  };
  cl_mem memory = create();
  if (status != CL_SUCCESS) {
    clear();
    memory = create();
  }
  check(status, "allocating " + std::to_string(bytes) + " bytes on " + context_->device_name());
  return {.memory = memory, .bytes = bytes};
}

void BufferCache::give_back(Block block) noexcept {
  // One that is too large to keep must not push out all the others.
  idle_.insert(block.bytes > most_idle_bytes_ ? idle_.begin() : idle_.end(), block);
  idle_bytes_ += block.bytes;
  shrink_to(most_idle_bytes_);
}

void BufferCache::shrink_to(std::size_t bytes) noexcept {
  const bool is_forked = gemmsmith_context_queue(context_->raw(), 0) == nullptr;
  while (idle_bytes_ > bytes || idle_.size() > most_idle_blocks) {
    if (!is_forked) clReleaseMemObject(idle_.front().memory);
    idle_bytes_ -= idle_.front().bytes;
    idle_.pop_front();
  }
}

} // namespace gemmsmith::python
