"""What is known of a model's values before it runs, and who uses them."""

import math
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

Shape = tuple[int | None, ...]

REAL_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)

# What exporters leave between a weight and its product, and ONNX Runtime folds. DequantizeLinear is
# not here, since ONNX Runtime makes an integer product of what follows it.
FOLDED = {
    *("Identity", "Cast", "CastLike", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze"),
    *("Concat", "Slice", "Split", "Gather", "Expand", "Tile", "ConstantOfShape"),
    *("Add", "Sub", "Mul", "Div", "Neg", "Pow", "Sqrt", "MatMul"),
}

# Shape inference reads the elements of shapes and indices, which are never longer.
SMALL_TENSOR = 256


@dataclass(frozen=True)
class Value:
    element_type: int = TensorProto.UNDEFINED
    shape: Shape | None = None
    is_weight: bool = False  # it comes from the model's own tensors alone
    is_constant: bool = False  # and no caller can override any of those
    is_quantized: bool = False
    scalar: float | None = None  # the only element of a constant


def kind_of(node: NodeProto) -> str:
    """As in "MatMul" or "com.microsoft.Gelu"."""
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def subgraphs_of(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def names_read_by(node: NodeProto) -> set[str]:
    names = set(node.input)
    for graph in subgraphs_of(node):
        names.update((output.name for output in graph.output), *map(names_read_by, graph.node))
    return names - {""}


def with_inferred_types(model: ModelProto) -> GraphProto:
    """The model's graph without its weights, which may be past protobuf's limit of 2 GiB."""
    graph = model.graph
    hollow = GraphProto(
        node=graph.node,
        input=graph.input,
        output=graph.output,
        value_info=graph.value_info,
        initializer=[
            tensor
            if math.prod(tensor.dims) <= SMALL_TENSOR
            else TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
            for tensor in graph.initializer
        ],
    )
    outline = ModelProto(
        ir_version=model.ir_version,
        opset_import=model.opset_import,
        functions=model.functions,
        graph=hollow,
    )
    try:
        return onnx.shape_inference.infer_shapes(outline, data_prop=True).graph
    except onnx.shape_inference.InferenceError:
        return hollow  # ONNX Runtime is more lenient, and has its own say


def _declared(declaration: TypeProto) -> Value:
    tensor = declaration.tensor_type
    shape = tuple(
        size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else None
        for size in tensor.shape.dim
    )
    return Value(tensor.elem_type, shape if tensor.HasField("shape") else None)


def _stored(tensor: TensorProto) -> Value:
    is_scalar = (
        math.prod(tensor.dims) == 1
        and tensor.data_location != TensorProto.EXTERNAL
        and tensor.data_type
        not in (TensorProto.STRING, TensorProto.COMPLEX64, TensorProto.COMPLEX128)
    )
    scalar = float(numpy_helper.to_array(tensor).item()) if is_scalar else None
    return Value(
        tensor.data_type, tuple(tensor.dims), is_weight=True, is_constant=True, scalar=scalar
    )


class Scope:
    """One graph. Nodes go by their index in it, and `typed` is its twin from shape inference."""

    def __init__(
        self, graph: GraphProto, typed: GraphProto, outer: "Scope | None", overridable: bool
    ) -> None:
        self.nodes = list(graph.node)
        self.local: dict[str, Value] = {}
        self._values: ChainMap[str, Value] = ChainMap(
            self.local, *outer._values.maps if outer else ()
        )
        self._outputs = {output.name for output in graph.output}
        self._readers: defaultdict[str, list[int]] = defaultdict(list)

        declared = {each.name: _declared(each.type) for each in (*typed.value_info, *typed.output)}
        self.local |= {each.name: _declared(each.type) for each in typed.input}
        for tensor in graph.initializer:
            if overridable and tensor.name in self.local:
                self.local[tensor.name] = replace(self.local[tensor.name], is_weight=True)
            else:
                self.local[tensor.name] = _stored(tensor)
        for index, node in enumerate(self.nodes):
            for name in names_read_by(node):
                self._readers[name].append(index)
            for name in filter(None, node.output):
                self.local[name] = self._computed(node, declared.get(name, Value()))

    def __getitem__(self, name: str) -> Value:
        return self._values.get(name, Value())

    def readers(self, name: str) -> list[int]:
        """With the nodes whose subgraphs read it."""
        return self._readers.get(name, [])

    def is_read_only_by(self, name: str, nodes: Set[int]) -> bool:
        return name not in self._outputs and all(each in nodes for each in self.readers(name))

    def _computed(self, node: NodeProto, value: Value) -> Value:
        kind = kind_of(node)
        if kind == "Constant":
            attributes = attributes_of(node)
            if "value" in attributes:
                return _stored(attributes["value"])
            scalar = attributes.get("value_float", attributes.get("value_int"))
            return replace(value, is_weight=True, is_constant=True, scalar=scalar)
        names = node.input[:1] if kind == "CastLike" else node.input
        inputs = [self[name] for name in names if name]
        if kind not in FOLDED or not inputs:
            return replace(value, is_quantized=node.op_type == "DequantizeLinear")
        return replace(
            value,
            is_weight=all(each.is_weight for each in inputs),
            is_constant=all(each.is_constant for each in inputs),
            is_quantized=kind in ("Identity", "Transpose", "Reshape") and inputs[0].is_quantized,
            scalar=_folded_scalar(kind, inputs[0].scalar, value.element_type),
        )


def _folded_scalar(kind: str, x: float | None, element_type: int) -> float | None:
    if x is None or element_type not in REAL_TYPES:
        return None
    if kind == "Sqrt" and x >= 0:
        x = math.sqrt(x)
    elif kind not in ("Identity", "Cast", "CastLike"):
        return None
    with np.errstate(over="ignore"):
        return float(np.array(x).astype(helper.tensor_dtype_to_np_dtype(element_type)))
