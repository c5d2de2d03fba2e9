"""Times a whole process that multiplies once: with an empty program cache, and then a second time.

The driver's own cache is emptied before each, so only gemmsmith's can help.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

SIZE = 256
ROUNDS = 5
DRIVER_CACHES = ["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"]


def seconds_to_multiply(gemmsmith: Path, matrix: Path, cache: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        caches = {"GEMMSMITH_CACHE_DIR": cache} | dict.fromkeys(DRIVER_CACHES, empty)
        command = [str(gemmsmith), "multiply", str(matrix), str(matrix), "-o", f"{empty}/c.npy"]
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | caches, check=True, capture_output=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gemmsmith", type=Path, help="the command line")
    gemmsmith = parser.parse_args().gemmsmith

    firsts, seconds = [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            matrix = Path(folder, "a.npy")
            np.save(matrix, np.ones((SIZE, SIZE), np.float32))
            firsts.append(seconds_to_multiply(gemmsmith, matrix, folder))
            seconds.append(seconds_to_multiply(gemmsmith, matrix, folder))
    first, second = statistics.median(firsts), statistics.median(seconds)
    print(f"first process {first:.3f} s, second {second:.3f} s: {first / second:.1f} times faster")


if __name__ == "__main__":
    main()
