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
    ("y = Conv(x, x)", normal(1, 1, 2, 2, 2), {}, "Conv 'y': it is not known to have one or two"),
    ("y, i = MaxPool<kernel_shape=[2]>(x)", normal(1, 1, 4), {}, "MaxPool 'y': it gives indices"),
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
