"""Rewritten models against ONNX Runtime's own results for the originals.

Each kind of product costs a compilation, so the tests share a few.
"""

import math
import multiprocessing
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

import gemmsmith.onnx
from gemmsmith.onnx import Counts, counts, rewrite

ALL = {"min_flops": 0, "min_intensity": 0}
LAYER = "p = MatMul(x, w)  h = Add(b, p)"


def integers(*shape, dtype=np.float32, seed=0):
    """Small, so that products are exact."""
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(dtype)


def model_of(signature, body, functions="", **initializers):
    imports = '"": 20, "com.microsoft": 1' + (', "local": 1' if functions else "")
    imports += ', "gemmsmith": 1' if "gemmsmith." in body else ""
    header = f"<ir_version: 9, opset_import: [{imports}]>"
    model = parser.parse_model(f"{header} g {signature} {{ {body} }}{functions}")
    for name, array in initializers.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def layer(body, outputs="float[M, 12] y", **numbers):
    """h = x @ w + b, and then `body`."""
    numbers = {name: np.float32(number) for name, number in numbers.items()}
    weights = {"w": integers(16, 12) / 8, "b": integers(12) / 8} | numbers
    return model_of(f"(float[M, 16] x) => ({outputs})", f"{LAYER} {body}", **weights)


def tensor(shape, element="float"):
    return f"{element}[{', '.join(map(str, shape))}]" if shape else element


def kinds(graph):
    return [node.op_type for node in graph.node]


def attributes(node):
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def plain_session(model, options=None):
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def saving_options(folder):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    return options


def session_as_is(model):
    """As a program in another language would make it."""
    options = ort.SessionOptions()
    options.register_custom_ops_library(gemmsmith.onnx.library_path())
    return plain_session(model, options)


def compare(model, *feeds, tolerance=0, source=None, **settings):
    """Runs the original and the rewritten model on each feed. Gives the counts."""
    before = counts()
    theirs = plain_session(model)
    ours = gemmsmith.onnx.session(source or model, **ALL | settings)
    for feed in feeds:
        for got, expected in zip(ours.run(None, feed), theirs.run(None, feed), strict=True):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(got, expected, tolerance, tolerance)
    return counts() - before


@pytest.fixture(scope="module", autouse=True)
def _open_device():
    """A context lasts while a session uses it, and this one saves loading kernels for each test."""
    session = gemmsmith.onnx.session(layer("y = Identity(h)"), **ALL)
    yield
    del session


X = {"x": integers(10, 16)}

# The operator.


@pytest.mark.parametrize("weight", ["", "a", "b"])
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((10, 16), (16, 12)),
        ((16,), (16,)),
        ((16,), (3, 16, 12)),
        ((3, 10, 16), (16,)),
        ((2, 5, 16), (16, 12)),
        ((2, 1, 10, 16), (3, 16, 12)),
        ((2, 1, 2, 1, 2, 1, 10, 16), (3, 1, 2, 1, 2, 16, 12)),
        ((10, 0), (0, 12)),
        ((0, 16), (16, 12)),
        ((0, 10, 16), (16, 12)),
    ],
    ids=str,
)
def test_matmul_follows_the_rules_of_onnx(a_shape, b_shape, weight):
    operands = {"a": integers(*a_shape), "b": integers(*b_shape, seed=1)}
    product = np.matmul(*operands.values())
    weights = {weight: operands.pop(weight)} if weight else {}
    inputs = ", ".join(f"{tensor(array.shape)} {name}" for name, array in operands.items())
    model = model_of(f"({inputs}) => ({tensor(product.shape)} y)", "y = MatMul(a, b)", **weights)

    runs = product.size > 0
    uploads = runs and any(array.size for array in weights.values())
    assert compare(model, operands, operands) == Counts(products=2 * runs, uploads=uploads)


