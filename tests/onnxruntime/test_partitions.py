"""Which nodes the provider claims, and how it groups them. Det stands for any foreign operator."""

import re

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

    def load(self, nodes, inputs, may_split=True, dynamic=False, **details):
        model = make_model(nodes, inputs, dynamic=dynamic, **details)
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

    def test_nodes_that_are_fused_cost_no_launch(self):
        """Six layers of a small transformer's size, with their activations spelled out."""
        layer = """p{0} = MatMul(h{0}, w)  a{0} = Add(p{0}, b)  s{0} = Div(a{0}, b)
            e{0} = Erf(s{0})  f{0} = Add(e{0}, b)  g{0} = Mul(f{0}, a{0})  h{1} = Mul(g{0}, b) """
        nodes = "".join(layer.format(k, k + 1) for k in range(6)) + "d = Det(s)  y = Add(h6, d)"
        inputs = {"h0": normal(32, 768), "s": normal(3, 3)}
        subject = self.load(nodes, inputs, w=normal(768, 768), b=normal(768))
        self.assertEqual(subject.partitions(), 1)

    def test_a_long_partition_pays_for_its_first_launches_only(self):
        nodes = "".join(f"h{k + 1} = Softmax(h{k})  " for k in range(300)) + "y = Det(h300)"
        log = self.load(nodes, {"h0": X["x"]}).log
        self.assertRegex(log, "of 300 nodes, .* cost 600 us")

    def test_large_transfers_outweigh_one_pass(self):
        inputs = {"x": normal(2048, 2048), "s": normal(3, 3)}
        subject = self.load("d = Det(s)  y = Add(x, d)", inputs)
        self.assertEqual(subject.partitions(), 0)

    def estimates(self, layer, x, gates, directions=1, **details):
        """The saving and the cost of a recurrent layer that is 128 wide, and is left."""
        nodes = f"h = {layer}hidden_size=128>(x, w, r)  d = Det(s)  y = Add(h, d)"
        w, r = (normal(directions, gates * 128, 128) for _ in range(2))
        subject = self.load(nodes, {"x": normal(*x, 128), "s": normal(3, 3)}, w=w, r=r, **details)
        self.assertEqual(subject.partitions(), 0)
        return map(int, re.search(r"save about (\d+) us and cost (\d+)", subject.log).groups())

    def test_a_recurrent_layer_pays_for_each_step(self):
        both = 'direction="bidirectional", '
        for layer, gates, batch, launches in (
            ("LSTM<", 4, 1, 2),
            (f"LSTM<{both}", 4, 1, 2),
            (f"LSTM<{both}", 4, 2, 3),
            ("GRU<", 3, 1, 4),
            ("GRU<linear_before_reset=1, ", 3, 1, 2),
        ):
            with self.subTest(layer, batch=batch):
                directions = 1 + (both in layer)
                saving, cost = self.estimates(layer, (300, batch), gates, directions)
                flops = 300 * batch * directions * gates * 2 * 128 * 256
                self.assertAlmostEqual(saving, 0.1 * flops / 100e3, delta=10)
                self.assertAlmostEqual(cost, 300 * launches * 5 + 200, delta=100)

    def test_an_open_number_of_steps_is_no_batch(self):
        _, cost = self.estimates("LSTM<", (1, 1), 4, dynamic=True)
        self.assertAlmostEqual(cost, 32 * 2 * 5 + 110, delta=10)

    def test_a_wide_recurrent_layer_is_kept(self):
        nodes = "h = RNN<hidden_size=2048>(x, w, r)  d = Det(s)  y = Add(h, d)"
        inputs = {"x": normal(4, 64, 8), "s": normal(3, 3)}
        subject = self.load(nodes, inputs, w=normal(1, 2048, 8), r=normal(1, 2048, 2048))
        self.assertEqual(subject.partitions(), 1)

    def test_a_product_with_a_vector_is_one_pass(self):
        inputs = {"x": normal(2048, 1024), "v": normal(1024), "s": normal(3, 3)}
        subject = self.load("a = MatMul(x, v)  d = Det(s)  y = Add(a, d)", inputs)
        self.assertEqual(subject.partitions(), 0)

    def test_forms_that_the_cpu_provider_refuses_are_kept(self):
        for node, x, weights in (
            ("LRN<size=2>(x)", normal(1, 3, 2, 2), {}),
            ("LRN<size=3>(x)", normal(1, 3, 2), {}),
            ("RNN<hidden_size=2, layout=1>(x, w, w)", normal(1, 3, 2), {"w": normal(1, 2, 2)}),
            ("RNN(x, w, w)", normal(1, 3, 2), {"w": normal(1, 2, 2)}),
        ):
            with self.subTest(node):
                inputs = {"x": x, "s": normal(3, 3)}
                subject = self.load(f"a = {node}  d = Det(s)  y = Add(a, d)", inputs, **weights)
                self.assertEqual(subject.partitions(), 1)
                subject.run(inputs)

    def test_a_conversion_that_is_too_new_for_the_cpu_provider_is_kept(self):
        nodes = "d = Det(x)  y = QuantizeLinear(d, scale)"
        inputs = {"x": np.eye(2, dtype=np.float32)}
        self.assertEqual(self.load(nodes, inputs, opset=28, scale=0.25).run(inputs), [4])

    def test_draws_and_scatters_that_the_cpu_provider_gets_wrong_are_kept(self):
        for node, x, opset, answer in (
            ("Bernoulli(x)", np.float32([0, 1]), 18, [0, 1]),
            ("RandomUniform<shape=[2], low=3.0, high=3.0>()", np.float32([0]), 22, [3, 3]),
            ('ScatterElements<reduction="mean">(x, i, x)', np.float32([2, 4]), 18, [3, 3]),
            ('ScatterElements<reduction="add">(x, i, x)', np.float16([2, 4]), 18, [6, 6]),
            ('ScatterElements<reduction="max">(x, i, x)', np.bool_([0, 1]), 18, [1, 1]),
        ):
            with self.subTest(node):
                inputs = {"x": x, "i": np.int64([1, 0]), "s": normal(3, 3)}
                subject = self.load(f"y = {node}  d = Det(s)", inputs, opset=opset, outputs="yd")
                np.testing.assert_array_equal(subject.run(inputs)[0], answer)

    def test_a_whole_model_is_always_claimed(self):
        for may_split in (True, False):
            self.assertEqual(self.load("y = Relu(x)", X, may_split).partitions(), 1)

    def test_what_the_cpu_provider_lacks_is_kept(self):
        nodes = "d = Det(x)  b = Cast<to=16>(d)  s = Sin(b)  y = Cast<to=1>(s)"
        subject = self.load(nodes, X, opset=22)
        self.assertEqual(subject.partitions(), 1)
        expected = np.sin(np.linalg.det(X["x"]))
        np.testing.assert_allclose(subject.run(X)[0], expected, atol=0.05)
