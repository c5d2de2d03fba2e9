"""Jobs on this machine alone. Tests with `release` in their names run only for a release."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_orte_execute_quiet": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@pytest.fixture(autouse=True)
def _job_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def host_products(monkeypatch):
    """Spares the compiling of kernels, where the test is not about the products."""
    monkeypatch.setenv("GEMMSMITH_BLAS_MIN_FLOPS", "1e30")


@pytest.fixture
def multiply(build):
    """The command for one rank."""
    return [build / "bin" / "gemmsmith-mpi", "multiply", "a.npy", "b.npy", "-o", "out.npy"]


@pytest.fixture
def launch():
    """Runs a command that may start ranks, and holds it to an exit status."""

    def run(*command, status=0):
        # Unlike a kill of mpirun, this limit ends the ranks too.
        limited = ["timeout", "300", *map(str, command)]
        done = subprocess.run(
            limited, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def counted(build, launch):
    """Runs a command under `gemmsmith run`, and gives its output and the summary of its calls."""

    def run(*command):
        done = launch(build / "bin" / "gemmsmith", "run", "--json", "-o", "calls", "--", *command)
        return done.stdout, json.loads(Path("calls").read_text())

    return run


@pytest.fixture
def save():
    """Writes NAME.npy, of integers so small that products are exact, and gives its values."""
    random = np.random.default_rng(0)

    def write(name, shape, dtype="f8", order="C"):
        values = random.integers(-4, 5, shape, np.int8)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * random.integers(-4, 5, shape)
        values = np.asarray(values.astype(dtype), order=order)
        np.save(f"{name}.npy", values)
        return values

    return write
