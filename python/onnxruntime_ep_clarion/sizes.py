"""A size for each open axis of a model's inputs: the user's, or else a usual one."""

import ast
import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from .errors import CommandError, some_of
from .signature import Array, Input


class Role(Enum):
    """What an open axis counts."""

    BATCH = "items of a batch", 1
    LENGTH = "steps of a sequence", 32
    NEW_TOKENS = "tokens of a decoder's run", 1
    PAST_TOKENS = "tokens in a decoder's cache", 32
    IMAGE_SIDE = "pixels", 224
    CHANNELS = "colours", 3
    SAMPLES = "samples of a sound", 16000

    @property
    def usual(self) -> int:
        return self.value[1]


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "floor": math.floor,
    "ceiling": math.ceil,
    "min": min,
    "max": max,
}
_LONGEST_FORMULA = 200


def _evaluate(node: ast.expr, size_of: Callable[[str], int]) -> Any:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name):
            return size_of(name)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand, size_of)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluate(left, size_of), _evaluate(right, size_of))
        case ast.Call(ast.Name(name), operands) if name.lower() in _FUNCTIONS:
            return _FUNCTIONS[name.lower()](*(_evaluate(x, size_of) for x in operands))
    raise ValueError("not arithmetic")


def _formula(axis: str, size_of: Callable[[str], int]) -> int | None:
    """The value of a name such as `past + 1`. None for a plain name, as `batch-size` is too."""
    if len(axis) > _LONGEST_FORMULA or re.fullmatch(r"[\w.:-]+", axis):
        return None
    try:
        return int(_evaluate(ast.parse(axis.strip(), mode="eval").body, size_of))
    except (SyntaxError, ValueError, TypeError, ArithmeticError):
        return None


def _terms(axis: str) -> list[str]:
    """The names in a formula, or else the name itself."""
    names = []

    def note(name: str) -> int:
        names.append(name)
        return Role.LENGTH.usual

    return [axis] if _formula(axis, note) is None else names


def _open_axes(inputs: Iterable[Input]) -> list[tuple[Input, int, str]]:
    return [
        (x, k, axis)
        for x in inputs
        for k, axis in enumerate(x.axes)
        if isinstance(axis, str) and not x.has_default
    ]


@dataclass(frozen=True)
class Decoder:
    """The axes of a language model with a KV cache. Its mask's length is the sum of the others."""

    new: int | str
    past: int | str
    total: str | None


def find_decoder(inputs: Sequence[Input]) -> Decoder | None:
    def first(pattern: str, *ranks: int) -> Input | None:
        return next(
            (x for x in inputs if len(x.axes) in ranks and re.search(pattern, x.name)), None
        )

    tokens = first("input_ids|inputs_embeds|tokens", 2, 3)
    cache = first("^past|cache", 4, 5)
    if not tokens or not cache:
        return None
    # Beside an encoder's states, the mask is the encoder's.
    mask = first("^(decoder_)?attention_mask", 2, 3, 4)
    total = mask.axes[-1] if mask else None
    new, past = tokens.axes[1], cache.axes[-2]
    return Decoder(
        new, past, total if isinstance(total, str) and total not in (new, past) else None
    )


def _role(x: Input, position: int, name: str) -> Role:
    rank, name = len(x.axes), name.lower().removeprefix(f"{x.name.lower()}:")
    is_length = re.search("seq|len|time|frames|samples|tokens|past", name)
    if "batch" in name or (position == 0 and rank > 1 and not is_length):
        return Role.BATCH
    if rank == 4 and not is_length and not re.search("^past|cache|mask", x.name):
        has_channels = any(x.axes[k] in (1, 3, 4) for k in (1, 3))
        return Role.CHANNELS if position == 1 and not has_channels else Role.IMAGE_SIDE
    if re.search("height|width", name) or (rank == 3 and x.name == "pixel_mask"):
        return Role.IMAGE_SIDE
    is_sound = x.dtype.kind == "f" and re.search("audio|wav|input_values|pcm", x.name)
    return Role.SAMPLES if is_sound and rank <= 2 else Role.LENGTH


