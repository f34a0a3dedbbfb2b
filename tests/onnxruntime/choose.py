"""Usage: python -m tests.onnxruntime.choose WAY...

Print, as JSON, the provider's devices and where a session runs for each way of choosing: a policy,
"plain" for none, or an index into the devices with an optional selector, as in "0=cpu".
"""

import json
import re
import sys
import tempfile

import numpy as np
import onnxruntime

from tools.provider.session import NAME, clarion_devices

from .support import make_model, plain_options, standard_error_in

INPUTS = {"x": np.float32([[1, 2]])}
# It is run by a provider, but compiles no kernel.
MODEL = make_model("y = Flatten<axis=2>(x)", INPUTS)


def where_it_runs(way):
    options = plain_options(1)
    if way.isupper():
        policy = getattr(onnxruntime.OrtExecutionProviderDevicePolicy, way)
        options.set_provider_selection_policy(policy)
    elif way != "plain":
        index, _, selector = way.partition("=")
        settings = {"device": selector} if selector else {}
        options.add_provider_for_devices([clarion_devices()[int(index)]], settings)
    with tempfile.TemporaryFile("w+") as log:
        with standard_error_in(log):
            session = onnxruntime.InferenceSession(MODEL, options, enable_fallback=False)
            np.testing.assert_array_equal(session.run(None, INPUTS)[0], [[1], [2]])
        if NAME not in session.get_providers():
            return session.get_providers()[0]
        log.seek(0)
        return re.findall(r"Clarion runs on [\w:]+, (.*)", log.read())[0]


def describe(offer):
    hardware = offer.device
    return [
        offer.ep_metadata.get("device"),
        offer.ep_metadata.get("name"),
        hardware.type.name,
        hardware.metadata.get("Discrete"),
    ]


if __name__ == "__main__":
    devices = [describe(offer) for offer in clarion_devices()]
    print(json.dumps([devices, {way: where_it_runs(way) for way in sys.argv[1:]}]))
