"""The options that are words in Python and numbers in gemmsmith.h."""

import operator
from numbers import Real
from typing import Literal, TypeAlias, get_args

Accuracy: TypeAlias = Literal["full", "strict"] | float
Activation: TypeAlias = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"]
# In the order of gemmsmith.h.
Algorithm: TypeAlias = Literal["auto", "classical", "strassen", "low-rank", "sparse"]
Side: TypeAlias = Literal["left", "right"]

# A tolerance, or else whether it is strict.
RawAccuracy: TypeAlias = tuple[float | None, bool]
FULL: RawAccuracy = (None, False)
STRICT: RawAccuracy = (None, True)

_ACTIVATIONS = (None, *get_args(Activation))
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
_MOST_LEVELS = 5


def raw_accuracy(accuracy: Accuracy) -> RawAccuracy:
    if accuracy in ("full", "strict"):
        return FULL if accuracy == "full" else STRICT
    if not isinstance(accuracy, Real) or not 0 < float(accuracy) < 1:
        raise ValueError(
            f'accuracy is {accuracy!r}, but must be "full", "strict" or a number between 0 and 1'
        )
    return float(accuracy), False


def raw_activation(activation: Activation | None) -> int:
    if activation not in _ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}, but must be one of {_ACTIVATIONS}")
    return _ACTIVATIONS.index(activation)


def raw_algorithm(algorithm: Algorithm) -> int:
    if algorithm not in ALGORITHMS:
        raise ValueError(f"algorithm is {algorithm!r}, but must be one of {ALGORITHMS}")
    return ALGORITHMS.index(algorithm)


def raw_levels(levels: int | None) -> int:
    if levels is not None and not 1 <= operator.index(levels) <= _MOST_LEVELS:
        raise ValueError(f"levels is {levels}, but must be from 1 to {_MOST_LEVELS}")
    return 0 if levels is None else operator.index(levels)


def raw_side(side: Side) -> int:
    if side not in ("left", "right"):
        raise ValueError(f'side is {side!r}, but must be "left" or "right"')
    return 1 if side == "left" else 2
