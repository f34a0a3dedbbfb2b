"""Options, threads, errors and memory."""

import json
import os
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnxruntime

from tools.clarion import Device
from tools.provider.memory import device_usage, resident_bytes
from tools.provider.session import clarion_devices

from .support import (
    GraphTest,
    Subject,
    compilations,
    ints,
    make_model,
    normal,
    plain_options,
    quiet_run,
)

TABLE = normal(50, 16)
WEIGHT = normal(16, 16)
LOOKUP = make_model(
    "e = Gather(table, i)  m = MatMul(e, w)  y = Add(m, e)", {"i": ints(0)}, table=TABLE, w=WEIGHT
)


def check_lookup(subject, i):
    answer = TABLE[i].astype(np.float64) @ WEIGHT + TABLE[i]
    np.testing.assert_allclose(subject.run({"i": i})[0], answer, atol=1e-4)


class Options(GraphTest):
    def test_the_device_is_chosen(self):
        self.assertIn("Clarion runs on reference", Subject(LOOKUP, "reference").log)
        self.assertIn("Clarion runs on opencl", Subject(LOOKUP, "opencl").log)

    def test_bad_options_are_named(self):
        for name, text in [
            ("device", "abacus"),
            ("schedule", "abacus"),
            ("initializers", "abacus"),
            ("abacus", "1"),
        ]:
            with self.subTest(name), self.assertRaisesRegex(Exception, "Clarion: .*abacus"):
                Subject(LOOKUP, **{"device": "opencl", name: text})


class Limits(GraphTest):
    REFUSAL = "Clarion: a compiled model cannot be saved.*Load the original"

    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "compiled.onnx")

    def test_a_context_model_is_refused(self):
        options = plain_options()
        options.add_session_config_entry("ep.context_enable", "1")
        options.add_session_config_entry("ep.context_file_path", str(self.path))
        with self.assertRaisesRegex(Exception, self.REFUSAL):
            Subject(LOOKUP, options=options)
        self.assertFalse(self.path.exists())

    def test_the_model_compiler_is_refused(self):
        options = plain_options()
        options.add_provider_for_devices(clarion_devices()[:1], {"device": "reference"})
        with self.assertRaisesRegex(Exception, self.REFUSAL):
            onnxruntime.ModelCompiler(options, LOOKUP).compile_to_file(str(self.path))
        self.assertFalse(self.path.exists())

    def test_terminate_stops_a_run_before_a_partition(self):
        subject, options = Subject(LOOKUP), quiet_run()
        options.terminate = True
        with self.assertRaisesRegex(Exception, "terminate flag"):
            subject.session.run(None, {"i": ints(0)}, options)
        check_lookup(subject, ints(3))


class Threads(GraphTest):
    def test_a_bad_index_fails_only_its_own_run(self):
        subject = Subject(LOOKUP, "auto")

        def run(number):
            i = np.arange(number, number + 20 + number % 7) % 50
            if number % 3:
                check_lookup(subject, i)
            else:
                with self.assertRaisesRegex(Exception, "index"):
                    subject.run({"i": i + 50})

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(run, range(300)))


class Tracing(GraphTest):
    def test_concurrent_runs_show_each_node_while_the_session_is_open(self):
        model = onnx.load_from_string(LOOKUP)
        names = ['look "up"\\', "/résidu.0/MatMul\n"]
        for node, name in zip(model.graph.node, [*names, "fused into the layer"], strict=True):
            node.name = name
        with tempfile.NamedTemporaryFile() as file, ThreadPoolExecutor(3) as pool:
            subject = Subject(model.SerializeToString(), "auto", trace=file.name)
            list(pool.map(lambda k: check_lookup(subject, np.arange(k, k + 20)), range(12)))
            events = json.load(file)["traceEvents"]
        regions = Counter(event["name"] for event in events if event.get("cat") == "region")
        self.assertEqual(regions, dict.fromkeys(names, 12))
        self.assertEqual(sum(event["name"] == "linear" for event in events), 12)


