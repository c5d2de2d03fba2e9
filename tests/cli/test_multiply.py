import io
import json
import math
import resource
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(1)
A = RANDOM.integers(0, 9, (5, 7)).astype(float)
B = RANDOM.integers(-4, 5, (7, 3)).astype(float)


@pytest.fixture
def multiply(gemmsmith):
    """Saves arrays as .npy, and gives the product as NumPy reads it."""

    def run(a, b, *flags):
        names = []
        for name, operand in (("a.npy", a), ("b.npy", b)):
            if not isinstance(operand, str):
                np.save(name, operand)
            names.append(operand if isinstance(operand, str) else name)
        gemmsmith("multiply", *names, "-o", "c.npy", *flags)
        return np.load("c.npy")

    return run


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize(
    ("order", "dtype"), [("C", "<f4"), ("F", ">f4"), ("F", "<f8"), ("C", ">f8")]
)
def test_reads_every_version_order_and_byte_order(multiply, version, order, dtype):
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.array(A, dtype, order=order), (version, 0))
    assert_same(multiply("x.npy", B.astype("f4")), (A @ B).astype(dtype[1:]))


@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "i4", ">i8", "u1", "u2", ">u4", "u8"])
def test_integers_and_booleans_become_f64(multiply, dtype):
    a = (A - 4 if "i" in dtype else A).astype(dtype)
    assert_same(multiply(a, B.astype("f4")), a.astype(float) @ B)


def test_half_precision_stays_unless_f32_is_asked_for(multiply):
    a, b = (A * 37 / 8).astype("f2"), (B * 41).astype(">f2")
    exact = a.astype("f4") @ b.astype("f4")
    assert (exact.astype("f2") != exact).any()
    assert_same(multiply(a, b), exact.astype("f2"))
    assert_same(multiply(a, b, "--out-dtype", "f32"), exact)


def test_dtype_f16_rounds_a_and_b_but_not_c(multiply):
    a, c = A + 2.0**-20, np.full((5, 3), 2.0**-10)
    np.save("old.npy", c)
    flags = ["--dtype", "f16", "--out-dtype", "f32", "--c", "old.npy"]
    np.testing.assert_allclose(multiply(a, B, *flags), a.astype("f2") @ B + c, rtol=0, atol=2e-5)


def test_bfloat16_result_goes_to_npy_as_f32(gemmsmith):
    Path("a.csv").write_text("17\n")
    product = ["multiply", "a.csv", "a.csv", "--dtype", "bf16"]
    assert gemmsmith(*product).stdout == "288\n"
    assert "no bf16" in gemmsmith(*product, "-o", "c.npy").stderr
    assert_same(np.load("c.npy"), np.array([[289]], "f4"))


@pytest.mark.parametrize(
    ("a", "b"), [(A[0], B), (A, B[:, 0]), (A[0], B[:, 0]), (A[:0], B), (A[:, :0], B[:0])]
)
def test_vectors_and_empty_arrays_follow_numpy(multiply, a, b):
    assert_same(multiply(a, b), np.asarray(a @ b))


def test_transposes_alpha_and_beta(multiply):
    c = RANDOM.integers(-4, 5, (3, 5)).T
    np.save("old.npy", c)
    flags = ["--trans-a", "--trans-b", "--alpha", -2, "--c", "old.npy", "--accuracy", "strict"]
    assert_same(multiply(A.T, B.T, *flags, "--beta", 0.5), -2 * A @ B + 0.5 * c)
    assert_same(multiply(A.T, B.T, *flags, "--dtype", "f32"), (-2 * A @ B + c).astype("f4"))


def integers(*shape):
    return RANDOM.integers(-4, 5, shape).astype(float)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((4, 5, 7), (4, 7, 3)),
        ((2, 1, 5, 7), (3, 7, 3)),
        ((5, 7), (2, 3, 7, 3)),
        ((2, 1, 2, 1, 2, 1, 5, 7), (2, 1, 3, 1, 2, 7, 3)),
        ((7,), (4, 7, 3)),
        ((2, 4, 5, 7), (7,)),
        ((1, 5, 7), (7, 3)),
        ((0, 5, 7), (7, 3)),
        ((2, 5, 0), (0, 3)),
        ((1000, 1000, 1000, 1000, 1000, 0, 7), (7, 3)),
    ],
)
def test_stacks_broadcast_as_in_numpy(multiply, left, right):
    a, b = integers(*left), integers(*right)
    product = multiply(a, b)
    assert product.shape == np.broadcast_shapes(left[:-2], right[:-2]) + (
        left[-2:-1] + (right[-1:] if len(right) > 1 else ())
    )
    if product.size > 0:
        assert_same(product, a @ b)


