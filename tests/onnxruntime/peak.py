"""Usage: python -m tests.onnxruntime.peak cpu|clarion [MODEL]. Print the peak memory of a run."""

import sys

from tools.provider.memory import peak_bytes
from tools.provider.models import model_inputs, model_path
from tools.provider.session import clarion_session, cpu_session

from .support import make_model, normal

if __name__ == "__main__":
    if len(sys.argv) > 2:
        model, inputs = model_path(sys.argv[2]), model_inputs(sys.argv[2], 2)
    else:
        inputs = {"x": normal(4)}
        model = make_model("y = Relu(x)", inputs)
    session = (cpu_session if sys.argv[1] == "cpu" else clarion_session)(model)
    for _ in range(2):
        session.run(None, inputs)
    print(peak_bytes())