@pytest.mark.parametrize(
    ("settings", "c_shape"),
    [
        ({"alpha": 2.0}, ()),
        ({"transB": 1}, (12,)),
        ({"transA": 1}, (1, 12)),
        ({"beta": 0.5}, (10, 1)),
        ({"beta": 1.0}, (10, 12)),
        ({"beta": 0.0}, (10, 12)),
    ],
    ids=str,
)
def test_gemm_follows_the_rules_of_onnx(settings, c_shape):
    a = integers(16, 10) if "transA" in settings else integers(10, 16)
    b = integers(12, 16) if "transB" in settings else integers(16, 12)
    c = integers(*c_shape, seed=1) + (np.nan if settings.get("beta") == 0 else 5)
    listed = ", ".join(f"{key} = {value}" for key, value in settings.items())
    signature = f"({tensor(a.shape)} a) => (float[10, 12] y)"
    model = model_of(signature, f"y = Gemm<{listed}>(a, b, c)", b=b, c=np.float32(c))
    assert compare(model, {"a": a}) == Counts(products=1, uploads=1)


# With k = 0 the result is activation(C), from a kernel that is quick to compile.


def test_float16_stays_so_between_nodes_that_onnx_runtime_widens(tmp_path):
    body = "n = Neg(x)  p = MatMul(n, w)  h = Add(p, b)  y = Neg(h)"
    x, w, b = (integers(*shape, dtype=np.float16) for shape in [(10, 0), (0, 12), (12,)])
    model = model_of("(float16[M, 0] x) => (float16[M, 12] y)", body, w=w, b=b)
    options = saving_options(tmp_path)
    assert compare(model, {"x": x}, options=options).products == 1
    optimized = onnx.load(options.optimized_model_filepath).graph
    assert [node.input[1] for node in optimized.node if node.domain == "gemmsmith"] == ["w"]


@pytest.mark.parametrize("element", [TensorProto.DOUBLE, TensorProto.BFLOAT16])
def test_other_types(element):
    dtype = helper.tensor_dtype_to_np_dtype(element)
    body = f"n = Cast<to = {element}>(x)  p = Gemm<beta = 2.0>(n, w, c)  y = Cast<to = 1>(p)"
    w, c = integers(0, 12, dtype=dtype), integers(10, 12, dtype=dtype)
    model = model_of("(float[M, 0] x) => (float[M, 12] y)", body, w=w, c=c)
    before = counts()
    (y,) = gemmsmith.onnx.session(model, **ALL).run(None, {"x": integers(10, 0)})
    np.testing.assert_array_equal(y, 2 * integers(10, 12))
    assert (counts() - before).products == 1


def test_column_is_added_to_every_column():
    c = integers(10, 1)
    model = model_of("(float[M, 0] x) => (float[] y)", "y = Gemm(x, w, c)", w=integers(0, 12), c=c)
    assert compare(model, {"x": integers(10, 0)}).products == 1


ACTIVATIONS = {
    "relu": lambda h: np.maximum(h, 0),
    "sigmoid": lambda h: 1 / (1 + np.exp(-h)),
    "tanh": np.tanh,
    "silu": lambda h: h / (1 + np.exp(-h)),
    "gelu": lambda h: h / 2 * (1 + np.vectorize(math.erf)(h / math.sqrt(2))),
    "gelu_tanh": lambda h: h / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h**3))),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name):
    body = f'y = gemmsmith.Product<activation = "{name}">(x, w, c)'
    c = integers(10, 12)
    model = model_of("(float[M, 0] x) => (float[M, 12] y)", body, w=integers(0, 12), c=c)
    (y,) = session_as_is(model).run(None, {"x": integers(10, 0)})
    np.testing.assert_allclose(y, ACTIVATIONS[name](c), rtol=0, atol=2e-6)


def test_shapes_are_inferred_without_the_help_of_the_rewriter():
    body = "y = gemmsmith.Product<transB = 1>(a, b)"
    model = model_of("(float[N, 1, M, K] a, float[?, 12, K] b) => (float[] y)", body)
    batch, unknown, *matrix = session_as_is(model).get_outputs()[0].shape
    assert (batch, matrix) == ("N", ["M", 12])
    assert not isinstance(unknown, int)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = gemmsmith.Product(x, x)", "A has 16 columns but B has 10 rows"),
        ("y = gemmsmith.Product(x, w, x)", r"C of shape \(10, 16\) does not broadcast"),
        ('y = gemmsmith.Product<activation = "elu">(x, w)', "is 'elu' but must be one of none"),
        ("y = gemmsmith.Product<alpha = 2>(x, w)", "alpha of gemmsmith.Product cannot be an int"),
    ],
)
def test_bad_node_is_refused_with_the_cause(body, message):
    model = model_of("(float[M, K] x) => (float[] y)", body, w=integers(16, 12))
    with pytest.raises(Exception, match=message):
        session_as_is(model).run(None, X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "no such card"}, "no such card"),
        ({"accuracy": 2}, "gemmsmith.accuracy is '2' but must be"),
        ({"min_flops": -1}, "min_flops is -1"),
        ({"device": 0.5}, "device must be an index or a name, not float"),
        ({"options": "cpu"}, "options must be onnxruntime.SessionOptions, not str"),
    ],
)
def test_bad_setting_is_refused_with_the_cause(settings, message):
    with pytest.raises(Exception, match=message):
        gemmsmith.onnx.session(layer("y = Neg(h)"), **ALL | settings)


