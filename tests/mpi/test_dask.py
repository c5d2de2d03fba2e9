import re
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_matmul.py"
UNCHANGED = """
import dask.array as da, numpy as np
from dask.distributed import Client

a, b = np.random.default_rng(0).integers(-4, 5, (2, 512, 512)).astype("f8")
with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):
    c = (da.from_array(a, chunks=256) @ da.from_array(b, chunks=256)).compute()
assert np.array_equal(c, np.einsum("ik,kj", a, b))
"""


def test_workers_multiply_every_chunk_on_the_device(launch):
    output = launch(sys.executable, EXAMPLE).stdout
    assert sum(map(int, re.findall(r"(\d+) products on ", output))) == 4
    assert float(output.split()[-1]) < 1e-11


def test_release_an_unchanged_program_gains_by_preloading(counted, monkeypatch):
    monkeypatch.setenv("GEMMSMITH_BLAS_MIN_FLOPS", "0")
    _, calls = counted(sys.executable, "-c", UNCHANGED)
    chunks = [shape for shape in calls["shapes"] if shape["k"] == 256]
    assert [(shape["where"], shape["calls"]) for shape in chunks] == [("device", 8)]
