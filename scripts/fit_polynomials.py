#!/usr/bin/env python3
"""Derive the polynomial coefficients in cl/math/real/. Needs NumPy, SciPy and mpmath.

Each table minimises the greatest weighted error on its interval. Coefficients are rounded one at
a time, the lowest power first, and the others are fitted again to make up for the rounding.
"""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

SOURCES = Path(__file__).resolve().parent.parent / "cl" / "math" / "real"
GRID_POINTS = 600
mp.mp.dps = 50

Function = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Fit:
    """A polynomial P of `terms` terms that minimises max |weight (target - P)| on `interval`."""

    table: str
    terms: int
    interval: tuple[float, float]
    target: Function
    weight: Function
    precision: int = 24


def normal_tail(a: mp.mpf) -> mp.mpf:
    return mp.ncdf(-a)


def asin_remainder(z: mp.mpf) -> mp.mpf:
    return (mp.asin(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def erfc_factor(u: mp.mpf) -> mp.mpf:
    a = 2 * u / (1 - u)
    return mp.erfc(a) * mp.exp(a**2) / (1 - u)


def odd_series_weight(function: Function) -> Function:
    """The relative error of function(x) = x + x z P(z), with z = x^2, for a unit error in P."""
    return lambda z: z * mp.sqrt(z) / function(mp.sqrt(z))


HALF_LN2 = 0.3466

FITS = [
    Fit(
        "EXP_TERMS",
        5,
        (-HALF_LN2, HALF_LN2),
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
    ),
    Fit("EXP2_TERMS", 5, (-0.5, 0.5), lambda r: (2**r - 1) / r, lambda r: r / 2**r),
    Fit(
        "LOG_TERMS",
        8,
        (0.5**0.5 - 1, 2**0.5 - 1),
        lambda r: (mp.log1p(r) - r) / r**2,
        lambda r: r**2 / mp.log1p(r),
    ),
    Fit(
        "SOFTPLUS_TERMS",
        8,
        (0, 1),
        lambda e: (mp.log1p(e) - e) / e**2,
        lambda e: e**2 / mp.log1p(e),
    ),
    Fit(
        "ERF_TERMS",
        8,
        (0, 4),
        lambda a: mp.log(mp.erfc(a)) / a + 1,
        lambda a: a * mp.erfc(a) / mp.erf(a),
    ),
    Fit(
        "ERFC_TERMS", 9, (0, 0.84), lambda u: (erfc_factor(u) - 1) / u, lambda u: u / erfc_factor(u)
    ),
    Fit(
        "GELU_TERMS",
        8,
        (0, 6),
        lambda a: (mp.log(normal_tail(a), 2) + 1) / a,
        lambda a: mp.ln2 * a * normal_tail(a) * max(a, 1),
    ),
    Fit(
        "GELU_SLOPE_TERMS",
        11,
        (0, 6),
        lambda a: ((normal_tail(a) - a * mp.npdf(a)) * mp.exp(a**2 / 2) - 0.5) / a,
        lambda a: a * mp.exp(-(a**2) / 2),
    ),
    Fit(
        "ATAN_TERMS",
        8,
        (0, 1),
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        odd_series_weight(mp.atan),
    ),
    Fit(
        "SINH_TERMS",
        3,
        (0, 1),
        lambda z: (mp.sinh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        odd_series_weight(mp.sinh),
    ),
    Fit("ASIN_TERMS_f32", 5, (0, 0.25), asin_remainder, odd_series_weight(mp.asin)),
    Fit("ASIN_TERMS_f64", 12, (0, 0.25), asin_remainder, odd_series_weight(mp.asin), 53),
]


def minimax(basis: NDArray[np.float64], errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """The c that minimises max |errors - basis c|, by linear programming."""
    orthonormal, triangle = np.linalg.qr(basis)
    size = np.abs(errors).max()
    bound = -np.ones((len(errors), 1))
    solution = linprog(
        c=[0] * basis.shape[1] + [1],
        A_ub=np.block([[orthonormal, bound], [-orthonormal, bound]]),
        b_ub=np.concatenate([errors, -errors]) / size,
        bounds=(None, None),
    )
    if not solution.success:
        raise ArithmeticError(solution.message)
    return np.asarray(np.linalg.solve(triangle, solution.x[:-1]) * size, dtype=np.float64)


def derive(fit: Fit) -> tuple[list[float], float]:
    """The rounded coefficients, lowest power first, and their greatest weighted error."""
    low, high = fit.interval
    angles = (np.arange(GRID_POINTS) + 0.5) * np.pi / GRID_POINTS
    grid = low + (high - low) * (1 - np.cos(angles)) / 2
    points = [(x, fit.target(x), fit.weight(x)) for x in map(mp.mpf, grid)]
    basis = np.array([[float(w * x**k) for k in range(fit.terms)] for x, _, w in points])
    terms = [mp.mpf(0)] * fit.terms

    def errors() -> NDArray[np.float64]:
        return np.array([float(w * (y - mp.polyval(terms[::-1], x))) for x, y, w in points])

    def refit(first: int) -> None:
        for k, change in enumerate(minimax(basis[:, first:], errors()), first):
            terms[k] += float(change)

    # The solver is good to about seven digits, so each round corrects the one before.
    refit(0)
    refit(0)
    for k in range(fit.terms):
        refit(k)
        with mp.workprec(fit.precision):
            terms[k] = +terms[k]
    return [float(term) for term in terms], float(np.abs(errors()).max())


def literals(fit: Fit, terms: list[float]) -> list[str]:
    suffix = "f" if fit.precision == 24 else ""
    return [re.sub(r"\.?0*p", "p", term.hex()) + suffix for term in terms]


def literals_in_source(table: str) -> list[str]:
    for path in sorted(SOURCES.glob("*.cl")):
        if match := re.search(rf"#define {table} (.*)", path.read_text().replace("\\\n", "")):
            return match[1].replace(",", " ").split()
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="the tables to derive (default: all)")
    parser.add_argument("--check", action="store_true", help="fail if the sources differ")
    arguments = parser.parse_args()
    fits = {fit.table: fit for fit in FITS}
    if unknown := set(arguments.tables) - set(fits):
        parser.error(f"no table {min(unknown)}; there are {', '.join(fits)}")

    status = 0
    for table in arguments.tables or fits:
        terms, error = derive(fits[table])
        derived = literals(fits[table], terms)
        print(f"#define {table} {', '.join(derived)} /* error {error:.2g} */")
        if arguments.check and derived != literals_in_source(table):
            print(f"{table} differs in {SOURCES}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
