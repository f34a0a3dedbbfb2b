#!/usr/bin/env python3
"""Chat with a language model through onnxruntime-genai, on Clarion.

With a PROMPT, answer it and exit. Otherwise answer each line of the input, as one conversation.
This makes a small model in the folder smollm2:

    pip install onnx-ir torch transformers
    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct \\
        -o smollm2 -p int4 -e cpu --extra_options hf_token=false
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime_genai as genai

PROVIDER = "ClarionExecutionProvider"


def installed_provider() -> Path:
    try:
        import onnxruntime_ep_clarion
    except ModuleNotFoundError:
        sys.exit("install Clarion with pip, or name the provider's library with --provider")
    return Path(onnxruntime_ep_clarion.get_library_path())


def open_model(folder: Path, provider: Path, device: str | None) -> Any:
    # ONNX Runtime would look for a relative path in its own folder.
    genai.register_execution_provider_library(PROVIDER, str(provider.absolute()))
    config = genai.Config(str(folder))
    # Without this, the CPU provider would help where Clarion cannot.
    options = {"session.disable_cpu_ep_fallback": "1"}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": options}}}))
    config.clear_providers()
    config.append_provider(PROVIDER)
    if device:
        config.set_provider_option(PROVIDER, "device", device)
    return genai.Model(config)


class Chat:
    """A conversation. Its cache stays between turns, so each turn reads only what is new."""

    def __init__(self, model: Any, context: int) -> None:
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(max_length=context, do_sample=False)
        self.generator = genai.Generator(model, parameters)
        self.tokenizer = genai.Tokenizer(model)
        self.context = context
        self.messages: list[dict[str, str]] = []

    def answer(self, question: str, most_tokens: int) -> Iterator[str]:
        """The text of each token, as it is generated."""
        self.messages.append({"role": "user", "content": question})
        self._read(self.tokenizer.apply_chat_template(json.dumps(self.messages)))
        stream, reply = self.tokenizer.create_stream(), ""
        for _ in range(most_tokens):
            self.generator.generate_next_token()
            if self.generator.is_done():
                break
            text = stream.decode(self.generator.get_next_tokens()[0])
            reply += text
            yield text
        self.messages.append({"role": "assistant", "content": reply})

    def _read(self, conversation: str) -> None:
        tokens = list(self.tokenizer.encode(conversation))
        if len(tokens) >= self.context:
            sys.exit(f"the conversation has {len(tokens)} tokens, and --context is {self.context}")
        # A reply may not encode to the very tokens that it was generated as.
        held = list(self.generator.get_sequence(0)) if self.generator.token_count() else []
        kept = 0
        while kept < min(len(held), len(tokens) - 1) and held[kept] == tokens[kept]:
            kept += 1
        if kept < len(held):
            self.generator.rewind_to(kept)
        self.generator.append_tokens(tokens[kept:])


def print_answer(chat: Chat, question: str, most_tokens: int) -> None:
    start, times = time.perf_counter(), []
    for text in chat.answer(question, most_tokens):
        times.append(time.perf_counter())
        print(text, end="", flush=True)
    print(flush=True)
    if len(times) > 1:
        rate = (len(times) - 1) / (times[-1] - times[0])
        print(
            f"[{times[0] - start:.2f} s to the first token, then {rate:.1f} a second]",
            file=sys.stderr,
        )


def questions() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if line:
            yield line


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("prompt", nargs="*", metavar="PROMPT")
    add("--model", type=Path, required=True, help="a folder from onnxruntime-genai's builder")
    add("--provider", type=Path, help="the provider's library (default: the one from pip)")
    add("--device", metavar="SELECTOR", help="default: CLARION_DEVICE, or auto")
    add("--context", type=int, default=2048, help="tokens in the conversation (default: 2048)")
    add("--tokens", type=int, default=256, help="tokens in each answer (default: 256)")
    arguments = parser.parse_args()
    if min(arguments.context, arguments.tokens) < 1:
        parser.error("--context and --tokens must be at least 1")
    provider = arguments.provider or installed_provider()

    try:
        chat = Chat(open_model(arguments.model, provider, arguments.device), arguments.context)
        for question in [" ".join(arguments.prompt)] if arguments.prompt else questions():
            print_answer(chat, question, arguments.tokens)
    except RuntimeError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        print()


if __name__ == "__main__":
    main()
