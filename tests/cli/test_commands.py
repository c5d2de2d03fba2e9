import json
from pathlib import Path

import pytest

ROW_KEYS = {
    "m",
    "n",
    "k",
    "batch",
    "trans_a",
    "trans_b",
    "dtype",
    "accuracy",
    "library",
    "plan",
    "gflops",
    "cv",
    "error",
}
QUICK = ["--samples", 2, "--sample-time", "1ms", "--json"]


def test_devices_are_listed(gemmsmith):
    first = json.loads(gemmsmith("devices", "--json").stdout)[0]
    assert first["index"] == 0
    assert isinstance(first["f32_denormals"], bool)
    assert first["name"] in gemmsmith("devices").stdout


def test_all_takes_each_device_of_the_best_driver_for_the_processor(gemmsmith):
    env = {"POCL_DEVICES": "pthread pthread basic", "RUSTICL_ENABLE": "llvmpipe"}

    def processors(spec):
        listed = json.loads(gemmsmith("devices", "--json", "--device", spec, env=env).stdout)
        return [device for device in listed if device["type"] == "cpu"]

    listed = processors("all")
    assert [(device["is_default"], device["same_hardware_as"]) for device in listed] == [
        *[(True, None)] * 3,
        *[(False, listed[0]["index"])] * (len(listed) - 3),
    ]
    last = listed[-1]["index"]
    chosen = [device["index"] for device in processors(f"{last},pocl") if device["is_default"]]
    assert chosen == [listed[0]["index"], last]
    text = gemmsmith("devices", "--device", f"{last},pocl", env=env).stdout
    assert f"Devices {last}, {listed[0]['index']} are used" in text


def test_a_command_for_one_device_takes_a_list_only_from_the_environment(gemmsmith):
    env = {"POCL_DEVICES": "pthread basic"}
    done = gemmsmith("explain", "8x8x8", "--device", "basic,pthread", status=2, env=env)
    assert "must name one device" in done.stderr
    done = gemmsmith("explain", "8x8x8", env=env | {"GEMMSMITH_DEVICE": "basic,pthread"})
    assert "basic" in done.stdout


def test_without_a_driver_the_message_says_how_to_get_one(gemmsmith, tmp_path):
    done = gemmsmith("devices", "--json", status=1, env={"OCL_ICD_VENDORS": str(tmp_path)})
    assert json.loads(done.stdout) == []
    assert "mesa-opencl-icd" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["divide"],
        ["multiply"],
        ["explain", "4x4"],
        ["explain", "8x8x8", "--dtype", "f8"],
        ["explain", "8x8x8", "--accuracy", "1.5"],
        ["explain", "8x8x8", "--accuracy", "nan"],
        ["explain", "8x8x8", "--accuracy", "full,strict"],
        ["bench", "8x8x8", "--accuracy", "full,1e-3x"],
        ["explain", "8x8x8", "--kernel", "tiled:unroll=3"],
        ["explain", "1099511627776x1099511627776x1"],
        ["bench", "8x8x8", "--peers", "mkl"],
        ["bench", "9999999x9999999x9999999"],
        ["bench", "--shapes", "absent.csv"],
        ["bench", "--suite", "round"],
        ["bench", "--suite", "deep", "--batch", "2"],
        ["bench", "8x8x8", "--sample-time", "11s"],
        ["bench", "8x8x8", "--batch", "0"],
        ["bench", "8x8x8", "--batch", "1099511627776"],
        ["bench", "8x8x8", "--block", "64"],
        ["bench", "8x8x8", "--dtype", "c64", "--weights", "int8"],
        ["bench", "8x8x8", "--dtype", "c64", "--out-dtype", "f32"],
        ["bench", "8x8x8", "--memory-limit", "1M"],
        ["bench", "8x8x8", "--host", "--memory-limit", "lots"],
        ["bench", "8x8x8", "--host", "--packed"],
        ["bench", "9999999x9999999x9999999", "--host"],
        ["cache", "burn"],
    ],
)
def test_bad_usage_has_status_2(gemmsmith, arguments):
    done = gemmsmith(*arguments, status=2)
    assert done.stderr
    assert done.stdout == ""


