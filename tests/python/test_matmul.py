"""matmul against numpy.matmul. Small whole numbers make every comparison exact."""

import math
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gemmsmith as gs
from arrays import assert_same, numbers, scattered

SHAPES = [
    ((5, 3), (3, 4)),
    ((3,), (3,)),
    ((3,), (3, 4)),
    ((5, 3), (3,)),
    ((3,), (2, 3, 4)),
    ((2, 5, 3), (3,)),
    ((2, 5, 3), (3, 4)),
    ((5, 3), (2, 3, 4)),
    ((2, 1, 5, 3), (6, 3, 4)),
    ((2, 1, 2, 1, 3, 1, 5, 3), (2, 1, 2, 1, 2, 3, 4)),
    ((2,) * 7 + (5, 3), (2,) * 7 + (3, 4)),
    ((1,) * 9 + (5, 3), (3, 4)),
    ((0, 3), (3, 4)),
    ((5, 3), (3, 0)),
    ((5, 0), (0, 4)),
    ((0,), (0,)),
    ((0, 5, 3), (1, 3, 4)),
    ((2, 1, 2, 0, 3, 5, 3), (2, 1, 1, 1, 3, 4)),
]


@pytest.mark.parametrize(("left", "right"), SHAPES, ids=str)
def test_shapes_follow_numpy(left, right):
    a, b = numbers(left), numbers(right)
    assert_same(gs.matmul(a, b), a @ b)
    assert_same(gs.matmul(gs.to_device(a), b).numpy(), np.asarray(a @ b))


@pytest.mark.parametrize("seed", range(40))
def test_any_strides_give_numpys_result_and_leave_the_gaps_alone(seed):
    random = np.random.default_rng(seed)
    left, right = SHAPES[random.integers(10)]
    a, b = scattered(random, left, repeats=True), scattered(random, right, repeats=True)
    out = scattered(random, np.shape(a @ b))
    whole = out.base
    whole[...] = 77
    assert gs.matmul(a, b, out) is out
    assert_array_equal(out, a @ b)
    out[...] = 77
    assert (whole == 77).all()


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("f2", "f2"),
        ("f2", "f4"),
        ("f4", "f8"),
        ("i1", "f2"),
        ("i8", "f4"),
        ("?", "f4"),
        ("f4", "c8"),
        ("f8", "c8"),
        (">f4", ">f4"),
        ("i4", "i4"),
        ("u1", "i1"),
        ("u8", "i8"),
        ("?", "?"),
        ("?", "i2"),
    ],
)
def test_types_promote_as_in_numpy(left, right):
    a, b = numbers((5, 3), left), numbers((3, 4), right)
    assert_same(gs.matmul(a, b), a @ b)
    assert gs.last_result() is not None


def test_bfloat16_stays_itself_and_counts_as_float32_beside_others():
    a, b = numbers((5, 3), ml_dtypes.bfloat16), numbers((3, 4), ml_dtypes.bfloat16)
    exact = a.astype("f4") @ b.astype("f4")
    assert_same(gs.matmul(a, b), exact.astype(ml_dtypes.bfloat16))
    assert_same(gs.matmul(a, b.astype("f2")), exact)


def test_dtype_chooses_the_type_of_the_product():
    a, b = np.full((5, 3), 2047, "f2"), np.full((3, 4), 2047, "f2")
    assert_same(gs.matmul(a, b, dtype="f4"), np.full((5, 4), 3 * 2047**2, "f4"))
    a, b = numbers((5, 3), "f8"), numbers((3, 4), "i8")
    assert_same(gs.matmul(a, b, dtype="f4"), np.matmul(a, b, dtype="f4"))


@pytest.mark.parametrize(
    ("dtype", "largest", "on_device"),
    [("i1", 127, True), ("u1", 255, True), ("i4", 2**25, True), ("i8", 2**62, False)],
)
def test_integers_are_exact_and_wrap_around_as_numpys(dtype, largest, on_device):
    random = np.random.default_rng(0)
    least = 0 if dtype == "u1" else -largest
    a, b = (random.integers(least, largest, s, dtype, endpoint=True) for s in ((5, 3), (3, 4)))
    assert_same(gs.matmul(a, b), a @ b)
    assert (gs.last_result() is not None) == on_device


def test_lists_and_awkward_memory_are_read():
    assert_same(gs.matmul([[1.0, 2], [3, 4]], [1, 1]), np.array([3.0, 7.0]))
    a, b = numbers((5, 3)), numbers((3, 4))
    records = np.zeros((5, 3), [("flag", "u1"), ("value", "f4")])
    records["value"] = a
    out = np.zeros((5, 4), records.dtype)
    gs.matmul(records["value"], b, out["value"])
    assert_array_equal(out["value"], a @ b)
    assert not out["flag"].any()


@pytest.mark.parametrize("dtype", ["f2", "f8", "c8", ">f4"])
def test_out_may_have_another_type(dtype):
    a, b, out = numbers((5, 3)), numbers((3, 4)), np.empty((5, 4), dtype)
    assert gs.matmul(a, b, out=(out,)) is out
    assert_array_equal(out, a @ b)


def test_operands_are_broadcast_to_a_wider_out():
    a, b, out = numbers((5, 3)), numbers((3, 4)), np.empty((2, 5, 4), "f4")
    assert_array_equal(gs.matmul(a, b, out), np.matmul(a, b, np.empty_like(out)))


