"""ONNX Runtime's fused norms and gelus, the fusion of an Add and a norm, and TopK."""

import numpy as np

from .support import GraphTest, Subject, ints, make_model, normal

SKIP = "com.microsoft.SkipLayerNormalization"
SKIP_RMS = "com.microsoft.SkipSimplifiedLayerNormalization"
EMBED = "com.microsoft.EmbedLayerNormalization"


def vectors(names, size=24, dtype=np.float32):
    return {name: normal(size, dtype=dtype) for name in names}


def ids(limit, *shape):
    return np.random.default_rng(limit).integers(0, limit, shape, np.int32)


class Norms(GraphTest):
    def test_simplified(self):
        for axis, shape in ((-1, (24,)), (1, (3, 24))):
            node = f"y = SimplifiedLayerNormalization<axis={axis}, epsilon=0.25>(x, g)"
            self.check(node, {"x": normal(2, 3, 24)}, g=normal(*shape))

    def test_skip(self):
        calls = [f"{SKIP}(x, r, g{rest})" for rest in ("", ", b", ", b, c", ', "", c')]
        calls += [f"{SKIP_RMS}<epsilon=0.5>(x, r, g{rest})" for rest in ("", ", c")]
        for call in calls:
            for dtype in (np.float32, np.float16):
                with self.subTest(call=call, dtype=dtype):
                    inputs = {name: normal(2, 3, 24, dtype=dtype) for name in "xr"}
                    constants = vectors("gbc", dtype=dtype)
                    self.check(f"y = {call}", inputs, **constants)
                    self.check(f'y, "", "", s = {call}', inputs, outputs="ys", **constants)

    def test_skip_shapes(self):
        for x, r in (((2, 3), (1, 3)), ((2, 3), (3,)), ((5,), (5,)), ((2, 0), (2, 0))):
            with self.subTest(x=x, r=r):
                inputs = {"x": normal(*x, 24), "r": normal(*r, 24)}
                self.check(f"y = {SKIP}(x, r, g, b)", inputs, **vectors("gb"))

    def test_a_sum_of_halves_does_not_overflow(self):
        x = np.linspace(40000, 60000, 24, dtype=np.float16).reshape(1, 1, 24)
        gain = np.ones(24, np.float16)
        subject = Subject(make_model(f"y = {SKIP_RMS}(x, x, g)", {"x": x}, g=gain))
        wide = x.astype(np.float64)
        np.testing.assert_allclose(subject.run({"x": x})[0], wide / np.sqrt((wide**2).mean()), 1e-3)

    def test_what_a_row_does_not_know_is_left(self):
        inputs = {"x": normal(2, 3, 24)}
        for nodes, reason in (
            ("y, s = SimplifiedLayerNormalization(x, g)", "its output 1, 's', is not supported"),
            ("y = SimplifiedLayerNormalization<novel=1>(x, g)", "attribute 'novel' is not"),
            (f"y, m = {SKIP}(x, x, g)", "it saves statistics for training"),
            ("y = com.microsoft.Trilu(x)", "com.microsoft.Trilu 'y': Clarion has no such operator"),
        ):
            with self.subTest(nodes):
                subject = self.check(nodes, inputs, may_split=True, **vectors("g"))
                self.assertIn(reason, subject.log)


class AddAndNorm(GraphTest):
    def steps(self, nodes, r=(2, 3, 24), dtype=np.float32, **details):
        inputs = {"x": normal(2, 3, 24, dtype=dtype), "r": normal(*r, dtype=dtype)}
        details = vectors("gb", dtype=dtype) | details
        return self.check(nodes, inputs, opset=23, dynamic=False, **details).steps()

    def test_fused(self):
        spelled = "q = Mul(s, s) v = ReduceMean(q, a) w = Add(v, e) d = Sqrt(w) n = Div(s, d)"
        for norm, step in (
            ("y = LayerNormalization<epsilon=0.5>(s, g, b)", "SkipLayerNormalization"),
            ("y = LayerNormalization<axis=2>(s, g)", "SkipLayerNormalization"),
            ("y = RMSNormalization(s, g)", "SkipSimplifiedLayerNormalization"),
            ("y = SimplifiedLayerNormalization(s, g)", "SkipSimplifiedLayerNormalization"),
            (f"{spelled} y = Mul(n, g)", "SkipSimplifiedLayerNormalization"),
        ):
            with self.subTest(norm):
                self.assertEqual(self.steps(f"s = Add(x, r) {norm}", a=ints(-1), e=0.25), [step])

    def test_the_sum_has_other_users(self):
        nodes = "s = Add(x, r) t = Softmax(s) n = RMSNormalization(s, g) y = Sum(t, n, s)"
        steps = self.steps(nodes, outputs="ys")
        self.assertEqual(steps, ["SkipSimplifiedLayerNormalization", "Softmax", "Sum"])

    def test_either_addend_may_turn_out_to_broadcast(self):
        small, large = normal(1, 24), normal(3, 24)
        nodes = "a = Reshape(x, w) b = Reshape(r, w) s = Add(a, b) y = RMSNormalization(s, g)"
        model = make_model(nodes, {"x": small, "r": large}, 23, "ys", w=ints(-1, 24), g=normal(24))
        subject = Subject(model)
        self.assertIn("SkipSimplifiedLayerNormalization", subject.steps())
        self.assert_agrees(subject, {"x": small, "r": large})
        self.assert_agrees(subject, {"x": large, "r": small})

    def test_not_fused(self):
        for norm, details in (
            ("y = LayerNormalization<axis=1>(s, g)", {"g": normal(3, 24)}),
            ("y = LayerNormalization(s, g)", {"g": normal(1)}),
            ("y, m = LayerNormalization(s, g)", {"outputs": "ym"}),
            ("y = LayerNormalization(s, g)", {"r": (3, 1)}),
            ("y = LayerNormalization(s, g)", {"dtype": np.float16}),  # Add widens as it reads.
        ):
            with self.subTest(norm=norm, details=list(details)):
                steps = self.steps(f"s = Add(x, r) {norm}", **details)
                self.assertEqual(steps, ["Add", "LayerNormalization"])

    def test_a_layer_takes_the_add_first(self):
        nodes = "h = MatMul(x, w) s = Add(h, r) y = RMSNormalization(s, g)"
        self.assertEqual(self.steps(nodes, w=normal(24, 24)), ["MatMul", "RMSNormalization"])


