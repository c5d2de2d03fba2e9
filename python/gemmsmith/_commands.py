"""The commands devices, explain, tune and bench, as functions."""

from __future__ import annotations

import json
import math
import numbers
import operator
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._command_line import run
from ._dtypes import native, require_device_type
from ._reports import Candidate, DeviceInfo, Explanation, Measurement, Table, Tuning
from .search import _read_result

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._options import Accuracy, Activation, Algorithm

__all__ = ["bench", "devices", "explain", "tune"]

_Json = dict[str, Any]
_Path = str | os.PathLike[str]

_TYPES = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex64": "c64",
    "complex128": "c128",
}
_NUMPY_NAMES = {short: name for name, short in _TYPES.items()}
_SWITCHES = {"trans_a", "trans_b", "reproducible", "fresh", "packed", "host"}


def devices() -> Sequence[DeviceInfo]:
    """The OpenCL devices, best first. Raises NoDeviceError, which says what to install, if none."""
    outcome = run("devices", [])
    # A user whose GEMMSMITH_DEVICE matches nothing needs the list most of all.
    is_bad_choice = isinstance(outcome.failure, ValueError) and outcome.output
    listed = json.loads(outcome.output) if is_bad_choice else outcome.data()
    return Table(map(_read_device, listed), outcome.messages)


def explain(
    shape: Sequence[int],
    /,
    *,
    dtype: DTypeLike = "float32",
    out_dtype: DTypeLike | None = None,
    trans_a: bool = False,
    trans_b: bool = False,
    batch: int = 1,
    bias: Literal["row", "column"] | None = None,
    activation: Activation | None = None,
    weights: Literal["int8", "int4"] | None = None,
    block: int | None = None,
    accuracy: Accuracy = "full",
    algorithm: Algorithm = "auto",
    levels: int | None = None,
    device: int | str | None = None,
    target: str | None = None,
    kernel: str | None = None,
    reproducible: bool = False,
) -> Explanation:
    """The plan for a product of `shape`, (m, n, k), and why it won. Nothing is compiled or run.

    A is m by k and B is k by n, both of `dtype`. `trans_a` and `trans_b` say that one is stored
    transposed, as `w` is in `x @ w.T`. `weights` and `block` describe a compressed B.

    `target` names a card that need not be there, such as "gfx803". `kernel` plans with that
    kernel, as in "tiled:tile_k=16". `reproducible` ignores what was tuned and trained here.
    """
    flags = _flags(
        dtype=dtype, out_dtype=out_dtype, trans_a=trans_a, trans_b=trans_b, batch=batch, bias=bias,
        activation=activation, weights=weights, block=block, accuracy=accuracy, device=device,
        algorithm=algorithm, levels=levels, target=target, kernel=kernel, reproducible=reproducible,
    )  # fmt: skip
    return _read_explanation(run("explain", [_shape_text(shape), *flags]).data())


def tune(
    *shapes: Sequence[int],
    shapes_file: _Path | None = None,
    dtype: DTypeLike = "float32",
    out_dtype: DTypeLike | None = None,
    trans_a: bool = False,
    trans_b: bool = False,
    batch: int = 1,
    bias: Literal["row", "column"] | None = None,
    activation: Activation | None = None,
    weights: Literal["int8", "int4"] | None = None,
    block: int | None = None,
    accuracy: Accuracy = "full",
    device: int | str | None = None,
    seconds: float | None = None,
    evaluations: int | None = None,
    strategy: str = "auto",
    seed: int | None = None,
    jobs: int | None = None,
    patience: float | None = None,
    fresh: bool = False,
    report: _Path | None = None,
    progress: bool = True,
) -> Sequence[Tuning]:
    """Finds faster plans, which this process and all others then use. Returns one for each product.

    Products are described as for `explain`. `shapes_file` is a table of more, such as the log that
    GEMMSMITH_SHAPE_LOG records. With neither, a spread of ten is tuned in five minutes.

    `seconds` is for the whole run and `evaluations` for each product; with neither, a product gets
    240 evaluations or 55 s. `jobs` processes compile. A plan counts as hung after `patience`
    seconds, 20 by default. `fresh` measures again what is stored. `report` is a folder for
    tune.html. `progress` goes to sys.stderr.

    Each measurement is saved as it is made, so after Ctrl-C the same call resumes.
    """
    flags = _flags(
        dtype=dtype, out_dtype=out_dtype, trans_a=trans_a, trans_b=trans_b, batch=batch, bias=bias,
        activation=activation, weights=weights, block=block, accuracy=accuracy, device=device,
        shapes=shapes_file, time=_duration(seconds, "seconds"), evaluations=evaluations,
        strategy=strategy, seed=seed, jobs=jobs, patience=_duration(patience, "patience"),
        fresh=fresh, report=report,
    )  # fmt: skip
    outcome = run("tune", [*map(_shape_text, shapes), *flags], progress=progress)
    data = outcome.data()
    return Table((_read_tuning(each, data["device"]) for each in data["shapes"]), outcome.messages)


