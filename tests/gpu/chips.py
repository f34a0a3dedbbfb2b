"""The GPUs for which the offline compile generates and compiles programs."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from . import reports
from .compilers import Compiler, Ocloc, Ptxas, Rusticl, RusticlOnArm


@dataclass(frozen=True)
class Chip:
    compiler: Compiler
    read: Callable[[str], reports.Code]
    occupancy_unit: str
    # Mesa's drivers describe themselves. For another, this is an imitation of tests/layer/gpus.c,
    # with the answers that an imitation cannot give if it is to run kernels.
    imitation: str = "healthy"
    answers: Mapping[int, bytes] = field(default_factory=dict)
    too_many_floats: int = 320  # For a work-item's registers: see canaries/spills.cl.
    is_mobile: bool = False
    has_loop_goals: bool = False


def _answers(platform: str, version: str, driver: str, extensions: str) -> dict[int, bytes]:
    """By the numbers of CL/cl.h. Both vendors have denormals, all roundings and FMA."""
    texts = {
        0x0901: version,  # CL_PLATFORM_VERSION
        0x0902: platform,  # CL_PLATFORM_NAME
        0x102D: driver,  # CL_DRIVER_VERSION
        0x102F: version,  # CL_DEVICE_VERSION
        0x1030: extensions,  # CL_DEVICE_EXTENSIONS
    }
    # CL_DEVICE_SINGLE_FP_CONFIG and CL_DEVICE_HALF_FP_CONFIG
    floats = dict.fromkeys((0x101B, 0x1033), struct.pack("Q", 0x3F))
    return {query: f"{text}\0".encode() for query, text in texts.items()} | floats


def _amd(driver: str, *, has_loop_goals: bool = False) -> Chip:
    compiler = Rusticl(driver, "AMD_DEBUG=cs,stats,asm")
    return Chip(compiler, reports.read_radeonsi, "waves", has_loop_goals=has_loop_goals)


def _intel(driver: str, device: str, imitation: str, release: str) -> Chip:
    extensions = (
        "cl_khr_fp16 cl_khr_subgroups cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative "
        "cl_khr_subgroup_clustered_reduce cl_intel_subgroups cl_intel_required_subgroup_size"
    )
    if device != "skl":
        extensions += " cl_khr_integer_dot_product"
    answers = _answers("Intel(R) OpenCL Graphics", "OpenCL 3.0 NEO", release, extensions)
    sizes = (16, 32) if device == "bmg" else (8, 16, 32)
    answers[0x4108] = struct.pack(f"{len(sizes)}N", *sizes)  # CL_DEVICE_SUB_GROUP_SIZES_INTEL
    return Chip(Ocloc(driver, device), reports.read_ocloc, "SIMD", imitation, answers)


# With the back end that newer releases use. Mesa 25.0 prints no assembly for it.
_TRIXIE_ACO = Rusticl("rdna3-trixie", "AMD_DEBUG=cs,stats,asm,useaco")
_ADRENO = Rusticl("adreno-740", "IR3_SHADER_DEBUG=disasm")
_MALI = RusticlOnArm("mali-g610", "BIFROST_MESA_DEBUG=shaderdb,shaders")
_NVIDIA = _answers(
    "NVIDIA CUDA", "OpenCL 3.0 CUDA", "580", "cl_khr_fp64 cl_khr_integer_dot_product"
)

CHIPS = {
    "rdna3": _amd("rdna3", has_loop_goals=True),
    "renoir": _amd("renoir"),
    "polaris": _amd("polaris"),
    "gen9": _intel("gen9", "skl", "gen9", "24.35"),
    "xe-lp": _intel("xe-lp", "tgllp", "xe-lp", "26.27"),
    "dg2": _intel("dg2", "dg2", "dg2", "26.27"),
    "battlemage": _intel("battlemage", "bmg", "battlemage", "26.27"),
    "adreno-740": Chip(_ADRENO, reports.read_freedreno, "waves", is_mobile=True),
    "mali-g610": Chip(_MALI, reports.read_panfrost, "threads", too_many_floats=80, is_mobile=True),
    "a100": Chip(Ptxas("sm_80"), reports.read_ptxas, "warps", "a100", _NVIDIA),
    "rdna3-trixie": Chip(_TRIXIE_ACO, reports.read_radeonsi_statistics, "waves"),
    "xe-lp-bookworm": _intel("xe-lp-bookworm", "tgllp", "xe-lp", "22.43"),
}
DEFAULT_CHIPS = list(CHIPS)

# With Mesa 25.0's own default, LLVM, which takes several times as long.
CHIPS["rdna3-trixie-llvm"] = _amd("rdna3-trixie")
