"""Whose value an initializer has, and how many copies of it a session holds."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import OrtValue, SessionOptions

from tools.clarion import Device
from tools.provider.memory import device_usage, resident_bytes
from tools.provider.session import cpu_session

from .support import GraphTest, Subject, ints, make_model, needs_subgraphs, normal, plain_options

X = normal(3, 4)
IMAGE = normal(1, 2, 3, 3)
W = np.float32([[1, 2], [3, 4]])
ONES = {"x": np.float32([[1, 1]])}
PRODUCT = make_model("y = MatMul(x, w)", ONES, w=W)

NORM = """
    m = ReduceMean(x, axes)  d = Sub(x, m)  p = Pow(d, two)  v = ReduceMean(p, axes)
    e = Add(v, eps)  s = Sqrt(e)  n = Div(d, s)  y = Mul(n, scale)
"""
GELU = "d = Div(x, root2)  e = Erf(d)  a = Add(e, one)  m = Mul(a, x)  y = Mul(m, half)"
CONV_NORM = "c = Conv(x, k, b)  y = BatchNormalization(c, scale, shift, mean, variance)"
CONV_CONSTANTS = {"k": normal(3, 2, 2, 2), "variance": np.float32([1, 2, 3])} | {
    name: normal(3) for name in ("b", "scale", "shift", "mean")
}

# Nodes, x, and constants: one row for each way that a plan consumes them. Each is replaced in turn,
# by the second of its pair or else by its double.
CONSUMERS = [
    ("y = Add(x, c)", X, {"c": normal(3, 4)}),
    ("m = MatMul(x, w)  y = Add(m, b)", X, {"w": normal(4, 5), "b": normal(5)}),
    ("y = Gemm<transB=1>(x, w, b)", X, {"w": normal(5, 4), "b": normal(5)}),
    ("m = MatMul(x, w)  y = Clip(m, low, high)", X, {"w": normal(4, 9), "low": -0.1, "high": 0.1}),
    (CONV_NORM, IMAGE, CONV_CONSTANTS),
    ("y = Pow(x, p)", X, {"p": 2.0}),
    (GELU, X, {"root2": 2**0.5, "one": 1.0, "half": 0.5}),
    (NORM, X, {"axes": (ints(1), ints(0)), "two": 2.0, "eps": 0.5, "scale": normal(4)}),
    ("y = Reshape(x, to)", X, {"to": (ints(2, -1), ints(6, -1))}),
    ("t = Gather(table, i)  y = Add(x, t)", X, {"table": normal(30, 4), "i": ints(1, 5, 9)}),
    ("a = MatMul(x, w)  d = Det(w)  b = Add(a, d)  y = MatMul(b, w)", X, {"w": normal(4, 4)}),
]

BRANCHES = """
    y = If(c) <then_branch = t () => (p) { p = MatMul(x, w) },
               else_branch = e () => (q) { n = Neg(x)  q = MatMul(n, w) }>
"""


def flag(c):
    return {"c": np.array(c)}


class Options(SessionOptions):
    """Unlike its base it takes attributes, and so can keep its initializers alive."""


def replacing(**arrays):
    """Session options that replace these initializers."""
    options = Options()
    options.graph_optimization_level = plain_options().graph_optimization_level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.values = [OrtValue.ortvalue_from_numpy(x) for x in arrays.values()]
    for name, value in zip(arrays, options.values, strict=True):
        options.add_initializer(name, value)
    return options


def tenfold():
    return replacing(w=10 * W)


def with_own_weights(model, *weights):
    """Give each branch of a model's If an initializer called w."""
    model = onnx.load_from_string(model)
    for branch, w in zip(model.graph.node[0].attribute, weights, strict=True):
        branch.g.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    return model.SerializeToString()


