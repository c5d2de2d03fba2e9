import contextlib
import json
import os
import sqlite3
from pathlib import Path

import pytest

POLARIS = {
    "name": "Radeon RX 580",
    "vendor": "AMD",
    "version": "OpenCL 1.2",
    "driver": "22.3",
    "platform": "Clover",
    "platform_version": "OpenCL 1.1",
    "architecture": "polaris",
    "compute_units": 36,
    "clock_mhz": 1340,
    "f32_vector_width": 1,
    "max_group_size": 256,
    "matrix_version": 0,
    "local_bytes": 32768,
    "global_bytes": 2**33,
    "max_allocation_bytes": 2**31,
    "is_cpu": False,
    "f64": True,
    "f32_denormals": False,
    "shares_host_memory": False,
    "features": [],
}


def write_export(name="in.json", device=POLARIS, kernel="plain", encoding="utf-8"):
    """A winner of 2 GFLOPS that doubled the speed, and two measurements, the last of `kernel`."""
    group = {
        "device": 0,
        "subject": {"m": 100, "n": 100, "k": 100},
        "time": 1700000000,
        "winners": [[[0], "0123abcd", 2, 1000, [0], 2000, "auto"]],
        "measurements": [[[0], "0123abcd", 0, 1000], [[1], "4567abcd", 1, "hung"]],
    }
    export = {
        "format": "gemmsmith measurements",
        "version": 1,
        "devices": [device],
        "kernels": ["plain", kernel],
        "groups": [group],
    }
    Path(name).write_text(json.dumps(export, indent=1), encoding=encoding, newline="\r\n")
    return name


@pytest.fixture
def store(tmp_path):
    return tmp_path / "data" / "measurements.sqlite"


@pytest.fixture
def db(gemmsmith, store, tmp_path):
    """Runs `gemmsmith db` on a store of its own, and unless asked, without any device."""

    def run(*arguments, with_devices=False, **options):
        env = {"GEMMSMITH_DATA_DIR": str(store.parent)}
        if not with_devices:
            env["OCL_ICD_VENDORS"] = str(tmp_path)
        return gemmsmith("db", *arguments, env=env, **options)

    return run


def test_looking_makes_no_store(db, store):
    assert str(store) in db().stdout
    assert json.loads(db("list", "--json").stdout) == {"path": str(store), "devices": []}
    assert json.loads(db("export").stdout)["groups"] == []
    assert not store.parent.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_import_is_listed_and_added_once(db, encoding):
    name = write_export(encoding=encoding)
    files = json.loads(db("import", name, name, "--json").stdout)["files"]
    assert [file["added"] for file in files] == [3, 0]

    [entry] = json.loads(db("--json").stdout)["devices"]
    assert entry["measurements"] == {"timed": 1, "wrong": 0, "refused": 0, "hung": 1, "crashed": 0}
    [winner] = entry["winners"]
    assert (winner["gflops"], winner["gain"]) == pytest.approx((2, 2))
    assert (winner["standing"], winner["reason"]) == ("unused", "no such device here")
    assert "1 timed, 1 hung" in db().stdout


def test_an_export_makes_the_same_store_elsewhere(db, store):
    db("import", write_export())
    assert json.loads(db("export", "-o", "all.json", "--json").stdout)["measurement_count"] == 2
    db("export", "winners.json", "--winners")
    assert "of which 0 new" in db("import", "all.json").stdout

    store.unlink()
    assert "1 winner and 0 measurements, of which 1 new" in db("import", "winners.json").stdout
    db("import", "all.json")
    assert db("export").stdout == Path("all.json").read_text()


def test_an_export_replaces_neither_the_store_nor_a_pipe(db, store):
    db("import", write_export())
    assert "the store itself" in db("export", store, status=2).stderr
    os.mkfifo("pipe")
    assert "not a regular file" in db("export", "pipe", status=2).stderr


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("tiled:tile_k=100000", "tile_k is 100000"),
        ("tiled:colour=1", "colour=1"),
        ("magic:tile_k=8", "none of the kernel families"),
        ("tiled:tile_k=8\n#include <x>", "printable"),
    ],
)
def test_one_bad_config_keeps_every_file_out(db, store, kernel, message):
    done = db("import", write_export(), write_export("bad.json", kernel=kernel), status=2)
    assert "bad.json" in done.stderr
    assert message in done.stderr
    assert not store.exists()


def test_a_plan_that_its_device_cannot_run_is_left_out(db):
    done = db("import", write_export(kernel="wgmma"), "--json")
    [file] = json.loads(done.stdout)["files"]
    assert (file["added"], file["left_out"]) == (2, 1)
    assert "left out 1 record" in done.stderr


@pytest.mark.slow
def test_what_was_tuned_here_is_current_and_its_export_adds_nothing(db, gemmsmith, store):
    gemmsmith("tune", "16x16x16", "--evaluations", 1, env={"GEMMSMITH_DATA_DIR": str(store.parent)})
    db("export", "own.json")
    [file] = json.loads(db("import", "own.json", "--json").stdout)["files"]
    assert (file["winner_count"], file["added"], file["left_out"]) == (1, 0, 0)
    [entry] = json.loads(db("--json", with_devices=True).stdout)["devices"]
    assert [winner["standing"] for winner in entry["winners"]] == ["current"]


def test_a_hint_says_why_it_is_one(db, gemmsmith, store):
    devices = json.loads(gemmsmith("devices", "--json").stdout)
    cpu = next(device for device in devices if device["architecture"] == "cpu")
    here = {key: cpu.get(key, value) for key, value in POLARIS.items()} | {"is_cpu": True}

    def reasons():
        entries = json.loads(db("--json", with_devices=True).stdout)["devices"]
        winners = [winner for entry in entries for winner in entry["winners"]]
        assert {winner["standing"] for winner in winners} == {"hint"}
        return sorted(winner["reason"] for winner in winners)

    changes = [{}, {"driver": "0.9"}, {"name": "Another"}]
    db("import", *(write_export(f"{i}.json", here | change) for i, change in enumerate(changes)))
    assert reasons() == ["imported"] * 3
    with contextlib.closing(sqlite3.connect(store)) as connection, connection:
        connection.execute("UPDATE winners SET is_imported = 0")
    assert reasons() == ["another card", "another driver", "changed kernels"]


def test_a_damaged_store_is_set_aside_with_a_warning(db, store):
    store.parent.mkdir()
    store.write_text("garbage")
    assert "set aside as measurements.sqlite.damaged-1" in db().stderr
    assert Path(f"{store}.damaged-1").read_text() == "garbage"
    assert db().stderr == ""
