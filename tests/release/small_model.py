"""Run a two-layer network on the installed package's provider alone, and compare it with NumPy."""

import sys

import numpy as np
import onnx.parser
import onnxruntime as ort
import onnxruntime_ep_clarion as clarion

MODEL = """
<ir_version: 10, opset_import: ["": 21]>
network (float[5, 24] x, float[24, 40] a, float[40, 7] b) => (float[5, 7] y) {
    first = MatMul(x, a)
    hidden = Tanh(first)
    second = MatMul(hidden, b)
    y = Softmax(second)
}
"""

ort.register_execution_provider_library("clarion", clarion.get_library_path())
devices = [d for d in ort.get_ep_devices() if d.ep_name in clarion.get_ep_names()]
if not devices:
    sys.exit("Clarion lists no device")
options = ort.SessionOptions()
options.add_provider_for_devices(devices[:1], {})
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
model = onnx.parser.parse_model(MODEL).SerializeToString()
session = ort.InferenceSession(model, options, enable_fallback=False)

random = np.random.default_rng(0)
inputs = {x.name: random.standard_normal(x.shape, np.float32) / 2 for x in session.get_inputs()}
(result,) = session.run(None, inputs)
powers = np.exp(np.tanh(inputs["x"].astype(np.float64) @ inputs["a"]) @ inputs["b"])
np.testing.assert_allclose(result, powers / powers.sum(axis=1, keepdims=True), rtol=1e-4)
print(f"The model ran on {devices[0].ep_metadata['name']}.")
