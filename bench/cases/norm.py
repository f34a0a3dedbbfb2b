"""The norms and their gradients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness import (
    GRID,
    Case,
    Clarion,
    Contestant,
    Onnx,
    Part,
    Point,
    Sample,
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
_ALL_GRADIENTS = [True] * 3


class _Sample:
    """A Sample of tensors that are seen as `split`, or as that without some axes."""

    def __init__(self, split: Sequence[int], axis: int) -> None:
        self._split, self._axis, self._sample = split, axis, Sample(split, axis)

    def _view(self, array: Array, lacking: Sequence[int]) -> Array:
        return array.reshape([1 if k in lacking else size for k, size in enumerate(self._split)])

    def take(self, array: Array, lacking: Sequence[int] = ()) -> Array:
        return self._sample.take(self._view(array, lacking), self._axis)

    def part(self, shape: Sequence[int], values: Array, lacking: Sequence[int] = ()) -> Part:
        return Part(shape, values, lambda y: self._sample.pick(self._view(y, lacking), self._axis))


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
    dtype: str

    @property
    def is_frozen(self) -> bool:
        return "is_test" in self.attributes

    @property
    def is_channels_last(self) -> bool:
        return self.attributes.get("layout") == "NHWC"

    @property
    def channels(self) -> int:
        return self.shape[-1 if self.is_channels_last else 1]

    def sample(self, across: Sequence[int]) -> "_Sample":
        """Some of the sets of elements that each lie along the axes `across`."""
        if len(self.split) == 2:
            return _Sample(self.split, 1 - across[0])
        return _Sample(self.split, 2 if self.is_channels_last else 1)

    def first(self, x: Any) -> Any:
        """A PyTorch view with the channels on axis 1, which keeps its memory format."""
        return x.permute(0, 3, 1, 2) if self.is_channels_last else x

    def restore(self, y: Any) -> Any:
        return y.permute(0, 2, 3, 1) if self.is_channels_last else y


def _norms(point: Point) -> Iterator[_Norm]:
    matrix, dtype = point.tokens or point.matrix, point.dtype
    for name in ("layer_norm", "rms_norm"):
        yield _Norm(name, name, {}, matrix, matrix, (1,), (0,), matrix[:1], dtype)
    n, c, h, w = point.image
    k = c // _GROUPS
    for layout, shape, split, axes, outer in (
        ("NCHW", (n, c, h, w), (n, _GROUPS, k, h * w), (2, 3), (0, 3)),
        ("NHWC", (n, h, w, c), (n, h * w, _GROUPS, k), (1, 3), (0, 1)),
    ):
        usual: dict[str, Attribute] = {"layout": layout}
        for name, attributes in (("batch_norm", usual), ("frozen_norm", usual | {"is_test": True})):
            name = f"{name}_{layout}"
            yield _Norm(name, "batch_norm", attributes, shape, split, outer, outer, [c], dtype)
        name, grouped = f"group_norm_{layout}", usual | {"groups": _GROUPS}
        yield _Norm(name, "group_norm", grouped, shape, split, axes, outer, [n, _GROUPS], dtype)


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
        size, dtype = [norm.channels], norm.dtype
        tensors = {"x": normal(norm.shape, dtype)}
        if norm.op == "batch_norm":
            tensors["mean"] = normal(size, dtype, seed=4)
            tensors["variance"] = uniform(size, 0.5, 2, dtype)
        tensors["scale"] = normal(size, dtype, seed=2)
        return tensors if norm.op == "rms_norm" else tensors | {"bias": normal(size, dtype, seed=3)}

    def answer(x: Array, *vectors: Array) -> list[Part]:
        sample = norm.sample(norm.axes)
        x, spread = sample.take(x), [sample.take(each, norm.parameter_axes) for each in vectors]
        if norm.is_frozen:
            mean, variance = spread[:2]
        else:
            mean = x.mean(norm.axes, keepdims=True) * (norm.op != "rms_norm")
            variance = np.square(x - mean).mean(norm.axes, keepdims=True)
        scale, bias = (spread[0], np.zeros(())) if norm.op == "rms_norm" else spread[-2:]
        return [sample.part(norm.shape, (x - mean) / np.sqrt(variance + _EPS) * scale + bias)]

    def bind(device: Device, /, **tensors: Tensor) -> Bound:
        """With all statistics, but those that a frozen norm only passes through."""
        call = Call(norm.op, **norm.attributes)
        return device.bind(call, *tensors.values(), out=[None] if norm.is_frozen else None)

    return Case(
        name=norm.name,
        family="norm",
        shape=norm.shape,
        dtype=norm.dtype,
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
        x_hat, g = x * inv_rms[:, None], dy * scale
        dx = (g - x_hat * (g * x_hat).mean(1, keepdim=True)) * inv_rms[:, None]
        return dx.to(x.dtype), (dy * x_hat).sum(0)

    if norm.op == "batch_norm":
        yield Torch(batch)
    elif norm.op == "rms_norm":  # It has no CPU kernel for this one, so let it compile its own.
        yield from (Torch(rms), TorchCompile(rms))
    else:
        yield Torch(layer if norm.op == "layer_norm" else group, arrange=with_inv_std)


def _backward(norm: _Norm) -> Case:
    """Parameters and statistics are f32, as in training with mixed precision."""
    saves_variance = norm.is_frozen or norm.op in ("layer_norm", "group_norm")
    is_centred = norm.op != "rms_norm"

    def inputs() -> dict[str, Array]:
        tensors = {
            "x": normal(norm.shape, norm.dtype),
            "dy": normal(norm.shape, norm.dtype, seed=1),
            "scale": normal([norm.channels], seed=2),
        }
        if is_centred:
            tensors["mean"] = normal(norm.statistics_shape, seed=3, std=0.1)
        return tensors | {"spread": uniform(norm.statistics_shape, 0.5, 2)}

    def standardise(sample: _Sample, x: Array, saved: Sequence[Array]) -> tuple[Array, Array]:
        *mean, spread = (sample.take(statistic, norm.axes) for statistic in saved)
        inv_std = 1 / np.sqrt(spread + _EPS) if saves_variance else spread
        return (sample.take(x) - sum(mean)) * inv_std, inv_std

    def answer(x: Array, dy: Array, scale: Array, *saved: Array) -> list[Part]:
        groups, outer = norm.sample(norm.axes), norm.parameter_axes
        x_hat, inv_std = standardise(groups, x, saved)
        g = groups.take(dy) * groups.take(scale, outer)
        if not norm.is_frozen:
            mean_g = g.mean(norm.axes, keepdims=True) if is_centred else 0
            g = g - mean_g - x_hat * (g * x_hat).mean(norm.axes, keepdims=True)

        channels = norm.sample(outer)
        dy = channels.take(dy)
        terms = [dy * standardise(channels, x, saved)[0], *([dy] if is_centred else [])]
        return [
            groups.part(norm.shape, g * inv_std),
            *(channels.part(scale.shape, term.sum(outer), outer) for term in terms),
        ]

    return Case(
        name=f"{norm.name}_backward",
        family="norm",
        shape=norm.shape,
        dtype=norm.dtype,
        inputs=inputs,
        answer=answer,
        output_dtypes=[norm.dtype, *["f32"] * (1 + is_centred)],
        contestants=[Clarion(op(f"{norm.op}_backward", **norm.attributes)), *_backward_peers(norm)],
    )


CASES = [
    direction(norm)
    for same_op in zip(*map(_norms, GRID), strict=True)
    for direction in (_forward, _backward)
    for norm in same_op
]
