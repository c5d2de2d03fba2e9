#include "store/crossovers.hpp"

#include "store/names.hpp"

#include <nlohmann/json.hpp>

namespace gemmsmith::store {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view format = "gemmsmith crossovers";
constexpr int version = 1;

plan::Crossover read_crossover(const Json& json) {
  const auto name_of = [](auto value) { return core::name_of(value); };
  const Json& side = json.at("side");
  if (!side.is_number_integer() || side < 2 || side > core::max_extent) {
    core::refuse("a side must be a whole number from 2 to 2^40");
  }
  return {.type = named(json.at("dtype").get<std::string>(), "a dtype", core::all_types, name_of),
          .accuracy = named(json.at("accuracy").get<std::string>(), "an accuracy",
                            core::all_accuracies, name_of),
          .side = side.get<core::Index>()};
}

} // namespace

std::string crossovers_text(std::span<const plan::Crossover> crossovers) {
  Json rows = Json::array();
  for (const auto& [type, accuracy, side] : crossovers) {
    rows.push_back(
        {{"dtype", core::name_of(type)}, {"accuracy", core::name_of(accuracy)}, {"side", side}});
  }
  return Json{{"format", format}, {"version", version}, {"strassen", rows}}.dump(2) + '\n';
}

std::vector<plan::Crossover> parse_crossovers(std::string_view text) {
  if (text.size() > most_crossovers_bytes) core::refuse("it is past the limit of 64 KiB");
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != format || json.at("version") != version) {
      core::refuse("it is not '{}' in version {}", format, version);
    }
    std::vector<plan::Crossover> crossovers;
    for (const Json& row : json.at("strassen")) crossovers.push_back(read_crossover(row));
    return crossovers;
  } catch (const Json::exception& error) {
    core::refuse("these are no crossovers: {}", core::excerpt(error.what()));
  }
}

} // namespace gemmsmith::store
