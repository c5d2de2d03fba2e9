#include "execute/streaming/pipeline.hpp"

#include <thread>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// Ends a stage that waits for what will not come.
struct Abandoned : std::exception {};

constexpr std::size_t most_passes_ahead = 256;

} // namespace

std::exception_ptr current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw Error(Status::out_of_memory, "the host is out of memory");
    } catch (const std::exception& error) {
      throw Error(Status::system_error, error.what());
    }
  } catch (...) {
    return std::current_exception();
  }
}

Pipeline::Pipeline(Feed& feed, Dispatcher& dispatcher, std::size_t member,
                   const plan::Tiling& tiling, Station::Kind kind)
    : feed_(&feed), dispatcher_(&dispatcher), member_(member), kind_(std::move(kind)) {
  const plan::Route route = tiling.routes[member].value_or(plan::Route{});
  tile_slots_ = route.tile_slots;
  passes_ = route.passes;
  predicted_seconds_per_weight_ =
      route.kernel_seconds / static_cast<double>(tiling.tile_rows * tiling.tile_cols);
}

void Pipeline::run() noexcept {
  {
    std::jthread loader, storer;
    guarded(
        [&] {
          storer = std::jthread([this] { guarded([this] { store_all(); }, nullptr); });
          loader = std::jthread([this] { guarded([this] { load_all(); }, &to_multiply_); });
          multiply_all();
        },
        &to_store_);
  }
  leave();
}

void Pipeline::run_one_pass() noexcept {
  guarded(
      [this] {
        const auto tile = dispatcher_->take(member_);
        if (!tile) return;
        const LoadedPass pass = feed_->load({.tile = *tile}, [](Index) {});
        pass.multiply();
        dispatcher_->note_multiplied(pass.weight);
        if (pass.store) pass.store();
        dispatcher_->note_stored(member_, *tile);
      },
      nullptr);
  leave();
}

void Pipeline::load_all() {
  const Feed::AwaitStep await_step = [this](Index step) {
    await([&] { return steps_multiplied_ > step; });
  };
  for (Index taken = 0;; ++taken) {
    await([&] { return taken - tiles_stored_ < tile_slots_; });
    const auto tile = dispatcher_->take(member_);
    if (!tile) return;
    for (Index index = 0; index < passes_; ++index) {
      // Passes that need no slot would pile up without end.
      await([&] { return to_multiply_.items.size() < most_passes_ahead; });
      LoadedPass pass = feed_->load({.tile = *tile,
                                     .index = index,
                                     .step = taken * passes_ + index,
                                     .slot = static_cast<std::size_t>(taken % tile_slots_)},
                                    await_step);
      hand_on({.tile = *tile, .pass = std::move(pass), .ends_tile = index + 1 == passes_});
      if (const Link::Traffic traffic = feed_->link().take_traffic(); traffic.bytes > 0) {
        dispatcher_->note_pace(member_, feed_->station().note_traffic(kind_, traffic));
      }
    }
  }
}

void Pipeline::multiply_all() {
  Station& station = feed_->station();
  while (auto item = pop(to_multiply_)) {
    if (dispatcher_->is_halted(member_)) return;
    const double prepared_before = station.engine().seconds_preparing();
    const core::Stopwatch multiplying;
    item->pass.multiply();
    const double seconds =
        multiplying.seconds() - (station.engine().seconds_preparing() - prepared_before);
    dispatcher_->note_pace(
        member_,
        station.note_kernels(kind_, seconds, predicted_seconds_per_weight_ * item->pass.weight));
    dispatcher_->note_multiplied(item->pass.weight);

    const std::scoped_lock lock(mutex_);
    ++steps_multiplied_;
    if (item->ends_tile) to_store_.items.push_back(std::move(*item));
    changed_.notify_all();
  }
}

// It goes on after another stage has failed, since a tile that is computed need not be lost.
void Pipeline::store_all() {
  while (const auto item = pop(to_store_)) {
    if (item->pass.store) item->pass.store();
    dispatcher_->note_stored(member_, item->tile);

    const std::scoped_lock lock(mutex_);
    ++tiles_stored_;
    changed_.notify_all();
  }
}

template <class Stage>
void Pipeline::guarded(const Stage& stage, Channel* output) noexcept {
  std::exception_ptr failure;
  try {
    stage();
  } catch (const Abandoned&) { // NOLINT(bugprone-empty-catch): the stage that ended has the cause
  } catch (...) {
    failure = current_failure();
    dispatcher_->halt(member_);
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = failure;
  if (output != nullptr) output->is_closed = true;
  changed_.notify_all();
}

void Pipeline::leave() noexcept {
  // Launches from before a failure may still be using the slots, or the caller's memory.
  if (failure_) feed_->station().engine().queue().commands.finish();
  dispatcher_->leave(member_);
}

template <class Condition>
void Pipeline::await(const Condition& holds) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return holds() || failure_ || to_store_.is_closed; });
  if (failure_ || to_store_.is_closed) throw Abandoned{};
}

void Pipeline::hand_on(Item item) {
  const std::scoped_lock lock(mutex_);
  to_multiply_.items.push_back(std::move(item));
  changed_.notify_all();
}

std::optional<Pipeline::Item> Pipeline::pop(Channel& channel) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !channel.items.empty() || channel.is_closed; });
  if (channel.items.empty()) return std::nullopt;
  Item item = std::move(channel.items.front());
  channel.items.pop_front();
  return item;
}

} // namespace gemmsmith::execute
