"""Finding the fields of an ONNX file where they lie, with no need of the package `onnx`.

A message is a slice of the file. One that ends early raises EOFError, and one that is damaged
ValueError.
"""

import mmap
from collections.abc import Iterator

Buffer = mmap.mmap | bytearray

# The numbers of fields in onnx.proto.
MODEL_IR_VERSION, MODEL_GRAPH, MODEL_OPSETS = 1, 7, 8
GRAPH_NODES, GRAPH_INITIALIZERS = 1, 5
NODE_TYPE, NODE_ATTRIBUTES = 4, 5
ATTRIBUTE_NAME, ATTRIBUTE_INTEGER = 1, 3
TENSOR_TYPE, TENSOR_FLOATS, TENSOR_BYTES, TENSOR_EXTERNAL_DATA = 2, 4, 9, 13

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}  # By wire type.
_LONGEST_VARINT = 10


def _varint(data: Buffer, at: int, end: int) -> tuple[int, int]:
    """The number at `at`, and the position after it."""
    number = 0
    for count in range(_LONGEST_VARINT):
        if at + count >= end:
            raise EOFError
        number |= (data[at + count] & 0x7F) << 7 * count
        if data[at + count] < 0x80:
            return number, at + count + 1
    raise ValueError("a number is too long")


def _fields(data: Buffer, message: slice) -> Iterator[tuple[int, slice]]:
    at = message.start
    while at < message.stop:
        tag, start = _varint(data, at, message.stop)
        number, wire_type = divmod(tag, 8)
        if number == 0 or wire_type not in (_VARINT, _BYTES, *_FIXED_SIZES):
            raise ValueError("no such field")
        if wire_type == _VARINT:
            _, at = _varint(data, start, message.stop)
        elif wire_type == _BYTES:
            size, start = _varint(data, start, message.stop)
            at = start + size
        else:
            at = start + _FIXED_SIZES[wire_type]
        if at > message.stop:
            raise EOFError
        yield number, slice(start, at)


def find(data: Buffer, message: slice, field: int) -> list[slice]:
    """Where each of a field's values lies."""
    return [place for number, place in _fields(data, message) if number == field]


def integer(data: Buffer, message: slice, field: int) -> int:
    places = find(data, message, field)
    return _varint(data, places[-1].start, places[-1].stop)[0] if places else 0


def text(data: Buffer, message: slice, field: int) -> str:
    places = find(data, message, field)
    return data[places[-1]].decode(errors="replace") if places else ""
