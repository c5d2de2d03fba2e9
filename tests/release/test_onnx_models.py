"""Real, large and random ONNX models give the right results, with their products on the device."""

import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

import gemmsmith.onnx
from gemmsmith.onnx import Counts, counts

MINILM = "Xenova/all-MiniLM-L6-v2"
LAYERS = 6
WEIGHTS = 6 * LAYERS  # query, key, value, attention's output, and two of the feed-forward block
SENTENCES = [
    "The old graphics card multiplies matrices faster than the processor.",
    "An ageing GPU still beats the CPU at matrix products.",
    "She planted tomatoes along the southern wall of the garden.",
    "Tomato seedlings now grow beside her sunny garden wall.",
]


@pytest.fixture(scope="module")
def path():
    return hf_hub_download(MINILM, "onnx/model.onnx")


def embed(session, sentences):
    """The mean over each sentence's tokens, at unit length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(sentences)
    feed = {
        "input_ids": np.array([each.ids for each in encoded]),
        "attention_mask": np.array([each.attention_mask for each in encoded]),
        "token_type_ids": np.array([each.type_ids for each in encoded]),
    }
    (tokens,) = session.run(None, feed)
    sums = (tokens * feed["attention_mask"][..., None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("settings", "products"),
    [({}, WEIGHTS), ({"min_intensity": 0}, WEIGHTS + 2 * LAYERS)],
    ids=["weights", "attention too"],
)
def test_minilm_gives_the_same_embeddings(path, settings, products):
    theirs = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
    ours = gemmsmith.onnx.session(path, **settings)
    before = counts()
    for sentences in (SENTENCES[:1], SENTENCES):
        embeddings = embed(ours, sentences)
        np.testing.assert_allclose(embeddings, embed(theirs, sentences), rtol=0, atol=2e-6)
    assert counts() - before == Counts(products=2 * products, uploads=WEIGHTS)

    nearest = np.argmax(embeddings @ embeddings.T - np.eye(len(SENTENCES)), axis=1)
    assert nearest.tolist() == [1, 0, 3, 2]


def test_minilm_has_every_bias_and_gelu_fused_and_keeps_the_other_fusions(path, tmp_path):
    def optimized(make_session):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
        make_session(path, options)
        return list(onnx.load(options.optimized_model_filepath).graph.node)

    def fused(nodes):
        kinds = ("LayerNormalization", "SkipLayerNormalization", "FusedMatMul")
        return sorted(node.op_type for node in nodes if node.op_type in kinds)

    ours, theirs = optimized(gemmsmith.onnx.session), optimized(ort.InferenceSession)
    products = [node for node in ours if node.domain == "gemmsmith"]
    assert [len(node.input) for node in products] == [3] * WEIGHTS
    assert [each.s for node in products for each in node.attribute] == [b"gelu"] * LAYERS
    assert fused(ours) == fused(theirs) != []


def test_weight_with_no_room_on_the_device_is_streamed(tmp_path):
    # ONNX Runtime makes the weight as it loads the model.
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 20]>
        large (float[1, K] x) => (float[1, N] y) <int64[2] shape = {8200, 8200}> {
            w = ConstantOfShape<value = float[1] {2}>(shape)
            y = MatMul(x, w)
        }""")
    onnx.save(model, tmp_path / "large.onnx")
    program = """if True:
        import sys, numpy, gemmsmith.onnx
        session = gemmsmith.onnx.session(sys.argv[1], device="pthread")
        (y,) = session.run(None, {"x": numpy.ones((1, 8200), "f")})
        print(set(y.ravel().tolist()), gemmsmith.onnx.counts())"""
    output = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "large.onnx"],
        env=os.environ | {"POCL_MEMORY_LIMIT": "1"},  # it then allocates at most 256 MiB at once
        text=True,
    )
    assert output == "{16400.0} Counts(products=1, uploads=0)\n"


@pytest.mark.parametrize("element", [TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE])
def test_weights_of_other_types_are_kept(element):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 20]>
        typed (float[M, 256] x) => (float[M, 256] y) {{
            a = Cast<to = {element}>(x)  p = MatMul(a, w)  y = Cast<to = 1>(p)
        }}""")
    x, w = np.random.default_rng(0).integers(-1, 2, (2, 256, 256)).astype(np.float32)
    stored = w.astype(helper.tensor_dtype_to_np_dtype(element))
    model.graph.initializer.append(numpy_helper.from_array(stored, "w"))
    session, before = gemmsmith.onnx.session(model), counts()
    for _ in range(2):
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], x @ w)
    assert counts() - before == Counts(products=2, uploads=1)


def random_product(rng):
    """A, B and C, the node's attributes, and the exact result."""

    def broadcasting_to(shape):
        sizes = [size if rng.random() < 0.7 else 1 for size in shape]
        return sizes[rng.integers(len(shape) + 1) :]

    def factor(rows, cols, transposed):
        shape = [k] if rng.random() < 0.2 else [*broadcasting_to(batch), rows, cols]
        meant = rng.integers(-3, 4, shape).astype(np.float32)
        return meant, meant.swapaxes(-1, -2).copy() if transposed and meant.ndim > 1 else meant

    m, n, k = rng.choice([1, 5, 9], 3)
    batch = rng.integers(1, 4, rng.integers(7))
    trans_a, trans_b = rng.integers(2, size=2).tolist()
    beta = float(rng.choice([1, 2]))
    (a, stored_a), (b, stored_b) = factor(m, k, trans_a), factor(k, n, trans_b)
    c = rng.integers(-3, 4, broadcasting_to((a @ b).shape)).astype(np.float32)
    attributes = {"transA": trans_a, "transB": trans_b, "beta": beta}
    return {"a": stored_a, "b": stored_b, "c": c}, attributes, a @ b + beta * c


def test_operator_agrees_with_numpy_on_random_shapes():
    rng = np.random.default_rng(0)
    for _ in range(300):
        feed, attributes, expected = random_product(rng)
        case = f"{[each.shape for each in feed.values()]} {attributes}"
        weight = rng.choice(list(feed))
        graph = helper.make_graph(
            [helper.make_node("Product", list(feed), ["y"], domain="gemmsmith", **attributes)],
            "random",
            initializer=[numpy_helper.from_array(feed.pop(weight), weight)],
            inputs=[helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in feed],
            outputs=[helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        )
        imports = [helper.make_opsetid("", 20), helper.make_opsetid("gemmsmith", 1)]
        session = gemmsmith.onnx.session(
            helper.make_model(graph, ir_version=9, opset_imports=imports)
        )
        (y,) = session.run(None, feed)
        assert y.shape == expected.shape, case
        np.testing.assert_array_equal(y, expected, err_msg=case)