def test_stacks_in_fortran_order_transposed_and_with_a_broadcast_c(multiply):
    a, b, c = integers(2, 3, 7, 5), integers(3, 4, 7), integers(2, 1, 1, 4)
    np.save("old.npy", np.asfortranarray(c))
    flags = ["--trans-a", "--trans-b", "--c", "old.npy"]
    product = multiply(np.asfortranarray(a), np.asfortranarray(b), *flags)
    assert_same(product, a.swapaxes(-1, -2) @ b.swapaxes(-1, -2) + c)


def test_long_matrices_of_a_stack_in_fortran_order_are_gathered(multiply):
    a = integers(2, 3, 301, 7)
    assert_same(multiply(np.asfortranarray(a), B), a @ B)


def test_stack_is_printed_but_not_written_as_csv(gemmsmith):
    a = integers(2, 5, 7)
    save_file({"a": a, "b": B}, "m.safetensors")
    product = ["multiply", "m.safetensors:a", "m.safetensors:b"]
    blocks = gemmsmith(*product).stdout.split("\n\n")
    assert_same(np.array([np.loadtxt(io.StringIO(text), delimiter=",") for text in blocks]), a @ B)
    assert json.loads(gemmsmith(*product, "--json").stdout)["values"] == (a @ B).tolist()
    assert "(2, 5, 3); write a .npy" in gemmsmith(*product, "-o", "c.csv", status=2).stderr


@pytest.mark.parametrize(
    ("left", "right"), [("<c8", "f4"), ("f2", ">c8"), ("c8", "f8"), (">c16", "c8")]
)
def test_complex_arrays_are_promoted_as_in_numpy(multiply, left, right):
    a = (A + 1j * integers(5, 7) if "c" in left else A).astype(left)
    b = (B + 1j * integers(7, 3) if "c" in right else B).astype(right)
    assert_same(multiply(a, b), a @ b)


@pytest.mark.slow
def test_conjugates_and_complex_scalars(multiply):
    a, b, c = A + 1j * integers(5, 7), B + 1j * integers(7, 3), integers(3)
    np.save("old.npy", c)
    flags = ["--conj-a", "--alpha", "-1+2j", "--beta", "0.5i", "--c", "old.npy"]
    assert_same(multiply(a, b, *flags), (-1 + 2j) * a.conj() @ b + 0.5j * c)
    assert_same(multiply(a, b, "--conj-b"), a @ b.conj())
    assert_same(
        multiply(A.astype("f4"), B.astype("f4"), "--alpha", "2j"), (2j * A @ B).astype("c8")
    )


@pytest.mark.parametrize(("left", "right"), [((2, 3), (3,)), ((3,), (3, 2)), ((3,), (3,))])
def test_json_values_have_the_shape_that_it_states(gemmsmith, left, right):
    a, b = integers(*left), integers(*right)
    np.save("a.npy", a)
    np.save("b.npy", b)
    report = json.loads(gemmsmith("multiply", "a.npy", "b.npy", "--json").stdout)
    assert (report["shape"], report["values"]) == (list((a @ b).shape), (a @ b).tolist())


def test_json_spells_what_is_not_finite(gemmsmith):
    Path("a.csv").write_text("inf\n-inf\nnan\n")
    Path("b.csv").write_text("1\n")
    report = json.loads(gemmsmith("multiply", "a.csv", "b.csv", "--json").stdout)
    assert report["values"] == [["Infinity"], ["-Infinity"], ["NaN"]]


@pytest.mark.peers
def test_only_text_gives_way_to_a_device_without_f64(gemmsmith):
    without_f64 = {"RUSTICL_ENABLE": "llvmpipe", "GEMMSMITH_DEVICE": "rusticl"}
    Path("a.csv").write_text("1,2\n3,4\n")
    np.save("a.npy", np.eye(2))
    done = gemmsmith("multiply", "a.csv", "a.csv", env=without_f64)
    assert (done.stdout, "read as f32" in done.stderr) == ("7,10\n15,22\n", True)
    for arguments in (["a.npy"], ["a.csv", "--dtype", "f64"]):
        done = gemmsmith("multiply", "a.csv", *arguments, status=2, env=without_f64)
        assert "--dtype f32" in done.stderr


