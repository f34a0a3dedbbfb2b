"""The share of multiply-adds in a GEMM's main loop, from AMD's assembly.

A loop is everything from a label to the last branch back to it, and all of that counts: waits,
delays, and code that a branch may skip. A v_dual pair is one instruction. The main loop is the one
with the most multiply-adds among those that load from global memory. Of several with as many it is
the shortest, which is an interior tile's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Of floats: integer multiply-adds compute addresses.
_MULTIPLY_ADD = re.compile(r"\bv_(?:dual_|pk_)?(?:(?:fma|mad|mac|dot2)\w*_b?f(?:16|32)|fma_mix)")
_GLOBAL_LOAD = re.compile(r"(?:global|flat|buffer)_load")


@dataclass(frozen=True)
class Loop:
    multiply_adds: int
    instructions: int

    @property
    def share(self) -> float:
        return self.multiply_adds / self.instructions


def _loops(assembly: str) -> Iterator[list[str]]:
    instructions: list[str] = []
    starts: dict[str, int] = {}
    ends: dict[str, int] = {}
    for line in assembly.splitlines():
        text = line.partition(";")[0].strip()
        if text.endswith(":"):
            starts[text[:-1].removeprefix(".L")] = len(instructions)
        elif repeats := re.fullmatch(r"\(then repeated (\d+) times\)", text):
            instructions += instructions[-1:] * int(repeats[1])
        elif text:
            instructions.append(text)
            branch = re.fullmatch(r"s_c?branch\w* (?:\.L)?(\w+)", text)
            if branch and branch[1] in starts:
                ends[branch[1]] = len(instructions)
    return (instructions[starts[label] : end] for label, end in ends.items())


def main_loop(assembly: str) -> Loop | None:
    loops = [
        Loop(sum(bool(_MULTIPLY_ADD.search(text)) for text in body), len(body))
        for body in _loops(assembly)
        if any(map(_GLOBAL_LOAD.match, body))
    ]
    return max(loops, key=lambda loop: (loop.multiply_adds, -loop.instructions), default=None)