def test_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(layer("y = Neg(h)").SerializeToString()[:-100])
    with pytest.raises(ValueError, match=r"cut\.onnx is not an ONNX model"):
        gemmsmith.onnx.session(tmp_path / "cut.onnx")


def test_later_version_of_the_domain_is_refused():
    model = rewrite(layer("y = Neg(h)"), **ALL)
    model.opset_import[-1].version = 2
    with pytest.raises(ValueError, match="version 2 of the domain gemmsmith"):
        gemmsmith.onnx.session(model)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_process_gets_an_error():
    session = gemmsmith.onnx.session(layer("y = Neg(h)"), **ALL)

    def run():
        with pytest.raises(Exception, match="fork"):
            session.run(None, X)

    child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_options_serve_again_but_only_with_the_same_settings():
    model, options = layer("y = Neg(h)"), ort.SessionOptions()
    for _ in range(2):
        assert compare(model, X, options=options, accuracy="strict").products == 1
    with pytest.raises(Exception, match=r"already serve gemmsmith with .* strict"):
        gemmsmith.onnx.session(model, options, accuracy=1e-3)


@pytest.mark.parametrize(("chosen", "expected"), [(None, "0"), ("1", "1")])
def test_idle_threads_spin_only_if_the_caller_says_so(chosen, expected):
    key, options = "session.intra_op.allow_spinning", ort.SessionOptions()
    if chosen:
        options.add_session_config_entry(key, chosen)
    gemmsmith.onnx.session(layer("y = Neg(h)"), options)
    assert options.get_session_config_entry(key) == expected


# Weights.


def test_weight_is_uploaded_once_for_all_nodes_and_threads():
    body = "p = MatMul(x, w)  y = MatMul(p, w)"
    model = model_of("(float[M, 16] x) => (float[M, 16] y)", body, w=integers(16, 16))
    feeds = [{"x": integers(10, 16, seed=seed)} for seed in range(16)]
    ours, theirs, before = gemmsmith.onnx.session(model, **ALL), plain_session(model), counts()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda feed: ours.run(None, feed), feeds))
    np.testing.assert_array_equal(results, [theirs.run(None, feed) for feed in feeds])
    assert counts() - before == Counts(products=32, uploads=1)


def test_initializer_that_a_caller_may_override_is_not_kept():
    signature = "(float[M, 16] x, float[16, 12] w) => (float[M, 12] y)"
    model = model_of(signature, "y = MatMul(x, w)", w=integers(16, 12))
    feeds = [X, X | {"w": integers(16, 12, seed=1)}, X]
    assert compare(model, *feeds, min_intensity=1) == Counts(products=3, uploads=0)


def test_weight_from_a_constant_node_through_a_transpose_is_kept():
    model = model_of("(float[M, 16] x) => (float[M, 12] y)", "w = Transpose(t)  y = MatMul(x, w)")
    value = numpy_helper.from_array(integers(12, 16))
    model.graph.node.insert(0, helper.make_node("Constant", [], ["t"], value=value))
    assert compare(model, X, X, min_intensity=1) == Counts(products=2, uploads=1)


@pytest.mark.parametrize(("overridable", "uploads"), [("", 1), (", float[16, 16] w", 0)])
def test_weight_of_an_enclosing_graph_is_kept_if_constant(overridable, uploads):
    body = """y = Loop<body = step (int64 i, bool go, float[M, 16] s) => (bool on, float[M, 16] t) {
        on = Identity(go)  t = MatMul(s, w) }>(three, "", x)"""
    signature = f"(float[M, 16] x{overridable}) => (float[M, 16] y)"
    model = model_of(signature, body, w=integers(16, 16), three=np.int64(3))
    assert compare(model, X, X) == Counts(products=6, uploads=uploads)


