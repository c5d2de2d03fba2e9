#include "adapters/mpi/multiply.hpp"
#include "adapters/mpi/world.hpp"

#include <mpi.h>

#include <cstdlib>

namespace gemmsmith::mpi {
namespace {

int run(int argc, const char* const* argv) {
  try {
    std::optional<Options> options;
    together([&] { options = parse_options(argc, argv); });
    if (!options) return exit_done;
    const Report report = multiply(*options);
    on_first_rank([&] { print(report, *options); });
    return exit_done;
  } catch (const Stopped& stopped) {
    return stopped.exit_status;
  } catch (const std::exception& error) {
    abandon_job(error);
  }
}

} // namespace
} // namespace gemmsmith::mpi

int main(int argc, char** argv) {
  // Open MPI 4's own MPI-IO reports success after a read or a write has failed. ROMIO does not.
  ::setenv("OMPI_MCA_io_ompio_priority", "1", /*overwrite=*/0);
  // Drivers have threads of their own, which never call MPI.
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const int status = gemmsmith::mpi::run(argc, argv);
  MPI_Finalize();
  return status;
}
