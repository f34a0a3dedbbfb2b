#!/usr/bin/env python3
"""Usage: fetch.py MODEL FOLDER. Download or export a model of models.py as FOLDER/model.onnx."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tools import bootstrap
from tools.provider.builder import FORMS, SMOLLM2, build

_PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}


def _download(name: str, path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(*_PUBLISHED[name]), path)


def _optimize_minilm(path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    from tools.provider.models import model_path

    model = optimize_model(str(model_path("minilm")), "bert", num_heads=12, hidden_size=384)
    model.save_model_to_file(str(path))


def _quantize_resnet18(path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_static

    from tools.provider.models import model_inputs, model_path

    batches = iter([model_inputs("resnet18", 8)])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    source = model_path("resnet18-torchscript")
    quantize_static(source, path, reader, per_channel=True, activation_type=QuantType.QUInt8)


def _pin_kokoro(path: Path) -> None:
    """The STFT's result becomes an output, and the nodes that read it take the input `pinned`."""
    import onnx

    from tools.provider.models import model_path

    model = onnx.load(model_path("kokoro"))
    (spectrum,) = (node.output[0] for node in model.graph.node if node.op_type == "STFT")
    for node in model.graph.node:
        node.input[:] = ["pinned" if name == spectrum else name for name in node.input]
    for values, name in ((model.graph.input, "pinned"), (model.graph.output, spectrum)):
        values.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 4))
    onnx.save(model, path)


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
    name, path = sys.argv[1], Path(sys.argv[2], "model.onnx")
    network, _, form = name.partition("-")
    derived = {
        "minilm-optimized": _optimize_minilm,
        "resnet18-qdq": _quantize_resnet18,
        "kokoro-pinned": _pin_kokoro,
    }
    bootstrap.require("builder" if form in FORMS else "hub" if name in _PUBLISHED else "export")
    if name in _PUBLISHED:
        _download(name, path)
    elif name in derived:
        derived[name](path)
    elif form in FORMS:
        build(network, form, path.parent)
    elif network == "smollm2":
        _fetch_smollm2(form, path)
    else:
        from tools.provider.exports import export

        export(network, form, path)
