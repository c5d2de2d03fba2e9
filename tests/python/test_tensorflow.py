"""Small integers make every comparison with tf.linalg.matmul exact."""

import functools
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

import gemmsmith
import gemmsmith.tensorflow


def integers(*shape, dtype=tf.float32):
    real, imaginary = np.random.default_rng(shape).integers(-2, 3, (2, *shape))
    return tf.cast(real + 1j * imaginary if dtype.is_complex else real, dtype)


def compare(program, *operands, products):
    """Runs `program(matmul)` with our matmul and TensorFlow's, and counts what the device ran."""
    context = gemmsmith.get_context()
    before = context.product_count
    actual = program(gemmsmith.tensorflow.matmul)(*operands)
    assert context.product_count - before == products
    assert_same = functools.partial(np.testing.assert_array_equal, strict=True)
    tf.nest.map_structure(assert_same, actual, program(tf.linalg.matmul)(*operands))


def with_gradients(matmul, **flags):
    def run(a, b):
        with tf.GradientTape() as tape:
            tape.watch([a, b])
            out = matmul(a, b, **flags)
            loss = out * out
        return out, *tape.gradient(loss, [a, b])

    return run


def eager(function):
    return function


def graph(function, *shapes):
    signature = [tf.TensorSpec(shape) for shape in shapes] or None
    return tf.function(function, input_signature=signature, autograph=False)


@pytest.mark.parametrize("mode", [eager, graph])
@pytest.mark.parametrize(
    ("left", "right", "flags"),
    [
        ((5, 7), (7, 3), {}),
        ((2, 5, 7), (7, 3), {}),
        ((2, 1, 7, 5), (4, 7, 3), {"transpose_a": True}),
        ((5, 7), (2, 3, 7), {"transpose_b": True}),
    ],
)
def test_products_and_gradients_broadcast_and_transpose(mode, left, right, flags):
    a, b = integers(*left), integers(*right)
    compare(lambda matmul: mode(with_gradients(matmul, **flags)), a, b, products=3)


@pytest.mark.parametrize(
    "flags", [{"adjoint_a": True}, {"adjoint_b": True}, {"transpose_a": True}], ids=str
)
def test_complex_gradients_keep_the_convention_of_tensorflow(flags):
    a, b = tf.unstack(integers(2, 5, 5, dtype=tf.complex64))
    compare(lambda matmul: with_gradients(matmul, **flags), a, b, products=3)


@pytest.mark.parametrize("mode", [eager, graph])
def test_integers_give_integers(mode):
    compare(mode, integers(5, 7, dtype=tf.int32), integers(7, 3, dtype=tf.int32), products=1)


def test_lists_and_numpy_arrays_are_converted():
    compare(eager, np.ones((2, 2), np.float32), [[1, 2], [3, 4]], products=1)


@pytest.mark.parametrize("shape", [(None, None, None), None])
@pytest.mark.parametrize(("left", "right"), [(2, 2), (1, 2), (2, 1)])
def test_unknown_sizes_may_turn_out_to_broadcast(shape, left, right):
    a, b = integers(left, 5, 7), integers(right, 7, 3)
    compare(lambda matmul: graph(with_gradients(matmul), shape, shape), a, b, products=3)


def test_what_is_known_of_shapes_is_kept():
    function = graph(with_gradients(gemmsmith.tensorflow.matmul), (4, 1, None, 7), (None, None, 3))
    shapes = [out.shape.as_list() for out in function.get_concrete_function().outputs]
    assert shapes == [[4, None, None, 3], [4, 1, None, 7], [None, None, 3]]


@pytest.mark.parametrize(("mode", "products"), [(eager, 7), (graph, 5)])
def test_second_derivative_with_respect_to_a_variable(mode, products):
    weights = tf.Variable(integers(7, 3))

    def program(matmul):
        def run(x):
            with tf.GradientTape() as tape:
                penalty = with_gradients(matmul)(x, weights)[1] ** 2
            return tape.gradient(penalty, weights)

        return mode(run)

    compare(program, integers(2, 5, 7), products=products)


def test_gradient_flows_from_a_gather_into_a_function():
    def program(matmul):
        product = graph(matmul)
        return with_gradients(lambda a, b: tf.gather(product(a, b), [0, 0, 3]))

    compare(program, integers(5, 7), integers(7, 3), products=3)


def test_second_derivative_through_a_function():
    def program(matmul):
        first = with_gradients(graph(matmul))
        return with_gradients(lambda a, b: first(a, b)[1])

    a, b = integers(5, 7), integers(7, 3)
    actual, expected = (program(f)(a, b) for f in (gemmsmith.tensorflow.matmul, tf.linalg.matmul))
    tf.nest.map_structure(np.testing.assert_array_equal, actual, expected)


def tangent(matmul):
    def run(a, b):
        with tf.autodiff.ForwardAccumulator(a, -a) as accumulator:
            out = matmul(a, b)
        return accumulator.jvp(out)

    return run


def test_forward_mode():
    a, b = integers(5, 7), integers(7, 3)
    np.testing.assert_array_equal(tangent(gemmsmith.tensorflow.matmul)(a, b), -a @ b)


def test_derivatives_that_tensorflow_would_take_as_zero_are_refused():
    def mapped(a, b):
        return tf.vectorized_map(lambda a: gemmsmith.tensorflow.matmul(a, b), a)

    for program in (with_gradients(mapped), graph(tangent(gemmsmith.tensorflow.matmul))):
        with pytest.raises(LookupError, match="matmul has no derivative through"):
            program(integers(2, 5, 7), integers(7, 3))


def test_accuracy_and_device_reach_the_products_of_the_gradients():
    context = gemmsmith.Context()
    run = with_gradients(gemmsmith.tensorflow.matmul, accuracy="strict", device=context)
    with mock.patch("gemmsmith._contraction.matmul", wraps=gemmsmith.matmul) as spy:
        run(integers(5, 7), integers(7, 3))
    assert context.product_count == 3
    assert [call.kwargs["accuracy"] for call in spy.call_args_list] == ["strict"] * 3


@pytest.mark.parametrize("mode", [eager, graph])
@pytest.mark.parametrize(
    ("b", "options", "kind", "message"),
    [
        (integers(1, 3), {}, ValueError, "inner sizes are 7 and 1"),
        (integers(3, 7, 3), {}, ValueError, r"\(2,\) and \(3,\)"),
        (integers(7), {}, ValueError, "at least two axes"),
        (integers(7, 3, dtype=tf.float64), {}, TypeError, "float32 but b is float64"),
        (integers(3, 7), {"transpose_b": True, "adjoint_b": True}, ValueError, "adjoint_b"),
        (integers(7, 3), {"accuracy": "roughly"}, ValueError, "roughly"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(mode, b, options, kind, message):
    with pytest.raises(kind, match=message):
        mode(functools.partial(gemmsmith.tensorflow.matmul, **options))(integers(2, 5, 7), b)


def test_an_error_in_a_running_graph_keeps_its_message():
    function = graph(gemmsmith.tensorflow.matmul, None, None)
    with pytest.raises(tf.errors.InvalidArgumentError, match="inner sizes are 7 and 1"):
        function(integers(5, 7), integers(1, 3))
