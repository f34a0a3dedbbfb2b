"""The distinct convolutions of ResNet-50 and MobileNetV2, and some that are 1-D or long.

Each is on one image, with constant weights, a bias and its activation. In the cases that end in
_nchw, everyone takes and gives channels first. In the others, each contestant has the layout that
suits it: channels last for Clarion, either for PyTorch. ONNX Runtime has only channels first at its
edges.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.harness import Case, Clarion, Onnx, Torch, normal, whole
from tools.clarion import Array, Bound, Device, Tensor
from tools.clarion.layers import packed_conv2d

# As Clarion, oneDNN and ONNX write each activation.
_CLARION = {"none": "none", "relu": "relu", "relu6": "clamp(0, 6)"}
_ONEDNN: dict[str, tuple[str, list[float]]] = {
    "none": ("none", []),
    "relu": ("relu", []),
    "relu6": ("hardtanh", [0.0, 6.0]),
}
_ONNX = {"none": "Identity(z)", "relu": "Relu(z)", "relu6": "Clip(z, low, high)"}
_BOUNDS = {"none": (-np.inf, np.inf), "relu": (0, np.inf), "relu6": (0, 6)}

_Pair = tuple[int, int]


@dataclass(frozen=True)
class _Conv:
    """Pairs are (height, width). The padding keeps the image's size, at a stride of 1."""

    image: _Pair
    inputs: int
    outputs: int
    kernel: _Pair
    stride: _Pair = (1, 1)
    dilation: _Pair = (1, 1)
    groups: int = 1
    activation: str = "none"

    @property
    def span(self) -> list[int]:
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True)]

    @property
    def padding(self) -> list[int]:
        return [span // 2 for span in self.span]

    @property
    def shape(self) -> tuple[int, ...]:
        axes = zip(self.image, self.padding, self.span, self.stride, strict=True)
        return self.outputs, *((n + 2 * pad - span) // step + 1 for n, pad, span, step in axes)

    @property
    def gemm_k(self) -> int:
        return self.inputs // self.groups * math.prod(self.kernel)

    def operands(self) -> dict[str, Array]:
        shape = (self.outputs, self.inputs // self.groups, *self.kernel)
        return {
            "x": normal((1, self.inputs, *self.image)),
            "weight": normal(shape, seed=1, std=self.gemm_k**-0.5),
            "bias": normal([self.outputs], seed=2),
        }

    def answer(self, x: Array, weight: Array, bias: Array) -> Array:
        padded = np.pad(x[0], [(0, 0), *((pad, pad) for pad in self.padding)])
        windows = sliding_window_view(padded, self.span, (1, 2))  # type: ignore[call-overload, unused-ignore]
        windows = windows[tuple(np.s_[::step] for step in (1, *self.stride, *self.dilation))]
        patches = windows.transpose(0, 3, 4, 1, 2).reshape(self.groups, self.gemm_k, -1)
        sums = weight.reshape(self.groups, -1, self.gemm_k) @ patches
        y = sums.reshape(1, *self.shape) + bias[:, None, None]
        result: Array = np.clip(y, *_BOUNDS[self.activation])
        return result


def _square(
    side: int,
    inputs: int,
    outputs: int,
    kernel: int = 1,
    stride: int = 1,
    activation: str = "none",
) -> _Conv:
    window = (kernel, kernel), (stride, stride)
    return _Conv((side, side), inputs, outputs, *window, activation=activation)


def _clarion(conv: _Conv, layout: str) -> Clarion:
    def bind(device: Device, x: Tensor, weight: Tensor, bias: Tensor) -> Bound:
        is_last = layout == "NHWC"
        bound = packed_conv2d(
            device,
            device.tensor(x.numpy().transpose(0, 2, 3, 1)) if is_last else x,
            weight,
            bias,
            stride=conv.stride,
            padding=conv.padding * 2,
            dilation=conv.dilation,
            groups=conv.groups,
            layout=layout,
            activation=_CLARION[conv.activation],
        )
        (y,) = bound.outputs
        return replace(bound, outputs=[y.permute(0, 3, 1, 2)], uses=(bound,)) if is_last else bound

    return Clarion(bind)


def _torch_eager(conv: _Conv) -> Torch:
    def run(torch: Any, x: Any, weight: Any, bias: Any) -> Any:
        y = torch.conv2d(x, weight, bias, conv.stride, conv.padding, conv.dilation, conv.groups)
        return y if conv.activation == "none" else y.clamp_(*_BOUNDS[conv.activation])

    return Torch(run)


def _torch_channels_last(conv: _Conv) -> Torch:
    def arrange(torch: Any, x: Any, weight: Any, bias: Any) -> Sequence[Any]:
        return [*(each.contiguous(memory_format=torch.channels_last) for each in (x, weight)), bias]

    return replace(_torch_eager(conv), arrange=arrange, only_on="gpu")


def _torch_fused(conv: _Conv) -> Torch:
    """What torch.compile calls for a frozen model: channels last, and a packed weight."""
    window = conv.padding, list(conv.stride), list(conv.dilation), conv.groups

    def arrange(torch: Any, x: Any, weight: Any, bias: Any) -> Sequence[Any]:
        packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *window, list(x.shape))
        fused = torch.ops.mkldnn._convolution_pointwise.default
        return fused, x.contiguous(memory_format=torch.channels_last), packed, bias

    def run(torch: Any, fused: Any, x: Any, weight: Any, bias: Any) -> Any:
        return fused(x, weight, bias, *window, *_ONEDNN[conv.activation], "")

    return Torch(run, arrange=arrange, only_on="cpu")


def _onnx(conv: _Conv) -> Onnx:
    window = (
        f"strides={list(conv.stride)}, pads={conv.padding * 2}, "
        f"dilations={list(conv.dilation)}, group={conv.groups}"
    )
    return Onnx(
        f"z = Conv<{window}>(x, weight, bias)\ny = {_ONNX[conv.activation]}",
        weights=["weight", "bias"],
        constants={"low": np.array(0, np.float32), "high": np.array(6, np.float32)},
    )


def _name(conv: _Conv) -> str:
    kind = "depthwise" if conv.groups > 1 else "conv"
    window = f"{conv.kernel[0]}x{conv.kernel[1]}s{max(conv.stride)}"
    dilation = f"d{max(conv.dilation)}" if max(conv.dilation) > 1 else ""
    return f"{kind}{window}{dilation}_{conv.inputs}to{conv.outputs}_at{max(conv.image)}"


def _case(conv: _Conv, model: str, layout: str) -> Case:
    torch = [_torch_eager(conv)]
    if layout == "NHWC":
        torch += [_torch_fused(conv), _torch_channels_last(conv)]
    return Case(
        name=f"{_name(conv)}_{layout.lower()}",
        family="conv",
        group=f"{model}_{layout.lower()}",
        shape=conv.shape,
        flops=2 * math.prod(conv.shape) * conv.gemm_k,
        inputs=conv.operands,
        answer=whole(conv.answer),
        contestants=[_clarion(conv, layout), *torch, _onnx(conv)],
    )


def _resnet50() -> Iterator[_Conv]:
    yield _square(224, 3, 64, 7, 2, activation="relu")
    side, inputs = 56, 64
    for width, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        yield _square(side, inputs, width, activation="relu")
        yield _square(side, width, width, 3, stride, activation="relu")
        yield _square(side, inputs, 4 * width, 1, stride)
        side, inputs = side // stride, 4 * width
        yield _square(side, width, inputs)
        yield _square(side, inputs, width, activation="relu")
        yield _square(side, width, width, 3, activation="relu")


def _mobilenet_v2() -> Iterator[_Conv]:
    yield _square(224, 3, 32, 3, 2, activation="relu6")
    side, inputs = 112, 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = inputs if outputs == 16 else 6 * inputs
            if wide > inputs:
                yield _square(side, inputs, wide, activation="relu6")
            yield replace(_square(side, wide, wide, 3, stride, "relu6"), groups=wide)
            side, inputs = side // stride, outputs
            yield _square(side, wide, outputs)
    yield _square(side, inputs, 1280, activation="relu6")


def _speech() -> Iterator[_Conv]:
    """From the vocoders of Piper and Kokoro, and the second layer of Whisper."""
    for length, channels, taps, dilation in [
        (2000, 256, 3, 1),
        (2000, 256, 11, 3),
        (8520, 128, 7, 1),
        (8520, 128, 3, 5),
        (16000, 64, 5, 6),
        (64000, 32, 3, 2),
        (64000, 32, 7, 12),
    ]:
        yield _Conv((1, length), channels, channels, (1, taps), dilation=(1, dilation))
    yield _Conv((8520, 1), 128, 128, (7, 1))
    yield _Conv((1, 3000), 384, 384, (1, 3), stride=(1, 2))


def _long_windows() -> Iterator[_Conv]:
    """Depthwise layers of SLaK, ConvNeXt and Conformer, and a Fourier transform as a layer."""
    for kernel in (51, 5), (5, 51), (7, 7):
        yield _Conv((56, 56), 96, 96, kernel, groups=96)
    yield _Conv((1, 3000), 256, 256, (1, 31), groups=256)
    yield _Conv((1, 100_000), 1, 1025, (1, 2048), stride=(1, 512))


CASES = [
    _case(conv, name, layout)
    for name, model, layouts in (
        ("resnet50", _resnet50, ("NHWC", "NCHW")),
        ("mobilenet_v2", _mobilenet_v2, ("NHWC", "NCHW")),
        ("speech", _speech, ("NHWC",)),
        ("long_windows", _long_windows, ("NHWC",)),
    )
    for layout in layouts
    for conv in dict.fromkeys(model())
]
