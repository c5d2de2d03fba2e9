// What the command says when it is done.
#pragma once

#include "adapters/mpi/options.hpp"

#include <string>
#include <vector>

namespace gemmsmith::mpi {

struct Report {
  core::Shape shape{};
  Type type = Type::f32;
  Grid grid{};
  /// Each step ends when its slowest rank does.
  double start_seconds = 0, read_seconds = 0, multiply_seconds = 0, write_seconds = 0;
  std::vector<std::string> hosts{}, devices{}; ///< by rank
};

/// As JSON on standard output, or as a line on standard error.
void print(const Report& report, const Options& options);

} // namespace gemmsmith::mpi
