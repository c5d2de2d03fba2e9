"""Calls of the library on views that have any number of batch axes, the same in each."""

import itertools
import math
from typing import NamedTuple

from . import _native
from ._context import Context
from ._dtypes import CODES, DType
from ._options import FULL, RawAccuracy
from ._view import Place, Shape, View, dense_strides

MOST_BATCH_AXES = 4


class Arithmetic(NamedTuple):
    """In the order in which the extension takes them."""

    alpha: complex = 1
    beta: complex = 0
    activation: int = 0
    accuracy: RawAccuracy = FULL
    algorithm: int = 0
    levels: int = 0


def allocate(context: Context, shape: Shape, dtype: DType) -> View:
    size = math.prod(shape) * dtype.itemsize
    if size >= 2**63:
        raise ValueError(f"an array of the shape {shape} is too large for any device")
    buffer = context._engine.allocate(size)
    strides = dense_strides(shape)
    return View(Place.BUFFER, buffer.address, 0, shape, strides, CODES[dtype], dtype, buffer)


def launch(
    context: Context,
    a: View,
    b: View,
    out: View,
    c: View | None,
    bias: View | None,
    arithmetic: Arithmetic,
) -> _native.Result:
    """Where the axes are too many for one call, the result is that of the last."""
    if len(out.shape) - 2 <= MOST_BATCH_AXES:
        return context._engine.multiply(a, b, out, c, bias, *arithmetic)

    views = {"a": a, "b": b, "out": out, "c": c, "bias": bias}
    given = {name: view for name, view in views.items() if view is not None}
    axes = _merged_batch_axes(given)
    looped, kept = axes[:-MOST_BATCH_AXES], axes[-MOST_BATCH_AXES:]
    for index in itertools.product(*(range(length) for length, _ in looped)):
        parts = {
            name: view.arranged(
                (*(length for length, _ in kept), *view.shape[-2:]),
                (*(strides[name] for _, strides in kept), *view.strides[-2:]),
                sum(i * strides[name] for i, (_, strides) in zip(index, looped, strict=True)),
            )
            for name, view in given.items()
        }
        result = context._engine.multiply(
            parts["a"], parts["b"], parts["out"], parts.get("c"), parts.get("bias"), *arithmetic
        )
    return result


def copy(context: Context, source: View, target: View) -> None:
    """Between views of one shape, both real or both complex, as a product with nothing to sum."""
    while len(target.shape) < 2:
        source, target = source.with_axis(-1), target.with_axis(-1)
    *batch, rows, cols = target.shape
    nowhere = (0,) * len(target.shape)
    a = source.arranged((*batch, rows, 0), nowhere)
    b = source.arranged((*batch, 0, cols), nowhere)
    launch(context, a, b, target, source, None, Arithmetic(beta=1))


def _merged_batch_axes(views: dict[str, View]) -> list[tuple[int, dict[str, int]]]:
    """The length of each, and its stride in each view. The shortest come first."""
    axes: list[tuple[int, dict[str, int]]] = []
    batch = views["out"].shape[:-2]
    if 0 in batch:
        return [(0, dict.fromkeys(views, 0))]
    for axis, length in enumerate(batch):
        strides = {name: view.strides[axis] for name, view in views.items()}
        if axes and all(axes[-1][1][name] == length * step for name, step in strides.items()):
            axes[-1] = (axes[-1][0] * length, strides)
        elif length > 1:
            axes.append((length, strides))
    return sorted(axes, key=lambda axis: axis[0]) if len(axes) > MOST_BATCH_AXES else axes
