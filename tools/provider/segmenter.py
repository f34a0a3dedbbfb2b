"""An instance segmenter with the layout of the small YOLO models, and random weights."""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

_CLASSES, _BINS, _PROTOTYPES = 80, 16, 32
_CANDIDATES, _DETECTIONS = 100, 8


def _conv(inputs: int, outputs: int, window: int = 1, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=None),
        nn.SiLU(),
    )


class _CrossStage(nn.Module):
    """Half of the channels pass through residual blocks, and each block's result is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.first, self.last = _conv(inputs, outputs), _conv((2 + depth) * half, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(_conv(half, half, 3), _conv(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _PoolPyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.last = _conv(channels, channels // 2), _conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


def _stage(inputs: int, depth: int) -> nn.Module:
    return nn.Sequential(
        _conv(inputs, 2 * inputs, 3, 2), _CrossStage(2 * inputs, 2 * inputs, depth)
    )


def _head(inputs: int) -> nn.Module:
    outputs = 4 * _BINS + _CLASSES + _PROTOTYPES
    return nn.Sequential(_conv(inputs, 96, 3), _conv(96, 96, 3), nn.Conv2d(96, outputs, 1))


def _with_upsampled(fine: Tensor, coarse: Tensor) -> Tensor:
    return torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1)


def _decode(prediction: Tensor, stride: int) -> Tensor:
    """A row for each cell: its box's corners, its scores, and its weights of the prototypes."""
    rows, columns = prediction.shape[2:]
    y, x = torch.meshgrid(torch.arange(rows) + 0.5, torch.arange(columns) + 0.5, indexing="ij")
    centres = torch.stack([x, y], -1).reshape(-1, 2)
    bins, logits, weights = prediction[0].flatten(1).T.split([4 * _BINS, _CLASSES, _PROTOTYPES], 1)
    sides = (bins.reshape(-1, 4, _BINS).softmax(2) * torch.arange(float(_BINS))).sum(2)
    corners = torch.cat([centres - sides[:, :2], centres + sides[:, 2:]], 1) * stride
    return torch.cat([corners, logits.sigmoid(), weights], 1)


class Segmenter(nn.Module):
    """From one image, whose sides are multiples of 32, to the best masks, boxes and scores."""

    def __init__(self) -> None:
        super().__init__()
        self.to_8 = nn.Sequential(_conv(3, 16, 3, 2), _stage(16, 1), _stage(32, 2))
        self.to_16 = _stage(64, 2)
        self.to_32 = nn.Sequential(_stage(128, 1), _PoolPyramid(256))
        self.up_to_16, self.up_to_8 = _CrossStage(384, 128), _CrossStage(192, 64)
        self.heads = nn.ModuleList(map(_head, (64, 128, 256)))
        self.prototypes = nn.Sequential(
            _conv(64, 64, 3),
            nn.ConvTranspose2d(64, 64, 2, 2),
            _conv(64, 64, 3),
            _conv(64, _PROTOTYPES),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at_8 = self.to_8(pixels)
        at_16 = self.to_16(at_8)
        at_32 = self.to_32(at_16)
        at_16 = self.up_to_16(_with_upsampled(at_16, at_32))
        at_8 = self.up_to_8(_with_upsampled(at_8, at_16))
        levels = zip(self.heads, (at_8, at_16, at_32), (8, 16, 32), strict=True)
        cells = torch.cat([_decode(head(x), stride) for head, x, stride in levels])

        scores, best = cells[:, 4 : 4 + _CLASSES].amax(1).topk(_CANDIDATES)
        kept = torchvision.ops.nms(cells[best, :4], scores, 0.45)[:_DETECTIONS]
        found = cells[best[kept]]
        masks = torch.einsum("nc,bchw->bnhw", found[:, -_PROTOTYPES:], self.prototypes(at_8))
        masks = functional.interpolate(masks, scale_factor=4.0, mode="bilinear")
        return masks.sigmoid(), found[:, :4], scores[kept]


def random_segmenter() -> nn.Module:
    """One pass in training mode fits the batch norms, so that no layer's values fade."""
    torch.manual_seed(0)
    network = Segmenter()
    with torch.no_grad():
        network(torch.randn(1, 3, 320, 320))
    return network.eval()
