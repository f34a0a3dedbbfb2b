"""Quantised activations, held to ONNX's reference implementation or to NumPy.

The CPU provider is no oracle here: on AVX2 its sums of u8 by i8 saturate. Scales are powers of two,
so every float is exact, ties are common, and a fused group must equal its nodes to the bit.
"""

import itertools

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from tools.clarion import Device
from tools.provider.memory import device_usage

from ..support import GraphTest, Subject, ints, make_model, normal
from ..test_weights import replacing

_random = np.random.default_rng(2)

BYTES = (np.uint8, np.int8)
ON_DEVICES = [{"device": "auto", "schedule": schedule} for schedule in ("cpu", "gpu")]


def codes(dtype, *shape):
    limits = np.iinfo(dtype)
    return _random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def scales(exponent, *shape, dtype=np.float32):
    return np.asarray(2.0 ** (exponent - _random.integers(2, size=shape)), dtype)


def halves(*shape, dtype=np.float32):
    """Multiples of 1/2, of which some are past the range of a byte."""
    return (_random.integers(-600, 600, shape) / 2).astype(dtype)


def parameters(name, exponent, dtype=np.uint8):
    """A scale, and a zero point near the middle of the range."""
    zero_point = np.iinfo(dtype).min + _random.integers(120, 136)
    return {f"{name}s": np.float32(2.0**exponent), f"{name}z": dtype(zero_point)}


def weight(name, *shape, axis=0, dtype=np.int8):
    """Its codes, and parameters for each channel."""
    n = shape[axis]
    return {name: codes(dtype, *shape), f"{name}s": scales(-6, n), f"{name}z": codes(dtype, n)}


def real(name, attributes="", by=None):
    """The node that makes `{name}f`."""
    return f"{name}f = DequantizeLinear{attributes}({name}, {by or name}s, {by or name}z) "


def quantized(name, x, by=None):
    return f"{name} = QuantizeLinear({x}, {by or name}s, {by or name}z) "


def reference(model, inputs):
    return ReferenceEvaluator(onnx.load_from_string(model)).run(None, inputs)


class Int8Test(GraphTest):
    def exact(self, nodes, inputs, steps=None, settings=None, opset=21, **details):
        model = make_model(nodes, inputs, opset, **details)
        subject = Subject(model, **settings or {})
        for result, answer in zip(subject.run(inputs), reference(model, inputs), strict=True):
            np.testing.assert_array_equal(result, answer, strict=True)
        if steps is not None:
            self.assertEqual(subject.steps(), steps)
        return subject