class Replaced(GraphTest):
    def test_a_packed_weight(self):
        for device in ("reference", "auto"):
            subject = Subject(PRODUCT, device, tenfold())
            for _ in range(2):
                np.testing.assert_array_equal(subject.run(ONES)[0], [[40, 60]])

    def test_each_way_of_consuming_a_constant(self):
        for nodes, x, constants in CONSUMERS:
            pairs = {k: c if type(c) is tuple else (c, 2 * c) for k, c in constants.items()}
            own = {name: pair[0] for name, pair in pairs.items()}
            model = make_model(nodes, {"x": x}, **own)
            for name, (_, other) in pairs.items():
                with self.subTest(nodes, replaced=name):
                    array = np.asarray(other, np.float32 if type(other) is float else None)
                    subject = Subject(model, options=replacing(**{name: array}), may_split=True)
                    # The answer is that of a model which has the other value to begin with.
                    subject.model = make_model(nodes, {"x": x}, **own | {name: other})
                    self.assert_agrees(subject, {"x": x})

    @needs_subgraphs
    def test_in_subgraphs(self):
        outer = make_model(BRANCHES, ONES | flag(True), w=W)
        inner = with_own_weights(make_model(BRANCHES, ONES | flag(True)), W, W)
        for model in (outer, inner):
            subject = Subject(model, options=tenfold(), may_split=True)
            cpu = cpu_session(model, tenfold())
            for c in (True, False):
                answer = cpu.run(None, ONES | flag(c))[0]
                np.testing.assert_array_equal(abs(answer), [[40, 60]])
                np.testing.assert_array_equal(subject.run(ONES | flag(c))[0], answer)

    @needs_subgraphs
    def test_in_a_loop(self):
        nodes = """
            y = Loop(n, go, x) <body = b (int64 i, bool c, float[1, 2] s) => (bool d, float[1, 2] r)
                                       { d = Identity(c)  r = MatMul(s, w) }>
        """
        model = make_model(nodes, ONES, n=np.int64(2), go=np.array(True), w=W)
        subject = Subject(model, options=tenfold(), may_split=True)
        np.testing.assert_array_equal(subject.run(ONES)[0], [[2200, 3200]])

    def test_an_equal_weight_of_another_name_stays(self):
        model = make_model("y = MatMul(x, w)  z = MatMul(x, v)", ONES, outputs="yz", w=W, v=W)
        results = Subject(model, options=tenfold()).run(ONES)
        np.testing.assert_array_equal(results, [[[40, 60]], [[4, 6]]])

    def test_racing_first_runs(self):
        for _ in range(10):
            subject = Subject(PRODUCT, options=tenfold())
            with ThreadPoolExecutor(4) as pool:
                results = list(pool.map(subject.run, 8 * [ONES]))
            np.testing.assert_array_equal(results, 8 * [[[[40, 60]]]])

    def test_another_shape_or_dtype_is_refused_in_every_run(self):
        for w in (normal(2, 3), W.astype(np.float64)):
            subject = Subject(PRODUCT, options=replacing(w=w))
            for _ in range(2):
                with self.assertRaisesRegex(Exception, r"initializer 'w' must be f32 \[2, 2\]"):
                    subject.run(ONES)

    def test_a_node_that_cannot_take_the_value_is_refused_in_every_run(self):
        inputs = {"x": np.arange(3)}
        model = make_model("y = Pow(x, e)", inputs, e=2.0)
        subject = Subject(model, options=replacing(e=np.array(2.5, np.float32)))
        for _ in range(2):
            with self.assertRaisesRegex(Exception, "Pow 'y': it raises an integer to a float"):
                subject.run(inputs)

    def test_external_data(self):
        external = plain_options()
        value = OrtValue.ortvalue_from_numpy(10 * W)
        external.add_external_initializers(["w"], [value])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            onnx.save(
                onnx.load_from_string(PRODUCT), path, save_as_external_data=True, size_threshold=0
            )
            for options, answer in [(None, [4, 6]), (tenfold(), [40, 60]), (external, [40, 60])]:
                np.testing.assert_array_equal(Subject(path, options=options).run(ONES)[0], [answer])

    def test_an_initializer_that_is_also_an_input(self):
        inputs = ONES | flag(True)
        for nodes in ("y = MatMul(x, w)", BRANCHES):
            model = make_model(nodes, inputs | {"w": W}, w=W)
            for options, scale in [(None, 1), (tenfold(), 10)]:
                subject = Subject(model, options=options, may_split=True)
                for feed, factor in [({}, scale), ({"w": 3 * W}, 3), ({}, scale)]:
                    result = subject.run(inputs | feed)[0]
                    np.testing.assert_array_equal(result, [[4 * factor, 6 * factor]])

    def test_dropped_initializers_are_the_models(self):
        subject = Subject(PRODUCT, options=tenfold(), initializers="drop")
        np.testing.assert_array_equal(subject.run(ONES)[0], [[4, 6]])


