"""A short, seeded run of libFuzzer on each parser, or with GEMMSMITH_FUZZ_SECONDS a long one."""

import hashlib
import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

STORED = Path(__file__).parents[1] / "compatibility" / "version_1"
VALUES = np.arange(12).reshape(2, 2, 3)


def npy(array, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def cache_entry(payload):
    key = hashlib.sha256(b"key").hexdigest().encode()
    return b"gemmsmith program 1 %s\n%s" % (
        hashlib.sha256(key + payload).hexdigest().encode(),
        payload,
    )


def stored(name):
    return (STORED / name).read_bytes()


SEEDS = {
    "npy": [
        npy(VALUES.astype("<f4")),
        npy(np.asfortranarray(VALUES.astype(">c16")), (2, 0)),
        npy(VALUES[0] > 2, (3, 0)),
        npy(VALUES[0, 0].astype("<i2")),
    ],
    "safetensors": [
        safetensors.numpy.save({"w": VALUES.astype(dtype), "x": VALUES[0]}, {"note": "a"})
        for dtype in ("f2", "f4", "i1")
    ],
    "text": [
        b"1,2\n3,4\n",
        b'Title\r\n"","a","b"\r\n"x",1e3,-inf\r\n"y",nan,7\r\n',
        b"# comment\n(1+2j) 3\n4 5-1i\n",
        "1\t2\n3\t4\n".encode("utf-16"),
        b"1.234,5;2,5\n3;4\n\n",
    ],
    "import": [stored("export.json")],
    "model": [stored("polaris.model.json")],
    "recipe": [json.dumps(json.loads(stored("explained.json"))["recipe"]).encode()],
    "crossovers": [stored("polaris.crossovers.json")],
    "cache": [cache_entry(b"binary\0\n")],
    "shapes": [b"group,m,n,k,trans_a\nsquare,4,4,4,true\n", b"m;n;k;batch\n1;2;3;4\n\n"],
    "bench": [stored("bench.json")],
}


@pytest.mark.parametrize("parser", SEEDS)
def test_any_bytes_give_a_value_or_a_refusal(build, tmp_path, parser):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[parser]):
        (corpus / str(number)).write_bytes(seed)

    def fuzz(*flags, **settings):
        command = [build / "bin" / "fuzz_parsers", "-seed=1", "-timeout=20", *flags]
        env = os.environ | {"GEMMSMITH_FUZZ": parser} | settings
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, errors="replace", check=False
        )
        assert done.returncode == 0, done.stderr[-6000:]

    fuzz(*corpus.iterdir(), GEMMSMITH_FUZZ_SOUND="1")
    if parser == "shapes":
        (corpus / "log").write_bytes(stored("shapes.log"))
    seconds = os.environ.get("GEMMSMITH_FUZZ_SECONDS")
    # No input is over a few kilobytes, so a large allocation trusts what a header claims.
    fuzz(f"-max_total_time={seconds}" if seconds else "-runs=3000", "-malloc_limit_mb=16", corpus)
    assert len(list(corpus.iterdir())) > len(SEEDS[parser]) + 1, "coverage guided it nowhere"
