"""The dispatch mode that sees a thread's products, and follows them into the backward pass."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._dispatcher import (
    OpOverload,
    TorchDispatchMode,
    as_without_mode,
    call_cpu_kernel,
    modes,
    pop_mode,
    push_mode,
)
from ._offload import Offload
from ._products import READERS
from ._tensors import is_ordinary

aten = torch.ops.aten

# Operators that are made of products, but may arrive whole: the fused layers always, and the rest
# in inference mode. torch's own kernel takes them apart, so every option keeps its meaning.
_MADE_OF_PRODUCTS = frozenset(
    getattr(packet, overload)
    for packet in (
        aten._native_multi_head_attention,
        aten._transformer_encoder_layer_fwd,
        aten.scaled_dot_product_attention,
        aten.linear,
        aten.matmul,
        aten.linalg_matmul,
        aten.linalg_multi_dot,
        aten.einsum,
        aten.tensordot,
        aten.inner,
        aten.lstm,
        aten.gru,
        aten.rnn_tanh,
        aten.rnn_relu,
        aten.lstm_cell,
        aten.gru_cell,
        aten.rnn_tanh_cell,
        aten.rnn_relu_cell,
    )
    for overload in ("default", "input", "data")
    if hasattr(packet, overload)
) | {aten.matmul.out}


class Mode(TorchDispatchMode):
    """Serves one thread, from `enter` to `leave`."""

    supports_higher_order_operators = True

    def __init__(self, offload: Offload, displaced: "Mode | None", owner: object) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.offload = offload
        self.displaced = displaced
        self.owner = owner
        self._latest_result: Tensor | None = None

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Lets torch.compile work as usual. The mode then sees what the compiled code calls."""
        return True

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        self.follow_latest_result()
        if not isinstance(func, OpOverload):
            return func(*args, **kwargs)
        with as_without_mode(func):
            if func in READERS or func in _MADE_OF_PRODUCTS:
                return self._multiply(func, args, kwargs)
            if func.is_view:
                self.offload.weights.note(args[:1])
            return func(*args, **kwargs)

    def follow_latest_result(self) -> None:
        """A mode works below autograd, so a result gets its node only after it is returned."""
        result, self._latest_result = self._latest_result, None
        if result is not None and (node := result.grad_fn) is not None:
            scope = _BackwardScope(self.offload)
            node.register_prehook(scope.begin)
            node.register_hook(scope.end)

    def _multiply(self, func: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> object:
        tensors = _tensors_in([*args, *kwargs.values()])
        # A mode further down, such as a tracer, must see every call.
        ours = self.offload.active and not modes() and all(map(is_ordinary, tensors))
        product = READERS[func](*args, **kwargs) if ours and func in READERS else None
        if ours and product is None and func in _MADE_OF_PRODUCTS:
            push_mode(self)
            try:
                return call_cpu_kernel(func, tensors, args, kwargs)
            finally:
                pop_mode()

        result = None
        if product is not None:
            self.offload.weights.note(tensors)
            result = self.offload.run(product)
        if result is not None:
            self.offload.count("device")
        else:
            result = func(*args, **kwargs)
            if func in READERS and tensors[0].is_cpu:
                self.offload.count("host")
        if ours and torch.is_grad_enabled():
            self._latest_result = result
        return result


def _tensors_in(values: Sequence[object]) -> list[Tensor]:
    tensors = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, list | tuple):
            tensors += _tensors_in(value)
    return tensors


def is_entered(offload: Offload) -> bool:
    innermost = next((mode for mode in reversed(modes()) if isinstance(mode, Mode)), None)
    return innermost is not None and innermost.offload is offload


def enter(offload: Offload, owner: object = None) -> None:
    """An enclosing mode steps aside, so that the innermost choice holds and no call pays twice."""
    displaced = _top()
    mode = Mode(offload, displaced, owner)
    if displaced is not None:
        pop_mode()
    push_mode(mode)


def leave() -> None:
    mode = _top()
    if mode is None:
        raise RuntimeError("an acceleration must be left in the thread and order of its entry")
    pop_mode()
    if mode.displaced is not None:
        push_mode(mode.displaced)
    mode.follow_latest_result()


def _top() -> Mode | None:
    stack = modes()
    return stack[-1] if stack and isinstance(stack[-1], Mode) else None


class _BackwardScope:
    """Runs a product's node in the mode, wherever and whenever backward() is called.

    If the node raises, `end` is skipped, but autograd then restores the thread's modes itself.
    """

    def __init__(self, offload: Offload) -> None:
        self._offload = offload

    def begin(self, *_gradients: object) -> None:
        if self._offload.active and not is_entered(self._offload):
            enter(self._offload, owner=self)

    def end(self, *_gradients: object) -> None:
        mode = _top()
        if mode is not None and mode.owner is self:
            leave()
