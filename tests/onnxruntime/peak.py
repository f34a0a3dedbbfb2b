"""Usage: python -m tests.onnxruntime.peak cpu|clarion [MODEL]. Print the peak memory of a run."""

import sys

from tools.provider.decoding import Decoder
from tools.provider.memory import peak_bytes
from tools.provider.models import model_inputs, model_path
from tools.provider.session import clarion_session, cpu_session

from .support import make_model, normal


def run(open_session, name):
    if name.startswith("smollm2"):
        path = model_path(name)
        decoder = Decoder(open_session(path), path, 256 if "genai" in name else 0)
        decoder.generate(list(range(128)), 8)
        return
    inputs = model_inputs(name, 2) if name else {"x": normal(4)}
    session = open_session(model_path(name) if name else make_model("y = Relu(x)", inputs))
    for _ in range(2):
        session.run(None, inputs)


if __name__ == "__main__":
    run(cpu_session if sys.argv[1] == "cpu" else clarion_session, "".join(sys.argv[2:]))
    print(peak_bytes())
