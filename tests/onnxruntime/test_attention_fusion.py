"""Attention and rotary embedding as exporters spell them out, and graphs that only look so."""

import itertools

import numpy as np

from .support import GraphTest, Subject, ints, make_model, normal

LOWEST = float(np.finfo(np.float32).min)
CONSTANTS = {
    "zero": 0.0,
    "one": 1.0,
    "scale": 0.6,
    "cap": 1.5,
    "lowest": LOWEST,
    "minus_infinity": -np.inf,
    "mild": -3.0,
    "by_key": normal(5),
    "nought": np.int64(0),
    "unit": np.int64(1),
    "two": np.int64(2),
    "parts": ints(2, 3),
    "swapped": ints(1, 0, 2),
    "end": ints(2**63 - 1),
    "minus_ones": ints(-1, -1, -1, -1, -1),
    "ones": ints(1, 1, 1, 1, 1),
    "rates": normal(2),
    **{f"i{k}": ints(k) for k in range(9)},
    "last": ints(-1),
}
FUSED = "FusedAttention"


def heads(q=(2, 4, 3, 4), k=(2, 4, 5, 4), v=(2, 4, 5, 6), mask=(2, 1, 3, 5)):
    seen = normal(*mask) > -0.5
    seen[..., :1] = True
    return {"q": normal(*q), "k": normal(*k), "v": normal(*v), "bias": normal(*mask), "seen": seen}


SWAP = "kt = Transpose<perm=[0, 1, 3, 2]>(k) "
PRODUCT = SWAP + "qk = MatMul(q, kt) "
WEIGH = " p = Softmax(s)  y = MatMul(p, v)"
GUARD = " p = Softmax(s)  bad = IsNaN(p)  w = Where(bad, {}, p)  y = MatMul(w, v)"
BIASED = PRODUCT + "t = Mul(qk, scale)  s = Add(t, bias)"
SCALE_OF_HEADS = """sizes = Shape(q)  d = Slice(sizes, last, end)  f = Cast<to=1>(d)  r = Sqrt(f)
                    s = Div(qk, r)"""
SWAP_IN_3D = """z = Shape(k)  b = Slice(z, i0, i2)  l = Slice(z, i2, i3)  d = Slice(z, i3, end)
    flat = Concat<axis=0>(last, l, d)  back = Concat<axis=0>(b, d, l)  m = Reshape(k, flat)
    t = Transpose<perm=[0, 2, 1]>(m)  kt = Reshape(t, back)  s = MatMul(q, kt)"""

SPELLINGS = [
    PRODUCT + "s = Identity(qk)" + WEIGH,
    BIASED + WEIGH,
    PRODUCT + "t = Div(qk, scale)  s = Add(bias, t)" + WEIGH,
    SWAP + "a = Mul(q, scale)  b = Mul(scale, kt)  s = MatMul(a, b)" + WEIGH,
    "b = Div(k, cap)  kt = Transpose<perm=[0, 1, 3, 2]>(b)  s = MatMul(q, kt)" + WEIGH,
    PRODUCT + "t = Div(qk, cap)  u = Tanh(t)  c = Mul(u, cap)  s = Add(c, bias)" + WEIGH,
    PRODUCT + "s = Where(seen, qk, minus_infinity)" + WEIGH,
    PRODUCT + "hidden = Not(seen)  s = Where(hidden, lowest, qk)" + WEIGH,
    PRODUCT + "t = Where(seen, qk, lowest)  s = Add(t, bias)" + WEIGH,
    BIASED + " c = Cast<to=1>(s)  p = Softmax<axis=3>(c)  w = Cast<to=1>(p)  y = MatMul(w, v)",
    SWAP_IN_3D + WEIGH,
    BIASED + GUARD.format("zero"),
]
NEAR_MISSES = [
    BIASED + " p = Softmax<axis=2>(s)  y = MatMul(p, v)",
    BIASED + GUARD.format("one"),
    PRODUCT + "t = Add(qk, bias)  s = Mul(t, scale)" + WEIGH,
    PRODUCT + "s = Mul(qk, by_key)" + WEIGH,
    PRODUCT + "s = Mul(qk, zero)" + WEIGH,
    PRODUCT + "s = Div(scale, qk)" + WEIGH,
    PRODUCT + "s = Where(seen, qk, mild)" + WEIGH,
    PRODUCT + "t = Cast<to=6>(qk)  s = Cast<to=1>(t)" + WEIGH,
    PRODUCT + "s = Add(qk, qk)" + WEIGH,
]


