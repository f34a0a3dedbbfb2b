#!/usr/bin/env python3
"""Usage: fetch.py MODEL FOLDER. Download or export a model of models.py as FOLDER/model.onnx."""

import shutil
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tools import bootstrap


def _download_minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def _classifier(network: str) -> Any:
    if network == "resnet18":
        import timm

        return timm.create_model("resnet18.a1_in1k", pretrained=True)
    from transformers import ViTForImageClassification

    return ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")


def _export(network: str, exporter: str, path: Path) -> None:
    import torch

    batch: dict[str, Any] = (
        {"dynamo": True, "dynamic_shapes": [{0: "batch"}]}
        if exporter == "dynamo"
        else {"dynamo": False, "dynamic_axes": {"pixels": {0: "batch"}, "logits": {0: "batch"}}}
    )
    with torch.no_grad():
        torch.onnx.export(
            _classifier(network).eval(),
            (torch.zeros(2, 3, 224, 224),),
            path,
            input_names=["pixels"],
            output_names=["logits"],
            **batch,
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    network, _, exporter = sys.argv[1].partition("-")
    bootstrap.require("export" if exporter else "hub")
    if exporter:
        _export(network, exporter, Path(sys.argv[2], "model.onnx"))
    else:
        _download_minilm(Path(sys.argv[2], "model.onnx"))
