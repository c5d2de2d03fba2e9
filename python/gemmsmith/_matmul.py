"""`matmul`: NumPy's rules on top of the library's one call."""

from numbers import Complex
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _pyopencl, _result
from ._array import DeviceArray, to_device, wrap
from ._context import Context, Device
from ._dtypes import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    DType,
    is_whole,
    kernels_convert,
    native,
    promoted,
    require_cast,
    require_number,
)
from ._integers import exact_product
from ._launch import Arithmetic, allocate, copy, launch
from ._operands import Operand, context_for, in_turn, operand_of, view_as
from ._options import (
    Accuracy,
    Activation,
    Algorithm,
    raw_accuracy,
    raw_activation,
    raw_algorithm,
    raw_levels,
)
from ._prepared import PreparedOperand
from ._shapes import ProductShape, product_shape
from ._view import Shape, View, host_view, is_addressable

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Out = TypeVar("_Out", NDArray[Any], DeviceArray)


class _Options(TypedDict, total=False):
    dtype: DTypeLike | None
    alpha: complex
    beta: complex | None
    c: object
    bias: object
    activation: Activation | None
    accuracy: Accuracy
    algorithm: Algorithm
    levels: int | None
    device: Device


@overload
def matmul(a: object, b: object, /, out: _Out, **options: "Unpack[_Options]") -> _Out: ...
@overload
def matmul(a: DeviceArray, b: object, /, **options: "Unpack[_Options]") -> DeviceArray: ...
@overload
def matmul(a: object, b: DeviceArray, /, **options: "Unpack[_Options]") -> DeviceArray: ...
@overload
def matmul(
    a: NDArray[Any] | PreparedOperand,
    b: NDArray[Any] | PreparedOperand,
    /,
    **options: "Unpack[_Options]",
) -> NDArray[Any]: ...
@overload
def matmul(a: object, b: object, /, out: object = None, **options: "Unpack[_Options]") -> Any: ...


def matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    alpha: complex = 1,
    beta: complex | None = None,
    c: object = None,
    bias: object = None,
    activation: Activation | None = None,
    accuracy: Accuracy = "full",
    algorithm: Algorithm = "auto",
    levels: int | None = None,
    device: Device = None,
) -> Any:
    """`activation(alpha * a @ b + beta * c + bias)` on a device, by the rules of `numpy.matmul`.

    Args:
        a, b: Arrays of NumPy, of PyOpenCL or of a library with DLPack on the host; device arrays;
            prepared operands; or whatever NumPy makes an array of.
        out: Where to store the result. It may share memory with any input.
        dtype: Of the product, in place of the type to which `a` and `b` promote.
        alpha: Scales the product.
        beta: Scales `c`, and is 1 by default. Without `c` it scales the old contents of `out`.
        c: An array that broadcasts to the result.
        bias: A row or a column that broadcasts to the result.
        activation: "relu", "gelu", "gelu_tanh", "silu", "sigmoid" or "tanh".
        accuracy: "full", "strict", or a norm-wise relative error such as 1e-3.
        algorithm: "strassen", "low-rank" or "sparse" take fewer multiplications, and run at any
            accuracy if named. "auto" weighs them only under a tolerance, and "classical" never.
        levels: How often "strassen" halves. By default as often as pays.
        device: As for `get_context`. By default that of the operands, else the default device.

    Returns:
        `out` if it is given. Otherwise an array of the kind of `a` or `b` if one of those lies on a
        device, and else NumPy's.
    """
    _result.forget()
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if beta is None:
        beta = 0 if c is None else 1
    elif beta != 0 and c is None:
        if out is None:
            raise ValueError(f"beta is {beta}, but there is neither c nor out for it to scale")
        c = out
    arithmetic = Arithmetic(
        _scalar(alpha, "alpha"),
        _scalar(beta, "beta"),
        raw_activation(activation),
        raw_accuracy(accuracy),
        raw_algorithm(algorithm),
        raw_levels(levels),
    )

    left, right = operand_of(a, "a"), operand_of(b, "b")
    addend = None if c is None else operand_of(c, "c")
    offsets = None if bias is None else operand_of(bias, "bias")
    target = None if out is None else _output(out)
    shape = product_shape(left.shape, right.shape, None if target is None else target.shape)
    is_plain = alpha == 1 and c is None and bias is None and activation is None
    is_exact = is_plain and algorithm in ("auto", "classical")
    product_type = _product_type(left.dtype, right.dtype, dtype, is_exact)
    if target is not None:
        require_cast(product_type, target.dtype, "the product", "out")

    context = context_for(device, (a, b, out, c, bias))
    is_new = target is None
    if target is None:
        out = _new_output(context, a, b, shape.result, product_type)
        target = operand_of(out, "out")
    with in_turn(context, (a, b, out, c, bias)):
        if is_whole(product_type):
            # Only the host has such types.
            whole = exact_product(context, np.asarray(left), np.asarray(right), shape, product_type)
            _store(context, whole, target)
        else:
            common = _operand_type(left.dtype, right.dtype, product_type)
            _multiply(
                context,
                shape,
                shape.left(view_as(common, left, context, "a")),
                shape.right(view_as(common, right, context, "b")),
                target,
                _term(addend, common, product_type, context, "c"),
                _term(offsets, common, product_type, context, "bias"),
                arithmetic,
                product_type,
                is_new,
            )
    return out[()] if is_new and not shape.result and isinstance(out, np.ndarray) else out


