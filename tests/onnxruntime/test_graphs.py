"""What the node tests leave out: older opsets, constant weights, and where ONNX differs from us."""

import numpy as np

from .support import GraphTest, Subject, ints, make_model, normal

X = normal(2, 3, 4)
ROWS = normal(2, 4, 9)
IMAGE = normal(2, 4, 5, 6)
BIG = np.array([2**53 + 1, -7, 2**62], np.int64)
INFINITIES = np.float32([-np.inf, 1, np.inf])

# Nodes, x, and the arguments of make_model().
AGREEMENTS = [
    ("y = Softmax(x)", X, {"opset": 11}),
    ("y = LogSoftmax<axis=0>(x)", X, {"opset": 12}),
    ("y = Hardmax<axis=1>(x)", X, {"opset": 11}),
    ("y = Softmax<axis=1>(x)", X, {"opset": 13}),
    ("y = ReduceSum<axes=[0, -1], keepdims=0>(x)", X, {"opset": 11}),
    ("t = Unsqueeze<axes=[4, 0]>(x) y = Squeeze<axes=[-1]>(t)", X, {"opset": 11}),
    ("t, y = Split<axis=2, split=[1, 3]>(x)", X, {"opset": 11}),
    ("y = ReduceMax<axes=[1]>(x)", normal(2, 0), {"opset": 13}),
    ("y = ReduceSum(x)", np.arange(7, dtype=np.int32), {}),
    ("y = ReduceMean(x)", np.array([-7, 2, 1], np.int32), {}),
    ("y = ReduceProd(x)", np.array([3, -5], np.int32), {}),
    ("y = CumSum(x, a)", np.arange(5, dtype=np.int32), {"a": np.int64(0)}),
    ("y = Div(x, d)", BIG, {"d": np.int64(-2)}),
    ("y = Clip(x, low)", BIG, {"low": np.int64(0)}),
    ("y = Clip(x)", INFINITIES, {}),
    ("y = Clip(x, low)", INFINITIES.astype(np.float64), {"low": np.float64(0)}),
    ('y = Clip(x, "", high)', INFINITIES.astype(np.float16), {"high": np.float16(6)}),
    ("t = MatMul(x, w) y = Clip(t)", INFINITIES[:, None], {"w": np.float32([[2]])}),
    ("y = Where(x, a, b)", X > 0, {"a": np.float64(1e-300), "b": np.float64(0.1)}),
    ("y = Trilu(x)", X > 0, {}),
    ("y = Range(x, x2, d)", np.array(5), {"x2": np.int64(2), "d": np.int64(1)}),
    ("y = Slice(x, s, e, a, a)", X, {"s": ints(-99), "e": ints(-(2**63)), "a": ints(-1)}),
    ("y = Pad(x, p)", X, {"p": ints(0, -1, 2, 1, 0, -3)}),
    ('y = Pad<mode="edge">(x, p)', X, {"p": ints(0, -1, 2, 0, 2, -1)}),
    ("y = Conv<pads=[2, 0], strides=[2], group=2>(x, w)", ROWS, {"w": normal(6, 2, 3)}),
    ('y = Conv<auto_pad="SAME_LOWER">(x, w, b)', IMAGE, {"w": normal(3, 4, 2, 4), "b": normal(3)}),
    ("y = Conv<dilations=[2, 1], group=4>(x, w)", IMAGE, {"w": normal(4, 1, 2, 3)}),
    ("t = Conv(x, w) y = MaxPool<kernel_shape=[2]>(t)", ROWS, {"w": normal(3, 4, 2)}),
    ("t = Conv(x, w) y = Max(t, r)", IMAGE, {"w": normal(3, 4, 1, 1), "r": normal(6)}),
    ("y = MatMul(x, w)", normal(4), {"w": normal(4, 3)}),
    ("y = MatMul(x, w)", normal(3, 0), {"w": normal(0, 2)}),
    ("y = Gemm<transB=1>(x, w, b)", X[0], {"w": normal(5, 4), "b": normal(1, 5)}),
    ("y = Gemm<beta=2.0>(x, w, b)", X[0], {"w": normal(4, 5), "b": normal(5)}),
    ("y = Gemm(x, w, b)", X[0], {"w": normal(4, 3), "b": normal(3, 1)}),
    ("y = LayerNormalization<axis=1>(x, s, b)", X, {"s": normal(4), "b": normal(3, 1)}),
]

