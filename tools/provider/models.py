"""The real models that the provider is checked and timed on. Each is fetched once."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tools.clarion import Array

# After the dash comes the exporter, of PyTorch's two. MiniLM is published as ONNX.
NAMES = ("minilm", "resnet18-torchscript", "resnet18-dynamo", "vit-torchscript", "vit-dynamo")
# fetch.py and exports.py have more, and these for decoding.py: smollm2-f32, smollm2-f16,
# smollm2-nbits, and smollm2, qwen2 or qwen3 with a dash and a form of builder.py.

# What each int8 model was quantised from.
FLOAT_FORMS = {"minilm-int8": "minilm", "resnet18-qdq": "resnet18-torchscript"}

TOLERANCE = 1e-3  # Of relative_error(), against the CPU provider.
# The same for int8 activations, against f32 ones. The CPU provider's own are off by about 0.05.
INT8_TOLERANCE = 0.15

_VOCABULARY = 30522


def model_path(name: str) -> Path:
    """The model's file in the user's cache. Getting it takes a network, and exporting PyTorch."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    folder = cache / "clarion-tools" / "models" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            fetched = Path(scratch, name)
            fetched.mkdir()
            fetch = Path(__file__).with_name("fetch.py")
            subprocess.run([sys.executable, fetch, name, fetched], stdout=sys.stderr, check=True)
            fetched.rename(folder)
    return folder / "model.onnx"


def _sentences(random: np.random.Generator, batch: int, length: int) -> dict[str, Array]:
    ends = np.linspace(length, (length + 1) // 2, batch)
    return {
        "input_ids": random.integers(_VOCABULARY, size=(batch, length)),
        "attention_mask": (np.arange(length) < ends[:, None]).astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }


def _pin_spectrum(inputs: dict[str, Array]) -> dict[str, Array]:
    """Add the CPU provider's STFT, from a model that ends there."""
    import onnx.utils

    from .session import cpu_session

    model = onnx.load(model_path("kokoro-pinned"))
    start = onnx.utils.Extractor(model).extract_model(list(inputs), [model.graph.output[1].name])
    return inputs | {"pinned": cpu_session(start.SerializeToString()).run(None, inputs)[0]}


def model_inputs(name: str, batch: int, length: int = 0) -> dict[str, Array]:
    """Seeded inputs. `length` counts tokens (128), phonemes (32), or an image's side (224).

    All sentences but the first end in padding. Piper's noise is off.
    """
    network = name.partition("-")[0]
    length = length or {"minilm": 128, "piper": 32, "kokoro": 32}.get(network, 224)
    random = np.random.default_rng([batch, length])
    if network == "minilm":
        return _sentences(random, batch, length)
    if network == "whisper":
        return {"features": random.uniform(-1, 1, (batch, 80, 3000)).astype(np.float32)}
    if network not in ("piper", "kokoro"):
        return {"pixels": random.standard_normal((batch, 3, length, length), np.float32)}

    phonemes = random.integers(43, 69, (batch, length))
    if network == "piper":
        lengths, scales = np.full(batch, length), np.array([0, 1, 0], np.float32)
        return {"input": phonemes, "input_lengths": lengths, "scales": scales}
    style = random.standard_normal((batch, 256), np.float32) / 8
    speed = np.ones(1, np.float32)
    inputs: dict[str, Array] = {"input_ids": phonemes, "style": style, "speed": speed}
    return _pin_spectrum(inputs) if name == "kokoro-pinned" else inputs


def relative_error(result: Array, answer: Array) -> float:
    """The greatest error, over the greatest output."""
    if result.shape != answer.shape:
        return np.inf
    return float(np.abs(result - answer).max() / np.abs(answer).max())


if __name__ == "__main__":
    print(model_path(sys.argv[1]).parent)
