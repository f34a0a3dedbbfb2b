"""The norms, and their backward ops through autograd."""

import numpy as np
import torch
from torch.nn import functional

from ..case import Case, Difference
from ..oracles import gradients, paddle, pytorch, pytorch64
from ..samples import FLOATS, array, epsilon, random, uniform
from ..tolerance import Tolerance, rounded

_EPS = 1e-3
_SHAPE = (3, 6, 5, 18)
# The samples' terms stay below this, and their means within a deviation of 0.
_LARGEST_TERM = 8


def _compute_type(dtype):
    return "f64" if dtype == "f64" else "f32"


def _tolerance(dtype, terms=1):
    return rounded(absolute=32 * epsilon(dtype) * _LARGEST_TERM * terms**0.5)


def _channels_first(function, layout):
    if layout == "NCHW":
        return function
    return lambda x, *rest: function(x.movedim(-1, 1), *rest).movedim(1, -1)


def _forms(running):
    """Each norm's op, attributes, parameter shape and PyTorch function of x, scale and bias."""
    for layout, channels in (("NCHW", _SHAPE[1]), ("NHWC", _SHAPE[-1])):
        for is_test in (False, True):

            def batch(x, scale, bias, is_test=is_test):
                mean, variance = (
                    torch.from_numpy(v.astype(np.float64)) for v in running(x.shape[1])
                )
                return functional.batch_norm(x, mean, variance, scale, bias, not is_test, eps=_EPS)

            yield (
                "batch_norm",
                {"layout": layout, "is_test": is_test},
                [channels],
                _channels_first(batch, layout),
            )
        group = _channels_first(lambda x, *p: functional.group_norm(x, 3, *p, _EPS), layout)
        yield "group_norm", {"layout": layout, "groups": 3}, [channels], group

    def instance(x, scale, bias):
        return functional.instance_norm(x, weight=scale, bias=bias, eps=_EPS)

    yield "instance_norm", {}, [_SHAPE[1]], instance
    for axis in (-1, 2):
        tail = _SHAPE[axis:]
        yield (
            "layer_norm",
            {"begin_axis": axis},
            tail,
            lambda x, w, b: functional.layer_norm(x, w.shape, w, b, _EPS),
        )
        yield (
            "rms_norm",
            {"begin_axis": axis},
            tail,
            lambda x, w: functional.rms_norm(x, w.shape, w, _EPS),
        )


def _pair(op, attributes, shape, function, running, dtype):
    """The forward case, and a backward one that takes its statistics from Clarion's forward op."""
    attributes = attributes | {"eps": _EPS}
    x, dy = random(_SHAPE, dtype, mean=0.5), random(_SHAPE, dtype, seed=1)
    parameters = [
        uniform(shape, -1, 1, dtype, seed=seed) for seed in range(1 if op == "rms_norm" else 2)
    ]
    given = running(shape[0]) if op == "batch_norm" else []

    def forward(device, x, *parameters):
        return device.run(op, x, *map(device.tensor, given), *parameters, **attributes)

    def backward(device, x, dy, *parameters):
        outputs = forward(device, x, *parameters)
        saved = outputs[-1:] if op == "rms_norm" else outputs[-2:]
        return device.run(f"{op}_backward", x, dy, parameters[0], *saved, **attributes)

    yield Case(
        op,
        [x, *parameters],
        pytorch64(function),
        _tolerance(dtype),
        attributes=attributes,
        call=lambda *arguments: forward(*arguments)[:1],
    )
    sums = _tolerance(dtype, x.size / parameters[0].size)
    yield Case(
        f"{op}_backward",
        [x, dy, *parameters],
        pytorch64(lambda x, dy, *parameters: gradients(function, [x, *parameters], dy)),
        [_tolerance(dtype), sums, sums],
        attributes=attributes,
        call=backward,
    )


def _running(dtype):
    compute = _compute_type(dtype)
    return lambda size: [uniform([size], -1, 1, compute, seed=5), uniform([size], 1, 2, compute)]


