"""Small integers make every comparison with jax.numpy exact."""

import functools
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import gemmsmith
import gemmsmith.jax


def integers(*shape, dtype="float32"):
    real, imaginary = np.random.default_rng(shape).integers(-2, 3, (2, *shape))
    return jnp.asarray(np.asarray(real + 1j * imaginary if "complex" in dtype else real, dtype))


def compare(program, *operands, products):
    """Runs `program(matmul)` with our matmul and with JAX's, and counts what the device ran."""
    context = gemmsmith.get_context()
    before = context.product_count
    actual = jax.block_until_ready(program(gemmsmith.jax.matmul)(*operands))
    assert context.product_count - before == products
    assert_same = functools.partial(np.testing.assert_array_equal, strict=True)
    jax.tree.map(assert_same, actual, program(jnp.matmul)(*operands))


def loss(matmul):
    return lambda a, b: (matmul(a, b) ** 2).real.sum()


def gradients(matmul):
    return jax.jit(jax.grad(loss(matmul), (0, 1)))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 7), (7, 3)),
        ((7,), (7,)),
        ((7,), (2, 7, 3)),
        ((2, 5, 7), (7,)),
        ((2, 1, 5, 7), (4, 7, 3)),
        ((1, 1, 1), (1, 3)),
    ],
)
def test_products_and_gradients_follow_jax_for_every_rank(left, right):
    a, b = integers(*left), integers(*right)
    compare(lambda matmul: matmul, a, b, products=1)
    compare(gradients, a, b, products=3)


@pytest.mark.parametrize(("left", "right"), [((5, 0), (0, 3)), ((0, 5, 7), (7, 3))])
def test_empty_arrays_have_empty_or_zero_gradients(left, right):
    a, b = integers(*left), integers(*right)
    out, pull_back = jax.vjp(gemmsmith.jax.matmul, a, b)
    for actual, like in zip((out, *pull_back(out + 1)), (a @ b, a, b), strict=True):
        np.testing.assert_array_equal(actual, jnp.zeros_like(like), strict=True)


@pytest.mark.parametrize(
    ("left", "right", "x64"),
    [
        ("bfloat16", "float16", False),
        ("int32", "float32", True),
        ("int8", "uint8", False),
        ("float64", "float32", False),
    ],
)
def test_types_are_promoted_as_in_jax(left, right, x64):
    a, b = np.arange(35).reshape(5, 7).astype(left), np.tri(7, 3).astype(right)
    with jax.enable_x64(x64):
        compare(lambda matmul: matmul, a, b, products=1)
        compare(jax.jit, a, b, products=1)


def test_complex_gradients_keep_the_convention_of_jax():
    a, b = integers(5, 7, dtype="complex64"), integers(7, 3)
    compare(gradients, a, b, products=3)


def test_only_the_derivatives_asked_for_are_computed():
    a, b = integers(5, 7), integers(7, 3)
    compare(lambda matmul: jax.grad(loss(matmul), 1), a, b, products=2)
    compare(lambda matmul: lambda a: jax.jvp(lambda a: matmul(a, b), (a,), (-a,)), a, products=2)
    compare(lambda matmul: lambda *x: jax.jvp(matmul, x, x), a, b, products=3)


def test_second_derivatives_in_either_mode():
    a, b = integers(5, 7), integers(7, 3)
    compare(lambda matmul: jax.jit(jax.hessian(loss(matmul), 1)), a, b, products=2)

    def penalty(matmul):
        return lambda a, b: (jax.grad(loss(matmul))(a, b) ** 2).sum()

    compare(lambda matmul: jax.jit(jax.grad(penalty(matmul), 1)), a, b, products=5)


@pytest.mark.parametrize(
    ("left", "right", "axes"),
    [
        ((4, 5, 7), (7, 3), (0, None)),
        ((2, 5, 7), (7, 4, 3), (None, 1)),
        ((5, 4, 7), (4, 2, 7, 3), (1, 0)),
        ((5, 7), (4, 7), (None, 0)),
        ((4, 7), (4, 7), (0, 0)),
    ],
)
def test_vmap_makes_one_product(left, right, axes):
    a, b = integers(*left), integers(*right)
    compare(lambda matmul: jax.vmap(matmul, axes), a, b, products=1)
    compare(lambda matmul: gradients(jax.vmap(matmul, axes)), a, b, products=3)


def test_nested_vmap_and_gradients_for_each_example():
    def all_pairs(function):
        return jax.vmap(jax.vmap(function, (0, None)), (None, 0))

    a, b = integers(4, 5, 7), integers(2, 7, 3)
    compare(all_pairs, a, b, products=1)
    compare(lambda matmul: all_pairs(gradients(matmul)), a, b, products=3)


@pytest.mark.parametrize(("wrap", "products_a_step"), [(lambda f: f, 3), (jax.checkpoint, 4)])
def test_gradients_through_scan_with_and_without_checkpoints(wrap, products_a_step):
    def program(matmul):
        step = wrap(lambda x, weights: (jnp.abs(matmul(x, weights)), None))
        return gradients(lambda x, layers: jax.lax.scan(step, x, layers)[0])

    compare(program, integers(5, 3), integers(2, 3, 3), products=2 * products_a_step)


def test_shard_map_works_unchecked_and_is_refused_otherwise():
    def program(matmul, check_vma=False):
        mesh, rows = Mesh(jax.devices(), "rows"), PartitionSpec("rows")
        specs = {"in_specs": (rows, PartitionSpec()), "out_specs": rows}
        return gradients(jax.shard_map(matmul, mesh=mesh, check_vma=check_vma, **specs))

    a, b = integers(5, 7), integers(7, 3)
    compare(program, a, b, products=3)
    with pytest.raises(NotImplementedError, match="check_vma=False"):
        program(gemmsmith.jax.matmul, check_vma=True)(a, b)


def test_the_callback_for_other_backends_than_the_cpu():
    a, b = integers(5, 7), integers(7, 3)
    (equation,) = jax.make_jaxpr(gemmsmith.jax.matmul)(a, b).eqns
    rule = functools.partial(gemmsmith.jax._run_on_copies, **equation.params)
    np.testing.assert_array_equal(jax.jit(rule)(a, b), a @ b, strict=True)


def test_accuracy_and_device_reach_the_products_of_the_gradient():
    context = gemmsmith.Context()
    matmul = functools.partial(gemmsmith.jax.matmul, accuracy="strict", device=context)
    with mock.patch("gemmsmith._contraction.matmul", wraps=gemmsmith.matmul) as spy:
        jax.grad(loss(matmul))(integers(5, 7), integers(7, 3))
    assert context.product_count == 2
    assert [call.kwargs["accuracy"] for call in spy.call_args_list] == ["strict"] * 2


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
def test_bad_arguments_are_refused_before_anything_runs(transform):
    def run(a, b, **options):
        transform(functools.partial(gemmsmith.jax.matmul, **options))(a, b)

    with pytest.raises(TypeError, match=r"\(7,\) and \(1,\)"):
        run(integers(5, 7), integers(1, 3))
    with pytest.raises(ValueError, match="ndim at least 1"):
        run(2.0, integers(7, 3))
    with pytest.raises(TypeError, match="float8_e5m2"):
        run(*[jnp.ones((3, 3), jnp.float8_e5m2)] * 2)
    with pytest.raises(ValueError, match="roughly"):
        run(integers(5, 7), integers(7, 3), accuracy="roughly")
    with pytest.raises((ValueError, gemmsmith.Error), match="abacus"):
        run(integers(5, 7), integers(7, 3), device="abacus")
