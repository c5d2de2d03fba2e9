// Wider panels for ScaLAPACK's p?gemm. PBLAS asks pilaenv how many steps to give each local ?gemm,
// and is told 32. Every one of those calls takes the rank's part of C to the device and back.
//
// A larger constant will not do. PBLAS allocates whole panels however thin the product, and counts
// their bytes in an int: at 4096, a pdgemm of 131072x128x128 on two ranks crashes. It would also
// slow routines such as p?symv, which take the same number for their diagonal blocks. So p?gemm is
// wrapped to learn its sizes, and only within it does pilaenv have another answer.
#include "adapters/blas/gemm.hpp"
#include "adapters/blas/host_blas.hpp"
#include "adapters/common/settings.hpp"

#include <algorithm>
#include <limits>

namespace gemmsmith::blas {
namespace {

using In = const void*;

constexpr int default_panel = 4096, netlib_panel = 32;

/// The p?gemm that this thread is in. Its sizes are the global ones, so all ranks answer alike.
struct Product {
  Type type;
  Index m, n, k;
};
thread_local std::optional<Product> current_product;

int panel_setting() {
  constexpr const char* name = "GEMMSMITH_BLAS_PANEL";
  const std::string_view text = adapters::setting(name);
  if (text.empty()) return default_panel;
  if (const int width = adapters::number_in<int>(text).value_or(0); width > 0) return width;
  adapters::complain(name, "a whole number above zero, such as 2048", "using the default");
  return default_panel;
}

Index longer_side_of_grid(In context, In caller) {
  static constinit HostRoutine host{"blacs_gridinfo_"};
  using Function = void(In, Index*, Index*, Index*, Index*);
  Index rows = 0, cols = 0, own_row = 0, own_col = 0; // wide enough for either size of integer
  if (void* const function = host.find(caller))
    reinterpret_cast<Function*>(function)(context, &rows, &cols, &own_row, &own_col);
  return std::max({static_cast<int>(rows), static_cast<int>(cols), 1});
}

/// No larger than a rank's own part of the matrix, nor than an int can count in bytes.
Index widest_for(const Product& product, Index grid_side) {
  const auto [type, m, n, k] = product;
  const Index bytes_of_a_step = std::max<Index>({m, n, k, 1}) * size_of(type);
  return std::min((std::min({m, n, k}) + grid_side - 1) / grid_side,
                  std::numeric_limits<int>::max() / bytes_of_a_step);
}

template <class... Rest>
void parallel_gemm(Type type, void* function, In trans_a, In trans_b, const int* m, const int* n,
                   const int* k, Rest... rest) {
  if (function == nullptr) {
    std::fprintf(stderr,
                 "gemmsmith: p%cgemm needs ScaLAPACK; if that is static, link it before "
                 "libgemmsmith_blas\n",
                 static_cast<char>(type));
    std::abort();
  }
  current_product = {.type = type, .m = *m, .n = *n, .k = *k};
  using Function = void(In, In, In, In, In, Rest..., std::size_t, std::size_t);
  reinterpret_cast<Function*>(function)(trans_a, trans_b, m, n, k, rest..., 1, 1);
  current_product.reset();
}

} // namespace

/// The answer has 64 bits, which serves callers that take either 32 or 64.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" GEMMSMITH_API Index pilaenv_(In context, In precision) {
  static constinit HostRoutine host{"pilaenv_"};
  const void* const caller = __builtin_return_address(0);
  auto* const function = reinterpret_cast<int (*)(In, In, std::size_t)>(host.find(caller));
  const Index usual = function != nullptr ? function(context, precision, 1) : netlib_panel;
  if (!current_product) return usual;
  static const Index wanted = panel_setting();
  const Index widest = widest_for(*current_product, longer_side_of_grid(context, caller));
  return std::min(wanted, std::max(usual, widest));
}

#define PARALLEL_GEMM(TYPE)                                                                        \
  extern "C" GEMMSMITH_API void p##TYPE##gemm_(                                                    \
      In trans_a, In trans_b, const int* m, const int* n, const int* k, In alpha, In a, In a_row,  \
      In a_col, In a_descriptor, In b, In b_row, In b_col, In b_descriptor, In beta, void* c,      \
      In c_row, In c_col, In c_descriptor) {                                                       \
    static constinit HostRoutine host{"p" #TYPE "gemm_"};                                          \
    parallel_gemm(Type::TYPE, host.find(__builtin_return_address(0)), trans_a, trans_b, m, n, k,   \
                  alpha, a, a_row, a_col, a_descriptor, b, b_row, b_col, b_descriptor, beta, c,    \
                  c_row, c_col, c_descriptor);                                                     \
  }

PARALLEL_GEMM(s)
PARALLEL_GEMM(d)
PARALLEL_GEMM(c)
PARALLEL_GEMM(z)

} // namespace gemmsmith::blas
