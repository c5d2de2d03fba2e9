"""However gemmsmith-mpi fails, it says why once, and leaves the folder as it was."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _folder_stays_as_it_was(_job_folder, host_products, save):
    save("a", (6, 5))
    save("b", (5, 4))
    Path("out.npy").write_text("the old result")
    yield
    assert Path("out.npy").read_text() == "the old result"
    assert sorted(path.name for path in Path().iterdir() if path.is_file()) == [
        "a.npy",
        "b.npy",
        "out.npy",
    ]


@pytest.fixture
def message_of(launch):
    def run(*arguments, status):
        done = launch("mpirun", *arguments, status=status)
        assert (done.stdout, done.stderr.count("gemmsmith-mpi: ")) == ("", 1), done.stderr
        return done.stderr

    return run


@pytest.fixture
def with_fault(build, multiply):
    library = build / "lib" / "libfaulty_shared_disk.so"
    return lambda fault: ["env", f"LD_PRELOAD={library}", f"SHARED_DISK_FAULT={fault}", *multiply]


def write_sparse(path, shape):
    np.lib.format.open_memmap(path, "w+", "i1", shape)


def test_shapes_that_do_not_fit_bring_a_hint(message_of, multiply):
    message = message_of("-n", 3, *multiply, "--trans-b", status=2)
    assert "has 5 columns but B (b.npy, of shape (5, 4), transposed) has 4 rows" in message
    assert "did you mean to leave out --trans-b?" in message


def test_an_input_that_one_rank_lacks_is_named(message_of, multiply):
    Path("elsewhere").mkdir()
    message = message_of(
        "-n", 1, *multiply, ":", "-n", 1, "-wdir", "elsewhere", *multiply, status=2
    )
    assert message.startswith("gemmsmith-mpi: rank 1 on ")
    assert "a.npy: cannot be read: No such file or directory" in message


def test_a_rank_without_a_device_does_not_use_the_host(message_of, multiply):
    Path("no-drivers").mkdir()
    without = ["env", f"OCL_ICD_VENDORS={Path('no-drivers').resolve()}", *multiply]
    message = message_of("-n", 1, *multiply, ":", "-n", 1, *without, status=1)
    assert message.startswith("gemmsmith-mpi: rank 1 on ")
    assert "no OpenCL device found" in message


def test_a_part_of_2_to_the_31_elements_is_refused(message_of, multiply, save):
    save("a", (65536, 1))
    save("b", (1, 65536))
    assert "32768 by 65536 elements of the result" in message_of("-n", 2, *multiply, status=2)


def test_a_failed_write_is_not_taken_for_a_result(message_of, multiply, with_fault):
    message = message_of("-n", 1, *multiply, ":", "-n", 1, *with_fault("write-fails"), status=1)
    assert "cannot write out.npy" in message


def interrupt_the_writing(command, interrupt):
    with subprocess.Popen(["mpirun", "-n", "2", *command], stdin=subprocess.DEVNULL) as job:
        try:
            while not any(Path().glob(".gemmsmith-unfinished-*")):
                assert job.poll() is None
                time.sleep(0.05)
        finally:
            job.send_signal(interrupt)
    return job.returncode


def test_sigterm_removes_the_unfinished_file(with_fault):
    assert interrupt_the_writing(with_fault("write-hangs"), signal.SIGTERM) != 0


def test_release_ctrl_c_removes_the_unfinished_file(with_fault):
    assert interrupt_the_writing(with_fault("write-hangs"), signal.SIGINT) != 0


def test_release_the_others_tidy_up_after_a_killed_rank(launch, multiply, with_fault):
    ranks = ["-n", 1, *with_fault("write-kills"), ":", "-n", 1, *multiply]
    launch("mpirun", *ranks, status=128 + signal.SIGKILL)


def test_release_an_input_is_cut_short_while_in_use(message_of, with_fault):
    assert "b.npy: it was cut short" in message_of("-n", 3, *with_fault("cut-short"), status=1)


def test_release_failed_readers_leave_others_stuck(message_of, with_fault, monkeypatch):
    # Two ranks read for all four, as the first on each of two machines would.
    Path("romio").mkdir()
    Path("romio/hints").write_text("cb_config_list *:2\nromio_cb_read enable\n")
    monkeypatch.setenv("ROMIO_HINTS", "romio/hints")
    assert "cannot read b.npy" in message_of("-n", 4, *with_fault("read-fails"), status=1)


def test_release_a_lack_of_space_is_found_before_the_work(message_of, multiply, save):
    save("a", (20_000, 1))
    save("b", (1, 20_000))
    limited = ["prlimit", f"--fsize={1 << 30}", *multiply]
    assert "cannot write out.npy: File too large" in message_of("-n", 2, *limited, status=1)


def test_release_a_lack_of_memory_is_told_once(message_of, multiply, save):
    write_sparse("a.npy", (40_000, 40_000))
    save("b", (40_000, 1))
    limited = ["prlimit", f"--data={1 << 30}", *multiply]
    try:
        message = message_of("-n", 2, *limited, status=1)
    finally:
        os.truncate("a.npy", 0)
    assert "out of memory for a part of" in message


def test_release_ranks_must_see_the_same_input(message_of, multiply, save):
    Path("elsewhere").mkdir()
    save("elsewhere/a", (7, 5))
    message = message_of(
        "-n", 1, *multiply, ":", "-n", 1, "-wdir", "elsewhere", *multiply, status=2
    )
    assert "a.npy: it is not the file that rank 0 has" in message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--bias", "b.npy"], "--bias"),
        (["--beta", "2"], "--beta needs --c"),
        (["--alpha", "1,5"], "--alpha is '1,5'"),
        (["--alpha", "2j", "--dtype", "f32"], "--dtype must be c64 or c128"),
        (["--accuracy", "high"], "--accuracy"),
        (["--grid", "2x2"], "whose product is 2"),
        (["--device", "abacus"], "'abacus', which matches none"),
        (["--c", "b.npy"], "must have the shape of A times B, (6, 4)"),
        (["--c", "."], ".: it is not a regular file"),
    ],
)
def test_release_bad_options(message_of, multiply, options, expected):
    assert expected in message_of("-n", 2, *multiply, *options, status=2)


@pytest.mark.parametrize(
    ("output", "expected"), [("c.csv", "must end in .npy"), ("no/c.npy", "there is no folder no")]
)
def test_release_bad_outputs(message_of, multiply, output, expected):
    assert expected in message_of("-n", 2, *multiply[:-1], output, status=2)


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda: os.truncate("a.npy", 200), "it is truncated"),
        (lambda: Path("a.npy").write_text("1,2,3\n4,5,6\n"), "does not begin as a .npy file"),
        (lambda: np.save("a.npy", np.ones(5)), "its shape is (5,)"),
        (lambda: np.save("a.npy", np.full((6, 5), "x")), "its dtype is '<U1'"),
        (lambda: np.save("a.npy", np.ones((1 << 31, 0))), "past ScaLAPACK's limit"),
        (lambda: np.save("a.npy", np.diag([1, 1, 1, 1, 1e300])), "too large for f32"),
    ],
)
def test_release_bad_inputs(message_of, multiply, spoil, expected):
    spoil()
    assert expected in message_of("-n", 2, *multiply, "--dtype", "f32", status=2)
