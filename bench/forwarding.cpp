// What the drop-in BLAS adds to a call that it forwards. Run it with the library preloaded, alone
// and under `gemmsmith run`.
#include "core/stopwatch.hpp"

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <vector>

namespace {

using Dgemm = void(int order, int trans_a, int trans_b, int m, int n, int k, double alpha,
                   const double* a, int lda, const double* b, int ldb, double beta, double* c,
                   int ldc);

double nanoseconds_each(void* function, int side) {
  constexpr int calls = 20000, column_major = 102, as_stored = 111;
  const std::vector<double> a(static_cast<std::size_t>(side) * static_cast<std::size_t>(side), 1);
  std::vector<double> c = a;
  const gemmsmith::core::Stopwatch watch;
  for (int call = 0; call < calls; ++call) {
    reinterpret_cast<Dgemm*>(function)(column_major, as_stored, as_stored, side, side, side, 1,
                                       a.data(), side, a.data(), side, 0, c.data(), side);
  }
  return watch.seconds() / calls * 1e9;
}

} // namespace

int main(int argc, char** argv) {
  void* const blas = dlopen(argc > 1 ? argv[1] : "libblas.so.3", RTLD_NOW | RTLD_LOCAL);
  void* const direct = blas != nullptr ? dlsym(blas, "cblas_dgemm") : nullptr;
  void* const preloaded = dlsym(RTLD_DEFAULT, "cblas_dgemm");
  if (direct == nullptr || preloaded == nullptr) {
    std::fputs("usage: gemmsmith run -- forwarding [A BLAS WITH cblas_dgemm]\n", stderr);
    return 2;
  }
  for (const int side : {2, 8, 24}) {
    double alone = 1e9, forwarded = 1e9;
    for (int round = 0; round < 25; ++round) {
      alone = std::min(alone, nanoseconds_each(direct, side));
      forwarded = std::min(forwarded, nanoseconds_each(preloaded, side));
    }
    std::printf("%2d^3: %6.0f ns alone, %4.0f ns more when forwarded\n", side, alone,
                forwarded - alone);
  }
}
