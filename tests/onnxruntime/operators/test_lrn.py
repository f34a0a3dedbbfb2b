"""LRN, held to its definition: the CPU provider takes only rank 4 and odd sizes."""

import itertools

import numpy as np

from ..support import GraphTest, Subject, make_model, normal


def by_definition(x, size, alpha, beta, bias):
    squares = x.astype(np.float64) ** 2
    windows = [slice(max(c - (size - 1) // 2, 0), c + size // 2 + 1) for c in range(x.shape[1])]
    sums = np.stack([squares[:, window].sum(1) for window in windows], 1)
    return x / (bias + alpha / size * sums) ** beta


class LocalResponseNorm(GraphTest):
    def test_sizes_ranks_and_dtypes(self):
        shapes = ((2, 6), (2, 6, 3, 4), (1, 1, 5), (0, 3, 2))
        dtypes = (np.float32, np.float16)
        for size, shape, dtype in itertools.product((1, 4, 5, 99), shapes, dtypes):
            with self.subTest(size=size, shape=shape, dtype=dtype):
                inputs = {"x": 200 * normal(*shape, dtype=dtype)}  # Squares pass f16's range.
                nodes = f"y = LRN<size={size}, alpha=0.25, beta=0.5, bias=2.0>(x)"
                [y] = Subject(make_model(nodes, inputs)).run(inputs)
                answer = by_definition(inputs["x"], size, 0.25, 0.5, 2).astype(dtype)
                np.testing.assert_allclose(y, answer, 4 * np.finfo(dtype).eps, strict=True)

    def test_channels_last(self):
        nodes = "t = Transpose<perm=[0, 3, 1, 2]>(x) y = LRN<size=3, alpha=0.5>(t)"
        self.check(nodes, {"x": normal(2, 3, 4, 7)})
