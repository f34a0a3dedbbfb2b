"""What the plugin does on a GPU, as tools that watch tests/gpu/workload see it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

COMPUTE_UNITS = 128  # Of the imitation big-gpu.

BUILD = Path(os.environ.get("top_builddir", ".")).resolve()  # noqa: SIM112
_WORKLOAD = BUILD / "tests/gpu/workload"


@dataclass(frozen=True)
class Launch:
    kernel: str
    source: str
    groups: int
    group_size: int

    def macro(self, name: str) -> int | None:
        """The number that the host defined `name` as."""
        found = re.search(rf"^#define {name} (\d+)$", self.source, re.MULTILINE)
        return int(found[1]) if found else None

    def only_prepares(self, launches: Sequence["Launch"]) -> bool:
        """Whether it finds a scatter's slots, or packs or stages an integer layer's operands."""
        is_int8_layer = any(launch.kernel == "int8_gpu" for launch in launches)
        return self.kernel == "locate" or (is_int8_layer and self.kernel != "int8_gpu")

    def is_over_scratch(self, launches: Sequence["Launch"]) -> bool:
        """Whether, among a call's launches, it only reduces an earlier one's partial results."""
        if self.kernel == "attention_combine":
            return True
        if self.kernel == "reduce":
            return self is not launches[0]
        return self.macro("DOES_STATS") == self.macro("DOES_NORMALIZE") == 0


@dataclass(frozen=True)
class OfflineCall:
    """A USE_OFFLINE row of src/verify/calls/table.c, in one dtype."""

    line: str
    loads: int
    stores: int


def offline_calls(*dtype: str) -> list[OfflineCall]:
    """The table's, or with a dtype one for each op."""
    listing = subprocess.check_output([_WORKLOAD, "--list", *dtype], text=True)
    rows = (row.split(maxsplit=2) for row in listing.splitlines())
    return [OfflineCall(line, int(loads), int(stores)) for loads, stores, line in rows]


def _watch(calls: Sequence[str], wrapper: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """The text that is printed during each call."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name == "CLARION_DEVICE" or not name.startswith("CLARION_")
    }
    output = subprocess.run(
        [*wrapper, _WORKLOAD],
        input="".join(f"{call}\n" for call in calls),
        env=environment | dict(variables),
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    texts = re.split(r"^done\n", output.stdout, flags=re.MULTILINE)[:-1]
    if output.returncode != 0:
        raise RuntimeError(f"the workload failed, with {calls[len(texts) :][:1]} still to do")
    return texts


def launches_of(
    calls: Sequence[str], imitation: str = "big-gpu", answers: Mapping[int, bytes] | None = None
) -> dict[str, list[Launch]]:
    """Each call's launches on an imitated GPU. Nothing is compiled or run.

    `answers` replace those that the imitation gives to the OpenCL queries with these numbers.
    """
    with tempfile.TemporaryDirectory() as folder:
        for query, answer in (answers or {}).items():
            Path(folder, f"{query}.answer").write_bytes(answer)
        variables = {
            "OPENCL_LAYERS": str(BUILD / "tests/layer/.libs/imitation.so"),
            "TEST_IMITATION": imitation,
            "TEST_RECORD": folder,
        }
        texts = _watch(calls, [], variables)
        sources = {path.stem: path.read_text() for path in Path(folder).glob("*.cl")}
    if not sources:
        raise RuntimeError("the ICD loader did not load the layer")
    return {
        call: [
            Launch(kernel, sources[number], int(groups), int(size))
            for _, number, kernel, groups, size in map(str.split, text.splitlines())
        ]
        for call, text in zip(calls, texts, strict=True)
    }


def bytes_loaded_by(calls: Sequence[str], profile: str = "auto") -> dict[str, int]:
    """What each call's kernels load from global memory, as Oclgrind counts it."""
    wrapper = ["oclgrind", "--inst-counts", "--compute-units", str(COMPUTE_UNITS)]
    variables = {"CLARION_DEVICE": "auto", "CLARION_PROFILE": profile, "LC_ALL": "C"}
    texts = _watch(calls, wrapper, variables)
    return {
        call: sum(map(int, re.findall(r"load global \((\d+) bytes\)", text)))
        for call, text in zip(calls, texts, strict=True)
    }