def test_complex_text_goes_both_ways_with_numpy(gemmsmith):
    a = A / 8 - 1j * integers(5, 7)
    np.savetxt("a.txt", a)
    np.save("b.npy", B)
    gemmsmith("multiply", "a.txt", "b.npy", "-o", "c.csv")
    assert_same(np.loadtxt("c.csv", complex, delimiter=","), a @ B)
    values = json.loads(gemmsmith("multiply", "a.txt", "b.npy", "--json").stdout)["values"]
    assert_same(np.array(values) @ [1, 1j], a @ B)


def gelu(x):
    return x / 2 * np.vectorize(math.erfc)(-x / 2**0.5)


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "name", "function"),
    [((3,), "gelu", gelu), ((1, 3), "gelu", gelu), ((5, 1), "gelu-tanh", gelu_tanh)],
)
def test_bias_and_activation(multiply, shape, name, function):
    bias = RANDOM.normal(size=shape)
    np.save("bias.npy", bias)
    product = multiply(A, B, "--alpha", 1 / 32, "--bias", "bias.npy", "--activation", name)
    np.testing.assert_allclose(product, function(A @ B / 32 + bias), rtol=0, atol=1e-13)


def test_result_may_be_narrower_than_the_operands(multiply):
    assert_same(multiply(A * 37, B, "--out-dtype", "f16"), (A * 37 @ B).astype("f2"))


@pytest.mark.slow
@pytest.mark.parametrize(("weights", "most"), [("int8", 0.01), ("int4", 0.15)])
def test_reported_error_of_compressed_weights_is_the_real_one(gemmsmith, weights, most):
    b = RANDOM.normal(size=(20, 80)).astype("f4")
    np.save("a.npy", np.eye(80, dtype="f4").reshape(2, 40, 80))
    np.save("b.npy", b)
    product = ["multiply", "a.npy", "b.npy", "--trans-b", "-o", "c.npy", "--weights", weights]
    report = json.loads(gemmsmith(*product, "--json").stdout)
    error = np.linalg.norm(np.load("c.npy").reshape(80, 20) - b.T) / np.linalg.norm(b)
    assert most / 10 < error < most
    assert report["weights_error"] == pytest.approx(error, rel=1e-3)
    assert f"error of {error:.1e}" in gemmsmith(*product).stderr


def test_output_may_replace_an_input(multiply):
    np.save("c.npy", np.ones((5, 3)))
    assert_same(multiply(A, B, "--c", "c.npy"), A @ B + 1)


def test_large_result_is_made_in_its_file(multiply):
    column, row = integers(2900, 1), integers(1, 2900)
    assert_same(multiply(column, row), column @ row)


def test_json_of_too_many_values_is_refused(gemmsmith):
    np.save("a.npy", np.ones((10001, 1)))
    done = gemmsmith("multiply", "a.npy", "a.npy", "--trans-b", "--json", status=2)
    assert "(10001, 10001), past the limit" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "flags"),
    [
        ({"POCL_DEVICES": "pthread pthread basic"}, ["--shares", "2,1,1"]),
        ({"POCL_DEVICES": "pthread pthread basic", "GEMMSMITH_DISABLE": "zero-copy"}, []),
    ],
)
def test_all_devices_share_a_product_within_the_memory_limit(gemmsmith, env, flags):
    a, b, c = integers(600, 100), integers(100, 400), integers(600, 400)
    for name, array in {"a.npy": a, "b.npy": b, "c.npy": c}.items():
        np.save(name, array)
    product = ["multiply", "a.npy", "b.npy", "--c", "c.npy", "-o", "c.npy", "--device", "all"]
    product += ["--memory-limit", "512K", *flags]
    env |= {"OCL_ICD_VENDORS": "pocl.icd"}
    report = json.loads(gemmsmith(*product, "--json", env=env).stdout)
    assert_same(np.load("c.npy"), a @ b + c)

    shares = [device["share"] for device in report["devices"]]
    assert (len(shares), sum(shares)) == (3, pytest.approx(1))
    assert report["device"] == report["devices"][0]["name"]
    if flags:
        assert shares == pytest.approx([0.5, 0.25, 0.25], abs=0.1)
        line = gemmsmith(*product, env=env).stderr
        for device in report["devices"]:
            assert f"{device['name']} ({device['share']:.0%})" in line
    else:
        assert 0 < max(device["peak_bytes"] for device in report["devices"]) <= 512 << 10