class Scores(GraphTest):
    def test_spellings(self):
        for nodes in SPELLINGS:
            with self.subTest(nodes):
                steps = self.check(nodes, heads(), **CONSTANTS).steps()
                self.assertEqual([step for step in steps if step != "Not"], [FUSED])

    def test_other_dtypes(self):
        def convert(arrays, dtype):
            arrays = {name: np.asarray(x) for name, x in arrays.items()}
            return {
                name: x.astype(dtype) if x.dtype.kind == "f" else x for name, x in arrays.items()
            }

        finite = {name: x for name, x in CONSTANTS.items() if name != "lowest"}
        hiding = PRODUCT + "t = Where(seen, qk, minus_infinity)  s = Add(t, bias)" + WEIGH
        widening = " c = Cast<to=1>(s)  p = Softmax(c)  w = Cast<to=10>(p)  y = MatMul(w, v)"
        for dtype, nodes in ("f8", hiding), ("f2", hiding), ("f2", BIASED + widening):
            with self.subTest(nodes, dtype=dtype):
                subject = self.check(nodes, convert(heads(), dtype), **convert(finite, dtype))
                self.assertEqual(subject.steps(), [FUSED])

    def test_two_dtypes_under_one_condition(self):
        nodes = """{0}k = Transpose<perm=[0, 1, 3, 2]>({0})  {0}t = MatMul({0}, {0}k)
            {0}s = Where(seen, {0}t, {0}_fill)  {0}p = Softmax({0}s)  {1} = MatMul({0}p, {0}) """
        inputs = {"a": normal(1, 2, 3, 4, dtype="f8"), "b": normal(1, 2, 3, 4)}
        inputs["seen"] = np.tri(3, dtype=bool)
        for first, second in "ab", "ba":
            both = nodes.format(first, "y") + nodes.format(second, "z")
            self.check(both, inputs, outputs="yz", a_fill=np.float64(LOWEST), b_fill=LOWEST)

    def test_near_misses(self):
        for nodes in NEAR_MISSES:
            with self.subTest(nodes):
                self.assertNotIn(FUSED, self.check(nodes, heads(), **CONSTANTS).steps())

    def test_only_a_dropout_that_never_trains_is_skipped(self):
        nodes = BIASED + " p = Softmax(s)  w = Dropout<seed=1>(p, ratio, trains)  y = MatMul(w, v)"
        inputs, constants = heads(), CONSTANTS | {"ratio": 0.999999}
        self.assertEqual(self.check(nodes, inputs, trains=False, **constants).steps(), [FUSED])
        model = make_model(nodes, inputs, trains=True, **constants)
        self.assertFalse(Subject(model).run(inputs)[0].any())

    def test_operands_from_a_node_without_inputs(self):
        for nodes in (
            "p = RandomUniform<shape=[3, 5], low=1.0, high=1.0>()  y = MatMul(p, v)",
            PRODUCT + "r = RandomUniform<shape=[1], low=2.0, high=2.0>()  s = Mul(qk, r)" + WEIGH,
        ):
            with self.subTest(nodes):
                self.assertNotIn(FUSED, self.check(nodes, heads()).steps())

    def test_weights_that_are_an_output_are_not_computed_twice(self):
        subject = self.check(BIASED + WEIGH, heads(), outputs=("y", "p"), **CONSTANTS)
        self.assertNotIn(FUSED, subject.steps())

    def test_a_scale_from_the_size_of_a_head_must_be_known(self):
        inputs, nodes = heads(), PRODUCT + SCALE_OF_HEADS + WEIGH
        self.assertNotIn(FUSED, self.check(nodes, inputs, **CONSTANTS).steps())
        inputs["x"] = inputs.pop("q")
        subject = self.check(
            "q = Reshape(x, to) " + nodes, inputs, to=ints(0, 0, 0, 4), **CONSTANTS
        )
        self.assertEqual(subject.steps(), ["Reshape", FUSED])

    def test_rank_3_and_keys_that_come_transposed(self):
        inputs = heads((8, 3, 4), (8, 4, 5), (8, 5, 6), (3, 5))
        subject = self.check("t = MatMul(q, k)  s = Add(t, bias)" + WEIGH, inputs)
        self.assertEqual(subject.steps(), [FUSED])

    def test_every_broadcast_runs_on_one_plan(self):
        subject = self.check(BIASED + WEIGH, heads(), **CONSTANTS)
        for shapes in [
            {"q": (1, 1, 3, 4)},
            {"k": (1, 4, 5, 4), "v": (2, 1, 5, 6)},
            {"k": (2, 1, 5, 4), "v": (2, 1, 5, 6)},
            {"q": (1, 1, 1, 4), "k": (1, 1, 1, 4), "v": (1, 1, 5, 6), "mask": (2, 4, 3, 5)},
            {"mask": (1, 1, 1, 1)},
            {"q": (2, 4, 0, 4), "mask": (2, 1, 0, 5)},
            {"k": (2, 4, 0, 4), "v": (2, 4, 0, 6), "mask": (2, 1, 3, 0)},
            {"q": (2, 4, 3, 0), "k": (2, 4, 5, 0)},
        ]:
            with self.subTest(shapes):
                self.assert_agrees(subject, heads(**shapes))
        with self.assertRaisesRegex(Exception, "do not broadcast"):
            subject.run(heads(k=(2, 2, 5, 4), v=(2, 2, 5, 6)))

    def test_nan_goes_where_it_would_unfused(self):
        for device, name in itertools.product(("reference", "auto"), ("q", "k", "v", "bias")):
            inputs = heads()
            inputs["bias"][..., 3] = LOWEST
            inputs[name][1, 0, 2, 3] = np.nan
            with self.subTest(name, device=device):
                self.check(BIASED + WEIGH, inputs, device=device, **CONSTANTS)

    def test_rows_that_are_wholly_masked(self):
        """The lowest number gives the mean of the values. -inf gives zeros, as the guard does."""
        inputs = heads()
        inputs["bias"][0, 0, 1], inputs["bias"][1, 0, 2] = LOWEST, -np.inf
        for device in "reference", "auto":
            guarded = self.check(BIASED + GUARD.format("zero"), inputs, device=device, **CONSTANTS)
            unguarded = Subject(make_model(BIASED + WEIGH, inputs, **CONSTANTS), device)
            np.testing.assert_array_equal(unguarded.run(inputs), guarded.run(inputs))


