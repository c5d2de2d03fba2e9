"""`tf.linalg.matmul` on an OpenCL device, with gradients, eagerly and in `tf.function`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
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

# AutoGraph would rewrite all that a traced function calls here, which is slow and changes nothing.
_Function = TypeVar("_Function")
_without_autograph: Callable[[_Function], _Function] = tf.autograph.experimental.do_not_convert


@_without_autograph
def matmul(
    a: Any,
    b: Any,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    accuracy: Accuracy = "full",
    device: Device = None,
) -> tf.Tensor:
    """`tf.linalg.matmul(a, b, ...)`, computed on the device.

    `accuracy` and `device` are those of `gemmsmith.matmul`, and apply to the products of the
    gradients too. A graph with this product calls back into Python, so it can be neither compiled
    by XLA nor run from a SavedModel.
    """
    a = tf.convert_to_tensor(a)
    b = tf.convert_to_tensor(b, dtype_hint=a.dtype)
    if a.dtype != b.dtype:
        raise TypeError(f"a is {a.dtype.name} but b is {b.dtype.name}; use tf.cast on one of them")
    for name, transpose, adjoint in (("a", transpose_a, adjoint_a), ("b", transpose_b, adjoint_b)):
        if transpose and adjoint:
            raise ValueError(f"transpose_{name} and adjoint_{name} exclude each other")

    product = _Product(
        a=(INNER, ROW) if transpose_a or adjoint_a else (ROW, INNER),
        b=(COLUMN, INNER) if transpose_b or adjoint_b else (INNER, COLUMN),
        out=(ROW, COLUMN),
        accuracy=accuracy,
        context=checked_context(a.dtype.as_numpy_dtype, accuracy, device),
    )
    return product.apply(tf.math.conj(a) if adjoint_a else a, tf.math.conj(b) if adjoint_b else b)


@dataclass(frozen=True)
class _Product:
    """The labels of the three arrays' last two axes, and how to multiply.

    The batch axes get theirs only when the product runs, since a graph may not know even the ranks.
    """

    a: Labels
    b: Labels
    out: Labels
    accuracy: Accuracy
    context: Context

    def apply(self, a: tf.Tensor, b: tf.Tensor, like: tf.Tensor | None = None) -> tf.Tensor:
        """The product as a differentiable op, summed to the shape of `like` if that is given."""

        def forward(a: tf.Tensor, b: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
            def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                # The gradient of tf.gather is not a tensor yet.
                upstream = tf.convert_to_tensor(upstream)
                of_a = replace(self, a=self.out, out=self.a)
                of_b = replace(self, b=self.out, out=self.b)
                return (
                    of_a.apply(upstream, tf.math.conj(b), like=a),
                    of_b.apply(tf.math.conj(a), upstream, like=b),
                )

            return self.run(a, b, like), backward

        # An operand may belong to another graph, where a higher derivative could not reach it.
        return tf.custom_gradient(forward)(tf.identity(a), tf.identity(b))

    def run(self, a: tf.Tensor, b: tf.Tensor, like: tf.Tensor | None) -> tf.Tensor:
        shape = self.shape(a.shape, b.shape) if like is None else like.shape
        if tf.executing_eagerly():
            # tf.numpy_function would copy both operands.
            return tf.convert_to_tensor(self.compute(np.asarray(a), np.asarray(b), shape))
        inputs = [_refusing_derivatives(a), _refusing_derivatives(b)]
        if like is not None:
            inputs.append(tf.shape(like, tf.int64))
        out = tf.numpy_function(self.compute, inputs, a.dtype, stateful=False, name="gemmsmith")
        out.set_shape(shape)
        return _refusing_derivatives(out)

    def compute(self, a: NDArray[Any], b: NDArray[Any], shape: Any = None) -> NDArray[Any]:
        if shape is None:
            shape = self.shape(tf.TensorShape(a.shape), tf.TensorShape(b.shape))
        out = aligned_empty([int(size) for size in shape], a.dtype)
        labels = (
            batch_labels(a.ndim - 2) + self.a,
            batch_labels(b.ndim - 2) + self.b,
            batch_labels(out.ndim - 2) + self.out,
        )
        contract(a, b, out, labels, accuracy=self.accuracy, context=self.context)
        return out

    def shape(self, a: tf.TensorShape, b: tf.TensorShape) -> tf.TensorShape:
        """As much of the product's shape as is known. Refuses operands that cannot fit."""
        for name, shape in (("a", a), ("b", b)):
            if shape.rank is not None and shape.rank < 2:
                raise ValueError(f"{name} has the shape {shape} but needs at least two axes")
        if a.rank is None or b.rank is None:
            return tf.TensorShape(None)
        left, right = dict(zip(self.a, a[-2:], strict=True)), dict(zip(self.b, b[-2:], strict=True))
        if None not in (left[INNER], right[INNER]) and left[INNER] != right[INNER]:
            raise ValueError(
                f"a {a} and b {b} do not fit: the inner sizes are {left[INNER]} and {right[INNER]}"
            )
        return tf.broadcast_static_shape(a[:-2], b[:-2]).concatenate([left[ROW], right[COLUMN]])


def _refusing_derivatives(tensor: tf.Tensor) -> tf.Tensor:
    """Where TensorFlow passes over a custom gradient, it would take the callback's to be zero."""
    return tf.raw_ops.PreventGradient(
        input=tensor,
        message="gemmsmith.tensorflow.matmul has no derivative through tf.vectorized_map (use"
        " tf.map_fn), a vectorized jacobian (pass experimental_use_pfor=False), or a"
        " ForwardAccumulator in a graph (run it eagerly)",
    )
