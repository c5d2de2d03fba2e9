"""Whatever holds numbers in the host's memory, as a NumPy array over that memory."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dtypes import BFLOAT16, DType
from ._view import is_addressable

# DLPack's numbers for ordinary memory, and for that which CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)


def host_array(value: Any, name: str) -> NDArray[Any]:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; say what its gaps hold, with {name}.filled()")
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    return _from_dlpack(value, name)


def addressable(array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """The array itself if the library can read it as `dtype`, and otherwise a copy."""
    if array.dtype == dtype and is_addressable(array):
        return array
    if 0 not in array.strides:
        return array.astype(dtype)
    return np.broadcast_to(distinct(array).astype(dtype), array.shape)


def distinct(array: NDArray[Any]) -> NDArray[Any]:
    """With one element along each axis that only repeats it."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


def _from_dlpack(tensor: Any, name: str) -> NDArray[Any]:
    # To name the device, PyTorch asks CUDA if the memory is pinned, which fails in a forked child.
    if not getattr(tensor, "is_cpu", False) and tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise TypeError(
            f"{name} lies on another library's device, which OpenCL cannot reach; "
            "copy it to the host first"
        )
    # PyTorch can note a sign beside the memory, and exports the memory without it.
    if hasattr(tensor, "is_neg") and tensor.is_neg():
        raise ValueError(f"{name} is lazily negated; pass {name}.resolve_neg()")
    try:
        array = np.from_dlpack(tensor)
    except (BufferError, RuntimeError) as error:
        with contextlib.suppress(BufferError, RuntimeError, TypeError):
            tensor.__dlpack__()  # the extension may take a shortcut past the exporter's objections
            bits, is_bfloat16 = _native.from_dlpack(tensor)
            if is_bfloat16:
                return bits.view(BFLOAT16)
        raise TypeError(f"{name} cannot be read through DLPack: {error}") from error
    return array if array.flags.writeable else _writable_if_allowed(tensor, array)


def _writable_if_allowed(tensor: Any, array: NDArray[Any]) -> NDArray[Any]:
    """Older versions of NumPy, and of DLPack, lose the right to write."""
    with contextlib.suppress(RuntimeError, TypeError):
        if (other := _native.from_dlpack(tensor)[0]).dtype == array.dtype:
            return other
    return array
