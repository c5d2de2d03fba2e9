// A driver's threads do not survive fork, so a child that called it would wait for ever.
#pragma once

namespace gemmsmith::runtime {

/// To be called before the first use of a driver.
void watch_for_forks();

/// Whether this process is a copy of one that had used a driver.
bool is_forked();

/// Fails with Status::forked if it is.
void require_unforked();

} // namespace gemmsmith::runtime
