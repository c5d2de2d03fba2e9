"""Turns MatMul and Gemm nodes, with what follows them, into gemmsmith.Product nodes."""

import math
import os
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import onnx
import onnx.inliner
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from ._activations import find_activation
from ._files import load_outline
from ._graph import (
    REAL_TYPES,
    Scope,
    Shape,
    Value,
    attributes_of,
    kind_of,
    subgraphs_of,
    with_inferred_types,
)

Model = ModelProto | str | os.PathLike[str]

DOMAIN = "gemmsmith"
DOMAIN_VERSION = 1
PRODUCTS = ("MatMul", "Gemm")
GEMM_ATTRIBUTES = {"alpha", "beta", "transA", "transB"}
MIN_FLOPS = 2**25
MIN_INTENSITY = 128

# Nodes that add a bias and apply an activation.
BIASED = {"com.microsoft.BiasGelu": "gelu", "com.microsoft.FastGelu": "gelu_tanh"}


def rewrite(
    model: Model, *, min_flops: float = MIN_FLOPS, min_intensity: float = MIN_INTENSITY
) -> ModelProto:
    """A copy of the model whose matrix products run on the device, with bias and activation fused.

    ONNX Runtime runs it once `library_path()` is registered, which `session` does.

    Args:
        model: A ModelProto, which is left as it is, or the path of one.
        min_flops: A product that is known to take fewer operations stays on the host.
        min_intensity: So does one with fewer operations for each element that travels. A product
            without a weight, as in attention, counts as 0 unless m, n and k are known.
    """
    if isinstance(model, ModelProto):
        copy = ModelProto()
        copy.CopyFrom(model)
    else:
        copy, folder = load_outline(model)
        onnx.load_external_data_for_model(copy, str(folder))
    return rewritten(copy, Limits(min_flops, min_intensity))


@dataclass(frozen=True)
class Limits:
    min_flops: float
    min_intensity: float

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not limit >= 0:
                raise ValueError(f"{name} is {limit} but must be zero or more")


def rewritten(model: ModelProto, limits: Limits) -> ModelProto:
    """It may change `model`."""
    if not model.HasField("graph"):
        raise ValueError("the model is empty: it has no graph")
    for opset in model.opset_import:
        if opset.domain == DOMAIN and opset.version != DOMAIN_VERSION:
            raise ValueError(
                f"the model uses version {opset.version} of the domain {DOMAIN}, "
                f"but this release has version {DOMAIN_VERSION}"
            )
    if any(kind_of(node) in PRODUCTS for function in model.functions for node in function.node):
        model = onnx.inliner.inline_local_functions(model)

    # Before version 4 every initializer had to be an input too, so that meant nothing.
    typed = with_inferred_types(model)
    scope = Scope(model.graph, typed, None, overridable=model.ir_version >= 4)
    changed = _rewrite_graph(model.graph, typed, scope, limits)
    if changed and all(opset.domain != DOMAIN for opset in model.opset_import):
        model.opset_import.add(domain=DOMAIN, version=DOMAIN_VERSION)
    return model


@dataclass
class Fusion:
    """A Product node in the making, and the nodes that it stands for."""

    name: str
    element_type: int
    inputs: list[str]
    output: str
    attributes: dict[str, Any]
    last_sizes: Shape  # of the result's axes, as far back as they are known
    nodes: set[int] = field(default_factory=set)


def _rewrite_graph(graph: GraphProto, typed: GraphProto, scope: Scope, limits: Limits) -> bool:
    changed = False
    replaced: set[int] = set()
    fusions = []
    for index, (node, twin) in enumerate(zip(scope.nodes, typed.node, strict=True)):
        for inner, inner_twin in zip(subgraphs_of(node), subgraphs_of(twin), strict=True):
            inner_scope = Scope(inner, inner_twin, scope, overridable=True)
            changed |= _rewrite_graph(inner, inner_twin, inner_scope, limits)
        if fusion := _product_at(scope, index, limits):
            _take_bias(fusion, scope, replaced)
            _take_activation(fusion, scope)
            replaced |= fusion.nodes
            fusions.append(fusion)
    if fusions:
        _replace(graph, scope, fusions)
    return changed or bool(fusions)


def _product_at(scope: Scope, index: int, limits: Limits) -> Fusion | None:
    node = scope.nodes[index]
    if kind_of(node) not in PRODUCTS or len(node.input) < 2 or len(node.output) != 1:
        return None
    a, b, y = scope[node.input[0]], scope[node.input[1]], scope[node.output[0]]
    element_type = a.element_type or b.element_type or y.element_type
    if element_type not in REAL_TYPES or a.is_quantized or b.is_quantized:
        return None

    given = attributes_of(node)
    attributes = {key: value for key, value in given.items() if key in GEMM_ATTRIBUTES}
    left = _as_matrices(a, is_left=True, transposed=bool(given.get("transA")))
    right = _as_matrices(b, is_left=False, transposed=bool(given.get("transB")))
    if not _is_worth_sending(a, b, left, right, limits):
        return None

    # ONNX Runtime does not tell a node that a value of an enclosing graph is constant.
    for key, name in zip(("constantA", "constantB"), node.input, strict=False):
        if scope[name].is_constant and name not in scope.local:
            attributes[key] = 1

    last_sizes = y.shape
    if last_sizes is None:
        last_sizes = right[-1:] if len(b.shape or ()) > 1 else ()
    inputs = [name for name in node.input if name]
    return Fusion(node.name, element_type, inputs, node.output[0], attributes, last_sizes, {index})


