"""Which tensors the core can read, and the form in which it reads them."""

import torch
from torch import Tensor
from torch.nn import Parameter

DTYPES = (
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.complex64,
    torch.complex128,
)


def is_ordinary(tensor: Tensor) -> bool:
    """Whether it is on the host and of no subclass, which may give its memory any meaning."""
    return type(tensor) in (Tensor, Parameter) and tensor.is_cpu and tensor.layout is torch.strided


def is_dense(tensor: Tensor) -> bool:
    return is_ordinary(tensor) and not tensor.is_nested and tensor.dtype in DTYPES


def may_overlap(first: Tensor, second: Tensor) -> bool:
    return first.data_ptr() < _end(second) and second.data_ptr() < _end(first)


def _end(tensor: Tensor) -> int:
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    last = sum((size - 1) * stride for size, stride in axes)
    return tensor.data_ptr() + (last + 1) * tensor.itemsize


def readable(tensor: Tensor) -> Tensor:
    """The same values, as DLPack can describe them. Only a lazy conjugate or negation is copied."""
    if tensor.requires_grad:
        tensor = tensor.detach()
    return tensor.resolve_conj().resolve_neg()
