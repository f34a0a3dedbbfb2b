"""SmolLM2 in ONNX Runtime: one token, and a prompt, on Clarion's provider and on the CPU's.

Both have the same IO binding. The builder's models get past and present as one buffer, as
onnxruntime-genai gives them.
"""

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


@dataclass(frozen=True)
class _Step:
    model: str
    tokens: int
    context: int  # With the new tokens.

    def inputs(self) -> dict[str, Array]:
        return {"tokens": np.random.default_rng(0).integers(_VOCABULARY, size=self.tokens)}

    def runner(self, session: Any, problem: Problem) -> Runner:
        run = self._decoder(session).bind(problem.inputs["tokens"].tolist())
        return Runner(run, lambda: [run()[0][0]])

    def answer(self, tokens: Array) -> list[Part]:
        from tools.provider.session import cpu_session

        exact = "smollm2-genai-level0" if self._rounds_to_int8 else self.model
        logits = self._decoder(cpu_session(model_path(exact))).forward(tokens.tolist())
        return [Part(logits.shape, logits)]

    def check(self, results: Sequence[Array], answers: Sequence[Array], is_peer: bool) -> None:
        error = relative_error(results[0], answers[0])
        if not error <= (INT8_TOLERANCE if self._rounds_to_int8 else TOLERANCE):
            raise WrongResultError(f"the error is {error:.1e} of the largest logit")

    @property
    def _rounds_to_int8(self) -> bool:
        return self.model == "smollm2-genai"

    def _decoder(self, session: Any) -> Decoder:
        decoder = Decoder(session, model_path(self.model), _LONGEST if "genai" in self.model else 0)
        decoder.invent_past(self.context - self.tokens)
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