def _as_matrices(operand: Value, is_left: bool, transposed: bool) -> Shape:
    """Its batch axes, rows and columns."""
    shape = operand.shape or (None, None, None)
    if len(shape) == 1:
        return (1, *shape) if is_left else (*shape, 1)
    return (*shape[:-2], shape[-1], shape[-2]) if transposed else shape


def _is_worth_sending(a: Value, b: Value, left: Shape, right: Shape, limits: Limits) -> bool:
    if a.is_constant and b.is_constant:
        return False  # ONNX Runtime computes it once, as it loads the model
    m, n, k = left[-2], right[-1], right[-2] if left[-1] is None else left[-1]
    if _intensity(a, b, m, n, k) < limits.min_intensity:
        return False
    pairs = zip_longest(reversed(left[:-2]), reversed(right[:-2]), fillvalue=1)
    sizes = [m, n, k, *(q if p == 1 else p for p, q in pairs)]
    known = [size for size in sizes if size is not None]
    return len(known) < len(sizes) or 2 * math.prod(known) >= limits.min_flops


def _intensity(a: Value, b: Value, m: int | None, n: int | None, k: int | None) -> float:
    """Operations for each element that travels, which a weight does not."""
    if 0 in (m, n, k) or (None in (m, n, k) and not (a.is_weight or b.is_weight)):
        return 0
    # An element of the result takes part in k multiply-adds, one of A in n, and one of B in m.
    uses = (k, None if a.is_weight else n, None if b.is_weight else m)
    elements = sum(1 / each for each in uses if each)
    return 2 / elements if elements else math.inf


def _take_bias(fusion: Fusion, scope: Scope, replaced: set[int]) -> None:
    readers = scope.readers(fusion.output)
    if len(fusion.inputs) > 2 or len(readers) != 1 or readers[0] in replaced:
        return
    node = scope.nodes[readers[0]]
    others = [name for name in node.input if name != fusion.output]
    if kind_of(node) not in ("Add", *BIASED) or len(node.input) != 2 or len(others) != 1:
        return
    if not scope.is_read_only_by(fusion.output, set(readers)):
        return
    if _is_bias(scope[others[0]].shape, fusion.last_sizes):
        fusion.inputs += others
        fusion.output = node.output[0]
        fusion.nodes.update(readers)
        fusion.attributes.pop("beta", None)
        if activation := BIASED.get(kind_of(node)):
            fusion.attributes["activation"] = activation


def _is_bias(shape: Shape | None, last_sizes: Shape) -> bool:
    """It must not enlarge the result. A whole tensor, such as a residual, is not worth sending."""
    if shape is None or None in shape or len(shape) > len(last_sizes):
        return False
    pairs = zip(reversed(shape), reversed(last_sizes), strict=False)
    return sum(size != 1 for size in shape) <= 1 and all(p in (1, q) for p, q in pairs)


def _take_activation(fusion: Fusion, scope: Scope) -> None:
    if "activation" in fusion.attributes:
        return
    if found := find_activation(scope, fusion.output, fusion.element_type, len(fusion.last_sizes)):
        fusion.attributes["activation"] = found.name
        fusion.output = found.output
        fusion.nodes |= found.nodes


def _replace(graph: GraphProto, scope: Scope, fusions: list[Fusion]) -> None:
    gone = {index for fusion in fusions for index in fusion.nodes}
    # In the place of its last node, where its bias is sure to exist.
    made = {max(fusion.nodes): _node_of(fusion) for fusion in fusions}
    inner_values = {scope.nodes[index].output[0] for index in gone} - {
        each.output for each in fusions
    }

    # The numbers in an activation's formula, for whose neglect ONNX Runtime would warn.
    still_read = {name for node in made.values() for name in node.input}
    still_read.update(each.name for each in graph.input)
    once_read = {name for index in gone for name in scope.nodes[index].input}
    unused = {name for name in once_read - still_read if scope.is_read_only_by(name, gone)}

    def stays(index: int, node: NodeProto) -> bool:
        return index not in gone and not (kind_of(node) == "Constant" and node.output[0] in unused)

    nodes = [
        made.get(index, node)
        for index, node in enumerate(scope.nodes)
        if index in made or stays(index, node)
    ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    _remove(graph.initializer, unused)
    _remove(graph.value_info, inner_values | unused)

    # ONNX's shape inference does not know the operator, and would stop at it.
    described = {each.name for each in (*graph.value_info, *graph.output)}
    graph.value_info.extend(
        helper.make_tensor_value_info(each.output, each.element_type, scope[each.output].shape)
        for each in fusions
        if each.output not in described
    )


def _node_of(fusion: Fusion) -> NodeProto:
    kind = "HalfProduct" if fusion.element_type == TensorProto.FLOAT16 else "Product"
    return helper.make_node(
        kind, fusion.inputs, [fusion.output], fusion.name, domain=DOMAIN, **fusion.attributes
    )


def _remove(entries: Any, names: set[str]) -> None:
    for index in reversed(range(len(entries))):
        if entries[index].name in names:
            del entries[index]
