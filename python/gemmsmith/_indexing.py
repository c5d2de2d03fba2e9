"""NumPy's basic indexing and reshaping, for memory that NumPy cannot see."""

import math
import operator
from types import EllipsisType
from typing import SupportsIndex, TypeAlias

from ._view import Shape, View

Index: TypeAlias = SupportsIndex | slice | EllipsisType | None


def indexed(view: View, index: Index | tuple[Index, ...]) -> View:
    items = index if isinstance(index, tuple) else (index,)
    shape: list[int] = []
    strides: list[int] = []
    shift = 0
    axes = zip(view.shape, view.strides, strict=True)
    for item in _spelled_out(items, len(view.shape)):
        length, stride = (1, 0) if item is None else next(axes)
        if item is None or isinstance(item, slice):
            chosen = range(length)[item or slice(None)]
            shape.append(len(chosen))
            strides.append(stride * chosen.step if len(chosen) > 1 else stride)
            shift += stride * chosen.start if chosen else 0
        elif -length <= item < length:
            shift += stride * (item % length)
        else:
            raise IndexError(f"the index {item} is outside an axis of length {length}")
    return view.arranged(tuple(shape), tuple(strides), shift)


def resolved_shape(wanted: Shape, old: Shape) -> Shape:
    """With its -1 replaced by the length that keeps the size."""
    size, known = math.prod(old), math.prod(length for length in wanted if length != -1)
    shape = wanted
    if wanted.count(-1) == 1 and known > 0:
        shape = tuple(size // known if length == -1 else length for length in wanted)
    if math.prod(shape) != size or any(length < 0 for length in shape):
        raise ValueError(f"an array of the shape {old} cannot take the shape {wanted}")
    return shape


def _spelled_out(items: tuple[Index, ...], axes: int) -> list[int | slice | None]:
    """With one item for each axis, beside those that are None."""
    ellipses = sum(item is ... for item in items)
    spare = axes - sum(item is not None and item is not ... for item in items)
    if spare < 0 or ellipses > 1:
        raise IndexError(f"an array of {axes} axes takes as many indices, and one ... at most")
    spelled: list[int | slice | None] = []
    for item in items if ellipses else (*items, ...):
        if isinstance(item, EllipsisType):
            spelled += [slice(None)] * spare
        elif item is None or isinstance(item, slice):
            spelled.append(item)
        elif (
            isinstance(item, bool)
            or not hasattr(item, "__index__")
            or getattr(item, "shape", ()) != ()
        ):
            raise TypeError(
                f"indices are integers, slices, None and ..., not {type(item).__name__}"
            )
        else:
            spelled.append(operator.index(item))
    return spelled