def test_bench_refuses_a_table_that_asks_for_another_product(gemmsmith):
    Path("log.csv").write_text("m,n,k,dtype,weights\n8,8,8,f32,none\n8,8,8,f16,\n")
    assert "line 3: dtype is 'f16'" in gemmsmith("bench", "--shapes", "log.csv", status=2).stderr


@pytest.mark.slow
def test_check_passes_and_names_the_driver(gemmsmith):
    report = json.loads(gemmsmith("check", "--json").stdout)
    assert report["failed"] == 0
    assert report["passed"] == len(report["checks"]) >= 12
    assert report["device_info"]["driver"] in gemmsmith("check").stdout


@pytest.mark.slow
def test_cache_fills_and_clears(gemmsmith, tmp_path):
    env = {"GEMMSMITH_CACHE_DIR": str(tmp_path / "cache"), "GEMMSMITH_LOG": "info"}
    Path("a.csv").write_text("2\n")
    assert "compiled a program" in gemmsmith("multiply", "a.csv", "a.csv", env=env).stderr
    assert "from the cache" in gemmsmith("multiply", "a.csv", "a.csv", env=env).stderr
    assert json.loads(gemmsmith("cache", "info", "--json", env=env).stdout)["entries"] == 1
    assert json.loads(gemmsmith("cache", "clear", "--json", env=env).stdout)["removed_entries"] == 1
    assert "0 compiled programs" in gemmsmith("cache", env=env).stdout


def test_bench_runs_the_plan_that_explain_shows(gemmsmith):
    explained = json.loads(gemmsmith("explain", "70x50x30", "--trans-b", "--json").stdout)
    (row,) = json.loads(
        gemmsmith("bench", "70x50x30", "--trans-b", "--peers", "none", *QUICK).stdout
    )
    assert row.keys() >= ROW_KEYS
    assert (row["m"], row["n"], row["k"], row["trans_a"], row["trans_b"]) == (
        70,
        50,
        30,
        False,
        True,
    )
    assert row["plan"] == explained["plan"]
    assert 0 < row["error"] < 1e-6
    assert explained["plan"] in gemmsmith("explain", "70x50x30", "--trans-b").stdout


def test_saved_plan_replays_only_on_its_own_shape(gemmsmith):
    saved = json.loads(gemmsmith("explain", "20x20x20", "--kernel", "plain", "--json").stdout)
    saved["recipe"]["steps"][0]["panel"] = [10, 20, 10]
    Path("plan.json").write_text(json.dumps(saved))
    flags = ["--plan", "plan.json", "--peers", "none", *QUICK]
    rows = json.loads(gemmsmith("bench", "20x20x20", "--kernel", "plain", *flags).stdout)
    assert [(row["plan"], row["correct"]) for row in rows[1:]] == [
        ("plain", True),
        ("plain in 4 panels", True),
    ]
    assert "do not cover" in gemmsmith("bench", "21x20x20", *flags, status=2).stderr


def test_bench_reads_shapes_as_a_spreadsheet_saves_them(gemmsmith):
    Path("s.csv").write_bytes(
        b"\xef\xbb\xbfMine\r\ngroup;K;M;N;batch;trans_a\r\nx;8;4;12;1;TRUE\r\ny;8;8;8;2;0\r\n"
    )
    done = gemmsmith("bench", "--shapes", "s.csv", "--peers", "none", *QUICK)
    keys = ("group", "m", "n", "k", "batch", "trans_a", "correct")
    assert [tuple(row[key] for key in keys) for row in json.loads(done.stdout)] == [
        ("x", 4, 12, 8, 1, True, True),
        ("y", 8, 8, 8, 2, False, True),
    ]
    Path("s.csv").write_text("m,n,k\n4,four,4\n")
    assert "s.csv: line 2: n is 'four'" in gemmsmith("bench", "--shapes", "s.csv", status=2).stderr


