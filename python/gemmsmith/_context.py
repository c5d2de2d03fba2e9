"""Contexts, and the shared one for each choice of device."""

import functools
import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard
from weakref import WeakValueDictionary

from . import _native

if TYPE_CHECKING:
    import pyopencl


class Queue(Protocol):
    """A `pyopencl.CommandQueue`."""

    @property
    def int_ptr(self) -> int: ...
    def __hash__(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class MemoryUse:
    """What a context has allocated for its own use on one device. Arrays are not counted."""

    bytes: int  # on the device now, in use or kept for later calls
    peak_bytes: int  # the most that was there at once, since the last trim
    pinned_bytes: int  # on the host now, for transfers
    allocations: int  # of either kind, since the context was made


class Context:
    """One or more devices, with the kernels, plans and memory made for them.

    Most programs need none of their own: see `get_context`. Threads may share one.

    Args:
        device: An index, "gpu", "cpu", "gpu:1", part of a name, a list of those with commas,
            "all", or a PyOpenCL queue. By default GEMMSMITH_DEVICE, else the best.
        memory_limit: The most bytes to use on each device, beside arrays and prepared operands.
        reproducible: Ignore what was tuned on this machine, so that results keep their bits.
        shares: For each device, a number to which its part of every product is proportional.
    """

    def __init__(
        self,
        device: int | str | Queue | None = None,
        *,
        memory_limit: int | None = None,
        reproducible: bool = False,
        shares: Sequence[float] | None = None,
    ) -> None:
        if memory_limit is not None and not 0 < operator.index(memory_limit) < 2**63:
            raise ValueError(f"memory_limit is {memory_limit}, but must be from 1 to 2^63 bytes")
        queue = _in_order(device) if _is_queue(device) else None
        self._engine = _native.Engine(
            _name_of(device) if queue is None else "",
            0 if queue is None else queue.int_ptr,
            operator.index(memory_limit or 0),
            bool(reproducible),
            [] if shares is None else [float(share) for share in shares],
        )
        self._product_count = 0
        self._device = device  # so that no other queue can get the address of this one

    @property
    def device_names(self) -> tuple[str, ...]:
        """Arrays and prepared operands lie on the first."""
        return tuple(map(self._engine.device_name, range(self._engine.device_count)))

    @property
    def product_count(self) -> int:
        """How many calls of `matmul` have run here."""
        return self._product_count

    def memory_use(self, position: int = 0, /) -> MemoryUse:
        """Of the device with this position in `device_names`."""
        if position < 0:
            raise ValueError(f"the position is {position}, but must be 0 or more")
        now, peak, pinned, allocations = self._engine.memory_use(position)
        return MemoryUse(bytes=now, peak_bytes=peak, pinned_bytes=pinned, allocations=allocations)

    def wait(self) -> None:
        """Returns when all the queued work is done."""
        self._engine.wait()

    def trim(self) -> None:
        """Waits, and frees the memory that is kept for later calls."""
        self._engine.trim()

    def __repr__(self) -> str:
        return f"<gemmsmith.Context on {' and '.join(self.device_names)}>"

    def __reduce__(self) -> str:
        raise TypeError("what lies on a device cannot be pickled or copied")


Device: TypeAlias = int | str | Queue | Context | None

# Keyed by names, and by the cl_device_id that they turned out to mean. Threads that race each make
# a context and agree on one. A lock might be held at a fork.
_shared: dict[int | str, Context] = {}


def get_context(device: Device = None) -> Context:
    """The context that a `device` argument stands for.

    It is made at its first use. All the names of one device lead to the same.
    """
    if isinstance(device, Context):
        return device
    if _is_queue(device):
        return _context_over(device)
    name = _name_of(device)
    if name not in _shared:
        made = Context(name)
        key = made._engine.device if made._engine.device_count == 1 else name
        _shared.setdefault(name, _shared.setdefault(key, made))
    return _shared[name]


# By the cl_command_queue, for as long as an array or anyone else holds the context.
_over_queues: WeakValueDictionary[int, Context] = WeakValueDictionary()


@functools.lru_cache(maxsize=16)
def _context_over(queue: Queue) -> Context:
    """The latest few stay alive by themselves."""
    context = _over_queues.get(queue.int_ptr)
    return context or _over_queues.setdefault(queue.int_ptr, Context(queue))


def _name_of(device: Any) -> str:
    if device is None:
        return ""
    if isinstance(device, str):
        if "\0" in device:
            raise ValueError(f"device is {device!r}, but no name has a zero byte")
        return device
    if isinstance(device, bool) or not hasattr(device, "__index__"):
        raise TypeError(
            f"device must be an index, a name or a PyOpenCL queue, not {type(device).__name__}"
        )
    return str(operator.index(device))


def _is_queue(device: object) -> TypeGuard[Queue]:
    module = sys.modules.get("pyopencl")
    return module is not None and isinstance(device, module.CommandQueue)


def _in_order(queue: Any) -> "pyopencl.CommandQueue":
    """The queue or a sibling, since device arrays rely on the order of their work."""
    import pyopencl

    if queue.properties & pyopencl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        return pyopencl.CommandQueue(queue.context, queue.device)
    return queue  # type: ignore[no-any-return]
