// Who runs in a benchmark.
#pragma once

#include "bench/contender.hpp"
#include "cli/commands.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::cli {

/// Ours and then the peers.
struct Field {
  bench::Libraries libraries;
  std::vector<std::size_t> bare; ///< ours as the planner runs the bare product, in each accuracy
  std::size_t first_peer = 0;
};

/// `queue` is for the first of `devices`.
Field field_for(std::span<const std::size_t> devices, const runtime::Queue& queue,
                const ProductOptions& product, const BenchOptions& options, bool reproducible);

} // namespace gemmsmith::cli
