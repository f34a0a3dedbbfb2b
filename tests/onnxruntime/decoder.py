"""Usage: python -m tests.onnxruntime.decoder SCENARIO...

One attention layer whose cache is bound in any of the ways that a host may bind it. As a program,
under the test layer: print, as JSON, what each scenario moves and how it ends.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import OrtValue

from tools.provider.session import clarion_devices, clarion_session, cpu_session

from .support import ints, make_model, normal, plain_options, quiet_run

GROUPS, WIDTH = 2, 128
NUMPY_SKEW = 16
ROW_BYTES = GROUPS * WIDTH * 4
CHOOSES_MEMORY = int(onnxruntime.__version__.split(".")[1]) >= 27

# The lengths are computed as in the models of onnxruntime-genai's builder.
ATTENTION = f"""
    count = ReduceSum<keepdims = 0>(mask, axes)
    last = Sub(count, one)
    lasts = Cast<to = 6>(last)
    size = Shape(mask)
    longest = Gather(size, one)
    total = Cast<to = 6>(longest)
    y, keys, values = com.microsoft.GroupQueryAttention
        <num_heads = {GROUPS}, kv_num_heads = {GROUPS}>
        (q, k, v, past_keys, past_values, lasts, total)
"""


def aligned(x, skew=0):
    """A copy whose address is `skew` bytes past a multiple of 64."""
    raw = np.empty(x.nbytes + 64, np.uint8)
    start = (skew - raw.ctypes.data) % 64
    copy = raw[start : start + x.nbytes].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def host_value(x):
    return OrtValue.ortvalue_from_numpy(x)


def device_value(shape):
    memory = clarion_devices()[0].memory_info(onnxruntime.OrtDeviceMemoryType.DEFAULT)
    return OrtValue.ortvalue_from_shape_and_type(
        shape, np.float32, "gpu", memory.device_id, memory.device_vendor_id
    )


def copy_value(source, target):
    onnxruntime.copy_tensors([source], [target])
    return target


def step_inputs(pasts, new):
    """For `new` tokens after sequences of these lengths."""
    mask = np.arange(max(pasts) + new) < ints(*pasts)[:, None] + new
    return {name: normal(len(pasts), new, GROUPS * WIDTH) for name in "qkv"} | {
        "mask": mask.astype(np.int64)
    }


def empty_cache(batch, capacity):
    return np.zeros((batch, GROUPS, capacity, WIDTH), np.float32)


def layer_model(nodes=ATTENTION, outputs=("y", "keys", "values")):
    caches = dict.fromkeys(["past_keys", "past_values"], empty_cache(1, 1))
    inputs = step_inputs([0], 1) | caches
    return make_model(nodes, inputs, outputs=outputs, axes=ints(1), one=np.int64(1))


def run_bound(session, inputs, outputs):
    """Run with these arrays or OrtValues bound, and return y."""
    binding = session.io_binding()
    binding.bind_output("y")
    for name, x in inputs.items():
        binding.bind_ortvalue_input(name, x if isinstance(x, OrtValue) else host_value(x))
    for name, x in outputs.items():
        binding.bind_ortvalue_output(name, x if isinstance(x, OrtValue) else host_value(x))
    session.run_with_iobinding(binding, quiet_run())
    return binding.get_outputs()[0].numpy()


def run_layer(session, inputs, pasts, presents):
    inputs = inputs | dict(zip(["past_keys", "past_values"], pasts, strict=True))
    return run_bound(session, inputs, dict(zip(["keys", "values"], presents, strict=True)))


def logged(action):
    """What `action` returns, and the calls and the bytes that the layer logs meanwhile."""
    calls, counts = (Path(os.environ[name]) for name in ("TEST_CALL_LOG", "TEST_BYTE_LOG"))
    calls.write_text("")
    counts.write_text("")
    result = action()
    report = {word: [] for word in ("up", "down", "in-place", "wrap", "allocate")}
    for word, count in map(str.split, counts.read_text().splitlines()):
        report[word].append(int(count))
    return result, report | {"calls": calls.read_text().split()}


def decode(tensors, sharing, valid, capacity=4096):
    """One token after `valid` others. With `sharing`, past and present are one buffer."""
    valid, shares = int(valid), sharing == "shared"
    inputs = step_inputs([valid], 1)
    shape = (1, GROUPS, capacity if shares else valid, WIDTH)
    pasts = [aligned(normal(*shape), NUMPY_SKEW) for _ in range(2)]
    presents = pasts if shares else [aligned(empty_cache(1, valid + 1)) for _ in range(2)]
    model = layer_model()
    answer = cpu_session(model).run(
        ["y"], inputs | {"past_keys": pasts[0], "past_values": pasts[1]}
    )[0]
    if tensors == "device":
        pasts = [copy_value(host_value(x), device_value(x.shape)) for x in pasts]
        presents = pasts if shares else [device_value(x.shape) for x in presents]
    session = clarion_session(model, plain_options(), tensors=tensors, pool_limit="0")
    run_layer(session, inputs, pasts, presents)
    y, report = logged(lambda: run_layer(session, inputs, pasts, presents))
    np.testing.assert_allclose(y, answer, atol=1e-4)
    return report


def project():
    """A product whose input and output are large."""
    x, y = aligned(normal(256, 256)), aligned(np.zeros((256, 512), np.float32))
    weight = normal(256, 512)
    session = clarion_session(make_model("y = MatMul(x, w)", {"x": x}, w=weight), plain_options())
    _, report = logged(lambda: run_bound(session, {"x": x}, {"y": y}))
    np.testing.assert_allclose(y, x @ weight, atol=1e-3)
    return report


def overflow(tensors, valid, memory=0):
    """The error for a cache of `valid` rows. `memory` limits that of the imitation `faulty`."""
    valid = int(valid)
    session = clarion_session(layer_model(), plain_options(), tensors=tensors)
    if memory:
        layer = ctypes.CDLL(os.environ["OPENCL_LAYERS"])
        limit = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_int)
        (limit * 3).in_dll(layer, "imitation_fault_controls")[2](int(memory), 0)
    shape = (1, GROUPS, valid + 1, WIDTH)
    make = device_value if tensors == "device" else lambda shape: np.zeros(shape, np.float32)
    caches = [make(shape), make(shape)]
    try:
        run_layer(session, step_inputs([valid], 1), caches, caches)
    except RuntimeError as error:
        return str(error)
    return "no error"


if __name__ == "__main__":
    scenarios = {"decode": decode, "project": project, "overflow": overflow}
    words = {scenario: scenario.split() for scenario in sys.argv[1:]}
    print(json.dumps({text: scenarios[name](*rest) for text, (name, *rest) in words.items()}))
