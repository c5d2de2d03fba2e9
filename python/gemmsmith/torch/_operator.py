"""The operator gemmsmith::matmul, with its derivatives and its rule for shapes."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

import gemmsmith

from .._options import raw_accuracy
from ._spinning import quieten_workers
from ._tensors import DTYPES, readable


def matmul(
    a: Tensor,
    b: Tensor,
    /,
    *,
    bias: Tensor | None = None,
    accuracy: gemmsmith.Accuracy = "full",
    device: int | str | None = None,
) -> Tensor:
    """`torch.matmul(a, b) + bias` for CPU tensors, computed on the device whatever their size."""
    if not (device is None or isinstance(device, int | str)):
        raise TypeError(f"device must be an index, a name or None, not {type(device).__name__}")
    tolerance, strict = raw_accuracy(accuracy)
    result: Tensor = torch.ops.gemmsmith.matmul(
        _admitted(a),
        _admitted(b),
        None if bias is None else _admitted(bias),
        None if device is None else str(device),
        strict,
        tolerance,
    )
    return result


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    accuracy: gemmsmith.Accuracy = "full",
    device: int | str | None = None,
) -> Tensor:
    """`torch.nn.functional.linear` for CPU tensors, computed on the device whatever their size."""
    return matmul(input, weight.t(), bias=bias, accuracy=accuracy, device=device)


def _admitted(tensor: Tensor) -> Tensor:
    """The operand, in autocast's type if that is on."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"an operand must be a torch.Tensor, not {type(tensor).__name__}")
    # torch would drop a tangent without a word.
    if forward_ad.unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call]
        raise NotImplementedError("gemmsmith's operator has no forward-mode derivative")
    narrows = tensor.is_floating_point() and tensor.dtype != torch.float64
    if narrows and torch.is_autocast_enabled("cpu"):
        return tensor.to(torch.get_autocast_dtype("cpu"))
    return tensor


@torch.library.custom_op("gemmsmith::matmul", mutates_args=(), device_types="cpu")
def _matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    device: str | None = None,
    strict: bool = False,
    tolerance: float | None = None,
) -> Tensor:
    result = _empty_result(a, b, bias)
    accuracy: gemmsmith.Accuracy = "strict" if strict else "full"
    addend = None if bias is None else readable(bias)
    is_row = addend is not None and addend.dim() == 1
    quieten_workers()
    gemmsmith.matmul(
        readable(a),
        readable(b),
        result,
        c=None if is_row else addend,
        bias=addend if is_row else None,
        accuracy=accuracy if tolerance is None else tolerance,
        device=device,
    )
    return result


def _empty_result(a: Tensor, b: Tensor, bias: Tensor | None = None, *_options: object) -> Tensor:
    _check_types(a, b, bias)
    if a.dim() == 0 or b.dim() == 0:
        raise ValueError("a and b must each have at least one dimension")
    depth = b.shape[-2] if b.dim() > 1 else b.shape[0]
    if a.shape[-1] != depth:
        raise ValueError(f"a has {a.shape[-1]} columns but b has {depth} rows")
    rows = a.shape[-2:-1]
    columns = b.shape[-1:] if b.dim() > 1 else ()
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])  # type: ignore[no-untyped-call]
    result = a.new_empty((*batch, *rows, *columns))
    if bias is not None:
        bias.expand_as(result)  # raises unless it broadcasts
    return result


def _check_types(a: Tensor, b: Tensor, bias: Tensor | None) -> None:
    if a.dtype not in DTYPES:
        raise TypeError(f"a has type {a.dtype}, not one of {', '.join(map(str, DTYPES))}")
    for name, other in (("b", b), ("the bias", bias)):
        if other is not None and other.dtype != a.dtype:
            raise TypeError(f"a has type {a.dtype} but {name} has {other.dtype}")
        if other is not None and other.device != a.device:
            raise ValueError(f"a is on {a.device} but {name} is on {other.device}")


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, bias, *ctx.options = inputs
    ctx.shapes = a.shape, b.shape, None if bias is None else bias.shape
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b = ctx.saved_tensors
    a_shape, b_shape, bias_shape = ctx.shapes
    grad_a = grad_b = grad_bias = None
    if bias_shape is not None and ctx.needs_input_grad[2]:
        grad_bias = grad.sum_to_size(bias_shape)

    # From here on, a vector a is a row and a vector b is a column.
    if len(b_shape) == 1:
        grad = grad.unsqueeze(-1)
    if len(a_shape) == 1:
        grad = grad.unsqueeze(-2)
    if b is not None:
        b = b.unsqueeze(-1) if b.dim() == 1 else b
        grad_a = _summed_product(grad, b.mH, a_shape, ctx.options)
    if a is not None:
        a = a.unsqueeze(0) if a.dim() == 1 else a
        matrix_shape = (*b_shape, 1) if len(b_shape) == 1 else b_shape
        grad_b = _summed_product(a.mH, grad, matrix_shape, ctx.options).reshape(b_shape)
    return grad_a, grad_b, grad_bias, None, None, None


def _summed_product(
    left: Tensor, right: Tensor, shape: tuple[int, ...], options: list[object]
) -> Tensor:
    """left @ right, summed over the batch axes along which `shape` was broadcast."""
    if len(shape) <= 2 < left.dim():
        # One deep product does the sum, without a matrix for each member of the batch.
        left, right = left.mT.flatten(end_dim=-2).mT, right.flatten(end_dim=-2)
    product: Tensor = _matmul(left, right, None, *options)
    return product.sum_to_size(shape)


_matmul.register_fake(_empty_result)
_matmul.register_autograd(_backward, setup_context=_save)
