"""The onnx package's own node tests, with the CPU provider's help refused.

Those in passing_nodes.txt must pass. Any other is skipped if it cannot run wholly on Clarion.
"""

import collections
import ctypes
import functools
import re
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

from tools.clarion import Device
from tools.provider.session import clarion_devices, clarion_session, cpu_session

from .support import plain_options, standard_error_in

PASSING = Path(__file__).with_name("passing_nodes.txt")

# ONNX Runtime refuses a later opset outright, which would leave Gemm with no test. Loaded under
# this one, a test runs if its operators' older definitions take it, and must give the same results.
NEWEST_LOADED_OPSET = 28
# These give other results under the older definition, so their tests keep their opset.
REDEFINED = {"HammingWindow"}

# One case for each of the provider's ways to the device.
SAMPLE = """
    add_bcast cast_FLOAT_to_FLOAT16 softmax_axis_1 reduce_l2_keep_dims_random
    argmax_no_keepdims_random_select_last_index cumsum_1d_reverse_exclusive
    layer_normalization_3d_axis1_epsilon batchnorm_example gemm_all_attributes matmul_4d
    conv_with_autopad_same maxpool_2d_ceil gather_negative_indices reflect_pad slice_neg_steps
    concat_3d_axis_1 range_int32_type_negative_delta top_k_smallest
    attention_4d_gqa_with_past_and_present rotary_embedding_3d_input
"""

# These expect the draws of NumPy's generator, which ONNX does not prescribe. They count as neither
# passed nor wrong, and operators/test_random.py checks the distributions.
EXPECTS_NUMPY_DRAWS = re.compile(r"bernoulli.*|training_dropout(_default)?(_mask)?")


def exact_inverse_dft(x):
    """The package's f32 answer has 1.9e-7 where 0 is right, which is past its own tolerance."""
    y = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    return np.stack([y.real, y.imag], -1).astype(x.dtype)


@functools.cache
def all_cases():
    with warnings.catch_warnings(action="ignore"):  # Some cases overflow on purpose.
        cases = load_model_tests(kind="node")
    for case in cases:
        if case.name.startswith("test_dft_inverse"):
            case.data_sets = [(x, [exact_inverse_dft(x[0])]) for x, _ in case.data_sets]
        if REDEFINED.isdisjoint(node.op_type for node in case.model.graph.node):
            for opset in case.model.opset_import:
                opset.version = min(opset.version, NEWEST_LOADED_OPSET)
    return {case.name.removeprefix("test_"): case for case in cases}


@functools.cache
def must_pass():
    names, stem = set(), None
    for word in re.sub("#.*", "", PASSING.read_text(encoding="utf-8")).split():
        if word.endswith(":"):
            stem = word.removesuffix(":")
        else:
            names.add(stem if word == "." else f"{stem}_{word}")
    return names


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


def assert_same_forms(answers, results, _rtol, _atol):
    forms = [[(y.dtype, y.shape) for y in each] for each in (answers, results)]
    np.testing.assert_equal(*forms)


def check_session(session, case, compare=Runner.assert_similar_outputs):
    names = [each.name for each in case.model.graph.input]
    for inputs, outputs in 2 * list(case.data_sets):
        arrays = [as_array(x).copy() for x in inputs]
        feed = dict(zip(names, map(to_value, arrays), strict=True))
        results = [from_value(y) for y in session.run_with_ort_values(None, feed)]
        compare([as_array(y) for y in outputs], results, case.rtol, case.atol)


def loads_without_clarion(model):
    try:
        cpu_session(model, plain_options())
    except Exception as error:
        return "NOT_IMPLEMENTED" in str(error)  # It got as far as looking for kernels.
    return True


def open_session(model, settings):
    """The session, or else None and the outcome's name and cause. Raises if Clarion is at fault."""
    with tempfile.TemporaryFile("w+") as log:
        try:
            # With its optimisations ONNX Runtime would compute some cases itself, as constants.
            with standard_error_in(log):
                return clarion_session(model, plain_options(1), **settings), None, None
        except Exception as error:
            text = str(error)
            if "fallback to CPU EP" in text or "NOT_IMPLEMENTED" in text:
                log.seek(0)
                causes = re.findall("Clarion leaves .*", log.read())
                is_lacking = causes and all("the device lacks" in cause for cause in causes)
                return None, "beyond the device" if is_lacking else "not claimed", causes[:1]
            if "Clarion" in text or loads_without_clarion(model):
                raise
            return None, "refused by ONNX Runtime", text


class NodeTests(unittest.TestCase):
    def check(self, names, **settings):
        """Returns the names that passed."""
        self.assertTrue(clarion_devices())
        self.device = Device(settings.get("device"))  # It keeps programs between the sessions.
        outcomes = {}
        for name in names:
            outcomes[name] = "wrong"
            with self.subTest(name):
                case = all_cases()[name]
                session, outcome, cause = open_session(case.model.SerializeToString(), settings)
                if session and EXPECTS_NUMPY_DRAWS.fullmatch(name):
                    check_session(session, case, assert_same_forms)
                    outcomes[name] = "other draws"
                elif session:
                    check_session(session, case)
                    outcomes[name] = "passed"
                elif outcome == "not claimed" and name in must_pass():
                    self.fail(f"it is in {PASSING.name}, but is not claimed: {cause}")
                else:
                    outcomes[name] = outcome
                    self.skipTest(f"{outcome}: {cause}")
        counts = dict(collections.Counter(outcomes.values()))
        print(f"\nnode tests with {settings}: {counts}", file=sys.stderr)
        return {name for name in names if outcomes[name] == "passed"}


class Reference(NodeTests):
    def test_all(self):
        self.assertFalse(must_pass() - all_cases().keys(), "the onnx package has no such tests")
        unlisted = self.check(all_cases(), device="reference") - must_pass()
        self.assertFalse(sorted(unlisted), f"these pass, so add them to {PASSING.name}")


class Sample(NodeTests):
    def test_default_device(self):
        self.assertLessEqual(set(SAMPLE.split()), must_pass())
        self.check(SAMPLE.split())


class Whole(NodeTests):
    def test_cpu_schedule(self):
        self.check(all_cases(), schedule="cpu")

    def test_gpu_schedule(self):
        self.check(all_cases(), schedule="gpu")


def cpu_lacks_kernel(model):
    try:
        cpu_session(model, plain_options())
    except Exception as error:
        return "NOT_IMPLEMENTED" in str(error) and "Det" not in str(error)
    return False


class Split(unittest.TestCase):
    """Each of these is too small to pay for itself, but only Clarion can run it."""

    def test_what_the_cpu_provider_lacks_loads_beside_a_foreign_node(self):
        lacking = 0
        for name in sorted(must_pass()):
            model = onnx.ModelProto()
            model.CopyFrom(all_cases()[name].model)
            describe = onnx.helper.make_tensor_value_info
            model.graph.input.append(describe("foreign", onnx.TensorProto.FLOAT, [2, 2]))
            model.graph.node.append(onnx.helper.make_node("Det", ["foreign"], ["determinant"]))
            model.graph.output.append(describe("determinant", onnx.TensorProto.FLOAT, []))
            split = model.SerializeToString()
            if cpu_lacks_kernel(split):
                lacking += 1
                with self.subTest(name):
                    clarion_session(split, plain_options(), may_split=True, device="reference")
        self.assertGreater(lacking, 0)
