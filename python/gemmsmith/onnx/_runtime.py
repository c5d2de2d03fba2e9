"""The native library, and sessions that use it."""

import ctypes
import functools
from dataclasses import dataclass

import onnxruntime
from google.protobuf.message import EncodeError
from onnx import ModelProto

from .. import Accuracy, UnsupportedError
from .._installation import FOLDER
from ._files import load_outline
from ._rewrite import MIN_FLOPS, MIN_INTENSITY, Limits, Model, rewrite, rewritten

EXTERNAL_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
ALLOW_SPINNING = "session.intra_op.allow_spinning"


def library_path() -> str:
    """For `onnxruntime.SessionOptions.register_custom_ops_library`."""
    path = FOLDER / "lib" / "libgemmsmith_onnxruntime.so"
    if not path.exists():
        raise UnsupportedError(
            "this gemmsmith was built without ONNX Runtime's headers; build it again with "
            "`pip install -C cmake.define.ONNXRUNTIME_INCLUDE_DIR=FOLDER`"
        )
    return str(path)


def session(
    model: Model,
    options: onnxruntime.SessionOptions | None = None,
    *,
    device: int | str | None = None,
    accuracy: Accuracy = "full",
    min_flops: float = MIN_FLOPS,
    min_intensity: float = MIN_INTENSITY,
) -> onnxruntime.InferenceSession:
    """A session of the rewritten model. What is not a product runs on the CPU.

    Args:
        model: A ModelProto or the path of one, which may have been rewritten already.
        options: ONNX Runtime's. The library and its settings are added to them.
        device: An index, or a name such as "gpu:1". By default GEMMSMITH_DEVICE, else the best.
        accuracy: "full", "strict" or a tolerance.
        min_flops: As for `rewrite`.
        min_intensity: As for `rewrite`.
    """
    if not isinstance(device, int | str | None):
        raise TypeError(f"device must be an index or a name, not {type(device).__name__}")
    if not (options is None or isinstance(options, onnxruntime.SessionOptions)):
        raise TypeError(f"options must be onnxruntime.SessionOptions, not {type(options).__name__}")
    entries = {"gemmsmith.device": "" if device is None else device, "gemmsmith.accuracy": accuracy}
    if isinstance(model, ModelProto):
        result = rewrite(model, min_flops=min_flops, min_intensity=min_intensity)
    else:
        # ONNX Runtime reads external data itself, so that a model of any size works.
        outline, folder = load_outline(model)
        result = rewritten(outline, Limits(min_flops, min_intensity))
        entries[EXTERNAL_DATA_FOLDER] = str(folder)

    options = options or onnxruntime.SessionOptions()
    # Idle threads that spin would take the cores from those that feed the device.
    entries[ALLOW_SPINNING] = _entry(options, ALLOW_SPINNING) or 0
    for key, value in entries.items():
        if _entry(options, key) != str(value):  # ONNX Runtime warns of each that is set again
            options.add_session_config_entry(key, str(value))
    options.register_custom_ops_library(library_path())
    return onnxruntime.InferenceSession(
        _serialized(result), options, providers=["CPUExecutionProvider"]
    )


def _entry(options: onnxruntime.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def _serialized(model: ModelProto) -> bytes:
    try:
        return bytes(model.SerializeToString())
    except EncodeError as error:
        raise ValueError(
            "a model past 2 GiB must be saved with external data, and given by its path"
        ) from error


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Subtract an earlier one to see what a run did."""

    products: int  # runs of a node on a device
    uploads: int  # weights that were put on a device to stay

    def __sub__(self, earlier: "Counts") -> "Counts":
        return Counts(
            products=self.products - earlier.products, uploads=self.uploads - earlier.uploads
        )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(library_path())
    library.gemmsmith_onnxruntime_product_count.restype = ctypes.c_uint64
    library.gemmsmith_onnxruntime_upload_count.restype = ctypes.c_uint64
    return library


def counts() -> Counts:
    """What all the sessions of this process have done so far."""
    library = _library()
    return Counts(
        products=library.gemmsmith_onnxruntime_product_count(),
        uploads=library.gemmsmith_onnxruntime_upload_count(),
    )
