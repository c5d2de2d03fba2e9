"""multiply on files that it maps: within a cap on memory, and when it is stopped halfway."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.format import open_memmap

MIB = 1 << 20
RANDOM = np.random.default_rng(1)
# Their product is just too large to be kept in memory.
COLUMN = RANDOM.integers(-4, 5, (4100, 1)).astype("f4")
ROW = RANDOM.integers(-4, 5, (1, 4100)).astype("f4")


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.fixture
def start(build, tmp_path, monkeypatch):
    """Starts a.npy times b.npy, with an old c.npy in the way."""
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", COLUMN)
    np.save("b.npy", ROW)
    Path("c.npy").write_text("precious")
    started = []

    def run(*flags, faults="", **options):
        command = [build / "bin" / "gemmsmith", "multiply", "a.npy", "b.npy", "-o", "c.npy", *flags]
        env = {
            "LD_PRELOAD": str(build / "lib" / "libfaulty_disk.so"),
            "DISK_FAULTS": faults,
            "GEMMSMITH_DEVICE": "cpu",
            "POCL_MAX_PTHREAD_COUNT": "2",  # each thread's stack counts against a cap
        }
        options |= {"env": os.environ | env, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
    shutil.rmtree(tmp_path)


def finish(process, status):
    message = process.communicate(timeout=300)[1]
    assert process.returncode == status, message
    assert sorted(path.name for path in Path().iterdir()) == ["a.npy", "b.npy", "c.npy"]
    if status != 0:
        assert Path("c.npy").read_text() == "precious"
    return message


def wait_until_stopped(process):
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])


def test_operands_may_be_larger_than_the_memory(start):
    """A is mapped, C is converted, and the result replaces C. Each has 512 MiB."""
    rows = 1 << 22
    some = np.r_[0:rows:40009, rows - 1]
    a, b, c = (RANDOM.integers(-4, 5, (count, 32)) for count in (len(some), 32, len(some)))
    open_memmap("a.npy", "w+", "<f4", (rows, 32))[some] = a
    np.save("b.npy", b.astype("f4"))
    open_memmap("c.npy", "w+", ">f4", (rows, 32))[some] = c

    # PoCL needs about 500 MiB to compile, and crashes without. This run does that, and keeps C.
    flags = ["--c", "c.npy", "--memory-limit", "64M"]
    assert start(*flags, faults="full-when-flushed").wait(timeout=300) == 1
    process = start(*flags, preexec_fn=limit(resource.RLIMIT_DATA, 384 * MIB))
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    assert usage.ru_maxrss * 1024 < 1024 * MIB
    result = np.load("c.npy", mmap_mode="r")
    np.testing.assert_array_equal(result[some], a @ b + c)
    assert np.count_nonzero(result) == np.count_nonzero(result[some])


def test_large_result_is_printed_from_a_temporary_file(gemmsmith):
    column, row = COLUMN[:2900].astype(int), ROW[:, :2900].astype(int)
    np.save("a.npy", column)
    np.save("b.npy", row)
    failed = gemmsmith("multiply", "a.npy", "b.npy", status=1, env={"TMPDIR": "absent"})
    assert "cannot write a temporary file in absent" in failed.stderr
    lines = gemmsmith("multiply", "a.npy", "b.npy", env={"TMPDIR": "."}).stdout.splitlines()
    np.testing.assert_array_equal(np.loadtxt(lines[::13], delimiter=","), column[::13] @ row)
    assert sorted(path.name for path in Path().iterdir()) == ["a.npy", "b.npy"]


@pytest.mark.parametrize(
    ("number", "faults"),
    [
        (signal.SIGKILL, ""),
        (signal.SIGINT, "no-unnamed-files"),
        (signal.SIGTERM, "no-unnamed-files"),
        (signal.SIGHUP, "no-unnamed-files"),
    ],
)
def test_signal_leaves_nothing_behind(start, number, faults):
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        if not faults:
            pytest.skip("this file system has no unnamed files")
    process = start(
        faults=f"stops-when-flushed {faults}",
        preexec_fn=lambda: faults and signal.signal(number, signal.SIG_DFL),
    )
    wait_until_stopped(process)
    assert len(list(Path().glob(".gemmsmith-*"))) == (1 if faults else 0)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    finish(process, -number)


def test_hangup_is_still_ignored_under_nohup(start):
    process = start(
        faults="stops-when-flushed no-unnamed-files",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    for _piece in range(2):
        wait_until_stopped(process)
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGCONT)
    finish(process, 0)
    np.testing.assert_array_equal(np.load("c.npy"), COLUMN @ ROW)


def test_long_product_shows_its_progress_and_can_be_stopped(start):
    open_memmap("a.npy", "w+", "f4", (4096, 1 << 20))
    open_memmap("b.npy", "w+", "f4", (1 << 20, 4096))
    process = start("--memory-limit", "16M")
    assert process.stderr.readline().startswith("multiplying: 0%")
    process.terminate()
    finish(process, -signal.SIGTERM)


def test_result_that_the_disk_cannot_hold_fails_before_any_work(start):
    if shutil.disk_usage(".").total > 1 << 43:
        pytest.skip("this disk may hold it")
    np.save("a.npy", np.ones((1 << 21, 1), "f4"))
    np.save("b.npy", np.ones((1, 1 << 20), "f4"))
    message = finish(start("--device", "abacus"), 1)
    assert "cannot write c.npy: No space left on device; it needs 8 TiB" in message


@pytest.mark.parametrize("faults", ["", "no-unnamed-files"])
def test_disk_that_fills_late_leaves_the_old_output(start, faults):
    message = finish(start(faults=f"full-when-flushed {faults}"), 1)
    assert "cannot write c.npy: No space left on device" in message


def test_limit_on_file_size_is_an_error_for_a_temporary_file_too(start):
    open_memmap("a.npy", "w+", "i1", (1 << 24, 1))
    cap = limit(resource.RLIMIT_FSIZE, MIB)
    message = finish(start(faults="no-unnamed-files", preexec_fn=cap), 1)
    assert "a.npy: cannot write a temporary file in .: File too large" in message


def test_input_that_is_cut_short_while_mapped_is_named(start):
    os.mkfifo("bias")
    process = start("--bias", "bias", "--dtype", "f32", faults="no-unnamed-files")
    # The pipe opens only once A and B are mapped.
    with Path("bias").open("w") as bias:
        Path("bias").unlink()
        os.truncate("a.npy", 0)
        bias.write("0 " * ROW.size)
    assert finish(process, 1).splitlines() == [
        "gemmsmith: cannot read a.npy: it was cut short while in use, or its disk failed"
    ]
