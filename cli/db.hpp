// The commands that show and share the store of measurements.
#pragma once

#include "cli/commands.hpp"
#include "store/records.hpp"

#include <string>
#include <vector>

namespace gemmsmith::cli {

struct DbOptions {
  std::string output; ///< standard output if empty
  bool winners_only = false;
  std::vector<std::string> inputs;
};

int list_store(const CommonOptions& common);
int export_store(const CommonOptions& common, const DbOptions& options);
int import_to_store(const CommonOptions& common, const DbOptions& options);

/// Looking makes no store.
store::Records stored_records(bool winners_only);

/// As in "1 winner and 240 measurements".
std::string describe(const store::Records& records);

store::Records read_export(const std::string& path);

/// For a file that lands by rename, which would replace whatever has its name.
void check_destination(const std::string& path);

} // namespace gemmsmith::cli
