"""Pools that are dilated, have three spatial axes, take a norm or give indices."""

import itertools

import numpy as np

from ..support import GraphTest, Subject, make_model, normal

POOLS = ("MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, ", "LpPool<", "LpPool<p=3, ")
# The attributes, and the shape of x.
WINDOWS = [
    ("kernel_shape=[3], dilations=[4], strides=[2], pads=[2, 1]", (2, 3, 20)),
    ("kernel_shape=[3], dilations=[3], strides=[4]", (1, 2, 5)),
    ("kernel_shape=[2, 3], dilations=[3, 2], strides=[2, 3], pads=[1, 0, 0, 2]", (1, 3, 9, 11)),
    ("kernel_shape=[2, 3], strides=[3, 2], pads=[1, 2, 0, 1]", (2, 2, 7, 6)),
    ("kernel_shape=[3, 2, 2], strides=[2, 2, 1], pads=[1, 0, 1, 2, 1, 0]", (2, 2, 6, 5, 4)),
    ("kernel_shape=[2, 1, 3], strides=[1, 2, 2], dilations=[2, 1, 2]", (1, 2, 5, 4, 8)),
    ('kernel_shape=[2, 3, 3], strides=[2, 2, 2], auto_pad="SAME_UPPER"', (1, 2, 5, 4, 7)),
    ("kernel_shape=[2, 2, 2]", (0, 2, 3, 3, 3)),
]


class Pools(GraphTest):
    def test_windows(self):
        for pool, (window, shape), ceil_mode in itertools.product(POOLS, WINDOWS, (0, 1)):
            nodes = f"y = {pool}{window}, ceil_mode={ceil_mode}>(x)"
            is_disputed = ceil_mode and "dilations" in window and "count_include_pad" in pool
            with self.subTest(nodes):
                subject = self.check(nodes, {"x": normal(*shape)}, opset=19, may_split=True)
                self.assertEqual(len(subject.steps()), 0 if is_disputed else 1)

    def test_channels_last(self):
        for pool, (window, shape) in itertools.product(POOLS, WINDOWS[:6]):
            nodes = f"c = Conv(x, w)  y = {pool}{window}>(c)"
            with self.subTest(nodes):
                w = normal(4, shape[1], *[1] * len(shape[2:]))
                self.check(nodes, {"x": normal(*shape)}, opset=19, w=w)

    def test_indices_are_those_of_the_first_maximum(self):
        for (window, shape), order, ceil_mode in itertools.product(WINDOWS, (0, 1), (0, 1)):
            nodes = f"y, i = MaxPool<{window}, storage_order={order}, ceil_mode={ceil_mode}>(x)"
            for dtype in np.float32, np.int8:
                with self.subTest(nodes, dtype=dtype):
                    self.check(nodes, {"x": normal(*shape).round().astype(dtype)}, outputs="yi")

    def test_indices_find_nan_and_never_the_padding(self):
        inputs = {"x": np.float32([[[-np.inf, -np.inf, 1, np.nan, np.nan, 7]]])}
        nodes = "y, i = MaxPool<kernel_shape=[3], strides=[3], pads=[1, 2]>(x)"
        y, i = Subject(make_model(nodes, inputs, outputs="yi")).run(inputs)
        np.testing.assert_array_equal(y, [[[-np.inf, np.nan, 7]]])
        np.testing.assert_array_equal(i, [[[0, 3, 5]]])

    def test_a_dilated_window_may_miss_every_element(self):
        inputs = {"x": normal(1, 2, 5)}
        nodes = "y, i = MaxPool<kernel_shape=[2], dilations=[6], pads=[1, 1]>(x)"
        y, i = Subject(make_model(nodes, inputs, outputs="yi")).run(inputs)
        np.testing.assert_array_equal(y, [[[-np.inf], [-np.inf]]])
        np.testing.assert_array_equal(i, [[[10], [10]]])

    def test_same_padding_is_never_negative(self):
        inputs = {"x": np.float32([[[1, 2, 3, 4, 5, 6]]])}
        for pool, pad in itertools.product(POOLS, ("SAME_UPPER", "SAME_LOWER")):
            nodes = f'y = {pool}kernel_shape=[1], strides=[3], auto_pad="{pad}">(x)'
            with self.subTest(nodes):
                [y] = Subject(make_model(nodes, inputs)).run(inputs)
                np.testing.assert_allclose(y, [[[1, 4]]], 1e-6)

    def test_large_windows_on_opencl(self):
        for pool in POOLS[:2]:
            nodes = f"y = {pool}kernel_shape=[31, 31], pads=[15, 15, 15, 15]>(x)"
            with self.subTest(nodes):
                self.check(nodes, {"x": normal(1, 2, 40, 70)}, device="opencl")
