"""Greedy decoding with the language models of models.py, on any provider."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tools.clarion import Array

_ALIGNMENT = 64


def chat_prompt(model: Path, question: str) -> list[int]:
    """The tokens of one turn of a chat, by the tokenizer that lies beside the model."""
    from tokenizers import Tokenizer

    text = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    return list(Tokenizer.from_file(str(model.with_name("tokenizer.json"))).encode(text).ids)


def _head_size(model: Path) -> int:
    """The builder leaves this size open in the model."""
    config = json.loads(model.with_name("genai_config.json").read_bytes())
    return int(config["model"]["decoder"]["head_size"])


def _zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Aligned as ONNX Runtime's own tensors are, and so as onnxruntime-genai's cache is."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, room, offset=-room.ctypes.data % _ALIGNMENT)


def _present_name(past: str) -> str:
    return "present." + past.partition(".")[2]


class Decoder:
    """One sequence, with its cache in host memory.

    By default each run gives a longer cache. With a `capacity`, past and present are one buffer of
    that length, as in onnxruntime-genai. Only its builder's models allow that.
    """

    def __init__(self, session: Any, model: Path, capacity: int = 0) -> None:
        self.session = session
        self.capacity = capacity
        self.length = 0
        self.cache: dict[str, Array] = {}
        for given in session.get_inputs():
            if given.name.startswith("past"):
                _, heads, _, size = given.shape
                shape = 1, heads, capacity, size if isinstance(size, int) else _head_size(model)
                is_half = given.type == "tensor(float16)"
                self.cache[given.name] = _zeros(shape, np.float16 if is_half else np.float32)

    def resume(self, cache: Mapping[str, Array], length: int) -> None:
        """Go on after the first `length` tokens of another decoder's cache."""
        self.length = length
        for name, given in cache.items():
            self.cache[name] = self._like(given, self.capacity or length)
            self.cache[name][:, :, :length] = given[:, :, :length]

    def bind(self, tokens: list[int]) -> Callable[[], list[Array]]:
        """A function that runs these tokens as the next ones, through IO binding, however often.

        It allocates nothing, and returns the logits and then the cache.
        """
        inputs = self._inputs(tokens)
        dtype = next(iter(self.cache.values())).dtype
        vocabulary = self.session.get_outputs()[0].shape[-1]
        outputs: dict[str, Array] = {"logits": _zeros((1, len(tokens), vocabulary), dtype)}
        for name, past in self.cache.items():
            present = past if self.capacity else self._like(past, self.length + len(tokens))
            outputs[_present_name(name)] = present
        binding = self.session.io_binding()

        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, x in arrays.items():
                bind(name, "cpu", 0, x.dtype, x.shape, x.ctypes.data)
        results = list(outputs.values())

        def run(_kept_alive: object = inputs) -> list[Array]:
            self.session.run_with_iobinding(binding)
            return results

        return run

    def forward(self, tokens: list[int]) -> Array:
        """Append the tokens, and return their logits."""
        if self.capacity:
            logits, *present = self.bind(tokens)()
        else:
            names = ["logits", *map(_present_name, self.cache)]
            logits, *present = self.session.run(names, self._inputs(tokens))
        self.cache = dict(zip(self.cache, present, strict=True))
        self.length += len(tokens)
        return np.asarray(logits[0])

    def step(self, tokens: list[int]) -> int:
        """Append the tokens, and return the likeliest next one."""
        return int(self.forward(tokens)[-1].argmax())

    def generate(self, prompt: list[int], count: int) -> list[int]:
        """The `count` tokens that follow the prompt."""
        tokens = [self.step(prompt)]
        while len(tokens) < count:
            tokens.append(self.step(tokens[-1:]))
        return tokens

    def _inputs(self, tokens: list[int]) -> dict[str, Array]:
        end = self.length + len(tokens)
        inputs = self.cache | {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(self.length, end)[None],
        }
        return {given.name: inputs[given.name] for given in self.session.get_inputs()}

    @staticmethod
    def _like(cache: Array, length: int) -> Array:
        return _zeros((*cache.shape[:2], length, cache.shape[3]), cache.dtype)
