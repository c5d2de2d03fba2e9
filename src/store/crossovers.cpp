#include "store/crossovers.hpp"

#include "core/json.hpp"
#include "store/names.hpp"

namespace gemmsmith::store {
namespace {

using core::Json;

constexpr std::string_view format = "gemmsmith crossovers";
constexpr int version = 1;

plan::Crossover read_crossover(const Json& json) {
  const auto name_of = [](auto value) { return core::name_of(value); };
  const auto text = [&json](const char* key) {
    return core::as_text(core::member(json, key), key);
  };
  return {.type = named(text("dtype"), "dtype", core::all_types, name_of),
          .accuracy = named(text("accuracy"), "accuracy", core::all_accuracies, name_of),
          .side = core::as_integer(core::member(json, "side"), "side", 2, core::max_extent)};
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
  const Json json = core::parse_json(text, {.bytes = most_crossovers_bytes});
  core::check_format(json, "a file of crossovers", format, version);
  std::vector<plan::Crossover> crossovers;
  core::for_each_of(core::as_list(core::member(json, "strassen"), "strassen"), "strassen",
                    [&](const Json& row) { crossovers.push_back(read_crossover(row)); });
  return crossovers;
}

} // namespace gemmsmith::store