class Conversions(Int8Test):
    def test_each_granularity(self):
        forms = [
            ("", ()),
            ("", (1,)),
            ("", (5,)),
            ("<axis=-1>", (3,)),
            ("<axis=1, block_size=2>", (2, 3, 3)),
            ("<axis=0, block_size=9>", (1, 5, 3)),
        ]
        for (attributes, shape), dtype in itertools.product(forms, (*BYTES, np.int16)):
            given = {"s": scales(0, *shape), "z": codes(dtype, *shape)}
            for operator, x in ("Quantize", halves(2, 5, 3)), ("Dequantize", codes(dtype, 2, 5, 3)):
                with self.subTest(operator + attributes, shape=shape, dtype=dtype):
                    self.exact(f"y = {operator}Linear{attributes}(x, s, z)", {"x": x}, **given)

    def test_dtypes_without_a_zero_point(self):
        for shape in (), (4,):
            s, half = scales(0, *shape), scales(0, *shape, dtype=np.float16)
            self.exact("y = QuantizeLinear(x, s)", {"x": halves(3, 4)}, s=s)
            self.exact("y = QuantizeLinear<output_dtype=3>(x, s)", {"x": halves(3, 4)}, s=s)
            self.exact("y = QuantizeLinear(x, s)", {"x": halves(3, 4, dtype=np.float16)}, s=half)
            self.exact("y = DequantizeLinear(x, s)", {"x": codes(np.int32, 3, 4)}, s=s)
            x = {"x": codes(np.int8, 3, 4)}
            self.exact("y = DequantizeLinear(x, s)", x, s=half)
            self.exact("y = DequantizeLinear<output_dtype=1>(x, s)", x, opset=23, s=half)

    def test_a_scalar_stays_one(self):
        x = {"x": np.array(7, np.uint8)}
        model = make_model("y = DequantizeLinear(x, s)", x, s=np.float32([0.5]))
        np.testing.assert_array_equal(Subject(model).run(x)[0], np.float32(3.5), strict=True)

    def test_infinities_saturate_and_nan_is_the_least_code(self):
        x = {"x": np.float32([[np.inf, -np.inf, np.nan, 3e38]])}
        for shape in (), (4,):
            given = {"s": np.full(shape, 0.5, np.float32), "z": np.full(shape, 3, np.int8)}
            model = make_model("y = QuantizeLinear(x, s, z)", x, **given)
            self.assertEqual(Subject(model).run(x)[0].tolist(), [[127, -128, -128, 127]])

    def test_scales_that_do_not_fit_are_refused(self):
        x = {"x": normal(2, 4)}
        for attributes, s, needed in ("", scales(0, 3), "4"), ("<block_size=2>", x["x"], "2, 2"):
            subject = Subject(make_model(f"y = QuantizeLinear{attributes}(x, s)", x, 21, s=s))
            with self.assertRaisesRegex(Exception, rf"'s' is .* \[2, 4\] needs \[{needed}\]"):
                subject.run(x)

    def test_channels_last(self):
        x, given = {"x": halves(2, 3, 4, 5)}, {"s": scales(0, 5), "z": codes(np.int8, 5)}
        nodes = """t = Transpose<perm=[0, 3, 1, 2]>(x)  y = QuantizeLinear(t, s, z)
                   u = QuantizeLinear(t, s)  d, ds, dz = DynamicQuantizeLinear(t)"""
        self.exact(nodes, x, outputs=("y", "u", "d", "ds", "dz"), **given)

    def test_empty_tensors(self):
        for attributes, s in ("", scales(0, 4)), ("<block_size=2>", scales(0, 0, 2)):
            x = {"x": normal(0, 4)}
            (y,) = Subject(make_model(f"y = QuantizeLinear{attributes}(x, s)", x, 21, s=s)).run(x)
            self.assertEqual((y.shape, y.dtype), ((0, 4), np.uint8))

    def test_an_add_between_conversions_is_one_launch(self):
        nodes = real("a") + real("b") + "c = Add(af, bf)  r = Relu(c) " + quantized("y", "r")
        inputs = {"a": codes(np.uint8, 9, 33), "b": codes(np.int8, 9, 33)}
        given = parameters("a", 0) | parameters("b", -1, np.int8) | parameters("y", 0)
        for settings in [{}, *ON_DEVICES]:
            self.exact(nodes, inputs, ["QuantizeLinear"], settings, **given)

    def test_movements_run_on_codes(self):
        x = {"x": codes(np.uint8, 2, 3, 6, 6)}
        given = parameters("x", -2) | parameters("y", 0) | {"to": ints(2, -1)}
        nodes = real("x") + "p = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(xf) "
        nodes += "t = Transpose<perm=[0, 2, 3, 1]>(p)  r = Reshape(t, to) "
        moves = ["MaxPool", "Transpose", "Reshape"]
        self.exact(nodes + quantized("y", "r", by="x"), x, [*moves, "Identity"], **given)
        self.exact(nodes + quantized("y", "r"), x, [*moves, "QuantizeLinear"], **given)
        reversing = given | {"xs": np.float32(-1)}
        subject = self.exact(nodes + quantized("y", "r", by="x"), x, **reversing)
        self.assertEqual(subject.steps()[0], "DequantizeLinear")

    def test_a_shape_is_that_of_the_codes(self):
        x = {"x": codes(np.int8, 2, 3)}
        self.exact(real("x") + "y = Shape(xf)", x, [], **parameters("x", 0, np.int8))

    def test_a_table_is_gathered_before_it_is_dequantised(self):
        given = parameters("t", -1) | {"t": codes(np.uint8, 50, 8)}
        nodes = real("t") + "y = Gather(tf, i)"
        self.exact(nodes, {"i": ints(3, -1, 3)}, ["Gather", "DequantizeLinear"], **given)


