"""Times gemmsmith-mpi on this machine over rank counts and panel widths, beside the host's BLAS.

A figure is the product alone, without reading and writing, from a job that compiled nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DTYPES = {"f32": np.float32, "f64": np.float64}
NETLIB_PANEL, DEFAULT_PANEL = 32, 4096


class Case(NamedTuple):
    ranks: int
    panel: int
    on_device: bool


def cases(rank_counts: list[int], panels: list[int]) -> list[Case]:
    """The slowest come last, so that they are the ones to miss the deadline."""
    on_device = {Case(ranks, panel, True) for ranks in rank_counts for panel in panels}
    on_host = {
        Case(ranks, panel, False)
        for ranks in rank_counts
        for panel in (NETLIB_PANEL, DEFAULT_PANEL)
    }
    # One rank makes one call, whatever the panel.
    distinct = {
        case._replace(panel=DEFAULT_PANEL) if case.ranks == 1 else case
        for case in on_device | on_host
    }
    return sorted(distinct, key=lambda case: (-case.panel, case.ranks, not case.on_device))


def write_operands(folder: Path, size: int, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """Gives a vector and its product with A times B. Small integers keep all of it exact."""
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 5, (size, size), np.int8).astype(DTYPES[dtype]) for _ in "ab")
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    probe = random.choice([-1, 1], size).astype(a.dtype)
    return probe, a @ (b @ probe)


def run(command: Path, case: Case, folder: Path, deadline: float) -> dict[str, Any] | None:
    """The command's report, or None if the time ran out."""
    seconds_left = int(deadline - time.monotonic())
    if seconds_left < 1:
        return None
    settings = {
        "GEMMSMITH_BLAS_PANEL": str(case.panel),
        "GEMMSMITH_BLAS_MIN_FLOPS": "0" if case.on_device else "1e30",
        "GEMMSMITH_CACHE_DIR": str(folder / "cache"),
        "OPENBLAS_NUM_THREADS": str(max(1, len(os.sched_getaffinity(0)) // case.ranks)),
    }
    launcher = f"mpirun -n {case.ranks} --bind-to none --oversubscribe --timeout {seconds_left}"
    done = subprocess.run(
        [*launcher.split(), command, "multiply", "a.npy", "b.npy", "-o", "c.npy", "--json"],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0 and time.monotonic() > deadline - 1:
        return None
    # A device that fails leaves its work to the host, with a warning.
    if done.returncode != 0 or "host's BLAS" in done.stderr:
        sys.exit(f"{case} failed: {done.stderr}")
    return dict(json.loads(done.stdout))


def measure(command: Path, case: Case, folder: Path, deadline: float) -> dict[str, Any] | None:
    """As `run`, but again if that had to compile."""
    compiled = set(folder.glob("cache/**/*"))
    report = run(command, case, folder, deadline)
    if set(folder.glob("cache/**/*")) != compiled:
        report = run(command, case, folder, deadline)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gemmsmith_mpi", type=Path, help="the command")
    parser.add_argument("--size", type=int, default=8192, help="m, n and k")
    parser.add_argument("--dtype", choices=DTYPES, default="f32")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--panels", type=int, nargs="+", default=[32, 256, 1024, 4096, 8192])
    parser.add_argument("--seconds", type=float, default=85, help="for the whole run")
    parser.add_argument("--folder", help="for the files (default: the temporary one)")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds

    print("| ranks | panel | on | seconds | GFLOPS | reading, s | writing, s |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name).resolve()
        probe, expected = write_operands(folder, options.size, options.dtype)
        for case in cases(options.ranks, options.panels):
            report = measure(options.gemmsmith_mpi.resolve(), case, folder, deadline)
            if report is None:
                sys.exit(f"the time ran out at {case}")
            if not np.array_equal(np.load(folder / "c.npy", mmap_mode="r") @ probe, expected):
                sys.exit(f"the result of {case} is wrong")
            (folder / "c.npy").unlink()
            seconds = report["multiply_seconds"]
            print(
                f"| {case.ranks} | {case.panel if case.ranks > 1 else 'any'}"
                f" | {report['ranks'][0]['device'] if case.on_device else 'the host'}"
                f" | {seconds:.3f} | {2 * options.size**3 / seconds / 1e9:.0f}"
                f" | {report['read_seconds']:.2f} | {report['write_seconds']:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