def rotation(x, y, first="i0, {x}_half", second="{x}_half, end", joined="{x}_n, {x}_a"):
    return f"""{x}_sizes = Shape({x})  {x}_d = Gather({x}_sizes, i3)  {x}_half = Div({x}_d, two)
        {x}_a = Slice({x}, {first}, i3)  {x}_b = Slice({x}, {second}, last)  {x}_n = Neg({x}_b)
        {x}_r = Concat<axis=-1>({joined})  {x}_s = Mul({x}_r, sin)  {x}_c = Mul(cos, {x})
        {y} = Add({x}_c, {x}_s) """.replace("{x}", x)


def tables(halves="f, f"):
    return f"""column = Unsqueeze(positions, i2)  real = Cast<to=1>(column)  f = Mul(real, rates)
        g = Neg(f)  angles = Concat<axis=-1>({halves})  c = Cos(angles)  s = Sin(angles)
        scaled = Mul(c, scale)  cos = Unsqueeze(scaled, i1)  sin = Unsqueeze(s, i1) """


def positions(batch, length):
    return np.arange(3, 3 + batch * length).reshape(batch, length)


class Rotations(GraphTest):
    def check_rotation(self, nodes, is_fused, **constants):
        inputs = {"given": normal(2, 3, 5, 4), "positions": positions(2, 5)}
        nodes = "x = Reshape(given, to) " + nodes
        subject = self.check(nodes, inputs, to=ints(0, 0, 0, 4), **CONSTANTS, **constants)
        self.assertEqual("FusedRotary" in subject.steps(), is_fused)
        return subject

    def test_tables_that_are_computed(self):
        subject = self.check_rotation(tables() + rotation("x", "y"), True)
        for given, rows in ((2, 3, 5, 4), (1, 1)), ((1, 3, 1, 4), (2, 5)):
            self.assert_agrees(subject, {"given": normal(*given), "positions": positions(*rows)})

    def test_tables_that_are_constants(self):
        nodes = """c = Gather(cosines, positions)  cos = Unsqueeze(c, i1)
                   s = Gather(sines, positions)  sin = Unsqueeze(s, i1) """ + rotation("x", "y")
        cosines, sines = np.tile(normal(20, 2), 2), np.tile(normal(20, 2), 2)
        self.check_rotation(nodes, True, cosines=cosines, sines=sines)
        sines[12, 3] += 1
        self.check_rotation(nodes, False, cosines=cosines, sines=sines)

    def test_halves_from_a_split(self):
        nodes = """a, b = Split<axis=-1, num_outputs=2>(x)  n = Neg({})  r = Concat<axis=3>(n, {})
                   u = Mul(x, cos)  w = Mul(r, sin)  y = Add(u, w)"""
        self.check_rotation(tables() + nodes.format("b", "a"), True)
        self.check_rotation(tables() + nodes.format("a", "b"), False)

    def test_near_misses(self):
        for nodes in [
            tables("f, g") + rotation("x", "y"),
            tables() + rotation("x", "y", "i0, i1", "i1, end"),
            tables() + rotation("x", "y", "i2, end", "i0, i2"),
            tables() + rotation("x", "y", joined="x_a, x_n"),
        ]:
            with self.subTest(nodes):
                self.check_rotation(nodes, False)


