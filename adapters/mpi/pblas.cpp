// A matrix in C order is its transpose in Fortran's. So PBLAS is given the transposed grid, and
// computes C' = B' * A'.
#include "adapters/mpi/pblas.hpp"

#include <array>
#include <limits>

// ScaLAPACK has no header. NOLINTBEGIN(readability-identifier-naming)
extern "C" {
using Gemm = void(const char* trans_a, const char* trans_b, const int* m, const int* n,
                  const int* k, const void* alpha, const void* a, const int* a_row,
                  const int* a_col, const int* a_descriptor, const void* b, const int* b_row,
                  const int* b_col, const int* b_descriptor, const void* beta, void* c,
                  const int* c_row, const int* c_col, const int* c_descriptor);
Gemm psgemm_, pdgemm_, pcgemm_, pzgemm_;
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridexit(int context);
}
// NOLINTEND(readability-identifier-naming)

namespace gemmsmith::mpi {
namespace {

/// PBLAS counts the bytes of a panel in an int, and crashes where that overflows. A longer side
/// therefore takes several calls.
constexpr Index longest_side = Index{1} << 18U;
static_assert(longest_side * largest_block * core::size_of(Type::c128) <=
              std::numeric_limits<int>::max());

Gemm* gemm_for(Type type) {
  if (core::is_complex(type)) return type == Type::c64 ? pcgemm_ : pzgemm_;
  return type == Type::f32 ? psgemm_ : pdgemm_;
}

template <class... Indices>
auto integers(Indices... indices) {
  return std::array{static_cast<int>(indices)...};
}

std::array<int, 9> descriptor_of_transpose(const Part& part, int context) {
  constexpr int dense = 1, first_owner = 0;
  return integers(dense, context, part.cols.extent, part.rows.extent, part.cols.block,
                  part.rows.block, first_owner, first_owner, std::max<Index>(part.cols.count(), 1));
}

} // namespace

void pblas_gemm(const Grid& grid, std::complex<double> alpha, const Part& a, const Part& b,
                std::complex<double> beta, Part& c) {
  int context = 0;
  Cblacs_get(-1, 0, &context); // that of all ranks
  Cblacs_gridinit(&context, "Column-major", grid.cols, grid.rows);
  const auto of_a = descriptor_of_transpose(a, context), of_b = descriptor_of_transpose(b, context),
             of_c = descriptor_of_transpose(c, context);

  const auto multiply_block = [&](const core::Block& block) {
    const auto [m, n, k] = integers(block.size.m, block.size.n, block.size.k);
    const auto [row, col, step] = integers(block.start.m + 1, block.start.n + 1, block.start.k + 1);
    // A complex number begins with its real part, so these serve for real types too.
    const std::array<std::complex<double>, 2> wide{alpha, block.start.k == 0 ? beta : 1};
    const std::array narrow{std::complex<float>{wide[0]}, std::complex<float>{wide[1]}};
    const auto scalar = [&](std::size_t which) -> const void* {
      if (core::component_of(c.type) == Type::f64) return &wide[which];
      return &narrow[which];
    };
    gemm_for(c.type)("N", "N", &n, &m, &k, scalar(0), b.values.data(), &col, &step, of_b.data(),
                     a.values.data(), &step, &row, of_a.data(), scalar(1), c.values.data(), &col,
                     &row, of_c.data());
  };
  core::for_each_panel(
      {.start = {}, .size = {.m = c.rows.extent, .n = c.cols.extent, .k = a.cols.extent}},
      {.m = longest_side, .n = longest_side, .k = longest_side}, multiply_block);
  Cblacs_gridexit(context);
}

} // namespace gemmsmith::mpi
