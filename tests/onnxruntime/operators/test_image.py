"""Resize, Upsample, GridSample and AffineGrid, and some operators that are composed of others."""

import itertools

import numpy as np
import onnx
import onnx.reference

from tools.provider.session import cpu_session

from ..support import GraphTest, Subject, ints, make_model, normal, plain_options

COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
)
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
CHANNELS_LAST = "t = Transpose<perm=[0, 3, 1, 2]>(x) "


def floats(*values):
    return np.array(values, np.float32)


def resize(operands, **attributes):
    listed = ", ".join(f"{name}={value!r}" for name, value in attributes.items()).replace("'", '"')
    return f"y = Resize{f'<{listed}>' if listed else ''}({operands})"


class Resize(GraphTest):
    def assert_as_defined(self, nodes, inputs, **details):
        """For what the CPU provider refuses, or computes otherwise than ONNX does."""
        model = make_model(nodes, inputs, **details)
        evaluator = onnx.reference.ReferenceEvaluator(onnx.load_from_string(model))
        result, answer = Subject(model).run(inputs)[0], evaluator.run(None, inputs)[0]
        np.testing.assert_allclose(result, answer, 1e-5, 1e-5, strict=True)

    def test_nearest_picks_the_same_elements(self):
        lengths = (1, 2, 3, 6, 7, 10, 14, 20, 33, 100, 1000)
        feeds = [
            {"x": np.arange(length, dtype="f4"), "like": normal(size)}
            for length, size in itertools.product(lengths, lengths)
        ]
        for kind, rounding in itertools.product(COORDINATES, ROUNDINGS):
            nodes = resize("x, e, e, s", coordinate_transformation_mode=kind, nearest_mode=rounding)
            opset = 12 if kind == "tf_half_pixel_for_nn" else 19  # It is deprecated from 13 on.
            model = make_model(f"s = Shape(like) {nodes}", feeds[0], opset, e=floats())
            peer = cpu_session(model, plain_options())
            subjects = Subject(model), Subject(model, "auto")
            for feed, subject in itertools.product(feeds, subjects):
                with self.subTest(nodes, length=feed["x"].size, size=feed["like"].size):
                    np.testing.assert_array_equal(subject.run(feed)[0], peer.run(None, feed)[0])

    def test_scales_in_every_mode(self):
        filters = [{"mode": mode} for mode in ("nearest", "linear", "cubic")] + [
            {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
            {"mode": "linear", "antialias": 1},
            {"mode": "cubic", "antialias": 1, "exclude_outside": 1},
        ]
        for kind, details in itertools.product(COORDINATES[:5], filters):
            nodes = resize("x, , scales", coordinate_transformation_mode=kind, **details)
            for scales in ((2, 3), (0.6, 1.7), (0.3, 0.12)):
                with self.subTest(nodes, scales=scales):
                    inputs = {"x": normal(2, 2, 7, 10), "scales": floats(1, 1, *scales)}
                    self.check(nodes, inputs, opset=19)

    def test_scales_that_f32_holds_too_low(self):
        pairs = ((0.7, 10), (0.9, 10), (1.3, 10), (0.04, 100))
        for (scale, length), dynamic in itertools.product(pairs, (True, False)):
            with self.subTest(scale=scale, dynamic=dynamic):
                x, s = {"x": normal(1, 1, 2, length)}, floats(1, 1, 1, scale)
                subject = self.check(resize("x, , s", mode="linear"), x, dynamic=dynamic, s=s)
                self.assertEqual(subject.run(x)[0].shape[3], round(scale * length))

    def test_an_input_that_keeps_its_shape(self):
        x = {"x": normal(1, 1, 2, 5)}
        for mode, rows in itertools.product(("nearest", "linear", "cubic"), (1, 2)):
            with self.subTest(mode, rows=rows):
                self.check(resize("x, , s", mode=mode), x, s=floats(1, 1, rows, 1.19))
        x = {"x": np.full((1, 1, 2, 5), 2**28 + 1, np.int32)}
        self.check(resize("x, , s", mode="linear"), x, s=floats(1, 1, 1, 1))

    def test_a_region_of_an_axis_that_keeps_its_size(self):
        nodes = resize(
            "x, roi, , s", mode="linear", coordinate_transformation_mode="tf_crop_and_resize"
        )
        self.assert_as_defined(nodes, {"x": normal(2, 5)}, roi=floats(0, 0.2, 1, 0.7), s=ints(2, 5))

    def test_older_opsets(self):
        x = {"x": normal(1, 2, 5, 7)}
        for mode in ("nearest", "linear"):
            with self.subTest(mode):
                up, mixed = floats(1, 1, 2, 1.5), floats(1, 1, 0.7, 1.5)
                self.check(f'y = Upsample<mode="{mode}", scales={up.tolist()}>(x)', x, opset=7)
                self.check(f'y = Upsample<mode="{mode}">(x, s)', x, opset=9, s=up)
                self.check(resize("x, s", mode=mode), x, opset=10, s=mixed)
                self.check(resize("x, r, s", mode=mode), x, opset=11, r=floats(), s=mixed)

    def test_a_region_that_leaves_the_image(self):
        regions = ((-0.3, 0.2, 1.4, 0.9), (0.9, 1.3, 0.1, -0.2), (1.5, 0, 2, 1))
        for mode, roi in itertools.product(("nearest", "linear", "cubic"), regions):
            nodes = resize(
                "x, roi, , sizes",
                mode=mode,
                axes=[3, 2],
                coordinate_transformation_mode="tf_crop_and_resize",
                extrapolation_value=9.0,
            )
            with self.subTest(mode, roi=roi):
                self.check(nodes, {"x": normal(1, 2, 5, 7)}, roi=floats(*roi), sizes=ints(11, 8))

    def test_the_aspect_ratio(self):
        for policy in ("not_larger", "not_smaller"):
            nodes = resize("x, , , s", mode="linear", axes=[2, 3], keep_aspect_ratio_policy=policy)
            with self.subTest(policy):
                self.check(nodes, {"x": normal(1, 2, 5, 7)}, s=ints(9, 9))

    def test_channels_last_and_long_signals_on_the_device(self):
        for mode in ("nearest", "linear"):
            nodes = CHANNELS_LAST + resize("t, , s", mode=mode)
            with self.subTest(mode):
                self.check(nodes, {"x": normal(1, 5, 6, 19)}, device="auto", s=floats(1, 1, 2, 2))
                for scale, length in ((300, 400), (1 / 300, 120000)):
                    x, s = normal(1, 3, length), floats(1, 1, scale)
                    self.check(resize("x, , s", mode=mode), {"x": x}, device="auto", s=s)

    def test_any_axes(self):
        self.check(resize("x, , s"), {"x": normal(*[2] * 8)}, s=floats(*[1.5] * 8))
        nodes = CHANNELS_LAST + resize("t, , , s", mode="cubic")
        self.assert_as_defined(nodes, {"x": normal(2, 3, 4, 5)}, s=ints(3, 4, 5, 3))

    def test_integers(self):
        for dtype in (np.uint8, np.int8, np.int32):
            x = {"x": (normal(1, 1, 4, 5) * 70).astype(np.int32).astype(dtype)}
            with self.subTest(dtype):
                self.check(resize("x, , s"), x, s=floats(1, 1, 2, 3))
                self.assert_as_defined(resize("x, , s", mode="cubic"), x, s=floats(1, 1, 2, 2))

    def test_empty_tensors(self):
        self.check(resize("x, , s"), {"x": normal(0, 2, 3)}, s=floats(1, 1, 2))
        self.check(resize("x, , s"), {"x": normal(1, 2, 3)}, s=floats(1, 1, 0.2))

    def test_bad_scales_and_sizes_fail_the_run(self):
        inputs = {"x": normal(2, 3), "s": floats(1, 2)}
        subject = Subject(make_model(resize("x, , s"), inputs))
        for scales in ((1, 0), (1, -2), (1, np.nan), (1, 1e30), (2,)):
            with self.subTest(scales), self.assertRaisesRegex(Exception, "a scale is|1 scales"):
                subject.run(inputs | {"s": floats(*scales)})
        inputs = {"x": normal(2, 0), "s": ints(2, 3)}
        with self.assertRaisesRegex(Exception, "nothing to sample"):
            Subject(make_model(resize("x, , , s"), inputs, dynamic=False)).run(inputs)


class Grids(GraphTest):
    def test_every_mode(self):
        modes, paddings = ("nearest", "linear", "cubic"), ("zeros", "border", "reflection")
        for mode, padding, aligns in itertools.product(modes, paddings, (0, 1)):
            form = f'mode="{mode}", padding_mode="{padding}", align_corners={aligns}'
            # Sixteenths are exact, and some of them are ties.
            for axes in (2,) if mode == "cubic" else (2, 3):
                grid = np.round(normal(2, *[6] * axes, axes) * 24) / 16
                inputs = {"x": normal(2, 3, *(5, 4, 3)[:axes]), "grid": grid}
                with self.subTest(form, axes=axes):
                    self.check(f"y = GridSample<{form}>(x, grid)", inputs, opset=20)

    def test_channels_last_on_the_device(self):
        inputs = {"x": normal(2, 5, 6, 83), "grid": normal(2, 3, 4, 2)}
        nodes = CHANNELS_LAST + 'y = GridSample<mode="bilinear">(t, grid)'
        for schedule in ("cpu", "gpu"):
            with self.subTest(schedule):
                subject = Subject(make_model(nodes, inputs, 16), "auto", schedule=schedule)
                self.assert_agrees(subject, inputs)

    def test_affine_grids(self):
        sizes = ints(2, 1, 3, 5), ints(2, 1, 1, 3), ints(2, 1, 2, 3, 4), ints(2, 1, 1, 3, 1)
        for aligns, size in itertools.product((0, 1), sizes):
            with self.subTest(aligns=aligns, size=size):
                theta = {"theta": normal(2, size.size - 2, size.size - 1)}
                nodes = f"y = AffineGrid<align_corners={aligns}>(theta, size)"
                self.check(nodes, theta, opset=20, size=size)


class Composed(GraphTest):
    def test_blocks_that_overlap_in_a_padded_image(self):
        nodes = "y = Col2Im<pads=[1, 0, 2, 1], strides=[2, 1], dilations=[1, 2]>(x, image, block)"
        subject = self.check(nodes, {"x": normal(2, 18, 16)}, image=ints(6, 5), block=ints(3, 2))
        with self.assertRaisesRegex(Exception, "does not hold 16 blocks"):
            subject.run({"x": normal(2, 18, 15)})

    def test_mean_variance_normalization(self):
        for attributes, rank in itertools.product(("", "<axes=[0, -1]>"), (2, 3, 4, 5)):
            with self.subTest(attributes, rank=rank):
                nodes = f"y = MeanVarianceNormalization{attributes}(x)"
                self.check(nodes, {"x": normal(*(6, 3, 4, 5, 2)[:rank])})

    def test_reverse_sequence(self):
        for axes in ("", "<batch_axis=0, time_axis=1>"):
            inputs = {"x": normal(3, 3, 2), "lengths": ints(3, 1, 2)}
            subject = self.check(f"y = ReverseSequence{axes}(x, lengths)", inputs)
            for bad in (4, -1):
                with self.subTest(axes, bad=bad), self.assertRaisesRegex(Exception, "index"):
                    subject.run(inputs | {"lengths": ints(1, bad, 1)})
