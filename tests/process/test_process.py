"""Faults that only whole processes show."""

import os
import subprocess

import pytest


def test_four_threads_make_their_first_calls_together(build, tmp_path):
    for process in range(50):
        # Every fifth compiles, and the others load what it left.
        env = os.environ | {"GEMMSMITH_CACHE_DIR": str(tmp_path / str(process // 5))}
        done = subprocess.run(
            [build / "bin" / "first_use"], env=env, capture_output=True, timeout=120, check=False
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("how", ["exit", "dlclose"])
def test_leaving_with_a_context_alive_is_clean(build, how):
    command = [build / "bin" / "abrupt_exit", build / "lib" / "libgemmsmith.so", how]
    assert subprocess.run(command, timeout=120, check=False).returncode == 0


def test_eight_processes_share_a_cache_with_a_truncated_entry(build, tmp_path):
    env = os.environ | {"GEMMSMITH_CACHE_DIR": str(tmp_path)}
    command = [build / "bin" / "first_use"]
    subprocess.run(command, env=env, timeout=120, check=True)
    entries = sorted((tmp_path / "programs").iterdir())
    entry = entries[0]
    cut = entry.stat().st_size // 2
    os.truncate(entry, cut)

    processes = [subprocess.Popen(command, env=env) for _ in range(8)]
    assert [process.wait(timeout=300) for process in processes] == [0] * 8
    assert sorted((tmp_path / "programs").iterdir()) == entries
    assert entry.stat().st_size > cut
