"""Stands in for a module's forward(), to run it in the mode.

Hooks would not do: Ctrl-C skips the one that leaves the mode, a direct call of forward() skips
both, and TransformerEncoderLayer gives up its fast path when it finds any.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import Module

from . import _mode
from ._offload import Offload


class Forward:
    def __init__(self, module: Module, offload: Offload) -> None:
        module.forward  # noqa: B018  A scripted module makes its own at first use.
        own = vars(module).get("forward")
        self._module = module
        self._offload = offload
        self._own: Callable[..., Any] | None = own._own if isinstance(own, Forward) else own

    def install(self) -> None:
        vars(self._module)["forward"] = self

    def remove(self) -> None:
        """Where something else has wrapped it since, it stays, and only passes calls on."""
        attributes = vars(self._module)
        if attributes.get("forward") is self:
            del attributes["forward"]
            if self._own is not None:
                attributes["forward"] = self._own

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """What the module would run otherwise. inspect.signature() follows this name."""
        if self._own is not None:
            return self._own
        method: Callable[..., Any] = type(self._module).forward.__get__(self._module)
        return method

    def __getattr__(self, name: str) -> object:
        """Libraries read __name__, __code__ and the like from forward."""
        return getattr(self.__wrapped__, name)

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        offload = self._offload
        if torch.compiler.is_compiling() or not offload.active or _mode.is_entered(offload):
            return self.__wrapped__(*args, **kwargs)
        _mode.enter(offload)
        try:
            return self.__wrapped__(*args, **kwargs)
        finally:
            _mode.leave()

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[object, ...]]:
        """A copy or pickle of the module is plain, and loads without gemmsmith."""
        if self._own is not None:
            return operator.getitem, ([self._own], 0)
        # The new module has no attributes yet, so this finds its class's method.
        return getattr, (self._module, "forward")