class OneCopy(GraphTest):
    def setUp(self):
        self.device = Device("auto")
        self.x, self.w = normal(1, 256), normal(256, 256) / 16

    def assert_holds(self, copies, model, feeds, **details):
        """Under either setting, after loading and after these runs; and nothing in the end."""
        for setting in ("keep", "drop"):
            before = device_usage(self.device).live_bytes
            subject = Subject(model, "auto", may_split=True, initializers=setting, **details)
            for feed in [None, *feeds]:
                if feed:
                    self.assert_agrees(subject, feed)
                held = device_usage(self.device).live_bytes - before
                self.assertEqual(held // self.w.nbytes, copies, setting)
            partitions = subject.partitions()
            del subject
            self.assertEqual(device_usage(self.device).live_bytes, before)
        return partitions

    def chain(self, link, x, count=40):
        """A model with `link` in each partition. A sequence stands for any foreign operator."""
        copy = "s{0} = SequenceConstruct(a{0})  x{1} = ConcatFromSequence<axis=0>(s{0})"
        nodes = " ".join(f"{link} {copy}".format(k, k + 1) for k in range(count))
        return make_model(nodes, {"x0": x}, outputs=[f"x{count}"], w=self.w)

    def test_a_packed_weight_in_40_partitions(self):
        model = self.chain("m{0} = MatMul(x{0}, w)  a{0} = Softmax(m{0})", self.x)
        self.assertEqual(self.assert_holds(1, model, [{"x0": self.x}]), 40)

    def test_a_plain_constant_in_40_partitions(self):
        model = self.chain("a{0} = Add(x{0}, w)", self.w)
        self.assertEqual(self.assert_holds(1, model, [{"x0": self.w}]), 40)

    def test_each_layout_has_a_copy(self):
        link = "m{0} = MatMul(x{0}, w)  g{0} = Gemm<transB=1>(m{0}, w)  a{0} = Add(g{0}, w)"
        self.assert_holds(3, self.chain(link, self.w, 2), [{"x0": self.w}])

    def test_a_replaced_weight_takes_the_place_of_the_models(self):
        model = self.chain("a{0} = MatMul(x{0}, w)", self.x, 3)
        before = device_usage(self.device).live_bytes
        subject = Subject(model, "auto", replacing(w=-self.w), may_split=True)
        subject.run({"x0": self.x})
        self.assertEqual((device_usage(self.device).live_bytes - before) // self.w.nbytes, 1)

    @needs_subgraphs
    def test_branches(self):
        feeds = [{"x": self.x} | flag(c) for c in (True, False)]
        self.assert_holds(1, make_model(BRANCHES, feeds[0], w=self.w), feeds)
        bare = make_model(BRANCHES, feeds[0])
        self.assert_holds(1, with_own_weights(bare, self.w, self.w), feeds)
        other = self.w.copy()
        other[-1, -1] += 1
        self.assert_holds(2, with_own_weights(bare, self.w, other), feeds)

    def test_dropping_frees_the_hosts_copy(self):
        w = np.ones((256, 1 << 16), np.float32)  # So large that free() returns it to the system.
        model = make_model("y = MatMul(x, w)", {"x": self.x}, w=w)
        growth = {}
        for setting in ("drop", "keep", "drop"):  # The first also compiles the kernels.
            before = resident_bytes()
            subject = Subject(model, "auto", initializers=setting)
            growth[setting] = resident_bytes() - before
            del subject
        self.assertGreater(growth["keep"] - growth["drop"], 0.75 * w.nbytes)

    def test_equal_bytes_are_not_yet_equal_weights(self):
        nodes = "y = Add(x, rows)  z = Add(x, columns)  c = Cast<to=6>(x)  t = Add(c, bits)"
        c = normal(1, 4)
        self.check(
            nodes, {"x": normal(4, 4)}, outputs="yzt", rows=c, columns=c.T, bits=c.view(np.int32)
        )

    def test_one_weight_under_different_batch_norms(self):
        nodes = """
            a = Conv(x, k)  b1 = Conv(x, k)  c = Conv(x, k, b)  d = Conv(x, k)  y = Conv(x, k)
            p = BatchNormalization(a, scale, shift, mean, variance)
            q = BatchNormalization(b1, scale, mean, shift, variance)
            r = BatchNormalization(c, scale, shift, mean, variance)
            s = BatchNormalization<epsilon=0.5>(d, scale, shift, mean, variance)
        """
        subject = self.check(nodes, {"x": IMAGE}, outputs="pqrsy", **CONV_CONSTANTS)
        self.assertEqual(subject.steps(), 5 * ["Conv"])
