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

/// Refuses an array of which only `present` bytes follow its header, if those are too few.
void check_complete(const RawArray& array, Index present);

/// Floats keep their type, and everything else becomes f64.
Type decoded_type(Encoding encoding);

/// The values take their decoded_type. A stack is put in C order, though each of its matrices may
/// be column major. Where that changes nothing, the matrix lies in `data` itself. Refuses a single
/// number, and `data` that is too short.
Matrix decode(const RawArray& array, const Storage& data, const Workspace& workspace,
              Notices& notices);

/// The number that `bytes` spell, least significant first.
std::uint64_t little_endian_number(std::string_view bytes);

} // namespace gemmsmith::io
