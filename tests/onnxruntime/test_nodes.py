"""The onnx package's own node tests, with the CPU provider's help refused."""

import collections
import ctypes
import functools
import sys
import unittest
import warnings

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

from tools.clarion import Device
from tools.provider.session import clarion_session

LEAST_PASSED = 700

# One case for each of the provider's ways to the device.
SAMPLE = """
    add_bcast cast_FLOAT_to_FLOAT16 softmax_axis_1 reduce_l2_keep_dims_random
    argmax_no_keepdims_random_select_last_index cumsum_1d_reverse_exclusive
    layer_normalization_3d_axis1_epsilon batchnorm_example gemm_all_attributes matmul_4d
    conv_with_autopad_same maxpool_2d_ceil gather_negative_indices reflect_pad slice_neg_steps
    concat_3d_axis_1 range_int32_type_negative_delta
"""


@functools.cache
def all_cases():
    with warnings.catch_warnings(action="ignore"):  # Some cases overflow on purpose.
        return {case.name.removeprefix("test_"): case for case in load_model_tests(kind="node")}


def as_array(x):
    return onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)


# ONNX Runtime's Python package does not convert bf16, so tensors cross as bytes.
def to_value(x):
    element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(x, element)


def from_value(value):
    if value.element_type() != onnx.TensorProto.BFLOAT16:
        return value.numpy()
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, ml_dtypes.bfloat16).reshape(value.shape())


def check_session(session, case):
    names = [each.name for each in case.model.graph.input]
    for inputs, outputs in 2 * list(case.data_sets):
        arrays = [as_array(x).copy() for x in inputs]
        feed = dict(zip(names, map(to_value, arrays), strict=True))
        results = [from_value(y) for y in session.run_with_ort_values(None, feed)]
        Runner.assert_similar_outputs([as_array(y) for y in outputs], results, case.rtol, case.atol)


def run_case(case, **settings):
    """Say how the case ended, or raise if the provider is at fault."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    # Otherwise ONNX Runtime computes some cases itself, as constants.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = clarion_session(case.model.SerializeToString(), options, **settings)
    except Exception as error:
        if "Clarion" in str(error):
            raise
        is_left = "fallback to CPU EP" in str(error) or "NOT_IMPLEMENTED" in str(error)
        return "not claimed" if is_left else "refused by ONNX Runtime"
    check_session(session, case)
    return "passed"


class NodeTests(unittest.TestCase):
    def count_passed(self, names, **settings):
        self.device = Device(settings.get("device"))  # It keeps programs between the sessions.
        outcomes = collections.Counter()
        for name in names:
            outcome = "wrong"
            with self.subTest(name):
                outcome = run_case(all_cases()[name], **settings)
            outcomes[outcome] += 1
        print(f"\nnode tests with {settings}: {dict(outcomes)}", file=sys.stderr)
        return outcomes["passed"]


class Reference(NodeTests):
    def test_all(self):
        self.assertGreaterEqual(self.count_passed(all_cases(), device="reference"), LEAST_PASSED)


class Sample(NodeTests):
    def test_default_device(self):
        names = SAMPLE.split()
        self.assertEqual(self.count_passed(names), self.count_passed(names, device="reference"))


class Whole(NodeTests):
    def test_cpu_schedule(self):
        self.assertGreaterEqual(self.count_passed(all_cases(), schedule="cpu"), LEAST_PASSED)

    def test_gpu_schedule(self):
        self.assertGreaterEqual(self.count_passed(all_cases(), schedule="gpu"), LEAST_PASSED)
