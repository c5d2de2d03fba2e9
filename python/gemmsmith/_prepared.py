"""Matrices that are prepared once on a device for many products."""

import operator
from collections.abc import Callable

from . import _native
from ._array import Resident
from ._context import Context, Device
from ._dtypes import native, require_device_type
from ._operands import context_for, in_turn, operand_of, view_as
from ._options import Accuracy, Side, raw_accuracy, raw_side
from ._view import Place, View


class PreparedOperand(Resident):
    """A matrix made by `pack`, `compress` or `factor`, which stands in for it in products."""

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("make a PreparedOperand with gemmsmith.pack, compress or factor")

    @property
    def nbytes(self) -> int:
        """The device memory that it holds."""
        return int(self._view.owner.bytes)

    @property
    def error(self) -> float:
        """Its norm-wise relative distance from the matrix that it was made from."""
        return float(self._view.owner.error)

    @property
    def rank(self) -> int | None:
        """The inner size of its factors, if `factor` made it."""
        rank: int | None = self._view.owner.rank
        return rank

    @property
    def T(self) -> "PreparedOperand":
        """The transpose, in the same memory."""
        return _wrap(self._context, self._view.permuted((1, 0)))


def pack(
    matrix: object, side: Side = "right", *, accuracy: Accuracy = "full", device: Device = None
) -> PreparedOperand:
    """Copies a matrix to a device, in the form that products read fastest.

    `side` and `accuracy` are those of the products to come. Any others are served more slowly.
    """
    options = raw_side(side), raw_accuracy(accuracy)
    return _prepare(matrix, device, lambda engine, view: engine.pack(view, *options))


def compress(
    matrix: object, side: Side = "right", *, bits: int = 8, block: int = 32, device: Device = None
) -> PreparedOperand:
    """Like `pack`, but keeps only small integers and a scale for each block of them.

    Args:
        matrix: Real and finite.
        side: On which it will stand in products.
        bits: Of each element: 8 or 4.
        block: How many elements share a scale: 32, 64, 128 or 256.
        device: As for `matmul`.
    """
    options = raw_side(side), operator.index(bits), operator.index(block)
    return _prepare(matrix, device, lambda engine, view: engine.compress(view, *options))


def factor(
    matrix: object, tolerance: float = 1e-3, *, max_rank: int | None = None, device: Device = None
) -> PreparedOperand:
    """Like `pack`, but keeps two thin matrices whose product is near `matrix`, for either side.

    Args:
        matrix: float32 or float64, and finite.
        tolerance: The norm-wise relative error to stay within.
        max_rank: A matrix that needs more is a ValueError. By default it is the rank at which the
            factors would take half of the matrix's memory.
        device: As for `matmul`.
    """
    if max_rank is not None and not 1 <= operator.index(max_rank) < 2**31:
        raise ValueError(f"max_rank is {max_rank}, but must be from 1 to 2**31 - 1")
    options = float(tolerance), operator.index(max_rank or 0)
    return _prepare(matrix, device, lambda engine, view: engine.factor(view, *options))


def _prepare(
    matrix: object, device: Device, make: Callable[[_native.Engine, View], _native.Operand]
) -> PreparedOperand:
    operand = operand_of(matrix, "matrix")
    dtype = native(operand.dtype)
    require_device_type(dtype, "matrix")
    if len(operand.shape) != 2:
        raise ValueError(f"matrix has the shape {operand.shape}, but must have two axes")
    context = context_for(device, [matrix])
    with in_turn(context, [matrix]):
        view = view_as(dtype, operand, context, "matrix")
        made = make(context._engine, view)
    return _wrap(
        context,
        View(Place.PREPARED, made.address, 0, view.shape, made.strides, view.code, dtype, made),
    )


def _wrap(context: Context, view: View) -> PreparedOperand:
    prepared = object.__new__(PreparedOperand)
    prepared._context, prepared._view = context, view
    return prepared
