"""Where an array's elements lie, on the host or on a device. Nothing here touches them."""

import math
from enum import IntEnum
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._dtypes import CODES, DType

Shape: TypeAlias = tuple[int, ...]

# The stubs of the NumPy that Python 3.11 gets allow only 0 and -1.
_MOST_WORK: Any = 10_000


class Place(IntEnum):
    HOST = 0
    BUFFER = 1
    PREPARED = 2


class View(NamedTuple):
    """native/view.cpp reads the first six fields. The offset and the strides count elements."""

    place: Place
    handle: int  # of the first element, a cl_mem or a gemmsmith_operand
    offset: int  # zero on the host
    shape: Shape
    strides: Shape
    code: int
    dtype: DType
    owner: Any  # keeps the memory alive

    def arranged(self, shape: Shape, strides: Shape, shift: int = 0) -> "View":
        """Other elements of the same memory, of which the first is `shift` elements further on."""
        place, handle, offset, _, _, code, dtype, owner = self
        if place is Place.HOST:
            handle += shift * dtype.itemsize
        else:
            offset += shift
        return View(place, handle, offset, shape, strides, code, dtype, owner)

    def permuted(self, axes: Shape) -> "View":
        """With these of its axes, in this order."""
        shape, strides = self.shape, self.strides
        return self.arranged(tuple([shape[i] for i in axes]), tuple([strides[i] for i in axes]))

    def with_axis(self, position: int) -> "View":
        """With a new axis of length 1, which has this negative position."""
        at = len(self.shape) + position + 1
        shape, strides = self.shape, self.strides
        return self.arranged((*shape[:at], 1, *shape[at:]), (*strides[:at], 0, *strides[at:]))

    def broadcast(self, shape: Shape, name: str) -> "View":
        if shape == self.shape:
            return self
        lacking = len(shape) - len(self.shape)
        if lacking < 0 or any(
            own not in (1, size) for own, size in zip(self.shape, shape[lacking:], strict=True)
        ):
            raise ValueError(
                f"{name} has the shape {self.shape}, which does not stretch to {shape}"
            )
        strides = [0 if n == 1 else step for n, step in zip(self.shape, self.strides, strict=True)]
        return self.arranged(shape, (0,) * lacking + tuple(strides))

    def long_axes(self) -> list[tuple[int, int]]:
        """The length and stride of each axis along which there is a step to take."""
        return [(n, step) for n, step in zip(self.shape, self.strides, strict=True) if n != 1]

    def is_dense(self) -> bool:
        """Whether the elements follow each other without gaps, the last axis running fastest."""
        return 0 in self.shape or self.long_axes() == self.dense(self.shape).long_axes()

    def dense(self, shape: Shape) -> "View":
        return self.arranged(shape, dense_strides(shape))

    def is_same(self, other: "View") -> bool:
        return (
            self[:4] == other[:4]
            and self.code == other.code
            and self.long_axes() == other.long_axes()
        )

    def overlaps(self, other: "View") -> bool:
        """Errs towards True, where the answer would take long."""
        if self.place is not other.place or (
            self.place is not Place.HOST and self.handle != other.handle
        ):
            return False
        try:
            return np.shares_memory(self._outline(), other._outline(), max_work=_MOST_WORK)
        except np.exceptions.TooHardError:
            return True

    def _outline(self) -> NDArray[Any]:
        """An array at the same addresses, for NumPy to reason about. It must never be read."""
        size = self.dtype.itemsize
        interface = {
            "version": 3,
            "data": (self.handle + self.offset * size, True),
            "typestr": f"V{size}",
            "shape": self.shape,
            "strides": tuple([step * size for step in self.strides]),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))


def dense_strides(shape: Shape) -> Shape:
    return tuple([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def is_addressable(array: NDArray[Any]) -> bool:
    """Whether the library can use the array where it lies."""
    size = array.itemsize
    return array.dtype in CODES and array.flags.aligned and not any(s % size for s in array.strides)


def host_view(array: NDArray[Any]) -> View:
    """Of an array that is addressable."""
    dtype, size = array.dtype, array.itemsize
    strides = tuple([stride // size for stride in array.strides])
    return View(Place.HOST, array.ctypes.data, 0, array.shape, strides, CODES[dtype], dtype, array)
