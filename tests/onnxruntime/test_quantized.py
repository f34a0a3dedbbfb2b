"""Block-quantised weights, held to their definition in NumPy and to the CPU provider."""

import itertools

import ml_dtypes
import numpy as np
from onnxruntime import GraphOptimizationLevel

from tools.clarion import Device
from tools.provider.memory import device_usage
from tools.provider.models import relative_error
from tools.provider.session import cpu_session

from .support import GraphTest, Subject, ints, make_model, normal, plain_options
from .test_weights import replacing

_random = np.random.default_rng(1)

IDS = {"i": ints(4, 0, -1, 2, -5, 2).reshape(2, 3)}
ROWS = {"x": normal(3, 37)}
TOKENS = {"x": normal(2, 3, 32)}
DEQUANTIZE = "w = DequantizeLinear<axis={}, block_size=16>({}) "
GATHER = "{} = com.microsoft.GatherBlockQuantized<bits={}, block_size=16>({}) "


def pack(numbers, bits):
    """Each row's numbers as bytes, lowest bits first."""
    spread = numbers[..., None] >> np.arange(bits) & 1
    return np.packbits(spread.reshape(len(numbers), -1), axis=1, bitorder="little")


class Weight:
    """A random weight[n, k] as MatMulNBits takes it. `zeros` is None, "u8" or "float"."""

    def __init__(self, name, n, k, bits=4, block=16, zeros=None, dtype=np.float32):
        blocks = -(-k // block)
        codes = _random.integers(1 << bits, size=(n, blocks * block))
        scales = (_random.uniform(-1, 1, (n, blocks)) / (1 << bits)).astype(dtype)
        points = np.full((n, blocks), 1 << bits - 1)
        self.constants = {f"{name}q": pack(codes, bits).reshape(n, blocks, -1), f"{name}s": scales}
        if zeros == "u8":
            points = _random.integers(1 << bits, size=(n, blocks))
            self.constants[f"{name}z"] = pack(points, bits)
        elif zeros:
            points = self.constants[f"{name}z"] = (points + normal(n, blocks)).astype(dtype)
        steps = codes.reshape(n, blocks, block) - points[..., None].astype(float)
        self.values = (steps * scales[..., None]).reshape(n, -1)[:, :k]
        self.attributes = f"N={n}, K={k}, bits={bits}, block_size={block}"

    def times(self, x, groups='""', bias='""', attributes=""):
        parts = ", ".join([*self.constants, '""'][:3])
        inputs = f"{x}, {parts}, {groups}, {bias}"
        return f"com.microsoft.MatMulNBits<{self.attributes}{attributes}>({inputs}) "


def elements(dtype, n, k, has_zeros):
    """A weight[n, k] in ONNX's form, with blocks of 16."""
    limits, blocks = ml_dtypes.iinfo(dtype), -(-k // 16)
    codes, zeros = (_random.integers(limits.min, limits.max + 1, (n, size)) for size in (k, blocks))
    parts = {"q": codes.astype(dtype), "s": normal(n, blocks) / (1 << limits.bits)}
    return parts | ({"z": zeros.astype(dtype)} if has_zeros else {})


def transposed(parts):
    return {name: np.ascontiguousarray(x.T) for name, x in parts.items()}


class QuantizedTest(GraphTest):
    def assert_left(self, reason, nodes, inputs, **constants):
        subject = self.check(nodes, inputs, may_split=True, opset=21, **constants)
        self.assertRegex(subject.log, f"Clarion leaves .*{reason}")


class MatMulNBits(QuantizedTest):
    def test_each_format(self):
        x, b = normal(2, 3, 75), normal(5)
        for bits, block, zeros in itertools.product((2, 4, 8), (16, 256), (None, "u8", "float")):
            w = Weight("w", 5, 75, bits, block, zeros)
            nodes, constants = "y = " + w.times("x", bias="b"), w.constants | {"b": b}
            for given in ({}, constants):
                with self.subTest(bits=bits, block=block, zeros=zeros, is_packed=not given):
                    inputs = {"x": x} | given
                    own = {} if given else constants
                    (y,) = Subject(make_model(nodes, inputs, dynamic=False, **own)).run(inputs)
                    np.testing.assert_allclose(y, x @ w.values.T + b, atol=1e-5)

    def test_shapes(self):
        """Older quantisers write the scales and the zero points as vectors."""
        w = Weight("w", 6, 48, zeros="u8")
        flat = {name: x.ravel() if x.ndim == 2 else x for name, x in w.constants.items()}
        for shape in [(48,), (0, 48), (2, 1, 3, 48)]:
            self.check("y = " + w.times("x"), {"x": normal(*shape)}, **flat)

    def test_an_input_of_another_width_is_refused(self):
        w = Weight("w", 6, 48)
        subject = Subject(make_model("y = " + w.times("x"), {"x": normal(2, 48)}, **w.constants))
        with self.assertRaisesRegex(Exception, r"MatMulNBits 'y'.*\[2, 47\]"):
            subject.run({"x": normal(2, 47)})

    def test_halves_keep_the_sums_in_f32(self):
        w, x = (
            Weight("w", 4, 32, zeros="float", dtype=np.float16),
            np.full((1, 32), 6e4, np.float16),
        )
        self.assertGreater(abs(x @ w.values.T).max(), 65504)
        nodes = f"m = {w.times('x')} y = Div(m, d)"
        (y,) = Subject(make_model(nodes, {"x": x}, d=np.float16(64), **w.constants)).run({"x": x})
        self.assertEqual(y.dtype, np.float16)
        np.testing.assert_allclose(y, x @ w.values.T / 64, 1e-3)

    def test_only_level_4_may_round_the_input(self):
        w, x = Weight("w", 32, 64, block=32), normal(1, 64)
        for level, most in [(1, 1e-6), (4, 2e-2)]:
            nodes = "y = " + w.times("x", attributes=f", accuracy_level={level}")
            subject = Subject(make_model(nodes, {"x": x}, **w.constants), "auto")
            self.assertLess(relative_error(subject.run({"x": x})[0], x @ w.values.T), most)

    def test_g_idx(self):
        w, x = Weight("w", 4, 48), {"x": normal(2, 48)}
        nodes, groups = "y = " + w.times("x", "g"), np.arange(48, dtype=np.int32) // 16
        self.check(nodes, x, g=groups, **w.constants)
        self.assert_left("g_idx", nodes, x, g=groups[::-1], **w.constants)

    def test_a_block_that_is_too_long_is_left(self):
        parts = {"q": np.ones((2, 512), ml_dtypes.int4), "s": normal(2, 1)}
        nodes = "y = DequantizeLinear<block_size=512>(q, s)"
        self.assert_left("its blocks are not of", nodes, {}, **parts)

    def test_a_replaced_weight(self):
        w, other, x = Weight("w", 4, 32), Weight("w", 4, 32), normal(2, 32)
        model = make_model("y = " + w.times("x"), {"x": x}, **w.constants)
        (y,) = Subject(model, options=replacing(**other.constants)).run({"x": x})
        np.testing.assert_allclose(y, x @ other.values.T, atol=1e-5)


class Gather(QuantizedTest):
    def test_bytes(self):
        for bits, zeros, is_packed in itertools.product((2, 4, 8), (None, "u8"), (True, False)):
            with self.subTest(bits=bits, zeros=zeros, is_packed=is_packed):
                # ONNX Runtime 1.24 miscounts the bytes of a longer row's 2-bit zero points.
                w = Weight("w", 5, 16 if bits == 2 else 48, bits, zeros=zeros)
                parts = {name: x.reshape(5, -1) for name, x in w.constants.items()}
                nodes = GATHER.format("y", bits, ", ".join(["wq", "i", *list(parts)[1:]]))
                inputs, own = (IDS, parts) if is_packed else (IDS | parts, {})
                (y,) = Subject(make_model(nodes, inputs, dynamic=False, **own)).run(inputs)
                np.testing.assert_allclose(y, w.values[IDS["i"]], 1e-6)

    def test_4_bit_integers(self):
        for dtype, k, zeros in itertools.product(
            (ml_dtypes.int4, ml_dtypes.uint4), (32, 37), (0, 1)
        ):
            with self.subTest(dtype=dtype, k=k, zeros=zeros):
                nodes = GATHER.format("y", 4, "q, i, s, z" if zeros else "q, i, s")
                self.check(nodes, IDS, opset=21, **elements(dtype, 5, k, zeros))

    def test_an_index_out_of_range_gives_zeros(self):
        ids = {"i": np.int32([1, 5, -6, 2**31 - 1])}
        nodes, parts = GATHER.format("y", 4, "q, i, s"), elements(ml_dtypes.int4, 5, 32, False)
        (y,) = Subject(make_model(nodes, ids, opset=21, **parts)).run(ids)
        self.assertEqual(y.any(axis=1).tolist(), [True, False, False, False])

    def test_a_tied_embedding_is_held_once(self):
        """Whether or not ONNX Runtime folds the Reshape into a second constant."""
        w, device = Weight("w", 512, 256), Device("auto")
        nodes = "table = Reshape(wq, flat) " + GATHER.format("e", 4, "table, i, ws")
        model = make_model(nodes + "y = " + w.times("e"), IDS, flat=ints(512, 128), **w.constants)
        size = sum(x.nbytes for x in w.constants.values())
        for level in GraphOptimizationLevel.ORT_DISABLE_ALL, GraphOptimizationLevel.ORT_ENABLE_ALL:
            options = plain_options(0)
            options.graph_optimization_level = level
            before = device_usage(device).live_bytes
            subject = Subject(model, "auto", options)
            self.assertEqual(round((device_usage(device).live_bytes - before) / size), 1)
            self.assert_agrees(subject, IDS)
            del subject


class Dequantize(QuantizedTest):
    def test_each_dtype_goes_into_the_matmul(self):
        dtypes = (ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8)
        for dtype, zeros, n in itertools.product(dtypes, (False, True), (1, 67)):
            parts = elements(dtype, n, 37, zeros)
            for axis, product, given in [
                (0, "MatMul(x, w)", transposed(parts)),
                (-1, "Gemm<transB=1>(x, w, b)", parts | {"b": normal(n)}),
            ]:
                with self.subTest(product, dtype=dtype, zeros=zeros, n=n):
                    nodes = DEQUANTIZE.format(axis, ", ".join(parts)) + f"y = {product}"
                    self.assertEqual(len(self.check(nodes, ROWS, opset=21, **given).steps()), 1)

    def test_any_other_use_expands_it(self):
        parts = elements(ml_dtypes.int4, 37, 37, True)
        for axis, given, use in [(1, parts, "MatMul(x, w)"), (0, transposed(parts), "Neg(w)")]:
            nodes = DEQUANTIZE.format(axis, "q, s, z") + f"y = {use}"
            self.assertEqual(
                self.check(nodes, ROWS, opset=21, **given).steps()[0], "DequantizeLinear"
            )

    def test_it_joins_the_partition_of_its_matmul(self):
        nodes = DEQUANTIZE.format(0, "q, s")
        nodes += "a = Neg(m)  d = Det(a)  b = Mul(x, d)  y = MatMul(b, w)"
        parts = transposed(elements(ml_dtypes.int4, 4, 37, False))
        subject = self.check(nodes, ROWS | {"m": normal(2, 2)}, opset=21, may_split=True, **parts)
        self.assertCountEqual(subject.steps(), ["Neg", "Mul", "MatMul"])

    def test_other_operators_do_not_take_4_bits_for_bytes(self):
        model = make_model(
            "y = Cast<to=1>(q)", {}, opset=21, q=np.array([1, -2, 3], ml_dtypes.int4)
        )
        subject = Subject(model, may_split=True)
        self.assertIn("not supported on 4-bit integers", subject.log)
        np.testing.assert_array_equal(subject.run({})[0], [1, -2, 3])


SILU = "s = Sigmoid(g)  a = Mul(g, s) "

# What follows g and u, two products of x; and the steps with quantised weights and with floats.
SIBLINGS = [
    (SILU + "y = Mul(a, u)", 1, 2),
    (SILU + "y = Mul(u, a)", 1, 2),
    ("a = Gelu(g)  y = Mul(a, u)", 1, 2),
    ("c = Add(g, b)  a = Relu(c)  y = Mul(a, u)", 1, 2),
    ("c = Add(u, b) " + SILU + "m = Mul(a, c)  y = Add(m, x)", 2, 2),
    ("a = Relu(u)  y = Mul(a, g)", 1, 2),
    (SILU + "m = Mul(a, u)  y = Sub(m, g)", 2, 2),
    (SILU + "m = Mul(a, u)  y = Sub(m, s)", 2, 2),
    (SILU + "m = Mul(a, u)  y = Sub(m, u)", 3, 3),
    ("c = Add(u, b)  y = Sub(g, c)", 2, 2),
    ("p = Relu(g)  q = Relu(u)  y = Sub(p, q)", 2, 2),
    ("p = Relu(g)  q = Tanh(u)  y = Sub(p, q)", 3, 3),
    ("c = Add(g, b)  r = Add(c, u)  s = Sigmoid(r)  y = Mul(r, s)", 2, 2),
]


class Merging(GraphTest):
    def test_gates_siblings_and_epilogues(self):
        gate, up = (Weight(name, 32, 32, zeros="u8") for name in "gu")
        constants = gate.constants | up.constants | {"b": normal(32)}
        constants |= {"gw": normal(32, 32) / 6, "uw": normal(32, 32) / 6}
        heads = f"g = {gate.times('x')} u = {up.times('x')}", "g = MatMul(x, gw) u = MatMul(x, uw) "
        for tail, *counts in SIBLINGS:
            for head, count in zip(heads, counts, strict=True):
                with self.subTest(head + tail):
                    subject = self.check(head + tail, TOKENS, opset=20, **constants)
                    self.assertEqual(len(subject.steps()), count, subject.steps())

    def test_a_gate_and_an_up_that_are_one_weight(self):
        w = Weight("w", 32, 32)
        for split, count in [
            ("g, u = Split<axis=-1, num_outputs=2>(m)", 1),
            ("g, u = Split<axis=2>(m, halves)", 1),
            ("u, g = Split<axis=2>(m, halves)", 3),
            ("g, u = Split<axis=2>(m, unequal)", 4),
            ("g, u = Split<axis=0, num_outputs=2>(m)", 3),
        ]:
            with self.subTest(split):
                nodes = f"m = {w.times('x')} {split} {SILU} y = Mul(a, u)"
                sizes = {"halves": ints(16, 16), "unequal": ints(1, 31)}
                self.assertEqual(
                    len(self.check(nodes, TOKENS, **w.constants, **sizes).steps()), count
                )

    def test_three_siblings_of_unequal_widths(self):
        nodes = """a = MatMul(x, p)  b = Gemm<transB=1>(x, q, bias)  c = MatMul(x, r)
                   y = Concat<axis=1>(c, a, b)"""
        weights = {"p": normal(4, 5), "q": normal(2, 4), "r": normal(4, 1), "bias": normal(2)}
        self.assertEqual(
            self.check(nodes, {"x": normal(3, 4)}, **weights).steps(), ["MatMul", "Concat"]
        )

    def test_only_weights_of_one_format_merge(self):
        first = Weight("a", 5, 32)
        for count, level, details in [
            (1, 0, {}),
            (2, 4, {}),
            (2, 0, {"bits": 8}),
            (2, 0, {"block": 32}),
            (2, 0, {"zeros": "u8"}),
        ]:
            with self.subTest(level=level, **details):
                second = Weight("b", 3, 32, **details)
                nodes = "a = " + first.times("x")
                nodes += "b = " + second.times("x", attributes=f", accuracy_level={level}")
                model = make_model(
                    nodes + "y = Concat<axis=2>(a, b)", TOKENS, **first.constants | second.constants
                )
                subject = Subject(model)
                self.assertEqual(subject.steps().count("MatMulNBits"), count)
                answer = cpu_session(model).run(None, TOKENS)[0]
                self.assertLess(
                    relative_error(subject.run(TOKENS)[0], answer), 2e-2 if level else 1e-5
                )

    def test_a_shared_weight_does_not_merge(self):
        nodes = "a = MatMul(x, p)  b = MatMul(x, q)  c = Sub(a, b)  y = MatMul(c, p)"
        subject = self.check(nodes, TOKENS, p=normal(32, 32) / 6, q=normal(32, 32) / 6)
        self.assertEqual(subject.steps().count("MatMul"), 3)
