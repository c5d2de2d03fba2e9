"""Arrays of small whole numbers, whose products every type holds exactly."""

import zlib

import numpy as np


def numbers(shape, dtype="f4"):
    dtype = np.dtype(dtype)
    random = np.random.default_rng(zlib.crc32(repr(shape).encode()))
    values = random.integers(0 if dtype.kind in "bu" else -3, 2 if dtype.kind == "b" else 4, shape)
    if dtype.kind == "c":
        values = values + 1j * random.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def scattered(random, shape, repeats=False):
    """A view whose axes lie in any order and direction, with gaps, and perhaps zero strides."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, -1, 2, -2], len(shape))
    whole = random.integers(-3, 4, [2 * shape[axis] for axis in order] + [1]).astype("f4")
    view = whole[..., 0].transpose(np.argsort(order))
    view = view[(*(slice(None, None, step) for step in steps), ...)]
    view = view[(*(slice(1 if repeats and random.random() < 0.2 else n) for n in shape), ...)]
    return np.broadcast_to(view, shape) if repeats else view


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, expected)
