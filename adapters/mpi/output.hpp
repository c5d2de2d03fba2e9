#pragma once

#include "adapters/mpi/distribution.hpp"
#include "core/atomic_file.hpp"

#include <memory>
#include <string>

namespace gemmsmith::mpi {

/// A .npy file that all ranks write, and that lands whole or not at all. Its members are
/// collective.
class Output {
 public:
  /// Takes the space for the matrix that `part` is of, so that a bad name or a full disk stops the
  /// job before the work.
  Output(std::string path, const Part& part);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void commit(const Part& part);

 private:
  std::string path_, header_;
  std::string unfinished_;                 ///< the name by which the ranks open it
  std::unique_ptr<core::AtomicFile> file_; ///< on the first rank
};

} // namespace gemmsmith::mpi
