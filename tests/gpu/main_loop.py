"""The share of multiply-adds in a GEMM's main loop, from AMD's assembly.

A loop is everything from a label to the last branch back to it, and all of that counts: waits,
delays, and code that a branch may skip. A v_dual pair is one instruction. The main loop is the one
that does the most multiply-adds, among those that load from global memory. Of several that do as
many it is the shortest, which is an interior tile's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Not those of integers, which compute addresses; nor a v_fma_mix by 1, which is a conversion.
_MULTIPLY_ADD = re.compile(
    r"\bv_(?!fma_mix.* 1\.0,)(?:dual_|pk_)?(?:fma|mad|mac|dot2)\w*f(?:16|32)"
)
_GLOBAL_LOAD = re.compile(r"(?:global|flat|buffer)_load")


@dataclass(frozen=True)
class Loop:
    instructions: int
    multiply_adds: int  # The instructions that do one or two.
    operations: int  # The same, with both halves of a v_dual.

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


def _measure(body: list[str]) -> Loop:
    counts = [len(_MULTIPLY_ADD.findall(text)) for text in body]
    return Loop(len(body), len(body) - counts.count(0), sum(counts))


def main_loop(assembly: str) -> Loop | None:
    loops = [_measure(body) for body in _loops(assembly) if any(map(_GLOBAL_LOAD.match, body))]
    return max(loops, key=lambda loop: (loop.operations, -loop.instructions), default=None)
