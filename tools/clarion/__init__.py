"""A ctypes binding of libclarion, for the project's own benchmarks and tests.

    device = clarion.Device("cpu", schedule="gpu")
    x = device.tensor(numpy.ones((2, 3), numpy.float32))
    (y,) = device.run("softmax", x, axis=0)
    print(y.numpy())

The library is the file that CLARION_LIBRARY names, or else the one in build/.
"""

from .device import Bound, Device
from .dtypes import DTYPES, Array, dtype_name
from .library import ClarionError, check, library
from .ops import Call, Expression, Op, Parameter, op_table
from .tensor import Operand, Tensor

__all__ = [
    "DTYPES",
    "Array",
    "Bound",
    "Call",
    "ClarionError",
    "Device",
    "Expression",
    "Op",
    "Operand",
    "Parameter",
    "Tensor",
    "check",
    "dtype_name",
    "library",
    "op_table",
]
