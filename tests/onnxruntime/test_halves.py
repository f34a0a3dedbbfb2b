"""Graphs in f16 and bf16 give what they give in f32, rounded once at the end."""

import ml_dtypes
import numpy as np

from tools.provider.session import cpu_session

from .support import GraphTest, Subject, ints, make_model, normal, plain_options

ROW = np.float32([[400, 1, -20, 30]])
IMAGE = np.float32([[[[400, 1]], [[-20, 300]]]])
LARGE = np.float32([[40960, 49152], [57344, 32768]])
CONSTANTS = {
    "zero": 0.0,
    "two": 2.0,
    "two1": np.float32([2]),
    "eps": 2.0**-17,
    "eps1": np.float32([2.0**-17]),
    "tiny": 2.0**-14,
    "mask": np.float32([-65504, -65504]),
    "ones": np.ones(2, np.float32),
    "zeros": np.zeros(2, np.float32),
    "huge": np.float32([49152, 49152]),
    "huge1": np.float32([49152]),
    "w": np.float32([[256, 1], [512, -3]]),
    "k": np.float32([256, 512, 1, -3]).reshape(2, 2, 1, 1),
    "first": ints(0),
    "channel": ints(1),
    "last": ints(-1),
    "around": ints(0, 1, 0, 1),
    "axis": np.int64(1),
}

RMS = "q = Pow(x, two)  v = ReduceMean(q, {0})  t = Add(v, eps)  r = Sqrt(t)  y = Div(x, r)"
NORM = """m = ReduceMean(x, {0})  d = Sub(x, m)  q = Pow(d, {1})  v = ReduceMean(q, {0})
          t = Add(v, {2})  r = Sqrt(t) """
# Before it, `b` is past f16's range.
SHRUNK = " y = Mul(b, tiny)"

# Nodes, and x.
CASES = [
    (RMS.format("last"), ROW),
    (RMS.format("channel"), IMAGE),
    (NORM.format("last", "two1", "eps1") + "y = Div(d, r)", ROW),
    (NORM.format("last", "two", "eps") + "i = Reciprocal(r)  y = Mul(d, i)", ROW),
    (NORM.format("channel", "two", "eps") + "y = Div(d, r)", 2 * IMAGE),
    ("s = Add(x, mask)  y = Softmax(s)", np.float32([-32, -32])),
    ("s = Add(x, mask)  y = LogSoftmax(s)", np.float32([-32, -33])),
    ("q = Mul(x, x)  c = Clip(q, eps)  y = Sqrt(c)", ROW),
    ("q = Mul(x, x)  y = Sqrt(q)", ROW / 2**22),
    ("q = Mul(x, x)  m = Max(q, x)  r = Relu(m)  t = Transpose(r)  y = Sqrt(t)", ROW),
    ("q = Mul(x, x)  c = Concat<axis=0>(x, q)  b = Gather(c, last)" + SHRUNK, ROW),
    ("q = Mul(x, x)  c = CastLike(q, x)  y = Sqrt(c)", ROW),
    ("s = ReduceSum(x)  b = Max(x, s)" + SHRUNK, LARGE),
    ("s = ReduceSum<keepdims=0>(x)  b = Pad(x, around, s)" + SHRUNK, LARGE),
    ("s = ReduceSum<keepdims=0>(x)  c = Greater(x, huge)  b = Where(c, x, s)" + SHRUNK, LARGE),
    ("q = Mul(x, x)  i = ArgMax<axis=1>(q)  y = Gather<axis=1>(x, i)", LARGE),
    ("b = CumSum(x, axis)" + SHRUNK, LARGE),
    ("b = MatMul(x, x)  y = Sqrt(b)", LARGE / 64),
    ("b = MatMul(x, w)" + SHRUNK, LARGE),
    ("b = MatMul(w, x)" + SHRUNK, LARGE),
    ("b = Gemm(x, w, huge)" + SHRUNK, LARGE),
    ("b = Gemm<alpha=0.5>(x, w, huge)" + SHRUNK, LARGE),
    ("b = Conv(x, k, huge)" + SHRUNK, IMAGE),
    ("b = Conv(x, x)" + SHRUNK, IMAGE),
    ("q = Mul(x, x)  p = AveragePool<kernel_shape=[1, 2]>(q)  y = Sqrt(p)", IMAGE),
    ("q = Mul(x, x)  p = MaxPool<kernel_shape=[1, 2]>(q)  y = Sqrt(p)", IMAGE),
    ("b = LayerNormalization(x, huge, huge)" + SHRUNK, LARGE),
    ("q = Mul(x, x)  y = LayerNormalization(q, ones)", LARGE),
    # A scale that broadcasts is applied after the norm, whose result is below f16's range.
    ("y = LayerNormalization(x, huge1)", np.float32([[-40960, 40960, 2**-10]])),
    (RMS.format("last").replace("y =", "n =") + "  y = Mul(n, huge1)", np.float32([40960, 2**-11])),
    ("b = InstanceNormalization(x, huge, ones)" + SHRUNK, np.float32([[[0, 0, 0, 9]] * 2])),
    ("b = BatchNormalization(x, ones, zeros, zeros, zeros)" + SHRUNK, IMAGE),
    # The folded weight is 256 / sqrt(1e-5).
    (
        "c = Conv(x, k)  y = BatchNormalization(c, ones, zeros, zeros, zeros)",
        np.float32([[[[0, 2**-10]], [[0, 0]]]]),
    ),
]


