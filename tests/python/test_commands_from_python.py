import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import gemmsmith as gs

SHAPE = (96, 128, 160)
BRIEFLY = {"evaluations": 1, "patience": 300}


def command_line(*arguments, **options):
    command = [sys.executable, "-m", "gemmsmith", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def test_the_module_runs_the_command_line_with_its_arguments_and_exit_status():
    assert command_line("--version").stdout == f"gemmsmith {gs.__version__}\n"
    done = command_line("explain", "8 x")
    assert done.returncode == 2
    assert "'8 x' is not a shape" in done.stderr


def test_devices_are_those_that_a_context_can_use(monkeypatch):
    found = gs.devices()
    assert [device.index for device in found] == list(range(len(found)))
    defaults = tuple(device.name for device in found if device.is_default)
    assert defaults == gs.Context().device_names
    assert all(device.name in repr(found) for device in found)
    assert pickle.loads(pickle.dumps(found)) == found

    monkeypatch.setenv("GEMMSMITH_DEVICE", "no such card")
    assert [device.is_default for device in gs.devices()] == [False] * len(found)
    assert "'no such card', which matches none" in repr(gs.devices())


@pytest.mark.parametrize("call", [gs.devices, lambda: gs.explain(SHAPE), gs.tune, gs.bench])
def test_without_a_driver_each_says_what_to_install(call, tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    with pytest.raises(gs.NoDeviceError, match="mesa-opencl-icd"):
        call()


def test_explain_passes_on_the_whole_product():
    plain = gs.explain(np.array([512, 256, 1024]), target="gfx803")
    assert (plain.shape, plain.dtype, plain.basis) == ((512, 256, 1024), "float32", "estimate")
    assert plain.candidates[0].plan == plain.plan
    assert plain.reason in repr(plain)
    assert gs.explain(plain.shape, target="gfx803", kernel="plain").kernels != plain.kernels

    options = {"out_dtype": float, "batch": np.int64(3), "bias": "row", "accuracy": 1e-3}
    rich = gs.explain((5, 6, 7), dtype=ml_dtypes.bfloat16, trans_b=np.True_, **options)
    assert (rich.dtype, rich.batch, rich.trans_a, rich.trans_b) == ("bfloat16", 3, False, True)


@pytest.mark.parametrize(
    ("function", "shape", "options", "error", "cause"),
    [
        (gs.explain, (8, 8), {}, ValueError, r"\(m, n, k\), but one is \(8, 8\)"),
        (gs.explain, (8, -8, 8), {}, ValueError, "above 0"),
        (gs.explain, "--help", {}, TypeError, "three whole numbers"),
        (gs.tune, 512, {}, TypeError, "three whole numbers"),
        (gs.explain, SHAPE, {"dtype": np.int32}, TypeError, "dtype is int32"),
        (gs.explain, SHAPE, {"activation": "swish"}, ValueError, "swish not in"),
        (gs.explain, SHAPE, {"dtype": complex, "activation": "relu"}, ValueError, "real matrices"),
        (gs.explain, SHAPE, {"device": "--help"}, ValueError, "'--help', which matches none"),
        (gs.explain, SHAPE, {"device": "0 --help"}, ValueError, "which matches none"),
        (gs.explain, SHAPE, {"device": ["0"]}, TypeError, "device cannot be a list"),
        (gs.explain, SHAPE, {"kernel": ""}, ValueError, "kernel is ''"),
        (gs.tune, SHAPE, {"seconds": 0}, ValueError, "seconds is 0"),
        (gs.tune, SHAPE, {"seconds": "5m"}, TypeError, "number of seconds"),
        (gs.tune, SHAPE, {"shapes_file": Path("-h \n$(é)")}, ValueError, r"-h .*\$\(é\)"),
        (gs.bench, SHAPE, {"peers": ["numpy"]}, ValueError, "numpy not in"),
    ],
)
def test_bad_input_is_named_and_text_stays_text(function, shape, options, error, cause):
    with pytest.raises(error, match=f"(?s){cause}"):
        function(shape, **options)


def test_bench_gives_a_row_for_each_library():
    rows = gs.bench(
        SHAPE, peers=["openblas", "cublas"], samples=2, sample_seconds=0.001, device="cpu"
    )
    assert [row.library for row in rows] == ["gemmsmith", "openblas"]
    for row in rows:
        assert row.correct
        assert row.gflops == pytest.approx(2 * np.prod(SHAPE) / row.seconds / 1e9)
        assert f"{row.gflops:.1f}" in repr(rows)
    assert "leaving out cublas" in repr(rows)


def import_a_slow_hint(folder):
    """Makes the plain kernel the plan for SHAPE, so that tuning has something to replace."""
    device = next(
        d for d in json.loads(command_line("devices", "--json").stdout) if d["is_default"]
    )
    device |= {"is_cpu": device.pop("type") == "cpu", "matrix_version": 0}
    device["version"] = device.pop("opencl_version")
    del device["index"], device["is_default"], device["same_hardware_as"]
    group = {
        "device": 0,
        "subject": dict(zip("mnk", SHAPE, strict=True)),
        "time": 1700000000,
        "winners": [[[0], "0123abcd", 0, 1, [0], 1, "auto"]],
        "measurements": [],
    }
    export = {
        "format": "gemmsmith measurements",
        "version": 1,
        "devices": [device],
        "kernels": ["plain"],
        "groups": [group],
    }
    (folder / "hint.json").write_text(json.dumps(export))
    command_line("db", "import", folder / "hint.json", check=True)


def test_a_context_that_exists_takes_up_what_tune_found(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("GEMMSMITH_DEVICE", "cpu")  # the hint is for a device without matrix units
    m, n, k = SHAPE
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 5, shape).astype(np.float32) for shape in ((m, k), (k, n)))
    import_a_slow_hint(tmp_path)
    context = gs.Context()

    def plan_of_a_product():
        product = gs.to_device(a, context) @ gs.to_device(b, context)
        np.testing.assert_array_equal(product.numpy(), a @ b)
        return gs.last_result().plan

    assert "plain" in plan_of_a_product()
    (tuning,) = gs.tune(SHAPE, **BRIEFLY, report=tmp_path)
    assert plan_of_a_product() == tuning.plan
    assert tuning.replaced == ("plain" not in tuning.plan)
    assert tuning.gflops == pytest.approx(2 * m * n * k / tuning.seconds / 1e9)
    assert len(tuning.search.history) == 1
    assert "1/1" in capsys.readouterr().err
    assert (tmp_path / "tune.html").exists()
    explained = gs.explain(SHAPE)
    assert (explained.basis, explained.kernels) == ("measurement", tuning.kernels)

    assert gs.tune(SHAPE, **BRIEFLY, progress=False)[0].plan == tuning.plan
    assert capsys.readouterr().err == ""


def processes_with(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] * (text.encode() in path.read_bytes())
    return found


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to python", "as a terminal does"])
def test_ctrl_c_keeps_the_measurements_and_leaves_no_process(send, data_dir):
    script = f"""
import signal, gemmsmith
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    gemmsmith.tune(*[({SHAPE[0]} + 6 * i, *{SHAPE[1:]}) for i in range(200)], **{BRIEFLY})
except KeyboardInterrupt:
    print("interrupted")
"""
    mark = f"GEMMSMITH_DATA_DIR={data_dir}\0"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as user:
        try:
            assert any(line.startswith("2/200") for line in user.stderr)
            assert len(processes_with(mark)) >= 3
            send(user.pid, signal.SIGINT)
            assert user.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            user.kill()
    assert processes_with(mark) == []
    assert gs.explain(SHAPE).basis == "measurement"


def test_a_pickle_names_nothing_private():
    devices = gs.devices()
    assert pickle.loads(pickle.dumps(devices)) == devices
    assert b"gemmsmith._" not in pickle.dumps(devices)
