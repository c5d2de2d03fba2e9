"""The copies of parameters on the device."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage
from torch.nn import Parameter

import gemmsmith

from ._changes import Fingerprint, watch_optimizers
from ._dispatcher import version_counter
from ._tensors import is_dense, readable

ALWAYS_READ_BYTES = 256 << 10


class _Place(NamedTuple):
    """Where a matrix lies in its storage."""

    offset: int
    shape: torch.Size
    strides: tuple[int, ...]
    dtype: torch.dtype


class _Copy(NamedTuple):
    operand: gemmsmith.PreparedOperand
    fingerprint: Fingerprint


@dataclass(slots=True)
class _Record:
    """What is known of one storage, to which it must not refer."""

    # By the parameter's id, since those that share a storage may each have their own.
    counters: dict[int, Tensor] = field(default_factory=dict)
    versions: tuple[int, ...] = ()
    copies: dict[_Place, _Copy] = field(default_factory=dict)

    def drop_outdated_copies(self) -> None:
        versions = tuple(counter._version for counter in self.counters.values())
        if versions != self.versions:
            self.versions = versions
            self.copies.clear()


class Weights:
    """Copies belong to the storage object, never to an address.

    So tied weights and all views of a weight share theirs, and it goes when the storage does.
    """

    def __init__(self, context: gemmsmith.Context, accuracy: gemmsmith.Accuracy) -> None:
        self._context = context
        self._accuracy = accuracy
        self._records: WeakKeyDictionary[UntypedStorage, _Record] = WeakKeyDictionary()
        self._room = math.inf
        self._lock = threading.RLock()
        self.uploads = 0
        watch_optimizers()

    @property
    def nbytes(self) -> int:
        with self._lock:
            records = list(self._records.values())
            return sum(copy.operand.nbytes for each in records for copy in each.copies.values())

    def note(self, values: Iterable[object]) -> None:
        """Learns of the parameters among them. Products get views, which may not lead back."""
        for value in values:
            if type(value) is Parameter and is_dense(value):
                with self._lock:
                    self._note(value)

    def can_keep(self, operand: Tensor) -> bool:
        return (
            operand.dim() == 2
            and not (operand.is_conj() or operand.is_neg())
            and operand.untyped_storage() in self._records
        )

    def on_device(
        self, matrix: Tensor, side: Literal["left", "right"], readable_bytes: int
    ) -> gemmsmith.PreparedOperand | None:
        """A current copy, or None if there is no room. Up to `readable_bytes`, all is checked."""
        transposed = matrix.stride(0) < matrix.stride(1)
        stored = matrix.t() if transposed else matrix
        place = _Place(int(stored.storage_offset()), stored.shape, stored.stride(), stored.dtype)
        read_all = matrix.nbytes <= max(readable_bytes, ALWAYS_READ_BYTES)
        with self._lock:
            storage = matrix.untyped_storage()
            record = self._records[storage]
            record.drop_outdated_copies()
            copy = record.copies.pop(place, None)
            if copy is None or not copy.fingerprint.matches(stored, read_all=read_all):
                del copy  # makes room for its successor
                _bound_copies(record, storage.nbytes())
                if self._room < math.inf and self.nbytes + matrix.nbytes > self._room:
                    return None
                # Taken first, so that a write during the upload shows at the next use.
                fingerprint = Fingerprint.of(stored)
                if (packed := self._upload(matrix, side)) is None:
                    return None
                copy = _Copy(packed.T if transposed else packed, fingerprint)
            record.copies[place] = copy
        return copy.operand.T if transposed else copy.operand

    def give_way(self) -> bool:
        """Frees the copies, and keeps half as much from now on. False if there were none."""
        with self._lock:
            held = self.nbytes
            if held > 0:
                self.clear()
                self._room = held // 2
            return held > 0

    def clear(self) -> None:
        with self._lock:
            for record in list(self._records.values()):
                record.copies.clear()
            self._room = math.inf

    def _note(self, parameter: Tensor) -> None:
        storage = parameter.untyped_storage()
        if (record := self._records.get(storage)) is None:
            record = self._records[storage] = _Record()
        if not parameter.is_inference():  # such a one has no counter
            counter = record.counters.get(id(parameter))
            if counter is None or counter._version != parameter._version:
                record.counters[id(parameter)] = version_counter(parameter)
                record.copies.clear()

    def _upload(
        self, matrix: Tensor, side: Literal["left", "right"]
    ) -> gemmsmith.PreparedOperand | None:
        try:
            packed = gemmsmith.pack(
                readable(matrix), side, accuracy=self._accuracy, device=self._context
            )
        except gemmsmith.OutOfMemoryError:
            self._room = self.nbytes
            return None
        self.uploads += 1
        return packed


def _bound_copies(record: _Record, storage_bytes: int) -> None:
    """Ever new slices of one weight would otherwise fill the device. The longest unused go."""
    sizes = {place: place.shape.numel() * place.dtype.itemsize for place in record.copies}
    excess = sum(sizes.values()) - storage_bytes
    for place, size in sizes.items():
        if excess > 0:
            del record.copies[place]
            excess -= size
