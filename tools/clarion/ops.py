"""The op table, and the two things that a device can run: calls and expressions."""

import functools
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .dtypes import dtype_set
from .library import Number, Owner, check, create, entries, int64_array, library, to_scalar

# Dtypes, layouts and other choices go by their names.
Attribute = Number | str | Sequence[int] | Sequence[float]

_OPTIONAL, _VARIADIC = 1, 2
_IS_ELEMENTWISE = 1


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str | None
    optional: bool
    variadic: bool


@dataclass(frozen=True)
class Op:
    name: str
    family: str
    dtypes: tuple[str, ...]
    elementwise: bool
    inputs: tuple[Parameter, ...]
    attributes: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]


def _parameters(query: Callable[..., object], op_id: int) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(
            name=info.name.decode(),
            default=None if info.default_text is None else info.default_text.decode(),
            optional=bool(info.flags & _OPTIONAL),
            variadic=bool(info.flags & _VARIADIC),
        )
        for info in (entry.contents for entry in entries(query, op_id))
    )


@functools.cache
def op_table() -> dict[str, Op]:
    """Every op of the library, by name."""
    lib = library()
    ops = (
        Op(
            name=info.name.decode(),
            family=info.family.decode(),
            dtypes=dtype_set(info.dtypes),
            elementwise=bool(info.flags & _IS_ELEMENTWISE),
            inputs=_parameters(lib.clarion_op_input, info.id),
            attributes=_parameters(lib.clarion_op_attribute, info.id),
            outputs=_parameters(lib.clarion_op_output, info.id),
        )
        for info in (entry.contents for entry in entries(lib.clarion_op_at))
    )
    return {op.name: op for op in ops}


class Call(Owner):
    """An op with values for its attributes."""

    def __init__(self, name: str, /, **attributes: Attribute) -> None:
        lib = library()
        super().__init__(create(lib.clarion_call_create, name.encode()), lib.clarion_call_release)
        self.op = op_table()[name]
        self.entry = lib.clarion_call_run
        for attribute, value in attributes.items():
            self._set(attribute.encode(), value)

    def _set(self, attribute: bytes, value: Attribute) -> None:
        lib = library()
        if isinstance(value, str):
            check(lib.clarion_call_set_text(self, attribute, value.encode()))
        elif isinstance(value, Number):
            check(lib.clarion_call_set_scalar(self, attribute, to_scalar(value)))
        elif not all(isinstance(item, numbers.Integral) for item in value):
            self._set(attribute, ",".join(str(float(item)) for item in value))
        else:
            integers = [int(item) for item in value]
            check(lib.clarion_call_set_list(self, attribute, int64_array(integers), len(value)))

    def output_count(self, input_count: int) -> int:
        return sum(input_count if output.variadic else 1 for output in self.op.outputs)


class Expression(Owner):
    """An expression, from its text. `inputs` are its free names, in the order that it wants."""

    def __init__(self, text: str) -> None:
        lib = library()
        handle = create(lib.clarion_expression_parse, text.encode())
        super().__init__(handle, lib.clarion_expression_release)
        self.inputs = [name.decode() for name in entries(lib.clarion_expression_input_name, self)]
        self.entry = lib.clarion_expression_run

    def output_count(self, input_count: int) -> int:
        return int(library().clarion_expression_output_count(self))
