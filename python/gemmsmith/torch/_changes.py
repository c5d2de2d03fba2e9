"""Notices changes to a weight that its version counter misses."""

import functools
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook

from ._tensors import is_dense

LEAST_SAMPLES = 1024
_INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}

_steps: WeakKeyDictionary[UntypedStorage, int] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Of a matrix's bits, so that NaN equals itself and no change is lost to rounding."""

    steps: int
    sample: Tensor
    row_sums: Tensor

    @classmethod
    def of(cls, matrix: Tensor) -> "Fingerprint":
        bits = _bits(matrix)
        return cls(_steps.get(matrix.untyped_storage(), 0), _sample(bits), _row_sums(bits))

    def matches(self, matrix: Tensor, *, read_all: bool) -> bool:
        bits = _bits(matrix)
        return (
            self.steps == _steps.get(matrix.untyped_storage(), 0)
            and torch.equal(self.sample, _sample(bits))
            and (not read_all or torch.equal(self.row_sums, _row_sums(bits)))
        )


@functools.cache
def watch_optimizers() -> None:
    """Fused optimizers leave the version as it is, and may change only a few elements."""
    register_optimizer_step_post_hook(_count_step)


def _count_step(optimizer: Optimizer, *_arguments: object) -> None:
    if torch.compiler.is_compiling():
        return
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            if is_dense(parameter) and parameter.grad is not None:
                storage = parameter.untyped_storage()
                _steps[storage] = _steps.get(storage, 0) + 1


def _bits(matrix: Tensor) -> Tensor:
    real = torch.view_as_real(matrix) if matrix.is_complex() else matrix
    return real.view(_INTEGERS[real.itemsize])


def _row_sums(bits: Tensor) -> Tensor:
    # Sums wrap around. A wider type would make torch convert the whole matrix first.
    return bits.sum(1, dtype=bits.dtype)


def _sample(bits: Tensor) -> Tensor:
    return bits.take(_positions(bits.shape))


@functools.lru_cache(maxsize=256)
def _positions(shape: torch.Size) -> Tensor:
    """Flat indices of scattered elements, among them one of every row and of every column."""
    rows, columns, parts = shape[0], shape[1], shape[2:].numel()
    count = max(rows, columns, LEAST_SAMPLES)
    shuffled = torch.randperm(count, generator=torch.Generator().manual_seed(0), device="cpu")
    elements = torch.arange(count, device="cpu") % rows * columns + shuffled % columns
    return torch.cat([elements * parts + part for part in range(parts)])