class Operators(Int8Test):
    def test_matmul_integer(self):
        for a_shape, b_shape, a_zero, b_zero in [
            ((3, 70), (70, 5), (), ()),
            ((2, 3, 70), (70, 5), (1,), (5,)),
            ((70,), (70, 5), (), (5,)),
            ((3, 70), (70,), (), ()),
            ((3, 70), (70, 5), (3,), (5,)),
            ((2, 2, 3, 9), (2, 2, 9, 5), (), (5,)),
            ((2, 3, 9), (2, 9, 5), (2, 3, 1), (2, 1, 5)),
            ((2, 1, 3, 9), (4, 9, 5), (), ()),
            ((0, 9), (9, 5), (), ()),
            ((3, 0), (0, 5), (), ()),
        ]:
            for a_type, b_type, is_packed in itertools.product(BYTES, BYTES, (False, True)):
                a = {"a": codes(a_type, *a_shape), "az": codes(a_type, *a_zero)}
                b = {"b": codes(b_type, *b_shape), "bz": codes(b_type, *b_zero)}
                by_rows = a["az"][:, None] if a_zero == (3,) else a["az"]
                answer = (a["a"].astype(np.int32) - by_rows) @ (b["b"].astype(np.int32) - b["bz"])
                inputs, constants = (a, b) if is_packed else (a | b, {})
                model = make_model("y = MatMulInteger(a, b, az, bz)", inputs, **constants)
                with self.subTest(a=a_shape, b=b_shape, zero=a_zero, is_packed=is_packed):
                    (y,) = Subject(model).run(inputs)
                    np.testing.assert_array_equal(y, answer, strict=True)

    def test_an_integer_result_takes_no_epilogue(self):
        nodes = "m = MatMulInteger(x, w)  a = Add(m, b)  c = Add(a, r)  y = Relu(c)"
        inputs = {"x": codes(np.uint8, 3, 9), "r": codes(np.int16, 3, 4).astype(np.int32)}
        given = {"w": codes(np.int8, 9, 4), "b": np.int32([1, 2, 3, 4])}
        self.exact(nodes, inputs, ["Int8MatMul", "Relu"], **given)

    def test_qlinear_matmul(self):
        nodes = "y = QLinearMatMul(x, xs, xz, w, ws, wz, ys, yz)"
        for dtype in BYTES:
            given = parameters("x", -2, dtype) | parameters("y", 2, dtype)
            x, w = {"x": codes(dtype, 2, 3, 20)}, weight("w", 20, 6, axis=1)
            self.exact(nodes, x, **given, **w)
            self.exact(nodes, x | w, **given)
            self.exact(nodes, x | w | {"w": codes(np.int8, 3, 1, 20, 6)}, **given)
            by_rows = given | {"xs": scales(-2, 2, 3, 1), "xz": codes(dtype, 2, 3, 1)}
            self.exact(nodes, x, **by_rows, **w)

    def test_a_vector_beside_parameters_for_each_batch_or_row(self):
        """The answer is that for a matrix of one row or one column, without that axis."""
        nodes = "y = QLinearMatMul(x, xs, xz, w, ws, wz, ys, yz)"
        plain = parameters("x", -2) | parameters("w", -6) | parameters("y", 2)
        by_columns = {"ws": scales(-6, 2, 1, 5), "wz": codes(np.uint8, 2, 1, 5)}
        by_rows = {"xs": scales(-2, 2, 3, 1), "xz": codes(np.uint8, 2, 3, 1)}
        for x_shape, w_shape, given, name, axis in [
            ((1, 9), (2, 9, 5), plain | by_columns, "x", -2),
            ((2, 3, 9), (9, 1), plain | by_rows, "w", -1),
        ]:
            inputs = {"x": codes(np.uint8, *x_shape), "w": codes(np.uint8, *w_shape)}
            (answer,) = reference(make_model(nodes, inputs, 21, **given), inputs)
            inputs[name] = inputs[name].squeeze(axis)
            (y,) = Subject(make_model(nodes, inputs, 21, **given)).run(inputs)
            np.testing.assert_array_equal(y, answer.squeeze(axis), strict=True)

    def test_zero_points_that_do_not_fit_are_refused(self):
        x, w = {"x": codes(np.uint8, 1, 9)}, codes(np.uint8, 9, 4)
        for x_zero, w_zero, message in [
            ((3,), (), r"'xz' is \[3\], .* the rows of \[1, 9\]"),
            ((1, 9), (), r"'xz' is \[1, 9\], .* the rows of \[1, 9\]"),
            ((), (9, 1), r"'wz' is \[9, 1\], .* the columns of \[9, 4\]"),
            ((), (2, 1, 4), r"'wz' is \[2, 1, 4\], .* the columns of \[9, 4\]"),
        ]:
            given = {"w": w, "xz": codes(np.uint8, *x_zero), "wz": codes(np.uint8, *w_zero)}
            subject = Subject(make_model("y = MatMulInteger(x, w, xz, wz)", x, **given))
            with self.assertRaisesRegex(Exception, message):
                subject.run(x)

    def test_convolutions(self):
        """The reference adds QLinearConv's zero point before it rounds, so that is even."""
        for attributes, dtype in itertools.product(
            ("pads=[1, 0, 2, 1], strides=[2, 1]", "group=2, dilations=[1, 2], pads=[1, 1, 1, 1]"),
            BYTES,
        ):
            x = {"x": codes(dtype, 2, 4, 6, 7)}
            w = weight("w", 6, 2 if "group" in attributes else 4, 3, 2)
            given = parameters("x", -2, dtype) | {"ys": np.float32(4), "yz": dtype(60)}
            given["b"] = codes(np.int16, 6).astype(np.int32)
            for inputs, constants in (x, given | w), (x | w, given):
                self.exact(f"y = ConvInteger<{attributes}>(x, w, xz, wz)", inputs, **constants)
                nodes = f"y = QLinearConv<{attributes}>(x, xs, xz, w, ws, wz, ys, yz, b)"
                self.exact(nodes, inputs, **constants)

    def test_a_convolution_along_one_axis(self):
        given = {"w": codes(np.uint8, 3, 2, 4), "xz": np.uint8(9), "wz": np.uint8(200)}
        nodes = "y = ConvInteger<pads=[2, 1]>(x, w, xz, wz)"
        self.exact(nodes, {"x": codes(np.uint8, 2, 2, 9)}, ["Int8Conv"], **given)

    def test_a_weight_that_does_not_fit_is_refused(self):
        x = {"x": codes(np.uint8, 2, 5)}
        subject = Subject(make_model("y = MatMulInteger(x, w)", x, w=codes(np.int8, 4, 3)))
        with self.assertRaisesRegex(Exception, r"Int8MatMul 'y'.*\[2, 5\]"):
            subject.run(x)


