"""The norms and their gradients, on the shapes of transformers and of ResNet-50."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness import (
    Case,
    Clarion,
    Contestant,
    Group,
    Onnx,
    Target,
    Torch,
    TorchCompile,
    TorchOut,
    normal,
    op,
    uniform,
)
from tools.clarion import Array, Bound, Call, Device, Tensor
from tools.clarion.ops import Attribute

_EPS, _GROUPS = 1e-5, 32
_TOKENS = [(1024, 768), (2048, 4096)]  # BERT-base on 8 sequences of 128; Llama-7B on one of 2048.
_IMAGES = [(8, 256, 56, 56), (8, 1024, 14, 14), (8, 2048, 7, 7)]  # N, C, H, W
_ALL_GRADIENTS = [True] * 3


@dataclass(frozen=True)
class _Norm:
    """A norm on one shape. Its answers see x as `split`, with a group along `axes`."""

    name: str
    op: str
    attributes: dict[str, Attribute]
    shape: Sequence[int]
    split: Sequence[int]
    axes: tuple[int, ...]
    parameter_axes: tuple[int, ...]  # Those that scale and bias lack.
    statistics_shape: Sequence[int]

    @property
    def is_frozen(self) -> bool:
        return "is_test" in self.attributes

    @property
    def is_channels_last(self) -> bool:
        return self.attributes.get("layout") == "NHWC"

    @property
    def channels(self) -> int:
        return self.shape[-1 if self.is_channels_last else 1]

    def lacking(self, axes: Sequence[int], vector: Array) -> Array:
        return vector.reshape([1 if k in axes else size for k, size in enumerate(self.split)])

    def moments(self, x: Array) -> tuple[Array, Array]:
        x = x.reshape(self.split)
        mean = x.mean(self.axes, keepdims=True) * (self.op != "rms_norm")
        return mean, np.square(x - mean).mean(self.axes, keepdims=True)

    def first(self, x: Any) -> Any:
        """A PyTorch view with the channels on axis 1, which keeps its memory format."""
        return x.permute(0, 3, 1, 2) if self.is_channels_last else x

    def restore(self, y: Any) -> Any:
        return y.permute(0, 2, 3, 1) if self.is_channels_last else y


def _norms() -> Iterator[_Norm]:
    for matrix in _TOKENS:
        for name in ("layer_norm", "rms_norm"):
            yield _Norm(name, name, {}, matrix, matrix, (1,), (0,), matrix[:1])
    for n, c, h, w in _IMAGES:
        k = c // _GROUPS
        for layout, shape, split, axes, outer in (
            ("NCHW", (n, c, h, w), (n, _GROUPS, k, h * w), (2, 3), (0, 3)),
            ("NHWC", (n, h, w, c), (n, h * w, _GROUPS, k), (1, 3), (0, 1)),
        ):
            usual: dict[str, Attribute] = {"layout": layout}
            for name, attributes in (
                ("batch_norm", usual),
                ("frozen_norm", usual | {"is_test": True}),
            ):
                yield _Norm(
                    f"{name}_{layout}", "batch_norm", attributes, shape, split, outer, outer, [c]
                )
            grouped = usual | {"groups": _GROUPS}
            yield _Norm(
                f"group_norm_{layout}",
                "group_norm",
                grouped,
                shape,
                split,
                axes,
                outer,
                [n, _GROUPS],
            )


def _batch_peers(norm: _Norm) -> Iterator[Contestant]:
    def arrange(torch: Any, x: Any, mean: Any, variance: Any, scale: Any, bias: Any) -> list[Any]:
        return [
            norm.first(x),
            scale,
            bias,
            mean.clone(),
            variance.clone(),
            mean.clone(),
            mean.clone(),
        ]

    def native(torch: Any, *tensors: Any) -> None:
        *inputs, mean, inv_std, y = tensors
        saved = (mean.resize_(0), inv_std.resize_(0)) if norm.is_frozen else (mean, inv_std)
        torch.native_batch_norm(*inputs, not norm.is_frozen, 0.1, _EPS, out=(norm.first(y), *saved))

    def allocating(torch: Any, *tensors: Any) -> Any:
        return norm.restore(torch.native_batch_norm(*tensors[:5], not norm.is_frozen, 0.1, _EPS)[0])

    yield from (TorchOut(native, arrange=arrange), Torch(allocating, arrange=arrange))
    weights = ("scale", "bias", "mean", "variance")
    operands = ", ".join(weights)
    if norm.is_channels_last:  # ONNX has channels on axis 1 alone.
        return
    if norm.is_frozen:
        yield Onnx(f"y = BatchNormalization(x, {operands})", weights=weights)
    else:
        yield Onnx(f"y, m, v = BatchNormalization<training_mode=1>(x, {operands})", weights=weights)


def _forward_peers(norm: _Norm) -> Iterator[Contestant]:
    size = [norm.channels]
    if norm.op == "batch_norm":
        yield from _batch_peers(norm)
    elif norm.op == "layer_norm":
        yield Torch(lambda torch, x, scale, bias: torch.layer_norm(x, size, scale, bias, _EPS))
        yield Onnx("y = LayerNormalization(x, scale, bias)", weights=["scale", "bias"])
    elif norm.op == "rms_norm":
        yield Torch(lambda torch, x, scale: torch.rms_norm(x, size, scale, _EPS))
        yield Onnx("y = RMSNormalization(x, scale)", weights=["scale"])
    else:
        yield Torch(
            lambda torch, x, *p: norm.restore(torch.group_norm(norm.first(x), _GROUPS, *p, _EPS))
        )
        if not norm.is_channels_last:
            yield Onnx(
                f"y = GroupNormalization<num_groups={_GROUPS}>(x, scale, bias)",
                weights=["scale", "bias"],
            )


def _forward(norm: _Norm) -> Case:
    def inputs() -> dict[str, Array]:
        size = [norm.channels]
        tensors = {"x": normal(norm.shape)}
        if norm.op == "batch_norm":
            tensors |= {"mean": normal(size, seed=4), "variance": uniform(size, 0.5, 2)}
        tensors["scale"] = normal(size, seed=2)
        return tensors if norm.op == "rms_norm" else tensors | {"bias": normal(size, seed=3)}

    def answer(x: Array, *vectors: Array) -> Array:
        spread = [norm.lacking(norm.parameter_axes, vector) for vector in vectors]
        mean, variance = spread[:2] if norm.is_frozen else norm.moments(x)
        scale, bias = (spread[0], np.zeros(())) if norm.op == "rms_norm" else spread[-2:]
        y: Array = (x.reshape(norm.split) - mean) / np.sqrt(variance + _EPS) * scale + bias
        return y.reshape(x.shape)

    def bind(device: Device, /, **tensors: Tensor) -> Bound:
        """With all statistics, but those that a frozen norm only passes through."""
        call = Call(norm.op, **norm.attributes)
        return device.bind(call, *tensors.values(), out=[None] if norm.is_frozen else None)

    return Case(
        name=norm.name,
        family="norm",
        elements=math.prod(norm.shape),
        inputs=inputs,
        answer=answer,
        contestants=[Clarion(bind), *_forward_peers(norm)],
    )


def _backward_peers(norm: _Norm) -> Iterator[Contestant]:
    """What PyTorch's autograd calls. It saves inv_std where Clarion saves the variance."""

    def with_inv_std(torch: Any, *tensors: Any) -> list[Any]:
        return [*tensors[:-1], torch.rsqrt(tensors[-1] + _EPS)]

    def batch(torch: Any, x: Any, dy: Any, scale: Any, *given: Any) -> Any:
        statistics = (*given, None, None) if norm.is_frozen else (None, None, *given)
        dx, *rest = torch.ops.aten.native_batch_norm_backward(
            norm.first(dy),
            norm.first(x),
            scale,
            *statistics,
            not norm.is_frozen,
            _EPS,
            _ALL_GRADIENTS,
        )
        return norm.restore(dx), *rest

    def layer(torch: Any, x: Any, dy: Any, scale: Any, *saved: Any) -> Any:
        return torch.ops.aten.native_layer_norm_backward(
            dy, x, scale.shape, *saved, scale, scale, _ALL_GRADIENTS
        )

    def group(torch: Any, x: Any, dy: Any, scale: Any, *saved: Any) -> Any:
        sizes = len(x), norm.channels, x[0].numel() // norm.channels, _GROUPS
        dx, *rest = torch.ops.aten.native_group_norm_backward(
            norm.first(dy), norm.first(x), *saved, scale, *sizes, _ALL_GRADIENTS
        )
        return norm.restore(dx), *rest

    def rms(torch: Any, x: Any, dy: Any, scale: Any, inv_rms: Any) -> Any:
        score, g = x * inv_rms[:, None], dy * scale
        return (g - score * (g * score).mean(1, keepdim=True)) * inv_rms[:, None], (dy * score).sum(
            0
        )

    if norm.op == "batch_norm":
        yield Torch(batch)
    elif norm.op == "rms_norm":  # It has no CPU kernel for this one, so let it compile its own.
        yield from (Torch(rms), TorchCompile(rms))
    else:
        yield Torch(layer if norm.op == "layer_norm" else group, arrange=with_inv_std)


