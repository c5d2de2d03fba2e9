"""The drop-in as a whole process sees it."""

import os
import re
import subprocess

import pytest


def exports(library):
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", library]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


@pytest.fixture
def drop_in(build):
    return build / "lib" / "libgemmsmith_clblast.so"


@pytest.fixture
def square(build, drop_in):
    """Runs a program that loads CLBlast with RTLD_LOCAL, and gives its standard error."""

    def run(*arguments, **settings):
        done = subprocess.run(
            ["oclgrind", build / "bin" / "clblast_plugin_host", *arguments],
            env=os.environ | {"LD_PRELOAD": str(drop_in), "GEMMSMITH_LOG": "off"} | settings,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert (done.returncode, done.stdout) == (0, "status 0, result 9\n"), done.stderr
        return done.stderr

    return run


def test_exports_all_of_clblasts_gemm_and_nothing_else(drop_in):
    gemm = re.compile(r"CLBlast([SDCZH][gG]emm|ClearCache)|_ZN7clblast\d+(Gemm|ClearCache)")
    assert exports(drop_in) == set(filter(gemm.match, exports(os.environ["CLBLAST_LIBRARY"])))


def test_takes_over_from_a_clblast_that_is_loaded_later(square):
    log = square(GEMMSMITH_LOG="info")
    assert "gemmsmith: f32 1x1x1" in log
    assert "CLBlast" not in log


def test_hands_over_to_it_and_says_so_only_if_asked(square):
    assert square("in-place") == ""
    log = square("in-place", GEMMSMITH_LOG="warning")
    assert re.fullmatch(r"gemmsmith: warning: a GEMM went to CLBlast.* with A.*\n", log)


@pytest.mark.parametrize("name", ["GEMMSMITH_BLAS_ACCURACY", "GEMMSMITH_MEMORY_LIMIT"])
def test_a_bad_setting_is_named_and_the_product_is_still_right(square, name):
    assert name in square(**{name: "plenty"})
