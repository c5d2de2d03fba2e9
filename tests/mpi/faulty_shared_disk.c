// Preloaded, it gives MPI-IO the fault that SHARED_DISK_FAULT names, on b.npy or the output.
#define _GNU_SOURCE    // NOLINT(*-reserved-identifier,*-identifier-naming): for syscall
#undef _FORTIFY_SOURCE // NOLINT(*-reserved-identifier): it would define pread() itself
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool strikes(const char* fault, int descriptor, const char* part_of_name) {
  const char* const wanted = getenv("SHARED_DISK_FAULT");
  if (wanted == NULL || strcmp(wanted, fault) != 0) return false;
  char entry[32];
  char target[PATH_MAX] = {0};
  snprintf(entry, sizeof entry, "/proc/self/fd/%d", descriptor);
  if (readlink(entry, target, sizeof target - 1) < 0) return false;
  return strstr(target, part_of_name) != NULL;
}

static int failure(int error) {
  errno = error;
  return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pread(int descriptor, void* bytes, size_t count, off_t offset) {
  if (strikes("read-fails", descriptor, "/b.npy")) return failure(EIO);
  if (strikes("cut-short", descriptor, "/b.npy") && truncate("b.npy", offset) != 0) return -1;
  return syscall(SYS_pread64, descriptor, bytes, count, offset);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  const char* const output = "/.gemmsmith-unfinished-";
  if (strikes("write-fails", descriptor, output)) return failure(EIO);
  if (strikes("write-kills", descriptor, output)) raise(SIGKILL);
  while (strikes("write-hangs", descriptor, output)) pause();
  return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
