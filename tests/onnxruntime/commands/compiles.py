"""Usage: python -m tests.onnxruntime.commands.compiles MODEL SIZES...

Run a model on made-up inputs, and print how many programs Clarion compiles for the session and then
for each run. SIZES is JSON, such as {"batch": 2}. A key "scales" gives Piper's input of that name.
"""

import json
import sys
from pathlib import Path

import numpy as np
from onnxruntime_ep_clarion.feeds import make_feeds
from onnxruntime_ep_clarion.signature import model_inputs
from onnxruntime_ep_clarion.sizes import configured_sizes

from tools.provider.session import clarion_session

from ..support import compilations

if __name__ == "__main__":
    model = Path(sys.argv[1])
    with compilations() as programs:
        session = clarion_session(model, may_split=True, partitions="all")
        inputs = model_inputs(session)
        print(len(programs))
        for sizes in map(json.loads, sys.argv[2:]):
            programs.clear()
            given = {"scales": np.float32(sizes.pop("scales"))} if "scales" in sizes else {}
            session.run(None, make_feeds(inputs, sizes | configured_sizes(model, inputs), given))
            print(len(programs))
