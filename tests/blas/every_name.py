"""Run with the adapter preloaded: calls the names that match a pattern, and checks each result.

Arguments: the pattern, then m, n, k and beta. It prints the number of calls.
"""

import ctypes
import itertools
import re
import sys

import numpy as np

TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
FORTRAN = ["{}gemm_", "scipy_{}gemm_", "{}gemm_64_", "scipy_{}gemm_64_"]
CBLAS = ["cblas_{}gemm", "scipy_cblas_{}gemm", "cblas_{}gemm64_", "scipy_cblas_{}gemm64_"]
NAMES = [*FORTRAN, *CBLAS, "cblas_{}gemm_64"]
OPERATIONS = {"N": lambda x: x, "T": lambda x: x.T, "C": lambda x: x.conj().T}
random = np.random.default_rng(1)


def padded(rows, cols, dtype, order):
    """A matrix of small integers with a margin around it, and the same without."""
    real, imag = random.integers(-3, 4, (2, rows + 3, cols + 3))
    whole = np.array(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype, order=order)
    return whole, whole[1 : rows + 1, 2 : cols + 2]


def call(name, order, ops, alpha, a, b, beta, c, k):
    integer = ctypes.c_int64 if "64" in name else ctypes.c_int32
    is_cblas = "cblas" in name

    def number(value):
        return integer(value) if is_cblas else ctypes.byref(integer(value))

    def scalar(value):
        if is_cblas and c.dtype.kind == "f":
            return np.ctypeslib.as_ctypes_type(c.dtype)(value)
        return np.array([value], c.dtype).ctypes

    def matrix(x):
        return x.ctypes, number(max(x.strides) // x.itemsize)

    if is_cblas:
        first = [101 if order == "C" else 102, *(111 + "NTC".index(op) for op in ops)]
    else:
        first = [ops[0].encode(), ops[1].lower().encode()]
    sizes = map(number, (*c.shape, k))
    function = getattr(ctypes.CDLL(None), name)
    function(*first, *sizes, scalar(alpha), *matrix(a), *matrix(b), scalar(beta), *matrix(c))


def check(name, dtype, order, ops, m, n, k, beta):
    _, a = padded(*((m, k) if ops[0] == "N" else (k, m)), dtype, order)
    _, b = padded(*((k, n) if ops[1] == "N" else (n, k)), dtype, order)
    whole, c = padded(m, n, dtype, order)
    alpha = 2 - 1j if c.dtype.kind == "c" else 2
    # einsum calls no BLAS.
    product = np.einsum("ik,kj", OPERATIONS[ops[0]](a), OPERATIONS[ops[1]](b))
    expected = whole.copy()
    expected[1 : m + 1, 2 : n + 2] = alpha * product + beta * c
    if beta == 0:
        c[:] = np.nan
    call(name, order, ops, alpha, a, b, beta, c, k)
    np.testing.assert_array_equal(whole, expected, f"{name} {order} {ops}")


def main(pattern, *numbers):
    calls = 0
    for form, (letter, dtype), order in itertools.product(NAMES, TYPES.items(), "CF"):
        name = form.format(letter)
        for ops in ("NN", "TN", "NC"):
            if re.search(pattern, f"{name} {order} {ops}") and (order == "F" or "cblas" in name):
                check(name, dtype, order, ops, *map(int, numbers))
                calls += 1
    print(calls)


if __name__ == "__main__":
    main(*sys.argv[1:])
