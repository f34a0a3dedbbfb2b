"""The ops of training. The batch-norm steps are chained, and checked against autograd."""

import math

import numpy as np
import torch
from torch.nn import functional

from ..case import Case
from ..oracles import gradients, pytorch64
from ..samples import FLOATS, array, epsilon, random, uniform, widen
from ..tolerance import EXACT, Tolerance, rounded

_EPS = 1e-5
_SIZES = {"N": 3, "C": 20, "H": 4, "W": 5}
_COUNT = math.prod(_SIZES.values()) // _SIZES["C"]
_LARGEST_TERM = 8


class _Norm:
    """One batch norm, by Clarion's steps. Its statistics come from Clarion's reductions."""

    def __init__(self, device, layout, x, gamma, beta):
        self.device, self.layout, self.x, self.gamma, self.beta = device, layout, x, gamma, beta
        self.sum_x = self.total(x)
        squares = self.centered_dot(x)  # The sum of x (x - mean) is that of (x - mean)^2.
        (self.var_eps,) = device.run("scale", squares, a=1 / _COUNT, b=_EPS)
        (self.inv_std,) = device.run("rsqrt", self.var_eps)

    def step(self, op, *inputs):
        return self.device.run(op, *inputs, layout=self.layout)

    def total(self, x):
        return self.device.run("reduce_sum", x, axes=[self.layout.index(k) for k in "NHW"])[0]

    def centered_dot(self, g):
        return self.step("bn_centered_dot", g, self.x, self.sum_x)[0]

    def state(self):
        return self.gamma, self.inv_std, self.sum_x, self.x

    def output(self):
        return self.step("bn_apply", self.beta, *self.state())[0]

    def parameter_gradients(self, g):
        return [self.device.run("multiply", self.inv_std, self.centered_dot(g))[0], self.total(g)]


def _batch_norm(layout, x, gamma, beta):
    axis = layout.index("C")
    return functional.batch_norm(
        x.movedim(axis, 1), None, None, gamma, beta, True, eps=_EPS
    ).movedim(1, axis)


def _block_by_steps(device, layout, x, shortcut, dy1, dy2, *parameters):
    """The gradients of relu(bn(bn(relu(bn(x)))) + bn(shortcut)), whose output is used twice."""

    def norm(index, x):
        return _Norm(device, layout, x, *parameters[2 * index : 2 * index + 2])

    first = norm(0, x)
    (hidden,) = device.run("relu", first.output())
    second = norm(1, hidden)
    a, b = norm(2, second.output()), norm(3, shortcut)
    (out,) = device.run("relu", *device.run("add", a.output(), b.output()))

    (g,) = device.run("relu_backward", out, *device.run("add", dy1, dy2))
    inputs_a = a.var_eps, a.centered_dot(g), *a.state(), a.total(g)
    inputs_b = b.var_eps, b.sum_x, b.x, b.centered_dot(g), b.gamma, b.inv_std
    g_second, dshortcut = a.step("relu_dual_bn_backward_input", *inputs_a, *inputs_b, dy1, dy2, out)

    sums = second.centered_dot(g_second), second.total(g_second)
    (dhidden,) = second.step("bn_backward_input", second.var_eps, *sums, g_second, *second.state())
    (g_first,) = device.run("relu_backward", hidden, dhidden)
    sums = first.centered_dot(g_first), first.total(g_first)
    (dx,) = first.step(
        "relu_bn_backward_input", first.var_eps, *sums, *first.state(), dhidden, hidden
    )

    pairs = (first, g_first), (second, g_second), (a, g), (b, g)
    return [dx, dshortcut, *(t for n, g in pairs for t in n.parameter_gradients(g))]


def _block_by_autograd(layout, x, shortcut, dy1, dy2, *parameters):
    def block(x, shortcut, *parameters):
        def norm(index, x):
            return _batch_norm(layout, x, *parameters[2 * index : 2 * index + 2])

        return torch.relu(norm(2, norm(1, torch.relu(norm(0, x)))) + norm(3, shortcut))

    return gradients(block, [x, shortcut, *parameters], dy1 + dy2)


def _bn_steps(layout, dtype):
    shape = [_SIZES[axis] for axis in layout]
    activations = [random(shape, dtype, seed=seed, mean=0.25) for seed in range(4)]
    parameters = [uniform([_SIZES["C"]], 0.5, 1.5, dtype, seed=seed) for seed in range(8)]
    near = rounded(absolute=32 * epsilon(dtype) * _LARGEST_TERM)
    summed = rounded(absolute=near.absolute * _COUNT**0.5)
    attributes = {"layout": layout}

    for op in (
        "bn_centered_dot",
        "bn_backward_input",
        "relu_bn_backward_input",
        "relu_dual_bn_backward_input",
    ):
        yield Case(
            op,
            [*activations, *parameters],
            pytorch64(lambda *tensors: _block_by_autograd(layout, *tensors)),
            [near] * 2 + [summed] * 8,
            attributes=attributes,
            call=lambda device, *tensors: _block_by_steps(device, layout, *tensors),
            note="in a residual block",
        )

    def pooled(device, residual, *tensors):
        norm = _Norm(device, layout, *tensors)
        return norm.step("bn_add_relu_avgpool", residual, norm.beta, *norm.state())

    plane = [layout.index(axis) for axis in "HW"]
    inputs = [*activations[:2], *parameters[:2]]
    oracle = pytorch64(
        lambda residual, *rest: torch.relu(residual + _batch_norm(layout, *rest)).mean(plane)
    )
    yield Case("bn_add_relu_avgpool", inputs, oracle, near, attributes=attributes, call=pooled)
    yield Case(
        "bn_apply",
        inputs[1:],
        pytorch64(lambda *tensors: _batch_norm(layout, *tensors)),
        near,
        attributes=attributes,
        call=lambda device, *tensors: [_Norm(device, layout, *tensors).output()],
    )


