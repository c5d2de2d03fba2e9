"""Times NumPy's own `a @ b`, call by call. Run it alone, and under `gemmsmith run`."""

import argparse
import statistics
import time

import numpy as np


def measure(size: int, dtype: str, seconds: float) -> None:
    random = np.random.default_rng(1)
    a, b = random.random((2, size, size), np.float32).astype(dtype)
    times: list[float] = []
    while len(times) < 5 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        c = a @ b
        times.append(time.perf_counter() - start)
        corner = c[-1, -1]
        del c
    exact = np.sum(a[-1].astype(np.complex128) * b[:, -1])
    print(
        f"{dtype} {size}^3: first {1e3 * times[0]:.2f} ms, second {1e3 * times[1]:.2f}, "
        f"median {1e3 * statistics.median(times):.3f} of {len(times)}; "
        f"error of the last element {abs(corner / exact - 1):.1e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[8192, 4096, 2048, 1024, 512, 256])
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--seconds", type=float, default=1, help="for each size")
    options = parser.parse_args()
    for size in options.sizes:
        measure(size, options.dtype, options.seconds)


if __name__ == "__main__":
    main()
