"""Programs that know nothing of gemmsmith."""

import subprocess
import sys

import pytest

NUMPY_AND_SCIPY = """
import warnings
import numpy as np
import scipy.linalg.blas

warnings.simplefilter("error")  # as for a floating-point flag that a driver left raised
random = np.random.default_rng(1)
for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    a, b = random.integers(-3, 4, (70, 50)), random.integers(-3, 4, (50, 60))
    x, y = a.astype(dtype), b.astype(dtype)
    gemm = scipy.linalg.blas.get_blas_funcs("gemm", (x, y))
    for product in (x @ y, x.T.copy().T @ y, gemm(1, x, y)):
        assert np.array_equal(product, a @ b)
"""

OCTAVE = """
a = mod(reshape(1:3500, 70, 50), 7); b = mod(reshape(1:3000, 50, 60), 5);
expected = squeeze(sum(a .* reshape(b, 1, 50, 60), 2));
assert(a * b, expected);
assert(single(a) * single(b), single(expected));
assert(complex(a, a) * complex(b, b), 2i * expected);
"""

FACTORISE = """
#include <math.h>
#include <stdlib.h>
enum { n = 300 };
void dgesv_(const int*, const int*, double*, const int*, int*, double*, const int*, int*);
int main(void) {
  static double a[n][n], x[n];
  for (int col = 0; col < n; ++col) {
    for (int row = 0; row < n; ++row) x[row] += (a[col][row] = drand48() - 0.5) * col;
  }
  int pivots[n], info, size = n, one = 1;
  dgesv_(&size, &one, a[0], &size, pivots, x, &size, &info);
  for (int row = 0; row < n; ++row) info |= !(fabs(x[row] - row) < 1e-7);
  return info;
}
"""


def calls_of(summary):
    return summary["device_calls"], summary["host_calls"]


@pytest.mark.parametrize(("min_flops", "calls"), [("0", (12, 0)), ("", (0, 12))])
def test_numpy_and_scipy(min_flops, calls, run):
    summary = run(sys.executable, "-c", NUMPY_AND_SCIPY, min_flops=min_flops)
    assert calls_of(summary) == calls
    assert {shape["routine"] for shape in summary["shapes"]} == {f"{x}gemm" for x in "sdcz"}


@pytest.mark.release
@pytest.mark.parametrize("wheels", ["numpy scipy", "numpy==1.26.4 scipy==1.11.4"])
def test_wheels_of_numpy_and_scipy(wheels, run, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*pip, "--target", tmp_path / "wheels", *wheels.split()], check=True)
    assert len(list(tmp_path.glob("wheels/*.libs/*openblas*"))) == 2
    env = {"PYTHONPATH": tmp_path / "wheels"}
    assert calls_of(run(sys.executable, "-c", NUMPY_AND_SCIPY, env=env)) == (12, 0)
    assert calls_of(run(sys.executable, "-c", NUMPY_AND_SCIPY, env=env, min_flops="")) == (0, 12)


def test_octave(run):
    summary = run("octave-cli", "--no-init-file", "--no-history", "--eval", OCTAVE)
    assert calls_of(summary) == (3, 0)
    assert {shape["routine"] for shape in summary["shapes"]} == {"sgemm", "dgemm", "zgemm"}


def test_netlibs_lu_factorisation(run, compile_c, system_libraries):
    folder = system_libraries / "lapack"
    program = compile_c("factorise", FACTORISE, folder / "liblapack.so.3", f"-Wl,-rpath,{folder}")
    on_host = run(program, min_flops="1e30")
    assert on_host["host_calls"] > 100
    assert calls_of(run(program)) == (on_host["host_calls"], 0)
