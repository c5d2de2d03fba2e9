import json
from pathlib import Path

import numpy as np
import pytest


def multiply_exactly(gemmsmith, m, n, k, **options):
    random = np.random.default_rng(m)
    a, b = (random.integers(-4, 5, shape).astype(np.float32) for shape in ((m, k), (k, n)))
    np.save("a.npy", a)
    np.save("b.npy", b)
    done = gemmsmith("multiply", "a.npy", "b.npy", "-o", "c.npy", "--json", **options)
    np.testing.assert_array_equal(np.load("c.npy"), a @ b)
    return json.loads(done.stdout)["plan"]


@pytest.mark.slow
def test_the_shapes_that_a_program_called_are_tuned_and_its_next_call_uses_them(gemmsmith):
    multiply_exactly(gemmsmith, 192, 256, 320, env={"GEMMSMITH_SHAPE_LOG": "log.csv"})
    tune = ["tune", "--shapes", "log.csv", "--evaluations", 4]
    done = gemmsmith(*tune, "--json", "--report", "report")
    result = json.loads(done.stdout)
    (shape,) = result["shapes"]
    assert (shape["m"], shape["n"], shape["k"], result["evaluations"]) == (192, 256, 320, 4)
    assert [each["kernel"] for each in result["best"]] == [shape["recipe"]["steps"][0]["kernel"]]
    assert shape["gain"] >= 1
    assert "4/4, best" in done.stderr
    assert "<svg" in Path("report/tune.html").read_text()

    explained = json.loads(gemmsmith("explain", "192x256x320", "--json").stdout)
    assert (explained["basis"], explained["plan"]) == ("measurement", shape["plan"])
    ignoring = json.loads(gemmsmith("explain", "192x256x320", "--json", "--reproducible").stdout)
    assert ignoring["basis"] != "measurement"
    assert multiply_exactly(gemmsmith, 192, 256, 320) == shape["plan"]
    multiply_exactly(gemmsmith, 130, 293, 237)
    assert "an earlier run finished this" in gemmsmith(*tune).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["8x8"], "8x8"),
        (["8x8x8", "--time", "soon"], "--time"),
        (["8x8x8", "--time", "0"], "--time"),
        (["8x8x8", "--time", "nan"], "--time"),
        (["8x8x8", "--patience", "5 fortnights"], "--patience"),
        (["8x8x8", "--evaluations", "0"], "--evaluations"),
        (["8x8x8", "--seed", "-1"], "--seed"),
        (["8x8x8", "--strategy", "luck"], "--strategy"),
        (["8x8x8", "--report", "/dev/null/report"], "--report"),
        (["8x8x8", "--batch", "2", "--weights", "int8"], "not a batch"),
        (["8x8x8", "--replay", "times.csv"], "--replay"),
        (["9999999x9999999x9999999"], "allocate"),
        (["--shapes", "absent.csv"], "absent.csv"),
        (["--trans-a"], "need a shape"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(gemmsmith, data_dir, arguments, cause):
    assert cause in gemmsmith("tune", *arguments, status=2).stderr
    assert not list(data_dir.iterdir())