@pytest.mark.slow
def test_bench_counts_the_work_and_the_traffic_of_a_complex_batch(gemmsmith):
    product = ["70x50x30", "--batch", 11, "--dtype", "c64", "--kernel", "plain"]
    rows = json.loads(gemmsmith("bench", *product, "--peers", "none", *QUICK).stdout)
    assert [row["library"] for row in rows] == ["gemmsmith", "gemmsmith plain"]
    assert rows[1]["plan"] == "plain"
    for row in rows:
        assert row["gflops"] * 1e9 * row["seconds"] == pytest.approx(11 * 8 * 70 * 50 * 30)
        assert row["gbytes_per_second"] * 1e9 * row["seconds"] == pytest.approx(11 * 8 * 7100)
        assert 0 < row["error"] < 1e-6
        assert row["copy_gbytes_per_second"] > 0 < row["empty_launch_seconds"]


@pytest.mark.slow
def test_bench_runs_a_variant_beside_the_bare_product(gemmsmith):
    variant = ["--bias", "column", "--activation", "silu", "--weights", "int4", "--block", 64]
    flags = ["--kernel", "plain", "--peers", "none", *QUICK]
    Path("s.csv").write_text("m,n,k,batch\n70,50,100,1\n8,8,8,2\n")
    done = gemmsmith("bench", "--shapes", "s.csv", *variant, *flags)
    rows = json.loads(done.stdout)
    assert [(row["library"], row["weights"], row["bias"], row["batch"]) for row in rows] == [
        ("gemmsmith", None, None, 1),
        ("gemmsmith int4 fused", "int4", "column", 1),
        ("gemmsmith int4 fused plain", "int4", "column", 1),
        ("gemmsmith", None, None, 2),
    ]
    assert rows[2]["plan"] == "plain"
    assert rows[1]["error"] < 1e-5 < 0.03 < rows[1]["weights_error"] < 0.1
    assert "at 2 of 8x8x8 NN: a prepared operand is one matrix" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "out", "error"), [("f16", "f16", 5e-4), ("bf16", "f32", 1e-6)])
def test_bench_takes_16_bit_types_without_peers_that_lack_them(gemmsmith, dtype, out, error):
    types = ["--dtype", dtype, "--out-dtype", out]
    done = gemmsmith("bench", "70x50x30", *types, "--peers", "openblas", *QUICK)
    (row,) = json.loads(done.stdout)
    assert (row["dtype"], row["out_dtype"], row["correct"]) == (dtype, out, True)
    assert row["error"] < error
    assert f"leaving out openblas: it has no {dtype}" in done.stderr


@pytest.mark.slow
def test_bench_compares_accuracies_and_replays_a_shortcut(gemmsmith):
    product = ["70x50x30", "--dtype", "f64"]
    saved = gemmsmith("explain", *product, "--accuracy", "1e-5", "--kernel", "plain", "--json")
    assert json.loads(saved.stdout)["precision"] == "f32"
    assert 1e-7 < json.loads(saved.stdout)["typical_error"] < 1e-6
    Path("plan.json").write_text(saved.stdout)

    flags = ["--kernel", "plain", "--plan", "plan.json", "--peers", "none", *QUICK]
    rows = json.loads(gemmsmith("bench", *product, "--accuracy", "strict,1e-5", *flags).stdout)
    assert [(row["accuracy"], row["precision"]) for row in rows if row["plan"] == "plain"] == [
        *[("strict", "f64")] * 2,
        *[(1e-5, "f32")] * 2,
    ]
    assert rows[0]["error_estimate"] is None
    assert rows[-1]["error_estimate"] == pytest.approx(rows[-1]["error"], rel=0.5)