def test_external_data_is_found_beside_the_model(tmp_path):
    model, saved = layer("y = Neg(h)"), tmp_path / "model.onnx"
    onnx.save(layer("y = Neg(h)"), saved, save_as_external_data=True, size_threshold=0)
    assert compare(model, X, source=saved) == Counts(products=1, uploads=1)
    assert compare(model, X, source=rewrite(saved, **ALL)) == Counts(products=1, uploads=1)

    onnx.save(rewrite(onnx.load(saved, load_external_data=False), **ALL), tmp_path / "fast.onnx")
    assert compare(model, X, source=tmp_path / "fast.onnx") == Counts(products=1, uploads=1)


def linked_model(folder, data_folder):
    """As in a download cache: links with the files' names, to files that are named by a digest."""
    snapshot = folder / "snapshot"
    for each in snapshot, folder / "blobs", folder / "elsewhere":
        each.mkdir()
    external = {"save_as_external_data": True, "size_threshold": 0, "location": "weights"}
    onnx.save(layer("y = Neg(h)"), snapshot / "model.onnx", **external)
    for name, target in ("model.onnx", "blobs/1"), ("weights", f"{data_folder}/2"):
        (snapshot / name).symlink_to((snapshot / name).rename(folder / target))
    return snapshot / "model.onnx"


def test_model_and_its_data_may_be_links_as_they_may_for_onnx_runtime(tmp_path):
    path = linked_model(tmp_path, "blobs")
    expected = ort.InferenceSession(path).run(None, X)
    for source in path, rewrite(path, **ALL):
        np.testing.assert_array_equal(gemmsmith.onnx.session(source, **ALL).run(None, X), expected)


def test_data_outside_the_folders_of_the_model_is_still_refused(tmp_path):
    with pytest.raises(Exception, match="escapes model directory"):
        gemmsmith.onnx.session(linked_model(tmp_path, "elsewhere"), **ALL)


# Rewriting.

NUMBERS = {
    **{"half": 0.5, "one": 1, "two": 2, "three": 3, "small": 0.044715},
    **{"root": math.sqrt(2), "inverse": math.sqrt(0.5), "scale": math.sqrt(2 / math.pi)},
}
SPELLINGS = {
    "relu": ["y = Relu(h)"],
    "sigmoid": ["y = Sigmoid(h)"],
    "tanh": ["y = Tanh(h)"],
    "silu": ["s = Sigmoid(h)  y = Mul(s, h)", "y = com.microsoft.QuickGelu<alpha = 1.0>(h)"],
    "gelu": [
        "d = Div(h, root)  e = Erf(d)  f = Add(e, one)  g = Mul(h, f)  y = Mul(g, half)",
        "g = Mul(half, h)  d = Mul(h, inverse)  e = Erf(d)  f = Add(one, e)  y = Mul(g, f)",
        """n = Neg(h)  d = Mul(n, inverse)  e = Erf(d)  f = Sub(one, e)  g = Div(h, two)
           y = Mul(g, f)""",
        """c = Constant<value_float = 2.0>()  l = CastLike(c, w)  r = Sqrt(l)  d = Div(h, r)
           e = Erf(d)  f = Sum(one, e)  g = Mul(half, f)  y = Mul(h, g)""",
        "y = Gelu(h)",
        "y = com.microsoft.Gelu(h)",
    ],
    "gelu_tanh": [
        """g = Mul(h, half)  c = Pow(h, three)  d = Mul(c, small)  e = Add(h, d)  f = Mul(e, scale)
           t = Tanh(f)  u = Add(t, one)  y = Mul(g, u)""",
        """c = Mul(small, h)  d = Mul(c, h)  e = Add(one, d)  s = Mul(h, scale)  f = Mul(s, e)
           t = Tanh(f)  u = Add(t, one)  g = Mul(h, u)  y = Mul(g, half)""",
        'y = Gelu<approximate = "tanh">(h)',
        "y = com.microsoft.FastGelu(h)",
    ],
}


def spelled(body):
    return layer(body, **{name: number for name, number in NUMBERS.items() if name in body})


