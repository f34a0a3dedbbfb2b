"""Reading what each GPU compiler says of its code.

Rusticl compiles a kernel twice: for any launch, and then for the usual ones. The worse counts.
"""

import re
from dataclasses import dataclass, replace


class ReportError(Exception):
    pass


@dataclass(frozen=True)
class Code:
    registers: int  # For each work-item; on Intel, for each thread of SIMD lanes.
    scratch_bytes: int  # Private data in memory, with any spills.
    spills: int | None  # In the compiler's own unit. None if it only counts them as scratch.
    occupancy: int  # Waves or threads for each SIMD unit; on Intel, the SIMD width.
    # Instructions that move 16 bytes of global memory, if the assembly tells.
    wide_loads: int | None = None
    wide_stores: int | None = None
    assembly: str = ""  # On AMD: of the kernel for the usual launches.


def _optional_numbers(pattern: str, text: str) -> list[int]:
    return [int(number) for number in re.findall(pattern, text)]


def _numbers(pattern: str, text: str) -> list[int]:
    """A tool that words its report otherwise must not look like one that has nothing to report."""
    if numbers := _optional_numbers(pattern, text):
        return numbers
    raise ReportError(f"nothing in the compiler's report matches {pattern!r}")


def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text))


def _private_bytes(text: str) -> int:
    """As driver_client.c prints it."""
    return max(_numbers(r"done: (\d+) private bytes", text))


def read_radeonsi_statistics(text: str) -> Code:
    return Code(
        registers=max(_numbers(r"\nVGPRS: (\d+)", text)),
        scratch_bytes=_private_bytes(text),
        # Scalar registers spill to lanes of vector registers, and not to memory.
        spills=max(_numbers(r"\nSpilled VGPRs: (\d+)", text)),
        occupancy=min(_numbers(r"\nMax Waves: (\d+)", text)),
    )


def read_radeonsi(text: str) -> Code:
    assembly = text.rpartition("main disassembly:")[2].partition("*** SHADER STATS")[0]
    if "s_endpgm" not in assembly:
        raise ReportError("the compiler's report has no assembly")
    wide = r"\b(?:global|flat)_{}_(?:dwordx4|b128)\b"
    return replace(
        read_radeonsi_statistics(text),
        wide_loads=_count(wide.format("load"), assembly),
        wide_stores=_count(wide.format("store"), assembly),
        assembly=assembly,
    )


def read_freedreno(text: str) -> Code:
    return Code(
        registers=4 * max(_numbers(r" half, (\d+) full,", text)),
        scratch_bytes=_private_bytes(text),
        spills=None,
        occupancy=min(_numbers(r": (\d+) max_waves", text)),
    )


def read_panfrost(text: str) -> Code:
    return Code(
        registers=max(_numbers(r", (\d+) registers used", text)),
        scratch_bytes=_private_bytes(text),
        spills=max(_numbers(r", (\d+):\d+ spills:fills", text)),
        occupancy=min(_numbers(r", (\d+) threads,", text)),
    )


def read_ocloc(text: str) -> Code:
    """From the build log and the binary's .ze_info, which mention memory only if there is some."""
    buffers = r"usage: +(?:private|spill_fill|single)_space\s+size: +(\d+)"
    has_memory = "per_thread_memory_buffers" in text
    return Code(
        registers=max(_numbers(r"grf_count: +(\d+)", text)),
        scratch_bytes=sum(_numbers(buffers, text)) if has_memory else 0,
        spills=sum(_optional_numbers(r"spilled around (\d+)", text)),
        occupancy=min(_numbers(r"simd_size: +(\d+)", text)),
    )


def read_ptxas(text: str) -> Code:
    """From the PTX, and ptxas's report on it."""
    registers = max(_numbers(r"Used (\d+) registers", text))
    wide = r"\b{}\.global(?:\.nc)?\.(?:v4\.[a-z]32|v2\.[a-z]64)"
    return Code(
        registers=registers,
        scratch_bytes=max(_numbers(r"(\d+) bytes stack frame", text)),
        spills=sum(_numbers(r"(\d+) bytes spill stores", text)),
        # Each of an SM's four schedulers has 512 registers a lane, given out 8 at a time.
        occupancy=min(16, 64 // -(-registers // 8)),
        wide_loads=_count(wide.format("ld"), text),
        wide_stores=_count(wide.format("st"), text),
    )
