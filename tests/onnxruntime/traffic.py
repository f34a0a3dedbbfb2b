"""Usage: python -m tests.onnxruntime.traffic

Under the test layer: print, as JSON, how three runs of a small graph end, and the calls of each.
"""

import json
import os
from pathlib import Path

import numpy as np

from tools.clarion import Array
from tools.provider.session import clarion_session, cpu_session

from .support import ints, make_model, normal, plain_options, quiet_run

NODES = """
    rows = Gather(table, ids)
    y = Add(rows, x)
    z = Neg(x)
    size = Shape(y)
"""
INPUTS = {"table": normal(5, 4), "ids": ints(4, 0, 2), "x": normal(3, 4)}
MODEL = make_model(NODES, INPUTS, outputs=("y", "z", "size"))
RUNS: dict[str, dict[str, Array]] = {
    "sound": INPUTS,
    "bad index": INPUTS | {"ids": ints(4, 5, 2)},
    "bad shape": INPUTS | {"x": normal(3, 5)},
}


def main() -> None:
    log = Path(os.environ["TEST_CALL_LOG"])
    session = clarion_session(MODEL, plain_options(), device="opencl")
    answers = cpu_session(MODEL, plain_options()).run(None, INPUTS)
    report = {}
    for name, inputs in RUNS.items():
        log.write_text("")
        try:
            results = session.run(None, inputs, quiet_run())
            outcome = "right" if all(map(np.array_equal, results, answers)) else "wrong"
        except Exception as error:  # ONNX Runtime's errors have no base of their own.
            outcome = str(error)
        report[name] = [outcome, log.read_text().split()]
    print(json.dumps(report))


if __name__ == "__main__":
    main()
