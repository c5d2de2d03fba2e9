#pragma once

#include "runtime/pool.hpp"

#include <utility>

namespace gemmsmith::execute {

/// A buffer that a queue's calls work in, one after another. It is as large as the largest has
/// needed. With the outgrown ones that queued calls still hold, it stays within twice the budget.
class Scratch {
 public:
  Scratch(runtime::Pool& pool, runtime::Pool::Purpose purpose, core::Index budget_bytes)
      : pool_(&pool), purpose_(purpose), budget_bytes_(budget_bytes) {}

  /// With undefined contents.
  cl_mem reserve(const runtime::Queue& queue, core::Index bytes);

  /// Queued commands may still be using it, so it is fit only to be retired.
  runtime::Pool::Lease give_up() { return std::exchange(lease_, {}); }

 private:
  runtime::Pool* pool_;
  runtime::Pool::Purpose purpose_;
  core::Index budget_bytes_;
  runtime::Pool::Lease lease_;
};

} // namespace gemmsmith::execute
