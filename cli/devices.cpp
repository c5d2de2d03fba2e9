#include "runtime/devices.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace gemmsmith::cli {

int list_devices(const CommonOptions& common) {
  const std::vector<runtime::Device>& devices = runtime::all_devices();
  // The list comes first: it is what a user whose choice matches nothing needs to see.
  Json list = Json::array();
  for (std::size_t index = 0; index < devices.size(); ++index) {
    list.push_back({{"index", index}});
    list.back().update(to_json(devices[index].traits));
    if (!common.json) fmt::print("{:<4}{}", index, describe(devices[index].traits));
  }
  if (common.json) print_json(list);

  const std::size_t chosen = runtime::find_device(common.device);
  if (!common.json) fmt::print("Device {} is used unless --device names another.\n", chosen);
  if (devices.front().traits.is_cpu) {
    tell("no GPU was found; a Radeon under Mesa needs mesa-opencl-icd and RUSTICL_ENABLE=radeonsi");
  }
  return exit_done;
}

} // namespace gemmsmith::cli
