// What tune and train both set up before they time anything.
#pragma once

#include "cli/commands.hpp"
#include "io/option_text.hpp"
#include "tune/ledger.hpp"
#include "tune/worker_pool.hpp"

namespace gemmsmith::cli {

using io::Seconds;

std::optional<Seconds> time_of(const MeasuringOptions& options);

/// Refuses to go on where there is none.
std::filesystem::path required_data_folder();

/// A device's workers, and the store that their findings go to. While it lives, Ctrl-C throws.
class Workshop {
 public:
  Workshop(std::size_t device_index, const MeasuringOptions& options);
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  [[nodiscard]] store::Store& store() { return store_; }
  [[nodiscard]] tune::Ledger& ledger() { return ledger_; }

 private:
  tune::WorkerPool pool_;
  store::Store store_;
  tune::Ledger ledger_;
};

} // namespace gemmsmith::cli
