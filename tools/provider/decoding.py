"""Greedy decoding with the language models of models.py, on any provider."""

from pathlib import Path
from typing import Any

import numpy as np


def chat_prompt(model: Path, question: str) -> list[int]:
    """The tokens of one turn of a chat, by the tokenizer that lies beside the model."""
    from tokenizers import Tokenizer

    text = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    return list(Tokenizer.from_file(str(model.with_name("tokenizer.json"))).encode(text).ids)


class Decoder:
    """One sequence. Its cache is in host memory, and each run gives a longer one."""

    def __init__(self, session: Any) -> None:
        self.session = session
        self.length = 0
        self.cache = {
            given.name: np.zeros(
                [size if isinstance(size, int) else 0 for size in given.shape],
                np.float16 if given.type == "tensor(float16)" else np.float32,
            )
            for given in session.get_inputs()
            if given.name.startswith("past")
        }

    def step(self, tokens: list[int]) -> int:
        """Append the tokens, and return the likeliest next one."""
        first, self.length = self.length, self.length + len(tokens)
        inputs = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, self.length), np.int64),
            "position_ids": np.arange(first, self.length)[None],
        }
        logits, *present = self.session.run(None, inputs | self.cache)
        self.cache = dict(zip(self.cache, present, strict=True))
        return int(logits[0, -1].argmax())

    def generate(self, prompt: list[int], count: int) -> list[int]:
        """The `count` tokens that follow the prompt."""
        tokens = [self.step(prompt)]
        while len(tokens) < count:
            tokens.append(self.step(tokens[-1:]))
        return tokens
