// Preloaded, it gives the disk the faults that DISK_FAULTS names.
#define _GNU_SOURCE    // NOLINT(*-reserved-identifier,*-identifier-naming): for O_TMPFILE
#undef _FORTIFY_SOURCE // NOLINT(*-reserved-identifier): it would define open() itself
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_fault(const char* name) {
  const char* faults = getenv("DISK_FAULTS");
  if (faults == NULL) return false;
  return strstr(faults, name) != NULL;
}

static int failure(int error) {
  errno = error;
  return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if (is_unnamed && has_fault("no-unnamed-files")) return failure(EOPNOTSUPP);
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, path, flags, mode);
}

int msync(void* start, size_t size, int flags) {
  if (has_fault("full-when-flushed")) return failure(ENOSPC);
  if (has_fault("stops-when-flushed")) raise(SIGSTOP);
  return (int)syscall(SYS_msync, start, size, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
