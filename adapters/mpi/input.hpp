// Reading a .npy matrix that all ranks can see.
#pragma once

#include "adapters/mpi/distribution.hpp"
#include "io/raw_array.hpp"

#include <string>

namespace gemmsmith::mpi {

struct Input {
  std::string path;
  io::RawArray array{}; ///< of two dimensions
  Index start = 0;      ///< of the values, in bytes
  bool is_transposed = false;

  /// These two are after any transposition.
  [[nodiscard]] Index rows() const { return array.shape[is_transposed ? 1 : 0]; }
  [[nodiscard]] Index cols() const { return array.shape[is_transposed ? 0 : 1]; }
};

/// Collective. Reads the header, and stops the job unless every rank finds the same matrix there.
Input open_input(const std::string& path, bool is_transposed);

/// Collective. Fills `part`, in its own type and order whatever the file's.
void read(const Input& input, Part& part);

} // namespace gemmsmith::mpi
