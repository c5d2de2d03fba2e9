import json

import pytest

LARGE = "4096x4096x4096"


@pytest.fixture
def no_device(tmp_path):
    return {"OCL_ICD_VENDORS": str(tmp_path), "GEMMSMITH_DEVICE": ""}


@pytest.mark.slow
def test_a_target_is_explained_and_inspected_without_any_device(gemmsmith, no_device):
    assert json.loads(gemmsmith("devices", "--json", status=1, env=no_device).stdout) == []
    arguments = ["4096x4096x256", "--target", "gfx803", "--json"]
    plan = json.loads(gemmsmith("explain", *arguments, env=no_device).stdout)
    found = json.loads(gemmsmith("inspect", *arguments, env=no_device).stdout)
    assert "RX 580" in plan["device"]
    assert found["plan"] == plan["plan"]
    assert 64 < found["vgprs"] <= 128
    assert found["scratch_bytes"] == 0
    assert 0 < found["lds_bytes"] <= 32768
    assert found["waves_per_simd"] == 2
    assert 0.92 <= found["fma_share"] < 1
    assert found["bank_conflicts"]["writes"]["ways"] == 1
    assert found["bank_conflicts_without_padding"]["writes"]["ways"] == 2

    # The traced multiply-adds of all work-items are those of the product.
    loop = found["main_loop"]
    items = found["groups"] * found["group_size"]
    assert items * loop["rounds"] * loop["mix"]["multiply_add"] == 4096 * 4096 * 256


def test_every_entry_is_reported_and_the_main_one_first(gemmsmith):
    arguments = ["128x128x256", "--target", "gfx803", "--kernel", "tiled:slices=4", "--json"]
    found = json.loads(gemmsmith("inspect", *arguments).stdout)
    multiply, reduce = found["launches"]
    assert (multiply["entry"], multiply["groups"], reduce["entry"]) == ("multiply", 4, "reduce")
    assert multiply["main_loop"]["rounds"] == 256 / 4 / 8
    assert found["vgprs"] == multiply["vgprs"] > reduce["vgprs"]


@pytest.mark.slow
def test_a_kernel_that_is_too_large_shows_it(gemmsmith):
    kernel = "tiled:thread_m=16,thread_n=8,wave_m=128,padding=0"
    text = gemmsmith("inspect", "256x256x64", "--target", "gfx803", "--kernel", kernel).stdout
    assert "1, limited by vector registers" in text
    assert "in reads none, in writes up to 2-way" in text


@pytest.mark.slow
def test_a_live_device_gives_what_its_driver_knows(gemmsmith):
    kernel = "tiled:tile_m=64,tile_n=64,tile_k=8,unroll=8,stages=1,overlap=0,padding=0"
    found = json.loads(gemmsmith("inspect", "256x256x64", "--kernel", kernel, "--json").stdout)
    assert 4096 <= found["lds_bytes"] < 8192
    assert found["largest_group"] >= found["group_size"]
    assert found["fma_share"] is found["bank_conflicts"] is found["target"] is None


@pytest.mark.parametrize("command", ["explain", "inspect"])
def test_a_bad_target_is_refused(gemmsmith, command):
    error = gemmsmith(command, LARGE, "--target", "gfx9; ls", status=2).stderr
    assert "--target" in error
    assert "'gfx9; ls' is none of the targets: gfx803 gfx900 gfx1030" in error
    both = ["--target", "gfx803", "--device", "0"]
    assert "excludes" in gemmsmith(command, LARGE, *both, status=2).stderr


def test_a_missing_compiler_is_named(gemmsmith, tmp_path):
    def error(status, **env):
        return gemmsmith("inspect", LARGE, "--target", "gfx803", status=status, env=env).stderr

    assert "install the package clang-" in error(1, PATH=str(tmp_path), GEMMSMITH_CLANG="")
    assert "GEMMSMITH_LIBCLC is 'absent.bc'" in error(2, GEMMSMITH_LIBCLC="absent.bc")
    assert "GEMMSMITH_CLANG is 'touch made'" in error(2, GEMMSMITH_CLANG="touch made")
    assert not (tmp_path / "made").exists()
