#include "execute/tables.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// The host keeps a copy.
constexpr Index most_useful_bytes = Index{32} << 20;

} // namespace

Tables::Tables(runtime::Queue queue, runtime::Pool& pool, Index budget_bytes)
    : queue_(std::move(queue)), pool_(&pool),
      most_rows_(std::min(budget_bytes, most_useful_bytes) / Index{sizeof(TableRow)}) {}

cl::Buffer Tables::buffer_of(std::vector<TableRow> rows) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = std::ranges::find(kept_, rows, &Table::rows); known != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, known);
    return cl::Buffer(known->lease.buffer(), /*retainObject=*/true);
  }
  while (!kept_.empty() &&
         (kept_.size() >= most_kept || kept_rows_ + std::ssize(rows) > most_rows_)) {
    drop_oldest();
  }
  const std::size_t bytes = rows.size() * sizeof(TableRow);
  cl_int status = CL_SUCCESS;
  cl::Buffer buffer(queue_.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, rows.data(),
                    &status);
  runtime::check(status, "making the table of a batch");
  kept_.push_front(
      {.rows = std::move(rows),
       .lease = pool_->adopt(runtime::Pool::Purpose::tables, buffer, static_cast<Index>(bytes))});
  kept_rows_ += std::ssize(kept_.front().rows);
  return buffer;
}

void Tables::trim() {
  const std::scoped_lock lock(mutex_);
  while (!kept_.empty()) drop_oldest();
}

void Tables::drop_oldest() {
  kept_rows_ -= std::ssize(kept_.back().rows);
  kept_.back().lease.retire();
  kept_.pop_back();
}

} // namespace gemmsmith::execute
