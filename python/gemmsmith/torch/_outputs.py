"""Memory for large results that is used again.

malloc returns large blocks to the system, so each fresh result would fault once for every page.
That can take longer than the product and its transfers together.
"""

import contextlib
import math
import mmap
import weakref
from collections import deque

import numpy as np
import torch
from torch import Tensor

HUGE_PAGE_BYTES = 2 << 20
MOST_IDLE_BYTES = 512 << 20


class Outputs:
    """Takes no lock, since a block may come back in any thread and between any two statements."""

    def __init__(self) -> None:
        self._idle: deque[mmap.mmap] = deque()

    def empty(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        size = math.prod(shape) * dtype.itemsize
        if size < HUGE_PAGE_BYTES:
            return torch.empty(shape, dtype=dtype, device="cpu")
        block = self._take(size + -size % HUGE_PAGE_BYTES)
        # The storage owns the lease, which therefore outlives every view of the result.
        lease = np.frombuffer(block, np.uint8, size)
        weakref.finalize(lease, _give_back, weakref.ref(self), block).atexit = False
        return torch.frombuffer(lease, dtype=dtype).view(shape)

    def clear(self) -> None:
        self._idle.clear()

    def keep(self, block: mmap.mmap) -> None:
        self._idle.appendleft(block)
        with contextlib.suppress(IndexError):
            while sum(map(len, self._idle.copy())) > MOST_IDLE_BYTES:
                self._idle.pop()

    def _take(self, size: int) -> mmap.mmap:
        for block in self._idle.copy():
            if len(block) == size:
                with contextlib.suppress(ValueError):  # another thread took it first
                    self._idle.remove(block)
                    return block
        block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):  # a kernel without huge pages
            block.madvise(mmap.MADV_HUGEPAGE)
        return block


def _give_back(owner: "weakref.ref[Outputs]", block: mmap.mmap) -> None:
    if outputs := owner():
        outputs.keep(block)
