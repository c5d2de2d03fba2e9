import gc
import math
import pickle
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gemmsmith.search import Search, minimise

SPACE = {"x": range(-20, 21), "y": [0.5, 8, 2, 4], "order": ["rows", "columns"]}
TOO_LARGE_TO_LIST = {name: range(100) for name in "abcd"}
STRATEGIES = ["bayesian", "annealing", "evolution", "quantum-annealing", "hybrid-annealing"]


def bowl(point):
    return (point["x"] - 7) ** 2 + abs(point["y"] - 2) + 5 * (point["order"] == "rows") - 3


def points_of(result):
    return [evaluation.point for evaluation in result.history]


def test_the_least_of_328_points_is_found_in_50():
    result = minimise(bowl, SPACE, evaluations=50)
    assert (result.best, result.best_cost) == ({"x": 7, "y": 2, "order": "columns"}, -3)
    costs = [bowl(point) for point in points_of(result)]
    assert [evaluation.cost for evaluation in result.history] == costs
    assert result.convergence == tuple(np.minimum.accumulate(costs))
    assert result.confidence_interval[0] <= -3 <= result.confidence_interval[1]
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("strategy", [*STRATEGIES, "hybrid-qaoa", "random"])
def test_each_strategy_keeps_to_its_budget_constraint_and_seed(strategy):
    def run(seed):
        return minimise(
            bowl,
            SPACE,
            constraint=lambda point: point["x"] % 3,
            evaluations=16,
            strategy=strategy,
            seed=seed,
            structural=["order"],
        )

    result = run(5)
    assert result.strategy == strategy
    assert len({tuple(point.values()) for point in points_of(result)}) == 16
    assert all(point["x"] % 3 for point in points_of(result))
    assert points_of(result) == points_of(run(5)) != points_of(run(6))


def test_the_objective_gets_the_very_values_and_a_small_space_ends_the_search_early():
    space = {"f": [min, None, (1, 2)], "big": [2**70 + 1, 2**70], "array": np.array([0.1])}
    result = minimise(lambda point: point.pop("big") - 2**70, space)
    assert {tuple(point.values()) for point in points_of(result)} == {
        (f, big, 0.1) for f in space["f"] for big in space["big"]
    }
    assert (len(result.history), result.best["big"]) == (6, 2**70)


def test_failures_are_results():
    costs = [None, math.nan, math.inf, -math.inf, np.float32(2)]
    starts = [{"i": i} for i in range(5)]
    result = minimise(lambda point: costs[point["i"]], {"i": range(5)}, starts=starts)
    assert points_of(result) == starts
    assert [evaluation.cost for evaluation in result.history] == [None] * 4 + [2]
    assert (result.best, result.convergence) == ({"i": 4}, (None,) * 4 + (2,))
    hopeless = minimise(lambda point: None, SPACE, evaluations=3)
    assert (hopeless.best, hopeless.best_cost, len(hopeless.history)) == (None, None, 3)


@pytest.mark.parametrize("space", [SPACE, TOO_LARGE_TO_LIST])
@pytest.mark.parametrize("culprit", ["objective", "constraint"])
def test_exceptions_and_ctrl_c_come_out_as_they_are(space, culprit):
    mine = LookupError("mine")

    def fail(point):
        raise mine

    def run(function):
        minimise(space=space, **{"objective": len, culprit: function})

    with pytest.raises(LookupError) as caught:
        run(fail)
    assert caught.value is mine
    with pytest.raises(KeyboardInterrupt):
        run(lambda point: signal.raise_signal(signal.SIGINT))


def test_threads_share_a_search_whose_constraint_is_in_python():
    search = Search(TOO_LARGE_TO_LIST, constraint=lambda point: point["a"] < 50, strategy="random")

    def work(_):
        for point in reversed(search.ask(3)):
            search.tell(point, point["b"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(20)))
    result = search.result()
    assert len({tuple(point.values()) for point in points_of(result)}) == 60
    assert all(each.cost == each.point["b"] and each.point["a"] < 50 for each in result.history)


def test_a_constraint_that_calls_its_search_is_an_error_and_the_search_goes_on():
    meddles = [True]
    search = Search(TOO_LARGE_TO_LIST, constraint=lambda point: not meddles or search.ask())
    with pytest.raises(RuntimeError, match="must not call its search"):
        search.ask()
    meddles.clear()
    assert len(search.ask(2)) == 2


def test_python_exits_cleanly_while_daemon_threads_are_in_a_constraint():
    script = f"""
import threading, time
from gemmsmith.search import Search

inside = threading.Barrier(4)

def allows(point):
    inside.wait()
    while True:
        time.sleep(0)

for _ in range(3):
    threading.Thread(target=Search({TOO_LARGE_TO_LIST}, constraint=allows).ask, daemon=True).start()
inside.wait()
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_a_search_that_its_constraint_refers_to_is_collected():
    class Owner:
        def allows(self, point):
            return True

    owner = Owner()
    owner.search = Search(SPACE, constraint=owner.allows)
    watch = weakref.ref(owner)
    del owner
    gc.collect()
    assert watch() is None


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"space": {}}, ValueError, "0 dimensions"),
        ({"space": [1, 2]}, TypeError, "must map names"),
        ({"space": {"x": []}}, ValueError, "'x' has 0 values"),
        ({"space": {"x": range(2**40)}}, ValueError, "'x' has 1099511627776 values"),
        ({"space": {"x": "abc"}}, TypeError, "'x' must be a list"),
        ({"space": {"x": {"a", "b"}}}, TypeError, "'x' must be a list"),
        ({"space": {"x": [[1], [2]]}}, TypeError, "'x' must be hashable"),
        ({"space": {"x": [1, 2, 1.0]}}, ValueError, "'x' has the value 1 twice"),
        ({"space": {"x": [1, math.nan]}}, ValueError, "'x' include NaN"),
        ({"strategy": "luck"}, ValueError, "one of auto, bayesian"),
        ({"strategy": "random\0"}, ValueError, "one of auto, bayesian"),
        ({"acquisition": "luck"}, ValueError, "expected-improvement"),
        ({"evaluations": 0}, ValueError, "evaluations is 0"),
        ({"evaluations": 1.5}, TypeError, "evaluations must be a whole number"),
        ({"seed": -1}, ValueError, "seed is -1"),
        ({"structural": ["z"]}, ValueError, "structural has 'z'"),
        ({"starts": [{"x": 1}]}, ValueError, "but the space has"),
        ({"starts": [{"x": 1, "y": 3, "order": "rows"}]}, ValueError, "'y' is 3"),
        (
            {"starts": [{"x": 1, "y": 2, "order": "rows"}], "constraint": lambda p: p["x"] > 1},
            ValueError,
            "does not allow",
        ),
        ({"objective": lambda point: "1.5"}, TypeError, "must be a number or None"),
    ],
)
def test_bad_input_is_named(options, error, cause):
    with pytest.raises(error, match=cause):
        minimise(**{"objective": bowl, "space": SPACE} | options)
