"""What the package's classes call themselves."""

from typing import Any


def adopt_classes(module: dict[str, Any]) -> None:
    """Tracebacks and pickles then name them as users do, not by the files that hold them today."""
    for name in module["__all__"]:
        if isinstance(module[name], type):
            module[name].__module__ = module["__name__"]
