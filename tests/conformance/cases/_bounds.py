"""The documented accuracy of elementwise ops, as tolerances against PyTorch's float64."""

import numpy as np

from ..samples import COMPLEX, epsilon, widen
from ..tolerance import Tolerance

# In f64 the oracle has no digits to spare: its functions are within 1 ULP themselves.
_ORACLE_ULPS = 1


def ulps(dtype, in_f32, in_f64):
    """A function of one or two arguments."""
    if dtype in COMPLEX:
        return Tolerance(relative=8 * epsilon(dtype), signed_zeros=False)
    return Tolerance(ulps={"f32": in_f32, "f64": in_f64 + _ORACLE_ULPS}.get(dtype, 1))


def formula(dtype, scale=0.0, *, signed_zeros=True):
    """A formula of several steps. One that cancels may also be off by a little of `scale`."""
    scale = np.abs(widen(np.asarray(scale)))
    if dtype == "f64":
        return Tolerance(1, 1e-12, 2.0**-50 * scale, signed_zeros)
    return Tolerance(4 if dtype == "f32" else 1, 0, 2.0**-22 * scale, signed_zeros)
