"""The algorithms with fewer multiplications, against NumPy in float64."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gemmsmith as gs
from arrays import assert_same, numbers

EXAMPLES = Path(__file__).parents[2] / "examples"


def normal(rows, cols, seed=0):
    return np.random.default_rng([seed, rows, cols]).standard_normal((rows, cols), "f4")


def with_spectrum(values, rows=600, cols=500):
    left, right = (np.linalg.qr(normal(side, len(values)))[0] for side in (rows, cols))
    return (left * values @ right.T).astype("f4")


def error(actual, expected):
    scale = np.abs(expected).max()
    return np.linalg.norm(actual / scale - expected / scale) / np.linalg.norm(expected / scale)


def multiply(a, b, **options):
    """Gives the error, and what became of the call."""
    product = np.asarray(gs.matmul(a, b, **options))
    return error(product, np.asarray(a, "f8") @ np.asarray(b, "f8")), gs.last_result()


def rank_of(result):
    return int(re.search(r"of rank (\d+)", result.plan)[1])


def test_each_level_of_strassen_at_most_triples_the_error():
    a, b = normal(256, 256), normal(256, 256, 1)
    errors = [multiply(a, b, accuracy="strict")[0]]
    for levels in (1, 2, 3):
        found, result = multiply(a, b, accuracy="strict", algorithm="strassen", levels=levels)
        assert f"{7**levels} products" in result.plan
        assert errors[-1] < found < 3 * errors[-1]
        errors.append(found)


def test_strassen_that_misses_a_tolerance_gives_the_classical_result():
    a, b = normal(128, 128), normal(128, 128, 1)
    assert multiply(a, b, accuracy=1e-4, algorithm="strassen")[1].algorithm == "strassen"
    # The classical product never adds these large columns to the small ones that matter.
    a[:, 64:] *= 1e6
    b[64:] *= 1e-6
    found, result = multiply(a, b, accuracy=1e-4, algorithm="strassen")
    assert result.algorithm == "classical"
    assert found < 1e-6


@pytest.mark.parametrize(
    ("values", "tolerance", "least", "most"),
    [
        (np.ones(1), 1e-4, 1, 2),
        (np.ones(70), 1e-4, 70, 75),
        (np.r_[1e3, np.ones(40)], 1e-5, 41, 46),
        (0.5 ** np.arange(60), 1e-2, 8, 13),
        (0.5 ** np.arange(60), 1e-5, 18, 24),
        (0.9 ** np.arange(200), 1e-2, 54, 80),
        (np.r_[np.ones(30), np.full(400, 3e-5)], 1e-3, 30, 60),
    ],
)
def test_rank_grows_until_the_tolerance_is_met(values, tolerance, least, most):
    a = with_spectrum(values)
    found, result = multiply(a, normal(500, 700), accuracy=tolerance, algorithm="low-rank")
    assert result.algorithm == "low-rank"
    assert least <= rank_of(result) <= most
    assert found < tolerance
    assert result.error_estimate == pytest.approx(found, rel=0.7, abs=1e-6)

    factors = gs.factor(a, tolerance)
    assert least - 2 <= factors.rank <= most
    assert factors.error == pytest.approx(error(factors @ np.eye(500, dtype="f4"), a), rel=0.7)
    assert factors.error < tolerance


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_low_rank_serves_numbers_whose_squares_f32_cannot_hold(scale):
    a = with_spectrum(np.full(12, scale))
    found, result = multiply(a, normal(500, 700), accuracy=1e-4, algorithm="low-rank")
    assert (result.algorithm, found < 1e-4) == ("low-rank", True)


def test_low_rank_finds_either_operand_in_any_order_and_in_float64():
    low, full = with_spectrum(np.ones(12)), normal(700, 600)
    for a, b in [(full, low), (low.T, full.T), (full.astype("f8"), low.astype("f8"))]:
        out = np.empty((len(a), b.shape[1]), a.dtype, order="F")
        found, result = multiply(a, b, out=out, accuracy=1e-4, algorithm="low-rank")
        assert 12 <= rank_of(result) <= 14
        assert found < 1e-4


@pytest.mark.parametrize(
    "a",
    [
        normal(600, 500),
        with_spectrum(1 / np.arange(1, 500)),
        with_spectrum(np.r_[np.ones(30), np.full(400, 1e-2)]),
    ],
    ids=["random", "power law", "loud noise"],
)
def test_low_rank_gives_up_on_other_operands(a):
    found, result = multiply(a, normal(500, 700), accuracy=1e-4, algorithm="low-rank")
    assert (result.algorithm, found < 2e-6) == ("classical", True)
    with pytest.raises(ValueError, match="no factors of rank 136 or less"):
        gs.factor(a, 1e-4)


def test_low_rank_of_zeros_nothing_and_nan():
    zeros, b = np.zeros((600, 500), "f4"), numbers((500, 700))
    assert_same(gs.matmul(zeros, b, accuracy=1e-3, algorithm="low-rank"), zeros @ b)
    for matrix in (zeros, zeros[:0]):
        factors = gs.factor(matrix)
        assert (factors.rank, factors.error) == (0, 0)
        assert_same(factors @ b, matrix @ b)
    zeros[3, 4] = np.nan
    assert_same(gs.matmul(zeros, b, accuracy=1e-3, algorithm="low-rank"), zeros @ b)
    with pytest.raises(ValueError, match="not finite"):
        gs.factor(zeros)


def test_factors_take_stacks_vectors_and_epilogues():
    a = with_spectrum(np.ones(12))
    factors, stack, bias = gs.factor(a, 1e-5), normal(12, 600).reshape(3, 4, 600), normal(1, 500)
    expected = np.maximum(stack @ a + bias, 0)
    assert error(gs.matmul(stack, factors, bias=bias, activation="relu"), expected) < 1e-5
    assert error(factors.T @ stack.swapaxes(1, 2), a.T @ stack.swapaxes(1, 2)) < 1e-5
    assert error(factors @ bias[0], a @ bias[0]) < 1e-5
    assert gs.pack(a).rank is None


@pytest.mark.parametrize("dtype", [bool, "u1", "f4"])
def test_sparse_takes_binary_spikes_of_any_type(dtype):
    spikes, weights = (normal(40, 300) > 2).astype(dtype), numbers((300, 70))
    assert_same(gs.matmul(spikes, weights, algorithm="sparse"), spikes.astype("f4") @ weights)
    assert gs.last_result().algorithm == "sparse"


def test_only_a_tolerance_lets_the_library_choose():
    plan = gs.explain((4096, 4096, 4096), accuracy=2e-5, algorithm="strassen", levels=2)
    assert (plan.algorithm, plan.levels) == ("strassen", 2)

    side = 1024 if gs.devices()[0].type == "cpu" else 8192
    dense = normal(side, side)
    spikes, b = gs.to_device(dense * (dense > 3)), gs.to_device(dense)
    for a, accuracy, expected in [
        (spikes, 2e-5, "sparse"),
        (spikes, "full", "classical"),
        (spikes, "strict", "classical"),
        (b, 2e-5, "classical"),
    ]:
        gs.matmul(a, b, accuracy=accuracy)
        assert gs.last_result().algorithm == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "winograd"}, "must be one of"),
        ({"algorithm": "low-rank"}, "needs a tolerance"),
        ({"algorithm": "strassen", "levels": 0}, "from 1 to 5"),
        ({"levels": 2}, "only strassen has levels"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gs.matmul(numbers((4, 4)), numbers((4, 4)), **options)


def run_example(name, *flags):
    command = [sys.executable, EXAMPLES / name, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout


def test_spiking_network_fires_as_in_numpy():
    output = run_example("spiking_network.py", "--neurons=600", "--trials=8")
    assert "\n0 differ" in output
    assert 0.2 < float(re.search(r"([\d.]+)%", output)[1]) < 5


def test_gaussian_kernel_has_a_low_rank_only_in_few_dimensions():
    lines = run_example("gaussian_kernel.py", "--points=600").splitlines()
    assert "low-rank, of rank" in lines[0]
    assert "gave up" in lines[-1]
    assert max(map(float, re.findall(r"error ([\de-]+)", "\n".join(lines)))) <= 1e-3