@pytest.mark.peers
def test_two_platforms_share_a_stack(gemmsmith):
    a = integers(8, 5, 7).astype("f4")
    np.save("a.npy", a)
    np.save("b.npy", B.astype("f4"))
    product = [
        "multiply",
        "a.npy",
        "b.npy",
        "--device",
        "pocl,rusticl",
        "--shares",
        "3,1",
        "--json",
    ]
    report = json.loads(gemmsmith(*product, env={"RUSTICL_ENABLE": "llvmpipe"}).stdout)
    assert report["values"] == (a @ B).tolist()
    assert [device["share"] for device in report["devices"]] == [0.75, 0.25]
    assert "llvmpipe" in report["devices"][1]["name"]


@pytest.mark.slow
def test_random_product_under_a_memory_limit_keeps_the_element_bound(multiply):
    a, b = RANDOM.normal(size=(300, 500)).astype("f4"), RANDOM.normal(size=(500, 200)).astype("f4")
    error = abs(multiply(a, b, "--memory-limit", "256K") - a.astype(float) @ b)
    assert (error <= 504 * 2.0**-24 * (abs(a).astype(float) @ abs(b))).all()


@pytest.mark.slow
def test_tolerance_is_met_and_reported(gemmsmith):
    a = RANDOM.normal(size=(200, 200))
    np.save("a.npy", a)
    product = ["multiply", "a.npy", "a.npy", "-o", "c.npy", "--accuracy", "1e-4"]
    report = json.loads(gemmsmith(*product, "--json").stdout)
    error = np.linalg.norm(np.load("c.npy") - a @ a) / np.linalg.norm(a @ a)
    assert error <= report["accuracy"] == 1e-4
    assert report["error_estimate"] == pytest.approx(error, rel=0.2, abs=1e-14)
    assert f"in {report['precision']}, estimated error" in gemmsmith(*product).stderr


def test_safetensors_are_read_by_name_and_listed_without_one(multiply, gemmsmith):
    save_file({"h.0:a": A.astype("f4"), "b": B.astype("f2")}, "m.safetensors", {"format": "pt"})
    assert_same(multiply("m.safetensors:h.0:a", "m.safetensors:b"), (A @ B).astype("f4"))
    for source in ("m.safetensors", "m.safetensors:c"):
        listing = gemmsmith("multiply", source, status=2).stderr
        assert "h.0:a  F32 [5, 7]" in listing
        assert "b  F16 [7, 3]" in listing