def repeat(x, y, axis="i2", order="{x}_b, {x}_g, i2"):
    return f"""{x}_z = Shape({x})  {x}_b = Gather({x}_z, i0)  {x}_g = Gather({x}_z, i1)
        {x}_l = Gather({x}_z, i2)  {x}_e = Gather({x}_z, i3)  {x}_h = Mul({x}_g, two)
        {x}_to = Concat<axis=0>({order}, {x}_l, {x}_e)  {x}_open = Equal({x}_to, minus_ones)
        {x}_wide = Where({x}_open, ones, {x}_to)  {x}_u = Unsqueeze({x}, {axis})
        {x}_x = Expand({x}_u, {x}_wide)  {x}_flat = Concat<axis=0>({x}_b, {x}_h, {x}_l, {x}_e)
        {y} = Reshape({x}_x, {x}_flat) """.replace("{x}", x)


def layer(n, x, y, mask="bias", before_scores="", **repeating):
    """A Llama's attention, with 4 heads of 4 elements in 2 groups. Its names begin with `n`."""
    nodes = f"""@z = Shape({x})  @b = Gather(@z, i0)  @l = Gather(@z, i1)
        @split = Concat<axis=0>(@b, @l, last, i4)  @merged = Concat<axis=0>(@b, @l, last) """
    for name in "qkv":
        nodes += f"""@{name}0 = MatMul({x}, w{name})  @{name}1 = Reshape(@{name}0, @split)
                     @{name} = Transpose<perm=[0, 2, 1, 3]>(@{name}1) """
    nodes += rotation("@q", "@qr") + rotation("@k", "@kr")
    nodes += "@keys = Concat<axis=-2>(@pk, @kr)  @values = Concat<axis=2>(@pv, @v) "
    nodes += repeat("@keys", "@ka", **repeating) + repeat("@values", "@va", **repeating)
    nodes += f"""{before_scores}  @kt = Transpose<perm=[0, 1, 3, 2]>(@ka)  @qk = MatMul(@qr, @kt)
        @t = Mul(@qk, scale)  @s = Add(@t, {mask})  @p = Softmax(@s)  @o = MatMul(@p, @va)
        @ot = Transpose<perm=[0, 2, 1, 3]>(@o)  @om = Reshape(@ot, @merged)
        @out = MatMul(@om, wq)  {y} = Add({x}, @out) """
    return nodes.replace("@", n)


WEIGHTS = {"wq": normal(16, 16) / 4, "wk": normal(16, 8) / 4, "wv": normal(16, 8) / 4}


