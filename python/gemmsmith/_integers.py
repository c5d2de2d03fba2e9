"""Exact products of integers and booleans, by way of floating-point ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._context import Context
from ._dtypes import FLOAT32, FLOAT64, DType
from ._errors import UnsupportedError
from ._host import addressable, distinct
from ._launch import Arithmetic, launch
from ._options import STRICT
from ._result import record
from ._shapes import ProductShape
from ._view import host_view


def exact_product(
    context: Context, a: NDArray[Any], b: NDArray[Any], shape: ProductShape, dtype: DType
) -> NDArray[Any]:
    """It wraps around as NumPy's does. Sums too large for the device are left to NumPy."""
    largest_sum = a.shape[-1] * _magnitude(a) * _magnitude(b)
    # Of a boolean's sum it matters only whether it is zero.
    carrier = FLOAT32 if largest_sum <= 2**24 or dtype.kind == "b" else FLOAT64
    if largest_sum <= 2**53:
        sums = np.empty(shape.result, carrier)
        left = shape.left(host_view(addressable(a, carrier)))
        right = shape.right(host_view(addressable(b, carrier)))
        out = shape.like_result(host_view(sums), "out")
        try:
            result = launch(context, left, right, out, None, None, Arithmetic(accuracy=STRICT))
        except UnsupportedError:
            pass
        else:
            record(context, result)
            return sums.astype(np.int64).astype(dtype, copy=False)
    return np.matmul(a, b, out=np.empty(shape.result, dtype), dtype=dtype)


def _magnitude(array: NDArray[Any]) -> int:
    values = distinct(array)
    return max(int(values.max(initial=0)), -int(values.min(initial=0)))
