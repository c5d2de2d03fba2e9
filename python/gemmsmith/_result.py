"""What became of each thread's latest product."""

import threading
from dataclasses import dataclass

from . import _native
from ._context import Context
from ._options import ALGORITHMS, Algorithm

# In the order of gemmsmith.h, from 1.
_PRECISIONS = ("f32", "f64", "f16", "bf16", "tf32", "split_f16")

_thread = threading.local()


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a product was computed."""

    plan: str  # a line for people that names the kernels
    precision: str  # of the multiplications: f32, f64, f16, bf16, tf32 or split_f16
    algorithm: Algorithm  # the one that gave the result, so never "auto"
    error_estimate: float | None  # norm-wise and relative, where a tolerance had it checked
    shares: tuple[float, ...]  # the part that each of the context's devices computed


def last_result() -> Result | None:
    """Of this thread's latest `matmul`, if that ran on a device."""
    latest: tuple[_native.Result, int] | None = getattr(_thread, "latest", None)
    if latest is None:
        return None
    raw, devices = latest
    return Result(
        plan=raw.plan,
        precision=_PRECISIONS[raw.precision - 1],
        algorithm=ALGORITHMS[raw.algorithm],
        error_estimate=raw.error_estimate,
        shares=tuple(map(raw.share, range(devices))),
    )


def record(context: Context, result: _native.Result) -> None:
    context._product_count += 1
    _thread.latest = result, context._engine.device_count


def forget() -> None:
    _thread.latest = None
