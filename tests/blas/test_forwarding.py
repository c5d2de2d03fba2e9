"""The names, and every way in which a call ends up in the host's BLAS."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EVERY_NAME = (sys.executable, Path(__file__).with_name("every_name.py"))
SMALL = (5, 7, 3)
NEVER = "1e30"

DECLARE = """
#include <stdio.h>
#include <string.h>
void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int,
                 double, double*, int);
static double square(double x) {
  double c = -1;
  cblas_dgemm(101, 111, 111, 1, 1, 1, 1, &x, 1, &x, 1, 0, &c, 1);
  return c;
}
static int is_loaded(const char* name) {
  char line[4096];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) if (strstr(line, name)) return 1;
  return 0;
}
"""

MARKING_BLAS = """
void cblas_dgemm(int order, int ta, int tb, long m, long n, long k, double alpha, const double* a,
                 long lda, const double* b, long ldb, double beta, double* c, long ldc) {
  *c = MARK;
}
"""


def calls_of(summary):
    return summary["device_calls"], summary["host_calls"]


@pytest.fixture
def program(compile_c, system_libraries):
    """Linked with netlib's BLAS, whose cblas_dgemm calls dgemm_."""
    folder = system_libraries / "blas"
    flags = (folder / "libblas.so.3", f"-Wl,-rpath,{folder}", "-lm", "-D_GNU_SOURCE")
    return lambda source: compile_c("program", DECLARE + source, *flags)


@pytest.mark.parametrize("beta", [0, 3])
@pytest.mark.parametrize("min_flops", ["0", NEVER])
def test_every_name_is_right_in_either_place(min_flops, beta, run):
    summary = run(*EVERY_NAME, "", *SMALL, beta, min_flops=min_flops)
    assert summary["stdout"] == "168\n"
    assert calls_of(summary) == ((168, 0) if min_flops == "0" else (0, 168))


def test_library_exports_those_names_alone_and_needs_only_the_c_runtime(build):
    library = build / "lib" / "libgemmsmith_blas.so"
    listing = ["nm", "--dynamic", "--defined-only", "--just-symbols", library]
    names = set(subprocess.check_output(listing, text=True).split())
    names ^= {"pilaenv_", "psgemm_", "pdgemm_", "pcgemm_", "pzgemm_"}
    assert len(names) == 36
    assert all(re.fullmatch(r"(scipy_)?(cblas_)?[sdcz]gemm_?(64_?)?", name) for name in names)
    needed = subprocess.check_output(["ldd", library], text=True)
    assert set(re.findall(r"^\s*(lib[\w+]+)\.so", needed, re.M)) <= {"libc", "libm", "libgcc_s"}


@pytest.mark.parametrize(("min_flops", "loads"), [("", 0), ("3", 0), ("2", 1)])
def test_opencl_is_loaded_only_for_a_call_that_goes_there(min_flops, loads, run, program):
    source = """int main(void) {
      double c = square(3);
      printf("%g %d %d", c, is_loaded("libgemmsmith.so"), is_loaded("libOpenCL"));
    }"""
    summary = run(program(source), min_flops=min_flops)
    assert summary["stdout"] == f"9 {loads} {loads}"
    assert calls_of(summary) == (loads, 1 - loads)


def test_each_module_reaches_its_own_blas(run, compile_c, tmp_path):
    for mark in (1, 2):
        blas = compile_c(f"blas{mark}.so", MARKING_BLAS, f"-DMARK={mark}")
        compile_c(f"module{mark}.so", DECLARE + "int ask(void) { return square(3); }", blas)
    script = """
import ctypes
modules = [ctypes.CDLL(f"./module{mark}.so") for mark in (1, 2)]
print([module.ask() for module in reversed(modules * 2)])"""
    assert run(sys.executable, "-c", script, min_flops=NEVER)["stdout"] == "[2, 1, 2, 1]\n"


def test_wide_integers_under_a_plain_name_reach_their_blas_whole(run, compile_c):
    blas = compile_c("blas.so", MARKING_BLAS, "-DMARK=lda")
    source = (
        DECLARE.replace("const double*, int", "const double*, long")
        + """int main(void) {
      double c;
      cblas_dgemm(101, 111, 111, 1, 1, 1, 1, &c, 3000000000, &c, 1, 0, &c, 1);
      printf("%.0f", c);
    }"""
    )
    assert run(compile_c("program", source, blas))["stdout"] == "3000000000"


def test_forked_child_and_exit_handler_use_the_host(run, program):
    source = """
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static void at_exit(void) { printf("%g", square(4)); }
    int main(void) {
      atexit(at_exit);
      int status = square(2) != 4;
      if (fork() == 0) _exit(square(3) != 9);
      wait(&status);
      return status || square(5) != 25;
    }"""
    summary = run(program(source))
    assert (summary["stdout"], calls_of(summary)) == ("16", (2, 2))


def test_threads_may_make_the_first_call_together(run, program):
    source = """
    #include <pthread.h>
    static void* count_wrong(void* wrong) {
      for (int x = 0; x < 50; ++x) *(int*)wrong += square(x) != x * x;
      return NULL;
    }
    int main(void) {
      pthread_t threads[8];
      int wrong[8] = {0}, total = 0;
      for (int i = 0; i < 8; ++i) pthread_create(threads + i, NULL, count_wrong, wrong + i);
      for (int i = 0; i < 8; ++i) total += pthread_join(threads[i], NULL) + wrong[i];
      return total != 0;
    }"""
    threaded = program(source)
    assert calls_of(run(threaded)) == (400, 0)
    assert calls_of(run(threaded, min_flops="")) == (0, 400)


