#include "cli/workshop.hpp"

#include "io/child_process.hpp"
#include "runtime/devices.hpp"
#include "tune/interrupt.hpp"

namespace gemmsmith::cli {
namespace {

const core::DeviceTraits& traits_of(std::size_t device_index) {
  return runtime::all_devices().at(device_index).traits;
}

tune::WorkerPool::Options pool_options(std::size_t device_index, const MeasuringOptions& options) {
  return {.command = {io::own_program(), worker_command, "--device", std::to_string(device_index)},
          .compilers = options.jobs.value_or(tune::usual_compilers(traits_of(device_index))),
          .patience = io::parse_duration("--patience", options.patience)};
}

} // namespace

std::optional<Seconds> time_of(const MeasuringOptions& options) {
  if (!options.time) return std::nullopt;
  return io::parse_duration("--time", *options.time);
}

std::filesystem::path required_data_folder() {
  std::filesystem::path folder = store::data_folder();
  if (folder.empty()) core::refuse("there is nowhere to keep measurements: set GEMMSMITH_DATA_DIR");
  return folder;
}

Workshop::Workshop(std::size_t device_index, const MeasuringOptions& options)
    : pool_(traits_of(device_index), pool_options(device_index, options)),
      store_(required_data_folder()),
      ledger_(traits_of(device_index), pool_, store_, options.fresh) {
  tune::catch_interrupts();
}

Workshop::~Workshop() { tune::release_interrupts(); }

} // namespace gemmsmith::cli