def axis_roles(inputs: Sequence[Input]) -> dict[str, Role]:
    """Each size that is free to choose. The model's other sizes follow from them."""
    decoder = find_decoder(inputs)
    axes = [entry for entry in _open_axes(inputs) if not decoder or entry[2] != decoder.total]
    roles = {name: Role.LENGTH for _, _, axis in axes for name in _terms(axis)}
    # Where inputs share a name, the one with the most axes says most about it.
    for x, position, axis in sorted(axes, key=lambda entry: len(entry[0].axes)):
        roles |= {name: _role(x, position, name) for name in _terms(axis)}
    if decoder and decoder.past in roles:
        roles[str(decoder.past)] = Role.PAST_TOKENS
    if decoder and decoder.new in roles:
        roles[str(decoder.new)] = Role.NEW_TOKENS
    return roles


def usual_sizes(inputs: Sequence[Input]) -> dict[str, int]:
    return {name: role.usual for name, role in axis_roles(inputs).items()}


def configured_sizes(model: Path, inputs: Sequence[Input]) -> dict[str, int]:
    """onnxruntime-genai's builder leaves a head's size open, and states it beside the model."""
    if "kv_cache_dim" not in usual_sizes(inputs):
        return {}
    try:
        config = json.loads(model.with_name("genai_config.json").read_bytes())
        return {"kv_cache_dim": int(config["model"]["decoder"]["head_size"])}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def check_size_names(inputs: Sequence[Input], names: Iterable[str]) -> None:
    known = list(dict.fromkeys([*usual_sizes(inputs), *(x for _, _, x in _open_axes(inputs))]))
    for name in names:
        if name not in known:
            raise CommandError(
                f"--size names '{name}', which is no open axis of the model's inputs",
                f"The open axes: {some_of(known, 12)}",
            )


def sizes_of_arrays(
    inputs: Sequence[Input], chosen: Mapping[str, int], given: Mapping[str, Array]
) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for x, position, axis in _open_axes(x for x in inputs if x.name in given):
        size = sizes.setdefault(axis, given[x.name].shape[position])
        if chosen.get(axis, size) != size:
            raise CommandError(
                f"'{axis}' cannot be {chosen[axis]}: it is {size} in the given array '{x.name}'"
            )
    return sizes


def resolve_sizes(
    inputs: Sequence[Input], chosen: Mapping[str, int], given: Mapping[str, Array]
) -> dict[str, int]:
    """The size of every open axis: as chosen, as the given arrays have it, derived, or usual."""
    check_size_names(inputs, chosen)
    known = {**chosen, **sizes_of_arrays(inputs, chosen, given)}
    sizes = usual_sizes(inputs) | known

    decoder = find_decoder(inputs)
    if decoder and decoder.total:
        # Not by its name: exporters call it `past_sequence_length + 1` for any number of tokens.
        new, past = (axis_size(x, sizes) for x in (decoder.new, decoder.past))
        if decoder.total not in known:
            sizes[decoder.total] = past + new
        elif isinstance(decoder.past, str) and decoder.past not in known:
            sizes[decoder.past] = known[decoder.total] - new

    for _, _, axis in _open_axes(inputs):
        sizes[axis] = axis_size(axis, sizes)
        if sizes[axis] < 0:
            raise CommandError(f"with these sizes, '{axis}' would be {sizes[axis]}")
    return sizes


def axis_size(axis: int | str, sizes: Mapping[str, int]) -> int:
    if isinstance(axis, int):
        return axis
    size = sizes[axis] if axis in sizes else _formula(axis, sizes.__getitem__)
    if size is None:
        raise CommandError(f"with these sizes, '{axis}' has no value")
    return size