IMAGE = {"x": codes(np.uint8, 2, 4, 5, 6)}
CONVOLVE = real("x") + real("w", "<axis=0>") + "bf = DequantizeLinear<axis=0>(b, bs) "
CONVOLVE += "c = Conv<pads=[1, 1, 1, 1]>(xf, wf, bf) "


def convolution(dtype=np.uint8):
    given = weight("w", 4, 4, 3, 3) | parameters("x", -2) | parameters("y", 2, dtype)
    return given | {"b": codes(np.int16, 4).astype(np.int32), "bs": given["xs"] * given["ws"]}


class Groups(Int8Test):
    def test_a_convolution_and_its_epilogue(self):
        for dtype, (tail, steps) in itertools.product(
            BYTES,
            [
                (quantized("y", "c"), []),
                ("r = Relu(c) " + quantized("y", "r"), []),
                ("r = Clip(c, low, high) " + quantized("y", "r"), []),
                ("y = Relu(c)", []),
                ("r = Abs(c) " + quantized("y", "r"), ["QuantizeLinear"]),
                ("y = QuantizeLinear<output_dtype=3>(c, ys)", ["QuantizeLinear"]),
                (quantized("t", "c", by="y") + real("t", by="y") + "y = Sub(c, tf)", ["Sub"]),
            ],
        ):
            with self.subTest(tail, dtype=dtype):
                given = convolution(dtype) | {"low": -30.0, "high": 101.0}
                self.exact(CONVOLVE + tail, IMAGE, ["Int8Conv", *steps], **given)

    def test_a_bias_in_other_units(self):
        given = convolution() | {"bs": scales(-4, 4)}
        self.exact(CONVOLVE + quantized("y", "c"), IMAGE, ["Int8Conv"], **given)

    def test_a_scale_that_is_an_integer(self):
        nodes, given = CONVOLVE + quantized("y", "c"), convolution() | {"ys": np.int32(4)}
        self.exact(nodes, IMAGE, ["Int8Conv", "QuantizeLinear"], opset=23, **given)

    def test_bounds_that_are_reversed(self):
        nodes = CONVOLVE + "r = Clip(c, low, high) " + quantized("y", "r")
        for odd in {"ys": -4.0, "low": -30.0, "high": 101.0}, {"low": 50.0, "high": -20.0}:
            for settings in [{}, *ON_DEVICES]:
                with self.subTest(**odd, **settings):
                    self.exact(nodes, IMAGE, None, settings, **convolution() | odd)

    def test_sums_past_i32_do_not_wrap(self):
        given = {"xs": 1.0, "xz": np.uint8(0), "ws": 1.0, "wz": np.uint8(0), "bs": 1.0}
        nodes = real("x") + real("w") + "bf = DequantizeLinear(b, bs)  y = Gemm(xf, wf, bf)"
        for terms, bias in (40_000, 0), (2, 2**31 - 1):
            x, w = {"x": np.full((1, terms), 255, np.uint8)}, np.full((terms, 1), 255, np.uint8)
            (y,) = Subject(make_model(nodes, x, w=w, b=np.int32([bias]), **given)).run(x)
            np.testing.assert_allclose(y, [[terms * 255**2 + bias]], 1e-6)

    def test_a_residual_block(self):
        """Also where only the run shows that the residual broadcasts."""
        nodes = CONVOLVE + quantized("t", "c") + real("t") + real("r")
        given = convolution() | parameters("t", 2, np.int8) | parameters("r", 1)
        for tail in "s = Add(tf, rf) ", "a = Add(rf, tf)  s = Relu(a) ":
            for shape in (2, 4, 5, 6), (2, 4, 1, 1):
                inputs = IMAGE | {"r": codes(np.uint8, *shape)}
                self.exact(nodes + tail + quantized("y", "s"), inputs, ["Int8Conv"], **given)

    def test_a_residual_block_on_the_device(self):
        nodes = CONVOLVE + quantized("t", "c") + real("t")
        nodes += "a = Add(tf, xf)  s = Relu(a) " + quantized("y", "s")
        for settings in ON_DEVICES:
            self.exact(nodes, IMAGE, ["Int8Conv"], settings, **convolution(), **parameters("t", 2))

    def test_codes_that_are_read_with_another_scale_are_stored(self):
        nodes = CONVOLVE + quantized("t", "c") + real("t", by="u")
        given = convolution() | parameters("t", 2) | parameters("u", 1)
        nodes += "a = Add(tf, xf) " + quantized("y", "a")
        self.exact(nodes, IMAGE, ["Int8Conv", "QuantizeLinear"], **given)

    def test_matmuls(self):
        given = parameters("x", -2) | parameters("y", 2) | {"b": halves(6)}
        x = {"x": codes(np.uint8, 3, 20)}
        for product, w in [
            (real("w") + "m = MatMul(xf, wf) ", weight("w", 20, 6, axis=1)),
            (real("w") + "p = MatMul(xf, wf)  m = Add(p, b) ", weight("w", 20, 6, axis=1)),
            (real("w", "<axis=0>") + "m = Gemm<transB=1>(xf, wf, b) ", weight("w", 6, 20)),
            (real("w") + "m = Gemm(xf, wf) ", parameters("w", -6) | {"w": codes(np.uint8, 20, 6)}),
        ]:
            with self.subTest(product):
                nodes = real("x") + product + quantized("y", "m")
                self.exact(nodes, x, ["Int8MatMul"], **given, **w)

    def test_scales_along_the_sum_stay_in_floats(self):
        nodes = real("x") + real("w", "<axis=0>") + "y = MatMul(xf, wf)"
        given = parameters("x", 0) | weight("w", 9, 9)
        subject = self.exact(nodes, {"x": codes(np.uint8, 3, 9)}, **given)
        self.assertNotIn("Int8MatMul", subject.steps())

    def test_siblings_merge_only_with_float_results(self):
        nodes = real("x") + real("v") + real("w") + "a = MatMul(xf, vf)  b = MatMul(xf, wf) "
        given = parameters("x", -2) | parameters("p", 2) | parameters("q", 3)
        given |= weight("v", 20, 3, axis=1) | {"w": codes(np.int8, 20, 5)}
        given |= {"ws": np.float32(2**-6), "wz": np.int8(0)}
        x = {"x": codes(np.uint8, 3, 20)}
        self.exact(nodes + "y = Concat<axis=1>(a, b)", x, ["Int8MatMul", "Concat"], **given)
        nodes += quantized("p", "a") + quantized("q", "b") + "y = Concat<axis=1>(p, q)"
        self.exact(nodes, x, ["Int8MatMul", "Int8MatMul", "Concat"], **given)

    def test_a_weight_alone(self):
        for dtype in BYTES:
            for product, w in [
                (real("w") + "y = MatMul(x, wf)", weight("w", 130, 9, axis=1, dtype=dtype)),
                (real("w", "<axis=0>") + "y = Gemm<transB=1>(x, wf)", weight("w", 9, 130)),
                (
                    "wf = DequantizeLinear(w, ws)  y = MatMul(x, wf)",
                    {"w": codes(dtype, 130, 9), "ws": scales(-6)},
                ),
            ]:
                with self.subTest(product, dtype=dtype):
                    x = {"x": _random.integers(-9, 9, (3, 130)).astype(np.float32)}
                    self.assertEqual(len(self.exact(product, x, **w).steps()), 1)

    def test_weights_stay_8_bits(self):
        device, w = Device("auto"), weight("w", 512, 512, axis=1)
        x, nodes = {"x": codes(np.uint8, 1, 512)}, real("x") + real("w") + "y = MatMul(xf, wf)"
        model = make_model(nodes, x, **w, **parameters("x", 0))
        before = device_usage(device).live_bytes
        subject = Subject(model, "auto")
        self.assertEqual(round((device_usage(device).live_bytes - before) / w["w"].nbytes), 1)
        del subject

    def test_replaced_parameters(self):
        nodes, given, other = CONVOLVE + quantized("y", "c"), convolution(), convolution()
        other = {name: other[name] for name in ("w", "ws", "b")}
        subject = Subject(make_model(nodes, IMAGE, 21, **given), options=replacing(**other))
        answer = self.exact(nodes, IMAGE, **given | other).run(IMAGE)
        np.testing.assert_array_equal(subject.run(IMAGE), answer)

    def test_halves(self):
        nodes = real("x") + real("w") + "y = MatMul(xf, wf)"
        w = {"w": codes(np.int8, 9, 4), "ws": scales(-6, 4, dtype=np.float16)}
        given = w | {"wz": np.zeros(4, np.int8), "xs": np.float16(0.25), "xz": np.uint8(128)}
        self.exact(nodes, {"x": codes(np.uint8, 3, 9)}, ["Int8MatMul"], **given)


