#include "io/raw_array.hpp"

#include "core/error.hpp"
#include "gemmsmith/view.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace gemmsmith::io {
namespace {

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

/// In Fortran order the matrices of a stack are interleaved, element by element. This gathers each,
/// column by column.
template <class Value>
void gather_matrices(std::vector<Value>& values, Sizes stack) {
  std::ranges::reverse(stack);
  Axes axes = dense_axes(stack);
  std::ranges::reverse(axes);
  const std::vector<Index> starts = offsets_of(axes);
  std::vector<Value> gathered;
  gathered.reserve(values.size());
  for (const Index start : starts) {
    for (auto at = static_cast<std::size_t>(start); at < values.size(); at += starts.size()) {
      gathered.push_back(values[at]);
    }
  }
  values = std::move(gathered);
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

Matrix decode(const RawArray& array, std::string_view bytes, Notices& notices) {
  const Sizes& shape = array.shape;
  if (shape.empty() || shape.size() > most_dimensions) {
    core::refuse("it has {} dimensions, but must have from 1 to {}", shape.size(), most_dimensions);
  }
  if (const Index needed = byte_size(array); needed > std::ssize(bytes)) {
    core::refuse("it is truncated: its header claims a shape of {}, or {} bytes, but {} follow",
                 to_string(shape), needed, bytes.size());
  }

  const bool swapped = array.byte_order != std::endian::native;
  Matrix matrix = with_encoding(array.encoding, [&]<class Stored>(Stored, auto value_of) {
    using Value = decltype(value_of(Stored{}));
    using Real = std::conditional_t<Element<Value>, Value, double>;
    Matrix decoded = make_array(type_of<Real>, shape);
    auto& values = std::get<std::vector<Real>>(decoded.values);
    bool rounded = false;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Value value = value_of(load<Stored>(bytes.data() + i * sizeof(Stored), swapped));
      values[i] = static_cast<Real>(value);
      if constexpr (std::is_integral_v<Value> && sizeof(Value) == 8) {
        rounded = rounded || static_cast<long double>(value) != values[i];
      }
    }
    if (rounded) notices.emplace_back("integers beyond 2^53 were rounded to f64");
    if (array.column_major && !decoded.stack.empty() && !values.empty()) {
      gather_matrices(values, decoded.stack);
    }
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
