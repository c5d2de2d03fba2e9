// The command line's grammar.
#pragma once

#include "adapters/mpi/distribution.hpp"

#include <complex>
#include <optional>
#include <string>

namespace gemmsmith::mpi {

struct Options {
  std::string a, b, output;
  std::optional<std::string> c;
  bool trans_a = false, trans_b = false;
  std::complex<double> alpha = 1, beta = 0;
  std::optional<Type> type;
  Accuracy accuracy = Accuracy::full;
  std::string device;
  std::optional<Grid> grid;
  bool json = false;
};

/// Nothing if they ask for help or the version, which the first rank then prints. Refuses mistakes.
std::optional<Options> parse_options(int argc, const char* const* argv);

} // namespace gemmsmith::mpi