@pytest.mark.parametrize(
    ("name", "body"), [(name, body) for name, bodies in SPELLINGS.items() for body in bodies]
)
def test_bias_and_activation_are_fused_however_spelled(name, body):
    model = spelled(body)
    product = rewrite(model, **ALL).graph.node[-1]
    assert (product.input, product.output) == (["x", "w", "b"], ["y"])
    assert attributes(product) == {"activation": name.encode()}
    meant = ACTIVATIONS[name]((X["x"] @ integers(16, 12) + integers(12)) / 8)
    np.testing.assert_allclose(plain_session(model).run(None, X)[0], meant, rtol=2e-6, atol=2e-6)


def test_node_that_adds_a_bias_and_applies_an_activation_is_fused():
    body = "p = Gemm<beta = 0.0>(x, w)  y = com.microsoft.BiasGelu(p, b)"
    model = model_of(
        "(float[M, 16] x) => (float[M, 12] y)", body, w=integers(16, 12), b=integers(12)
    )
    assert kinds(rewrite(model, **ALL).graph) == ["Product"]
    assert compare(model, X, tolerance=2e-6) == Counts(products=1, uploads=1)


BRANCH = "branch () => (float[M, 12] r) { r = Identity(p) }"
TWO_OUTPUTS = "float[M, 12] y, float[M, 12] "


@pytest.mark.parametrize(
    ("model", "left"),
    [
        (layer("y = Relu(h)", TWO_OUTPUTS + "h"), ["Relu"]),
        (layer("y = Relu(h)", TWO_OUTPUTS + "p"), ["Add", "Relu"]),
        (layer("r = Relu(h)  y = Add(r, h)"), ["Relu", "Add"]),
        (layer("s = Sigmoid(h)  y = Mul(h, s)", TWO_OUTPUTS + "s"), ["Sigmoid", "Mul"]),
        (layer("s = Mul(h, k)  t = Sigmoid(s)  y = Mul(h, t)", k=1.702), ["Mul", "Sigmoid", "Mul"]),
        (layer("y = com.microsoft.QuickGelu(h)"), ["QuickGelu"]),
        (
            layer(SPELLINGS["gelu"][0], root=1.4142, one=1, half=0.5),
            ["Div", "Erf", "Add", "Mul", "Mul"],
        ),
        (
            layer(
                f"c = Cast<to = 9>(k)  i = If<then_branch = {BRANCH}, else_branch = {BRANCH}>(c)"
                "y = Sub(i, h)",
                k=1,
            ),
            ["Add", "Cast", "If", "Sub"],
        ),
    ],
    ids=[
        *("output", "output product", "second reader", "output gate"),
        *("other formula", "other alpha", "other number", "subgraph reads"),
    ],
)
def test_what_is_needed_elsewhere_or_differs_is_not_fused(model, left):
    assert kinds(rewrite(model, **ALL).graph) == ["Product", *left]
    assert compare(model, X, tolerance=2e-6).products == 1


@pytest.mark.parametrize("shape", [(1, 1, 12), (10, 1), (10, 12)], ids=str)
def test_addend_that_may_enlarge_the_result_is_no_bias(shape):
    signature = "(float[M, 16] x) => (float[] h)"
    model = model_of(signature, LAYER, w=integers(16, 12), b=integers(*shape))
    assert kinds(rewrite(model, **ALL).graph) == ["Product", "Add"]


def test_nodes_may_come_in_any_order_as_onnx_runtime_allows():
    model = spelled(SPELLINGS["gelu"][0])
    model.graph.node.reverse()
    assert kinds(rewrite(model, **ALL).graph) == ["Product"]
    assert compare(model, X, tolerance=2e-6).products == 1


def test_sum_of_two_products_is_taken_by_one():
    body = "p = MatMul(x, w)  q = MatMul(x, v)  y = Add(p, q)"
    weights = {"w": integers(16, 12), "v": integers(16, 12, seed=1)}
    model = model_of("(float[1, 16] x) => (float[1, 12] y)", body, **weights)
    assert kinds(rewrite(model, **ALL).graph) == ["Product", "Product"]
    assert compare(model, {"x": integers(1, 16)}) == Counts(products=2, uploads=2)


