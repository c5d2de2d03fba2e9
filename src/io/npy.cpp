#include "io/npy.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gemmsmith::io {
namespace {

using core::refuse;

constexpr std::size_t header_alignment = 64;

constexpr std::array<std::pair<std::string_view, Encoding>, 14> encodings{{
    {"b1", Encoding::boolean},
    {"i1", Encoding::i8},
    {"i2", Encoding::i16},
    {"i4", Encoding::i32},
    {"i8", Encoding::i64},
    {"u1", Encoding::u8},
    {"u2", Encoding::u16},
    {"u4", Encoding::u32},
    {"u8", Encoding::u64},
    {"f2", Encoding::f16},
    {"f4", Encoding::f32},
    {"f8", Encoding::f64},
    {"c8", Encoding::c64},
    {"c16", Encoding::c128},
}};

/// The header is a Python dict. This is its text from the start of one key's value on.
std::string_view value_of(std::string_view header, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const std::size_t at = header.find(fmt::format("{0}{1}{0}", quote, key));
    if (at == std::string_view::npos) continue;
    const std::string_view rest = core::trimmed(header.substr(at + key.size() + 2));
    if (rest.starts_with(':')) return core::trimmed(rest.substr(1));
  }
  refuse("its header has no '{}'", key);
}

void read_dtype(std::string_view value, RawArray& array) {
  const bool is_string = value.starts_with('\'') || value.starts_with('"');
  if (!is_string) refuse("it holds records, but must hold plain numbers");
  const std::string_view dtype = value.substr(1, value.find(value.front(), 1) - 1);

  std::string_view code = dtype;
  array.byte_order = std::endian::native;
  if (code.starts_with('<')) array.byte_order = std::endian::little;
  if (code.starts_with('>')) array.byte_order = std::endian::big;
  if (code.find_first_of("<>=|") == 0) code.remove_prefix(1);

  const auto* const known =
      std::ranges::find(encodings, code, [](auto entry) { return entry.first; });
  if (known == encodings.end()) {
    refuse("its dtype is '{}', but must be bool, an integer, or a real or complex float of up to "
           "64 bits a part",
           core::excerpt(dtype));
  }
  array.encoding = known->second;
}

std::vector<Index> read_shape(std::string_view value) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) {
    refuse("its header's shape is not a tuple");
  }
  auto parts = core::split(value.substr(1, close - 1), ',');
  if (core::trimmed(parts.back()).empty()) parts.pop_back();
  std::vector<Index> shape;
  for (std::string_view part : parts) {
    part = core::trimmed(part);
    if (part.ends_with('L')) part.remove_suffix(1); // as Python 2 wrote long integers
    const auto extent = core::parse_count(part);
    if (!extent) refuse("its header's shape has '{}', which is not a size", core::excerpt(part));
    shape.push_back(*extent);
  }
  return shape;
}

RawArray read_header(std::string_view header) {
  RawArray array;
  read_dtype(value_of(header, "descr"), array);
  array.shape = read_shape(value_of(header, "shape"));
  const std::string_view order = value_of(header, "fortran_order");
  array.column_major = order.starts_with("True");
  if (!array.column_major && !order.starts_with("False")) {
    refuse("its header's fortran_order is neither True nor False");
  }
  return array;
}

} // namespace

RawArray take_npy_header(std::string_view& bytes) {
  const auto take = [&bytes](std::size_t count) {
    if (count > bytes.size()) refuse("it is truncated: it ends within its header");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  if (take(npy_magic.size()) != npy_magic) refuse("it does not begin as a .npy file does");
  const std::uint64_t version = little_endian_number(take(2).substr(0, 1));
  if (version < 1 || version > 3) refuse("it is .npy version {}, but must be 1, 2 or 3", version);
  const std::uint64_t header_size = little_endian_number(take(version == 1 ? 2 : 4));
  if (header_size > largest_npy_dict) {
    refuse("its header claims {} bytes, past the limit of 1 MiB", header_size);
  }
  return read_header(take(header_size));
}

Matrix parse_npy(const Storage& file, const Workspace& workspace, Notices& notices) {
  std::string_view bytes = file.text();
  const RawArray array = take_npy_header(bytes);
  Matrix matrix = decode(array, file.after(file.bytes.size() - bytes.size()), workspace, notices);
  if (const Index extra = std::ssize(bytes) - byte_size(array); extra > 0) {
    notices.push_back(fmt::format("ignored {} bytes after the array", extra));
  }
  return matrix;
}

std::string npy_header(Type type, const Sizes& shape) {
  std::string dict = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 std::endian::native == std::endian::little ? '<' : '>',
                                 core::is_complex(type) ? 'c' : 'f', core::size_of(type),

                                 to_string(shape));
  const std::size_t preamble = npy_magic.size() + 4;
  dict.append(header_alignment - 1 - (preamble + dict.size()) % header_alignment, ' ');
  dict += '\n';
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(dict.size() % 256) +
         static_cast<char>(dict.size() / 256) + dict;
}

} // namespace gemmsmith::io
