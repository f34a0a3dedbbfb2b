"""The screen of `check`, from a process of its own."""

import json

import numpy as np
from onnxruntime_ep_clarion.check.findings import TracedSession
from onnxruntime_ep_clarion.check.screen import _first_run
from onnxruntime_ep_clarion.check.trace import Programs

from tools.provider import provider_path

from ..support import CLAIMS_SUBGRAPHS
from .support import CommandTest, parse_model

NEGATION = "(float[n, 4] x) => (float[n, 4] y) { y = Neg(x) }"
# Det is left, so the three other nodes make two partitions.
SPLIT = """(float[n, 4, 4] x) => (float[n] y) {
    [first] a = Neg(x)  b = Det(a)  [second] c = Neg(b)  y = Identity(c) }"""


class Check(CommandTest):
    def screen(self, model, *words, **details):
        """The text under each label."""
        lines = self.command("check", self.save(model), *words, **details).splitlines()
        self.assertLessEqual(len(lines), 35)
        self.assertLessEqual(max(map(len, lines)), 100)
        sections = {}
        for line in lines:
            label = line[:12].strip() or next(reversed(sections))
            sections[label] = f"{sections.get(label, '')} {line[12:]}".strip()
        return sections

    def test_a_split_model_on_the_default_device(self):
        trace = self.folder / "trace.json"
        options = "--option", "partitions=all", "--option", f"trace={trace}"
        screen = self.screen(SPLIT, "--size", "n=8", *options)
        self.assertIn("first", [x["name"] for x in json.loads(trace.read_text())["traceEvents"]])
        self.assertRegex(screen["Inputs"], "made up: x sizes: n=8")
        self.assertRegex(screen["Device"], r"^opencl:\d.* chosen as ")
        self.assertRegex(screen["Partitions"], "^2 on Clarion")
        self.assertEqual(screen["Left to CPU"], "1 Det: Clarion has no such operator")
        self.assertEqual(screen["Result"], "agrees with the CPU provider, exactly")
        self.assertRegex(screen["Each run"], r"Clarion [\d.]+ m?s, CPU provider [\d.]+ m?s")
        self.assertRegex(screen["First run"], r"compiling \d+ program")
        self.assertRegex(screen["Slowest"], r"in 2 kernels.* \[8,4,4\] -> \[8,4,4\] +first")
        self.assertRegex(screen["Slowest"], r"\[8\] -> \[8\] +second")
        # 8 matrices of 64 bytes and 8 determinants of 4, each way.
        self.assertRegex(screen["Moved"], "device: 544 bytes in 2 transfers; down: 544 bytes in 2")

    def test_long_compiling_points_to_prepare(self):
        for seconds in (0.2, 20):
            lines = _first_run(TracedSession(None, [], 1, 30, Programs(3, 0, seconds), []))
            self.assertEqual("prepare" in " ".join(lines), seconds == 20)

    def test_memory_that_is_shared_is_not_counted_as_moved(self):
        graph = "(float[64, 16] x) => (float[64, 1024] y) { y = MatMul(x, w) }"
        model = parse_model(graph, w=np.ones((16, 1024), np.float32))
        moved = self.screen(model, "--device", "cpu")["Moved"]
        self.assertRegex(moved, "4 KiB in 1 transfer; down: nothing 256 KiB of outputs do not move")

    def test_partitions_that_do_not_pay(self):
        screen = self.screen(SPLIT, status=3, CLARION_DEVICE="reference")
        self.assertIn("chosen by CLARION_DEVICE reference", screen["Device"])
        self.assertRegex(screen["Partitions"], "^none")
        self.assertRegex(screen["Left to CPU"], "^1 Det: .* would not pay.* 2 Neg")
        self.assertRegex(screen["Result"], "^unknown: with no node on Clarion")

    def test_many_reasons_and_odd_names_fit_the_screen(self):
        nodes = ["Det(x)", "Det(x2)", "Unique(x)", "Cast<to=12>(x)", "Cast<to=8>(x)", "Optional(x)"]
        nodes += ["SequenceConstruct(x)", "SplitToSequence(x)"]
        outputs = ", ".join(f"y{k}" for k in range(len(nodes)))
        body = " ".join(f"y{k} = {node}" for k, node in enumerate(nodes))
        model = parse_model(f"(float[n, 2, 2] x, float[2, 2] x2) => ({outputs}) {{ {body} }}")
        name = "\x1b]0;title\x07\n\x9b\u202e" * 40
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
        model.graph.input[1].name = model.graph.node[1].input[0] = name
        left = self.screen(model, "--device", "reference", status=3)["Left to CPU"]
        self.assertIn("2 Det: Clarion has no such operator", left)
        self.assertRegex(left, "2 Cast: .* also 1 ")

    def test_subgraphs(self):
        graph = """(float[n, 2, 2] x, bool c) => (float[n] y) { y = If(c) <
            then_branch = a () => (float[n] p) { [named] p = Det(x) },
            else_branch = b () => (float[n] q) { q = Det(x) }> }"""
        left = self.screen(graph, "--device", "reference", status=3)["Left to CPU"]
        reason = "Clarion has no such operator" if CLAIMS_SUBGRAPHS else "in a subgraph of If"
        self.assertRegex(left, f"^2 Det: {reason}.* 1 If: ")

    def test_a_wrong_result_fails(self):
        graph = "(float16[2] x) => (float16[2] y) { square = Mul(x, x)  y = Sqrt(square) }"
        words = "--inputs", self.save_arrays(x=np.float16([3, 300])), "--device", "reference"
        screen = self.screen(graph, *words, "--option", "activations=half", status=1)
        self.assertEqual(screen["Inputs"], "given: x")
        self.assertRegex(screen["Result"], "^WRONG.* 'y', NaN or infinity differs in 1 of 2")

    def test_random_numbers_are_not_called_wrong(self):
        graph = "(float[n] x) => (float[n] y) { y = RandomNormalLike(x) }"
        result = self.screen(graph, "--device", "reference", status=3)["Result"]
        self.assertRegex(result, "^unknown: the model draws random numbers")

    def test_a_model_that_only_clarion_runs(self):
        graph = """(float[n] x) => (float[n] y) {
            h = Cast<to=16>(x)  s = Sin(h)  y = Cast<to=1>(s) }"""
        screen = self.screen(parse_model(graph, 22), "--device", "reference", status=3)
        self.assertRegex(screen["Result"], "^unknown: the CPU provider cannot run it.*Sin")

    def test_made_up_inputs_that_fail(self):
        graph = "(float[n] x) => (float[2, 3] y) { y = Reshape(x, shape) }"
        printed = self.command("check", self.save(parse_model(graph, shape=[2, 3])), status=2)
        self.assertRegex(printed, "fails on made-up inputs.*Reshape.*\n.*n=32\n.*--inputs FILE.npz")

    def test_an_output_that_numpy_cannot_hold(self):
        model = self.save("(float[n] x) => (bfloat16[n] y) { y = Cast<to=16>(x) }")
        self.assertRegex(self.command("check", model, status=2), "hold an output.*bfloat16\n$")

    def test_a_name_that_is_not_utf_8(self):
        path = self.save("(float[n] word) => (float[n] y) { y = Neg(word) }")
        path.write_bytes(path.read_bytes().replace(b"word", b"w\xf6rt"))
        self.assertIn("not UTF-8", self.command("check", path, status=2))

    def test_a_bad_option(self):
        printed = self.command("check", self.save(NEGATION), "--option", "schedule=x", status=2)
        self.assertRegex(printed, "^error: .*the option schedule .* is 'x'")

    def test_no_device(self):
        model = self.save(NEGATION)
        printed = self.command("check", model, status=2, OCL_ICD_VENDORS=str(self.folder))
        self.assertRegex(printed, "^error: .*OpenCL")

    def test_the_choice_among_several_gpus(self):
        layer = provider_path().parents[1] / "tests/layer/.libs/imitation.so"
        if not layer.exists():
            self.skipTest(f"{layer} is not built: make check-onnxruntime builds it")
        graph = "(float[n] x) => (int64[1] y) { y = Shape(x) }"
        device = self.screen(graph, OPENCL_LAYERS=str(layer), TEST_IMITATION="several-gpus")
        self.assertRegex(device["Device"], "^opencl:4, Large Card .* discrete GPU with the most")

    def test_a_missing_package(self):
        (self.folder / "onnxruntime.py").write_text("raise ModuleNotFoundError(name=__name__)")
        printed = self.command("check", "model.onnx", status=2, PYTHONPATH=str(self.folder))
        self.assertIn("pip install onnxruntime", printed)
