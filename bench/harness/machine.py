"""The process's threads and memory, arranged so that no contestant is at a disadvantage."""

import ctypes
import math
import mmap
import os
import platform
import re
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tools.clarion import DTYPES, Array, Device

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # glibc's <malloc.h>
_LONGEST_SPIN_SECONDS = 0.5
_VECTOR_SETS = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX", "sve": "SVE", "asimd": "Neon"}


class Arena:
    """The peers' arrays: on huge pages where the system has them, which each case uses again."""

    def __init__(self) -> None:
        size = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE // 2
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        if Path("/sys/kernel/mm/transparent_hugepage").exists():
            pages.madvise(mmap.MADV_HUGEPAGE)
        self._bytes = np.frombuffer(pages, np.uint8)
        self._used = 0

    def allocate(self, shape: Sequence[int], dtype: str, offset: int = 0) -> Array:
        """An array that starts `offset` bytes into a page."""
        start = self._used + -self._used % mmap.PAGESIZE + offset
        end = start + math.prod(shape) * DTYPES[dtype].itemsize
        if end > self._bytes.size:
            raise MemoryError("the peers' arrays would take more than half of the machine's memory")
        self._used = end
        return self._bytes[start:end].view(DTYPES[dtype]).reshape(shape)

    def reset(self) -> None:
        """End the life of all its arrays."""
        self._used = 0


class Machine:
    """The CPUs that everyone runs on, and Clarion's handles. Make it before any library starts."""

    def __init__(
        self, selector: str | None, threads: int | None, torch_selector: str | None
    ) -> None:
        self.torch_selector = torch_selector
        self.cpus = sorted(os.sched_getaffinity(0))[:threads]
        self.arena = Arena()
        self._selector = selector
        self._devices: dict[tuple[tuple[str, str], ...], Device] = {}
        _configure_threads(self.cpus)
        _keep_freed_memory()
        self.device()
        # OpenMP binds the main thread as it loads. Do so too, for the same conditions without it.
        self.pin_main_thread()

    def device(self, **options: str) -> Device:
        key = tuple(sorted(options.items()))
        if key not in self._devices:
            self._devices[key] = Device(self._selector, **options)
        return self._devices[key]

    def settle(self) -> None:
        """Wait for the previous contestant's workers to stop spinning. A GPU's driver may never."""
        deadline = time.perf_counter() + _LONGEST_SPIN_SECONDS
        while self.torch_selector in (None, "cpu") and _another_thread_runs():
            if time.perf_counter() > deadline:
                raise RuntimeError("a thread never stops spinning: is OMP_WAIT_POLICY set?")

    def end_case(self) -> None:
        self.arena.reset()
        self.device().trim()

    def pin_main_thread(self) -> None:
        os.sched_setaffinity(0, self.cpus[:1])

    def unpin_main_thread(self) -> None:
        """A library counts the CPUs that it may use as it loads."""
        os.sched_setaffinity(0, self.cpus)


def _configure_threads(cpus: Sequence[int]) -> None:
    os.sched_setaffinity(0, cpus)
    count = str(len(cpus))
    os.environ.update(
        POCL_MAX_PTHREAD_COUNT=count,
        POCL_CPU_MAX_CU_COUNT=count,
        # PoCL pins worker i to CPU i, whichever CPUs the process was given.
        POCL_AFFINITY="1" if list(cpus) == list(range(len(cpus))) else "0",
        OMP_NUM_THREADS=count,
        MKL_NUM_THREADS=count,
        OMP_PROC_BIND="true",
    )


def _keep_freed_memory() -> None:
    """Spare a peer that must allocate its results the page faults of fresh memory in each call."""
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # PyTorch asks for huge pages.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt"):
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def _cpu_info(key: str) -> str:
    found = re.search(rf"^(?:{key})\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def cpu_name() -> str:
    return _cpu_info("model name") or platform.machine()


def instruction_set() -> str:
    """The CPU's widest vector instructions, or else its architecture."""
    flags = _cpu_info("flags|Features").split()
    return next((name for flag, name in _VECTOR_SETS.items() if flag in flags), platform.machine())


def _another_thread_runs() -> bool:
    own = str(threading.get_native_id())
    for task in Path("/proc/self/task").iterdir():
        try:
            state = (task / "stat").read_bytes().rpartition(b")")[2].split()[0]
        except (FileNotFoundError, ProcessLookupError):
            continue
        if state == b"R" and task.name != own:
            time.sleep(1e-4)
            return True
    return False
