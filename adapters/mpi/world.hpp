// The ranks of the job, and how they agree to stop. Every rank must call the functions that are
// marked collective, here and in this folder's other headers.
#pragma once

#include "io/exit_status.hpp"

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::mpi {

using io::exit_done;

/// Thrown on all ranks at once, when one of them has said why.
struct Stopped : std::exception {
  explicit Stopped(int status) : exit_status(status) {}

  int exit_status;
};

int own_rank();
int rank_count();

/// Collective. This rank's number among those on its machine.
int local_rank();

std::string host_name();

/// Collective. The first rank's `text`.
std::string broadcast(std::string text);

/// Collective. Every rank's `text`, in their order.
std::vector<std::string> gather(const std::string& text);

/// Collective. Runs `step`, and ends when all have. If it throws on any, the lowest such rank says
/// why, and all throw Stopped.
void together(const std::function<void()>& step);

/// Collective. The same for a step that only the first rank takes.
void on_first_rank(const std::function<void()>& step);

/// Says why, and ends the job without waiting for the other ranks.
[[noreturn]] void abandon_job(const std::exception& error);

/// A line on standard error.
void tell(std::string_view message);

} // namespace gemmsmith::mpi
