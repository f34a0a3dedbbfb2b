"""The random operators. Their draws are not the CPU provider's, so these check distributions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..support import GraphTest, Subject, make_model, normal

COUNT = 20000
SIGMAS = 5  # Each test that uses this has a seed, so it cannot fail by chance.


def subject_of(nodes, inputs, **details):
    return Subject(make_model(nodes, inputs, 22, **details))


def draw(nodes, inputs, **details):
    return subject_of(nodes, inputs, **details).run(inputs)[0]


class Distributions(GraphTest):
    def assert_chance(self, happened, chance):
        spread = SIGMAS * np.sqrt(chance * (1 - chance) / happened.size)
        self.assertAlmostEqual(happened.mean(), chance, delta=spread)

    def test_uniform(self):
        y = draw(f"y = RandomUniform<shape=[{COUNT}], low=-1.0, high=3.0, seed=1.0>()", {})
        self.assertEqual((y.dtype, y.shape), (np.float32, (COUNT,)))
        self.assertTrue(y.min() >= -1 and y.max() < 3)
        self.assert_chance(y < 0, 0.25)

    def test_a_half_stays_below_its_upper_bound(self):
        nodes = "u = RandomUniformLike<dtype=10, seed=1.0>(x) y = Add(u, u)"
        y = draw(nodes, {"x": np.zeros(COUNT, np.int8)})
        self.assertEqual(y.dtype, np.float16)
        self.assertLess(y.max(), 2)

    def test_normal(self):
        attributes = "mean=2.0, scale=3.0, seed=1.0"
        for nodes in (f"RandomNormal<shape=[2, {COUNT}], dtype=11,", "RandomNormalLike<"):
            inputs = {"x": np.zeros((2, COUNT))} if "Like" in nodes else {}
            y = draw(f"y = {nodes} {attributes}>({''.join(inputs)})", inputs)
            self.assertEqual((y.dtype, y.shape), (np.float64, (2, COUNT)))
            self.assert_chance(y < 2, 0.5)
            self.assert_chance(y < 5, 0.841345)

    def test_bernoulli(self):
        chances = np.float32([0, 0.2, 1])
        y = draw("y = Bernoulli<dtype=9, seed=1.0>(x)", {"x": np.tile(chances, (COUNT, 1))})
        self.assertEqual(y.dtype, bool)
        for column, chance in zip(y.T, chances, strict=True):
            self.assert_chance(column, chance)

    def test_multinomial(self):
        chances = np.array([[0, 0.1, 0, 0.6, 0.3], [0.5, 0.25, 0.25, 0, 0]])
        with np.errstate(divide="ignore"):
            inputs = {"x": (np.log(chances) + 500).astype(np.float32)}
        y = draw(f"y = Multinomial<sample_size={COUNT // 4}, seed=1.0>(x)", inputs)
        self.assertEqual((y.dtype, y.shape), (np.int32, (2, COUNT // 4)))
        for (row, outcome), chance in np.ndenumerate(chances):
            self.assert_chance(y[row] == outcome, chance)

    def test_dropout_trains_only_when_it_is_told_to(self):
        inputs = {"x": normal(COUNT), "t": np.array(True)}
        subject = subject_of("y, m = Dropout<seed=1>(x, r, t)", inputs, outputs="ym", r=0.75)
        y, mask = subject.run(inputs)
        self.assert_chance(mask, 0.25)
        np.testing.assert_array_equal(y, np.where(mask, 4 * inputs["x"], 0))
        self.assert_agrees(subject, inputs | {"t": np.array(False)})

    def test_dropout_takes_a_half_as_its_ratio(self):
        inputs = {"x": normal(COUNT), "r": np.array(0.75, np.float16), "t": np.array(True)}
        model = make_model("y = Dropout<seed=1>(x, r, t)", inputs)
        self.assert_chance(Subject(model, device="auto").run(inputs)[0] != 0, 0.25)

    def test_a_bad_shape_is_refused(self):
        with self.assertRaisesRegex(Exception, "RandomNormal 'y'.*2\\^56"):
            draw(f"y = RandomNormal<shape=[{2**40}, {2**40}]>()", {})


class Streams(GraphTest):
    SEEDED = "y = RandomUniform<shape=[7], seed=3.0>()"

    def runs(self, subject, count):
        return [tuple(subject.run({})[0]) for _ in range(count)]

    def test_each_run_is_fresh_and_each_session_repeats(self):
        first, second = (self.runs(subject_of(self.SEEDED, {}), 3) for _ in range(2))
        self.assertEqual(first, second)
        self.assertEqual(np.unique(first).size, 21)
        self.assertNotIn(tuple(draw(self.SEEDED.replace("3.0", "3.5"), {})), first)

    def test_without_a_seed_sessions_and_nodes_differ(self):
        nodes = "a = RandomNormalLike(c) b = RandomNormalLike(c) y = Sub(a, b)"
        first, second = (draw(nodes, {}, c=normal(8)) for _ in range(2))
        self.assertTrue(first.any())
        self.assertTrue((first != second).any())

    def test_concurrent_runs_share_out_the_stream(self):
        subject = subject_of(self.SEEDED, {})
        with ThreadPoolExecutor(4) as pool:
            parts = list(pool.map(lambda _: self.runs(subject, 25), range(4)))
        drawn = [run for part in parts for run in part]
        self.assertCountEqual(drawn, self.runs(subject_of(self.SEEDED, {}), 100))

    def test_the_default_device_draws_the_same_stream(self):
        subject = Subject(make_model(self.SEEDED, {}, 22), device="auto")
        self.assertEqual(self.runs(subject, 2), self.runs(subject_of(self.SEEDED, {}), 2))