def step(layers, batch=2, new=3, past=4, rows=None):
    inputs = {"x": normal(batch, new, 16), "positions": positions(*(rows or (batch, new)))}
    for n, kind in itertools.product(layers, ("pk", "pv")):
        inputs[n + kind] = normal(batch, 2, past, 4)
    return inputs | {"bias": normal(batch, 1, new, past + new)}


class Decoders(GraphTest):
    def check_decoder(self, nodes, layers, outputs=(), **details):
        outputs = ["y", *outputs, *(n + kind for n in layers for kind in ("keys", "values"))]
        details |= CONSTANTS | WEIGHTS
        return self.check(tables() + nodes, step(layers), outputs=outputs, **details)

    def test_a_layer_is_one_attention_and_adds_nothing_on_the_host(self):
        one = self.check_decoder(layer("a", "x", "y"), "a")
        two = self.check_decoder(layer("a", "x", "h") + layer("b", "h", "y"), "ab")
        self.assertEqual(two.steps("host"), one.steps("host"))
        self.assertEqual([two.steps().count(name) for name in (FUSED, "Concat")], [2, 1])
        self.assertFalse({"FusedRotary", "Expand", "Softmax"} & set(two.steps()))

    def test_other_sizes(self):
        nodes = layer("a", "x", "h") + layer("b", "h", "y")
        for device in "reference", "auto":
            subject = self.check_decoder(nodes, "ab", device=device)
            for sizes in {"new": 1}, {"past": 0}, {"batch": 1, "past": 9}, {"rows": (1, 3)}:
                with self.subTest(device, **sizes):
                    self.assert_agrees(subject, step("ab", **sizes))

    def test_what_broadcasts_or_is_empty(self):
        nodes = layer("a", "x", "y").partition("aot =")[0] + "y = Neg(ao)"
        subject = self.check_decoder(nodes, "a")
        self.assert_agrees(subject, step("a", rows=(2, 1)))
        self.assert_agrees(subject, step("a", past=0) | {"apk": normal(1, 1, 0, 1)})
        self.assert_agrees(subject, step("a", batch=1) | {"bias": normal(2, 1, 3, 7)})
        with self.assertRaisesRegex(Exception, "the past is"):
            subject.run(step("a") | {"apk": normal(1, 2, 4, 4)})

    def test_sizes_that_do_not_come_from_the_cache(self):
        """PyTorch's newer exporter takes them from the inputs, so the Expand may broadcast."""
        part = """{0}s = Concat<axis=2>(past_{0}, new_{0})  {0}u = Unsqueeze({0}s, i2)
                  {0}x = Expand({0}u, wide)  {0} = Reshape<allowzero=1>({0}x, flat) """
        nodes = """z = Shape(bias)  b = Gather(z, i0)  l = Gather(z, i3)
            wide = Concat<axis=0>(b, i2, i2, l, i4)  flat = Concat<axis=0>(b, i4, l, i4) """
        nodes += part.format("k") + part.format("v") + BIASED + WEIGH

        def inputs(batch, groups, past, new):
            parts = itertools.product({"past": past, "new": new}.items(), "kv")
            cache = {f"{age}_{x}": normal(batch, groups, rows, 4) for (age, rows), x in parts}
            return cache | {"q": normal(2, 4, 3, 4), "bias": normal(2, 1, 3, 5)}

        subject = self.check(nodes, inputs(2, 2, 2, 3), outputs=("y", "ks", "vs"), **CONSTANTS)
        self.assertEqual(subject.steps(), [FUSED])
        for sizes in (1, 2, 2, 3), (2, 1, 2, 3), (2, 2, 4, 1), (2, 2, 0, 1), (2, 2, 5, 0):
            with self.subTest(sizes):
                self.assert_agrees(subject, inputs(*sizes))
        with self.assertRaisesRegex(Exception, "expand"):
            subject.run(inputs(2, 2, 3, 3))

    def test_repeated_values_without_elements(self):
        """The graph's Reshape would give such heads the size of another axis."""
        nodes = repeat("keys", "k") + repeat("values", "v") + PRODUCT + "s = Identity(qk)" + WEIGH

        def inputs(batch, size):
            cache = {"keys": normal(batch, 2, 5, 4), "values": normal(batch, 2, 5, size)}
            return cache | {"q": normal(batch, 4, 3, 4)}

        subject = self.check(nodes, inputs(2, 6), **CONSTANTS)
        self.assertEqual(subject.steps(), [FUSED])
        self.assert_agrees(subject, inputs(0, 6))
        with self.assertRaisesRegex(Exception, "repeated heads"):
            subject.run(inputs(0, 0))

    def test_heads_that_alternate_are_not_groups(self):
        nodes = layer("a", "x", "y", axis="i1", order="{x}_b, i2, {x}_g")
        self.assertIn("Expand", self.check_decoder(nodes, "a").steps())

    def test_a_mask_that_is_cut_to_the_length_of_the_cache(self):
        cut = "@kz = Shape(@ka)  @n = Gather(@kz, i2)  @cut = Slice(bias, i0, @n, i3)"
        subject = self.check_decoder(layer("a", "x", "y", "@cut", cut), "a")
        self.assertEqual([subject.steps().count(name) for name in ("Expand", "Concat")], [0, 1])
        self.assert_agrees(subject, step("a") | {"bias": normal(2, 1, 3, 11)})

    def test_a_cache_or_a_rotation_that_something_else_reads(self):
        self.check_decoder(layer("a", "x", "y", before_scores="e = Abs(@keys)"), "a", ["e"])
        self.check_decoder(layer("a", "x", "y"), "a", ["aqr"])


