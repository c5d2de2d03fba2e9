// The arguments of any of CLBlast's GEMM routines, in any type.
#pragma once

#include "gemmsmith/gemmsmith.h"

#include <clblast.h>

#include <cstddef>
#include <cstdint>

namespace gemmsmith::adapters {

using clblast::Layout;
using clblast::StatusCode;
using clblast::Transpose;

/// Gemm, GemmStridedBatched or GemmBatched.
enum class Routine { single, strided, listed };

struct Matrices {
  cl_mem buffer;
  std::size_t offset = 0;
  std::size_t ld;
  /// CLBlast's arithmetic wraps, so a huge one steps backwards.
  std::size_t stride = 0;
  const std::size_t* offsets = nullptr;
  Transpose transpose = Transpose::kNo;
};

struct Call {
  Routine routine;
  gemmsmith_type type;
  Layout layout;
  std::size_t m, n, k;
  gemmsmith_scalar alpha{}, beta{};
  Matrices a, b, c;
  std::size_t count = 1;
  cl_command_queue queue;
  cl_event* event;
};

/// Whether `ld` is the distance between rows of the matrix as it is multiplied.
inline bool lies_by_rows(const Matrices& matrices, Layout layout) {
  return layout == (matrices.transpose == Transpose::kNo ? Layout::kRowMajor : Layout::kColMajor);
}

} // namespace gemmsmith::adapters
