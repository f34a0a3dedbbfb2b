#!/usr/bin/env python3
"""Embed sentences with all-MiniLM-L6-v2 on Clarion, and print their cosine similarities.

It needs numpy, onnxruntime, huggingface_hub and tokenizers before 1.0, and downloads 90 MB once.
"""

import argparse
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256  # The model was not trained for more.
SENTENCES = [
    "A cat sleeps on the sofa.",
    "The kitten is napping on the couch.",
    "This GPU runs OpenCL kernels.",
    "My graphics card executes compute shaders.",
]


def installed_provider() -> Path:
    try:
        import onnxruntime_ep_clarion
    except ModuleNotFoundError:
        sys.exit("install Clarion with pip, or name the provider's library with --provider")
    return Path(onnxruntime_ep_clarion.get_library_path())


def open_session(provider: Path, device: str | None) -> Any:
    # ONNX Runtime would look for a relative path in its own folder.
    onnxruntime.register_execution_provider_library("clarion", str(provider.absolute()))
    devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == "ClarionExecutionProvider"]
    if not devices:
        sys.exit("Clarion has no device to run on: the warning above says why")
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(devices[:1], {"device": device} if device else {})
    # Without this and enable_fallback=False, the CPU provider would help where Clarion cannot.
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    path = hf_hub_download(MODEL, "onnx/model.onnx")
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)


def embed(session: Any, sentences: list[str]) -> NDArray[np.float64]:
    """Each sentence's mean token, scaled to length 1."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    encodings = tokenizer.encode_batch(sentences)
    ids = np.array([each.ids for each in encodings], np.int64)
    mask = np.array([each.attention_mask for each in encodings], np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    (tokens,) = session.run(["last_hidden_state"], inputs)
    sums = (tokens * mask[..., None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sentences", nargs="*", metavar="SENTENCE", default=SENTENCES)
    add("--provider", type=Path, help="the provider's library (default: the one from pip)")
    add("--device", metavar="SELECTOR", help="default: CLARION_DEVICE, or auto")
    arguments = parser.parse_args()
    if len(arguments.sentences) < 2:
        parser.error("give two or more sentences")
    provider = arguments.provider or installed_provider()

    vectors = embed(open_session(provider, arguments.device), arguments.sentences)
    pairs = itertools.combinations(zip(arguments.sentences, vectors, strict=True), 2)
    for similarity, a, b in sorted(((u @ v, a, b) for (a, u), (b, v) in pairs), reverse=True):
        print(f"{similarity:6.3f}  {a}  |  {b}")


if __name__ == "__main__":
    main()
