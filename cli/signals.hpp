// How a command that maps files ends on a signal: at once, and leaving nothing behind.
#pragma once

#include <functional>
#include <string>

namespace gemmsmith::cli {

/// From now on a file's size limit is an error of the write that meets it, and a fault in a mapped
/// file ends the process with a message and exit_failed. Drivers that compile with LLVM put in
/// handlers of their own, so call this again once they are loaded.
void handle_signals();

/// `create` returns the name of a file that it has made or may make. A signal that ends the process
/// removes that file first. Call it once, before there are other threads.
void remove_on_signal(const std::function<std::string()>& create);

} // namespace gemmsmith::cli
