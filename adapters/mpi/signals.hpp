// What a rank that is told to end leaves behind: nothing.
#pragma once

#include <string_view>

namespace gemmsmith::mpi {

/// From now on an interrupt removes `path`, which need not exist yet, and then ends the process.
/// Every rank should ask for this: when one is killed, the launcher interrupts the others.
void remove_on_interrupt(std::string_view path);

/// Removes that file now.
void remove_unfinished_file();

} // namespace gemmsmith::mpi