@pytest.mark.parametrize("padding", ["", " "])
def test_bfloat16_tensor_is_read_at_an_even_or_odd_offset(multiply, padding):
    data = (A.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    header = json.dumps({"a": {"dtype": "BF16", "shape": [5, 7], "data_offsets": [0, len(data)]}})
    header += padding
    Path("m.safetensors").write_bytes(len(header).to_bytes(8, "little") + header.encode() + data)
    assert_same(multiply("m.safetensors:a", B), A @ B)


def test_text_in_and_out(gemmsmith):
    Path("a.csv").write_bytes(b"\xef\xbb\xbfx;y\r\n1,5;2\r\n\r\n3;4\r\n")
    done = gemmsmith("multiply", "a.csv", "/dev/stdin", input="1 0\n0 2\n")
    assert done.stdout == "1.5,4\n3,8\n"
    assert "a.csv: skipped line 1" in done.stderr

    report = json.loads(gemmsmith("multiply", "a.csv", "a.csv", "-o", "c.csv", "--json").stdout)
    assert (report["m"], report["dtype"], report["output"]) == (2, "f64", "c.csv")
    assert np.loadtxt("c.csv", delimiter=",").tolist() == [[8.25, 11], [16.5, 22]]
    assert json.loads(gemmsmith("multiply", "a.csv", "a.csv", "--json").stdout)["values"][1] == [
        16.5,
        22,
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cut.npy", "b.npy"], ["cut.npy", "truncated"]),
        (["a.npy", "ragged.csv"], ["ragged.csv", "line 2"]),
        (["a.npy", "absent.npy"], ["absent.npy", "No such file"]),
        (["a.npy", "."], ["Is a directory"]),
        (["a.npy", "empty.csv"], ["empty.csv", "empty"]),
        (["a.npy", "both.npz"], ["both.npz", "ZIP"]),
        (["a.npy", "a.npy"], ["a.npy", "7 columns", "5 rows", "did you mean --trans-b?"]),
        (["a.npy", "b.npy", "--trans-a"], ["leave out --trans-a"]),
        (["a.npy", "b.npy", "--c", "a.npy"], ["(5, 7)", "(5, 3)"]),
        (["a.npy", "b.npy", "--beta", "2"], ["--beta needs --c"]),
        (["a.npy", "b.npy", "--device", "abacus"], ["abacus"]),
        (["a.npy", "b.npy", "--memory-limit", "much"], ["--memory-limit"]),
        (["a.npy", "b.npy", "--shares", "3:1"], ["--shares", "'3:1'"]),
        (["a.npy", "b.npy", "--shares", "3,1"], ["share"]),
        (["tall.npy", "tall.npy", "--trans-b"], ["the result", "16 TiB"]),
        (["a.npy", "b.npy", "--out-dtype", "c64"], ["--out-dtype", "c64"]),
        (["two.npy", "three.npy"], ["(2, 7, 7)", "(3, 7, 7)", "do not broadcast"]),
        (["two.npy", "a.npy"], ["(2, 7, 7)", "(5, 7)", "did you mean --trans-b?"]),
        (["a.npy", "two.npy", "--weights", "int8"], ["--weights", "two.npy", "stack"]),
        (["a.npy", "b.npy", "--weights", "int8,int4"], ["--weights", "only bench"]),
        (["a.npy", "b.npy", "--bias", "b.npy"], ["(7, 3)", "(1, 3)", "(5, 1)"]),
        (["a.npy", "b.npy", "--alpha", "1,5"], ["--alpha", "'1,5'"]),
        (["a.npy", "b.npy", "--alpha", "2j", "--dtype", "f32"], ["--alpha", "c64"]),
        (["a.npy", "b.npy", "--alpha", "2j", "--activation", "relu"], ["--activation", "c128"]),
        (["a.npy", "complex.npy", "--dtype", "f64"], ["complex.npy", "is complex"]),
        (["a.npy", "b.npy", "--dtype", "bf16", "--out-dtype", "bf16"], ["no bf16", "f32"]),
        (["a.npy", "huge.npy", "--dtype", "f16"], ["huge.npy", "70000 is too large for f16"]),
        (["a.npy"], ["two matrices"]),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_alone(gemmsmith, arguments, words):
    np.save("a.npy", A)
    np.save("b.npy", B)
    np.save("two.npy", np.zeros((2, 7, 7)))
    np.save("three.npy", np.zeros((3, 7, 7)))
    np.save("complex.npy", B * 1j)
    np.save("huge.npy", np.full((7, 3), 7e4))
    np.save("tall.npy", np.zeros((10**9, 0)))
    np.savez("both.npz", A, B)
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-1])
    Path("ragged.csv").write_text("1,2\n3\n")
    Path("empty.csv").touch()
    Path("c.npy").write_text("precious")
    before = sorted(Path().iterdir())

    done = gemmsmith("multiply", *arguments, "-o", "c.npy", status=2)
    assert [word for word in words if word not in done.stderr] == []
    assert done.stdout == ""
    assert Path("c.npy").read_text() == "precious"
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize(("name", "cause"), [("c.txt", ".npy or .csv"), ("no/c.npy", "no folder")])
def test_output_name_is_checked_before_any_work(gemmsmith, name, cause):
    assert cause in gemmsmith("multiply", "absent", "absent", "-o", name, status=2).stderr


def test_failed_write_leaves_the_old_output(gemmsmith, multiply):
    column = np.ones((1024, 1))
    multiply(column, column.T)
    Path("c.npy").write_text("precious")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))

    done = gemmsmith(
        "multiply", "a.npy", "b.npy", "-o", "c.npy", status=1, preexec_fn=fill_the_disk
    )
    assert "cannot write c.npy" in done.stderr
    assert Path("c.npy").read_text() == "precious"
    assert sorted(path.name for path in Path().iterdir()) == ["a.npy", "b.npy", "c.npy"]


def test_output_keeps_its_link_and_its_permissions(multiply):
    Path("real.npy").touch(mode=0o600)
    Path("c.npy").symlink_to("real.npy")
    assert_same(multiply(A, B), A @ B)
    assert Path("c.npy").is_symlink()
    assert Path("real.npy").stat().st_mode & 0o777 == 0o600
