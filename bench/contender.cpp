#include "bench/contender.hpp"

#include "tune/parallel.hpp"
#include "tune/timing.hpp"

#include <algorithm>
#include <cstring>

namespace gemmsmith::bench {
namespace {

constexpr std::size_t spoiled_at_once = std::size_t{8} << 20U;

/// Makes a huge number in every type. Not NaN, since a peer may multiply the old C by beta = 0.
constexpr std::byte junk_byte{0x7b};

/// From one copy of an operand to the next, so that each is as aligned as a fresh allocation.
std::size_t pitch_of(std::size_t bytes) {
  return static_cast<std::size_t>(core::round_up(static_cast<Index>(bytes), 256));
}

void fill(Storage& storage, std::span<const std::byte> bytes, int copies) {
  for (int copy = 0; copy < copies; ++copy) {
    storage.write(static_cast<std::size_t>(copy) * pitch_of(bytes.size()), bytes);
  }
}

void spoil_on_host(std::span<std::byte> bytes) {
  const Index size = std::ssize(bytes);
  tune::in_parallel(size, tune::threads_for(size / 8), [bytes](Index first, Index end) {
    std::fill(bytes.begin() + first, bytes.begin() + end, junk_byte);
  });
}

} // namespace

Contender::Contender(const Rotation& rotation, const Allocate& allocate)
    : rotation_(rotation), result_(workload().c_bytes()) {
  if (allocate) {
    const auto copies = static_cast<std::size_t>(rotation.copies);
    a_ = allocate(copies * pitch_of(workload().a().size()));
    b_ = allocate(copies * pitch_of(workload().b().size()));
    c_ = allocate(copies * pitch_of(workload().c_bytes()));
  }
  if (!rotation.is_from_host) {
    fill(*a_, workload().a(), rotation.copies);
    fill(*b_, workload().b(), rotation.copies);
    spoil_on_host(result_.bytes()); // threads touch its pages far sooner than a download would
  }
  forget_results();
}

std::array<Contender::Place, 3> Contender::places_of(std::size_t copy) const {
  if (!c_) {
    const auto in_place = [](std::span<const std::byte> bytes) {
      return Place{.handle = const_cast<std::byte*>(bytes.data()), .offset = 0};
    };
    return {in_place(workload().a()), in_place(workload().b()), in_place(result_.bytes())};
  }
  const auto place = [copy](Storage& storage, std::size_t bytes, Type type) {
    const auto element = static_cast<std::size_t>(core::size_of(type));
    return Place{.handle = storage.handle(), .offset = copy * pitch_of(bytes) / element};
  };
  const core::Types& types = workload().spec().types;
  return {place(*a_, workload().a().size(), types.operand),
          place(*b_, workload().b().size(), types.operand),
          place(*c_, workload().c_bytes(), types.output)};
}

View Contender::batch_from(const View& first) const {
  const Index batch = workload().spec().batch;
  return batch > 1 ? first.batched(batch, first.raw().rows * first.raw().cols) : first;
}

void Contender::call_from_host() {
  if (a_) a_->write(0, workload().a());
  if (b_) b_->write(0, workload().b());
  const auto [a, b, c] = places_of(0);
  enqueue(a, b, c);
  finish();
  if (c_) c_->read(0, result_.bytes());
}

void Contender::run(int calls) {
  begin_run();
  if (rotation_.is_from_host) {
    for (int call = 0; call < calls; ++call) call_from_host();
    return;
  }
  for (int call = 0; call < calls; ++call) {
    const auto [a, b, c] = places_of(calls_++ % static_cast<std::size_t>(rotation_.copies));
    enqueue(a, b, c);
  }
  finish();
}

double Contender::trial_seconds() {
  constexpr tune::Schedule trial{.samples = 3, .sample_seconds = 0.005};
  const tune::Batch batch = [this](int calls) { run(calls); };
  const tune::Contestant alone{.batch = batch,
                               .calls = tune::calls_per_sample(batch, trial.sample_seconds)};
  return tune::race({&alone, 1}, trial).front().seconds;
}

void Contender::forget_results() { spoil(rotation_.copies); }

tune::Verdict Contender::run_and_judge(Accuracy accuracy) {
  spoil(1);
  run(1);
  return judge(accuracy);
}

void Contender::spoil(int copies) {
  if (rotation_.is_from_host) spoil_on_host(result_.bytes());
  if (!c_) return;
  const std::size_t bytes = static_cast<std::size_t>(copies) * pitch_of(workload().c_bytes());
  const std::vector junk(std::min(bytes, spoiled_at_once), junk_byte);
  for (std::size_t at = 0; at < bytes; at += junk.size()) {
    c_->write(at, std::span{junk}.first(std::min(junk.size(), bytes - at)));
  }
  calls_ = 0;
}

tune::Verdict Contender::judge(Accuracy accuracy) {
  if (rotation_.is_from_host) return reference().judge(result_.bytes(), accuracy, error_growth());
  const std::size_t bytes = workload().c_bytes();
  tune::RawBytes other(bytes);
  c_->read(0, result_.bytes());
  tune::Verdict verdict = reference().judge(result_.bytes(), accuracy, error_growth());
  const std::size_t written = std::min(calls_, static_cast<std::size_t>(rotation_.copies));
  for (std::size_t copy = 1; copy < written && verdict.correct; ++copy) {
    c_->read(copy * pitch_of(bytes), other.bytes());
    if (std::memcmp(other.bytes().data(), result_.bytes().data(), bytes) != 0) {
      verdict = reference().judge(other.bytes(), accuracy, error_growth());
    }
  }
  return verdict;
}

} // namespace gemmsmith::bench
