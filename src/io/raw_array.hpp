// Arrays of binary numbers, as .npy and .safetensors files hold them.
#pragma once

#include "io/matrix.hpp"

#include <bit>
#include <cstdint>
#include <string_view>

namespace gemmsmith::io {

enum class Encoding : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128
};

struct RawArray {
  Encoding encoding = Encoding::f32;
  std::endian byte_order = std::endian::little;
  Sizes shape;
  bool column_major = false;
};

/// Refuses a size that overflows.
Index byte_size(const RawArray& array);

/// Floats keep their type, and everything else becomes f64. A stack is put in C order, though each
/// of its matrices may be column major. Refuses a
/// single number, and `bytes` that are too few.
Matrix decode(const RawArray& array, std::string_view bytes, Notices& notices);

/// The number that `bytes` spell, least significant first.
std::uint64_t little_endian_number(std::string_view bytes);

} // namespace gemmsmith::io
