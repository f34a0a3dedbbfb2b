"""resize, as PyTorch's interpolate spells it, and grid_sample."""

from functools import partial
from itertools import product

import numpy as np
from torch.nn import functional

from ..case import Case
from ..oracles import pytorch, pytorch64
from ..samples import FLOATS, array, epsilon
from ..tolerance import rounded

_IMAGE = (2, 3, 9, 14)
_MODES = {"linear": "bilinear", "cubic": "bicubic"}


def _uniform(seed, dtype, shape, reach=1):
    return array(np.random.default_rng(seed).uniform(-reach, reach, shape), dtype)


def _tolerance(dtype):
    """A coordinate is rounded, which moves a result by that times the slope of x, on both axes."""
    return rounded(absolute=8 * max(_IMAGE) * epsilon("f64" if dtype == "f64" else "f32"))


def _resize_cases():
    for dtype, size in product(FLOATS, ((20, 31), (4, 5))):
        x = [_uniform(0, dtype, _IMAGE)]
        nearest = {"sizes": size, "coordinates": "asymmetric", "rounding": "floor"}
        oracle = pytorch(partial(functional.interpolate, size=size))
        yield Case("resize", x, oracle, attributes=nearest)
        forms = product(_MODES, ("half_pixel", "align_corners", "antialias"))
        for mode, form in forms if dtype == "f32" else [("cubic", "half_pixel")]:
            options = {"size": size, "mode": _MODES[mode], "align_corners": form == "align_corners"}
            attributes = {"sizes": size, "mode": mode}
            if form == "antialias":  # PyTorch then follows Pillow.
                options["antialias"] = True
                attributes |= {"antialias": True, "exclude_outside": True, "cubic_a": -0.5}
            else:
                attributes["coordinates"] = form
            oracle = pytorch64(partial(functional.interpolate, **options))
            yield Case("resize", x, oracle, _tolerance(dtype), attributes=attributes)


def _scaled_case():
    """The scales are NumPy's, and differ from the ratios of the sizes."""
    scales = (1.5, 2.25)
    attributes = {"sizes": (13, 31), "scales": tuple(np.float32(scales)), "mode": "linear"}
    oracle = pytorch64(partial(functional.interpolate, scale_factor=scales, mode="bilinear"))
    x = [_uniform(0, "f32", _IMAGE)]
    return Case("resize", x, oracle, _tolerance("f32"), attributes=attributes)


def _grid_sample_cases():
    forms = product(("nearest", *_MODES), ("zeros", "border", "reflection"), (False, True))
    others = [(dtype, ("linear", "zeros", False)) for dtype in FLOATS if dtype != "f32"]
    for dtype, (mode, padding, aligns) in [*product(["f32"], forms), *others]:
        inputs = [_uniform(1, dtype, _IMAGE), _uniform(2, dtype, (2, 5, 11, 2), 2.5)]
        options = {"mode": _MODES.get(mode, mode), "padding_mode": padding, "align_corners": aligns}
        oracle = pytorch64(partial(functional.grid_sample, **options))
        attributes = {"mode": mode, "padding": padding, "align_corners": aligns}
        yield Case("grid_sample", inputs, oracle, _tolerance(dtype), attributes=attributes)


def cases():
    yield from _resize_cases()
    yield _scaled_case()
    yield from _grid_sample_cases()
