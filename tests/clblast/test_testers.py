"""CLBlast's own GEMM testers, from Debian's clblast-tests, with the drop-in preloaded."""

import os
import re
import subprocess

import pytest


# The first goes through the types twice, for CLBlast's two kinds of kernel.
@pytest.mark.parametrize(
    ("routine", "rounds"), [("xgemm", 2), ("xgemmbatched", 1), ("xgemmstridedbatched", 1)]
)
def test_passes_with_gemmsmith_doing_the_work(build, routine, rounds):
    preload = build / "lib" / "libgemmsmith_clblast.so"
    done = subprocess.run(
        [f"clblast_test_{routine}"],
        env=os.environ | {"LD_PRELOAD": str(preload), "GEMMSMITH_LOG": "info"},
        capture_output=True,
        text=True,
        timeout=1200,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    # A call that returns an error counts as skipped, so the number that pass matters. These are
    # all of the cases whose arguments are valid.
    real, complex_ = (234, 516) if routine == "xgemm" else (468, 1032)
    passed = [int(count) for count in re.findall(r"(\d+) test\(s\) passed", done.stdout)]
    assert [count for count in passed if count in (real, complex_)] == passed
    assert len(passed) >= 4 * rounds
    assert set(re.findall(r"(\d+) test\(s\) failed", done.stdout)) == {"0"}

    planned = set(re.findall(r"^gemmsmith: (\w+) \S*64x64x64", done.stderr, re.MULTILINE))
    assert planned >= {"f32", "f64", "c64", "c128"}
    assert "CLBlast" not in done.stderr
