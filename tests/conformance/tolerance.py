"""How near a result must be to the oracle's."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from .samples import widen


@dataclass(frozen=True)
class Tolerance:
    """The default is exactness. An error may reach the sum of the three bounds.

    NaN must meet NaN, and an infinity the same infinity. `relative` and `absolute` may be arrays
    of the result's shape. A complex error is measured by its modulus. Integers are always exact.
    """

    ulps: float = 0  # Of the result's dtype.
    relative: float | np.ndarray = 0
    absolute: float | np.ndarray = 0
    signed_zeros: bool = True  # Where both are zero, their signs must agree.

    def accepts(self, got, want):
        """A bool for each element."""
        if got.dtype.kind in "biu":
            return got == want
        limits = ml_dtypes.finfo(got.dtype)
        with np.errstate(all="ignore"):
            rounded, got, want = widen(want.astype(got.dtype)), widen(got), widen(want)
            size = np.abs(want)
            bound = self.ulps * _ulp(size, limits) + self.relative * size + self.absolute
            near = np.isfinite(want) & np.isfinite(got) & (np.abs(got - want) <= bound)
        overflows = np.isinf(rounded) & (got == rounded)
        good = near | overflows | _each_part(_same, got, want)
        return good & _each_part(_zeros_agree, got, want) if self.signed_zeros else good


EXACT = Tolerance()


def rounded(*, relative=0, absolute=0):
    """A bound on the computation, and then the rounding of its result."""
    return Tolerance(ulps=0.5, relative=relative, absolute=absolute, signed_zeros=False)


def _ulp(size, limits):
    _, exponent = np.frexp(np.maximum(size, float(limits.smallest_normal)))
    return np.ldexp(float(limits.eps), exponent - 1)


def _each_part(test, got, want):
    return test(got.real, want.real) & test(got.imag, want.imag)


def _same(got, want):
    return (got == want) | (np.isnan(got) & np.isnan(want))


def _zeros_agree(got, want):
    return (got != 0) | (want != 0) | (np.signbit(got) == np.signbit(want))
