#pragma once

#include "core/arithmetic.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace gemmsmith::tune {

/// How many threads a pass over so many elements deserves.
inline core::Index threads_for(core::Index elements) {
  constexpr core::Index worth_a_thread = core::Index{1} << 18;
  const core::Index cores = std::max(std::thread::hardware_concurrency(), 1U);
  return std::clamp<core::Index>(elements / worth_a_thread, 1, cores);
}

/// Calls `work(first, end)` for equal parts of [0, count), each on a thread of its own.
template <class Work>
void in_parallel(core::Index count, core::Index threads, const Work& work) {
  const core::Index share = core::ceil_div(count, threads);
  std::vector<std::future<void>> parts;
  for (core::Index first = share; first < count; first += share) {
    parts.push_back(std::async(std::launch::async, work, first, std::min(first + share, count)));
  }
  work(0, std::min(share, count));
  for (std::future<void>& part : parts) part.get();
}

} // namespace gemmsmith::tune