def scaled(name, product):
    """What ONNX Runtime's dynamic quantiser writes for a product of q with the weight `name`."""
    return f"""{name}i = {product}(q, {name}, qz, {name}z)  {name}c = Cast<to=1>({name}i)
               {name}m = Mul(qs, {name}s)  {name}f = Mul({name}c, {name}m) """


class Dynamic(Int8Test):
    QUANTIZE = "q, qs, qz = DynamicQuantizeLinear(x) "

    @staticmethod
    def input(*shape):
        """Its range is 255, so its scale is 1."""
        x = halves(*shape).clip(-100, 155)
        x.flat[:2] = -100, 155
        return {"x": x}

    def test_a_matmul_takes_its_epilogue(self):
        nodes = self.QUANTIZE + scaled("w", "MatMulInteger")
        nodes += "a = Add(b, wf)  r = Add(a, x)  y = Relu(r)"
        given = weight("w", 20, 20, axis=1) | {"b": halves(20)}
        for settings in [{}, *ON_DEVICES]:
            steps = ["DynamicQuantizeLinear", "Int8MatMul"]
            self.exact(nodes, self.input(2, 3, 20), steps, settings, **given)

    def test_siblings_merge(self):
        nodes = self.QUANTIZE + scaled("v", "MatMulInteger") + scaled("w", "MatMulInteger")
        nodes += "a = Add(wf, b)  y = Concat<axis=1>(vf, a)"
        given = weight("v", 20, 3, axis=1) | weight("w", 20, 5, axis=1) | {"b": halves(5)}
        steps = ["DynamicQuantizeLinear", "Int8MatMul", "Concat"]
        self.exact(nodes, self.input(3, 20), steps, **given)

    def test_a_convolution(self):
        """A vector of scales lies along the last axis, even if the channels are as many."""
        nodes = self.QUANTIZE + scaled("w", "ConvInteger") + "y = Add(wf, b)"
        given = {"w": codes(np.uint8, 4, 2, 1, 1), "wz": np.uint8(7), "b": halves(1, 4, 1, 1)}
        x = self.input(1, 2, 3, 4)
        self.exact(nodes, x, ["DynamicQuantizeLinear", "Int8Conv"], ws=scales(-6), **given)
        self.exact(nodes, x, ws=np.float32([1, 2, 4, 8]), **given)

    def test_attention_still_fuses(self):
        nodes = self.QUANTIZE + "".join(scaled(name, "MatMulInteger") for name in "ukv")
        nodes += """t = Transpose<perm=[0, 2, 1]>(kf)  s = MatMul(uf, t)  p = Softmax(s)
                    y = MatMul(p, vf)"""
        given = {}
        for name in "ukv":
            given |= weight(name, 8, 4, axis=1) | {f"{name}s": scales(-14, 4)}
        x = self.input(2, 3, 8)
        model = make_model(nodes, x, 21, **given)
        subject = Subject(model)
        self.assertEqual(subject.steps(), ["DynamicQuantizeLinear", "Int8MatMul", "FusedAttention"])
        np.testing.assert_allclose(subject.run(x)[0], reference(model, x)[0], 1e-5, 1e-6)


