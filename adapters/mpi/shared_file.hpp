// A file that holds a dense matrix, of which each rank reads or writes its part through MPI-IO.
#pragma once

#include "adapters/mpi/distribution.hpp"

#include <mpi.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <string>

namespace gemmsmith::mpi {

/// Where a part lies in its file, which holds the matrix line after line.
struct Placement {
  Index start = 0; ///< of the values, in bytes
  int element_size = 0;
  Cyclic lines{}, places{}; ///< rows and columns in C order, and the reverse in Fortran's
};

/// Local indices along one axis.
struct Range {
  Index first = 0, count = 0;
};

/// A piece of a part, small enough for MPI's counts and for a buffer. It has whole lines of the
/// part, or lies within one, or is empty.
struct Slab {
  Range lines, places;
};

/// Collective. Visits the part slab by slab, equally often on all ranks, each time `together`.
void for_each_slab(const Placement& placement, const std::function<void(const Slab&)>& visit);

/// Its members are collective. No destructor closes it, since that would wait for ranks that may
/// never come.
class SharedFile {
 public:
  enum class Access : std::uint8_t { read, write };

  /// `name` is for messages.
  SharedFile(const std::string& path, Access access, const std::string& name);

  /// These two are for the visits of for_each_slab.
  void read(const Placement& placement, const Slab& slab, std::byte* values);
  void write(const Placement& placement, const Slab& slab, const std::byte* values);

  /// What was written is then on the disk.
  void close();

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  /// Restricts the file to the slab, and gives its size in bytes.
  int view(const Placement& placement, const Slab& slab);
  void check(int code) const;

  std::unique_ptr<std::FILE, Close> own_; ///< this rank's, apart from MPI's
  MPI_File file_ = MPI_FILE_NULL;
  Access access_;
  std::string failure_; ///< how a message begins
};

} // namespace gemmsmith::mpi