class Sizes(GraphTest):
    """Arithmetic on shapes is folded only where that is right for all inputs."""

    def check_sizes(self, nodes, *runs):
        nodes += " sizes = Shape(r)  y = Mul(sizes, two)  also = Shape(a)  z = Neg(also)"
        feeds = [{"a": normal(*a), "b": normal(*b)} for a, b in runs]
        subject = self.check(nodes, feeds[0], outputs="yz", **CONSTANTS)
        for inputs in feeds[1:]:
            self.assert_agrees(subject, inputs)

    def test_broadcasts(self):
        self.check_sizes("t = Shape(a)  r = Add(a, b)", ((2, 3), (2, 3)), ((1, 3), (2, 1)))

    def test_an_empty_part_of_a_concat(self):
        self.check_sizes("r = Concat<axis=0>(a, b)", ((2, 3), (1, 3)), ((0, 5), (2, 3)))

    def test_a_concat_of_empty_parts_that_do_not_fit(self):
        """From these the CPU provider makes [1, 4], with elements that nothing has written."""
        nodes, inputs = "y = Concat<axis=0>(a, b)", {"a": normal(0, 4), "b": normal(1, 0)}
        subject = self.check(nodes, {"a": inputs["b"], "b": inputs["a"]})
        with self.assertRaisesRegex(Exception, r"Concat.*\[0, 4\]"):
            subject.run(inputs)

    def test_a_size_of_zero_in_a_reshape_copies(self):
        nodes = "s = Shape(a)  r = Reshape(b, s)"
        self.check_sizes(nodes, ((3, 2), (2, 3)), ((0, 3), (2, 3)))
        nodes = "s = Shape(a)  t = Gather(s, swapped)  r = Reshape(a, t)"
        self.check_sizes(nodes, ((1, 2, 3), (1,)), ((0, 2, 0), (1,)))

    def test_sizes_of_zero_in_repeated_heads(self):
        shapes = (2, 2, 3, 4), (0, 2, 0, 4), (0, 2, 3, 0), (2, 2, 0, 0)
        self.check_sizes(repeat("a", "r"), *((a, (1,)) for a in shapes))

    def test_ranges_and_splits(self):
        nodes = """s = Shape(a)  n = Squeeze(s, i0)  up = Range(nought, n, {})
                   t = Unsqueeze(up, i1)  m = Add(t, ones)  p, r = Split<axis=1>(m, parts)"""
        for stride in "unit", "two":
            self.check_sizes(nodes.format(stride), ((5,), (1,)), ((1,), (1,)))

    def test_slices_and_remainders(self):
        nodes = """to = Concat<axis=0>(last, i3)  m = Reshape(b, to)  c = Slice(m, i1, i8, i1)
                   s = Shape(c)  odd = Mul(s, i3)  halved = Div(odd, two)
                   r = ConstantOfShape(halved)"""
        self.check_sizes(nodes, ((1,), (3, 5)), ((1,), (2, 6)))
