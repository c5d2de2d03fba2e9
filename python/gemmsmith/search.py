"""The tuner's search, for any cost that is dear to evaluate over a discrete space.

It needs no device. A space maps each dimension's name to its values, and a point maps each name to
one of them. Numbers are ordered, so near ones are expected to cost alike. Any other values, which
must be hashable, are a choice without an order.
"""

import json
import math
import numbers
import operator
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from . import _native

__all__ = ["Evaluation", "Point", "Search", "SearchResult", "Space", "minimise"]

Point = dict[str, Any]
Space = Mapping[str, Sequence[Any] | NDArray[Any]]

_MOST_VALUES = 2**20


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A point and what it cost."""

    point: Point
    cost: float | None
    """None for a failure."""
    explores: bool
    """Whether it was chosen for something other than its promise, as a random start is."""
    seconds: float
    """Since the search began."""


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """The best point so far, and how it was found."""

    best: Point | None
    """None, like `best_cost`, until an evaluation has succeeded."""
    best_cost: float | None
    confidence_interval: tuple[float, float] | None
    """95%, for the best point's cost without noise; None below five costs."""
    strategy: str
    history: tuple[Evaluation, ...] = field(repr=False)
    convergence: tuple[float | None, ...] = field(repr=False)
    """The least cost after each evaluation."""


class Search:
    """Proposes points and learns from their costs, for callers who evaluate them by themselves.

    The arguments are those of `minimise`. Here `evaluations` is only the number that the strategy
    plans for. Threads may share a search.
    """

    def __init__(
        self,
        space: Space,
        *,
        constraint: Callable[[Point], object] | None = None,
        evaluations: int = 100,
        strategy: str = "auto",
        acquisition: str | None = None,
        seed: int = 1,
        starts: Iterable[Mapping[str, Any]] = (),
        structural: Iterable[str] = (),
    ) -> None:
        grid = self._grid = _Grid(space)
        self._allows = (
            None if constraint is None else lambda at: bool(constraint(grid.point_at(at)))
        )
        self._lock = threading.RLock()
        self._is_busy = False
        self._native = _native.Search(
            dimensions=grid.describe(structural),
            # The collector could not see a cycle that ran through the extension.
            constraint=self._allows and weakref.proxy(self._allows),
            strategy=_name(strategy, "strategy"),
            acquisition="" if acquisition is None else _name(acquisition, "acquisition"),
            seed=_count(seed, "seed", least=0),
            evaluations=_count(evaluations, "evaluations", least=1),
            starts=[grid.positions_of(start) for start in starts],
        )

    def ask(self, count: int = 1) -> list[Point]:
        """Up to `count` points that were never proposed or told; none once there are no more."""
        with self._turn() as search:
            return [self._grid.point_at(at) for at in search.ask(_count(count, "count", least=0))]

    def tell(self, point: Mapping[str, Any], cost: SupportsFloat | None) -> None:
        """Records the cost of any allowed point, in any order. None, NaN and Inf are failures."""
        if cost is not None and not isinstance(cost, SupportsFloat):
            raise TypeError(f"the cost of {point} is {cost!r}, but must be a number or None")
        positions, number = (
            self._grid.positions_of(point),
            math.nan if cost is None else float(cost),
        )
        with self._turn() as search:
            search.tell(positions, number)

    def result(self) -> SearchResult:
        """The result so far."""
        with self._turn() as search:
            data = json.loads(search.result_json())
        return _read_result(data, lambda at: self._grid.point_at(at.values()))

    @contextmanager
    def _turn(self) -> Iterator["_native.Search"]:
        with self._lock:
            # The library would wait for itself for ever.
            if self._is_busy:
                raise RuntimeError("a constraint must not call its search")
            try:
                self._is_busy = True
                yield self._native
            finally:
                self._is_busy = False


def minimise(
    objective: Callable[[Point], SupportsFloat | None],
    space: Space,
    *,
    constraint: Callable[[Point], object] | None = None,
    evaluations: int = 100,
    strategy: str = "auto",
    acquisition: str | None = None,
    seed: int = 1,
    starts: Iterable[Mapping[str, Any]] = (),
    structural: Iterable[str] = (),
) -> SearchResult:
    """Calls `objective` on one point at a time, `evaluations` times or until none is left.

    The objective returns a cost of any sign, or None, NaN or Inf for a point that failed. What it
    raises comes out of this call; to keep the history even then, use a `Search`.

    `constraint` says whether a point is allowed. It is called often, and must always answer alike.
    `strategy` is "auto", "bayesian", "annealing", "evolution", "quantum-annealing",
    "hybrid-annealing", "hybrid-qaoa" or "random". The Bayesian `acquisition` is "confidence-bound"
    or "expected-improvement". `starts` are tried first. `structural` names the dimensions in which
    a change makes another design, of which evolution keeps several alive.
    """
    search = Search(
        space,
        constraint=constraint,
        evaluations=evaluations,
        strategy=strategy,
        acquisition=acquisition,
        seed=seed,
        starts=starts,
        structural=structural,
    )
    for _ in range(evaluations):
        points = search.ask()
        if not points:
            break
        # A copy, since the objective may change it.
        search.tell(points[0], objective(dict(points[0])))
    return search.result()