@pytest.mark.parametrize(
    ("inputs", "body", "by_default", "if_told"),
    [
        ("float[8, 256] x", "y = MatMul(x, w)", False, True),
        ("float[256, 256] x", "y = MatMul(x, w)", True, True),
        ("float[N, 8, 256] x", "y = MatMul(x, w)", True, True),
        ("float[256, N] x", "y = MatMul(w, x)", True, True),
        ("float[M, 256] x", "y = MatMul(x, narrow)", False, True),
        ("float[N, T, 64] q, float[N, 64, T] k", "y = MatMul(q, k)", False, True),
        ("float[N, 512, 64] q", "t = Transpose<perm = [0, 2, 1]>(q) y = MatMul(q, t)", False, True),
        ("float[512, 512] x", "y = MatMul(x, x)", True, True),
        ("float[M, 256] x", "y = MatMul(w, w)", False, False),
        ("int32[512, 512] x", "y = MatMul(x, x)", False, False),
        ("float[M, 256] x", "u = com.microsoft.Gelu(x)  y = MatMul(u, w)", True, True),
        ("int8[M, 256] x, float s", "u = DequantizeLinear(x, s)  y = MatMul(u, w)", False, False),
    ],
)
def test_which_products_leave_the_host(inputs, body, by_default, if_told):
    weights = {"w": integers(256, 256), "narrow": integers(256, 8)}
    model = model_of(f"({inputs}) => (float[] z)", f"{body}  z = Cast<to = 1>(y)", **weights)
    assert ("Product" in kinds(rewrite(model).graph)) == by_default
    assert ("Product" in kinds(rewrite(model, **ALL).graph)) == if_told


def test_products_in_the_functions_of_a_model_are_found():
    function = '<domain: "local", opset_import: ["": 20]> Linear (a, b) => (c) { c = MatMul(a, b) }'
    signature = "(float[M, 16] x) => (float[M, 12] y)"
    model = model_of(signature, "y = local.Linear(x, w)", functions=function, w=integers(16, 12))
    assert compare(model, X) == Counts(products=1, uploads=1)


def test_rewriting_leaves_its_input_and_gives_a_valid_model_that_it_would_not_change():
    body = "p = MatMul(x, w)  r = Relu(p)  s = Slice(r, start, end)  y = MatMul(s, w)"
    weights = {"w": integers(16, 16), "start": np.int64([0]), "end": np.int64([1])}
    model = model_of("(float[1000000, 16] x) => (float[1, 16] y)", body, **weights)
    original = model.SerializeToString()
    once = rewrite(model, min_intensity=1)
    assert model.SerializeToString() == original
    assert kinds(once.graph) == ["Product", "Slice", "MatMul"]
    onnx.checker.check_model(once, full_check=True)
    assert rewrite(once, min_intensity=1) == once


def test_onnx_runtime_still_fuses_what_is_left(tmp_path):
    body = f"""{LAYER}  r = Add(h, x)  n = LayerNormalization(r, b, b)
        t = Transpose<perm = [0, 2, 1]>(n)  s = MatMul(n, t)  y = Div(s, four)"""
    weights = {"w": integers(16, 16), "b": integers(16), "four": np.float32(4)}
    model = model_of("(float[N, T, 16] x) => (float[N, T, T] y)", body, **weights)
    options = saving_options(tmp_path)
    feed = {"x": integers(2, 5, 16)}
    assert compare(model, feed, options=options, min_intensity=1, tolerance=1e-5).products == 1
    optimized = onnx.load(options.optimized_model_filepath).graph
    assert Counter(kinds(optimized)) == {
        "Product": 1,
        "SkipLayerNormalization": 1,
        "FusedMatMul": 1,
    }


def test_library_exports_its_entry_points_alone_and_does_not_link_onnx_runtime():
    library = gemmsmith.onnx.library_path()
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    assert sorted(symbols.split()) == [
        "RegisterCustomOps",
        "gemmsmith_onnxruntime_product_count",
        "gemmsmith_onnxruntime_upload_count",
    ]
    assert "libonnxruntime" not in subprocess.check_output(["ldd", library], text=True)


def test_examples_of_the_manual_run(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text()
    monkeypatch.chdir(tmp_path)
    signature = "(float[M, 512] x) => (float[M, 96] y)"
    onnx.save(model_of(signature, "y = MatMul(x, w)", w=integers(512, 96)), "model.onnx")
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, {})
    assert capsys.readouterr().out == "Counts(products=1, uploads=1)\n"
    assert kinds(onnx.load("rewritten.onnx").graph) == ["Product"]
