"""The keys that each command prints, and the kind of each one's value."""

import json
import sys
from pathlib import Path

from pins import assert_pinned, pinned

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).parent / "version_1"
KINDS = {bool: "flag", int: "number", float: "number", str: "text", list: "list", dict: "object"}
# Their keys are a space's parameters, or they are other commands' output or files.
OPAQUE = (
    ".point",
    ".search.best",
    "replay .best",
    *(f"report .{key}" for key in ("check", "bench", "tune", "store")),
)
QUICK = ["--peers", "none", "--samples", 2, "--sample-time", "1ms"]
A_PRODUCT = """import ctypes as c
one, out = c.c_double(1), c.byref(c.c_double())
c.CDLL(None).cblas_dgemm(101, 111, 111, 1, 1, 1, one, c.byref(one), 1, c.byref(one), 1, one, out, 1)
"""

COMMANDS = {
    "devices": ["devices"],
    "multiply": ["multiply", "a.csv", "a.csv"],
    "multiply -o": ["multiply", "a.csv", "a.csv", "-o", "c.csv"],
    "bench": ["bench", "64x64x64", "--compare", STORED / "bench.json", "--report", ".", *QUICK],
    "bench --host": ["bench", "64x64x64", "--host", *QUICK],
    "check": ["check"],
    "explain": ["explain", "512x512x512", "--target", "gfx803"],
    "inspect": ["inspect", "512x512x512", "--target", "gfx803"],
    "tune": ["tune", "64x64x64", "--evaluations", 1],
    "tune --algorithm": ["tune", "--algorithm", "strassen", "--time", "1ms"],
    "tune --replay": ["tune", "--replay", "times.csv"],
    "train": ["train", "--evaluate", "--from", ROOT / "data/nvidia-hopper-90.measurements.json"],
    "db import": ["db", "import", STORED / "export.json"],
    "db list": ["db", "list"],
    "db export": ["db", "export", "-o", "all.json"],
    "cache info": ["cache", "info"],
    "cache clear": ["cache", "clear"],
    "run": ["run", "--json", "--", sys.executable, "-c", A_PRODUCT],
    "report": ["report", "64x64x64", "--peers", "none", "--time", "1s"],
}


def kinds_in(value, path):
    yield path, KINDS.get(type(value))
    if path.endswith(OPAQUE):
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from kinds_in(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from kinds_in(inner, f"{path}[]")


def test_keys(gemmsmith):
    Path("a.csv").write_text("1,2\n3,4\n")
    Path("times.csv").write_text("tile,time_ms\n" + "".join(f"{i},{i}\n" for i in range(1, 9)))
    known = dict(line.split(": ") for line in pinned("json"))
    facts = []
    for name, arguments in COMMANDS.items():
        env = {"GEMMSMITH_DEVICE": "cpu"} | (
            {"GEMMSMITH_CACHE_DIR": "cache"} if "clear" in name else {}
        )
        flag = [] if "--json" in arguments else ["--json"]
        printed = json.loads(gemmsmith(*arguments, *flag, env=env).stdout)
        kinds = {}
        for path, kind in kinds_in(printed, f"{name} "):
            kinds[path.strip()] = kind or kinds.get(path.strip())
        # Null may stand in for any kind, and tells of none.
        for path, kind in kinds.items():
            is_told = kind is not None and known.get(path) != "any"
            facts.append(f"{path}: {kind if is_told else known.get(path, 'any')}")
    assert_pinned("json", facts)
