#pragma once

#include "execute/streaming/copy_threads.hpp"
#include "execute/streaming/host_matrices.hpp"
#include "runtime/pool.hpp"

namespace gemmsmith::execute {

/// Moves host matrices to and from one device's buffers, through pinned memory: while one piece
/// crosses the bus, threads gather or scatter the next. An upload and a download may run at once.
class Link {
 public:
  /// Each direction has its own, so that neither waits for the other or for kernels.
  struct Queues {
    runtime::Queue up, down;
  };

  /// The largest transfer each way, in bytes.
  struct Needs {
    core::Index upload = 0, download = 0;
    /// Whether a download that fails must leave the host's matrices as they were.
    bool keeps_old_values = false;
  };

  struct Traffic {
    double bytes = 0, seconds = 0;
  };

  Link(const Queues& queues, runtime::Pool& pool, CopyThreads& threads, const Needs& needs);

  /// Both return finished. `start` is in bytes.
  void upload(const HostMatrices& matrices, cl_mem to, core::Index start);
  void download(const HostMatrices& matrices, cl_mem from, core::Index start);

  /// Of the uploads since this was last asked.
  Traffic take_traffic();

 private:
  const Queues* queues_;
  CopyThreads* threads_;
  bool keeps_old_values_;
  std::vector<runtime::Pool::Lease> pinned_;
  std::vector<std::byte> unpinned_; ///< where the driver will pin none
  std::span<std::byte> outgoing_, incoming_;
  Traffic traffic_;
};

} // namespace gemmsmith::execute
