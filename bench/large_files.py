"""Measures the time and peak memory of `gemmsmith multiply` on f32 files of several sizes.

Each figure is the median of whole processes, after one that compiles the kernels.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

MIB = 1 << 20
# Tall, deep and wide, each at one size and at ten times its bytes.
SHAPES = [
    *("400000x128x128", "4000000x128x128"),
    *("128x128x400000", "128x128x4000000"),
    *("10000x10000x16", "31623x31623x16"),
]
CHECKED_ROWS = 8


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def write_matrix(path: Path, rows: int, cols: int) -> None:
    """In pieces, since a child's peak memory starts from this process's."""
    random = np.random.default_rng([rows, cols])
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, cols)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, rows * cols, MIB):
            count = min(MIB, rows * cols - first)
            file.write(random.integers(-4, 5, count, np.int8).astype("<f4").tobytes())
        file.flush()
        os.fsync(file.fileno())


def read_rows(path: Path, first: int, count: int) -> np.typing.NDArray[np.float32]:
    return np.array(np.load(path, mmap_mode="r")[first : first + count])


def check(folder: Path, m: int, k: int) -> None:
    """Small integers make every product exact."""
    for row in np.linspace(0, m - 1, CHECKED_ROWS, dtype=int):
        left = read_rows(folder / "a.npy", row, 1)
        expected = sum(
            left[:, at : at + 256] @ read_rows(folder / "b.npy", at, 256) for at in range(0, k, 256)
        )
        if not np.array_equal(read_rows(folder / "c.npy", row, 1), expected):
            sys.exit(f"row {row} of the result is wrong")


def cost_of(command: list[str], folder: Path) -> Cost:
    (folder / "c.npy").unlink(missing_ok=True)
    with tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            messages.seek(0)
            sys.exit(f"multiply failed: {messages.read()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to multiply.")
    parser.add_argument("gemmsmith", type=Path, help="the command line")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, metavar="MxNxK")
    parser.add_argument("--folder", default="/var/tmp", help="for the files, on a disk")
    parser.add_argument("--rounds", type=int, default=5)
    options, flags = parser.parse_known_args()
    command = [str(options.gemmsmith.resolve()), "multiply", "a.npy", "b.npy", "-o", "c.npy"]

    print(
        "| shape | files, MiB | seconds | CPU seconds | peak memory, MiB |\n|---|---|---|---|---|"
    )
    for shape in options.shapes:
        m, n, k = map(int, shape.split("x"))
        with tempfile.TemporaryDirectory(dir=options.folder) as name:
            folder = Path(name)
            write_matrix(folder / "a.npy", m, k)
            write_matrix(folder / "b.npy", k, n)
            costs = [cost_of(command + flags, folder) for _ in range(1 + options.rounds)][1:]
            check(folder, m, k)
        seconds, cpu_seconds, peak = map(statistics.median, zip(*costs, strict=True))
        files = 4 * (m * k + k * n + m * n) / MIB
        print(f"| {shape} | {files:.0f} | {seconds:.2f} | {cpu_seconds:.2f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