class Memory(GraphTest):
    def setUp(self):
        self.device = Device("auto")

    def test_intermediates_are_released(self):
        x = normal(256, 1024)
        nodes = " ".join(f"s{k + 1} = Softmax(s{k})" for k in range(40))
        subject = Subject(make_model(nodes, {"s0": x}, outputs=["s40"]), "auto")
        subject.run({"s0": x})
        self.assertLessEqual(device_usage(self.device).peak_bytes, 8 * x.nbytes)

    def test_a_shared_weight_is_held_once_and_released(self):
        x, w = normal(1, 256), normal(256, 256)
        model = make_model("a = MatMul(x, w)  b = MatMul(a, w)  y = MatMul(b, w)", {"x": x}, w=w)
        before = device_usage(self.device).live_bytes
        subject = Subject(model, "auto")
        held = device_usage(self.device).live_bytes - before
        self.assertTrue(w.nbytes <= held < 2 * w.nbytes, held)
        del subject
        self.assertEqual(device_usage(self.device).live_bytes, before)

    def test_changing_shapes_do_not_grow_the_process(self):
        subject = Subject(LOOKUP, "auto")
        random = np.random.default_rng(0)

        def run_many(count):
            for length in random.integers(1, 2000, count):
                subject.run({"i": np.arange(length) % 50})
            return resident_bytes()

        subject.run({"i": ints(0)})  # One row has a kernel of its own, which chance may miss.
        warm = run_many(500)
        with compilations() as further:
            self.assertLess(run_many(1000) - warm, 4 << 20)
        self.assertEqual(further, [])


class Compiling(GraphTest):
    """Each test has an expression of its own, since a process compiles a program once."""

    def test_fixed_shapes_compile_as_the_session_is_made(self):
        inputs = {"x": normal(3, 5, dtype=np.float16)}
        model = make_model("a = Sign(x) b = Floor(a) y = Transpose(b)", inputs, dynamic=False)
        with compilations() as at_load:
            subject = Subject(model, "auto")
        with compilations() as in_run:
            self.assert_agrees(subject, inputs)
        self.assertTrue(at_load)
        self.assertEqual(in_run, [])
        self.assertRegex(subject.log, r"Clarion compiled \d+ programs? in \d+ ms")

    def test_that_leaves_the_random_streams_alone(self):
        inputs = {"x": normal(9)}
        nodes = "y = RandomUniformLike<seed=3.0>(x) z = Neg(x)"
        models = [make_model(nodes, inputs, outputs="yz", dynamic=x) for x in (False, True)]
        fixed, open_sized = (Subject(model, "auto").run(inputs)[0] for model in models)
        np.testing.assert_array_equal(fixed, open_sized)

    def test_a_layer_that_would_write_straight_into_an_output(self):
        self.check("y = MatMul(x, w)", {"x": normal(3, 16)}, device="auto", dynamic=False, w=WEIGHT)

    def test_the_trace_has_only_real_runs(self):
        inputs = {"x": normal(4, 4)}
        with tempfile.NamedTemporaryFile() as file:
            model = make_model("a = Ceil(x) b = Neg(a) y = Floor(b)", inputs, dynamic=False)
            Subject(model, "auto", trace=file.name, math="builtin").run(inputs)
            kinds = Counter(event.get("cat") for event in json.load(file)["traceEvents"])
        self.assertEqual([kinds[x] for x in ("compile", "region", "op", "kernel")], [1] * 4)

    def test_the_reference_device_computes_nothing_as_the_session_is_made(self):
        """It would take hours."""
        x = np.broadcast_to(np.float32(0), (8192, 8192))
        subject = Subject(make_model("y = MatMul(x, x)", {"x": x}, dynamic=False), "reference")
        self.assertEqual(subject.steps(), ["MatMul"])

    def test_a_shape_past_the_devices_memory_is_left_to_the_run(self):
        x = np.broadcast_to(np.float32(0), (1 << 20, 1))
        model = make_model("a = Transpose(x) y = Add(x, a)", {"x": x}, dynamic=False)
        subject = Subject(model, "auto")
        with self.assertRaisesRegex(Exception, "bytes are past the limit"):
            subject.run({"x": x.copy()})

    def test_the_option_dry_run_overrides_its_variable(self):
        inputs = {"x": normal(3, 16)}
        model = make_model("y = MatMul(x, w)", inputs, w=WEIGHT)
        with mock.patch.dict(os.environ, CLARION_DRY_RUN="true"):
            self.assert_agrees(Subject(model, "auto", dry_run="false"), inputs)

    def test_a_size_from_the_data_is_left_to_the_run(self):
        inputs = {"x": ints(0, 4, 0, 2)}
        subject = self.check("a = NonZero(x) y = Neg(a)", inputs, device="auto", dynamic=False)
        self.assertEqual(subject.partitions(), 1)

    def test_a_dry_run_compiles_and_gives_no_outputs(self):
        inputs = {"x": ints(0, 4, 0, 2)}
        model = make_model("a = NonZero(x) b = Sign(a) y = BitwiseXor(a, b)", inputs)
        dry = Subject(model, "auto", dry_run="true")
        with compilations() as programs, self.assertRaisesRegex(Exception, "dry run is complete"):
            dry.run(inputs)
        self.assertTrue(programs)
        with compilations() as programs:
            self.assert_agrees(Subject(model, "auto"), inputs)
        self.assertEqual(programs, [])
