#!/usr/bin/env python3
"""Print docs/op-table.md, from the op table of a clarion program.

scripts/document_ops.py build/clarion > docs/op-table.md
"""

import argparse
import json
import subprocess
from typing import Any

Record = dict[str, Any]

INTRODUCTION = """\
# The op table

<!-- Do not edit: scripts/document_ops.py writes this page from the rows in the source. -->

Every op, as `clarion ops NAME` describes it. [operators.md](operators.md) has the dtypes, promotion
and special cases, and [accuracy.md](accuracy.md) the error bounds.

A signature reads `name(inputs; attributes) -> outputs`. `?` marks what is optional, `...` what may
be repeated, and `=` a default. Any other attribute is required. In a formula, factors side by side
are multiplied. In a `_backward` op, `y` is the forward op's output and `dy` the gradient at it.

The notes are **E** for an op that can be part of an [expression](fusion.md), and **P** for a
primitive, which every [backend](backends.md) implements.
"""

FAMILY_NOTES = {
    "reduction": "No `axes` means all. `keepdim` keeps each reduced axis, with size 1.",
    "shape": "[shapes.md](shapes.md) says which of these make views, and which copy.",
    "indexing": "[shapes.md](shapes.md#indexing) covers negative and bad indices.",
    "random": "U is uniform on [0, 1); [random.md](random.md) defines its stream.",
    "norm": "[norms.md](norms.md) has the statistics' shapes, and says when an op is frozen.",
    "training": "See [norms.md](norms.md#fused-batch-norm-steps) and [training.md](training.md).",
    "matmul": "[linalg.md](linalg.md) covers mixed dtypes, activations and packed weights.",
    "int8": "[int8.md](int8.md) says which inputs go together, and how results are rounded.",
    "image": "[images.md](images.md) defines the coordinates and the filters.",
    "conv": "Indices are for NCHW. [linalg.md](linalg.md#windows) covers the windows.",
}

KINDS = {
    "int": "u8 i8 i16 i32 i64",
    "float": "f16 bf16 f32 f64",
    "complex": "c64 c128",
}


def dtypes(op: Record) -> str:
    text = " ".join(op["dtypes"])
    for kind, members in KINDS.items():
        text = text.replace(members, kind)
    return "all" if text == "bool int float complex" else text


def parameter(p: Record) -> str:
    if p.get("default") is not None:
        return f"{p['name']}={p['default'] or '[]'}"
    return f"{p['name']}{'?' * p['optional']}{'...' * p.get('variadic', False)}"


def signature(op: Record) -> str:
    inputs, attributes, outputs = (
        ", ".join(map(parameter, op[key])) for key in ("inputs", "attributes", "outputs")
    )
    return f"{op['name']}({inputs}{'; ' * bool(attributes)}{attributes}) -> {outputs}"


def code_cell(text: str) -> str:
    return "`" + text.replace("|", "\\|") + "`"


def row(op: Record) -> str:
    notes = " ".join("E" * op["elementwise"] + "P" * op["primitive"])
    return f"| {code_cell(signature(op))} | {code_cell(op['formula'])} | {dtypes(op)} | {notes} |"


def section(family: str, ops: list[Record]) -> list[str]:
    lines = [f"## {family}", ""]
    if family in FAMILY_NOTES:
        lines += [FAMILY_NOTES[family], ""]
    lines += ["| Op | Formula | Dtypes | Notes |", "|---|---|---|---|", *map(row, ops), ""]
    choices = {a["name"]: a["choices"] for op in ops for a in op["attributes"] if "choices" in a}
    for name, values in choices.items():
        lines += [f"`{name}` is one of {', '.join(map(code_cell, values))}.", ""]
    return lines


def page(ops: list[Record]) -> str:
    families: dict[str, list[Record]] = {}
    for op in ops:
        families.setdefault(op["family"], []).append(op)
    links = ", ".join(f"[{family}](#{family})" for family in families)
    lines = [INTRODUCTION, f"The {len(ops)} ops, by family: {links}.", ""]
    for family, members in families.items():
        lines += section(family, members)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clarion", help="the program")
    command = [parser.parse_args().clarion, "ops", "--json", "--device", "reference"]
    print(page(json.loads(subprocess.check_output(command))["ops"]), end="")


if __name__ == "__main__":
    main()
