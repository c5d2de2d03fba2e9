"""Arrays that stay on a device."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _pyopencl
from ._context import Context, Device, get_context
from ._dtypes import DType, kernels_convert, native, require_cast, require_device_type
from ._host import host_array
from ._indexing import Index, indexed, resolved_shape
from ._launch import allocate, copy
from ._view import Shape, View, host_view, is_addressable


class Resident:
    """What device arrays and prepared operands have in common."""

    __slots__ = ("__weakref__", "_context", "_view")
    _context: Context
    _view: View

    # Makes NumPy leave `array @ this` to us, and refuse sums that would hide a transfer.
    __array_ufunc__ = None

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @property
    def ndim(self) -> int:
        return len(self._view.shape)

    @property
    def dtype(self) -> DType:
        return self._view.dtype

    @property
    def context(self) -> Context:
        return self._context

    def __matmul__(self, other: object) -> Any:
        return _matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return _matmul(other, self)

    def __repr__(self) -> str:
        device = self._context.device_names[0]
        return f"<gemmsmith.{type(self).__name__} {self.shape} {self.dtype} on {device}>"

    def __reduce__(self) -> str:
        return self._context.__reduce__()


class DeviceArray(Resident):
    """An array in a device's memory, made by `to_device` or by a product of such arrays.

    Work on it is queued, and `numpy` and `wait` wait for that. Indexing and transposing give views.
    """

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("make a DeviceArray with gemmsmith.to_device")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> "DeviceArray":
        """With all the axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> "DeviceArray":
        """With the last two axes exchanged."""
        if self.ndim < 2:
            raise ValueError(f"mT needs two axes, but the shape is {self.shape}")
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def transpose(self, *axes: int | Sequence[int]) -> "DeviceArray":
        order = _numbers(axes) if axes else tuple(reversed(range(self.ndim)))
        positions = [axis + self.ndim if axis < 0 else axis for axis in order]
        if sorted(positions) != list(range(self.ndim)):
            raise ValueError(f"the axes are {order}, but must name each of {self.ndim} once")
        return wrap(self._context, self._view.permuted(order))

    def reshape(self, *shape: int | Sequence[int]) -> "DeviceArray":
        """A view if the elements lie in order and without gaps, and otherwise a copy."""
        wanted = resolved_shape(_numbers(shape), self.shape)
        source = self if self._view.is_dense() else self.copy()
        return wrap(self._context, source._view.dense(wanted))

    def copy(self) -> "DeviceArray":
        return self.astype(self.dtype)

    def astype(self, dtype: DTypeLike) -> "DeviceArray":
        """A copy. One from real to complex numbers passes through the host."""
        wanted = np.dtype(dtype)
        require_device_type(wanted, "dtype")
        require_cast(self.dtype, wanted, "the array", "dtype")
        if (wanted.kind == "c") != (self.dtype.kind == "c"):
            return to_device(self.numpy(), self._context, dtype=wanted)
        target = allocate(self._context, self.shape, wanted)
        copy(self._context, self._view, target)
        return wrap(self._context, target)

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """A copy on the host, in `out` if that is given."""
        view, engine = self._view, self._context._engine
        if out is None:
            out = np.empty(self.shape, self.dtype)
        elif not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
        elif out.shape != self.shape or not out.flags.writeable:
            raise ValueError(f"out must be writable and have the shape {self.shape}")
        require_cast(self.dtype, out.dtype, "the array", "out")

        if view.is_dense() and out.flags.c_contiguous and out.dtype == self.dtype:
            engine.read(view.handle, view.offset * out.itemsize, out.ctypes.data, out.nbytes)
        elif is_addressable(out) and kernels_convert(self.dtype, out.dtype):
            copy(self._context, view, host_view(out))
        else:
            out[...] = self.numpy()
        return out

    def wait(self) -> "DeviceArray":
        """Returns the array once its context's queued work is done."""
        self._context.wait()
        return self

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "DeviceArray":
        return wrap(self._context, indexed(self._view, index))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("a DeviceArray has no truth value; ask that of its .numpy()")

    def __float__(self) -> float:
        return float(self.numpy())

    def __matmul__(self, other: object) -> "DeviceArray":
        product: DeviceArray = _matmul(self, other)
        return product

    def __rmatmul__(self, other: object) -> "DeviceArray":
        product: DeviceArray = _matmul(other, self)
        return product

    def __imatmul__(self, other: object) -> "DeviceArray":
        _matmul(self, other, self)
        return self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray reaches the host only as a copy")
        return self.numpy().astype(self.dtype if dtype is None else dtype, copy=False)


def wrap(context: Context, view: View) -> DeviceArray:
    array = object.__new__(DeviceArray)
    array._context, array._view = context, view
    return array


def to_device(
    array: object, device: Device = None, *, dtype: DTypeLike | None = None
) -> DeviceArray:
    """Copies an array to a device, as `dtype` if that is given.

    A DeviceArray that is there already, and has that type, is returned as it is.
    """
    if isinstance(array, DeviceArray):
        if device is None or get_context(device) is array.context:
            return array if dtype is None or dtype == array.dtype else array.astype(dtype)
        array = array.numpy()
    elif _pyopencl.is_array(array):
        raise TypeError("array is PyOpenCL's: use it as it is, or send its .get()")
    source = host_array(array, "array")
    wanted = native(source.dtype if dtype is None else np.dtype(dtype))
    require_device_type(wanted, "the array" if dtype is None else "dtype")
    require_cast(source.dtype, wanted, "the array", "dtype")

    context = get_context(device)
    # A transposed array keeps its order, which spares a copy on the host.
    is_turned = source.flags.f_contiguous and not source.flags.c_contiguous
    source = source.T if is_turned else source
    view = allocate(context, source.shape, wanted)
    source = source.astype(wanted, order="C", copy=False)
    context._engine.write(source.ctypes.data, view.owner, source.nbytes)
    return wrap(context, view).T if is_turned else wrap(context, view)


def _numbers(arguments: Sequence[Any]) -> Shape:
    """NumPy takes them one by one, or as one sequence."""
    is_packed = len(arguments) == 1 and isinstance(arguments[0], Sequence)
    return tuple(map(operator.index, arguments[0] if is_packed else arguments))


def _matmul(a: object, b: object, out: DeviceArray | None = None) -> Any:
    from ._matmul import matmul  # which imports this module

    return matmul(a, b, out)