@pytest.mark.parametrize("place", [np.array, gs.to_device])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: ((x, x, x), {}),
        lambda x: ((x[:3], x, x[1:4]), {}),
        lambda x: ((x, x, x.T[::-1]), {}),
        lambda x: ((x[:, :3], x[:3, :3], x[:, 3:]), {"c": x[:, 3:]}),
        lambda x: ((x[:3, :3], x[:3, :3], x[3:, 3:]), {"c": x[3:, 3:].T}),
        lambda x: ((x[:3, :3], x[:3, :3], x[3:, 3:]), {"c": x[3, 3:]}),
        lambda x: ((x[:3, :3], x[:3, :3], x[3:, 3:]), {"bias": x[4, 3:]}),
    ],
)
def test_out_may_share_memory_with_any_input(place, call):
    expected = numbers((6, 6))
    actual = place(expected)
    (a, b, out), terms = call(expected)
    out[...] = a @ b + sum(terms.values())
    arguments, terms = call(actual)
    gs.matmul(*arguments, **terms)
    assert_array_equal(np.asarray(actual), expected)


def test_nothing_is_copied_that_the_library_can_use_where_it_lies():
    whole = numbers((1200, 1200))
    a, b, out = whole[::-2, :600], whole[:600, :600].T, whole[::2, 600:]
    repeated = np.broadcast_to(np.float64(2), (600, 600))
    expected = a @ b + 2
    tracemalloc.start()
    gs.matmul(a, b, out, c=repeated)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(out, expected)
    assert peak < out.nbytes / 10


def test_alpha_beta_c_and_bias_broadcast():
    a, b, c = numbers((2, 5, 3)), numbers((3, 4)), numbers((5, 4))
    for bias in (numbers((4,)), numbers((5, 1)), numbers((2, 1, 4)), np.float32(3)):
        assert_same(gs.matmul(a, b, alpha=2, beta=-3, c=c, bias=bias), 2 * a @ b - 3 * c + bias)
    assert_same(gs.matmul(a, b[:, 0], bias=[1, 2, 3, 4, 5]), a @ b[:, 0] + np.r_[1:6].astype("f4"))
    out = c.copy()
    assert_same(gs.matmul(a[0], b, out, beta=2), a[0] @ b + 2 * c)
    assert_same(gs.matmul(a[0], b, beta=0, c=np.nan), a[0] @ b)
    assert_same(gs.matmul([[1, 2]], [[3], [4]], alpha=0.5), np.array([[5.5]]))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("relu", lambda x: np.maximum(x, 0)),
        ("gelu", lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2),
        ("gelu_tanh", lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))),
        ("silu", lambda x: x / (1 + np.exp(-x))),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("tanh", np.tanh),
    ],
)
def test_each_activation_has_its_name(name, formula):
    a, b = numbers((5, 3)) / 4, numbers((3, 4)) / 4
    assert_allclose(gs.matmul(a, b, activation=name), formula(a @ b.astype("f8")), atol=3e-6)


def test_the_last_result_says_how_the_product_ran():
    a, b = numbers((5, 3)), numbers((3, 4))
    before = gs.get_context().product_count
    gs.matmul(a, b, accuracy="strict")
    result = gs.last_result()
    assert (result.precision, result.error_estimate, result.shares) == ("f32", None, (1,))
    assert result.plan
    assert_same(gs.matmul(a, b, accuracy=1e-3), a @ b)
    assert gs.last_result().error_estimate <= 1e-3
    assert gs.get_context().product_count == before + 2


A, B = numbers((5, 3)), numbers((3, 4))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((A, B.T), {}, ValueError, "3 columns but b .* 4 rows; did you mean"),
        ((A, 2.0), {}, ValueError, "b is a scalar"),
        ((numbers((2, 5, 3)), numbers((3, 3, 4))), {}, ValueError, "do not broadcast"),
        ((A.astype(object), B), {}, TypeError, "a is object"),
        ((A, B.astype(np.longdouble)), {}, TypeError, "b is float128"),
        ((np.ma.array(A), B), {}, TypeError, "a is a masked array"),
        ((A, B, np.empty((4, 5), "f4")), {}, ValueError, r"out has the shape \(4, 5\)"),
        ((A[None], B, np.empty((5, 4), "f4")), {}, ValueError, "out has the shape"),
        ((A, B, np.empty((5, 4), "i4")), {}, TypeError, "out, int32, cannot hold"),
        ((A, B, np.broadcast_to(np.float32(0), (5, 4))), {}, ValueError, "out is read-only"),
        ((A, B, [[0] * 4] * 5), {}, TypeError, "out must be an array"),
        ((A, B), {"dtype": "i4"}, TypeError, "a is float32, which dtype"),
        ((A, B), {"beta": 1}, ValueError, "neither c nor out"),
        ((A, B), {"alpha": "2"}, TypeError, "alpha must be a number"),
        ((A, B), {"alpha": 1j}, ValueError, "imaginary"),
        ((A, B), {"c": 1j}, TypeError, "c is complex128"),
        ((A, B), {"c": A}, ValueError, r"c has the shape \(5, 3\)"),
        ((A, B), {"bias": A @ B}, ValueError, "pass a matrix as c"),
        ((A, B), {"activation": "swish"}, ValueError, "activation is 'swish'"),
        ((A, B), {"accuracy": "fast"}, ValueError, "accuracy is 'fast'"),
        ((A, B), {"accuracy": 2}, ValueError, "accuracy is 2"),
        ((A, B), {"device": "no such card"}, ValueError, "no such card"),
        ((A, B), {"device": 1.5}, TypeError, "device must be"),
    ],
)
def test_a_bad_argument_is_named(arguments, options, error, words):
    with pytest.raises(error, match=words):
        gs.matmul(*arguments, **options)
