#pragma once

#include "bench/contender.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::bench {

/// A contender whose operands are OpenCL buffers.
class OpenclContender : public Contender {
 public:
  OpenclContender(const Rotation& rotation, const runtime::Queue& queue)
      : Contender(rotation,
                  [&queue](std::size_t bytes) { return std::make_unique<Buffer>(queue, bytes); }),
        queue_(queue) {}

 protected:
  [[nodiscard]] const runtime::Queue& queue() const { return queue_; }

  void finish() override { runtime::check(queue_.commands.finish(), "waiting for the queue"); }

 private:
  class Buffer final : public Storage {
   public:
    Buffer(const runtime::Queue& queue, std::size_t bytes)
        : queue_(queue), buffer_(runtime::allocate(queue, static_cast<Index>(bytes))) {}

    void* handle() override { return buffer_(); }

    void write(std::size_t offset, std::span<const std::byte> from) override {
      runtime::upload(queue_, buffer_, static_cast<Index>(offset), from);
    }

    void read(std::size_t offset, std::span<std::byte> to) const override {
      runtime::download(queue_, buffer_, static_cast<Index>(offset), to);
    }

   private:
    runtime::Queue queue_;
    cl::Buffer buffer_;
  };

  runtime::Queue queue_;
};

} // namespace gemmsmith::bench
