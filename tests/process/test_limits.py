"""The limits of docs/limits.md, under a cap on memory."""

import json
import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest

MIB, GIB = 1 << 20, 1 << 30
EXPORT = '{"format":"gemmsmith measurements","version":1,"groups":['


def capped(most):
    """Mapped files do not count, and nor does a driver, which none of these commands needs."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (most, most))}


def padded(name, start, size):
    """A file that takes no room on the disk."""
    Path(name).write_bytes(start)
    os.truncate(name, size)


def npy_start(shape):
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header


MULTIPLY = ["multiply", "FILE", "FILE"]


@pytest.mark.parametrize(
    ("name", "start", "size", "command", "limit"),
    [
        ("a.csv", b"1,2\n", 4 * GIB + 1, MULTIPLY, "4 GiB"),
        ("a.npy", b"\x93NUMPY\2\0" + struct.pack("<I", MIB + 1), GIB, MULTIPLY, "1 MiB"),
        ("a.safetensors", struct.pack("<Q", 100_000_001), GIB, MULTIPLY, "100 MB"),
        ("a.json", b"{", 64 * MIB + 1, ["db", "import", "FILE"], "64 MiB"),
        ("a.json", b"\xff\xfe{\0", 4 * GIB, ["db", "import", "FILE"], "64 MiB"),
        ("a.json", b"{", 64 * MIB + 1, ["train", "--from", "FILE"], "64 MiB"),
        ("a.json", b"[", 64 * MIB + 1, ["bench", "--compare", "FILE"], "64 MiB"),
        ("a.csv", b"a,time_ms\n", 128 * MIB + 1, ["tune", "--replay", "FILE"], "128 MiB"),
    ],
)
def test_input_past_its_limit_is_refused_unread(gemmsmith, name, start, size, command, limit):
    padded(name, start, size)
    arguments = [name if word == "FILE" else word for word in command]
    assert limit in gemmsmith(*arguments, status=2, **capped(48 * MIB)).stderr


def test_result_past_its_limit_is_refused(gemmsmith):
    padded("a.npy", npy_start((1 << 22, 1)), 17 * MIB)
    done = gemmsmith("multiply", "a.npy", "a.npy", "--trans-b", status=2, **capped(48 * MIB))
    assert "16 TiB" in done.stderr


@pytest.mark.parametrize(("kind", "limit"), [("model", "8 MiB"), ("crossovers", "64 KiB")])
def test_stored_file_past_its_limit_is_passed_over(gemmsmith, data_dir, kind, limit):
    padded(data_dir / f"polaris.{kind}.json", b"{", 4 * GIB)
    done = gemmsmith("explain", "64x64x64", "--target", "gfx803", **capped(48 * MIB))
    assert limit in done.stderr


def test_text_takes_memory_in_proportion(gemmsmith):
    """Two bytes of a file are eight of a matrix, which may be twice as large while it grows."""
    Path("a.csv").write_bytes((b"1," * 1023 + b"1\n") * 4096)
    np.save("b.npy", np.ones((3, 3)))
    assert (
        "1024 columns"
        in gemmsmith("multiply", "a.csv", "b.npy", status=2, **capped(128 * MIB)).stderr
    )
    assert (
        "out of memory"
        in gemmsmith("multiply", "a.csv", "b.npy", status=1, **capped(24 * MIB)).stderr
    )


def json_file(kind, count):
    """The most values that so many bytes can hold."""
    if kind == "export":
        Path("a.json").write_text(EXPORT + "[]," * count + "[]]}")
        return ["db", "import", "a.json"]
    header = json.dumps({"w": [[]] * count}, separators=(",", ":")).encode()
    Path("a.safetensors").write_bytes(struct.pack("<Q", len(header)) + header)
    return ["multiply", "a.safetensors"]


@pytest.mark.parametrize("kind", ["export", "safetensors"])
def test_json_takes_memory_in_proportion(gemmsmith, kind):
    command = json_file(kind, MIB)
    gemmsmith(*command, status=2, **capped(256 * MIB))
    for cap in (24, 40, 56, 72, 88):
        assert "out of memory" in gemmsmith(*command, status=1, **capped(cap * MIB)).stderr
