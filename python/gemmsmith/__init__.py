"""Fast matrix multiplication on any OpenCL device.

    c = gemmsmith.matmul(a, b)

The modules `torch`, `jax`, `tensorflow` and `onnx` serve those frameworks. Import them by name.
"""

from . import _names, _native, search
from ._array import DeviceArray, to_device
from ._commands import bench, devices, explain, tune
from ._context import Context, Device, MemoryUse, get_context
from ._errors import (
    DeviceError,
    Error,
    ForkError,
    NoDeviceError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._matmul import matmul
from ._options import Accuracy, Activation, Algorithm
from ._prepared import PreparedOperand, compress, factor, pack
from ._reports import Candidate, DeviceInfo, Explanation, Measurement, Tuning
from ._result import Result, last_result

__version__: str = _native.version

__all__ = [
    "Accuracy",
    "Activation",
    "Algorithm",
    "Candidate",
    "Context",
    "Device",
    "DeviceArray",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Explanation",
    "ForkError",
    "Measurement",
    "MemoryUse",
    "NoDeviceError",
    "OutOfMemoryError",
    "PreparedOperand",
    "Result",
    "Tuning",
    "UnsupportedError",
    "bench",
    "compress",
    "devices",
    "explain",
    "factor",
    "get_context",
    "last_result",
    "matmul",
    "pack",
    "search",
    "to_device",
    "tune",
]

_names.adopt_classes(globals())
