"""The tuner among hangs, crashes and signals."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

TUNE = ["tune", "768x1024x1280", "--evaluations", "6", "--json"]


def outcomes(gemmsmith):
    (group,) = json.loads(gemmsmith("db", "export").stdout)["groups"]
    return [row[-1] if isinstance(row[-1], str) else "timed" for row in group["measurements"]]


def saved(data_dir):
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(
            sqlite3.connect(f"file:{data_dir}/measurements.sqlite?mode=ro", uri=True)
        ) as store,
    ):
        return store.execute("SELECT count(*) FROM measurements").fetchone()[0]
    return 0


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


@pytest.fixture
def faulty(build):
    return {"LD_PRELOAD": str(build / "lib" / "libfaulty_driver.so")}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_resumes(build, gemmsmith, data_dir, faulty, stop):
    command = [build / "bin" / "gemmsmith", *TUNE, "--patience", "1h"]
    with subprocess.Popen(
        command, env=os.environ | faulty, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as tuner:
        # A worker that is stuck in the driver is the hardest to be rid of.
        wait_until(lambda: saved(data_dir) >= 2)
        Path("hang").touch()
        wait_until(lambda: not Path("hang").exists())
        workers = children_of(tuner.pid)
        tuner.send_signal(stop)
        _, said = tuner.communicate(timeout=120)
    assert workers
    wait_until(lambda: not any(map(is_running, workers)))
    if stop == signal.SIGINT:
        assert (tuner.returncode, "resumes" in said) == (1, True)

    before = len(outcomes(gemmsmith))
    (shape,) = json.loads(gemmsmith(*TUNE).stdout)["shapes"]
    assert (shape["evaluations"], shape["recalled"], shape["failed"]) == (6, min(before, 6), 0)
    assert len(outcomes(gemmsmith)) <= 7  # the finals add the untuned plan if the search did not


def test_plans_that_hang_crash_or_are_wrong_are_recorded_and_the_run_goes_on(gemmsmith, faulty):
    for fault in ("hang", "crash", "idle"):
        Path(fault).touch()
    done = gemmsmith(*TUNE, "--patience", "10s", env=faulty)
    assert json.loads(done.stdout)["evaluations"] == 6
    assert {"hung", "crashed", "wrong", "timed"} <= set(outcomes(gemmsmith))


def test_the_hosts_clock_decides_where_events_claim_no_time(gemmsmith, faulty):
    Path("slow").touch()
    flags = ["--peers", "none", "--samples", "2", "--sample-time", "1ms", "--json"]
    (row,) = json.loads(gemmsmith("bench", "64x64x64", *flags, env=faulty).stdout)
    tuned = gemmsmith("tune", "64x64x64", "--evaluations", "1", "--json", env=faulty)
    assert min(row["seconds"], json.loads(tuned.stdout)["shapes"][0]["seconds"]) >= 0.02
