"""gemmsmith-mpi's results, against NumPy's."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

PEAK_KIB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def assert_result(expected, dtype="f8"):
    result = np.load("out.npy")
    assert (result.dtype, result.shape) == (dtype, expected.shape)
    assert np.array_equal(result, expected)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_rank_multiplies_on_its_device(counted, multiply, save, ranks):
    # Every rank has several blocks of rows, and the last are ragged.
    a, b = save("a", (1031, 70)), save("b", (70, 601))
    output, calls = counted("mpirun", "-n", ranks, *multiply, "--json")

    assert_result(a @ b)
    assert (calls["host_calls"], calls["notices"]) == (0, [])
    # The first call of each is empty, and only opens the device.
    assert [process["device_calls"] > 1 for process in calls["processes"]] == [True] * ranks
    report = json.loads(output)
    assert (report["m"], report["n"], report["k"], report["dtype"]) == (1031, 601, 70, "f64")
    assert report["grid"] == ([2, 2] if ranks == 4 else [ranks, 1])
    assert min(report[f"{step}_seconds"] for step in ("start", "read", "multiply", "write")) > 0


def test_ranks_take_the_devices_in_turn(gemmsmith, counted, multiply, save, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    first, second = (device["name"] for device in json.loads(gemmsmith("devices", "--json").stdout))
    assert first != second
    a, b = save("a", (3, 1)), save("b", (1, 1))
    output, calls = counted("mpirun", "-n", 3, *multiply, "--device", "1,0", "--json")

    assert_result(a @ b)
    used = {process["local_rank"]: process["device"] for process in calls["processes"]}
    assert used == {0: second, 1: first, 2: second}
    assert [rank["device"] for rank in json.loads(output)["ranks"]] == [second, first, second]


@pytest.mark.usefixtures("host_products")
def test_transposes_orders_types_and_scalars_combine(launch, multiply, save):
    a = save("a", (45, 520), ">i2")
    b = save("b", (530, 45), ">c8", order="F")
    c = save("c:1", (520, 530), "f2", order="F")
    options = ["--trans-a", "--trans-b", "--alpha", "1+2j", "--beta", "-3", "--c", "c:1.npy"]
    launch("mpirun", "-n", 4, *multiply, *options)
    assert_result((1 + 2j) * (a.T @ b.T) - 3 * c, "c16")


@pytest.mark.usefixtures("host_products")
@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (0, 3, 2), (3, 2, 0)])
def test_ranks_may_have_nothing(launch, multiply, save, m, n, k):
    a, b, c = save("a", (m, k)), save("b", (k, n)), save("out", (m, n))
    launch("mpirun", "-n", 2, *multiply, "--c", "out.npy")
    assert_result(a @ b + c)


@pytest.fixture
def memory_for(launch, multiply, save):
    """How many bytes more the largest of four ranks needs for a shape than for a tiny one."""

    def peak(m, n, k):
        a, b, c = save("a", (m, k), "f4"), save("b", (k, n), "f4"), save("c", (m, n), "f4")
        done = launch(sys.executable, "-c", PEAK_KIB, "mpirun", "-n", 4, *multiply, "--c", "c.npy")
        assert_result(a @ b + c, "f4")
        return 1024 * int(done.stdout)

    return lambda *shape: peak(*shape) - peak(4, 4, 4)


@pytest.mark.usefixtures("host_products")
def test_no_rank_holds_the_whole_result(memory_for):
    whole = 4 * 8192 * 4096
    assert whole / 8 < memory_for(8192, 4096, 4) < whole * 3 / 4


@pytest.mark.usefixtures("host_products")
@pytest.mark.parametrize("shape", [(1 << 20, 4, 64), (4, 1 << 20, 64), (64, 4, 1 << 20)], ids=str)
def test_release_no_rank_holds_a_whole_input(memory_for, shape):
    whole = 4 * 64 << 20
    assert whole / 8 < memory_for(*shape) < whole * 3 / 4


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_release_every_type_runs_on_the_device(counted, multiply, save, dtype):
    a, b, c = (save(name, (530, 530), dtype) for name in "abc")
    _, calls = counted("mpirun", "-n", 2, *multiply, "--alpha", 2, "--beta", -1, "--c", "c.npy")
    assert_result(2 * a @ b - c, dtype)
    assert {shape["where"] for shape in calls["shapes"] if shape["k"] > 0} == {"device"}


@pytest.mark.usefixtures("host_products")
@pytest.mark.parametrize("seed", range(16))
def test_release_random_jobs(launch, multiply, save, seed):
    random = np.random.default_rng(seed)
    m, n, k = random.choice([0, 1, 2, 5, 255, 257, 700, 1100], 3)
    rows, cols = random.choice([(1, 1), (1, 2), (3, 1), (1, 4), (2, 2), (2, 3)])
    flags = ["--grid", f"{rows}x{cols}", "--dtype", "c64", "--c", "c.npy"]

    def operand(name, shape, flag=None):
        dtype = random.choice(["f2", "<f4", ">f4", "f8", "c8", ">c16", "i1", ">i8", "?"])
        order = random.choice(["C", "F"])
        if flag and random.random() < 0.5:
            flags.append(flag)
            return save(name, shape[::-1], dtype, order).T.astype("c8")
        return save(name, shape, dtype, order).astype("c8")

    a, b = operand("a", (m, k), "--trans-a"), operand("b", (k, n), "--trans-b")
    c = operand("c", (m, n))
    launch("mpirun", "-n", rows * cols, *multiply, *flags)
    assert_result(a @ b + c, "c8")


@pytest.mark.usefixtures("host_products")
@pytest.mark.parametrize(
    "shape", [(9_000_000, 2, 2), (2, 9_000_000, 2), (2, 2, 9_000_000)], ids=str
)
def test_release_sides_may_be_too_long_for_one_call_of_pblas(launch, multiply, save, shape):
    m, n, k = shape
    a, b, c = save("a", (m, k)), save("b", (k, n), order="F"), save("c", (m, n))
    launch("mpirun", "-n", 2, *multiply, "--grid", "1x2", "--beta", 2, "--c", "c.npy")
    assert_result(a @ b + 2 * c)


@pytest.mark.usefixtures("host_products")
def test_release_a_part_may_pass_2_gib(launch, multiply, save, tmp_path):
    a, b = save("a", (33_000, 2), "f4"), save("b", (2, 33_000), "f4")
    try:
        launch("mpirun", "-n", 2, *multiply)
        rows = [*range(0, 33_000, 97), -1]
        assert np.array_equal(np.load("out.npy", mmap_mode="r")[rows], a[rows] @ b)
    finally:
        (tmp_path / "out.npy").unlink(missing_ok=True)


def test_release_installed_command_finds_its_libraries(build, launch, multiply, save):
    launch("cmake", "--install", build, "--prefix", "first")
    command = Path(shutil.move("first", "moved")) / "bin" / "gemmsmith-mpi"
    a, b = save("a", (5, 3)), save("b", (3, 4))
    done = launch("mpirun", "-n", 2, command, *multiply[1:])
    assert_result(a @ b)
    (line,) = done.stderr.splitlines()
    assert line.startswith("gemmsmith-mpi: wrote out.npy: shape (5, 4), f64")
