"""Arithmetic, casts, reductions, data movement and dropout, on matrices with rows of 1024."""

import math
from collections.abc import Sequence

import numpy as np

from bench.harness import (
    SIZES,
    Case,
    Clarion,
    Group,
    Onnx,
    Target,
    Torch,
    TorchOut,
    WrongResultError,
    check_close,
    integers,
    normal,
    op,
    rows,
)
from tools.clarion import Array, Bound, Call, Device, Tensor

_ONNX_TYPES = {"f16": 10, "bf16": 16}
_DROP = 0.1


def _add(name: str, elements: int, other_shape: Sequence[int]) -> Case:
    return Case(
        name=name,
        family="tensor",
        elements=elements,
        inputs=lambda: {"a": normal(rows(elements)), "b": normal(other_shape, seed=1)},
        answer=np.add,
        contestants=[
            Clarion(op("add")),
            TorchOut(lambda torch, a, b, y: torch.add(a, b, out=y)),
            Onnx("y = Add(a, b)"),
        ],
    )


def _cast(dtype: str, elements: int) -> Case:
    return Case(
        name=f"cast_to_{dtype}",
        family="tensor",
        elements=elements,
        inputs=lambda: {"x": normal(rows(elements))},
        answer=lambda x: x,
        output_dtypes=[dtype],
        contestants=[
            Clarion(op("cast", dtype=dtype)),
            TorchOut(lambda torch, x, y: y.copy_(x)),
            Onnx(f"y = Cast<to={_ONNX_TYPES[dtype]}>(x)"),
        ],
    )


def _mean(name: str, elements: int, axes: tuple[int, ...]) -> Case:
    return Case(
        name=name,
        family="tensor",
        elements=elements,
        # Means near zero would be all cancellation, and leave no digits to check.
        inputs=lambda: {"x": normal(rows(elements)) + 1},
        answer=lambda x: x.mean(axes),
        contestants=[
            Clarion(op("reduce_mean", axes=axes)),
            TorchOut(lambda torch, x, y: torch.mean(x, axes, out=y)),
            Onnx("y = ReduceMean<keepdims=0>(x, axes)", constants={"axes": np.array(axes)}),
        ],
    )


def _transposed_copy(elements: int) -> Case:
    def bind(device: Device, x: Tensor) -> Bound:
        return device.bind(Call("clone"), x.permute(1, 0), out=[device.empty(x.shape[::-1], "f32")])

    return Case(
        name="transposed_copy",
        family="tensor",
        elements=elements,
        inputs=lambda: {"x": normal(rows(elements))},
        answer=lambda x: x.T,
        contestants=[
            Clarion(bind),
            TorchOut(lambda torch, x, y: y.copy_(x), arrange=lambda torch, x: [x.T]),
            # At rank 3 PyTorch takes its threaded general copy, not its serial tiled one.
            TorchOut(lambda torch, x, y: y[None].copy_(x), arrange=lambda torch, x: [x.T[None]]),
            Onnx("y = Transpose(x)"),
        ],
    )


def _index_select(elements: int) -> Case:
    count, _ = shape = rows(elements)
    return Case(
        name="index_select",
        family="tensor",
        elements=elements,
        inputs=lambda: {"x": normal(shape), "index": integers([count], count)},
        answer=lambda x, index: x[index],
        contestants=[
            Clarion(op("index_select", axis=0)),
            TorchOut(lambda torch, x, index, y: torch.index_select(x, 0, index, out=y)),
            Onnx("y = Gather(x, index)"),
        ],
    )


def _check_dropout(results: Sequence[Array], answers: Sequence[Array]) -> None:
    """Each generator drops other elements. `answers` has them all kept."""
    y, mask = results
    kept = mask != 0
    check_close([y], [answers[0] * kept])
    share = 1 - np.count_nonzero(kept) / kept.size
    if abs(share - _DROP) > 6 * math.sqrt(_DROP * (1 - _DROP) / kept.size):
        raise WrongResultError(f"dropped {share:.4f} of the elements, not {_DROP}")


def _dropout(elements: int) -> Case:
    settings: dict[str, Array] = {"p": np.array(_DROP, np.float32), "training": np.array(True)}
    return Case(
        name="dropout",
        family="tensor",
        elements=elements,
        inputs=lambda: {"x": normal(rows(elements))},
        answer=lambda x: [x / (1 - _DROP), np.ones(x.shape, bool)],
        output_dtypes=["f32", "bool"],
        check=_check_dropout,
        contestants=[
            Clarion(op("dropout", p=_DROP, seed=1)),
            Torch(lambda torch, x: torch.native_dropout(x, _DROP, True)),
            Onnx("y, mask = Dropout(x, p, training)", outputs=["y", "mask"], constants=settings),
        ],
    )


def _cases(elements: int) -> list[Case]:
    return [
        _add("add", elements, rows(elements)),
        _add("add_broadcast", elements, [1024]),
        _cast("f16", elements),
        _cast("bf16", elements),
        _mean("mean_inner", elements, (1,)),
        _mean("mean_outer", elements, (0,)),
        _mean("mean_all", elements, (0, 1)),
        _transposed_copy(elements),
        _index_select(elements),
        _dropout(elements),
    ]


GROUPS = [
    Group("tensor", [case for n in SIZES for case in _cases(n)], [Target(mean=1.0, floor=0.6)]),
]
