"""Whole models in ONNX Runtime: Clarion's provider against the CPU's. Needs the provider built."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bench.harness import Case, Contestant, Part, WrongResultError
from bench.harness.contestants import SUBJECT, Problem, Runner
from bench.harness.machine import Machine
from tools.clarion import Array
from tools.provider import provider_path
from tools.provider.models import (
    FLOAT_FORMS,
    INT8_TOLERANCE,
    TOLERANCE,
    model_inputs,
    model_path,
    relative_error,
)


def _runner(session: Any, problem: Problem) -> Runner:
    run = functools.partial(session.run, None, problem.host_inputs)
    return Runner(run, run)


@dataclass
class CpuProvider(Contestant):
    model: str
    runner: Callable[[Any, Problem], Runner] = _runner
    name: str = "onnxruntime"

    def prepare(self, machine: Machine, problem: Problem) -> Runner:
        from bench.harness.onnx_session import session_options
        from tools.provider.session import cpu_session

        return self.runner(
            cpu_session(model_path(self.model), session_options(machine.cpus)), problem
        )


@dataclass
class ClarionProvider(Contestant):
    model: str
    runner: Callable[[Any, Problem], Runner] = _runner
    name: str = SUBJECT
    is_peer = False

    def prepare(self, machine: Machine, problem: Problem) -> Runner:
        from tools.provider.session import clarion_session

        device = machine.device().info.id.decode()
        return self.runner(clarion_session(model_path(self.model), device=device), problem)


def _case(model: str, *size: int) -> Case:
    def check(results: Sequence[Array], answers: Sequence[Array], is_peer: bool) -> None:
        error = relative_error(results[0], answers[0])
        if not error <= (INT8_TOLERANCE if model in FLOAT_FORMS else TOLERANCE):
            raise WrongResultError(f"the error is {error:.1e} of the largest output")

    def answer(*_: Array) -> list[Part]:
        from tools.provider.session import cpu_session

        y = cpu_session(model_path(model)).run(None, model_inputs(model, *size))[0]
        return [Part(y.shape, y)]

    return Case(
        name=model,
        family="model",
        shape=size,  # The batch, and a length or an image's side.
        inputs=lambda: model_inputs(model, *size),
        answer=answer,
        contestants=[ClarionProvider(model), CpuProvider(model)],
        check=check,
        memory_bound=False,
    )


_CASES = [
    _case("minilm", 1, 32),
    _case("minilm", 8, 128),
    _case("resnet18-dynamo", 1),
    _case("resnet18-torchscript", 8),
    _case("vit-dynamo", 1),
    _case("vit-torchscript", 2),
    _case("resnet50-dynamo", 1),
    _case("detr-torchscript", 1, 320),
    _case("dinov2-opset17", 1),
    _case("dinov2-opset23", 1),
    _case("segmenter-opset17", 1, 640),
    _case("whisper-dynamo", 1),
    _case("piper", 1, 64),
    _case("kokoro-pinned", 1, 32),
    _case("minilm-int8", 1, 32),
    _case("minilm-int8", 8, 128),
    _case("resnet18-qdq", 1),
]
CASES = _CASES if provider_path() else []
