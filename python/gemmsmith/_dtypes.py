"""The types that devices have, and how NumPy's others map to them."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]

BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

# Their numbers in gemmsmith.h.
CODES = {FLOAT32: 1, FLOAT64: 2, FLOAT16: 3, BFLOAT16: 4, COMPLEX64: 5, COMPLEX128: 6}
NAMES = "float16, bfloat16, float32, float64, complex64 and complex128"


def is_whole(dtype: DType) -> bool:
    return dtype.kind in "biu"


def native(dtype: DType) -> DType:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def require_number(dtype: DType, name: str) -> None:
    if native(dtype) not in CODES and not is_whole(dtype):
        raise TypeError(f"{name} is {dtype}, but gemmsmith takes bool, integers, {NAMES}")


def require_device_type(dtype: DType, name: str) -> None:
    if dtype not in CODES:
        raise TypeError(f"{name} is {dtype}, but a device holds only {NAMES}")


def promoted(a: DType, b: DType) -> DType:
    """As in NumPy. With any other type, bfloat16 counts as float32."""
    if a == b:
        return native(a)
    return np.promote_types(_known_to_numpy(a), _known_to_numpy(b))


def require_cast(source: DType, target: DType, source_name: str, target_name: str) -> None:
    """Holds to NumPy's rule "same_kind"."""
    if source != target and not np.can_cast(
        _known_to_numpy(source), _known_to_numpy(target), "same_kind"
    ):
        raise TypeError(f"{source_name} is {source}, which {target_name}, {target}, cannot hold")


def kernels_convert(operand: DType, other: DType) -> bool:
    """Whether a product of `operand` can read or write `other` itself, on any device it runs on."""
    return (
        other in CODES
        and (other.kind == "c") == (operand.kind == "c")
        and (other not in (FLOAT64, COMPLEX128) or other == operand)
    )


def _known_to_numpy(dtype: DType) -> DType:
    return FLOAT32 if dtype == BFLOAT16 else dtype
