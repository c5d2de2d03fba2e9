"""Runs the matrix products of ONNX models on the device, inside ONNX Runtime.

session = gemmsmith.onnx.session("model.onnx")    # an onnxruntime.InferenceSession
"""

try:
    import onnx  # noqa: F401
    import onnxruntime  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        f"gemmsmith.onnx needs {error.name}: pip install 'gemmsmith[onnx]'", name=error.name
    ) from error

from .. import _names
from ._rewrite import rewrite
from ._runtime import Counts, counts, library_path, session

__all__ = ["Counts", "counts", "library_path", "rewrite", "session"]
_names.adopt_classes(globals())
