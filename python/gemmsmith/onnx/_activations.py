"""Finds the activation that follows a value, as one node or as the arithmetic that spells it out.

Exporters order and group the same formula in many ways. So the nodes are not matched to patterns,
but evaluated: each value is a polynomial in x and in one gate g = f(polynomial in x).
"""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from itertools import product

from onnx import NodeProto, TensorProto

from ._graph import Scope, attributes_of, kind_of

# From the powers of x and of g to the coefficient.
Polynomial = dict[tuple[int, int], float]
X: Polynomial = {(1, 0): 1}
G: Polynomial = {(0, 1): 1}
HALF_X_TIMES_ONE_PLUS_G: Polynomial = {(1, 0): 0.5, (1, 1): 0.5}
TANH_SCALE = math.sqrt(2 / math.pi)

# The activation, its polynomial, the gate's function and the gate's argument.
FORMULAS: list[tuple[str, Polynomial, str, Polynomial]] = [
    *((name, G, name, X) for name in ("relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh")),
    ("silu", {(1, 1): 1}, "sigmoid", X),
    ("gelu", HALF_X_TIMES_ONE_PLUS_G, "erf", {(1, 0): math.sqrt(0.5)}),
    ("gelu", {(1, 0): 0.5, (1, 1): -0.5}, "erf", {(1, 0): -math.sqrt(0.5)}),  # by way of erfc
    (
        "gelu_tanh",
        HALF_X_TIMES_ONE_PLUS_G,
        "tanh",
        {(1, 0): TANH_SCALE, (3, 0): TANH_SCALE * 0.044715},
    ),
]

GATES = {
    "Relu": "relu",
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
    "Erf": "erf",
    "com.microsoft.Gelu": "gelu",
    "com.microsoft.FastGelu": "gelu_tanh",
}

# How far a coefficient may be from the formula's, relatively: a few roundings.
TOLERANCES: dict[int, float] = {
    TensorProto.DOUBLE: 1e-15,
    TensorProto.FLOAT: 5e-7,
    TensorProto.FLOAT16: 2e-3,
    TensorProto.BFLOAT16: 1e-2,
}
MOST_NODES = 16
HIGHEST_POWER = 3


@dataclass(frozen=True)
class Activation:
    name: str
    nodes: frozenset[int]
    output: str


def find_activation(scope: Scope, x: str, element_type: int, least_rank: int) -> Activation | None:
    """One of whose values only the last, and not x, is needed by anything else."""
    known = {x: X}
    ancestors: dict[str, frozenset[int]] = {x: frozenset()}
    gate: tuple[str, Polynomial] | None = None

    def operand(name: str) -> Polynomial | None:
        value = scope[name]
        if value.scalar is None or value.shape is None or len(value.shape) > least_rank:
            return known.get(name)
        return {(0, 0): value.scalar}

    waiting = list(scope.readers(x))
    for _ in range(2 * MOST_NODES):  # a node comes up once for each operand
        if not waiting:
            break
        index = heapq.heappop(waiting)
        node = scope.nodes[index]
        operands = [each for each in map(operand, node.input) if each is not None]
        if not operands or len(operands) < len(node.input) or known.keys() & set(node.output):
            continue
        if gate is None and len(operands) == 1 and (function := _gate_of(node)):
            gate, value = (function, operands[0]), G
        elif (result := _evaluate(kind_of(node), operands)) is not None:
            value = result
        else:
            continue

        y = node.output[0]
        known[y] = value
        nodes = ancestors[y] = frozenset({index}).union(
            *(ancestors.get(each, ()) for each in node.input)
        )
        inner = [x, *(scope.nodes[each].output[0] for each in nodes - {index})]
        name = gate and _name_of(value, *gate, TOLERANCES[element_type])
        if name and all(scope.is_read_only_by(each, nodes) for each in inner):
            return Activation(name, nodes, y)
        for reader in scope.readers(y):
            heapq.heappush(waiting, reader)
    return None


def _gate_of(node: NodeProto) -> str | None:
    kind, attributes = kind_of(node), attributes_of(node)
    if kind == "Gelu":
        return {b"none": "gelu", b"tanh": "gelu_tanh"}.get(attributes.get("approximate", b"none"))
    default_alpha = {"Swish": 1, "com.microsoft.QuickGelu": 1.702}
    if kind in default_alpha:
        return "silu" if attributes.get("alpha", default_alpha[kind]) == 1 else None
    return GATES.get(kind)


def _evaluate(kind: str, operands: list[Polynomial]) -> Polynomial | None:
    first, last = operands[0], operands[-1]
    number = last.get((0, 0)) if len(last) == 1 else None
    if kind in ("Add", "Sum", "Identity"):
        result = reduce(_plus, operands)
    elif kind == "Mul":
        result = _times(first, last)
    elif kind == "Neg":
        result = _times(first, {(0, 0): -1})
    elif kind == "Sub":
        result = _plus(first, _times(last, {(0, 0): -1}))
    elif kind == "Div" and number:
        result = _times(first, {(0, 0): 1 / number})
    elif kind == "Pow" and number in (2, 3):
        result = reduce(_times, [first] * int(number))
    else:
        return None
    return result if max(map(max, result)) <= HIGHEST_POWER else None


def _plus(a: Polynomial, b: Polynomial) -> Polynomial:
    return {powers: a.get(powers, 0) + b.get(powers, 0) for powers in a.keys() | b.keys()}


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    result: Polynomial = defaultdict(float)
    for (a_x, a_g), (b_x, b_g) in product(a, b):
        result[a_x + b_x, a_g + b_g] += a[a_x, a_g] * b[b_x, b_g]
    return dict(result)


def _name_of(
    value: Polynomial, function: str, argument: Polynomial, tolerance: float
) -> str | None:
    def same(a: Polynomial, b: Polynomial) -> bool:
        return a.keys() == b.keys() and all(math.isclose(a[p], b[p], rel_tol=tolerance) for p in a)

    for name, polynomial, its_function, its_argument in FORMULAS:
        if function == its_function and same(value, polynomial) and same(argument, its_argument):
            return name
    return None
