"""The shape of a product by NumPy's rules, and its operands as batches of matrices."""

from typing import NamedTuple

import numpy as np

from ._view import Shape, View


class ProductShape(NamedTuple):
    batch: Shape
    rows: Shape  # empty if the left operand is a vector
    cols: Shape  # likewise for the right

    @property
    def result(self) -> Shape:
        return self.batch + self.rows + self.cols

    def left(self, a: View) -> View:
        a = a if self.rows else a.with_axis(-2)
        return a.broadcast(self.batch + a.shape[-2:], "a")

    def right(self, b: View) -> View:
        b = b if self.cols else b.with_axis(-1)
        return b.broadcast(self.batch + b.shape[-2:], "b")

    def like_result(self, view: View, name: str) -> View:
        view = view.broadcast(self.result, name)
        view = view if self.cols else view.with_axis(-1)
        return view if self.rows else view.with_axis(-2)

    def bias(self, bias: View) -> View:
        """As one row or one column of each matrix."""
        view = self.like_result(bias, "bias")
        *batch, rows, cols = view.shape
        if rows <= 1 or view.strides[-2] == 0:
            return view.arranged((*batch, 1, cols), view.strides)
        if cols <= 1 or view.strides[-1] == 0:
            return view.arranged((*batch, rows, 1), view.strides)
        raise ValueError(
            f"bias has the shape {bias.shape}, but must be a row or a column; pass a matrix as c"
        )


def product_shape(a: Shape, b: Shape, out: Shape | None) -> ProductShape:
    if not a or not b:
        raise ValueError(f"{'b' if a else 'a'} is a scalar, but must have at least one axis")
    inner = b[-2] if len(b) > 1 else b[0]
    if a[-1] != inner:
        hint = "; did you mean to transpose b?" if a[-1] == b[-1] else ""
        raise ValueError(f"a {a} has {a[-1]} columns but b {b} has {inner} rows{hint}")
    batch = _broadcast(a[:-2], b[:-2])
    if batch is None:
        raise ValueError(f"the batch axes of a {a} and b {b} do not broadcast together")
    shape = ProductShape(batch, a[-2:-1], b[-1:] if len(b) > 1 else ())
    if out is None or out == shape.result:
        return shape

    # The operands may also be broadcast along the output's batch axes.
    wider = shape._replace(batch=out[: len(out) - len(shape.rows + shape.cols)])
    if wider.result != out or _broadcast(batch, wider.batch) != wider.batch:
        raise ValueError(f"out has the shape {out}, but the product has {shape.result}")
    return wider


def _broadcast(one: Shape, other: Shape) -> Shape | None:
    if not one or not other or one == other:
        return one or other
    try:
        return np.broadcast_shapes(one, other)
    except ValueError:
        return None
