"""How a KV cache and other tensors enter and leave the provider."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx

from tools.provider import provider_path
from tools.provider.session import clarion_session, cpu_session

from .decoder import (
    ATTENTION,
    CHOOSES_MEMORY,
    GROUPS,
    ROW_BYTES,
    WIDTH,
    aligned,
    copy_value,
    device_value,
    empty_cache,
    host_value,
    layer_model,
    run_bound,
    run_layer,
    step_inputs,
)
from .support import GraphTest, Subject, ints, make_model, normal, plain_options

# Before ONNX Runtime 1.27, the variable decides for the whole process.
ALL_ON_DEVICE = not CHOOSES_MEMORY and os.environ.get("CLARION_TENSORS") == "device"
needs_host = unittest.skipIf(ALL_ON_DEVICE, "every session's tensors are on the device")
needs_device = unittest.skipUnless(
    CHOOSES_MEMORY or ALL_ON_DEVICE, "this ONNX Runtime needs CLARION_TENSORS=device"
)

ON_DEVICE = {"tensors": "device", "initializers": "drop"}
CAPACITY = 160
# The sequences' lengths before a step, and the new tokens. 128 rows are a transfer of their own.
STEPS = [
    ([0], 5),
    ([5], 1),
    ([2], 3),
    ([0], 130),
    ([127], 1),
    ([CAPACITY - 1], 1),
    ([7, 7], 1),
    ([3, 9], 1),
    ([140, 2], 1),
]


def assert_close(result, answer):
    np.testing.assert_allclose(result, answer, atol=1e-4, strict=True)


class CacheTest(GraphTest):
    def check_steps(self, session, run):
        """`run(session, inputs, caches, shares)` gives y and the presents.

        Between steps the host rewrites the cache at the same addresses, as it may to rewind, to
        reorder beams or to start again.
        """
        theirs = cpu_session(layer_model())
        for (pasts, new), shares in itertools.product(STEPS, (True, False)):
            with self.subTest(pasts=pasts, new=new, shares=shares):
                inputs = step_inputs(pasts, new)
                caches = [normal(len(pasts), GROUPS, CAPACITY, WIDTH) for _ in range(2)]
                for cache, (b, length) in itertools.product(caches, enumerate(pasts)):
                    cache[b, :, length:] = np.nan
                answer, *wanted = run_on_host(theirs, inputs, caches, shares)
                y, *presents = run(session, inputs, caches, shares)
                assert_close(y, answer)
                for present, right in zip(presents, wanted, strict=True):
                    for b, length in enumerate([] if shares else pasts):
                        # What lies between a sequence's end and the longest's is not specified.
                        present[b, :, length + new : max(pasts)] = 0
                    np.testing.assert_array_equal(present, right)


_arrays = {}


def reused_array(name, x, skew):
    array = _arrays.setdefault((name, x.shape, skew), aligned(x, skew))
    array[...] = x
    return array


def run_on_host(session, inputs, caches, shares, skew=0):
    pasts = [reused_array(f"past {k}", x, skew) for k, x in enumerate(caches)]
    presents = pasts if shares else [aligned(np.full_like(x, 9), skew) for x in caches]
    y = run_layer(session, inputs, pasts, presents)
    if not shares:
        np.testing.assert_array_equal(pasts, caches)
    return y, *map(np.copy, presents)


def run_on_device(session, inputs, caches, shares):
    pasts = [copy_value(host_value(x), device_value(x.shape)) for x in caches]
    presents = pasts if shares else [device_value(x.shape) for x in caches]
    y = run_layer(session, inputs, pasts, presents)
    if not shares:
        np.testing.assert_array_equal([fetch(x) for x in pasts], caches)
    return y, *map(fetch, presents)


def fetch(value):
    array = np.empty(value.shape(), np.float32)
    copy_value(value, host_value(array))
    return array


@needs_host
class OnTheHost(CacheTest):
    def test_a_cache_is_right_whatever_the_host_does_to_it(self):
        for tensors in ("host", "copied"):
            with self.subTest(tensors):
                session = clarion_session(layer_model(), plain_options(), tensors=tensors)
                self.check_steps(session, run_on_host)

    def test_a_cache_that_is_not_aligned(self):
        session = clarion_session(layer_model(), plain_options())
        self.check_steps(session, lambda *arguments: run_on_host(*arguments, skew=4))

    def test_a_past_or_a_present_that_other_nodes_make_or_use(self):
        variants = {
            "made": ("old = Neg(past_keys)" + ATTENTION.replace("past_keys", "old"), ["keys"]),
            "past used": (ATTENTION + "z = Neg(past_keys)", ["keys", "z"]),
            "present used": (ATTENTION + "z = Neg(keys)", ["keys", "z"]),
            "present inside": (ATTENTION + "z = Neg(keys)", ["z"]),
            "shapes used": (ATTENTION + "z = Shape(keys) w = Shape(past_keys)", ["keys", "z", "w"]),
            "present unused": (ATTENTION, []),
        }
        past = normal(1, GROUPS, 6, WIDTH)
        inputs = step_inputs([6], 1) | {"past_keys": past.copy(), "past_values": past.copy()}
        for (name, (nodes, more)), tensors in itertools.product(
            variants.items(), ("host", "copied")
        ):
            with self.subTest(name, tensors=tensors):
                model = layer_model(nodes, ["y", *more])
                self.assert_agrees(Subject(model, tensors=tensors), inputs)
                np.testing.assert_array_equal(inputs["past_keys"], past)

    def test_a_present_that_overlaps_its_past(self):
        inputs, past = step_inputs([6], 1), normal(1, GROUPS, 6, WIDTH)
        model = layer_model()
        answers = cpu_session(model).run(None, inputs | {"past_keys": past, "past_values": past})
        presents = [aligned(empty_cache(1, 7)) for _ in range(2)]
        pasts = [x.reshape(-1)[: past.size].reshape(past.shape) for x in presents]
        pasts[0][...] = pasts[1][...] = past
        y = run_layer(Subject(model).session, inputs, pasts, presents)
        for result, answer in zip([y, *presents], answers, strict=True):
            assert_close(result, answer)

    def test_more_rows_than_the_past_has(self):
        caches = dict.fromkeys(["past_keys", "past_values"], empty_cache(1, 4))
        with self.assertRaisesRegex(Exception, r"GroupQueryAttention.*\b[46]\b"):
            Subject(layer_model()).run(step_inputs([6], 1) | caches)

    def test_large_arrays_that_are_repeated_read_only_or_overwritten(self):
        x = normal(256, 256)
        nodes = "y = Add(a, b) t = Transpose(a)"
        session = Subject(make_model(nodes, {"a": x, "b": x}, outputs=("y", "t"))).session
        with tempfile.NamedTemporaryFile() as file:
            x.tofile(file.name)
            mapped = np.memmap(file.name, x.dtype, "r", shape=x.shape)
            for other in (mapped, aligned(x)):
                y, t = session.run(None, {"a": mapped, "b": other})
                np.testing.assert_array_equal([y, t], [2 * x, x.T])
        for y_is, t_is in ("ab", "ba"):
            arrays = {"a": aligned(x), "b": aligned(x)}
            run_bound(session, arrays, {"y": arrays[y_is], "t": arrays[t_is]})
            np.testing.assert_array_equal([arrays[y_is], arrays[t_is]], [2 * x, x.T])

    def test_a_result_of_the_host_that_overwrites_an_input(self):
        """The host adds to `n`, which the device has yet to read."""
        nodes = """m = Add(n, one)  p = MatMul(x, x)  q = Reshape(p, m)  f = Cast<to=1>(n)
                   w = ReduceSum(f)  y = Mul(q, w)"""
        x, n = normal(512, 512), ints(255, 1023)
        model = make_model(nodes, {"x": x, "n": n}, outputs="ym", one=ints(1))
        for tensors in ("host", "copied"):
            subject = Subject(model, "auto", tensors=tensors)
            self.assertEqual(subject.steps("host"), ["Add"])
            answer = subject.run({"x": x, "n": n})[0]
            for _ in range(5):
                counter = n.copy()
                y = run_bound(subject.session, {"x": x, "n": counter}, {"m": counter})
                np.testing.assert_array_equal(y, answer)
                np.testing.assert_array_equal(counter, n + 1)


@needs_device
class OnTheDevice(CacheTest):
    def test_a_cache(self):
        session = clarion_session(layer_model(), plain_options(), **ON_DEVICE)
        self.check_steps(session, run_on_device)

    def test_partitions_with_the_cpu_provider_between_them(self):
        """From the second run on, values of several dtypes are parts of one allocation."""
        nodes = """
            a = Add(x, w)
            n = Cast<to = 7>(a)
            d = Det(a)
            b = Mul(a, d)
            e = Det(b)
            m = Cast<to = 1>(n)
            c = Mul(m, e)
            y = Add(c, b)
            size = Shape(y)
        """
        w = normal(3, 3)
        model = make_model(nodes, {"x": w}, outputs=("y", "size", "n"), w=w)
        subject = Subject(model, "", may_split=True, **ON_DEVICE)
        self.assertEqual(subject.partitions(), 3)
        for _ in range(3):
            self.assert_agrees(subject, {"x": normal(3, 3)})

    def test_an_empty_tensor(self):
        inputs = {"x": normal(0, 3)}
        self.assert_agrees(Subject(make_model("y = Neg(x)", inputs), "", **ON_DEVICE), inputs)

    def test_a_weight_can_be_replaced_as_external_data(self):
        x, w = normal(3), normal(3)
        model = onnx.load_from_string(make_model("y = Mul(x, w)", {"x": x}, w=normal(3)))
        options, value = plain_options(), host_value(w)
        options.add_external_initializers(["w"], [value])
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "model.onnx")
        onnx.save(model, path, save_as_external_data=True, size_threshold=0)
        (y,) = clarion_session(path, options, **ON_DEVICE).run(None, {"x": x})
        np.testing.assert_array_equal(y, x * w)

    def test_options_that_conflict_with_it(self):
        model = make_model("y = Neg(x)", {"x": normal(3)})
        for settings, why in [
            ({}, "drop.*AddInitializer"),
            ({"initializers": "keep"}, "drop"),
            ({"initializers": "drop", "device": "reference"}, "given"),
        ]:
            with self.subTest(why), self.assertRaisesRegex(Exception, f"tensors=device.*{why}"):
                clarion_session(model, plain_options(), tensors="device", **settings)


@needs_host
class Traffic(unittest.TestCase):
    """Besides the cache, a step moves q, k and v up, and y down."""

    def run_under(self, imitation, *scenarios, **variables):
        layer = provider_path().parents[1] / "tests/layer/.libs/imitation.so"
        if not layer.exists():
            self.skipTest(f"{layer} is not built: make check-onnxruntime builds it")
        logs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        environment = os.environ | variables
        environment |= {"OPENCL_LAYERS": str(layer), "TEST_IMITATION": imitation}
        environment |= {"CLARION_INITIALIZERS": "drop"}  # As tensors=device needs.
        environment |= {"TEST_CALL_LOG": str(logs / "calls"), "TEST_BYTE_LOG": str(logs / "bytes")}
        command = [sys.executable, "-B", "-m", "tests.onnxruntime.decoder", *scenarios]
        output = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment)
        return list(json.loads(output).values())

    def assert_moves(self, report, up, down):
        """In rows of both caches."""
        self.assertEqual(sum(report["up"]), (3 + 2 * up) * ROW_BYTES)
        self.assertEqual(sum(report["down"]), (1 + 2 * down) * ROW_BYTES)

    def test_a_discrete_gpu_gets_the_valid_rows_and_returns_the_new(self):
        cases = list(itertools.product(("shared", "separate"), (20, 300)))
        reports = self.run_under("discrete", *(f"decode host {s} {valid}" for s, valid in cases))
        for (sharing, valid), report in zip(cases, reports, strict=True):
            with self.subTest(sharing, valid=valid):
                self.assert_moves(report, valid, 1)
                self.assertEqual(len(report["up"]), 3 + 2 * (1 if valid == 20 else GROUPS))
                self.assertEqual(len(report["down"]), 1 + 2)
                self.assertEqual(report["wrap"], [])
                self.assertEqual(max(report["allocate"]), (valid + 1) * ROW_BYTES)
                waits = [call for call in report["calls"] if call.startswith(("wait", "blocking"))]
                self.assertEqual(waits, ["wait"])

    def test_nothing_moves_on_a_device_that_shares_the_hosts_memory(self):
        scenarios = ["decode host shared 300", "decode host separate 300", "project"]
        *steps, product = self.run_under("healthy", *scenarios, CLARION_DEVICE="cpu")
        for report, rows in zip(steps, (4096, 301), strict=True):
            self.assert_moves(report, 0, 0)
            self.assertEqual(report["wrap"], [rows * ROW_BYTES] * 2)
            self.assertEqual(report["in-place"], report["wrap"])
        self.assertEqual(steps[0]["calls"].count("launch"), steps[1]["calls"].count("launch"))
        self.assertEqual(product["up"] + product["down"], [])

    def test_a_driver_that_only_claims_to_share_is_not_given_the_whole_capacity(self):
        (report,) = self.run_under("copying", "decode host shared 20", CLARION_DEVICE="cpu")
        self.assert_moves(report, 20, 1)
        self.assertEqual(report["wrap"], [])

    def test_no_byte_of_a_device_value_crosses(self):
        scenarios = ["decode device shared 300", "decode device separate 300"]
        mask_bytes = 301 * 8
        for report in self.run_under("discrete", *scenarios, CLARION_TENSORS="device"):
            self.assertLessEqual(sum(report["up"]), 3 * ROW_BYTES + mask_bytes)
            self.assertLessEqual(sum(report["down"]), ROW_BYTES + mask_bytes)

    def test_a_cache_that_is_past_the_limit_for_one_buffer(self):
        limit = 128 << 20
        valid = limit // ROW_BYTES
        for tensors in ("host", "device"):
            scenario = f"overflow {tensors} {valid}"
            (error,) = self.run_under("small-buffers", scenario, CLARION_TENSORS=tensors)
            self.assertRegex(error, f"cache f32.* {limit + ROW_BYTES} bytes .* limit of {limit}")

    def test_a_cache_that_is_past_the_devices_memory(self):
        (error,) = self.run_under("faulty", f"overflow copied 63 {48 << 10}")
        self.assertRegex(error, rf"cache f32.*{64 * ROW_BYTES} bytes.*the device has \d+ bytes")
