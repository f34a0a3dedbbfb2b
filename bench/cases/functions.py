"""Mathematical functions, and the Newton square root against the built-in one."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bench.harness import (
    SIZES,
    Case,
    Clarion,
    Contestant,
    Group,
    Onnx,
    Target,
    TorchOut,
    normal,
    op,
    rows,
    uniform,
)
from tools.clarion import Array


def _erf(x: Array) -> Array:
    from scipy.special import erf

    return np.asarray(erf(x))


def _peers(name: str) -> Sequence[Contestant]:
    if name == "atan2":  # ONNX has no such op.
        return [TorchOut(lambda torch, y, x, out: torch.atan2(y, x, out=out))]
    return [
        TorchOut(lambda torch, x, y: getattr(torch, name)(x, out=y)),
        Onnx(f"y = {name.capitalize()}(x)"),
    ]


def _inputs(name: str, elements: int) -> Mapping[str, Array]:
    shape = rows(elements)
    if name == "atan2":
        return {"y": normal(shape), "x": normal(shape, seed=1)}
    return {"x": uniform(shape, 0.001, 100) if name in ("log", "sqrt") else normal(shape)}


_ANSWERS: dict[str, Callable[..., Array]] = {
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "erf": _erf,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "asinh": np.arcsinh,
}


def _case(name: str, elements: int) -> Case:
    return Case(
        name=name,
        family="math",
        elements=elements,
        inputs=lambda: _inputs(name, elements),
        answer=_ANSWERS[name],
        contestants=[Clarion(op(name)), *_peers(name)],
    )


_SQRT = Case(
    name="sqrt",
    family="math",
    elements=SIZES[-1],
    inputs=lambda: _inputs("sqrt", SIZES[-1]),
    answer=np.sqrt,
    contestants=[
        Clarion(op("sqrt"), options={"math": "builtin"}),
        Clarion(op("sqrt"), name="newton", options={"math": "newton"}),
        *_peers("sqrt"),
    ],
)

GROUPS = [
    Group("math", [_case(name, n) for n in SIZES for name in _ANSWERS], [Target(mean=1.25)]),
    Group("newton", [_SQRT], [Target(against="newton", ceiling=1.25)]),
]
