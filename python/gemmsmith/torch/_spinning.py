"""Keeps torch's idle threads off the cores while products go to the device.

After each operator, GNU OpenMP's workers spin for milliseconds on every core, which starves the
threads that feed the device. No call changes that, but its manual (see GOMP_SPINCOUNT) says that
they hardly spin while there are more of them than cores. Each thread that runs an operator gets
workers of its own, so a thread that then sleeps brings that about, until it ends.
"""

import contextlib
import os
import threading
import time

import torch

LASTING_SECONDS = 0.2
_ELEMENTS_FOR_WORKERS = 1 << 16
_MOST_SLEEPERS = 2

_deadline = 0.0
_sleepers: list[threading.Thread] = []


def quieten_workers() -> None:
    """For the next LASTING_SECONDS. Threads that race here at worst start a sleeper too many."""
    global _deadline, _sleepers
    _deadline = time.monotonic() + LASTING_SECONDS
    if _is_exiting() or any(sleeper.is_alive() for sleeper in _sleepers):
        return
    workers, cores = torch.get_num_threads() - 1, len(os.sched_getaffinity(0))
    needed = (cores - 1) // workers if workers > 0 else 0
    if needed > _MOST_SLEEPERS:  # most cores are free anyway
        return
    _sleepers = [threading.Thread(target=_sleep_with_workers) for _ in range(needed)]
    with contextlib.suppress(RuntimeError):  # the interpreter is ending, or has no thread to give
        for sleeper in _sleepers:
            sleeper.start()


def _sleep_with_workers() -> None:
    torch.ones(_ELEMENTS_FOR_WORKERS, dtype=torch.float32, device="cpu")
    while (left := _deadline - time.monotonic()) > 0 and not _is_exiting():
        time.sleep(left)


def _is_exiting() -> bool:
    """Python then waits for the sleepers, whose deadline a daemon could put off for ever."""
    return not threading.main_thread().is_alive()
