"""What version 1 of each format holds still opens whole. Those files must never change."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "version_1"
EXPLAIN = ["explain", "1000x1100x1200", "--target", "gfx803", "--json"]


@pytest.fixture(params=["store", "export"])
def records(request, gemmsmith, data_dir):
    """The same records, by either way."""
    if request.param == "export":
        assert gemmsmith("db", "import", STORED / "export.json").stderr == ""
        return
    with contextlib.closing(sqlite3.connect(data_dir / "measurements.sqlite")) as store:
        store.executescript((STORED / "measurements.sql").read_text())


@pytest.mark.usefixtures("records")
def test_every_record_comes_back(gemmsmith):
    done = gemmsmith("db", "export")
    assert (done.stdout, done.stderr) == ((STORED / "export.json").read_text(), "")


@pytest.mark.usefixtures("records")
def test_the_winner_is_still_chosen(gemmsmith):
    explained = json.loads(gemmsmith(*EXPLAIN).stdout)
    saved = json.loads((STORED / "explained.json").read_text())
    assert (explained["basis"], explained["recipe"]) == ("measurement", saved["recipe"])


def test_the_model_still_predicts(gemmsmith, data_dir):
    shutil.copy(STORED / "polaris.model.json", data_dir)
    done = gemmsmith(*EXPLAIN)
    first = json.loads(done.stdout)["candidates"][0]
    # For an m between 512 and 2048, its trees double the estimated time.
    assert first["predicted_gflops"] / first["model_gflops"] == pytest.approx(2, rel=1e-3)
    assert done.stderr == ""


def test_the_crossover_still_decides(gemmsmith, data_dir):
    assert json.loads(gemmsmith(*EXPLAIN, "--algorithm", "strassen").stdout)["levels"] == 1
    shutil.copy(STORED / "polaris.crossovers.json", data_dir)
    assert json.loads(gemmsmith(*EXPLAIN, "--algorithm", "strassen").stdout)["levels"] == 2


def test_the_log_of_shapes_is_still_tuned(gemmsmith):
    done = gemmsmith("tune", "--shapes", STORED / "shapes.log", "--evaluations", 1, "--json")
    shapes = json.loads(done.stdout)["shapes"]
    assert [(shape["product"], shape["accuracy"]) for shape in shapes] == [
        ("f32 strict 64x64x64 NN", "strict")
    ]


def test_the_benchmark_is_still_compared_with(gemmsmith):
    flags = ["--peers", "none", "--samples", 2, "--sample-time", "1ms", "--json"]
    rows = json.loads(gemmsmith("bench", "--compare", STORED / "bench.json", *flags).stdout)
    old = json.loads((STORED / "bench.json").read_text())
    assert [row["old_gflops"] for row in rows] == [row["gflops"] for row in old]