def _backward(norm: _Norm) -> Case:
    saves_variance = norm.is_frozen or norm.op in ("layer_norm", "group_norm")

    def inputs() -> dict[str, Array]:
        x = normal(norm.shape)
        mean, variance = (m.reshape(norm.statistics_shape).astype(x.dtype) for m in norm.moments(x))
        tensors = {
            "x": x,
            "dy": normal(norm.shape, seed=1),
            "scale": normal([norm.channels], seed=2),
        }
        if norm.op != "rms_norm":
            tensors["mean"] = mean
        return tensors | {"spread": variance if saves_variance else 1 / np.sqrt(variance + _EPS)}

    def answer(x: Array, dy: Array, scale: Array, *saved: Array) -> list[Array]:
        *mean, spread = (norm.lacking(norm.axes, statistic) for statistic in saved)
        inv_std = 1 / np.sqrt(spread + _EPS) if saves_variance else spread
        score, dy = (x.reshape(norm.split) - sum(mean)) * inv_std, dy.reshape(norm.split)
        g = dy * norm.lacking(norm.parameter_axes, scale)
        if not norm.is_frozen:
            drift = g.mean(norm.axes, keepdims=True) if mean else 0
            g = g - drift - score * (g * score).mean(norm.axes, keepdims=True)
        terms = [dy * score, dy] if mean else [dy * score]
        return [
            (g * inv_std).reshape(x.shape),
            *(t.sum(norm.parameter_axes).ravel() for t in terms),
        ]

    return Case(
        name=f"{norm.name}_backward",
        family="norm",
        elements=math.prod(norm.shape),
        inputs=inputs,
        answer=answer,
        contestants=[Clarion(op(f"{norm.op}_backward", **norm.attributes)), *_backward_peers(norm)],
    )


_CASES = [direction(norm) for norm in _norms() for direction in (_forward, _backward)]
GROUPS = [Group("norm", _CASES, [Target(mean=1.25)])]
