"""bench --report, bench --compare, and report."""

import json
import os
import re
import signal
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

QUICK = ["--samples", 2, "--sample-time", "1ms", "--json"]
ALONE = ["--peers", "none", *QUICK]
REPORT = ["report", "64x64x64", "--peers", "none", "--time", "1s"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), {}
        self.html = Path(path).read_text()
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        if data.strip():
            self.text.setdefault(self.tags[-1], []).append(data)

    def data(self):
        (text,) = self.text["script"]
        return json.loads(text)


@pytest.mark.peers
def test_report_has_the_rows_and_every_chart_and_needs_no_other_file(gemmsmith):
    Path("shapes.csv").write_text("group,m,n,k\n<b>,64,64,64\nx,128,128,128\nx,4,128,256\n")
    flags = ["--shapes", "shapes.csv", "--peers", "openblas", "--report", "new/folder"]
    rows = json.loads(gemmsmith("bench", *flags, *QUICK).stdout)
    assert json.loads(Path("new/folder/bench.json").read_text()) == rows
    assert all(row["transfer_seconds"] > 0 and row["peak_gflops"] > 0 for row in rows)
    explained = json.loads(gemmsmith("explain", "64x64x64", "--json").stdout)
    assert [row["predicted_gflops"] for row in rows[:2]] == [explained["predicted_gflops"], None]

    page = Page("new/folder/bench.html")
    assert page.text["h2"] == [
        "Speed against size",
        "Ratio by shape",
        "Roofline",
        "Error",
        "Spread",
        "Predicted against measured",
        "Transfer time",
        "Every timing",
    ]
    assert not {"script", "link", "img", "b"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert not re.search(r"\b(nan|inf)\b", page.html)
    pairs = zip(rows[::2], rows[1::2], strict=True)
    ratios = [ours["gflops"] / peer["gflops"] for ours, peer in pairs]
    assert f"{min(ratios):.2f}\N{MULTIPLICATION SIGN}" in page.text["td"]
    assert {f"{row['gflops']:.1f}" for row in rows} <= set(page.text["td"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_compare_repeats_the_old_run_and_names_what_moved(gemmsmith, encoding):
    shapes = ["64x64x64", "128x128x128", "4x128x256"]
    old = json.loads(gemmsmith("bench", *shapes, "--accuracy", "strict", *ALONE).stdout)
    old[0] |= {"gflops": 1e9, "cv": 0, "plan": "<script>"}
    old[1] |= {"gflops": 1e-9, "cv": 0}
    old[2] |= {"cv": 1e6}
    Path("old.json").write_text(json.dumps(old), encoding=encoding)

    done = gemmsmith("bench", "--compare", "old.json", "--report", ".", *ALONE)
    rows = json.loads(done.stdout)
    assert [(row["m"], row["accuracy"], row["change"], row["old_gflops"]) for row in rows] == [
        (64, "strict", "slower", 1e9),
        (128, "strict", "faster", 1e-9),
        (4, "strict", "same", old[2]["gflops"]),
    ]
    assert "3 of 3 rows match, with 1 regression\n" in done.stderr
    assert re.search(r"slower .* 64x64x64 NN, gemmsmith: .* in place of <script>", done.stderr)
    page = Page("bench.html")
    assert "1 regression" in page.text["pre"][0]
    assert "script" not in page.tags

    flags = ["64x64x64", "--accuracy", "strict,full", "--compare", "old.json"]
    rows = json.loads(gemmsmith("bench", *flags, *ALONE).stdout)
    assert [row["change"] for row in rows] == ["slower", "unmatched"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[]", "no timings"),
        ('{"plan": 1}', "not the JSON that bench writes"),
        ('[{"version": 3}]', "rows[0]: version is 3"),
    ],
)
def test_an_old_run_that_is_none_is_refused_before_any_timing(gemmsmith, text, cause):
    Path("old.json").write_text(text)
    done = gemmsmith("bench", "--compare", "old.json", "--report", "folder", status=2)
    assert "old.json: " in done.stderr
    assert cause in done.stderr
    assert not Path("folder").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["8x8"], "8x8"), (["--time", "soon"], "--time"), (["-o", "."], "not a regular file")],
)
def test_report_refuses_a_slip_before_it_begins(gemmsmith, arguments, cause):
    assert cause in gemmsmith("report", *arguments, status=2).stderr
    assert list(Path().iterdir()) == []


@pytest.mark.slow
def test_report_outlives_a_crash_and_its_one_file_holds_the_rest(gemmsmith, build, data_dir):
    Path("crash").touch()
    faulty = {"LD_PRELOAD": str(build / "lib" / "libfaulty_driver.so")}
    done = gemmsmith(*REPORT, "--json", env=faulty, status=1)
    assert list(Path().iterdir()) == [Path("gemmsmith-report.html")]
    page = Page("gemmsmith-report.html")
    data = page.data()
    assert data == json.loads(done.stdout)
    assert [stage["ending"] for stage in data["stages"]] == ["died of signal 9", *["done"] * 3]
    assert data["device_info"]["driver"] in data["stages"][0]["log"]
    assert {"Roofline", "Tuning"} <= set(page.text["h2"])
    assert f"{data['tune']['shapes'][0]['gflops']:.1f}" in page.text["td"]

    for file in data_dir.iterdir():
        file.unlink()
    imported = gemmsmith("db", "import", "/dev/stdin", input=json.dumps(data["store"]))
    assert "1 winner" in imported.stdout


@pytest.mark.slow
def test_report_gives_up_on_a_hang_and_is_whole_after_an_interrupt(build, tmp_path):
    (tmp_path / "hang").touch()
    env = os.environ | {"LD_PRELOAD": str(build / "lib" / "libfaulty_driver.so")}
    command = [build / "bin" / "gemmsmith", *REPORT, "--patience", "2s"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as process:
        assert any(b"running gemmsmith bench" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    stages = Page(tmp_path / "gemmsmith-report.html").data()["stages"]
    assert [stage["ending"] for stage in stages] == [
        "hung, with no word for 2 s",
        "interrupted",
        "done",
    ]
    assert process.returncode == 1
