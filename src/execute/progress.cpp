#include "execute/progress.hpp"

namespace gemmsmith::execute {
namespace {

/// Grows `earlier` by `later`, if together they make one block.
bool absorb(core::Block& earlier, const core::Block& later) {
  for (const auto axis : core::axes) {
    core::Block adjacent = earlier;
    adjacent.start.*axis += earlier.size.*axis;
    adjacent.size.*axis = later.size.*axis;
    if (adjacent == later) {
      earlier.size.*axis += later.size.*axis;
      return true;
    }
  }
  return false;
}

std::string describe(const Error& cause, const std::vector<core::Block>& done, const Call& call) {
  std::string message = fmt::format("{}. Done:", cause.what());
  for (const core::Block& block : done) {
    const auto [start, size] = as_given(block, call);
    message +=
        fmt::format(" C[{}:{}, {}:{}]", start.m, start.m + size.m, start.n, start.n + size.n);
    if (size.k < shape_of(call).k) {
      message += fmt::format(" over k = {}:{} only", start.k, start.k + size.k);
    }
  }
  return message;
}

} // namespace

PartlyDone::PartlyDone(const Error& cause, const std::vector<core::Block>& done, const Call& call)
    : Error(status_after_a_write(cause), describe(cause, done, call)), cause_(cause),
      done_(std::make_shared<const std::vector<core::Block>>(done)) {}

void Progress::add(core::Block block) {
  while (!done_.empty() && absorb(done_.back(), block)) {
    block = done_.back();
    done_.pop_back();
  }
  done_.push_back(block);
}

void Progress::add(const Progress& other) {
  for (const core::Block& block : other.done_) add(block);
}

void Progress::add_pass(const core::Block& block, const Call& call) {
  const auto [start, size] = block;
  const Index k = shape_of(call).k;
  if (!core::needs_carry(call.types)) {
    add(block);
  } else if (start.k + size.k == k) {
    add({.start = {.m = start.m, .n = start.n}, .size = {.m = size.m, .n = size.n, .k = k}});
  }
}

void Progress::add_within(const core::Block& block, const std::vector<core::Block>& done,
                          const Call& call) {
  for (core::Block part : done) {
    for (const auto axis : core::axes) part.start.*axis += block.start.*axis;
    add_pass(part, call);
  }
}

void Progress::fail(const Error& cause, const Call& call) const {
  if (done_.empty()) throw Error(cause.status(), cause.what());
  throw PartlyDone(cause, done_, call);
}

void in_panels(const Call& call, const core::Shape& panel,
               const std::function<void(const Call&)>& compute) {
  const core::Shape shape = shape_of(call);
  Progress progress;
  const auto compute_panel = [&](const core::Block& block) {
    try {
      compute(sub_call(call, block));
    } catch (const PartlyDone& inner) {
      progress.add_within(block, inner.done(), call);
      throw Error(inner.cause());
    }
    progress.add(block);
  };
  try {
    core::for_each_panel({.start = {}, .size = shape}, {.m = panel.m, .n = panel.n, .k = shape.k},
                         compute_panel);
  } catch (const Error& error) {
    progress.fail(error, call);
  }
}

} // namespace gemmsmith::execute
