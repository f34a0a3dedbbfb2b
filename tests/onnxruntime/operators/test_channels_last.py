"""Operators that follow a convolution keep its layout."""

import json
import tempfile
from pathlib import Path

import numpy as np

from ..support import GraphTest, Subject, ints, make_model, normal

CHANNELS = 7
CONSTANTS = {
    "scale": normal(CHANNELS),
    "gain": normal(1, CHANNELS, 1, 1),
    "pads": ints(0, 0, 1, 2, 0, 0, 3, -1),
    "pixels": ints(-2, -1),
    "epsilon": np.array(1e-5, np.float32),
    "sizes": ints(CHANNELS, CHANNELS),
}
# From a t with its channels last, as a convolution leaves them, to a u with as many channels.
FORMS = (
    "u = Concat<axis=2>(t, t)",
    "u = Concat<axis=-1>(t, t, t)",
    "u = Concat<axis=0>(t, t)",
    "c = Concat<axis=1>(t, t) v, u = Split<axis=1>(c, sizes)",
    "u = Pad(t, pads)",
    'u = Pad<mode="reflect">(t, pads)',
    "u = InstanceNormalization(t, scale, scale)",
    "m = ReduceMean(t, pixels) d = Sub(t, m) q = Mul(d, d) v = ReduceMean(q, pixels) "
    "e = Add(v, epsilon) r = Sqrt(e) u = Div(d, r)",
    "m = ReduceMean(t, pixels) d = Sub(t, m) q = Mul(d, d) v = ReduceMean(q, pixels) "
    "e = Add(v, epsilon) r = Sqrt(e) n = Div(d, r) z = Mul(n, gain) u = Add(z, gain)",
    "u = Mul(gain, t)",
)


class ChannelsLast(GraphTest):
    def test_the_next_op_sees_the_channels_last(self):
        inputs = {"x": normal(2, 4, 5, CHANNELS)}
        for form in FORMS:
            with self.subTest(form), tempfile.TemporaryDirectory() as folder:
                nodes = f"t = Transpose<perm=[0, 3, 1, 2]>(x) {form} y = Relu(u)"
                model = make_model(nodes, inputs, **CONSTANTS)
                trace = Path(folder, "trace.json")
                subject = Subject(model, "opencl", trace=str(trace))
                self.assert_agrees(subject, inputs)
                del subject
                events = json.loads(trace.read_bytes())["traceEvents"]
                [relu] = [e for e in events if e.get("cat") == "op" and "relu" in e["name"]]
                self.assertRegex(relu["args"]["tensors"], rf", {CHANNELS}\]$")
