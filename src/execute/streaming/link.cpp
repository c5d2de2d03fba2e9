#include "execute/streaming/link.hpp"

#include "core/log.hpp"
#include "core/stopwatch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <limits>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::Index;

/// One transfer moves a piece: enough to hide its own start, yet several to a matrix.
constexpr Index smallest_piece = Index{1} << 20, largest_piece = Index{8} << 20;
constexpr Index pieces_to_overlap = 4;
constexpr Index ring_bytes = pieces_to_overlap * largest_piece;

/// What one thread copies at a time.
constexpr Index grain_bytes = Index{128} << 10;

/// The pieces of one matrix's dense copy, which take turns in a ring of pinned memory.
class Pieces {
 public:
  Pieces(Index bytes, std::span<std::byte> ring)
      : bytes_(bytes), ring_(ring),
        size_(std::clamp(
            static_cast<Index>(std::bit_floor(static_cast<std::size_t>(bytes / pieces_to_overlap))),
            smallest_piece, largest_piece)) {}

  [[nodiscard]] Index count() const { return core::ceil_div(bytes_, size_); }
  [[nodiscard]] Index in_ring() const {
    return std::max<Index>(bytes_ <= std::ssize(ring_) ? count() : std::ssize(ring_) / size_, 1);
  }
  [[nodiscard]] Index start(Index piece) const { return piece * size_; }

  [[nodiscard]] std::span<std::byte> memory(Index piece) const {
    return ring_.subspan(static_cast<std::size_t>(piece % in_ring() * size_),
                         static_cast<std::size_t>(std::min(size_, bytes_ - start(piece))));
  }

  /// `copy` takes a start in the dense copy, and the pinned memory for it.
  template <class Copy>
  [[nodiscard]] CopyThreads::Loop copy_on(CopyThreads& threads, Index piece, Copy copy) const {
    const std::span<std::byte> whole = memory(piece);
    const auto copy_grain = [whole, copy, before = start(piece)](Index grain) {
      const auto rest = whole.subspan(static_cast<std::size_t>(grain * grain_bytes));
      copy(before + grain * grain_bytes,
           rest.first(std::min(std::size_t{grain_bytes}, rest.size())));
    };
    return {threads, core::ceil_div(std::ssize(whole), grain_bytes), copy_grain};
  }

 private:
  Index bytes_;
  std::span<std::byte> ring_;
  Index size_;
};

/// Transfers that are under way, in order. None outlives this, even after a failure.
class Transfers {
 public:
  explicit Transfers(const runtime::Queue& queue) : queue_(&queue.commands) {}
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() {
    if (!events_.empty()) queue_->finish();
  }

  /// `enqueue` is clEnqueueWriteBuffer or clEnqueueReadBuffer.
  template <class Enqueue>
  void add(Enqueue enqueue, cl_mem buffer, Index start, std::span<std::byte> host,
           std::string_view doing) {
    cl::Event& event = events_.emplace_back();
    runtime::check(enqueue((*queue_)(), buffer, CL_FALSE, static_cast<std::size_t>(start),
                           host.size(), host.data(), 0, nullptr, &event()),
                   doing);
    runtime::check(queue_->flush(), doing);
  }

  void leave_at_most(Index count) {
    for (; std::ssize(events_) > count; events_.pop_front()) runtime::wait_for(events_.front());
  }

 private:
  const cl::CommandQueue* queue_;
  std::deque<cl::Event> events_;
};

} // namespace

Link::Link(const Queues& queues, runtime::Pool& pool, CopyThreads& threads, const Needs& needs)
    : queues_(&queues), threads_(&threads), keeps_old_values_(needs.keeps_old_values) {
  const Index up = std::min(needs.upload, ring_bytes);
  const Index down = keeps_old_values_ ? needs.download : std::min(needs.download, ring_bytes);
  std::array<std::byte*, 2> starts{};
  try {
    pinned_ = pool.take(runtime::Pool::Purpose::pinned, std::array{up, down},
                        std::numeric_limits<Index>::max());
    starts = {pinned_[0].host(), pinned_[1].host()};
  } catch (const Error& error) {
    core::log_info(fmt::format("copying through ordinary memory, since {}", error.what()));
    unpinned_.resize(static_cast<std::size_t>(up + down));
    starts = {unpinned_.data(), unpinned_.data() + up};
  }
  outgoing_ = {starts[0], static_cast<std::size_t>(up)};
  incoming_ = {starts[1], static_cast<std::size_t>(down)};
}

void Link::upload(const HostMatrices& matrices, cl_mem to, Index start) {
  const core::Stopwatch uploading;
  const Pieces pieces(matrices.bytes(), outgoing_);
  Transfers writes(queues_->up);
  const auto gather = [&](Index first, std::span<std::byte> part) { matrices.gather(first, part); };
  const auto send = [&](Index piece) {
    writes.add(clEnqueueWriteBuffer, to, start + pieces.start(piece), pieces.memory(piece),
               "copying to the device");
  };
  // The driver is called while the threads are busy: it takes as long as they do over a megabyte.
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    const auto gathering = pieces.copy_on(*threads_, piece, gather);
    if (piece > 0) send(piece - 1);
    if (piece + 1 < pieces.count()) writes.leave_at_most(pieces.in_ring() - 2);
  }
  send(pieces.count() - 1);
  writes.leave_at_most(0);
  // The time of a small one says little about the link.
  if (matrices.bytes() < smallest_piece) return;
  traffic_.bytes += static_cast<double>(matrices.bytes());
  traffic_.seconds += uploading.seconds();
}

void Link::download(const HostMatrices& matrices, cl_mem from, Index start) {
  const Pieces pieces(matrices.bytes(), incoming_);
  Transfers reads(queues_->down);
  const auto scatter = [&](Index first, std::span<std::byte> part) {
    matrices.scatter(first, part);
  };
  Index asked = 0;
  const auto ask_up_to = [&](Index end) {
    for (; asked < std::min(end, pieces.count()); ++asked) {
      reads.add(clEnqueueReadBuffer, from, start + pieces.start(asked), pieces.memory(asked),
                "copying from the device");
    }
  };
  ask_up_to(keeps_old_values_ ? pieces.count() : 2);
  if (keeps_old_values_) reads.leave_at_most(0);
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    reads.leave_at_most(asked - piece - 1);
    const auto scattering = pieces.copy_on(*threads_, piece, scatter);
    ask_up_to(piece + pieces.in_ring());
  }
}

Link::Traffic Link::take_traffic() { return std::exchange(traffic_, {}); }

} // namespace gemmsmith::execute