def test_floating_point_traps_and_flags_are_the_programs_own(run, program):
    source = """
    #include <fenv.h>
    int main(void) {
      const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
      feenableexcept(traps);
      return square(3) != 9 || fegetexcept() != traps || fetestexcept(traps) != 0;
    }"""
    assert calls_of(run(program(source))) == (1, 0)


def test_output_that_overlaps_an_input_goes_to_the_host(run, program):
    source = """int main(void) {
      double c = 3;
      cblas_dgemm(101, 111, 111, 1, 1, 1, 1, &c, 1, &c, 1, 1, &c, 1);
      printf("%g %g", c, square(2));
    }"""
    summary = run(program(source))
    assert (summary["stdout"], calls_of(summary)) == ("12 4", (1, 1))
    assert "shares elements" in summary["notices"][0]


@pytest.mark.parametrize(
    ("env", "cause"),
    [({"OCL_ICD_VENDORS": "."}, "no OpenCL device"), ({"GEMMSMITH_DEVICE": "abacus"}, "abacus")],
)
def test_without_a_device_the_host_does_all_after_one_warning(env, cause, run):
    summary = run(*EVERY_NAME, "^dgemm_ ", *SMALL, 3, env=env)
    assert calls_of(summary) == (0, 3)
    assert cause in summary["notices"][0]
    assert summary["stderr"].count("warning") == 1


@pytest.mark.parametrize("beta", [0, 3])
@pytest.mark.parametrize("call", ["^dgemm_ F TN", "^cblas_cgemm C NC"])
def test_after_a_failure_midway_the_host_computes_only_the_rest(call, beta, run, build, tmp_path):
    (tmp_path / "fail").touch()
    m, n, k = 200, 180, 8
    env = {
        "LD_PRELOAD": build / "lib" / "libfaulty_driver.so",
        "GEMMSMITH_MEMORY_LIMIT": "96K",
        # With beta = 0 a processor would work in place, in one launch.
        "GEMMSMITH_DISABLE": "" if beta else "zero-copy",
    }
    summary = run(*EVERY_NAME, call, m, n, k, beta, env=env)
    parts = [shape for shape in summary["shapes"] if shape["where"] == "host"]
    assert summary["device_calls"] == 1
    assert 0 < sum(part["calls"] * part["m"] * part["n"] for part in parts) < m * n
    assert "finished a call" in summary["notices"][0]


def test_device_that_keeps_failing_is_given_up(run, build, tmp_path):
    (tmp_path / "fail").touch()
    env = {"LD_PRELOAD": build / "lib" / "libfaulty_driver.so"}
    summary = run(*EVERY_NAME, "^(cblas_)?dgemm_? ", *SMALL, 3, env=env)
    assert summary["host_calls"] > 3
    assert summary["stderr"].count("host's BLAS") == 3


@pytest.mark.parametrize("name", ["GEMMSMITH_BLAS_MIN_FLOPS", "GEMMSMITH_BLAS_ACCURACY"])
def test_bad_setting_is_named_and_costs_nothing_else(name, run):
    summary = run(*EVERY_NAME, "^dgemm_ ", *SMALL, 0, env={name: "-1"})
    assert summary["stderr"].count(f"{name} is '-1', but must be") == 1


def test_program_linked_with_it_alone_multiplies_and_reaches_xerbla(compile_c, build):
    # No BLAS of the system has these names.
    source = (
        DECLARE.replace("cblas_dgemm", "scipy_cblas_dgemm")
        + """
    void scipy_dgemm_();
    void xerbla_(char* name, int* at, size_t n) { printf("%.*s%d,", (int)n, name, *at); }
    void cblas_xerbla(int at, char* name, char* form, ...) { printf("%s %d,", name, at); }
    int main(void) {
      double x = 1;
      int one = 1, two = 2, less = -1;
      scipy_dgemm_("X", "N", &one, &one, &one, &x, &x, &one, &x, &one, &x, &x, &one);
      scipy_dgemm_("N", "N", &one, &less, &one, &x, &x, &one, &x, &one, &x, &x, &one);
      scipy_dgemm_("N", "T", &one, &two, &one, &x, &x, &one, &x, &one, &x, &x, &one);
      scipy_cblas_dgemm(101, 111, 111, 1, 2, 1, 1, &x, 1, &x, 2, 0, &x, 1);
      printf("%g", square(3));
    }"""
    )
    lib = build / "lib"
    program = compile_c("alone", source, f"-L{lib}", "-lgemmsmith_blas", f"-Wl,-rpath,{lib}")
    for min_flops in ("0", ""):
        env = os.environ | {"GEMMSMITH_BLAS_MIN_FLOPS": min_flops}
        printed = subprocess.check_output([program], env=env, text=True)
        assert printed == "DGEMM 1,DGEMM 4,DGEMM 10,cblas_dgemm 14,9"


def test_blas_that_the_linker_dropped_is_loaded_again(compile_c, build):
    source = """int main(void) {
      int before = is_loaded("blas.so.3") || is_loaded("openblas");
      double c = square(3);
      printf("%d %g %d", before, c, is_loaded("blas.so.3") || is_loaded("openblas"));
    }"""
    lib = build / "lib"
    flags = (f"-L{lib}", "-Wl,--as-needed", "-lgemmsmith_blas", "-lblas", f"-Wl,-rpath,{lib}")
    assert subprocess.check_output([compile_c("first", DECLARE + source, *flags)]) == b"0 9 1"
