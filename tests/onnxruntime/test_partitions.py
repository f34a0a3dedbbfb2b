"""Which nodes the provider claims, and how it groups them. Det stands for any foreign operator."""

import numpy as np

from .support import CLAIMS_SUBGRAPHS, GraphTest, Subject, make_model, normal

X = {"x": normal(3, 3)}

# Nodes, and the fewest partitions that they allow.
GROUPINGS = [
    ("y = Det(x)", 0),
    ("a = Relu(x)  y = Det(a)", 1),
    ("a = Relu(x)  d = Det(x)  y = Add(a, d)", 1),
    ("a = Relu(x)  d = Det(a)  y = Add(a, d)", 2),
    ("a = Neg(x)  d = Det(a)  b = Abs(x)  e = Det(b)  c = Mul(a, e)  y = Add(c, d)", 2),
    ("a = Neg(x)  d = Det(a)  b = Add(a, d)  e = Det(b)  c = Exp(x)  y = Add(c, e)", 3),
]

# Nodes, x, the arguments of make_model(), and what the log says.
LEFT = [
    ("y = Det(x)", X["x"], {}, "Det 'y': Clarion has no such operator"),
    ("y = Add(x, x)", np.ones(2, np.uint32), {}, "Add 'y': 'x' is no tensor of a dtype"),
    ("y = Clip<min=0.0>(x)", X["x"], {"opset": 10}, "Clip 'y': its definition of opset 6"),
    ("y = Conv(x, x)", normal(1, 1, 2, 2, 2, 2), {}, "Conv 'y': it is not known to have one, two"),
    (
        "y, i = MaxPool<kernel_shape=[300], pads=[299, 0]>(x)",
        normal(1, 1, 4),
        {},
        "MaxPool 'y': it gives indices, and its padding is above 256",
    ),
]


class Partitions(GraphTest):
    def test_groupings(self):
        for nodes, count in GROUPINGS:
            with self.subTest(nodes):
                subject = self.check(nodes, X, may_split=True)
                self.assertEqual(subject.partitions(), count)
                self.assertEqual(bool(subject.steps()), count > 0)

    def test_the_log_says_why(self):
        for nodes, x, details, reason in LEFT:
            with self.subTest(nodes):
                subject = self.check(nodes, {"x": x}, may_split=True, **details)
                self.assertIn(f"Clarion leaves {reason}", subject.log)

    def test_without_fallback_a_split_is_an_error(self):
        with self.assertRaisesRegex(Exception, "fallback to CPU EP"):
            Subject(make_model("y = Det(x)", X))

    def test_both_providers_use_one_initializer(self):
        self.check("a = MatMul(x, w)  d = Det(w)  y = Mul(a, d)", X, may_split=True, w=normal(3, 3))

    def test_an_inner_value_is_an_output_too(self):
        self.check("a = Neg(x)  y = Exp(a)", X, outputs=("y", "a"))

    def test_subgraphs_capture_values(self):
        nodes = """
            a = Neg(x)
            b = If(c) <then_branch = t () => (p) { p = MatMul(a, w) },
                       else_branch = e () => (q) { q = Add(a, w) }>
            y = Mul(a, b)
        """
        inputs = X | {"c": np.array(True)}
        subject = self.check(nodes, inputs, may_split=True, w=normal(3, 3))
        self.assert_agrees(subject, inputs | {"c": np.array(False)})
        branches = ["Add", "MatMul"] if CLAIMS_SUBGRAPHS else []
        self.assertEqual(sorted(subject.steps()), [*branches, "Mul", "Neg"])


class Payoff(GraphTest):
    """The reference device is a CPU, so only much work pays for a partition."""

    def load(self, nodes, inputs, may_split=True, **details):
        model = make_model(nodes, inputs, dynamic=False, **details)
        return Subject(model, may_split=may_split, partitions="auto")

    def test_little_work_is_left_and_the_log_says_so(self):
        subject = self.load("a = Relu(x)  d = Det(a)  y = Add(a, d)", X)
        self.assertEqual(subject.partitions(), 0)
        self.assertRegex(subject.log, r"leaves Relu 'a': its partition.* save .* cost 10\d us")
        self.assert_agrees(subject, X)

    def test_each_partition_is_weighed_by_itself(self):
        nodes = "a = MatMul(x, w)  d = Det(a)  y = Neg(d)"
        subject = self.load(nodes, {"x": normal(1024, 2048)}, w=normal(2048, 1024))
        self.assertEqual(subject.partitions(), 1)
        self.assertEqual(subject.steps(), ["MatMul"])

    def test_large_transfers_outweigh_one_pass(self):
        inputs = {"x": normal(2048, 2048), "s": normal(3, 3)}
        subject = self.load("d = Det(s)  y = Add(x, d)", inputs)
        self.assertEqual(subject.partitions(), 0)

    def test_a_whole_model_is_always_claimed(self):
        for may_split in (True, False):
            self.assertEqual(self.load("y = Relu(x)", X, may_split).partitions(), 1)

    def test_what_the_cpu_provider_lacks_is_kept(self):
        nodes = "d = Det(x)  b = Cast<to=16>(d)  s = Sin(b)  y = Cast<to=1>(s)"
        subject = self.load(nodes, X, opset=22)
        self.assertEqual(subject.partitions(), 1)
        expected = np.sin(np.linalg.det(X["x"]))
        np.testing.assert_allclose(subject.run(X)[0], expected, atol=0.05)