class _Grid:
    """Translates points to positions, which are all that the library's strategies look at."""

    def __init__(self, space: Space) -> None:
        if not isinstance(space, Mapping):
            raise TypeError(f"a space must map names to values, not be a {type(space).__name__}")
        self._values = {name: _values_of(name, values) for name, values in space.items()}
        self._positions = {name: _index(name, values) for name, values in self._values.items()}

    def describe(self, structural: Iterable[str]) -> list[tuple[int, bool, bool]]:
        """For each dimension: its size, whether it is ordered, and whether it is structural."""
        names = {structural} if isinstance(structural, str) else set(structural)
        for name in names - self._values.keys():
            raise ValueError(f"structural has {name!r}, which is not among {list(self._values)}")
        return [(len(v), _are_numbers(v), name in names) for name, v in self._values.items()]

    def point_at(self, positions: Iterable[float | str]) -> Point:
        pairs = zip(self._values.items(), positions, strict=True)
        return {name: values[int(position)] for (name, values), position in pairs}

    def positions_of(self, point: Mapping[str, Any]) -> list[float]:
        if not isinstance(point, Mapping):
            raise TypeError(f"a point must map names to values, but one is {point!r}")
        if point.keys() != self._values.keys():
            raise ValueError(f"a point has {list(point)}, but the space has {list(self._values)}")
        for name, value in point.items():
            if value not in self._positions[name]:
                raise ValueError(f"{name!r} is {value!r}, which is not among its values")
        return [positions[point[name]] for name, positions in self._positions.items()]


def _are_numbers(values: Iterable[object]) -> bool:
    return all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in values)


def _values_of(name: str, given: Sequence[Any] | NDArray[Any]) -> list[Any]:
    # A set is refused since its order, and so the search, would differ from run to run.
    if isinstance(given, str | bytes) or not isinstance(given, Sequence | np.ndarray):
        raise TypeError(f"the values of {name!r} must be a list, range or array, not {given!r}")
    if not 1 <= len(given) <= _MOST_VALUES:
        raise ValueError(f"{name!r} has {len(given)} values, but needs 1 to {_MOST_VALUES}")
    values: list[Any] = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if not _are_numbers(values):
        return values
    if any(value != value for value in values):
        raise ValueError(f"the values of {name!r} include NaN")
    return sorted(values)


def _index(name: str, values: list[Any]) -> dict[Any, int]:
    try:
        positions = {value: position for position, value in enumerate(values)}
    except TypeError as error:
        raise TypeError(
            f"the values of {name!r} must be hashable, as tuples are: {error}"
        ) from None
    for position, value in enumerate(values):
        if positions[value] != position:
            raise ValueError(f"{name!r} has the value {value!r} twice")
    return positions


def _count(number: int, name: str, *, least: int) -> int:
    if not isinstance(number, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {number!r}")
    if not least <= number < 2**64:
        raise ValueError(f"{name} is {number}, but must be at least {least} and below 2**64")
    return operator.index(number)


def _name(text: str, name: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a name, not {text!r}")
    # Escaped, a null character cannot cut the name short, and the library refuses it.
    return text.encode("unicode_escape").decode()


def _read_result(
    data: dict[str, Any], read_point: Callable[[dict[str, Any]], Point], cost_unit: float = 1
) -> SearchResult:
    """From the JSON that docs/search.md describes."""

    def cost(number: float | None) -> float | None:
        return None if number is None else number * cost_unit

    interval = data["confidence_interval"]
    return SearchResult(
        best=None if data["best"] is None else read_point(data["best"]),
        best_cost=cost(data["best_cost"]),
        confidence_interval=interval and (interval[0] * cost_unit, interval[1] * cost_unit),
        strategy=data["strategy"],
        history=tuple(
            Evaluation(
                point=read_point(e["point"]),
                cost=cost(e["cost"]),
                explores=e["explores"],
                seconds=e["seconds"],
            )
            for e in data["history"]
        ),
        convergence=tuple(map(cost, data["convergence"])),
    )
