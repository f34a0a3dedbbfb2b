"""Which nodes fuse, and that fusing changes no result. A step is named after one of its nodes."""

import itertools
import math

import numpy as np

from .support import GraphTest, Subject, ints, make_model, normal

X = normal(2, 3, 4)
IMAGE = normal(2, 4, 5, 5)
CONSTANTS = {
    "half": 0.5,
    "one": 1.0,
    "two": 2.0,
    "three": 3.0,
    "zero": 0.0,
    "eps": 1e-5,
    "eps1": np.float32([1e-5]),
    "eps4": np.float32([[[[1e-5]]]]),
    "minus_half": -0.5,
    "root2": math.sqrt(2),
    "cubic": 0.044715,
    "slope": math.sqrt(2 / math.pi),
    "last": ints(-1),
    "last_two": ints(2, 1),
    "middle": ints(1),
    "g": normal(4),
    "b": normal(4),
    "positive": np.abs(normal(4)) + 0.5,
    "by_row": normal(3, 1),
    "by_channel": normal(4, 1, 1),
    "by_column": normal(5),
    "w": normal(4, 4),
    "k": normal(4, 4, 3, 3) / 6,
}

GATE = "t = Div({0}, {1})  e = Erf(t)  gate = Add(e, one) "
GELU = GATE + "p = Mul({0}, gate)  y = Mul(p, half)"
TANH_GELU = """c = Pow(x, three)  u = Mul(cubic, c)  v = Add(x, u)  s = Mul(slope, v)  t = Tanh(s)
               gate = Add(one, t)  h = Mul(half, x)  y = Mul(h, gate)"""
NORM = """m = ReduceMean(x, {0})  d = Sub(x, m)  q = Pow(d, two)  v = ReduceMean(q, {0})
          t = Add(v, {1})  r = Sqrt(t)  n = Div(d, r)  s = Mul(n, g)  y = Add(b, s)"""
LOG_SOFTMAX = """m = ReduceMax(x, {0})  d = Sub(x, m)  e = Exp(d)  s = ReduceSum(e, {0})
                 l = Log(s)  y = Sub(d, l)"""
MEAN_SQUARE = "q = {0}  v = ReduceMean(q, {1})  t = Add(v, {2})  r = Sqrt(t) "
RMS = MEAN_SQUARE.format("Pow(x, two)", "last", "eps")
CENTRE = "m = ReduceMean(x, {0})  d = Sub(x, m) " + MEAN_SQUARE.format("Mul(d, d)", "last", "eps1")
UNFUSED_NORM = ["ReduceMean", "Sub", "Pow", "ReduceMean", "Sqrt", "Add"]
UNFUSED_RMS = ["Mul", "ReduceMean", "Sqrt", "Div"]
CONV = "c = Conv<pads=[1, 1, 1, 1]>(x, k) "
BATCH_NORM = "n = BatchNormalization({}, g, b, g, positive) "

