"""ConvTranspose, and Conv with three spatial axes."""

import itertools

import numpy as np

from ..support import GraphTest, Subject, make_model, normal

# The attributes, and the shapes of x and of the weight.
TRANSPOSED = [
    ("strides=[8], pads=[4, 4]", (1, 12, 9), (12, 10, 16)),
    ("strides=[5]", (2, 6, 21), (6, 1, 20)),
    ("strides=[2], pads=[1, 1], output_padding=[1], group=11", (1, 11, 7), (11, 1, 3)),
    ("strides=[2, 2]", (2, 5, 4, 3), (5, 9, 2, 2)),
    ("strides=[3, 4], dilations=[2, 6], pads=[0, 3, 2, 1], group=2", (1, 4, 3, 5), (4, 3, 3, 2)),
    ("strides=[1, 1], pads=[1, 1, 1, 1]", (1, 3, 5, 6), (3, 4, 3, 3)),
    ("strides=[2, 1], group=3", (1, 3, 5, 1), (3, 2, 3, 1)),
    ("strides=[2, 1, 3], output_padding=[1, 0, 2]", (2, 3, 2, 3, 4), (3, 5, 3, 2, 4)),
    ("strides=[2]", (0, 3, 4), (3, 2, 3)),
]
VOLUMES = [
    ("pads=[1, 1, 1, 1, 1, 1]", (2, 3, 4, 5, 6), (7, 3, 3, 3, 3)),
    ("strides=[2, 1, 2], dilations=[2, 2, 1], group=2", (1, 4, 9, 5, 6), (6, 2, 3, 2, 2)),
    ('auto_pad="SAME_LOWER", group=5', (2, 5, 3, 4, 4), (5, 1, 4, 3, 3)),
    ("strides=[1, 2, 2]", (1, 2, 5, 4, 4), (3, 2, 5, 2, 2)),
]


def cases():
    for attributes, x, w in TRANSPOSED:
        groups = int(attributes.partition("group=")[2] or 1)
        yield f"ConvTranspose<{attributes}>", x, w, groups * w[1]
    for attributes, x, w in VOLUMES:
        yield f"Conv<{attributes}>", x, w, w[0]


class Convolutions(GraphTest):
    def test_weights_that_are_constants_and_that_are_inputs(self):
        for op, x, w, channels in cases():
            inputs, weights = {"x": normal(*x)}, {"w": normal(*w), "b": normal(channels)}
            with self.subTest(op):
                self.check(f"y = {op}(x, w, b)", inputs, **weights)
                self.check(f"y = {op}(x, w, b)", inputs | weights)

    def test_packed_weights_on_opencl(self):
        for op, x, w, channels in cases():
            with self.subTest(op):
                weights = {"w": normal(*w), "b": normal(channels)}
                self.check(f"y = {op}(x, w, b)", {"x": normal(*x)}, device="opencl", **weights)

    def test_a_batch_norm_and_an_activation_are_fused_but_no_residual(self):
        for op, x, w, channels in cases():
            norm = {name: normal(channels) for name in ("scale", "shift", "mean")}
            constants = norm | {"variance": 1 + normal(channels) ** 2, "w": normal(*w)}
            start = f"c = {op}(x, w)  n = BatchNormalization(c, scale, shift, mean, variance) "
            name = op.partition("<")[0]
            with self.subTest(op):
                subject = self.check(start + "y = Relu(n)", {"x": normal(*x)}, **constants)
                self.assertEqual(subject.steps(), [name])
                nodes = start + f"d = {op}(x, w)  y = Add(n, d)"
                subject = self.check(nodes, {"x": normal(*x)}, **constants)
                self.assertEqual(subject.steps(), [name, name, "Add"])

    def test_one_weight_serves_a_convolution_and_its_transpose(self):
        nodes = "c = Conv<strides=[2, 2]>(x, w)  y = ConvTranspose<strides=[2, 2]>(c, w)"
        self.check(nodes, {"x": normal(1, 3, 7, 7)}, w=normal(4, 3, 3, 3))

    def test_auto_pad_and_output_shape(self):
        pads = "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"
        for pad, taps, extra in itertools.product(pads, (1, 4, 5), (0, 1)):
            whole = 3 * 3 + taps + extra
            for size in None, whole - 3, whole - 2, whole, whole + 1 - extra:
                attributes = f'strides=[3], auto_pad="{pad}", output_padding=[{extra}]'
                attributes += f", output_shape=[{size}]" if size else ""
                with self.subTest(attributes, taps=taps):
                    nodes = f"y = ConvTranspose<{attributes}>(x, w, b)"
                    self.check(nodes, {"x": normal(1, 2, 4)}, w=normal(2, 3, taps), b=normal(3))

    def test_halves_are_not_rounded_between_taps(self):
        x = np.float16([60000, 60000, 60000]).reshape(1, 1, 3, 1, 1).repeat(2, 1)
        for op, w in ("Conv<group=2>", (2, 1)), ("Conv", (1, 2)), ("ConvTranspose", (2, 1)):
            attributes = "<pads=[2, 0, 0, 2, 0, 0]>" if op == "ConvTranspose" else ""
            weight = np.float16([2, -3, 1]).reshape(1, 1, 3, 1, 1) * np.ones((*w, 1, 1, 1), "f2")
            with self.subTest(op):
                model = make_model(f"y = {op}{attributes}(x, w)", {"x": x}, w=weight)
                [y] = Subject(model, "opencl").run({"x": x})
                np.testing.assert_array_equal(y, 0)

    def test_bad_shapes_are_refused(self):
        for attributes, w, cause in [
            ("pads=[9, 9]", (2, 1, 3), "the padding cuts 18 from an axis of y that has 6"),
            ("group=1", (3, 1, 3), "x has 2 channels"),
        ]:
            inputs = {"x": normal(1, 2, 4)}
            model = make_model(f"y = ConvTranspose<{attributes}>(x, w)", inputs, w=normal(*w))
            with self.subTest(attributes), self.assertRaisesRegex(Exception, cause):
                Subject(model).run(inputs)
