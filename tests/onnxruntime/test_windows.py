"""Pools and convolutions whose windows are larger than their inputs."""

import itertools

import numpy as np

from tools.provider.session import cpu_session

from .support import GraphTest, Subject, make_model, normal, plain_options, quiet_run

POOLS = ("MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, ")


class Windows(GraphTest):
    def test_a_window_longer_than_the_input_gives_an_empty_tensor(self):
        inputs = {"x": normal(1, 1, 2)}
        subject = self.check("y = MaxPool<kernel_shape=[3]>(x)", inputs)
        self.assertEqual(subject.run(inputs)[0].shape, (1, 1, 0))

    def test_an_empty_result_feeds_later_nodes(self):
        nodes = "t = MaxPool<kernel_shape=[3, 2]>(x) u = Neg(t) y = Concat<axis=2>(u, u)"
        for dtype in (np.float32, np.float16, np.int8):
            with self.subTest(dtype):
                self.check(nodes, {"x": normal(2, 3, 2, 5, dtype=dtype)})

    def assert_agrees_or_both_refuse(self, subject, inputs):
        try:
            cpu_session(subject.model, plain_options()).run(None, inputs, quiet_run())
        except Exception:  # ONNX Runtime's errors have no common base.
            with self.assertRaisesRegex(Exception, "the kernel spans"):
                subject.run(inputs)
        else:
            self.assert_agrees(subject, inputs)

    def test_pools_around_the_length_of_the_input(self):
        forms = itertools.product(POOLS, (18, 19), (1, 2, 4), (0, 1), ([0, 0], [1, 0], [0, 2]))
        for pool, opset, stride, ceil_mode, pads in forms:
            window = f"kernel_shape=[6], strides=[{stride}], pads={pads}, ceil_mode={ceil_mode}"
            nodes = f"y = {pool}{window}>(x)"
            subject = Subject(make_model(nodes, {"x": normal(1, 1, 1)}, opset))
            for length in range(1, 7):
                with self.subTest(nodes, opset=opset, length=length):
                    self.assert_agrees_or_both_refuse(subject, {"x": normal(1, 2, length)})

    def test_one_axis_overhangs_and_the_other_does_not(self):
        for pool in POOLS:
            with self.subTest(pool):
                nodes = f"y = {pool}kernel_shape=[3, 2], strides=[2, 2]>(x)"
                self.check(nodes, {"x": normal(1, 2, 2, 5)})

    def test_no_images(self):
        for pool, length in itertools.product(POOLS, (0, 2)):
            with self.subTest(pool, length=length):
                self.check(
                    f"y = {pool}kernel_shape=[2], pads=[1, 1]>(x)", {"x": normal(0, 1, length)}
                )

    def test_convolutions_of_empty_and_short_inputs(self):
        shapes = ((0, 1, 2), (1, 0, 4), (1, 1, 0), (0, 1, 0), (1, 1, 2))
        for shape, window in itertools.product(shapes, ("pads=[2, 2]", "strides=[2]")):
            with self.subTest(window, shape=shape):
                inputs = {"x": normal(*shape)}
                model = make_model(f"y = Conv<{window}>(x, w)", inputs, w=normal(2, shape[1], 3))
                self.assert_agrees_or_both_refuse(Subject(model), inputs)

    def test_efficientnets_global_pool(self):
        nodes = "y = AveragePool<kernel_shape=[1280, 1280], strides=[1280, 1280], ceil_mode=1>(x)"
        inputs = {"x": normal(1, 1280, 7, 7)}
        [y] = Subject(make_model(nodes, inputs), "opencl").run(inputs)
        np.testing.assert_allclose(y, inputs["x"].mean((2, 3), keepdims=True), atol=1e-6)

    def test_a_convolution_dilated_far_past_its_input(self):
        far = 10**8
        nodes = f"y = Conv<dilations=[{far}, {far}], pads={[far] * 4}>(x, w)"
        inputs, weight = {"x": normal(1, 2, 4, 5)}, normal(3, 2, 3, 3)
        [y] = Subject(make_model(nodes, inputs, w=weight), "opencl").run(inputs)
        by_centre_tap = np.einsum("nchw,oc->nohw", inputs["x"], weight[:, :, 1, 1])
        np.testing.assert_allclose(y, by_centre_tap, atol=1e-5)
