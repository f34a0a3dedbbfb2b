"""The scatters, and the operators whose result's size depends on the data."""

import itertools

import numpy as np

from ..support import GraphTest, Subject, ints, make_model, normal

_random = np.random.default_rng(1)
REDUCTIONS = ("none", "add", "mul", "max", "min")


class Scatters(GraphTest):
    def test_elements_with_repeated_and_negative_indices(self):
        for reduction, axis in itertools.product(REDUCTIONS, (0, -1)):
            with self.subTest(reduction, axis=axis):
                index = _random.integers(-4, 4, (3, 5, 4), np.int32)
                inputs = {"x": normal(4, 5, 6), "i": index, "u": normal(3, 5, 4)}
                attributes = f'axis={axis}, reduction="{reduction}"'
                self.check(f"y = ScatterElements<{attributes}>(x, i, u)", inputs)

    def test_slices(self):
        for reduction, run in itertools.product(REDUCTIONS, (1, 2, 3)):
            with self.subTest(reduction, run=run):
                x, index = normal(4, 5, 6), _random.integers(-4, 4, (2, 7, run))
                inputs = {"x": x, "i": index, "u": normal(2, 7, *x.shape[run:])}
                self.check(f'y = ScatterND<reduction="{reduction}">(x, i, u)', inputs)

    def test_the_oldest_form(self):
        inputs = {"x": normal(2, 3), "i": ints([2], [0]), "u": normal(2, 1)}
        self.check("y = Scatter<axis=1>(x, i, u)", inputs, opset=10)

    def test_no_updates(self):
        inputs = {"x": normal(2, 3), "i": np.zeros((0, 2), np.int64), "u": normal(0)}
        self.check("y = ScatterND(x, i, u)", inputs)

    def test_an_index_with_no_components_names_all_of_the_data(self):
        inputs = {"x": normal(2, 3), "i": np.zeros((4, 0), np.int64), "u": normal(4, 2, 3)}
        self.check('y = ScatterND<reduction="add">(x, i, u)', inputs)

    def test_channels_last_data_is_not_overwritten(self):
        nodes = "t = Transpose<perm=[0, 3, 1, 2]>(x) s = ScatterND(t, i, u) y = Sub(s, t)"
        self.check(nodes, {"x": normal(1, 3, 4, 2), "i": ints([0, 1, 2]), "u": normal(1, 4)})

    def test_a_half_with_a_widened_update(self):
        inputs = {"x": normal(3, dtype=np.float16), "i": ints([1]), "u": np.float16([0.5])}
        self.check("v = Exp(u) s = ScatterND(x, i, v) y = Mul(s, s)", inputs)

    def test_an_index_out_of_range_fails_that_run_alone(self):
        inputs = {"x": normal(2, 3), "i": ints([1, 2]), "u": normal(1)}
        subject = Subject(make_model("y = ScatterND(x, i, u)", inputs))
        with self.assertRaisesRegex(Exception, "the index 3 is outside an axis of size 3"):
            subject.run(inputs | {"i": ints([0, 3])})
        self.assert_agrees(subject, inputs)

    def test_a_cache_is_written_at_each_batchs_own_position(self):
        inputs = {"x": np.zeros((2, 1, 4, 1), np.float32), "u": normal(2, 1, 2, 1), "i": ints(1, 7)}
        nodes = 'y = TensorScatter<mode="circular">(x, u, i)'
        (a, b), (c, d) = inputs["u"].reshape(2, 2)
        (y,) = Subject(make_model(nodes, inputs, 24)).run(inputs)
        np.testing.assert_array_equal(y.reshape(2, 4), [[0, a, b, 0], [d, 0, 0, c]])

        linear = Subject(make_model("y = TensorScatter(x, u, i)", inputs, 24))
        for start in (3, -1):
            with self.assertRaisesRegex(Exception, f"2 rows from {start} on do not fit in a cache"):
                linear.run(inputs | {"i": ints(0, start)})


class Selections(GraphTest):
    def test_non_zero(self):
        mixed = np.float32([[0, -0.0, np.nan], [1e-40, 0, 2]])
        for x in (mixed, normal(2, 3, 4) > 0, np.zeros((2, 2), np.int64), normal(0, 3)):
            with self.subTest(x):
                self.check("y = NonZero(x)", {"x": x})

    def test_a_scalar_has_no_coordinates(self):
        inputs = {"x": np.array(True)}
        (y,) = Subject(make_model("y = NonZero(x)", inputs)).run(inputs)
        self.assertEqual(y.shape, (0, 1))

    def test_a_masked_assignment_follows_the_mask_of_each_run(self):
        nodes = """m = Less(x, zero) n = NonZero(m) i = Transpose(n)
            g = GatherND(x, i) u = Neg(g) y = ScatterND(x, i, u)"""
        subject = Subject(make_model(nodes, {"x": normal(1, 1)}, zero=0.0))
        for x in (normal(5, 7), np.ones((2, 2), np.float32), normal(9, 1)):
            np.testing.assert_array_equal(subject.run({"x": x})[0], np.abs(x))

    def test_compress(self):
        for axis, length in itertools.product(("", "<axis=0>", "<axis=-1>"), (0, 2, 4, 15)):
            with self.subTest(axis, length=length):
                inputs = {"x": normal(3, 4), "c": np.arange(length) % 3 != 1}
                self.check(f"y = Compress{axis}(x, c)", inputs)


class Suppression(GraphTest):
    def inputs(self, count):
        """Coordinates and scores on a coarse grid: ties, flipped corners and empty boxes."""
        boxes = _random.integers(-2, 12, (2, count, 4)).astype(np.float32)
        return {"b": boxes, "s": _random.integers(-8, 8, (2, 3, count)).astype(np.float32) / 8}

    def test_it_selects_what_the_cpu_provider_does(self):
        forms = itertools.product((0, 1), ("", ", n", ", n, iou", ", n, iou, least"), (5, 10**12))
        for centered, rest, most in forms:
            nodes = f"y = NonMaxSuppression<center_point_box={centered}>(b, s{rest})"
            constants = {"n": ints(most), "iou": np.float32([0.5]), "least": np.float32([0.25])}
            subject = Subject(make_model(nodes, self.inputs(1), **constants))
            for count in (0, 1, 16, 203):
                with self.subTest(nodes, most=most, count=count):
                    self.assert_agrees(subject, self.inputs(count))

    def test_a_box_with_a_nan_overlaps_nothing(self):
        boxes = np.tile(np.float32([0, 0, 1, 1]), (1, 6, 1))
        boxes[0, range(4), range(4)] = np.nan
        inputs = {"b": boxes, "s": np.ones((1, 1, 6), np.float32)}
        self.check("y = NonMaxSuppression(b, s, n)", inputs, n=ints(9))

    def test_bad_arguments_are_refused(self):
        inputs = self.inputs(4) | {"iou": np.float32([0.5])}
        subject = Subject(make_model("y = NonMaxSuppression(b, s, n, iou)", inputs, n=ints(2)))
        with self.assertRaisesRegex(Exception, "iou_threshold is 1.5"):
            subject.run(inputs | {"iou": np.float32([1.5])})
        with self.assertRaisesRegex(Exception, r"boxes are \[2, 5, 4\] and its scores \[2, 3, 4\]"):
            subject.run(inputs | {"b": normal(2, 5, 4)})
