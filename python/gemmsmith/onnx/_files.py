"""Reads a model, and finds its external data."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from ._graph import subgraphs_of


def load_outline(path: str | os.PathLike[str]) -> tuple[ModelProto, Path]:
    """The model without its external data, and the folder from which that data's paths start."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"the model must be a path or an onnx.ModelProto, not {type(path).__name__}"
        )
    path = Path(path)
    try:
        model = onnx.load(path, load_external_data=False)
    except DecodeError as error:
        raise ValueError(f"{path} is not an ONNX model, or is cut short") from error
    if path.is_symlink() and _follow_links(model, path.parent, path.resolve().parent):
        return model, path.resolve().parent
    return model, path.absolute().parent


def _follow_links(model: ModelProto, links: Path, files: Path) -> bool:
    """Download caches link a model and its data into one folder of files.

    ONNX Runtime accepts that of a model's path, but it will be given bytes and a single folder.
    """
    tensors = [*_tensors_of(model.graph)]
    tensors += _tensors_in(node for function in model.functions for node in function.node)
    entries = [entry for each in tensors for entry in each.external_data if entry.key == "location"]
    targets = [(links / entry.value).resolve() for entry in entries]
    if not all(target.is_relative_to(files) for target in targets):
        return False
    for entry, target in zip(entries, targets, strict=True):
        entry.value = str(target.relative_to(files))
    return True


def _tensors_of(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from _tensors_in(graph.node)


def _tensors_in(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
    for node in nodes:
        yield from (each.t for each in node.attribute if each.HasField("t"))
        for graph in subgraphs_of(node):
            yield from _tensors_of(graph)
