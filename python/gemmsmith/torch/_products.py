"""Reads the calls of aten's matrix products into one form.

A reader answers None for a call that is better left to torch, such as one that torch would refuse.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

import gemmsmith

from ._tensors import is_dense, may_overlap

aten = torch.ops.aten


@dataclass(slots=True)
class Product:
    """activation(alpha * a @ b + beta * addend), whose result torch knows under `shape`."""

    a: Tensor
    b: Tensor
    shape: tuple[int, ...]
    alpha: complex = 1
    beta: complex = 0
    addend: Tensor | None = None
    activation: gemmsmith.Activation | None = None
    out: Tensor | None = None

    @property
    def flops(self) -> int:
        return (8 if self.a.is_complex() else 2) * math.prod(self.shape) * self.a.shape[-1]

    @property
    def result_bytes(self) -> int:
        return math.prod(self.shape) * self.a.itemsize

    @property
    def natural_shape(self) -> tuple[int, ...]:
        """That of a @ b, which has the elements of `shape` in the same order."""
        batch = self.a.shape[:-2] or self.b.shape[:-2]
        return (*batch, self.a.shape[-2], *self.b.shape[1:][-1:])


Reader = Callable[..., Product | None]


def _plain(ranks: tuple[int, int], a: Tensor, b: Tensor) -> Product | None:
    if not (is_dense(a) and is_dense(b)) or a.dtype != b.dtype or (a.dim(), b.dim()) != ranks:
        return None
    batched = a.dim() == 3
    if a.shape[:-2] != b.shape[:-2] or a.shape[-1] != b.shape[int(batched)]:
        return None
    if a.numel() == 0 or b.numel() == 0:
        return None
    shape = (*a.shape[:-1], *b.shape[1:][-1:])
    # torch hands a weight to bmm as a batch of one, or expanded to the other operand's batch.
    if batched and shape[0] == 1:
        a, b = a[0], b[0]
    elif batched and b.stride(0) == 0:
        b = b[0]
    elif batched and a.stride(0) == 0:
        a = a[0]
    return Product(a, b, shape)


def _added(
    ranks: tuple[int, int],
    addend: Tensor,
    a: Tensor,
    b: Tensor,
    *,
    beta: complex = 1,
    alpha: complex = 1,
) -> Product | None:
    product = _plain(ranks, a, b)
    if product is None or not is_dense(addend) or addend.dtype != a.dtype or alpha == 0:
        return None
    if not a.is_complex() and (isinstance(alpha, complex) or isinstance(beta, complex)):
        return None
    sizes = zip(reversed(addend.shape), reversed(product.shape), strict=False)
    if addend.dim() > len(product.shape) or any(size not in (1, full) for size, full in sizes):
        return None
    product.alpha = alpha
    if beta != 0:
        product.beta = beta
        product.addend = addend[0] if addend.dim() == 3 and len(addend) == 1 else addend
    return product


def _activated(
    addend: Tensor, a: Tensor, b: Tensor, *, use_gelu: bool = False, **scales: complex
) -> Product | None:
    product = _added((2, 2), addend, a, b, **scales)
    if product is None or product.a.is_complex():
        return None
    return replace(product, activation="gelu" if use_gelu else "relu")


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Product | None:
    if not (is_dense(input) and is_dense(weight) and input.is_contiguous()):
        return None
    if weight.dim() != 2 or input.dim() == 0 or input.numel() == 0:
        return None
    a, b = input.view(-1, input.shape[-1]), weight.t()
    if bias is None:
        product = _plain((2, 2), a, b)
    else:
        product = _added((2, 2), bias, a, b) if bias.dim() == 1 else None
    if product is not None:
        product.shape = (*input.shape[:-1], len(weight))
    return product


def _into(read: Reader, *inputs: Tensor, out: Tensor, **scales: complex) -> Product | None:
    product = read(*inputs, **scales)
    return product and _with_out(product, out, inputs)


def _in_place(read: Reader, addend: Tensor, *inputs: Tensor, **scales: complex) -> Product | None:
    product = read(addend, *inputs, **scales)
    return product and _with_out(product, addend, inputs)


def _with_out(product: Product, out: Tensor, apart: tuple[Tensor, ...]) -> Product | None:
    if not is_dense(out) or out.dtype != product.a.dtype or out.shape != product.shape:
        return None
    if not out.is_contiguous() or out.is_conj() or out.is_neg():
        return None
    if any(may_overlap(out, tensor) for tensor in apart):
        return None
    return replace(product, out=out)


def _readers() -> dict[Any, Reader]:
    readers: dict[Any, Reader] = {
        aten.linear.default: _linear,
        aten._addmm_activation.default: _activated,
    }
    for ranks, plain, added, in_place in (
        ((2, 1), aten.mv, aten.addmv, aten.addmv_),
        ((2, 2), aten.mm, aten.addmm, aten.addmm_),
        ((3, 3), aten.bmm, aten.baddbmm, aten.baddbmm_),
    ):
        for operator, read in ((plain, partial(_plain, ranks)), (added, partial(_added, ranks))):
            readers[operator.default] = read
            readers[operator.out] = partial(_into, read)
        readers[in_place.default] = partial(_in_place, partial(_added, ranks))
    return readers


READERS = _readers()
