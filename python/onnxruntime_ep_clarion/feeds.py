"""Made-up inputs that real models accept. Their names say what they are for."""

import math
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .errors import CommandError
from .signature import Array, Input
from .sizes import axis_size, find_decoder, resolve_sizes

_VOCABULARY = 32  # Even a model of characters has this many ids.
_MOST_ROUGH_DRAWS = 1 << 14
_SAMPLE_RATE = 16000
_CACHE_SCALE = 0.1  # Larger keys and values that no text gave make a language model chaotic.
_PIPER_SCALES = (0, 1, 0)  # No noise, the usual speed, and no noise in the durations.

ADVICE = (
    "Set the sizes with --size NAME=N, or give real inputs with --inputs FILE.npz,",
    "saved by numpy.savez(FILE, **inputs). The file may hold only some of the inputs.",
)


@dataclass(frozen=True)
class _Sequence:
    """How many tokens a run has, and how many came before it."""

    new: int
    past: int


def _integers(x: Input, shape: tuple[int, ...], tokens: _Sequence) -> Array | int | None:
    name = x.name.lower()
    if re.search("type_ids|segment|^sid$|speaker|lang", name):
        return 0
    if re.search("position|^pos$", name):
        return tokens.past + np.arange(shape[-1]) if shape else tokens.past
    if "seqlens_k" in name:
        return tokens.past + tokens.new - 1
    if re.search("len(gth)?s?$", name):
        return tokens.past if "past" in name else tokens.past + tokens.new
    if re.search("^sr$|sampl.*rate", name):
        return _SAMPLE_RATE
    return 1 if len(shape) < 2 and math.prod(shape) == 1 else None


def is_pace(x: Input) -> bool:
    """Whether it may stretch a model's inner sizes, as the speed of speech does."""
    return x.dtype.kind == "f" and bool(re.search("speed|^scales$|length_scale", x.name.lower()))


def _floats(x: Input, shape: tuple[int, ...]) -> tuple[int, ...] | int | None:
    if x.name == "scales" and shape == (3,):
        return _PIPER_SCALES
    is_factor = re.search("speed|scale|temperature", x.name.lower())
    return 1 if is_factor or (len(shape) < 2 and x.axes in ((), (1,))) else None


def _make(x: Input, shape: tuple[int, ...], tokens: _Sequence, is_rough: bool) -> Array:
    kind = x.dtype.kind
    if kind == "O":
        return np.full(shape, "text", object)
    if "mask" in x.name.lower():
        is_added = kind == "f" and len(shape) == 4 and "att" in x.name.lower()
        return np.full(shape, not is_added and "padding" not in x.name, x.dtype)
    if x.name == "use_cache_branch":
        return np.full(shape, tokens.past > 0, x.dtype)
    value = _floats(x, shape) if kind == "f" else _integers(x, shape, tokens)
    if value is not None:
        return np.full(shape, value).astype(x.dtype)

    if is_rough and math.prod(shape) > _MOST_ROUGH_DRAWS:
        return np.zeros(shape, x.dtype)
    random = np.random.default_rng(zlib.crc32(x.name.encode()))
    if kind == "f":
        scale = _CACHE_SCALE if re.search("^past|cache", x.name) else 1
        return np.asarray(scale * random.standard_normal(shape, np.float32), x.dtype)
    if kind == "b":
        return random.integers(0, 2, shape, x.dtype)
    if x.dtype.itemsize == 1:
        return random.integers(0, 256, shape, np.uint8).view(x.dtype)
    return random.integers(1, _VOCABULARY, shape, x.dtype)


def _sequence(inputs: Sequence[Input], sizes: Mapping[str, int]) -> _Sequence:
    if decoder := find_decoder(inputs):
        return _Sequence(axis_size(decoder.new, sizes), axis_size(decoder.past, sizes))
    axes = next((x.axes[1:] for x in inputs if len(x.axes) > 1 and not x.has_default), (1,))
    return _Sequence(axis_size(next((k for k in axes if isinstance(k, str)), axes[0]), sizes), 0)


def _missing_shapes(
    inputs: Sequence[Input], sizes: Mapping[str, int], given: Mapping[str, Array]
) -> dict[Input, tuple[int, ...]]:
    missing = [x for x in inputs if x.name not in given and not x.has_default]
    return {x: tuple(axis_size(axis, sizes) for axis in x.axes) for x in missing}


def bytes_to_make(
    inputs: Sequence[Input], chosen: Mapping[str, int], given: Mapping[str, Array]
) -> int:
    shapes = _missing_shapes(inputs, resolve_sizes(inputs, chosen, given), given)
    return sum(math.prod(max(n, 1) for n in shapes[x]) * x.dtype.itemsize for x in shapes)


def make_feeds(
    inputs: Sequence[Input],
    chosen: Mapping[str, int],
    given: Mapping[str, Array],
    is_rough: bool = False,
) -> dict[str, Array]:
    """An array for each input: the given one, or one that is made up, always in the same way.

    `chosen` has the sizes of any open axes. resolve_sizes() says what the others then are. If
    `is_rough`, a large array has zeros in place of random numbers, which takes no time.
    """
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if bytes_to_make(inputs, chosen, given) > memory // 2:
        raise CommandError("inputs of these sizes would take over half of this machine's memory")
    sizes = resolve_sizes(inputs, chosen, given)
    shapes, tokens = _missing_shapes(inputs, sizes, given), _sequence(inputs, sizes)
    return {**given, **{x.name: _make(x, shape, tokens, is_rough) for x, shape in shapes.items()}}
