"""Usage: python -m tests.onnxruntime.growth cpu|clarion.

Decode up to 2,048 tokens. Print the most that the process has grown since the first few, and the
size of the cache.
"""

import sys

from tools.provider.decoding import Decoder
from tools.provider.memory import resident_bytes
from tools.provider.models import model_path
from tools.provider.session import clarion_session, cpu_session

if __name__ == "__main__":
    open_session = cpu_session if sys.argv[1] == "cpu" else clarion_session
    path = model_path("smollm2-f32")
    decoder = Decoder(open_session(path), path)
    token = decoder.generate([1], 8)[-1]
    start = most = resident_bytes()
    while decoder.length < 2048:
        token = decoder.step([token])
        most = max(most, resident_bytes())
    print(most - start, sum(x.nbytes for x in decoder.cache.values()))
