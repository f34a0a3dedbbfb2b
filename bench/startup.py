#!/usr/bin/env python3
"""Time a process that runs one op from a warm cache, against one that only makes an OpenCL context.

`make bench-startup` builds the program and runs this. CLARION_DEVICE chooses the device.
"""

import argparse
import statistics
import subprocess
import sys
import time

TARGET_MS = 30
RUNS = 21


def run(command: list[str]) -> tuple[float, str]:
    """The milliseconds from a process's start to its exit, and what it printed."""
    start = time.perf_counter()
    try:
        output = subprocess.check_output(command, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    return 1e3 * (time.perf_counter() - start), output.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the build of bench/startup.c")
    program = parser.parse_args().program

    _, device = run([program, "op"])  # This also fills the cache.
    commands = [program, "context", device], [program, "op"]
    rounds = [[run(command)[0] for command in commands] for _ in range(RUNS)]
    context, op = map(statistics.median, zip(*rounds, strict=True))

    verdict = "met" if op - context <= TARGET_MS else "MISSED"
    print(f"{device}; medians of {RUNS} processes")
    print(f"only a context {context:6.1f} ms")
    print(f"one op         {op:6.1f} ms")
    print(f"difference     {op - context:6.1f} ms; target <= {TARGET_MS}: {verdict}")


if __name__ == "__main__":
    main()
