#include "io/raw_array.hpp"

#include "core/error.hpp"
#include "gemmsmith/view.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace gemmsmith::io {
namespace {

/// Elements: enough to fill a page, and few enough that a cache line for each stays in the cache.
constexpr Index longest_run = 1024;

template <class Value>
using Decoded = std::conditional_t<Element<Value>, Value, double>;

template <class Value>
constexpr auto plain = [](Value value) { return value; };

/// Calls `use` with the type that an element is stored as, and a function that gives its value.
template <class Use>
auto with_encoding(Encoding encoding, const Use& use) {
  using enum Encoding;
  switch (encoding) {
    case boolean: return use(std::uint8_t{}, [](std::uint8_t byte) { return byte != 0 ? 1 : 0; });
    case i8: return use(std::int8_t{}, plain<std::int8_t>);
    case i16: return use(std::int16_t{}, plain<std::int16_t>);
    case i32: return use(std::int32_t{}, plain<std::int32_t>);
    case i64: return use(std::int64_t{}, plain<std::int64_t>);
    case u8: return use(std::uint8_t{}, plain<std::uint8_t>);
    case u16: return use(std::uint16_t{}, plain<std::uint16_t>);
    case u32: return use(std::uint32_t{}, plain<std::uint32_t>);
    case u64: return use(std::uint64_t{}, plain<std::uint64_t>);
    case f16: return use(Float16{}, plain<Float16>);
    case bf16: return use(BFloat16{}, plain<BFloat16>);
    case f32: return use(float{}, plain<float>);
    case c64: return use(std::complex<float>{}, plain<std::complex<float>>);
    case c128: return use(std::complex<double>{}, plain<std::complex<double>>);
    case f64: break;
  }
  return use(double{}, plain<double>);
}

template <class Stored>
Stored load(const char* from, bool swapped) {
  std::array<char, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), from, bytes.size());
  if (swapped) std::ranges::reverse(bytes);
  const auto stored = std::bit_cast<Stored>(bytes);
  if constexpr (requires { stored.imag(); }) {
    if (swapped) return {stored.imag(), stored.real()};
  }
  return stored;
}

/// Where in C order the item is that Fortran order has at `position`.
Index place_in_c_order(Index position, const Sizes& sizes) {
  Index place = 0;
  for (const Index size : sizes) {
    place = place * size + position % size;
    position /= size;
  }
  return place;
}

/// Sets every element of `matrix` to `value_at` its position in the file. There the matrices of a
/// stack of the shape `interleaved` alternate element by element, as Fortran order has them. Taking
/// a run from each in turn passes over the file once.
template <class Value, class ValueAt>
void fill(const Matrix& matrix, const Sizes& interleaved, const Progress& progress,
          const ValueAt& value_at) {
  const Index count = element_count(matrix);
  if (count == 0) return;
  const Index matrices = count_of(interleaved).value_or(1);
  const Index each = count / matrices;
  auto* const values = reinterpret_cast<Value*>(matrix.values.bytes.data());
  for (Index first = 0, done = 0; first < each; first += longest_run) {
    const Index end = std::min(first + longest_run, each);
    for (Index which = 0; which < matrices; ++which) {
      Value* const to = values + place_in_c_order(which, interleaved) * each;
      for (Index at = first; at < end; ++at) to[at] = value_at(at * matrices + which);
      done += end - first;
      progress(static_cast<double>(done) / static_cast<double>(count));
    }
  }
}

} // namespace

Index byte_size(const RawArray& array) {
  Index bytes =
      with_encoding(array.encoding, [](auto stored, auto) { return Index{sizeof stored}; });
  for (const Index extent : array.shape) {
    const auto product = core::checked_multiply_add(bytes, extent);
    if (!product) core::refuse("its header claims a shape whose size overflows");
    bytes = *product;
  }
  return bytes;
}

void check_complete(const RawArray& array, Index present) {
  if (const Index needed = byte_size(array); needed > present) {
    core::refuse("it is truncated: its header claims a shape of {}, or {} bytes, but {} follow",
                 to_string(array.shape), needed, present);
  }
}

Type decoded_type(Encoding encoding) {
  return with_encoding(encoding, [](auto stored, auto value_of) {
    return type_of<Decoded<decltype(value_of(stored))>>;
  });
}

Matrix decode(const RawArray& array, const Storage& data, const Workspace& workspace,
              Notices& notices) {
  const std::string_view bytes = data.text();
  const Sizes& shape = array.shape;
  if (shape.empty() || shape.size() > most_dimensions) {
    core::refuse("it has {} dimensions, but must have from 1 to {}", shape.size(), most_dimensions);
  }
  check_complete(array, std::ssize(bytes));

  const bool swapped = array.byte_order != std::endian::native;
  const bool is_interleaved = array.column_major && shape.size() > 2;
  Matrix matrix = with_encoding(array.encoding, [&]<class Stored>(Stored, auto value_of) {
    using Value = decltype(value_of(Stored{}));
    using Real = Decoded<Value>;
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(Stored) == 0;
    if (std::is_same_v<Stored, Real> && is_aligned && !swapped && !is_interleaved) {
      return array_in(data, type_of<Real>, shape);
    }
    Matrix decoded = make_array(type_of<Real>, shape, workspace.folder);
    bool rounded = false;
    fill<Real>(decoded, is_interleaved ? decoded.stack : Sizes{}, workspace.progress,
               [&](Index at) {
                 const Value value =
                     value_of(load<Stored>(bytes.data() + at * Index{sizeof(Stored)}, swapped));
                 const auto real = static_cast<Real>(value);
                 if constexpr (std::is_integral_v<Value> && sizeof(Value) == 8) {
                   rounded = rounded || static_cast<long double>(value) != real;
                 }
                 return real;
               });
    if (rounded) notices.emplace_back("integers beyond 2^53 were rounded to f64");
    return decoded;
  });
  matrix.layout = core::dense_operand(matrix.layout.rows, matrix.layout.cols, array.column_major);
  return matrix;
}

std::uint64_t little_endian_number(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    number |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return number;
}

} // namespace gemmsmith::io
