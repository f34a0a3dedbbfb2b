"""Vision and speech models, exported from PyTorch. Import it only when needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
import transformers

from .segmenter import random_segmenter


class _Fields(torch.nn.Module):
    """A model of transformers, which returns these fields of its result."""

    def __init__(self, network: Any, *names: str) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        result = self.network(x)
        return [result[name] for name in self.names]


def _export(
    network: Any, path: Path, shape: Sequence[int], axes: Sequence[int], **how: Any
) -> None:
    """`axes` are those of the input that stay open."""
    name = "pixels" if len(shape) == 4 else "features"
    open_axes = {axis: f"size_{axis}" for axis in axes}
    how |= {"dynamic_shapes": [open_axes]} if how["dynamo"] else {"dynamic_axes": {name: open_axes}}
    with torch.no_grad():
        torch.onnx.export(network.eval(), (torch.randn(*shape),), path, input_names=[name], **how)


def export(name: str, form: str, path: Path) -> None:
    """`form` is one of PyTorch's two exporters, or else an opset of the newer one."""
    how: dict[str, Any] = {"dynamo": form != "torchscript"}
    if form.startswith("opset"):
        # The newer exporter starts at opset 18.
        version = int(form.removeprefix("opset"))
        how = {"dynamo": version >= 18, "opset_version": version}

    if name.startswith("resnet"):
        network = timm.create_model(f"{name}.a1_in1k", pretrained=True)
        _export(network, path, (2, 3, 224, 224), [0], **how)
    elif name == "vit":
        source = "google/vit-base-patch16-224"
        network = transformers.ViTForImageClassification.from_pretrained(source)
        _export(_Fields(network, "logits"), path, (2, 3, 224, 224), [0], **how)
    elif name == "dinov2":
        network = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
        _export(_Fields(network, "last_hidden_state"), path, (2, 3, 224, 252), [0, 2, 3], **how)
    elif name == "detr":
        network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
        _export(_Fields(network, "logits", "pred_boxes"), path, (2, 3, 256, 320), [0, 2, 3], **how)
    elif name == "whisper":
        network = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
        _export(_Fields(network, "last_hidden_state"), path, (2, 80, 3000), [0], **how)
    elif name == "segmenter":
        _export(random_segmenter(), path, (1, 3, 320, 320), [2, 3], **how)
    else:
        raise SystemExit(f"there is no model '{name}'")
