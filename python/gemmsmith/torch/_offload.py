"""Decides where a product runs, runs it if that is the device, and counts."""

import threading
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

import gemmsmith

from . import _cost
from ._outputs import Outputs
from ._products import Product
from ._spinning import quieten_workers
from ._tensors import may_overlap, readable
from ._weights import Weights


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The products that ran in each place, and the weights that were copied to stay."""

    device: int
    host: int
    uploads: int


class Offload:
    def __init__(
        self, context: gemmsmith.Context, accuracy: gemmsmith.Accuracy, min_flops: float | None
    ) -> None:
        self._context = context
        self._accuracy = accuracy
        self._min_flops = min_flops
        # A product with a packed operand would run on the first device alone.
        self._keeps_weights = len(context.device_names) == 1
        self._outputs = Outputs()
        self._products = {"device": 0, "host": 0}
        self._lock = threading.Lock()
        self.weights = Weights(context, accuracy)
        self.active = True

    @property
    def counts(self) -> Counts:
        with self._lock:
            return Counts(**self._products, uploads=self.weights.uploads)

    def count(self, place: Literal["device", "host"]) -> None:
        with self._lock:
            self._products[place] += 1

    def stop(self) -> None:
        self.active = False
        self.weights.clear()
        self._outputs.clear()

    def run(self, product: Product) -> Tensor | None:
        """The result, or None if the product is for the host."""
        if not self._is_worthwhile(product):
            return None
        quieten_workers()
        # An update in place goes through a copy, so that a failure leaves torch the old values.
        out = product.out
        if out is None or (product.addend is not None and may_overlap(out, product.addend)):
            out = self._outputs.empty(product.shape, product.a.dtype)
        if not self._try_device(product, out):
            return None
        return out if product.out is None or product.out is out else product.out.copy_(out)

    def _stays(self, operand: Tensor) -> bool:
        return self._keeps_weights and self.weights.can_keep(operand)

    def _is_worthwhile(self, product: Product) -> bool:
        if self._min_flops is not None:
            return product.flops >= self._min_flops
        resident = sum(each.nbytes for each in (product.a, product.b) if self._stays(each))
        return _cost.gains(product.flops, _bytes_of(product) - resident, resident)

    def _try_device(self, product: Product, out: Tensor) -> bool:
        while True:
            try:
                self._multiply(product, out)
            except gemmsmith.OutOfMemoryError:
                if not self.weights.give_way():
                    return False
            except (gemmsmith.UnsupportedError, gemmsmith.ForkError):
                return False
            else:
                return True

    def _multiply(self, product: Product, out: Tensor) -> None:
        addend = None if product.addend is None else readable(product.addend)
        is_bias = addend is not None and addend.dim() == 1 and product.beta == 1
        gemmsmith.matmul(
            self._operand(product, product.a, "left"),
            self._operand(product, product.b, "right"),
            readable(out).view(product.natural_shape),
            alpha=product.alpha,
            beta=None if is_bias or addend is None else product.beta,
            c=None if is_bias else addend,
            bias=addend if is_bias else None,
            activation=product.activation,
            accuracy=self._accuracy,
            device=self._context,
        )

    def _operand(
        self, product: Product, tensor: Tensor, side: Literal["left", "right"]
    ) -> Tensor | gemmsmith.PreparedOperand:
        if self._stays(tensor):
            # Reading a quarter as much as travels costs little beside the transfers.
            affordable = (_bytes_of(product) - tensor.nbytes) // 4
            if (copy := self.weights.on_device(tensor, side, affordable)) is not None:
                return copy
        return readable(tensor)


def _bytes_of(product: Product) -> int:
    addend_bytes = 0 if product.addend is None else product.addend.nbytes
    return product.a.nbytes + product.b.nbytes + addend_bytes + product.result_bytes
