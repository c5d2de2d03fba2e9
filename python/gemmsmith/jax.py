"""`jax.numpy.matmul` on an OpenCL device, as a primitive that JAX's transformations can follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.typing import ArrayLike
from numpy.typing import NDArray

from ._context import Context, Device
from ._contraction import (
    COLUMN,
    INNER,
    ROW,
    Labels,
    aligned_empty,
    batch_labels,
    checked_context,
    contract,
)
from ._options import Accuracy

__all__ = ["matmul"]


def matmul(
    a: ArrayLike, b: ArrayLike, *, accuracy: Accuracy = "full", device: Device = None
) -> jax.Array:
    """`jax.numpy.matmul(a, b)`, computed on the device.

    It works under `jit`, `grad`, `jvp` and `vmap`. `accuracy` and `device` are those of
    `gemmsmith.matmul`, and apply to the products of the derivatives too.
    """
    a, b = jnp.asarray(a), jnp.asarray(b)
    # JAX's own function settles the shape and the type, and refuses what it would refuse.
    out = jax.eval_shape(jnp.matmul, a, b)
    rows = (ROW,) if a.ndim > 1 else ()
    columns = (COLUMN,) if b.ndim > 1 else ()
    product = _Product(
        a=(*batch_labels(a.ndim - 2), *rows, INNER),
        b=(*batch_labels(b.ndim - 2), INNER, *columns),
        out=(*batch_labels(max(a.ndim, b.ndim) - 2), *rows, *columns),
        shape=out.shape,
        accuracy=accuracy,
        context=checked_context(out.dtype, accuracy, device),
    )
    return product.bind(a.astype(out.dtype), b.astype(out.dtype))


@dataclass(frozen=True)
class _Product:
    """The primitive's parameter: the labels of the three arrays' axes, and how to multiply."""

    a: Labels
    b: Labels
    out: Labels
    shape: tuple[int, ...]
    accuracy: Accuracy
    context: Context

    def bind(self, a: jax.Array, b: jax.Array) -> jax.Array:
        out: jax.Array = _primitive.bind(a, b, product=self)
        return out

    def compute(self, a: Any, b: Any, out: Any = None) -> NDArray[Any]:
        a, b = np.asarray(a), np.asarray(b)
        result = aligned_empty(self.shape, a.dtype) if out is None else np.asarray(out)
        labels = self.a, self.b, self.out
        contract(a, b, result, labels, accuracy=self.accuracy, context=self.context)
        return result


def _run_eagerly(a: jax.Array, b: jax.Array, *, product: _Product) -> Any:
    # Without a callback XLA compiles nothing, and an error keeps its class.
    return jax.device_put(product.compute(a, b))


def _run_in_place(a: jax.Array, b: jax.Array, *, product: _Product) -> Any:
    """On JAX's CPU backend, whose buffers the product can read and write where they are."""

    def callback(_: Any, out: Any, a: Any, b: Any) -> None:
        product.compute(a, b, out)

    return buffer_callback(callback, jax.ShapeDtypeStruct(product.shape, a.dtype))(a, b)


def _run_on_copies(a: jax.Array, b: jax.Array, *, product: _Product) -> Any:
    return jax.pure_callback(product.compute, jax.ShapeDtypeStruct(product.shape, a.dtype), a, b)


def _output_type(a: Any, b: Any, *, product: _Product) -> jax.core.ShapedArray:
    # The type below says "the same on every device", by which shard_map would sum wrong gradients.
    if _varies_between_devices(a) or _varies_between_devices(b):
        raise NotImplementedError("gemmsmith.jax.matmul needs check_vma=False in jax.shard_map")
    return jax.core.ShapedArray(product.shape, a.dtype)


def _varies_between_devices(array_type: Any) -> bool:
    if hasattr(array_type, "manual_axis_type"):
        return bool(array_type.manual_axis_type.varying)
    return bool(array_type.vma)  # its name in older versions of JAX


def _transpose(
    cotangent: Any, a: Any, b: Any, *, product: _Product
) -> tuple[jax.Array | None, jax.Array | None]:
    if isinstance(cotangent, ad.Zero):
        return None, None
    if ad.is_undefined_primal(a):
        of_a = replace(product, a=product.out, out=product.a, shape=a.aval.shape)
        return of_a.bind(cotangent, b), None
    of_b = replace(product, b=product.out, out=product.b, shape=b.aval.shape)
    return None, of_b.bind(a, cotangent)


def _batch(
    operands: Sequence[jax.Array], axes: Sequence[int | None], *, product: _Product
) -> tuple[jax.Array, int]:
    label = max(0, *product.a, *product.b, *product.out) + 1
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)

    def with_label(labels: Labels, axis: int | None) -> Labels:
        return labels if axis is None else (*labels[:axis], label, *labels[axis:])

    batched = replace(
        product,
        a=with_label(product.a, axes[0]),
        b=with_label(product.b, axes[1]),
        out=with_label(product.out, 0),
        shape=(size, *product.shape),
    )
    return batched.bind(*operands), 0


_primitive = Primitive("gemmsmith_matmul")
_primitive.def_impl(_run_eagerly)
_primitive.def_abstract_eval(_output_type)
mlir.register_lowering(_primitive, mlir.lower_fun(_run_on_copies, multiple_results=False))
mlir.register_lowering(_primitive, mlir.lower_fun(_run_in_place, multiple_results=False), "cpu")
ad.defjvp(
    _primitive,
    lambda tangent, _, b, *, product: product.bind(tangent, b),
    lambda tangent, a, _, *, product: product.bind(a, tangent),
)
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
