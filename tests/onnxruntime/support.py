"""Small graphs from text, run on Clarion and held to the CPU provider."""

import contextlib
import ctypes
import os
import re
import tempfile
import unittest

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from tools.clarion import library
from tools.provider.session import clarion_session, cpu_session

_random = np.random.default_rng(0)

CLAIMS_SUBGRAPHS = not onnxruntime.__version__.startswith("1.24.")
needs_subgraphs = unittest.skipUnless(CLAIMS_SUBGRAPHS, "Clarion claims no subgraph on 1.24")


def normal(*shape, dtype=np.float32):
    return _random.standard_normal(shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def make_model(nodes, inputs, opset=18, outputs=("y",), dynamic=True, **constants):
    """A serialised model whose inputs have the dtypes and ranks of these. Floats become f32."""
    graph = onnx.parser.parse_graph(f"test () => () {{ {nodes} }}")
    for name, x in inputs.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        shape = [None] * x.ndim if dynamic else x.shape
        graph.input.append(onnx.helper.make_tensor_value_info(name, element, shape))
    graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    for name, x in constants.items():
        array = np.asarray(x, np.float32 if type(x) is float else None)
        graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    opsets = [onnx.helper.make_opsetid("", opset), onnx.helper.make_opsetid("com.microsoft", 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def plain_options(log_level=4):
    """Options under which ONNX Runtime rewrites nothing itself."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = log_level
    return options


@contextlib.contextmanager
def standard_error_in(file):
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextlib.contextmanager
def compilations():
    """A list that gains a line for each program that Clarion compiles."""
    lines = []

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p)
    def listen(_user, _level, text):
        if text.startswith(b"compiling"):
            lines.append(text.decode())

    debug = 4
    library().clarion_log_set(listen, None, debug)
    try:
        yield lines
    finally:
        library().clarion_log_set(None, None, 0)


class Subject:
    """A model on Clarion, and what the provider logged as it loaded. Tiny partitions stay too."""

    def __init__(self, model, device="reference", options=None, **settings):
        settings.setdefault("partitions", "all")
        self.model = model
        self.options = options or plain_options(0)  # They own the values of add_initializer().
        with tempfile.TemporaryFile("w+") as file:
            with standard_error_in(file):
                self.session = clarion_session(model, self.options, device=device, **settings)
            file.seek(0)
            self.log = file.read()

    def steps(self, place="device"):
        return re.findall(rf"Clarion runs (?:com\.microsoft\.)?(\w+) on the {place}", self.log)

    def partitions(self):
        return int(re.findall(r"partitions: (\d+)", self.log)[-1])

    def run(self, inputs):
        return self.session.run(None, inputs, quiet_run())


def quiet_run():
    options = onnxruntime.RunOptions()
    options.log_severity_level = 4
    return options


class GraphTest(unittest.TestCase):
    def assert_agrees(self, subject, inputs):
        """The dtypes, shapes, NaNs and infinities are the CPU provider's, and the rest is close."""
        answers = cpu_session(subject.model, plain_options()).run(None, inputs)
        for result, answer in zip(subject.run(inputs), answers, strict=True):
            if answer.dtype.kind == "f":
                tolerance = 100 * np.finfo(answer.dtype).eps
                np.testing.assert_allclose(result, answer, tolerance, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(result, answer, strict=True)

    def check(self, nodes, inputs, *, device="reference", may_split=False, **details):
        subject = Subject(make_model(nodes, inputs, **details), device, may_split=may_split)
        self.assert_agrees(subject, inputs)
        return subject
