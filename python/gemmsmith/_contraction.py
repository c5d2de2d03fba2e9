"""Products of arrays with labelled axes, as in einsum, each run as one call of `matmul`.

The gradient of such a product is another, with the labels exchanged. So the frameworks transpose
nothing, and the gradient of a weight that a batch shares is one product rather than a stack of
them and a sum.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._context import Context, Device, get_context
from ._dtypes import require_number
from ._matmul import matmul
from ._options import Accuracy, raw_accuracy

Labels = tuple[int, ...]

ROW, INNER, COLUMN = -1, -2, -3

# JAX and TensorFlow adopt a NumPy array's memory at this alignment, and copy it otherwise.
_ALIGNMENT = 64


def batch_labels(count: int) -> Labels:
    """Counted from the right, so that axes that broadcast together get the same label."""
    return tuple(reversed(range(count)))


def checked_context(dtype: DTypeLike, accuracy: Accuracy, device: Device) -> Context:
    """Refuses bad arguments during tracing, since an error in a callback loses its class."""
    require_number(np.dtype(dtype), "the operands' type")
    raw_accuracy(accuracy)
    return get_context(device)


def aligned_empty(shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _ALIGNMENT)


def contract(
    a: NDArray[Any],
    b: NDArray[Any],
    out: NDArray[Any],
    labels: tuple[Labels, Labels, Labels],
    *,
    accuracy: Accuracy,
    context: Context,
) -> None:
    """Fills `out` with the product, summed over the axes that `out` lacks.

    `labels` are those of `a`, `b` and `out`. An axis of length 1 counts as absent, which gives
    broadcasting. Every other label is in at least two of the three, with the same length.
    """
    in_a, in_b, in_out = map(_long_axes, (a, b, out), labels)
    inner = [label for label in in_a if label not in in_out]
    # The last axis that comes from one operand alone is a side of the matrices. A batch of vectors
    # thus becomes a matrix.
    rows = [label for label in in_out if label not in in_b][-1:]
    columns = [label for label in in_out if label not in in_a][-1:]
    batch = [[label] for label in in_out if label not in rows + columns]
    matmul(
        _grouped(a, in_a, [*batch, rows, inner]),
        _grouped(b, in_b, [*batch, inner, columns]),
        _grouped(out, in_out, [*batch, rows, columns]),
        accuracy=accuracy,
        device=context,
    )


def _long_axes(array: NDArray[Any], labels: Labels) -> dict[int, int]:
    return {label: size for label, size in zip(labels, array.shape, strict=True) if size != 1}


def _grouped(array: NDArray[Any], axes: dict[int, int], groups: list[list[int]]) -> NDArray[Any]:
    """With one axis for each group of labels. Only merging axes that lie apart makes a copy."""
    order = [list(axes).index(label) for group in groups for label in group if label in axes]
    shape = [math.prod(axes.get(label, 1) for label in group) for group in groups]
    return array.squeeze().transpose(order).reshape(shape)
