"""PyOpenCL's arrays as operands. It is imported only once one of them has turned up."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from ._context import Context
from ._dtypes import CODES, DType, require_device_type
from ._view import Place, Shape, View


def is_array(value: object) -> bool:
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(value, module.Array)


def view_of(array: Any, name: str) -> View:
    import pyopencl

    dtype, memory = array.dtype, array.base_data
    require_device_type(dtype, name)
    if memory is not None and not isinstance(memory, pyopencl.MemoryObjectHolder):
        raise TypeError(f"{name} lies in shared virtual memory, but must be in a buffer")
    if any(step % dtype.itemsize for step in (array.offset, *array.strides)):
        raise ValueError(f"{name}'s offset and strides must be multiples of its elements' size")
    offset, *strides = (int(step) // dtype.itemsize for step in (array.offset, *array.strides))
    handle = 0 if memory is None else memory.int_ptr
    shape = tuple(map(int, array.shape))
    return View(Place.BUFFER, handle, offset, shape, tuple(strides), CODES[dtype], dtype, array)


def empty_like(array: Any, context: Context, shape: Shape, dtype: DType) -> Any:
    import pyopencl.array

    queue = array.queue or _queue_of(context)
    return pyopencl.array.empty(queue, shape, dtype, allocator=array.allocator)


@contextlib.contextmanager
def in_turn(context: Context, arrays: Sequence[Any]) -> Iterator[None]:
    """What is queued inside follows the arrays' events, and becomes one of them."""
    import pyopencl

    queue = _queue_of(context)
    if any(array.context != queue.context for array in arrays):
        raise ValueError(
            "a PyOpenCL array belongs to another OpenCL context than the other operands; "
            "make those with device=array.queue"
        )
    for other in {array.queue for array in arrays} - {None, queue}:
        other.flush()
    if events := [event for array in arrays for event in array.events]:
        pyopencl.enqueue_barrier(queue, wait_for=events)
    try:
        yield
    finally:
        done = pyopencl.enqueue_marker(queue)
        queue.flush()
        for array in arrays:
            array.add_event(done)


def _queue_of(context: Context) -> Any:
    import pyopencl

    return pyopencl.CommandQueue.from_int_ptr(context._engine.queue)
