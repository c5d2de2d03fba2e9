// Reading JSON that nobody vouches for. A refusal names the value, and says what was needed.
#pragma once

#include "core/arithmetic.hpp"
#include "core/error.hpp"

#include <nlohmann/json.hpp>

#include <span>
#include <string>
#include <string_view>

namespace gemmsmith::core {

using Json = nlohmann::ordered_json;

/// The parser's cost grows faster than the text with the depth, and with an object's members.
struct JsonLimits {
  std::size_t bytes = std::size_t{64} << 20U;
  std::size_t depth = 16, members = 64;
};

Json parse_json(std::string_view text, const JsonLimits& limits = {});

/// The part of parse_json that precedes the parser: the limits on depth and members, and whether
/// there is memory enough.
void check_outline(std::string_view text, const JsonLimits& limits);

/// With an indent of -1, one line. What is not UTF-8, as a file's name may be, is replaced.
std::string text_of(const Json& json, int indent = -1);

/// Fit for a message.
std::string shown(const Json& json);

/// Refuses a file whose "format" and "version" are not these. `what` is as in "a model".
void check_format(const Json& root, std::string_view what, std::string_view format, int version);

/// Refuses all but an object that has no other keys.
void check_keys(const Json& object, std::string_view what,
                const std::vector<std::string_view>& keys);

const Json& member(const Json& object, const char* key);

const Json::array_t& as_list(const Json& json, std::string_view what, std::size_t least = 0,
                             std::size_t most = 1'000'000);
Index as_integer(const Json& json, std::string_view what, Index least, Index most);
double as_number(const Json& json, std::string_view what, double least, double most);
bool as_flag(const Json& json, std::string_view what);
/// Without control characters, so that it may be printed.
const std::string& as_text(const Json& json, std::string_view what, std::size_t longest = 256);

/// Visits each item of `list`. A refusal says where it came from.
template <class Visit>
void for_each_of(const Json::array_t& list, std::string_view what, const Visit& visit) {
  for (std::size_t i = 0; i < list.size(); ++i) {
    try {
      visit(list[i]);
    } catch (const Error& error) {
      refuse("{}[{}]: {}", what, i, error.what());
    }
  }
}

/// The same for the list under `key`, if there is one.
template <class Visit>
void for_each_in(const Json& object, const char* key, const Visit& visit) {
  if (object.contains(key)) for_each_of(as_list(object.at(key), key), key, visit);
}

} // namespace gemmsmith::core
