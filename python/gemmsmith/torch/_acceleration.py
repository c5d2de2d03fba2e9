"""accelerate(), and the handle that it returns."""

from numbers import Real
from weakref import WeakSet

from torch.nn import Module

import gemmsmith

from .._options import raw_accuracy
from . import _mode
from ._forward import Forward
from ._offload import Counts, Offload


class Acceleration:
    """What `accelerate` set up, which is the only way to make one.

    In a `with` block it takes all products of the thread. Leaving the block undoes what was done
    to a model. One without a model can be entered again, and keeps its weights in between.
    """

    def __init__(self, offload: Offload, model: Module | None) -> None:
        self._offload = offload
        self._has_model = model is not None
        self._forwards: WeakSet[Forward] = WeakSet()
        if model is None:
            return
        # Compiled code makes its views of them where no mode can see.
        offload.weights.note(model.parameters())
        # Every module is an entrance: generate() calls a model's encoder by itself, for one.
        for module in model.modules():
            if hasattr(module, "forward"):
                forward = Forward(module, offload)
                forward.install()
                self._forwards.add(forward)

    @property
    def counts(self) -> Counts:
        """The totals so far, over all threads."""
        return self._offload.counts

    @property
    def resident_bytes(self) -> int:
        """The device memory that the weights hold."""
        return self._offload.weights.nbytes

    def refresh(self) -> None:
        """Has every weight uploaded again at its next use."""
        self._offload.weights.clear()

    def undo(self) -> None:
        """Returns all products to torch, for good, and frees the weights on the device."""
        self._offload.stop()
        for forward in list(self._forwards):
            forward.remove()

    def __enter__(self) -> "Acceleration":
        if not self._offload.active:
            raise RuntimeError("this acceleration was undone; call accelerate() again")
        _mode.enter(self._offload)
        return self

    def __exit__(self, *_exception: object) -> None:
        _mode.leave()
        if self._has_model:
            self.undo()

    def __repr__(self) -> str:
        return f"<gemmsmith.torch.Acceleration with {self.counts}>"


def accelerate(
    model: Module | None = None,
    *,
    device: gemmsmith.Device = None,
    accuracy: gemmsmith.Accuracy = "full",
    min_flops: float | None = None,
) -> Acceleration:
    """Sends the matrix products of a model, or of a `with` block, to the device.

    The model is changed in place, and its tensors stay on the CPU. A product goes if it has at
    least `min_flops` operations or, by default, if a roofline estimate says that it gains.
    """
    if not (model is None or isinstance(model, Module)):
        raise TypeError(
            f"model must be a torch.nn.Module, not {type(model).__name__}; "
            "for other code, use `with accelerate():`"
        )
    raw_accuracy(accuracy)  # a bad one fails here, not at the first large product
    if not (min_flops is None or (isinstance(min_flops, Real) and float(min_flops) >= 0)):
        raise ValueError(f"min_flops is {min_flops!r}, but must be None or a number from 0 up")
    return Acceleration(Offload(gemmsmith.get_context(device), accuracy, min_flops), model)
