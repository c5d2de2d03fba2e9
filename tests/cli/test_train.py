"""`train`, on a few small shapes of the real device. Where a figure matters, times are set."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SHAPES = [(48 * i, 128, 128) for i in range(1, 9)]


@pytest.fixture(scope="module")
def gathered(build, tmp_path_factory):
    """The report of one real run, and the export of what it measured."""
    folder = tmp_path_factory.mktemp("gathered")
    shapes = folder / "shapes.csv"
    shapes.write_text("m,n,k\n" + "".join(f"{m},{n},{k}\n" for m, n, k in SHAPES))

    def run(*arguments):
        return subprocess.check_output(
            [build / "bin" / "gemmsmith", *arguments],
            env=os.environ | {"GEMMSMITH_DATA_DIR": str(folder)},
            timeout=600,
        )

    return json.loads(run("train", "--shapes", shapes, "--json")), run("db", "export")


@pytest.fixture
def export(gathered, gemmsmith):
    """In which the second candidate always takes a third of the time of any other."""
    content = json.loads(gathered[1])
    for group in content["groups"]:
        shape = "{m}x{n}x{k}".format(**group["subject"])
        first = json.loads(gemmsmith("explain", shape, "--json").stdout)["recipe"]["steps"][0]
        rivals = [
            row for row in group["measurements"] if content["kernels"][row[0][0]] != first["kernel"]
        ]
        for row in group["measurements"]:
            row[-1] = group["subject"]["m"] * (1 if row is rivals[0] else 3)
    return content


def saved(content):
    Path("export.json").write_text(json.dumps(content))
    return "export.json"


def test_a_run_measures_the_shapes_and_leaves_a_model(gathered):
    report = gathered[0]
    assert report["subjects"] == len(SHAPES)
    assert report["measurements"]["used"] >= 2 * len(SHAPES)
    assert (
        json.loads(Path(report["output"]).read_text())["architecture"] == report["architecture_key"]
    )


def test_the_library_follows_a_model_that_beats_the_estimate(gemmsmith, export):
    before = json.loads(gemmsmith("explain", "200x128x128", "--json").stdout)
    report = json.loads(gemmsmith("train", "--from", saved(export), "--json").stdout)
    assert report["analytic"]["mean_share"] == pytest.approx(1 / 3)
    assert report["selector"]["mean_share"] > 0.6
    assert report["folds"] == 5

    after = json.loads(gemmsmith("explain", "200x128x128", "--json").stdout)
    assert after["basis"] == "model"
    assert after["plan"] != before["plan"]
    far = json.loads(gemmsmith("explain", "9000x9000x9000", "--json").stdout)
    assert far["model_confidence"] == 0
    assert far["basis"] != "model"

    written = Path(report["output"]).stat().st_mtime_ns
    text = gemmsmith("train", "--from", "export.json", "--evaluate").stdout
    assert "on average       100.0%     33.3%" in text
    assert Path(report["output"]).stat().st_mtime_ns == written


def test_the_same_measurements_in_any_order_give_the_same_file(gemmsmith, gathered):
    content = json.loads(gathered[1])
    gemmsmith("train", "--from", saved(content), "-o", "first.json")
    content["groups"].reverse()
    gemmsmith("train", "--from", saved(content), "-o", "second.json")
    assert Path("first.json").read_bytes() == Path("second.json").read_bytes()


def test_too_little_to_learn_from_is_refused_and_the_old_model_stays(gemmsmith, gathered):
    def refusal(content):
        return gemmsmith("train", "--from", saved(content), "-o", "model.json", status=2).stderr

    Path("model.json").write_text("old")
    content = json.loads(gathered[1])
    del content["groups"][3:]
    assert "at least 6 shapes" in refusal(content)
    Path("wide.json").write_text(json.dumps(content), encoding="utf-16")
    assert "at least 6 shapes" in gemmsmith("train", "--from", "wide.json", status=2).stderr
    for group in content["groups"]:
        for row in group["measurements"]:
            row[1] = "00000000"
    assert "of kernels that have changed" in refusal(content)
    assert Path("model.json").read_text() == "old"
    assert sorted(path.name for path in Path().glob("*model*")) == ["model.json"]
