#include "adapters/mpi/world.hpp"

#include "adapters/mpi/signals.hpp"
#include "core/stopwatch.hpp"
#include "gemmsmith/types.hpp"

#include <mpi.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <numeric>

namespace gemmsmith::mpi {
namespace {

/// A rank that fails within a collective call of MPI's can leave the others there for good. It
/// waits this long for them, twice.
constexpr double patience_seconds = 5;

/// Laid out as MPI_2INT, so that MPI_MINLOC finds the lowest rank and keeps its status.
struct Failure {
  int rank, exit_status;
};

void tell_failure(const std::exception& error) {
  const std::string cause =
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
  tell(own_rank() == 0
           ? cause
           : "rank " + std::to_string(own_rank()) + " on " + host_name() + ": " + cause);
}

bool ends_in_time(MPI_Request& request) {
  int has_ended = 0;
  for (const core::Stopwatch waiting; has_ended == 0 && waiting.seconds() < patience_seconds;)
    MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
  return has_ended != 0;
}

/// Ends the job, unless `agreement` comes after all or a lower rank is about to end it.
void stop_waiting(MPI_Request& agreement, const std::exception& error) {
  for (int rank = own_rank() + 1; rank < rank_count(); ++rank) {
    MPI_Request notice = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &notice);
    MPI_Request_free(&notice);
  }
  if (ends_in_time(agreement)) return;
  int has_notice = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_notice, MPI_STATUS_IGNORE);
  if (has_notice == 0) abandon_job(error);
}

/// `error` is this rank's, or null.
Failure lowest_failure(const std::exception* error) {
  Failure failure{.rank = error != nullptr ? own_rank() : rank_count(),
                  .exit_status = error != nullptr ? io::exit_status(*error) : exit_done};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &failure, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD, &request);
  if (error != nullptr && !ends_in_time(request)) stop_waiting(request, *error);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return failure;
}

} // namespace

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int rank_count() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

int local_rank() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int rank = 0;
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_free(&machine);
  return rank;
}

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

std::string broadcast(std::string text) {
  auto size = static_cast<int>(text.size());
  MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
  text.resize(static_cast<std::size_t>(size));
  MPI_Bcast(text.data(), size, MPI_CHAR, 0, MPI_COMM_WORLD);
  return text;
}

std::vector<std::string> gather(const std::string& text) {
  const auto size = static_cast<int>(text.size());
  std::vector<int> sizes(static_cast<std::size_t>(rank_count())), starts(sizes.size() + 1);
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  std::string joined(static_cast<std::size_t>(starts.back()), '\0');
  MPI_Allgatherv(text.data(), size, MPI_CHAR, joined.data(), sizes.data(), starts.data(), MPI_CHAR,
                 MPI_COMM_WORLD);
  std::vector<std::string> texts(sizes.size());
  for (std::size_t rank = 0; rank < texts.size(); ++rank)
    texts[rank].assign(joined.begin() + starts[rank], joined.begin() + starts[rank + 1]);
  return texts;
}

void together(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    const Failure failure = lowest_failure(&error);
    if (failure.rank == own_rank()) tell_failure(error);
    throw Stopped{failure.exit_status};
  }
  if (const int status = lowest_failure(nullptr).exit_status; status != exit_done)
    throw Stopped{status};
}

void on_first_rank(const std::function<void()>& step) {
  together([&step] {
    if (own_rank() == 0) step();
  });
}

void abandon_job(const std::exception& error) {
  tell_failure(error);
  remove_unfinished_file();
  MPI_Abort(MPI_COMM_WORLD, io::exit_status(error));
  std::abort();
}

void tell(std::string_view message) {
  std::fprintf(stderr, "gemmsmith-mpi: %.*s\n", static_cast<int>(message.size()), message.data());
}

} // namespace gemmsmith::mpi
