"""Kernel smoothing: a Gaussian kernel matrix times many signals, through its low rank.

The wider the kernel and the fewer the dimensions, the lower the rank. The last case has none.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import gemmsmith

CASES = [(2, 0.5), (2, 0.15), (3, 0.3), (10, 0.3)]  # dimensions, and the kernel's width


def kernel_matrix(points: int, dimensions: int, width: float) -> NDArray[np.float32]:
    """Of random points in the unit cube."""
    x = np.random.default_rng(0).random((points, dimensions))
    squares = (x * x).sum(axis=1)
    distances = squares[:, None] + squares - 2 * x @ x.T
    kernel: NDArray[np.float32] = np.exp(-distances / (2 * width**2)).astype(np.float32)
    return kernel


def milliseconds(call: Callable[[], object]) -> float:
    """The median of three calls, after one that compiles."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        call()
        gemmsmith.get_context().wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def report(matrix: NDArray[np.float32], signals: gemmsmith.DeviceArray, tolerance: float) -> str:
    kernel = gemmsmith.to_device(matrix)
    out = gemmsmith.matmul(kernel, signals, accuracy="strict")
    exact = np.asarray(out)

    def timed(a: object, **options: object) -> str:
        taken = milliseconds(lambda: gemmsmith.matmul(a, signals, out, **options))
        error = np.linalg.norm(np.asarray(out) - exact) / np.linalg.norm(exact)
        return f"{taken:.1f} ms" + (f", error {error:.0e}" if error else "")

    lines = [f"strict: {timed(kernel, accuracy='strict')}"]
    found = timed(kernel, accuracy=tolerance, algorithm="low-rank")
    result = gemmsmith.last_result()
    how = result.plan.split(":")[0] if result and result.algorithm == "low-rank" else "gave up"
    lines.append(f"{how}: {found}")
    try:
        factors = gemmsmith.factor(kernel, tolerance)
        lines.append(f"kept factors, of rank {factors.rank}: {timed(factors, accuracy='strict')}")
    except ValueError:
        lines.append("no factors")
    return "; ".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=2048)
    parser.add_argument("--tolerance", type=float, default=1e-3)
    options = parser.parse_args()
    shape = options.points, options.points
    signals = gemmsmith.to_device(np.random.default_rng(1).standard_normal(shape, np.float32))
    for dimensions, width in CASES:
        matrix = kernel_matrix(options.points, dimensions, width)
        print(f"{dimensions}-D, width {width}: {report(matrix, signals, options.tolerance)}")


if __name__ == "__main__":
    main()
