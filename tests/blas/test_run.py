"""`gemmsmith run` itself: the program's arguments, output and ending, and the summary."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

MULTIPLY = "import numpy as np; np.ones((4, 3)) @ np.ones((3, 2))"


def test_arguments_and_streams_reach_the_program_as_they_are(gemmsmith):
    words = ["[a,b]", "--json", "--", "", "a b", "$HOME", "-o", "devices"]
    script = "import sys; print(sys.argv[1:], input())"
    done = gemmsmith("run", "--", sys.executable, "-c", script, *words, input="typed")
    assert done.stdout == f"{words} typed\n"
    assert "no GEMM call was seen" in done.stderr


def test_options_become_the_programs_settings(gemmsmith):
    show = "echo $GEMMSMITH_DEVICE $GEMMSMITH_BLAS_ACCURACY $LD_PRELOAD"
    options = ("--device", "gpu:1", "--accuracy", "1e-3")
    done = gemmsmith("run", *options, "--", "sh", "-c", show, env={"LD_PRELOAD": "libm.so.6"})
    assert re.fullmatch(r"gpu:1 0.001 libm.so.6:/.*/libgemmsmith_blas.so\n", done.stdout)


def test_summary_adds_up_processes_and_outlives_a_kill(gemmsmith, tmp_path):
    both = f'"$0" -c "{MULTIPLY}"; exec "$0" -c "{MULTIPLY}; import os; os.kill(os.getpid(), 9)"'
    (tmp_path / "temporary").mkdir()
    env = {"TMPDIR": "temporary"}
    done = gemmsmith("run", "--", "sh", "-c", both, sys.executable, status=-9, env=env)
    assert "2 GEMM calls" in done.stderr
    assert re.search(r"^ +2 +[\d.]+ +host +dgemm NN +4x2x3$", done.stderr, re.M)
    assert list((tmp_path / "temporary").iterdir()) == []


def test_json_has_standard_output_to_itself(gemmsmith):
    script = f"{MULTIPLY}; print('mine'); raise SystemExit(7)"
    done = gemmsmith("run", "--json", "--", sys.executable, "-c", script, status=7)
    summary = json.loads(done.stdout)
    assert (summary["exit_status"], summary["calls"], done.stderr) == (7, 1, "mine\n")
    assert summary["shapes"][0]["seconds"] == summary["host_seconds"] > 0


def test_calls_of_more_shapes_than_it_can_list_are_all_counted(run):
    script = """
import numpy as np
for m in range(2, 102):
    for n in range(2, 52):
        np.ones((m, 2)) @ np.ones((2, n))"""
    summary = run(sys.executable, "-c", script, min_flops="")
    assert summary["host_calls"] == 5000
    assert 2000 < len(summary["shapes"]) < 5000


def test_signal_is_passed_on(build):
    script = "trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done"
    command = [build / "bin" / "gemmsmith", "run", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGTERM)
        assert running.wait(timeout=60) == 5


def test_works_from_a_folder_with_a_space(build, tmp_path):
    prefix = tmp_path / "my programs"
    for part in ("bin/gemmsmith", "lib/libgemmsmith_blas.so", "lib/libgemmsmith.so.0"):
        (prefix / part).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(build / part, prefix / part)
    command = [prefix / "bin" / "gemmsmith", "run", "--json", "--", sys.executable, "-c", MULTIPLY]
    printed = subprocess.check_output(command, env=os.environ | {"GEMMSMITH_BLAS_MIN_FLOPS": "0"})
    assert json.loads(printed)["device_calls"] == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 2, "-- PROGRAM"),
        (("touch", "ran"), 2, "-- PROGRAM"),
        (("--jsn", "--", "touch", "ran"), 2, "-- PROGRAM"),
        (("--", "no-such-program"), 2, "cannot start 'no-such-program'"),
        (("--accuracy", "best", "--", "touch", "ran"), 2, "--accuracy"),
        (("-o", "nowhere/summary", "--", "touch", "ran"), 1, "nowhere/summary"),
    ],
)
def test_mistake_is_named_before_anything_runs(arguments, status, message, gemmsmith, tmp_path):
    assert message in gemmsmith("run", *arguments, status=status).stderr
    assert list(tmp_path.iterdir()) == []
