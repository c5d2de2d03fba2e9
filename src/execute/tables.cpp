#include "execute/tables.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// The host keeps a copy.
constexpr Index most_useful_bytes = Index{32} << 20;

} // namespace

Tables::Tables(runtime::Queue queue, Index budget_bytes)
    : queue_(std::move(queue)),
      most_rows_(std::min(budget_bytes, most_useful_bytes) / Index{sizeof(TableRow)}) {}

cl::Buffer Tables::buffer_of(std::vector<TableRow> rows) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = std::ranges::find(kept_, rows, &Table::rows); known != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, known);
    return known->buffer;
  }
  while (!kept_.empty() &&
         (kept_.size() >= most_kept || kept_rows_ + std::ssize(rows) > most_rows_)) {
    kept_rows_ -= std::ssize(kept_.back().rows);
    kept_.pop_back();
  }
  cl_int status = CL_SUCCESS;
  cl::Buffer buffer(queue_.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                    rows.size() * sizeof(TableRow), rows.data(), &status);
  runtime::check(status, "making the table of a batch");
  kept_.push_front({.rows = std::move(rows), .buffer = buffer});
  kept_rows_ += std::ssize(kept_.front().rows);
  return buffer;
}

} // namespace gemmsmith::execute