# Nodes, x, and the steps.
FUSIONS = [
    ("a = Add(x, b)  s = Sigmoid(a)  y = Mul(a, s)", X, ["Mul"]),
    ("a = Abs(x)  s = Softmax(a)  y = Add(a, s)", X, ["Abs", "Softmax", "Add"]),
    ("h = Cast<to=6>(x)  f = Cast<to=1>(h)  y = Sub(x, f)", 9 * X, ["Sub"]),
    (GELU.format("x", "root2"), X, ["Gelu"]),
    (GATE.format("x", "root2") + "p = Mul(half, gate)  y = Mul(x, p)", X, ["Gelu"]),
    (TANH_GELU, X, ["Gelu"]),
    (GELU.format("x", "two"), X, ["Mul"]),
    (NORM.format("last", "eps"), X, ["LayerNormalization"]),
    (NORM.format("last_two", "eps"), X, ["LayerNormalization"]),
    (NORM.format("middle", "eps"), X, UNFUSED_NORM),
    (NORM.format("last", "zero"), np.ones((2, 4), np.float32), UNFUSED_NORM),
    (CENTRE.format("last") + "i = Reciprocal(r)  y = Mul(d, i)", X, ["LayerNormalization"]),
    (CENTRE.format("middle") + "y = Div(d, r)", X, ["ReduceMean", "Sub", "RMSNormalization"]),
    (RMS + "n = Div(x, r)  y = Mul(g, n)", X, ["RMSNormalization"]),
    (RMS + "i = Div(one, r)  n = Mul(i, x)  y = Mul(n, by_row)", X, ["RMSNormalization"]),
    (RMS + "i = Pow(t, minus_half)  n = Mul(x, i)  y = Add(n, b)", X, ["RMSNormalization", "Add"]),
    (MEAN_SQUARE.format("Mul(x, x)", "last", "eps4") + "y = Div(x, r)", X, UNFUSED_RMS),
    (MEAN_SQUARE.format("Mul(x, x)", "middle", "eps") + "y = Div(x, r)", X, UNFUSED_RMS),
    (LOG_SOFTMAX.format("middle"), X, ["LogSoftmax"]),
    (LOG_SOFTMAX.format("last_two"), X, ["ReduceMax", "Sub", "Exp", "ReduceSum", "Log", "Sub"]),
    ("m = MatMul(x, w)  a = Add(b, m) " + GELU.format("a", "root2"), X, ["MatMul"]),
    ("m = MatMul(x, w)  y = Clip(m, zero, one)", X, ["MatMul"]),
    ("m = Gemm<transB=1>(x, w, b)  y = LeakyRelu<alpha=0.3>(m)", X[0], ["Gemm"]),
    ("m = MatMul(x, w)  y = Add(m, by_row)", X, ["MatMul", "Add"]),
    ("m = MatMul(x, w)  r = Relu(m)  y = Add(r, b)", X, ["MatMul", "Add"]),
    ("m = MatMul(x, w)  r = Relu(m)  y = Add(r, m)", X, ["MatMul", "Add"]),
    (
        "m = MatMul(x, w)  n = MatMul(m, w)  y = Gemm<transB=1>(n, w)",
        X[0],
        2 * ["MatMul"] + ["Gemm"],
    ),
    (CONV + "a = Add(c, by_channel) " + BATCH_NORM.format("a") + "y = Relu(n)", IMAGE, ["Conv"]),
    ("m = MatMul(x, w)  a = Add(m, b)  s = Add(x, a)  y = Relu(s)", X, ["MatMul"]),
    ("m = Gemm(x, w, b)  y = Add(m, x)", X[0], ["Gemm"]),
    ("m = MatMul(x, w)  s = Softmax(x)  y = Add(m, s)", X, ["Softmax", "MatMul"]),
    ("s = Softmax(x)  m = MatMul(x, w)  y = Add(s, m)", X, ["Softmax", "MatMul"]),
    ("m = MatMul(x, w)  a = Add(m, x)  y = Add(a, x)", X, ["MatMul", "Add"]),
    ("m = MatMul(x, w)  r = Relu(m)  y = Add(r, x)", X, ["MatMul", "Add"]),
    ("m = MatMul(x, w)  y = Add(m, m)", X, ["MatMul", "Add"]),
    ("m = MatMul(x, w)  s = ReduceSum(x, last)  y = Add(m, s)", X, ["ReduceSum", "MatMul", "Add"]),
    (CONV + BATCH_NORM.format("c") + "a = Add(n, x)  y = Relu(a)", IMAGE, ["Conv"]),
    (CONV + "d = Conv<pads=[2, 2, 0, 0]>(x, k)  y = Add(c, d)", IMAGE, ["Conv", "Conv"]),
    (
        CONV + "a = Add(c, x) " + BATCH_NORM.format("a") + "y = Relu(n)",
        IMAGE,
        ["Conv", "BatchNormalization", "Relu"],
    ),
    (CONV + "y = Add(c, by_column)", IMAGE, ["Conv", "Add"]),
    (CONV + BATCH_NORM.format("c") + "y = Conv(n, k)", IMAGE, ["Conv", "Conv"]),
    (
        CONV + "r = Relu(c) " + BATCH_NORM.format("r") + "y = Add(n, x)",
        IMAGE,
        ["Conv", "BatchNormalization", "Add"],
    ),
]


