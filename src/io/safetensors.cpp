#include "io/safetensors.hpp"

#include "core/json.hpp"
#include "core/text.hpp"
#include "io/raw_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace gemmsmith::io {
namespace {

using core::refuse;
using Json = nlohmann::json;

constexpr std::size_t length_bytes = 8;
constexpr std::uint64_t largest_header = 100'000'000; // the format's own limit
constexpr std::size_t longest_shown_name = 200;

constexpr std::array<std::pair<std::string_view, Encoding>, 14> encodings{{
    {"BOOL", Encoding::boolean},
    {"I8", Encoding::i8},
    {"I16", Encoding::i16},
    {"I32", Encoding::i32},
    {"I64", Encoding::i64},
    {"U8", Encoding::u8},
    {"U16", Encoding::u16},
    {"U32", Encoding::u32},
    {"U64", Encoding::u64},
    {"F16", Encoding::f16},
    {"BF16", Encoding::bf16},
    {"F32", Encoding::f32},
    {"F64", Encoding::f64},
    {"C64", Encoding::c64},
}};

std::vector<Index> sizes_in(const Json& tensor, const char* key) {
  const Json& list = tensor.at(key);
  const auto is_size = [](const Json& entry) {
    return entry.is_number_unsigned() && std::in_range<Index>(entry.get<std::uint64_t>());
  };
  if (!list.is_array() || !std::ranges::all_of(list, is_size)) {
    refuse("its header has a '{}' that is not a list of sizes", key);
  }
  return list.get<std::vector<Index>>();
}

std::string listing(const Json& tensors) {
  std::string text;
  for (const auto& [name, tensor] : tensors.items()) {
    text += fmt::format("\n  {}  {} [{}]", core::excerpt(name, longest_shown_name),
                        core::excerpt(tensor.at("dtype").get<std::string>()),
                        fmt::join(sizes_in(tensor, "shape"), ", "));
  }
  return text.empty() ? " none" : text;
}

Matrix read_tensor(const Json& tensor, const Storage& data, const Workspace& workspace,
                   Notices& notices) {
  const auto dtype = tensor.at("dtype").get<std::string>();
  const auto* const known =
      std::ranges::find(encodings, dtype, [](auto entry) { return entry.first; });
  if (known == encodings.end()) {
    refuse("its dtype is {}, but must be F64, F32, F16, BF16, C64, an integer or BOOL",
           core::excerpt(dtype));
  }
  const RawArray array{.encoding = known->second, .shape = sizes_in(tensor, "shape")};
  const std::vector<Index> range = sizes_in(tensor, "data_offsets");
  if (range.size() != 2 || range[1] - range[0] != byte_size(array)) {
    refuse("its data_offsets do not span the {} bytes that its shape needs", byte_size(array));
  }
  return decode(array, data.after(static_cast<std::size_t>(range[0])), workspace, notices);
}

/// Whichever tensor is wanted, a download that stopped early should not pass for whole.
void check_complete(const Json& tensors, std::string_view data) {
  for (const Json& tensor : tensors) {
    for (const Index offset : sizes_in(tensor, "data_offsets")) {
      if (offset > std::ssize(data)) {
        refuse("it is truncated: its header claims at least {} bytes of data, but {} follow",
               offset, data.size());
      }
    }
  }
}

} // namespace

Matrix parse_safetensors(const Storage& file, const std::string& name, const Workspace& workspace,
                         Notices& notices) {
  std::string_view bytes = file.text();
  if (bytes.starts_with("version https://git-lfs")) {
    refuse("it is a Git LFS pointer, not the model; run git lfs pull");
  }
  if (bytes.size() < length_bytes) refuse("it is truncated: it ends within its header");
  const std::uint64_t header_size = little_endian_number(bytes.substr(0, length_bytes));
  bytes.remove_prefix(length_bytes);
  if (header_size > bytes.size()) {
    refuse("it is truncated or not safetensors: it claims a header of {} bytes, but {} follow",
           header_size, bytes.size());
  }
  if (header_size > largest_header) refuse("its header is past the format's limit of 100 MB");

  // A model has any number of tensors, which this kind of JSON finds in logarithmic time.
  core::check_outline(bytes.substr(0, header_size), {.members = largest_header});
  try {
    Json tensors = Json::parse(bytes.substr(0, header_size));
    if (!tensors.is_object()) refuse("its header is not a JSON object");
    tensors.erase("__metadata__");
    const Storage data = file.after(length_bytes + header_size);
    check_complete(tensors, data.text());
    if (name.empty()) refuse("add :NAME to choose one of its tensors:{}", listing(tensors));
    if (!tensors.contains(name)) refuse("it has no such tensor, only:{}", listing(tensors));
    return read_tensor(tensors.at(name), data, workspace, notices);
  } catch (const Json::exception& error) {
    refuse("its header is damaged: {}", core::excerpt(error.what(), longest_shown_name));
  }
}

} // namespace gemmsmith::io