class Partitions(Int8Test):
    def test_a_dequantizer_joins_the_partition_of_its_product(self):
        """Its codes come from a node that is left, which comes after one of Clarion's."""
        nodes = "n = Neg(m)  d = Det(n)  e = Abs(d) " + quantized("x", "e") + real("x")
        nodes += "o = Det(m)  p = Mul(o, e)  u = Reshape(p, to)  v = Det(u) " + real("w")
        nodes += "k = MatMul(xf, wf)  y = Add(k, v)"
        inputs, given = {"m": halves(2, 2, 1, 1)}, parameters("x", 0) | weight("w", 2, 2, axis=1)
        settings = {"may_split": True}
        subject = self.exact(nodes, inputs, None, settings, to=ints(2, 2, 1, 1), **given)
        self.assertIn("Int8MatMul", subject.steps())

    def test_conversions_stay_with_a_node_that_is_left(self):
        nodes = "n = Neg(m) " + quantized("x", "n") + real("x") + "d = Det(xf) "
        nodes += quantized("y", "d")
        given = parameters("x", 1) | parameters("y", 2)
        inputs, settings = {"m": halves(5, 1, 1)}, {"may_split": True}
        subject = self.exact(nodes, inputs, ["QuantizeLinear"], settings, **given)
        self.assertEqual(subject.log.count("it belongs with a node that is left"), 2)

    def test_a_conversion_that_the_cpu_provider_lacks_is_kept(self):
        nodes, inputs = "d = Det(m)  y = QuantizeLinear(d, s)", {"m": halves(5, 1, 1)}
        for partitions in "all", "auto":
            settings = {"may_split": True, "partitions": partitions}
            self.exact(nodes, inputs, ["QuantizeLinear"], settings, 23, s=np.int32(2))

    def test_activations_of_other_dtypes_are_left(self):
        types, inputs = onnx.TensorProto, {"x": halves(2, 4)}
        for dtype in types.UINT16, types.UINT4, types.INT4, types.FLOAT8E4M3FN:
            nodes = f"n = Neg(x)  q = QuantizeLinear<output_dtype={dtype}>(n, s) "
            nodes += "y = DequantizeLinear(q, s)"
            with self.subTest(dtype=dtype):
                self.exact(nodes, inputs, ["Neg"], {"may_split": True}, s=2.0)