@pytest.mark.slow
def test_bench_streams_within_the_limit_beside_the_resident_product(gemmsmith):
    flags = ["--host", "--memory-limit", "256K", "--trans-a", "--peers", "none", *QUICK]
    done = gemmsmith("bench", "300x200x250", *flags, env={"GEMMSMITH_DISABLE": "zero-copy"})
    streamed, resident = rows = json.loads(done.stdout)
    assert [(row["library"], row["from_host"], row["correct"]) for row in rows] == [
        ("gemmsmith", True, True),
        ("gemmsmith resident", False, True),
    ]
    (device,) = streamed["devices"]
    assert (device["name"], device["share"]) == (resident["device"], pytest.approx(1))
    assert 0 < device["peak_bytes"] <= 256 * 1024


@pytest.mark.slow
def test_bench_shares_only_host_operands_among_devices(gemmsmith):
    env = {"POCL_DEVICES": "pthread pthread"}
    product = ["70x50x30", "--batch", 8, "--device", "pocl,pocl:1", "--peers", "none", *QUICK]
    assert "only with --host" in gemmsmith("bench", *product, status=2, env=env).stderr
    row = json.loads(gemmsmith("bench", *product, "--host", "--shares", "1,3", env=env).stdout)[0]
    assert row["correct"]
    assert [device["share"] for device in row["devices"]] == pytest.approx([0.25, 0.75])


@pytest.mark.peers
def test_peers_take_host_operands_in_turn(gemmsmith):
    product = ["70x50x30", "--trans-a", "--host", "--peers", "clblast,openblas"]
    rows = json.loads(gemmsmith("bench", *product, *QUICK).stdout)
    assert [row["library"] for row in rows if row["from_host"] and row["correct"]] == [
        "gemmsmith",
        "gemmsmith in turn",
        "clblast in turn",
        "clblast-tuned in turn",
        "openblas",
    ]


@pytest.mark.peers
@pytest.mark.parametrize(
    ("product", "peers"),
    [
        ("--dtype f32 --trans-a", "clblast,openblas,cublas"),
        ("--dtype f64 --trans-b", "openblas,cublas"),
        ("--dtype c64 --batch 9 --trans-a", "openblas,cublas"),
    ],
)
def test_peers_compute_the_same_product(gemmsmith, product, peers):
    done = gemmsmith("bench", "70x50x30", *product.split(), "--peers", peers, *QUICK)
    rows = json.loads(done.stdout)
    expected = {"gemmsmith", *peers.split(",")} | (
        {"clblast-tuned"} if "clblast" in peers else set()
    )
    if "NVIDIA" not in rows[0]["device"]:
        assert "leaving out cublas" in done.stderr
        expected.remove("cublas")
    assert {row["library"] for row in rows} == expected
    assert all(row["correct"] and row["gflops"] > 0 for row in rows)


@pytest.mark.peers
def test_summary_follows_from_the_rows(gemmsmith):
    done = gemmsmith("bench", "70x50x30", "140x50x30", "--peers", "openblas", *QUICK)
    rows = json.loads(done.stdout)
    ratios = {
        ours["m"]: peer["seconds"] / ours["seconds"]
        for ours, peer in zip(rows[::2], rows[1::2], strict=True)
    }
    worst = min(ratios, key=ratios.__getitem__)
    assert (
        f"gemmsmith against openblas: geometric mean {(ratios[70] * ratios[140]) ** 0.5:.2f}x"
        f" on 2 of 2 shapes, worst {ratios[worst]:.2f}x at {worst}x50x30 NN"
    ) in done.stderr


@pytest.mark.peers
def test_bench_runs_a_group_of_the_standard_suite(gemmsmith):
    assert "skinny, deep" in gemmsmith("bench", "--suite", "round", status=2).stderr
    done = gemmsmith("bench", "--suite", "deep", "--peers", "openblas", *QUICK)
    rows = json.loads(done.stdout)
    assert (rows[0]["group"], rows[0]["k"]) == ("deep", 65536)
    assert len(rows) / 2 + done.stderr.count("take this CPU too long") == 2
