"""What devices, explain, tune and bench return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

from .search import SearchResult

__all__ = ["Candidate", "DeviceInfo", "Explanation", "Measurement", "Shape", "Table", "Tuning"]

Shape = tuple[int, int, int]


class _Row(Protocol):
    def _cells(self) -> dict[str, str]: ...


_RowT = TypeVar("_RowT", bound=_Row, covariant=True)


class Table(tuple[_RowT, ...]):
    """A tuple that prints as a table, with the command's notices below it."""

    _notices: tuple[str, ...]

    def __new__(cls, rows: Iterable[_RowT], notices: tuple[str, ...] = ()) -> "Table[_RowT]":
        table = super().__new__(cls, rows)
        table._notices = notices
        return table

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A pickle holds a plain tuple, and so no private name."""
        return tuple, (tuple(self),)

    def __repr__(self) -> str:
        rows = [row._cells() for row in self]
        lines = [list(rows[0]), *(list(row.values()) for row in rows)] if rows else [["(no rows)"]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, *(f"Note: {notice}" for notice in self._notices)])


def _figure(number: float | None, form: str = ".1f") -> str:
    return "-" if number is None else format(number, form)


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """An OpenCL device, as its driver describes it."""

    index: int
    """Chooses it, as `device=`."""
    name: str
    type: Literal["gpu", "cpu"]
    vendor: str
    platform: str
    driver: str
    architecture: str
    """What its products are planned for."""
    compute_units: int
    clock_mhz: int
    global_bytes: int
    max_allocation_bytes: int
    shares_host_memory: bool
    has_float64: bool
    features: tuple[str, ...]
    is_default: bool
    """Whether it is used where `device=` is left out."""
    same_hardware_as: int | None
    """The index of this hardware under an earlier driver."""

    def _cells(self) -> dict[str, str]:
        return {
            "index": f"{self.index}{' (default)' if self.is_default else ''}",
            "name": self.name,
            "type": self.type,
            "units": str(self.compute_units),
            "GiB": _figure(self.global_bytes / 2**30),
            "platform": self.platform,
        }


@dataclass(frozen=True, kw_only=True)
class _Product:
    shape: Shape
    """(m, n, k): A is m by k, and B is k by n."""
    batch: int
    trans_a: bool
    trans_b: bool
    dtype: str
    """NumPy's name for the type of A and B."""
    device: str

    def _title(self) -> str:
        batch = f"{self.batch} of " if self.batch > 1 else ""
        layout = "".join("T" if flag else "N" for flag in (self.trans_a, self.trans_b))
        return f"{batch}{'x'.join(map(str, self.shape))} {layout} {self.dtype}"


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A plan that the planner weighed."""

    plan: str
    predicted_gflops: float
    """By the analytic estimate."""
    model_gflops: float | None
    """By the learned model, if it weighed this one."""

    def _cells(self) -> dict[str, str]:
        return {
            "estimate": _figure(self.predicted_gflops),
            "model": _figure(self.model_gflops),
            "plan": self.plan,
        }


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanation(_Product):
    """The plan for a product, and why it won."""

    plan: str
    """A summary, as in `last_result()`."""
    kernels: tuple[str, ...]
    """Each step's kernel with all its parameters, in the form that `kernel=` takes."""
    precision: str
    algorithm: str
    """Unless the operands' values favour another. With "strassen", the rest is of one leaf."""
    levels: int
    scratch_bytes: int
    predicted_gflops: float
    basis: Literal["measurement", "neighbour", "model", "estimate"]
    reason: str
    confidence: str
    candidates: tuple[Candidate, ...]

    def __repr__(self) -> str:
        return (
            f"{self._title()} on {self.device}\n"
            f"Plan        {self.plan}\n"
            f"Precision   {self.precision}\n"
            f"Predicted   {self.predicted_gflops:.1f} GFLOPS\n"
            f"Why         {self.reason}\n"
            f"Confidence  {self.confidence}"
        )


@dataclass(frozen=True, kw_only=True)
class Tuning(_Product):
    """The winner for one product, which calls use from now on."""

    plan: str
    kernels: tuple[str, ...] = field(repr=False)
    seconds: float
    """Of one call."""
    gflops: float
    untuned_plan: str
    untuned_gflops: float | None
    """None, like `gain`, if the untuned plan failed."""
    gain: float | None
    replaced: bool
    """Whether this run changed the plan in use."""
    search: SearchResult = field(repr=False)
    """Its points are the parameters of plans, and its costs the seconds of a call."""

    def _cells(self) -> dict[str, str]:
        return {
            "product": self._title(),
            "untuned GFLOPS": _figure(self.untuned_gflops),
            "GFLOPS": _figure(self.gflops),
            "gain": _figure(self.gain, ".2f"),
            "plans tried": str(len(self.search.history)),
            "plan": self.plan,
        }


@dataclass(frozen=True, kw_only=True)
class Measurement(_Product):
    """The speed and error of one library on one product."""

    library: str
    algorithm: str
    """Unless it is "classical", `gflops` is effective: it counts the classical operations."""
    plan: str
    seconds: float
    """Of one call."""
    gflops: float | None
    """None, like `gbytes_per_second`, for another library's wrong result."""
    gbytes_per_second: float | None
    cv: float
    """The samples' coefficient of variation."""
    error: float | None
    """Against a reference; None if it is not finite."""
    correct: bool

    def _cells(self) -> dict[str, str]:
        return {
            "product": self._title(),
            "library": self.library,
            "GFLOPS": _figure(self.gflops) if self.correct else "WRONG",
            "GB/s": _figure(self.gbytes_per_second),
            "cv": f"{self.cv:.1%}",
            "error": _figure(self.error, ".1e"),
            "plan": ("" if self.algorithm == "classical" else "effective GFLOPS, by ") + self.plan,
        }
