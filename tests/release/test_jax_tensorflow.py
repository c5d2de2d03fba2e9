"""What takes too long for tests/python: training, the other types, and the manual's examples.

A small network learns to tell three spirals apart, as it does with each framework's own matmul.
"""

import itertools
import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf

import gemmsmith
import gemmsmith.jax
import gemmsmith.tensorflow

POINTS, WIDTHS, STEPS, RATE = 300, (2, 48, 48, 3), 300, 0.3
# Three layers forward, three gradients of weights, and two of activations: the input needs none.
PRODUCTS_A_STEP = 8


def spirals():
    random = np.random.default_rng(1)
    labels, radius = np.arange(POINTS) % 3, random.uniform(0.2, 2, POINTS)
    angle = 2 * np.pi * labels / 3 + 1.5 * radius + random.normal(0, 0.15, POINTS)
    return np.float32([radius * np.cos(angle), radius * np.sin(angle)]).T, labels


def first_layers():
    random = np.random.default_rng(2)
    return [
        (np.float32(random.normal(0, inputs**-0.5, (inputs, outputs))), np.zeros(outputs, "f4"))
        for inputs, outputs in itertools.pairwise(WIDTHS)
    ]


def train_in_jax(matmul):
    points, labels = spirals()

    def loss(layers):
        x = points
        for weights, bias in layers:
            logits = matmul(x, weights) + bias
            x = jnp.tanh(logits)
        return -jax.nn.log_softmax(logits)[np.arange(POINTS), labels].mean()

    def step(layers, _):
        value, gradients = jax.value_and_grad(loss)(layers)
        return jax.tree.map(lambda x, gradient: x - RATE * gradient, layers, gradients), value

    return np.asarray(jax.lax.scan(step, first_layers(), length=STEPS)[1])


def train_in_keras(matmul):
    class Dense(tf.keras.layers.Dense):
        def call(self, x):
            return self.activation(matmul(x, self.kernel) + self.bias)

    hidden = [Dense(width, "tanh") for width in WIDTHS[1:-1]]
    model = tf.keras.Sequential([tf.keras.Input(WIDTHS[:1]), *hidden, Dense(WIDTHS[-1])])
    model.set_weights([array for layer in first_layers() for array in layer])
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf.keras.optimizers.SGD(RATE), loss, jit_compile=False)
    batches = tf.data.Dataset.from_tensors(spirals()).repeat()
    fitted = model.fit(batches, epochs=STEPS, steps_per_epoch=1, shuffle=False, verbose=0)
    return fitted.history["loss"]


def assert_same_training(train, ours, theirs):
    context = gemmsmith.get_context()
    before = context.product_count
    losses = train(ours)
    assert context.product_count - before == STEPS * PRODUCTS_A_STEP
    assert losses[-1] < losses[0] / 20
    np.testing.assert_allclose(losses, train(theirs), rtol=1e-4)


def test_jax_trains_to_the_same_loss():
    assert_same_training(train_in_jax, gemmsmith.jax.matmul, jnp.matmul)


def test_keras_trains_to_the_same_loss():
    assert_same_training(train_in_keras, gemmsmith.tensorflow.matmul, tf.linalg.matmul)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float16, np.float64, np.complex128])
@pytest.mark.parametrize(
    ("matmul", "compiled"),
    [(gemmsmith.jax.matmul, jax.jit), (gemmsmith.tensorflow.matmul, tf.function)],
    ids=["jax", "tensorflow"],
)
def test_the_product_has_the_type_of_the_operands(matmul, compiled, dtype):
    a, b = np.arange(35).reshape(5, 7), np.tri(7, 3)
    with jax.enable_x64():
        for function in (matmul, compiled(matmul)):
            product = np.asarray(function(a.astype(dtype), b.astype(dtype)))
            np.testing.assert_array_equal(product, (a @ b).astype(dtype), strict=True)


def test_the_examples_in_the_manual_run():
    page = Path(__file__).parents[2] / "docs" / "jax-tensorflow.md"
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert len(examples) == 2
    for example in examples:
        subprocess.run([sys.executable, "-c", example], timeout=300, check=True)
