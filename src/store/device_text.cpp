#include "store/device_text.hpp"

#include "core/json.hpp"
#include "store/names.hpp"

#include <bit>

namespace gemmsmith::store {
namespace {

using core::DeviceTraits;
using core::Index;
using core::Json;

template <class Value>
struct Trait {
  const char* key;
  Value DeviceTraits::* member;
  Index least = 0, most = 0;
};

// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Trait<std::string>, 6> names{
    {{"name", &DeviceTraits::name},
     {"vendor", &DeviceTraits::vendor},
     {"version", &DeviceTraits::version},
     {"driver", &DeviceTraits::driver},
     {"platform", &DeviceTraits::platform},
     {"platform_version", &DeviceTraits::platform_version}}};
constexpr std::array<Trait<int>, 5> counts{
    {{"compute_units", &DeviceTraits::compute_units, 1, 1 << 16},
     {"clock_mhz", &DeviceTraits::clock_mhz, 1, 1 << 20},
     {"f32_vector_width", &DeviceTraits::f32_vector_width, 1, 16},
     {"max_group_size", &DeviceTraits::max_group_size, 1, 1 << 16},
     {"matrix_version", &DeviceTraits::matrix_version, 0, 1000}}};
constexpr std::array<Trait<Index>, 3> sizes{
    {{"local_bytes", &DeviceTraits::local_bytes, 1, Index{1} << 40},
     {"global_bytes", &DeviceTraits::global_bytes, 1, Index{1} << 60},
     {"max_allocation_bytes", &DeviceTraits::max_allocation_bytes, 1, Index{1} << 60}}};
constexpr std::array<Trait<bool>, 4> flags{
    {{"is_cpu", &DeviceTraits::is_cpu},
     {"f64", &DeviceTraits::has_f64},
     {"f32_denormals", &DeviceTraits::has_f32_denormals},
     {"shares_host_memory", &DeviceTraits::shares_host_memory}}};
// NOLINTEND(modernize-use-designated-initializers)

Json to_json(const DeviceTraits& device) {
  Json json;
  const auto write = [&](const auto& traits) {
    for (const auto& trait : traits) json[trait.key] = device.*trait.member;
  };
  write(names);
  json["architecture"] = core::architecture(device.architecture).name;
  write(counts);
  write(sizes);
  write(flags);
  Json& features = json["features"] = Json::array();
  for (const core::Feature feature : device.features) features.push_back(core::name_of(feature));
  return json;
}

} // namespace

std::string device_text(const DeviceTraits& device) { return core::text_of(to_json(device)); }

DeviceTraits as_device(const Json& json) {
  const Json blank = to_json(DeviceTraits{});
  std::vector<std::string_view> keys;
  for (auto item = blank.begin(); item != blank.end(); ++item) keys.emplace_back(item.key());
  core::check_keys(json, "a device", keys);

  DeviceTraits device;
  const auto integer = [&json](const auto& trait) {
    return core::as_integer(core::member(json, trait.key), trait.key, trait.least, trait.most);
  };
  for (const auto& trait : names)
    device.*trait.member = core::as_text(core::member(json, trait.key), trait.key);
  for (const auto& trait : counts) device.*trait.member = static_cast<int>(integer(trait));
  for (const auto& trait : sizes) device.*trait.member = integer(trait);
  for (const auto& trait : flags)
    device.*trait.member = core::as_flag(core::member(json, trait.key), trait.key);
  if (!std::has_single_bit(static_cast<unsigned>(device.f32_vector_width))) {
    core::refuse("f32_vector_width is {}, but must be a power of two", device.f32_vector_width);
  }
  device.architecture =
      named(core::as_text(core::member(json, "architecture"), "architecture"), "architecture",
            core::all_architectures(), [](const core::Architecture& row) { return row.name; })
          .id;
  for (const Json& name : core::as_list(core::member(json, "features"), "features")) {
    device.features.insert(named(core::as_text(name, "a feature"), "a feature", core::all_features,
                                 [](core::Feature feature) { return core::name_of(feature); }));
  }
  return device;
}

DeviceTraits parse_device(std::string_view text) { return as_device(core::parse_json(text)); }

} // namespace gemmsmith::store