def rounded(x, dtype):
    with np.errstate(over="ignore"):
        return np.asarray(x).astype(dtype) if np.asarray(x).dtype.kind == "f" else x


def half_subject(nodes, inputs, outputs=("y",), **settings):
    constants = {name: rounded(x, np.float16) for name, x in CONSTANTS.items()}
    return Subject(make_model(nodes, inputs, outputs=outputs, **constants), **settings)


class Halves(GraphTest):
    def assert_as_in_f32(self, nodes, x, outputs=("y",), **settings):
        x = rounded(x, np.float16)
        wide = {"x": x.astype(np.float32)}
        model = make_model(nodes, wide, outputs=outputs, **CONSTANTS)
        answers = cpu_session(model, plain_options()).run(None, wide)
        results = half_subject(nodes, {"x": x}, outputs, **settings).run({"x": x})
        for result, answer in zip(results, answers, strict=True):
            np.testing.assert_allclose(result, rounded(answer, np.float16), 2**-10, strict=True)

    def test_nothing_overflows_between_nodes(self):
        for nodes, x in CASES:
            with self.subTest(nodes):
                self.assert_as_in_f32(nodes, x)

    def test_on_the_default_device(self):
        for nodes, x in (CASES[0], CASES[5], CASES[-1]):
            with self.subTest(nodes):
                self.assert_as_in_f32(nodes, x, device="auto")

    def test_an_output_is_rounded_only_as_it_leaves(self):
        self.assert_as_in_f32("q = Mul(x, x)  y = Sqrt(q)", ROW, outputs=("q", "y"))

    def test_a_clipped_output_is_finite_though_a_node_uses_it(self):
        nodes = "l = Log(x)  c = Clip(l)  y = Mul(c, tiny)"
        inputs = {"x": np.float16([0, np.inf])}
        c, y = half_subject(nodes, inputs, ("c", "y")).run(inputs)
        np.testing.assert_array_equal(c, [-65504, 65504])
        np.testing.assert_array_equal(y, [-65504 / 2**14, 65504 / 2**14])

    def test_bf16_keeps_its_digits_between_nodes(self):
        nodes = "h = Cast<to=16>(x)  s = Add(h, big)  d = Sub(s, big)  y = Cast<to=1>(d)"
        inputs = {"x": np.float32([1.5])}
        model = make_model(nodes, inputs, big=np.array(1024, ml_dtypes.bfloat16))
        np.testing.assert_array_equal(Subject(model).run(inputs)[0], [1.5])

    def test_a_narrowing_cast_rounds(self):
        nodes = "h = Cast<to=10>(x)  s = Add(h, zero)  y = Cast<to=1>(s)"
        inputs = {"x": np.float32([0.1, 1e5])}
        result = half_subject(nodes, inputs).run(inputs)[0]
        np.testing.assert_array_equal(result, [np.float16(0.1), np.inf])

    def test_probabilities_are_not_rounded(self):
        nodes = "p = Softmax(x)  bad = IsNaN(p)  q = Where(bad, zero, p)  y = MatMul(q, v)"
        # As an f16, each probability would be a subnormal that is 0.1% too large.
        inputs = {"x": np.zeros((1, 100_000), np.float16), "v": np.ones((100_000, 1), np.float16)}
        result = half_subject(nodes, inputs).run(inputs)[0]
        np.testing.assert_array_equal(result, np.float16([[1]]), strict=True)

    def test_a_step_sees_its_own_rows_of_a_cache_as_the_next_will(self):
        nodes = "new = Add(x, tiny)  cache = Concat<axis=0>(past, new)  y = Sub(cache, x)"
        inputs = {"x": np.float16([1]), "past": np.float16([3])}
        cache, y = half_subject(nodes, inputs, ("cache", "y")).run(inputs)
        np.testing.assert_array_equal(cache, np.float16([3, 1]), strict=True)
        np.testing.assert_array_equal(y, np.float16([2, 0]), strict=True)

    def test_the_longest_formula_fills_a_chain(self):
        powers = " ".join(f"p{k + 1} = Pow(p{k}, axis)" for k in range(30))
        inputs = {"x": np.float16([-3])}
        subject = half_subject(f"p0 = Neg(x) {powers} y = Neg(p30)", inputs, activations="half")
        np.testing.assert_array_equal(subject.run(inputs)[0], [-3])


class HalfActivations(GraphTest):
    def test_each_result_is_rounded(self):
        inputs = {"x": rounded(ROW, np.float16)}
        subject = half_subject("q = Mul(x, x)  y = Sqrt(q)", inputs, activations="half")
        np.testing.assert_array_equal(subject.run(inputs)[0], [[np.inf, 1, 20, 30]])

    def test_agreement(self):
        nodes = "c = Conv(x, k)  n = InstanceNormalization(c, ones, zeros)  y = Softmax(n)"
        inputs = {"x": normal(1, 2, 3, 4, dtype=np.float16)}
        self.assert_agrees(half_subject(nodes, inputs, activations="half"), inputs)

    def test_another_value_is_refused(self):
        with self.assertRaisesRegex(Exception, "activations.*'f8'.*f32.*half"):
            half_subject("y = Neg(x)", {"x": np.float16([1])}, activations="f8")
