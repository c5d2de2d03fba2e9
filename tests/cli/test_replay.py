import itertools
import json
from pathlib import Path

import pytest

HEADER = ["tile", "layout", "unroll", "bits", "time_ms"]
ROWS = [
    [tile, layout, unroll, 32, 1.25 + abs(tile - 32) / 16 + abs(unroll - 2) + (layout != "cols")]
    for tile, layout, unroll in itertools.product([8, 16, 32, 64], ["rows", "cols"], [0, 1, 2, 4])
]
BEST = {"tile": 32, "layout": "cols", "unroll": 2, "bits": 32}


def as_csv(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


CLEAN = as_csv([HEADER, *ROWS])


@pytest.fixture
def replay(gemmsmith):
    def run(content, *options):
        Path("times.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return json.loads(gemmsmith("tune", "--replay", "times.csv", "--json", *options).stdout)

    return run


def steps(result):
    return [(step["point"], step["cost"]) for step in result["history"]]


@pytest.mark.slow
def test_the_search_finds_the_best_row_and_reports_on_itself(replay, gemmsmith):
    result = replay(CLEAN, "--evaluations", 20)
    assert (result["evaluations"], result["best"], result["best_time_ms"]) == (20, BEST, 1.25)
    assert (result["strategy"], result["regret"]) == ("bayesian", 0)
    costs = [step["cost"] for step in result["history"]]
    assert result["convergence"] == list(itertools.accumulate(costs, min))
    assert 0 < result["exploring_share"] < 1
    low, high = result["confidence_interval"]
    assert low < 1.25 < high
    assert "tile = 32" in gemmsmith("tune", "--replay", "times.csv").stdout


@pytest.mark.slow
def test_the_search_sees_only_the_times_that_it_asks_for(replay):
    first = replay(CLEAN, "--evaluations", 10)
    seen = [list(point.values()) for point, _ in steps(first)]
    rows = [row if row[:-1] in seen else [*row[:-1], 0.5] for row in ROWS]
    second = replay(as_csv([HEADER, *rows]), "--evaluations", 10)
    assert steps(second) == steps(first)
    assert second["regret"] == first["best_time_ms"] - 0.5


def test_a_file_gives_the_same_search_however_it_was_saved(replay):
    expected = steps(replay(CLEAN, "--evaluations", 8))
    for content in [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        as_csv([HEADER, *ROWS], "\t").encode("utf-16"),
        as_csv([HEADER, *ROWS], ";").replace(".", ","),
        as_csv([f'"{cell}"' for cell in row] for row in [HEADER, *reversed(ROWS)]),
        as_csv([["Timings"], ["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    ]:
        assert steps(replay(content, "--evaluations", 8)) == expected


def test_failures_repeats_and_gaps_are_points_like_any_other(replay):
    result = replay("a,b,time_ms\n1,1,\n2,1,NaN\n3,1,CompileFailed\n4,,2\n4.0,,4\n5,2,7\n6,,\n")
    assert (result["evaluations"], result["failures"]) == (6, 4)
    assert (result["best"], result["best_time_ms"]) == ({"a": 4}, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2,3.5\n", "needs a header"),
        ("a,time_ms,gflops\n1,2,3\n", "'gflops' follows time_ms"),
        ("a,time_ms\n", "no rows"),
        ("a,time_ms\nthreads,ms\n1,2\n", "line 2 has no numbers"),
        ("time_ms\n1\n", "no parameters"),
        ("a,time_ms\n1,failed\n", "no row has a time"),
        ("a,time_ms\n1,2\n2,-1\n", "line 3: time_ms is '-1'"),
        ("a,time_ms\n1,2.5x\n", "line 2: time_ms is '2.5x'"),
        ("a,time_ms\n1,2,5\n", "line 2 has 3 values"),
        ("a,b,time_ms\n1,2,3\n1\n", "line 3 has 1 values"),
        ("a,a,time_ms\n1,2,3\n", "named 'a'"),
        ("a\ttime_ms\n1\t2,500\n", "decimals or thousands"),
        pytest.param("a,time_ms\n" + "1,2\n" * 1_000_001, "1000000 rows", id="too many rows"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(gemmsmith, content, message):
    Path("times.csv").write_text(content)
    error = gemmsmith("tune", "--replay", "times.csv", status=2).stderr
    assert "times.csv: " in error
    assert message in error