class Fusion(GraphTest):
    def test_steps_and_results(self):
        for nodes, x, steps in FUSIONS:
            with self.subTest(nodes):
                self.assertEqual(self.check(nodes, {"x": x}, **CONSTANTS).steps(), steps)

    def test_nan_goes_where_it_would_unfused(self):
        for nodes, x, _ in FUSIONS:
            # The CPU provider's conversion of NaN to an integer is undefined.
            if "Cast" not in nodes:
                spoiled = x.copy()
                spoiled.flat[1] = np.nan
                with self.subTest(nodes):
                    self.check(nodes, {"x": spoiled}, **CONSTANTS)

    def test_a_masked_row_of_attention_is_zero(self):
        nodes = "s = Add(x, mask)  p = Softmax(s)  bad = IsNaN(p)  y = Where(bad, zero, p)"
        mask = np.array([[0, 0, 0, 0], [-np.inf] * 4, [0, -np.inf, 0, 0]], np.float32)
        for device in ("reference", "auto"):
            subject = self.check(nodes, {"x": X}, device=device, mask=mask, zero=0.0)
            self.assertEqual(subject.steps(), ["Add", "Softmax", "Where"])
            np.testing.assert_array_equal(subject.run({"x": X})[0][:, 1], 0)

    def test_an_inner_value_of_a_pattern_is_still_computed(self):
        self.check(NORM.format("last", "eps"), {"x": X}, outputs=("y", "d", "n"), **CONSTANTS)

    def test_a_broadcast_operand_is_computed_once(self):
        subject = self.check("e = Exp(v)  y = Add(x, e)", {"x": X, "v": normal(4)})
        self.assertEqual(subject.steps(), ["Exp", "Add"])

    def test_a_residual_that_turns_out_to_broadcast(self) -> None:
        """The model leaves all sizes open, so each of these runs the same plan."""
        tail = "a = Add(c, r)  y = LeakyRelu<alpha=0.3>(a)"
        layers = {
            "c = MatMul(x, w) ": [(2, 3, 4), (2, 1, 4), (1, 3, 4)],
            CONV: [(2, 4, 5, 5), (2, 4, 1, 1), (1, 4, 5, 1)],
            "c = Conv<pads=[2, 2], dilations=[2]>(x, k1) ": [(2, 4, 5), (1, 4, 1)],
        }
        for layer, shapes in layers.items():
            inputs = {"x": normal(*shapes[0]), "r": normal(*shapes[0])}
            subject = self.check(layer + tail, inputs, k1=normal(4, 4, 3), **CONSTANTS)
            self.assertEqual(len(subject.steps()), 1)
            for x, r in itertools.product(shapes, repeat=2):
                with self.subTest(layer, x=x, r=r):
                    self.assert_agrees(subject, {"x": normal(*x), "r": normal(*r)})

    def test_an_activation_keeps_its_attributes_after_a_residual_that_broadcasts(self) -> None:
        for activation in "Clip(a, minus_half, one)", 'Gelu<approximate="tanh">(a)', "Gelu(a)":
            with self.subTest(activation):
                nodes = f"m = MatMul(x, w)  a = Add(m, r)  y = {activation}"
                subject = self.check(nodes, {"x": X, "r": X[:1]}, opset=20, **CONSTANTS)
                self.assertEqual(subject.steps(), ["MatMul"])

    def test_a_residual_may_be_an_output_but_the_product_may_not(self) -> None:
        nodes = "m = MatMul(x, w)  s = Softmax(x)  y = Add(m, s)"
        for output, steps in ("s", 2), ("m", 3):
            subject = self.check(nodes, {"x": X}, outputs=["y", output], **CONSTANTS)
            self.assertEqual(len(subject.steps()), steps)

    def test_a_residual_in_f16_meets_the_whole_sums(self) -> None:
        """The product is 90,000, which is past the largest f16."""
        for layer, rank in ("MatMul", 2), ("Conv", 4):
            x, r = (np.full((2,) * rank, v, np.float16) for v in (300, -60000))
            w = np.diag(np.float16([300, 300])).reshape((2, 2, 1, 1)[:rank])
            nodes = f"c = {layer}(x, w)  y = Add(c, r)"
            subject = Subject(make_model(nodes, {"x": x, "r": r}, w=w))
            self.assertEqual(subject.steps(), [layer])
            for residual in r, r[:1]:
                (y,) = subject.run({"x": x, "r": residual})
                np.testing.assert_array_equal(y, np.full_like(x, 30000), strict=True)

    def test_chains_past_the_limits_of_an_expression(self):
        inputs = {f"x{k}": normal(3) for k in range(40)}
        sums = " ".join(f"s{k + 1} = Sum(s{k}, x{k}, x{39 - k})" for k in range(40))
        self.check(f"s0 = Neg(x0) {sums} y = Neg(s40)", inputs)
        shrinks = " ".join(f"s{k + 1} = Shrink<bias=1e-3, lambd=0.1>(s{k})" for k in range(90))
        self.check(f"s0 = Neg(x) {shrinks} y = Neg(s90)", {"x": X})

    def test_packed_layers_on_the_default_device(self):
        nodes = CONV + BATCH_NORM.format("c") + "r = Relu(n)  a = Add(r, x)  "
        nodes += "p = GlobalAveragePool(a)  f = Flatten(p)  y = Gemm(f, w, b)"
        self.check(nodes, {"x": IMAGE}, device="auto", **CONSTANTS)