# Nodes, x, c, and the result by ONNX's definition.
DEFINITIONS = [
    ("y = Pow(x, c)", np.array(2), np.int32([40]), ints(2**40)),
    ("y = Pow(x, c)", np.int32([-1, 0]), np.int64(2**32), np.int32([1, 0])),
    ("y = Pow(x, c)", np.array(500_000, np.float32), np.float16([0.5]), np.float32([707.10678])),
    ("y = Pow(x, c)", np.array(1e100), np.float32([0.5]), np.float64([1e50])),
    ("y = Pow(x, c)", np.float32([-1]), np.float64(2**24 + 1), np.float32([-1])),
    ("y = Pow(x, c)", np.float16([-1]), np.int64(2049), np.float16([-1])),
    ("y = Pow(x, c)", np.float32([-1, 1]), np.int64(2**60 + 1), np.float32([-1, 1])),
    ("y = Pow(x, c)", np.float32([-0.0, -2, -2]), ints(-1, 3, 2), np.float32([-np.inf, -8, 4])),
    ("y = ThresholdedRelu<alpha=0.3>(x)", np.float16([0.3]), 0, np.float16([0.3])),
    ("y = Shrink<lambd=0.3>(x)", np.float16([0.3, -0.3]), 0, np.float16([0.3, -0.3])),
]

# Nodes, x, constants, and a part of the message.
REFUSALS = [
    ("y = Reshape(x, s)", X, {"s": ints(5, 5)}, r"Reshape 'y'.*\[2, 3, 4\]"),
    ("y = Squeeze(x, a)", X, {"a": ints(1)}, "does not have size 1"),
    ("t, y = Split(x, s)", X, {"s": ints(1, 2)}, "no split of 2"),
    ("y = Expand(x, s)", X, {"s": ints(5, 4)}, "do not broadcast"),
    ("y = Concat<axis=1>(x, c)", X, {"c": normal(0, 3, 4)}, "Concat 'y'"),
    ("y = Add(x, c)", X, {"c": normal(5)}, "Add 'y'"),
    ("y = MatMul(x, w)", X, {"w": normal(5, 2)}, "MatMul 'y'"),
    ("y = Gather(x, i)", X, {"i": ints(2)}, "index"),
    ("y = Div(c, x)", ints(1, 0), {"c": ints(1)}, "zero"),
]


class Operators(GraphTest):
    def test_agreement(self):
        for nodes, x, details in AGREEMENTS:
            with self.subTest(nodes):
                self.check(nodes, {"x": x}, **details)

    def test_definitions(self):
        for nodes, x, c, answer in DEFINITIONS:
            with self.subTest(nodes, x=x, c=c):
                result = Subject(make_model(nodes, {"x": x}, c=c)).run({"x": x})[0]
                np.testing.assert_allclose(result, answer, 1e-7, strict=True)

    def test_concat_passes_over_an_empty_cache(self):
        nodes = "y = Concat<axis=2>(past, x)"
        self.check(nodes, {"past": normal(1, 2, 0, 3), "x": normal(2, 2, 1, 3)})
        self.check(nodes, {"past": normal(1, 2, 0, 3), "x": normal(2, 2, 0, 3)})

    def test_refusals(self):
        for nodes, x, constants, message in REFUSALS:
            with self.subTest(nodes):
                subject = Subject(make_model(nodes, {"x": x}, **constants))
                with self.assertRaisesRegex(Exception, f"Clarion: .*{message}"):
                    subject.run({"x": x})


class DynamicShapes(GraphTest):
    HEADS = """
        size = Shape(x)  batch = Gather(size, zero)  length = Gather(size, one)
        b = Unsqueeze(batch, first)  n = Unsqueeze(length, first)  to = Concat<axis=0>(b, n, pair)
        heads = Reshape(x, to)
        i = Range(zero, length, one)  column = Unsqueeze(i, last)  f = Cast<to=1>(column)
        t = Transpose<perm=[0, 2, 1, 3]>(heads)  y = Add(t, f)
    """

    def make(self, device):
        numbers = {"zero": np.int64(0), "one": np.int64(1), "first": ints(0), "last": ints(-1)}
        return self.check(self.HEADS, {"x": X}, device=device, pair=ints(2, 2), **numbers)

    def test_shape_arithmetic_is_on_the_host(self):
        subject = self.make("reference")
        host = ["Concat", "Gather", "Gather", "Shape", "Unsqueeze", "Unsqueeze"]
        self.assertEqual(sorted(subject.steps("host")), host)
        self.assertIn("Range", subject.steps("device"))

    def test_one_session_serves_all_shapes(self):
        subject = self.make("auto")
        for batch, length in [(1, 1), (3, 17), (0, 5), (2, 3)]:
            self.assert_agrees(subject, {"x": normal(batch, length, 4)})

    def test_a_shape_from_the_device(self):
        nodes = "n = ReduceSum(x)  y = ConstantOfShape<value=int32[1]{7}>(n)"
        subject = self.check(nodes, {"x": ints(1, 2, 3)})
        self.assert_agrees(subject, {"x": ints(0, 0)})