class TopK(GraphTest):
    def test_ties_and_dtypes(self):
        for dtype in (np.float32, np.float16, np.int64):
            for attributes in ("<axis=0>", "<largest=0>"):
                with self.subTest(dtype=dtype, attributes=attributes):
                    inputs = {"x": ids(5, 9, 30).astype(dtype), "k": ints(7)}
                    self.check(f"y, i = TopK{attributes}(x, k)", inputs, outputs="yi")

    def test_nan_is_not_among_the_smallest(self):
        x = np.float32([1, np.nan, 3, -1, np.nan, 0, -0.0, np.inf])
        subject = Subject(make_model("y, i = TopK<largest=0>(x, k)", {"x": x}, 18, "i", k=ints(7)))
        np.testing.assert_array_equal(subject.run({"x": x})[0], x.argsort(kind="stable")[:7])

    def test_k_as_an_attribute(self):
        self.check("y, i = TopK<k=3>(x)", {"x": normal(2, 70)}, opset=9, outputs="i")

    def test_too_many(self):
        inputs = {"x": normal(4), "k": ints(5)}
        with self.assertRaisesRegex(Exception, "k is 5, but must be from 0 to 4"):
            Subject(make_model("y, i = TopK(x, k)", inputs)).run(inputs)


class Embeddings(GraphTest):
    def tables(self, dtype=np.float32):
        rows = {"w": 11, "p": 7, "s": 2}
        tables = {name: normal(count, 24, dtype=dtype) for name, count in rows.items()}
        return tables | vectors("gb", dtype=dtype)

    def test_forms(self):
        given = {"i": ids(11, 3, 5), "j": ids(2, 3, 5), "m": ids(3, 3, 5)}
        given |= {"k": ids(7, 3, 5), "l": ids(7, 1, 5)}
        for arguments in (
            'i, "", w, p, "", g, b',
            "i, j, w, p, s, g, b, m",
            "i, j, w, p, s, g, b, m, k",
            'i, "", w, p, "", g, b, "", l',
        ):
            inputs = {name: x for name, x in given.items() if name in arguments}
            for dtype in (np.float32, np.float16):
                with self.subTest(arguments=arguments, dtype=dtype):
                    node = f"y, n, e = {EMBED}({arguments})"
                    self.check(node, inputs, outputs="yne", **self.tables(dtype))

    def test_refusals(self):
        node = f'y, n = {EMBED}(i, "", w, p, "", g, b)'
        subject = Subject(make_model(node, {"i": ids(11, 1, 5)}, **self.tables()))
        with self.assertRaisesRegex(Exception, "8 tokens, but only 7 positions"):
            subject.run({"i": ids(11, 1, 8)})
        with self.assertRaisesRegex(Exception, "index.* 11"):
            subject.run({"i": np.full((1, 2), 11, np.int32)})


class Gelus(GraphTest):
    FUSED = (
        "Gelu(h)",
        "BiasGelu(h, b)",
        "FastGelu(h)",
        "FastGelu(h, b)",
        "QuickGelu<alpha=1.0>(h)",
    )

    def test_alone(self):
        for call in (*self.FUSED, "QuickGelu(h)"):
            for dtype in (np.float32, np.float16):
                with self.subTest(call=call, dtype=dtype):
                    inputs = {"h": 3 * normal(2, 3, 24, dtype=dtype)}
                    self.check(f"y = com.microsoft.{call}", inputs, **vectors("b", dtype=dtype))

    def test_as_epilogues(self):
        for call in self.FUSED:
            with self.subTest(call):
                nodes = f"h = MatMul(x, w) y = com.microsoft.{call}"
                subject = self.check(nodes, {"x": normal(3, 8)}, w=normal(8, 24), **vectors("b"))
                self.assertEqual(subject.steps(), ["MatMul"])

    def test_a_layer_keeps_its_own_bias(self):
        nodes = "h = Gemm(x, w, c) y = com.microsoft.BiasGelu(h, b)"
        subject = self.check(nodes, {"x": normal(3, 8)}, w=normal(8, 24), **vectors("bc"))
        self.assertEqual(subject.steps(), ["Gemm", "BiasGelu"])
