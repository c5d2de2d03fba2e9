// Four threads make their first calls together, each with a context and shapes of its own.
#include <gemmsmith/gemmsmith.hpp>

#include <algorithm>
#include <future>
#include <latch>
#include <vector>

namespace {

bool multiplies_ones(const gemmsmith::Context& context, std::int64_t size, std::int64_t k) {
  const std::vector<float> ones(static_cast<std::size_t>(size * k), 1);
  std::vector<float> c(static_cast<std::size_t>(size * size), -1);
  const auto a = gemmsmith::row_major(ones.data(), size, k);
  gemmsmith::gemm(context, a, a.transposed(), gemmsmith::row_major(c.data(), size, size));
  return std::ranges::count(c, static_cast<float>(k)) == size * size;
}

bool first_calls(std::latch& start, std::int64_t size) {
  start.arrive_and_wait();
  const gemmsmith::Context context;
  return multiplies_ones(context, size, 32) && multiplies_ones(context, 4 * size, 0) &&
         multiplies_ones(context, 4 * size, 300);
}

} // namespace

int main() {
  std::vector<std::future<bool>> results(4);
  std::latch start(std::ssize(results));
  for (std::int64_t size = 0; auto& result : results) {
    result = std::async(std::launch::async, first_calls, std::ref(start), size += 48);
  }
  return std::ranges::all_of(results, &std::future<bool>::get) ? 0 : 1;
}