def bench(
    *shapes: Sequence[int],
    shapes_file: _Path | None = None,
    suite: str | None = None,
    dtype: DTypeLike = "float32",
    out_dtype: DTypeLike | None = None,
    trans_a: bool = False,
    trans_b: bool = False,
    batch: int = 1,
    bias: Literal["row", "column"] | None = None,
    activation: Activation | None = None,
    weights: Literal["int8", "int4"] | None = None,
    block: int | None = None,
    accuracy: Accuracy = "full",
    algorithm: Algorithm | None = None,
    levels: int | None = None,
    density: float | None = None,
    rank: int | None = None,
    noise: float | None = None,
    device: int | str | None = None,
    peers: Iterable[str] | None = None,
    kernel: str | None = None,
    packed: bool = False,
    host: bool = False,
    samples: int | None = None,
    sample_seconds: float | None = None,
    reproducible: bool = False,
) -> Sequence[Measurement]:
    """Measures speed and error beside other libraries. Returns a row for each product and library.

    Products are described as for `explain`. `shapes_file` is a table of more, and `suite` is
    "standard" or a group of it. With none of these, a few squares are timed.

    `peers` are any of "clblast", "openblas" and "cublas"; by default, all that are installed.
    An epilogue, `weights`, `kernel` and `packed` add rows beside the bare product's. `host` times
    calls from host memory to host memory, as `matmul` makes them on NumPy arrays.

    `algorithm` adds a row too, whose GFLOPS are effective: they count the classical operations.
    `density` is the share of A that is not zero. `rank` gives A that rank, plus relative `noise`.

    Raises DeviceError if a result of gemmsmith's is wrong.
    """
    sample_seconds = _duration(sample_seconds, "sample_seconds")
    if peers is not None and not isinstance(peers, str):
        peers = ",".join(peers) or "none"
    flags = _flags(
        dtype=dtype, out_dtype=out_dtype, trans_a=trans_a, trans_b=trans_b, batch=batch, bias=bias,
        activation=activation, weights=weights, block=block, accuracy=accuracy, device=device,
        shapes=shapes_file, suite=suite, peers=peers, kernel=kernel, packed=packed, host=host,
        samples=samples, sample_time=sample_seconds,
        algorithm=algorithm, levels=levels, density=density, rank=rank, noise=noise,
        reproducible=reproducible,
    )  # fmt: skip
    outcome = run("bench", [*map(_shape_text, shapes), *flags])
    return Table(map(_read_measurement, outcome.data()), outcome.messages)


def _shape_text(shape: Sequence[int]) -> str:
    advice = f"a shape must be three whole numbers above 0, (m, n, k), but one is {shape!r}"
    try:
        extents = [operator.index(extent) for extent in shape]
    except TypeError:
        raise TypeError(advice) from None
    if len(extents) != 3 or min(extents) < 1:
        raise ValueError(advice)
    return "x".join(map(str, extents))


def _type_text(dtype: DTypeLike, name: str) -> str:
    given = np.dtype(dtype)
    require_device_type(native(given), name)
    return _TYPES[given.name]


def _duration(seconds: float | None, name: str) -> float | None:
    if seconds is None:
        return None
    if not isinstance(seconds, numbers.Real):
        raise TypeError(f"{name} must be a number of seconds, not {seconds!r}")
    if not 0 < seconds < math.inf:
        raise ValueError(f"{name} is {seconds}, but must be finite and above 0")
    return float(seconds)


def _flags(*, dtype: DTypeLike, out_dtype: DTypeLike | None, **options: object) -> list[str]:
    """Each option as one argument, so that no value can be taken for another flag."""
    options["dtype"] = _type_text(dtype, "dtype")
    options["out_dtype"] = None if out_dtype is None else _type_text(out_dtype, "out_dtype")
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name in _SWITCHES:
            flags += [flag] if value else []
        elif value is not None:
            flags.append(f"{flag}={_value_text(value, name)}")
    return flags


def _value_text(value: object, name: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | os.PathLike | numbers.Real):
        raise TypeError(f"{name} cannot be a {type(value).__name__}")
    text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
    # The command line would take the next argument for an empty value.
    if not text or "\0" in text:
        raise ValueError(f"{name} is {text!r}, but must not be empty or hold a null character")
    return text


def _same_keys(data: _Json, names: str) -> _Json:
    return {name: data[name] for name in names.split()}


def _read_product(data: _Json) -> _Json:
    return {
        "shape": (data["m"], data["n"], data["k"]),
        "dtype": _NUMPY_NAMES[data["dtype"]],
        **_same_keys(data, "batch trans_a trans_b"),
    }


def _read_plan(data: _Json) -> _Json:
    kernels = tuple(step["kernel"] for step in data["recipe"]["steps"])
    return {"plan": data["plan"], "kernels": kernels}


def _read_device(data: _Json) -> DeviceInfo:
    return DeviceInfo(
        has_float64=data["f64"],
        features=tuple(data["features"]),
        is_default=data["is_default"],
        **_same_keys(data, "index name type vendor platform driver architecture same_hardware_as"),
        **_same_keys(data, "compute_units clock_mhz global_bytes max_allocation_bytes"),
        shares_host_memory=data["shares_host_memory"],
    )


def _read_explanation(data: _Json) -> Explanation:
    return Explanation(
        **_read_product(data),
        **_read_plan(data),
        **_same_keys(data, "device precision algorithm levels predicted_gflops"),
        scratch_bytes=data["plan_scratch_bytes"],
        **_same_keys(data, "basis reason confidence"),
        candidates=Table(
            Candidate(**_same_keys(each, "plan predicted_gflops model_gflops"))
            for each in data["candidates"]
        ),
    )


def _read_tuning(data: _Json, device: str) -> Tuning:
    return Tuning(
        **_read_product(data),
        **_read_plan(data),
        **_same_keys(data, "seconds gflops untuned_plan untuned_gflops gain replaced"),
        device=device,
        search=_read_result(data["search"], read_point=dict, cost_unit=1e-3),
    )


def _read_measurement(data: _Json) -> Measurement:
    return Measurement(
        **_read_product(data),
        **_same_keys(data, "device library plan seconds gflops gbytes_per_second cv error correct"),
        algorithm=data["algorithm"],
    )