def _check_finite(dtype):
    def formula(a, b):
        return torch.isfinite(a * b.abs()).all(), a * b.abs(), b.abs(), 1 / b**2

    a, b = random([300], dtype), random([300], dtype, seed=1)
    tolerances = [EXACT, Tolerance(ulps=0.5), EXACT, Tolerance(ulps=4)]
    yield Case("mul_abs_check_finite", [a, b], pytorch64(formula), tolerances)
    spoilt = np.concatenate([a[1:], array([math.inf], dtype)])
    yield Case("mul_abs_check_finite", [spoilt, b], pytorch64(formula), tolerances)


def _adagrad(dtype):
    def formula(var, total, squares, grad, lr, l1, l2, step):
        total, squares = total + grad, squares + grad**2
        t = functional.softshrink(total, float(l1 * step)) if l1 > 0 else total
        return -lr * t / (l2 * step * lr + squares.sqrt()), total, squares

    tensors = [random([300], dtype, seed=seed) for seed in range(3)]
    tensors.insert(2, uniform([300], 1, 4, dtype))
    near = rounded(absolute=4 * epsilon(dtype) * _LARGEST_TERM)
    for l1 in (0.125, 0, -1):
        settings = [array([value], dtype) for value in (0.5, l1, 0.25)]
        yield Case("adagrad_da", [*tensors, *settings, array([3], "i32")], pytorch64(formula), near)


def _adamw(dtype):
    """Three steps from zeros, with averages in the compute type."""
    settings = {"lr": 0.05, "eps": 1e-3, "weight_decay": 0.5}

    def by_clarion(device, var, exp_avg, exp_avg_sq, *grads):
        for step, grad in enumerate(grads, 1):
            state = device.run("adamw", var, exp_avg, exp_avg_sq, grad, step=step, **settings)
        return state

    def by_pytorch(var, _exp_avg, _exp_avg_sq, *grads):
        optimizer = torch.optim.AdamW([var], **settings)
        for grad in grads:
            var.grad = grad
            optimizer.step()
        return var, optimizer.state[var]["exp_avg"], optimizer.state[var]["exp_avg_sq"]

    # A var of halves is rounded in each step, which the oracle's is not.
    wide, steps = (dtype, 3) if dtype in ("f32", "f64") else ("f32", 1)
    zeros = array([0] * 300, wide)
    var, *grads = (random([300], dtype, seed=seed) for seed in range(1 + steps))
    near = rounded(absolute=4 * epsilon(dtype) * _LARGEST_TERM)
    inputs = [var, zeros, zeros.copy(), *grads]
    return Case(
        "adamw", inputs, pytorch64(by_pytorch), near, call=by_clarion, dtypes=[dtype, wide, wide]
    )


def _cross_entropy(dtype, shape, scale, **attributes):
    def loss(logits, target):
        return functional.cross_entropy(logits, target, **attributes)

    def gradient(logits, target, dy):
        return gradients(lambda x: loss(x, target), [logits], dy)

    logits = random(shape, dtype, scale=scale)
    target = np.random.default_rng(1).integers(shape[1], size=(shape[0], *shape[2:]))
    target.flat[::5] = attributes.get("ignore_index", -100)
    reduction = attributes.get("reduction")
    dy = random(target.shape if reduction == "none" else (), dtype, seed=2)
    given = attributes | {"axis": 1}
    near = 32 * epsilon(dtype)
    bound = rounded(relative=near, absolute=near * (target.size if reduction == "sum" else 1))
    yield Case("cross_entropy", [logits, target], pytorch64(loss), bound, attributes=given)
    bound = rounded(absolute=near * np.abs(widen(dy)).max())
    inputs = [logits, target, dy]
    yield Case("cross_entropy_backward", inputs, pytorch64(gradient), bound, attributes=given)


def _losses():
    for dtype in FLOATS:
        yield from _cross_entropy(dtype, (21, 37), 3)
    yield from _cross_entropy("f32", (21, 37), 1e4, reduction="sum", label_smoothing=0.1)
    yield from _cross_entropy("f64", (21, 37), 3, label_smoothing=0.1)
    yield from _cross_entropy("f32", (2, 5, 3, 19), 3, reduction="none", ignore_index=2)


def cases():
    for layout in ("NHWC", "NCHW"):
        for dtype in ("f32", "f64"):
            yield from _bn_steps(layout, dtype)
    for dtype in FLOATS:
        yield from _check_finite(dtype)
        yield from _adagrad(dtype)
        yield _adamw(dtype)
    yield from _losses()
