"""All that a dispatch mode needs of torch's dispatcher, for which torch has no public interface."""

import functools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import _C, Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._ops import OpOverload
from torch.utils import _python_dispatch
from torch.utils._python_dispatch import TorchDispatchMode

__all__ = [
    "OpOverload",
    "TorchDispatchMode",
    "as_without_mode",
    "call_cpu_kernel",
    "modes",
    "pop_mode",
    "push_mode",
    "version_counter",
]

# `with mode:` also saves and restores flags of the whole process, which threads would garble.
push_mode = _python_dispatch._push_mode
pop_mode = _python_dispatch._pop_mode
modes = _python_dispatch._get_current_dispatch_mode_stack

_LAZY_VALUES = (
    DispatchKeySet(DispatchKey.Conjugate)
    | DispatchKeySet(DispatchKey.Negative)
    | DispatchKeySet(DispatchKey.ZeroTensor)
)
_AUTOCASTS = (DispatchKey.AutocastCPU, DispatchKey.AutocastCUDA)


def as_without_mode(operator: OpOverload) -> AbstractContextManager[object]:
    """Undoes what entering a mode changes about the results of an operator.

    A mode runs with all keys above its own turned off, also for the calls that a kernel makes.
    linalg.pinv would then ignore its own conj(), and in inference mode einsum would miss autocast.
    """
    excluded = _C._dispatch_tls_local_exclude_set() - _LAZY_VALUES
    if autocasts := _autocasts_within(operator):
        with _C._RestorePythonTLSSnapshot():  # type: ignore[attr-defined]
            for key in autocasts:
                if not _C._dispatch_tls_is_dispatch_key_excluded(key):
                    excluded = excluded.remove(key)
    guard: AbstractContextManager[object] = _C._ForceDispatchKeyGuard(
        _C._dispatch_tls_local_include_set(), excluded
    )
    return guard


@functools.cache
def _autocasts_within(operator: OpOverload) -> tuple[DispatchKey, ...]:
    """Those that leave a composite operator alone, to act on its parts."""
    name: str = operator.name()  # type: ignore[no-untyped-call]
    has_kernel = functools.partial(_C._dispatch_has_kernel_for_dispatch_key, name)
    if not _C._dispatch_has_kernel(name) or operator.is_view:
        return ()
    if not has_kernel(DispatchKey.CompositeImplicitAutograd):
        return ()
    return tuple(key for key in _AUTOCASTS if not has_kernel(key))


def version_counter(tensor: Tensor) -> Tensor:
    """An empty tensor that shares the version of `tensor`, but keeps none of its memory alive.

    A weak reference would do as much, but torch.utils.swap_tensors refuses a tensor that has one.
    """
    with (
        torch.inference_mode(False),
        _C._SetExcludeDispatchKeyGuard(DispatchKey.ADInplaceOrView, False),
        _C._DisableTorchDispatch(),
    ):
        counter = tensor.detach()
        counter.data = tensor.new_empty(0)
    return counter


def call_cpu_kernel(
    operator: OpOverload, tensors: Sequence[Tensor], args: Sequence[object], kwargs: dict[str, Any]
) -> object:
    """Bypasses the modes for this call, but not for those that its kernel makes."""
    nested = any(tensor.is_nested for tensor in tensors)
    key = DispatchKey.NestedTensorCPU if nested else DispatchKey.CPU
    return operator.redispatch(DispatchKeySet(key), *args, **kwargs)
