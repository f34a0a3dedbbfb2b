"""SmolLM2 in ONNX Runtime: one token, and a prompt, on Clarion's provider and on the CPU's.

Both have the same IO binding. The builder's models get past and present as one buffer, as
onnxruntime-genai gives them.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness import Case, Part, WrongResultError
from bench.harness.contestants import Problem, Runner
from tools.clarion import Array
from tools.provider import provider_path
from tools.provider.decoding import Decoder
from tools.provider.models import INT8_TOLERANCE, TOLERANCE, model_path, relative_error

from .models import ClarionProvider, CpuProvider

_PROMPT, _LONGEST, _VOCABULARY = 128, 2048, 49152


@functools.cache
def _text() -> Array:
    return np.random.default_rng(0).integers(_VOCABULARY, size=_LONGEST)


@functools.cache
def _cache_of_text(model: str) -> dict[str, Array]:
    """With made-up keys and values, the model would magnify every rounding error."""
    from tools.provider.session import cpu_session

    decoder = Decoder(cpu_session(model_path(model)), model_path(model))
    for tokens in _text().reshape(-1, _PROMPT):
        decoder.forward(tokens.tolist())
    return decoder.cache


@dataclass(frozen=True)
class _Step:
    model: str
    tokens: int
    context: int  # With the new tokens.

    def inputs(self) -> dict[str, Array]:
        return {"tokens": _text()[self.context - self.tokens : self.context]}

    def runner(self, session: Any, problem: Problem) -> Runner:
        run = self._decoder(session).bind(problem.inputs["tokens"].tolist())
        return Runner(run, lambda: [run()[0][0]])

    def answer(self, tokens: Array) -> list[Part]:
        from tools.provider.session import cpu_session

        logits = self._decoder(cpu_session(model_path(self._exact_model))).forward(tokens.tolist())
        return [Part(logits.shape, logits)]

    def check(self, results: Sequence[Array], answers: Sequence[Array], is_peer: bool) -> None:
        error = relative_error(results[0], answers[0])
        if not error <= (TOLERANCE if self.model == self._exact_model else INT8_TOLERANCE):
            raise WrongResultError(f"the error is {error:.1e} of the largest logit")

    @property
    def _exact_model(self) -> str:
        return "smollm2-genai-level0" if self.model == "smollm2-genai" else self.model

    def _decoder(self, session: Any) -> Decoder:
        decoder = Decoder(session, model_path(self.model), _LONGEST if "genai" in self.model else 0)
        decoder.resume(_cache_of_text(self._exact_model), self.context - self.tokens)
        return decoder


def _case(step: _Step) -> Case:
    return Case(
        name=f"{step.model} {'decode' if step.tokens == 1 else 'prompt'} at {step.context}",
        family="language",
        shape=(step.tokens,),
        inputs=step.inputs,
        answer=step.answer,
        contestants=[
            ClarionProvider(step.model, step.runner),
            CpuProvider(step.model, step.runner),
        ],
        check=step.check,
        memory_bound=False,
    )


_CASES = [
    _case(_Step(model, *size))
    for model in ("smollm2-genai", "smollm2-genai-level0", "smollm2-f32")
    for size in ((1, 64), (1, _LONGEST), (_PROMPT, _PROMPT), (_PROMPT, _LONGEST))
]
CASES = _CASES if provider_path() else []
