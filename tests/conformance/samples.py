"""Inputs: seeded, and with the values at which implementations tend to part."""

import math

import ml_dtypes
import numpy as np

from tools.clarion import DTYPES

INTS = ("u8", "i8", "i16", "i32", "i64")
FLOATS = ("f16", "bf16", "f32", "f64")
COMPLEX = ("c64", "c128")
ALL = tuple(DTYPES)


def array(values, dtype="f32"):
    with np.errstate(over="ignore"):
        return np.array(values).astype(DTYPES[dtype])


def epsilon(dtype):
    """That of the type in which ops on `dtype` compute."""
    return 2.0**-52 if dtype in ("f64", "c128") else 2.0**-23


def random(shape, dtype="f32", *, seed=0, scale=1.0, mean=0.0):
    """Normal floats and complex numbers; integers over their whole range; fair bools."""
    generator = np.random.default_rng(seed)
    if dtype == "bool":
        return array(generator.integers(2, size=shape), dtype)
    if dtype in INTS:
        limits = np.iinfo(DTYPES[dtype])
        return array(generator.integers(limits.min, limits.max, shape, endpoint=True), dtype)
    values = generator.normal(mean, scale, shape)
    if dtype in COMPLEX:
        values = values + 1j * generator.normal(mean, scale, shape)
    return array(values, dtype)


def uniform(shape, low, high, dtype="f32", *, seed=0):
    return array(np.random.default_rng(seed).uniform(low, high, shape), dtype)


def specials(dtype):
    """Zeros, ties, limits, infinities and NaN, as far as the dtype has them."""
    if dtype == "bool":
        return array([False, True], dtype)
    if dtype in INTS:
        limits = np.iinfo(DTYPES[dtype])
        small = [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, -1, -2, -7]
        return array([*small, limits.min, limits.min + 1, limits.max - 1, limits.max], dtype)
    if dtype in COMPLEX:
        parts = [0.0, -0.0, 1.0, -2.5, math.inf, math.nan]
        return array([complex(real, imag) for real in parts for imag in parts], dtype)
    limits = ml_dtypes.finfo(DTYPES[dtype])
    extremes = map(float, (limits.smallest_subnormal, limits.smallest_normal, limits.max))
    sizes = [0.0, 0.5, 1, 1.5, 2.5, 3, 6, 20, 100, math.inf, *extremes]
    return array([*sizes, *(-size for size in sizes), math.nan], dtype)


def spread(dtype, *, seed=0):
    """Random values at three scales."""
    scales = enumerate((1e-3, 1, 8))
    return np.concatenate([random(67, dtype, seed=3 * seed + i, scale=s) for i, s in scales])


def singles(dtype):
    return np.concatenate([specials(dtype), spread(dtype)])


def pairs(dtype):
    """Every pair of special values, and then random pairs."""
    grids = np.meshgrid(specials(dtype), specials(dtype))
    return [np.concatenate([x.ravel(), spread(dtype, seed=i)]) for i, x in enumerate(grids)]


def widen(x):
    """Floats as float64 and complex numbers as complex128; the rest as they are."""
    if x.dtype.kind in "biu":
        return x
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def without(inputs, predicate):
    """The inputs, less the elements at which predicate(*widened inputs) holds."""
    with np.errstate(all="ignore"):
        keep = ~predicate(*map(widen, inputs))
    return [x[keep] for x in inputs]
