#include "core/json.hpp"

#include "core/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace gemmsmith::core {
namespace {

/// Terminals obey the control characters from U+0080 to U+009F too.
bool is_printable(std::string_view utf8) {
  unsigned char before = 0;
  return std::ranges::none_of(utf8, [&before](unsigned char byte) {
    const bool follows_c2 = std::exchange(before, byte) == 0xc2;
    return byte < ' ' || byte == 0x7f || (follows_c2 && byte < 0xa0);
  });
}

} // namespace

void check_outline(std::string_view text, const JsonLimits& limits) {
  std::vector<std::size_t> members{0};
  std::size_t marks = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{' || c == ',' || c == ':')) ++marks;
    if (in_string) {
      if (c == '\\') ++at;
    } else if (c == '[' || c == '{') {
      if (members.size() > limits.depth)
        refuse("it nests deeper than the limit of {}", limits.depth);
      members.push_back(0);
    } else if ((c == ']' || c == '}') && members.size() > 1) {
      members.pop_back();
    } else if (c == ':' && members.size() > 1 && ++members.back() > limits.members) {
      refuse("an object in it has more than the limit of {} keys", limits.members);
    }
  }
  // A JSON value allocates as it is destroyed, so running out in mid-parse would end the process.
  constexpr std::size_t most_bytes_for_a_mark = 100;
  ::operator delete(::operator new(most_bytes_for_a_mark * marks + 4 * text.size()));
}

Json parse_json(std::string_view text, const JsonLimits& limits) {
  if (text.size() > limits.bytes)
    refuse("it is past the limit of {}", format_byte_size(static_cast<Index>(limits.bytes)));
  // The parser would take a NUL for the end of the text.
  if (text.find('\0') != std::string_view::npos) refuse("it is not JSON, nor any text");
  check_outline(text, limits);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    refuse("it is not JSON: {}", excerpt(what.substr(what.find(' ') + 1), 160));
  }
}

std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string shown(const Json& json) {
  return excerpt(json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

void check_format(const Json& root, std::string_view what, std::string_view format, int version) {
  if (!root.contains("format") || root.at("format") != std::string(format))
    refuse("it is not {}", what);
  const Index found = as_integer(member(root, "version"), "version", 1, Index{1} << 40);
  if (found != version) {
    refuse("it has version {} of the format, but this gemmsmith reads version {}", found, version);
  }
}

void check_keys(const Json& object, std::string_view what,
                const std::vector<std::string_view>& keys) {
  if (!object.is_object()) refuse("{} is {}, but must be an object", what, shown(object));
  for (const auto& item : object.items()) {
    if (std::ranges::count(keys, item.key()) > 0) continue;
    refuse("{} has the key {}, but may have only {}", what, shown(item.key()),
           fmt::join(keys, ", "));
  }
}

const Json& member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) refuse("{} is missing", key);
  return *found;
}

const Json::array_t& as_list(const Json& json, std::string_view what, std::size_t least,
                             std::size_t most) {
  if (!json.is_array() || json.size() < least || json.size() > most) {
    refuse("{} is {}, but must be a list of {} values", what, shown(json),
           least == most ? std::to_string(most) : fmt::format("{} to {}", least, most));
  }
  return json.get_ref<const Json::array_t&>();
}

Index as_integer(const Json& json, std::string_view what, Index least, Index most) {
  const bool is_index = json.is_number_unsigned() ? std::in_range<Index>(json.get<std::uint64_t>())
                                                  : json.is_number_integer();
  if (!is_index || json.get<Index>() < least || json.get<Index>() > most) {
    refuse("{} is {}, but must be a whole number from {} to {}", what, shown(json), least, most);
  }
  return json.get<Index>();
}

double as_number(const Json& json, std::string_view what, double least, double most) {
  if (!json.is_number() || json.get<double>() < least || json.get<double>() > most) {
    refuse("{} is {}, but must be a number from {:g} to {:g}", what, shown(json), least, most);
  }
  return json.get<double>();
}

bool as_flag(const Json& json, std::string_view what) {
  if (!json.is_boolean()) refuse("{} is {}, but must be true or false", what, shown(json));
  return json.get<bool>();
}

const std::string& as_text(const Json& json, std::string_view what, std::size_t longest) {
  const auto* const text = json.get_ptr<const std::string*>();
  if (text == nullptr || text->size() > longest || !is_printable(*text)) {
    refuse("{} is {}, but must be printable text of at most {} bytes", what, shown(json), longest);
  }
  return *text;
}

} // namespace gemmsmith::core
