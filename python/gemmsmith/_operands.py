"""The arguments of a call, whatever library they come from, and the context that they imply."""

import contextlib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _pyopencl
from ._array import DeviceArray, Resident, wrap
from ._context import Context, Device, get_context
from ._dtypes import DType, require_number
from ._host import addressable, host_array
from ._view import Place, View, host_view

# Both kinds have a shape and a dtype. A view here is never on the host.
Operand: TypeAlias = NDArray[Any] | View


def operand_of(value: object, name: str) -> Operand:
    if isinstance(value, Resident):
        return value._view
    if _pyopencl.is_array(value):
        return _pyopencl.view_of(value, name)
    array = host_array(value, name)
    require_number(array.dtype, name)
    return array


def view_as(dtype: DType, operand: Operand, context: Context, name: str) -> View:
    """A copy is made only if the library cannot read the operand as `dtype` where it lies."""
    if isinstance(operand, np.ndarray):
        return host_view(addressable(operand, dtype))
    if operand.dtype == dtype:
        return operand
    if operand.place is Place.PREPARED:
        raise TypeError(
            f"{name} was prepared as {operand.dtype}, but the product is {dtype}; "
            f'pass dtype="{operand.dtype}" to convert the other operand'
        )
    return wrap(context, operand).astype(dtype)._view


def context_for(device: Device, values: Iterable[Any]) -> Context:
    """That of `device`, else that of an array, else that of a prepared operand."""
    placed = [value for value in values if value is not None and type(value) is not np.ndarray]
    if not placed:
        return get_context(device)
    own = [value.context for value in placed if isinstance(value, DeviceArray)]
    queues = [value.queue for value in placed if _pyopencl.is_array(value) and value.queue]
    prepared = [value.context for value in placed if isinstance(value, Resident)]
    context = get_context(
        next(iter([*own, *queues, *prepared]), None) if device is None else device
    )
    for other in own:
        if other is not context:
            raise ValueError(
                f"an array lies in {other}, but the call runs in another, {context}; "
                "move it with to_device"
            )
    return context


def in_turn(context: Context, values: Iterable[object]) -> contextlib.AbstractContextManager[None]:
    """Orders what is queued inside with other libraries' work on these values."""
    foreign = [value for value in values if _pyopencl.is_array(value)]
    return _pyopencl.in_turn(context, foreign) if foreign else contextlib.nullcontext()
