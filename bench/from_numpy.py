"""Times square f32 products from Python: NumPy's, and gemmsmith's on host and on device arrays.

Each is a whole call that allocates its result. A sample is a run of calls that lasts 50 ms or
more and ends with a wait for the device, and the figure is the median of five.
"""

import argparse
import functools
import statistics
import time
from collections.abc import Callable

import numpy as np

import gemmsmith


def seconds_per_call(call: Callable[[], object]) -> float:
    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        gemmsmith.get_context().wait()
        return (time.perf_counter() - start) / calls

    sample(2)
    calls = 1
    while calls * sample(calls) < 0.05:
        calls *= 2
    return statistics.median(sample(calls) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[64, 256, 1024, 4096, 8192])
    sizes = parser.parse_args().sizes
    print(f"NumPy {np.__version__}; {gemmsmith.get_context().device_names[0]}\n")
    print("| size | NumPy, ms | host arrays, ms | device arrays, ms |\n|---|---|---|---|")
    for size in sizes:
        a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
        calls = (
            functools.partial(np.matmul, a, b),
            functools.partial(gemmsmith.matmul, a, b),
            functools.partial(gemmsmith.matmul, gemmsmith.to_device(a), gemmsmith.to_device(b)),
        )
        times = " | ".join(f"{1e3 * seconds_per_call(call):.3g}" for call in calls)
        print(f"| {size} | {times} |")


if __name__ == "__main__":
    main()
