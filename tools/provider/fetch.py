#!/usr/bin/env python3
"""Usage: fetch.py MODEL FOLDER. Download or export a model of models.py as FOLDER/model.onnx."""

import shutil
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tools import bootstrap
from tools.provider.builder import FORMS, SMOLLM2, build


def _download_minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def _optimize_minilm(path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    from tools.provider.models import model_path

    model = optimize_model(str(model_path("minilm")), "bert", num_heads=12, hidden_size=384)
    model.save_model_to_file(str(path))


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


def _export_decoder(path: Path) -> None:
    """SmolLM2 for any number of new tokens, with each layer's keys and values in and out."""
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    network = AutoModelForCausalLM.from_pretrained(
        SMOLLM2, dtype=torch.float32, attn_implementation="eager"
    )
    config = network.config

    def step(ids: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
        cache = DynamicCache(zip(past[::2], past[1::2], strict=True))
        logits = network(ids, mask, positions, cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    module = torch.nn.ModuleList([network]).eval()
    module.forward = step
    parts = [f"{k}.{part}" for k in range(config.num_hidden_layers) for part in ("key", "value")]
    past, present = [f"past.{part}" for part in parts], [f"present.{part}" for part in parts]
    ids = torch.zeros(1, 2, dtype=torch.int64)
    cached = [torch.zeros(1, config.num_key_value_heads, 3, config.head_dim) for _ in parts]
    with torch.no_grad():
        torch.onnx.export(
            module,
            (ids, torch.ones(1, 5, dtype=torch.int64), ids + 3, *cached),
            path,
            input_names=["input_ids", "attention_mask", "position_ids", *past],
            output_names=["logits", *present],
            dynamo=False,
            dynamic_axes={name: {1: "new"} for name in ("input_ids", "position_ids", "logits")}
            | {"attention_mask": {1: "total"}}
            | {name: {2: "past"} for name in past}
            | {name: {2: "total"} for name in present},
        )


def _fetch_smollm2(form: str, path: Path) -> None:
    import onnx
    from huggingface_hub import hf_hub_download
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.float16 import convert_float_to_float16

    from tools.provider.models import model_path

    shutil.copyfile(hf_hub_download(SMOLLM2, "tokenizer.json"), path.with_name("tokenizer.json"))
    if form == "f16":
        onnx.save(convert_float_to_float16(onnx.load(model_path("smollm2-f32"))), path)
    elif form == "nbits":
        quantizer = MatMulNBitsQuantizer(onnx.load(model_path("smollm2-f32")), block_size=32)
        quantizer.process()
        quantizer.model.save_model_to_file(str(path), use_external_data_format=True)
    else:
        _export_decoder(path)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    network, _, form = sys.argv[1].partition("-")
    path = Path(sys.argv[2], "model.onnx")
    bootstrap.require("builder" if form in FORMS else "export" if form else "hub")
    if form in FORMS:
        build(network, form, path.parent)
    elif network == "smollm2":
        _fetch_smollm2(form, path)
    elif network == "minilm":
        (_optimize_minilm if form else _download_minilm)(path)
    else:
        _export(network, form, path)