def _multiply(
    context: Context,
    shape: ProductShape,
    a: View,
    b: View,
    target: Operand,
    c: View | None,
    bias: View | None,
    arithmetic: Arithmetic,
    dtype: DType,
    is_new: bool,
) -> None:
    """Straight into `target` if the library can write there, and otherwise by way of a copy."""
    c = None if c is None else shape.like_result(c, "c")
    bias = None if bias is None else shape.bias(bias)

    def multiply_into(out: View) -> None:
        _result.record(context, launch(context, a, b, out, c, bias, arithmetic))

    is_on_host = isinstance(target, np.ndarray)
    if is_new or (kernels_convert(dtype, target.dtype) and _is_reachable(target)):
        out = shape.like_result(_view(target), "out")
        inputs = (a, b, bias, None if c is not None and c.is_same(out) else c)
        if is_new or not any(view is not None and view.overlaps(out) for view in inputs):
            multiply_into(out)
            return
        dtype = target.dtype
    aside = np.empty(shape.result, dtype) if is_on_host else allocate(context, shape.result, dtype)
    multiply_into(shape.like_result(_view(aside), "out"))
    _store(context, aside, target)


def _store(context: Context, source: Operand, target: Operand) -> None:
    if isinstance(target, np.ndarray):
        target[...] = source
    elif isinstance(source, np.ndarray):
        copy(context, to_device(source, context, dtype=target.dtype)._view, target)
    elif (source.dtype.kind == "c") == (target.dtype.kind == "c"):
        copy(context, source, target)
    else:
        copy(context, view_as(target.dtype, source, context, "the product"), target)


def _view(operand: Operand) -> View:
    return host_view(operand) if isinstance(operand, np.ndarray) else operand


def _is_reachable(operand: Operand) -> bool:
    return not isinstance(operand, np.ndarray) or is_addressable(operand)


def _scalar(value: object, name: str) -> complex:
    if not isinstance(value, int | float | Complex) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return complex(value)  # type: ignore[call-overload,no-any-return]


def _output(out: object) -> Operand:
    is_array = isinstance(out, np.ndarray | DeviceArray) or hasattr(out, "__dlpack__")
    if not is_array and not _pyopencl.is_array(out):
        raise TypeError(f"out must be an array that can be written, not {type(out).__name__}")
    target = operand_of(out, "out")
    if isinstance(target, np.ndarray) and not target.flags.writeable:
        raise ValueError("out is read-only")
    return target


def _new_output(context: Context, a: object, b: object, shape: Shape, dtype: DType) -> Any:
    if isinstance(a, DeviceArray) or isinstance(b, DeviceArray):
        return wrap(context, allocate(context, shape, dtype))
    for operand in (a, b):
        if _pyopencl.is_array(operand):
            return _pyopencl.empty_like(operand, context, shape, dtype)
    return np.empty(shape, dtype)


def _product_type(a: DType, b: DType, asked: DTypeLike | None, is_plain: bool) -> DType:
    if asked is None:
        dtype = promoted(a, b)
        return dtype if is_plain or not is_whole(dtype) else FLOAT64
    dtype = native(np.dtype(asked))
    require_number(dtype, "dtype")
    require_cast(a, dtype, "a", "dtype")
    require_cast(b, dtype, "b", "dtype")
    if is_whole(dtype) and not is_plain:
        raise TypeError(
            f"dtype is {dtype}, but algorithm, alpha, c, bias and activation need a floating one"
        )
    return dtype


def _operand_type(a: DType, b: DType, product: DType) -> DType:
    """Kernels sum 16-bit numbers in float32, so such a product needs no widened copies."""
    return a if product == FLOAT32 and a == b and a in (FLOAT16, BFLOAT16) else product


def _term(
    operand: Operand | None, common: DType, product: DType, context: Context, name: str
) -> View | None:
    """`c` or the bias, in its own type if kernels can read that."""
    if operand is None:
        return None
    require_cast(operand.dtype, product, name, "the product")
    if kernels_convert(common, operand.dtype):
        return view_as(operand.dtype, operand, context, name)
    # The type of the sums, so that nothing is rounded to 16 bits before they are.
    return view_as(FLOAT32 if product.itemsize == 2 else product, operand, context, name)
