"""Programs that know nothing of gemmsmith, with the drop-in BLAS preloaded; and PBLAS's panel."""

import re
import sys
import sysconfig
from pathlib import Path

import pytest

TESTERS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "scalapack/openmpi-tests/PBLAS")
REAL_ROUTINES = ["GEMM", "SYMM", "SYRK", "SYR2K", "TRMM", "TRSM", "GEADD", "TRADD"]
COMPLEX_ROUTINES = [
    *("GEMM", "SYMM", "HEMM", "SYRK", "HERK", "SYR2K", "HER2K", "TRMM", "TRSM", "GEADD", "TRADD")
]
# DIAG, SIDE, TRANSA, TRANSB, UPLO, M, N and K. The shapes reach p?gemm's three algorithms.
PROBLEMS = [
    ("N", "L", "N", "N", "U", 37, 35, 11),
    ("U", "R", "N", "C", "L", 5, 38, 36),
    ("N", "R", "T", "N", "U", 39, 6, 33),
    ("U", "L", "C", "T", "L", 21, 22, 23),
]

# Its arguments are m, n and k, of which m and k must be multiples of 16.
CALLS_PDGEMM = """
import ctypes, sys
import numpy as np

m, n, k = map(int, sys.argv[1:])
scalapack = ctypes.CDLL("libscalapack-openmpi.so", ctypes.RTLD_GLOBAL)
program, context = ctypes.CDLL(None), ctypes.c_int()
scalapack.Cblacs_get(-1, 0, ctypes.byref(context))
scalapack.Cblacs_gridinit(ctypes.byref(context), b"R", 2, 1)
integers = lambda *values: (ctypes.c_int * len(values))(*values)
one = (ctypes.c_double * 1)(1)

def operand(rows, cols):
    descriptor = integers(1, context.value, rows, cols, 8, 8, 0, 0, rows // 2)
    return np.ones((cols, rows // 2)).ctypes, integers(1), integers(1), descriptor

sizes, c = map(integers, (m, n, k)), operand(m, n)
program.pdgemm_(b"N", b"N", *sizes, one, *operand(m, k), *operand(k, n), one, *c)
assert program.pilaenv_(ctypes.byref(context), b"D") == 32
scalapack.Cblacs_exit(0)
"""


def input_for_tester(letter, routines, grids):
    """The tester reads values from the start of each line, in a fixed order."""

    def line(values):
        return " ".join(f"'{value}'" if isinstance(value, str) else str(value) for value in values)

    # The extents, the first block and the others, the first owner, and the start of the part used.
    def matrix(*values):
        return [line([value] * len(PROBLEMS)) for value in values for _ in ("rows", "columns")]

    is_complex = letter in "CZ"
    stops_on_failure, tests_errors, verbosity, gap, threshold, panel = "F", "T", 0, 3, 16.0, 16
    lines = [
        *("'gemmsmith'", "'preloaded'", "'unused'", 6),
        *(stops_on_failure, tests_errors, verbosity, gap, threshold, panel),
        *(len(grids), *map(line, zip(*grids, strict=True))),
        *(("(2.0,-1.0)", "(-3.0,0.5)") if is_complex else (2.0, -3.0)),
        *(len(PROBLEMS), *map(line, zip(*PROBLEMS, strict=True))),
        *matrix(44, 3, 5, 0, 2),
        *matrix(45, 4, 4, 0, 1),
        *matrix(46, 2, 7, 0, 6),
        *(
            f"P{letter}{name:6}{'T' if name in routines else 'F'}"
            for name in (COMPLEX_ROUTINES if is_complex else REAL_ROUTINES)
        ),
    ]
    return "".join(f"{text}\n" for text in lines)


@pytest.fixture
def assert_tester_passes(counted, monkeypatch):
    def run(letter, routines, grids):
        monkeypatch.setenv("GEMMSMITH_BLAS_MIN_FLOPS", "0")
        Path(f"P{letter}BLAS3TST.dat").write_text(input_for_tester(letter, routines, grids))
        ranks = max(rows * cols for rows, cols in grids)
        report, calls = counted("mpirun", "-n", ranks, TESTERS / f"{letter.lower()}pb3tst")

        # It exits with 0 whatever it finds. The columns are total, passed, failed and skipped.
        rows = re.findall(rf"P{letter}(\w+) +(\d+) +(\d+) +(\d+) +(\d+)$", report, re.MULTILINE)
        summary = {name: tuple(map(int, counts)) for name, *counts in rows}
        total = len(PROBLEMS) * len(grids)
        assert summary["GEMM"] == (total, total, 0, 0), report
        for name in routines:
            assert summary[name][2] == 0 < summary[name][1], report
        assert "ERROR" not in report
        assert "NaN" not in report
        assert (calls["host_calls"], calls["notices"]) == (0, [])
        assert [process["device_calls"] > 0 for process in calls["processes"]] == [True] * ranks

    return run


def test_pblas_tester_passes_on_the_device(assert_tester_passes):
    assert_tester_passes("D", ["GEMM"], [(1, 2), (2, 1)])


@pytest.mark.parametrize("letter", "SDCZ")
def test_release_pblas_tester_passes_for_every_routine(assert_tester_passes, letter):
    assert_tester_passes(letter, COMPLEX_ROUTINES if letter in "CZ" else REAL_ROUTINES, [(2, 2)])


@pytest.fixture
def panels_for(counted, host_products):
    """The values of k that reach dgemm from one pdgemm on two ranks."""

    def run(*shape):
        _, calls = counted("mpirun", "-n", 2, sys.executable, "-c", CALLS_PDGEMM, *shape)
        return {shape["k"] for shape in calls["shapes"]}

    return run


def test_only_pdgemm_has_wide_panels(panels_for):
    assert panels_for(512, 512, 208) == {104}


def test_the_panel_can_be_set(panels_for, monkeypatch):
    monkeypatch.setenv("GEMMSMITH_BLAS_PANEL", "80")
    assert panels_for(512, 512, 208) == {80, 48}


def test_release_a_tall_product_does_not_overflow_pblas(panels_for):
    assert panels_for(131072, 128, 128) == {64}


def test_release_the_panel_narrows_to_stay_under_2_gib(panels_for):
    assert panels_for(1 << 22, 128, 128) == {63, 2}


def test_release_ranks_of_the_command_take_the_first_ones_panel(
    counted, multiply, save, host_products
):
    save("a", (200, 200))
    save("b", (200, 200))
    first = ["env", "GEMMSMITH_BLAS_PANEL=50", *multiply]
    _, calls = counted("mpirun", "-n", 1, *first, ":", "-n", 1, *multiply)
    assert {shape["k"] for shape in calls["shapes"] if shape["m"] > 0} == {50}