def _pytorch_statistics():
    """With unbiased_running_var and the complement of momentum, it keeps what PyTorch keeps."""

    def batch(x, mean, variance):
        y, *saved = torch.native_batch_norm(x, None, None, mean, variance, True, 0.25, 1e-5)
        return y, mean, variance, *saved

    def inference(x, mean, variance, offset, scale):
        return (x - mean) * scale / torch.sqrt(variance + 1e-3) + offset

    x, near = random(_SHAPE, mean=0.5), _tolerance("f32")
    running = _running("f32")(_SHAPE[1])
    attributes = {"momentum": 0.75, "unbiased_running_var": True}
    yield Case("batch_norm", [x, *running], pytorch64(batch), near, attributes=attributes)
    for shape in (_SHAPE[-1:], (6, 1, 1), (3, 1, 5, 1), _SHAPE):
        parameters = [uniform(shape, 1, 2, seed=seed) for seed in range(4)]
        yield Case("batch_norm_inference", [x, *parameters], pytorch64(inference), near)


def _paddle_conventions():
    """Momentum, the biased running variance, the flags that freeze, and what each op saves."""
    x, near = random(_SHAPE, mean=0.5), _tolerance("f32")
    scale, bias = (uniform([_SHAPE[1]], -1, 1, seed=seed) for seed in range(2))
    for is_test, is_global, is_trainable in np.ndindex(2, 2, 2):
        flags = {
            "is_test": bool(is_test),
            "use_global_stats": bool(is_global),
            "trainable_statistics": bool(is_trainable),
        }
        count = 3 if is_global or (is_test and not is_trainable) else 5

        def batch(module, *tensors, flags=flags, count=count):
            is_test, *rest = flags.values()
            return module._C_ops.batch_norm(*tensors, is_test, 0.9, 1e-5, "NCHW", *rest)[:count]

        inputs = [x, *_running("f32")(_SHAPE[1]), scale, bias]
        yield Case("batch_norm", inputs, paddle(batch, widens=True), near, attributes=flags)

    for op, arguments, attributes, parameters in (
        ("layer_norm", (1e-5, 1), {}, [None, None]),
        ("instance_norm", (1e-5,), {}, [scale, bias]),
        ("group_norm", (1e-5, 2, "NCHW"), {"groups": 2}, [scale, bias]),
    ):

        def call(module, *tensors, op=op, arguments=arguments):
            results = getattr(module._C_ops, op)(*tensors, *arguments)
            return results if isinstance(results, tuple | list) else [results, None, None]

        yield Case(op, [x, *parameters], paddle(call, widens=True), near, attributes=attributes)


def _differences():
    inputs = [array([[1], [5]]), array([0]), array([0])]
    yield Difference(
        "batch_norm",
        inputs,
        pytorch(
            lambda x, mean, variance: (
                functional.batch_norm(x, mean, variance, training=True),
                mean,
                variance,
            )
        ),
        reason="the running variance is the biased one, unless unbiased_running_var is set",
        ours=array([0.4]),
        theirs=array([0.8]),
        output=2,
        tolerance=Tolerance(ulps=2),
    )


def _after_adding(norm):
    def both(x, residual, sum_bias, *parameters):
        total = x + residual + (0 if sum_bias is None else sum_bias)
        return norm(total, total.shape[-1:], *parameters, eps=_EPS), total

    return pytorch64(both)


def _add_norms(dtype):
    x, residual = (random(_SHAPE, dtype, seed=seed) for seed in range(2))
    vectors = [random(_SHAPE[-1], dtype, seed=seed, scale=0.5) for seed in range(3)]
    for op, norm, parameters in (
        ("add_layer_norm", functional.layer_norm, vectors[1:]),
        ("add_rms_norm", functional.rms_norm, vectors[1:2]),
    ):
        for sum_bias in (vectors[0], None):
            inputs = [x, residual, sum_bias, *parameters]
            yield Case(op, inputs, _after_adding(norm), _tolerance(dtype), attributes={"eps": _EPS})


def cases():
    for dtype in FLOATS:
        yield from _add_norms(dtype)
        for form in _forms(_running(dtype)):
            yield from _pair(*form, _running(dtype), dtype)
    yield from _pytorch_statistics()
    yield from _paddle_conventions()
    yield from _differences()
