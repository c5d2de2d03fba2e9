"""--algorithm, in each command that has it."""

import json

import numpy as np
import pytest

RANDOM = np.random.default_rng(1)


def multiply(gemmsmith, a, b, *flags):
    np.save("a.npy", a)
    np.save("b.npy", b)
    done = gemmsmith("multiply", "a.npy", "b.npy", "-o", "c.npy", "--json", *flags)
    return np.load("c.npy"), json.loads(done.stdout)


def whole_numbers(*shape):
    return RANDOM.integers(-3, 4, shape).astype("f4")


def test_multiply_runs_the_one_that_is_named(gemmsmith):
    a, b = whole_numbers(201, 5) @ whole_numbers(5, 203), whole_numbers(199, 203)
    for algorithm in ("strassen", "sparse", "classical"):
        c, report = multiply(gemmsmith, a, b, "--trans-b", "--algorithm", algorithm)
        np.testing.assert_array_equal(c, a @ b.T)
        assert report["algorithm"] == algorithm
    c, report = multiply(gemmsmith, a, b, "--trans-b", "--algorithm=low-rank", "--accuracy=1e-4")
    assert np.linalg.norm(c - a @ b.T) < 1e-4 * np.linalg.norm(a @ b.T)
    assert "of rank 5" in report["plan"]

    c, _ = multiply(gemmsmith, a > 10, b.T, "--algorithm", "sparse")
    np.testing.assert_array_equal(c, (a > 10) @ b.T)


def test_multiply_says_when_it_gave_way(gemmsmith):
    np.save("a.npy", whole_numbers(99, 99))
    done = gemmsmith("multiply", "a.npy", "a.npy", "--algorithm=low-rank", "--accuracy=1e-5")
    assert "low-rank did not suit these operands" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("multiply a.npy a.npy --algorithm low-rank", "needs a tolerance"),
        ("multiply a.npy a.npy --algorithm fast", "strassen"),
        ("multiply a.npy a.npy --algorithm sparse,strassen", "only bench takes several"),
        ("multiply a.npy a.npy --levels 2", "--levels needs --algorithm strassen"),
        ("bench 8x8x8 --algorithm low-rank --accuracy strict,full", "needs a tolerance"),
        ("bench 8x8x8 --density nan", "from 0 to 1"),
        ("bench 8x8x8 --noise 0.1", "--rank"),
        ("explain 8x8x8 --algorithm strassen --dtype f16", "A and B are f16"),
        ("tune --algorithm sparse", "strassen"),
        ("tune 8x8x8 --algorithm strassen", "excludes"),
    ],
)
def test_bad_usage_is_named(gemmsmith, flags, message):
    np.save("a.npy", whole_numbers(4, 4))
    assert message in gemmsmith(*flags.split(), status=2).stderr


def test_bench_labels_effective_speeds(gemmsmith):
    flags = "200x200x200 --peers none --samples 2 --sample-time 1ms --accuracy strict,1e-4 --rank 4"
    flags += " --noise 1e-6 --algorithm strassen,low-rank --levels 1"
    rows = json.loads(gemmsmith("bench", *flags.split(), "--json").stdout)
    assert [(row["library"], row["algorithm"], row["is_effective"]) for row in rows] == [
        ("gemmsmith strict strassen/1", "strassen", True),
        ("gemmsmith strict", "classical", False),
        ("gemmsmith 0.0001 strassen/1", "strassen", True),
        ("gemmsmith 0.0001 low-rank", "low-rank", True),
        ("gemmsmith 0.0001", "classical", False),
    ]
    flags = "64x64x64 --peers none --samples 2 --sample-time 1ms --algorithm sparse --density 0.01"
    assert "effective GFLOPS, by sparse" in gemmsmith("bench", *flags.split()).stdout


def explained(gemmsmith, *flags):
    return json.loads(gemmsmith("explain", *flags, "--json").stdout)


def test_explain_shows_what_an_rx_580_would_attempt(gemmsmith):
    product = "16384x16384x16384", "--target", "gfx803"
    plan = explained(gemmsmith, *product, "--accuracy", "1e-3")
    assert (plan["algorithm"], plan["m"]) == ("strassen", 16384)
    assert min(plan["levels"], plan["sparse_below"], plan["max_rank"]) > 0
    plan = explained(gemmsmith, *product)
    assert (plan["algorithm"], plan["sparse_below"], plan["max_rank"]) == ("classical", 0, 0)
    assert explained(gemmsmith, *product, "--algorithm", "sparse")["plan"].startswith("sparse")


def test_tuned_crossover_decides_the_levels(gemmsmith, data_dir):
    flags = "--algorithm", "strassen", "--accuracy", "strict"
    (found,) = json.loads(gemmsmith("tune", *flags, "--time=1s", "--json").stdout)["best"]
    assert found["rungs"][0]["side"] == 512
    (path,) = data_dir.glob("*.crossovers.json")
    saved = json.loads(path.read_text())
    assert saved["strassen"] == [{"dtype": "f32", "accuracy": "strict", "side": found["side"]}]

    saved["strassen"][0]["side"] = 64
    path.write_text(json.dumps(saved))
    assert explained(gemmsmith, "400x400x400", *flags)["levels"] == 3
    assert explained(gemmsmith, "400x400x400", *flags, "--reproducible")["levels"] == 1
    _, report = multiply(gemmsmith, whole_numbers(200, 200), whole_numbers(200, 200), *flags)
    assert "2 levels" in report["plan"]

    path.write_text("{")
    assert "ignoring" in gemmsmith("explain", "400x400x400", *flags).stderr
