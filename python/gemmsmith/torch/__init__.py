"""PyTorch's products on an OpenCL device: an operator, and a way to move those of a whole model."""

from .. import _names
from ._acceleration import Acceleration, accelerate
from ._offload import Counts
from ._operator import linear, matmul

__all__ = ["Acceleration", "Counts", "accelerate", "linear", "matmul"]
_names.adopt_classes(globals())
