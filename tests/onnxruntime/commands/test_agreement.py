"""The verdict on a model's outputs, given results whose errors are known."""

import math

import numpy as np
from onnxruntime_ep_clarion.check.agreement import Reference, Verdict, compare, difference, furthest
from onnxruntime_ep_clarion.sessions import cpu_session

from ..support import normal
from .support import CommandTest, parse_model

NAN, INF = math.nan, math.inf


class Agreement(CommandTest):
    def reference(self, model, feeds, **how):
        path = self.save(model, **how)
        session = cpu_session(path)
        return Reference(path, session, feeds, session.run(None, feeds))

    def verdicts(self, results, reference, *operators):
        return {x.output: x.verdict for x in compare(results, reference, set(operators))}

    def test_differences(self):
        cases = [
            ([1.0, -4.0], [2.0, -4.0], 0.25),
            ([NAN, INF, 1.0], [NAN, INF, 2.0], 0.5),
            ([NAN, 1.0], [1.0, 1.0], INF),
            ([1.0, 1.0], [NAN, 1.0], INF),
            ([-INF], [INF], INF),
            ([0.5], [0.0], 0.5),
            ([], [], 0),
            ([1.0], [[1.0]], INF),
            ([2**62, 1, 2, 3], [2**62 + 1, 1, 2, 3], 0.25),
            ([True, False], [True, True], 0.5),
            (["a", "b"], ["a", "c"], 0.5),
        ]
        for result, answer, error in cases:
            with self.subTest(result=result, answer=answer):
                self.assertEqual(difference(np.array(result), np.array(answer)).error, error)

    def test_a_few_huge_values_hide_no_error(self):
        scores = np.float32([0.1, 0.9, 0.3])
        for huge in ([-1e4], [np.finfo(np.float32).min] * 100, [640, 320]):
            answer = np.float32([*huge, *scores])
            with self.subTest(huge[0]):
                self.assertFalse(
                    difference(np.float32([*huge, *scores + 0.1]), answer).is_tolerable
                )
                self.assertTrue(difference(answer * np.float32(1 - 1e-5), answer).is_tolerable)

    def test_tiny_probabilities_may_be_rounded_away(self):
        answer = np.float32([1, 1e-7, 1e-8, 1e-9])
        self.assertTrue(difference(np.float32([1, 0, 0, 0]), answer).is_tolerable)

    def test_each_output_is_judged_by_its_worst_run(self):
        right, off, broken = np.float32([[1], [2], [NAN]])
        found = furthest([[off, right, off], [right, off, broken]], [right] * 3)
        np.testing.assert_array_equal(found, [off, off, broken])

    def test_a_large_error_is_never_agreement(self):
        graph = "(float[n] x) => (float[n] y) { fast = Mul(x, rate)  y = Sin(fast) }"
        reference = self.reference(parse_model(graph, rate=np.float32(5000)), {"x": normal(256)})
        (found,) = compare([0.7 * reference.answers[0]], reference, set())
        self.assertLess(found.control, 0.15)
        self.assertEqual(found.verdict, Verdict.CHAOTIC)

    def test_outputs_without_content_prove_nothing(self):
        for x in np.float32([]), np.float32([0, NAN]):
            reference = self.reference("(float[n] x) => (float[n] y) { y = Neg(x) }", {"x": x})
            self.assertEqual(self.verdicts(reference.answers, reference), {"y": Verdict.BLANK})
        self.assertEqual(self.verdicts([x + 1], reference), {"y": Verdict.WRONG})

    def test_sequences_maps_and_absent_values(self):
        self.assertEqual(difference([{"a": 1.0, "b": 3.0}], [{"b": 4.0, "a": 1.0}]).error, 0.25)
        self.assertEqual(difference([np.ones(1)], []).error, INF)
        self.assertEqual(difference(None, None).error, 0)

    def test_a_control_excuses_only_a_sensitive_output(self):
        graph = """(float[n] x) => (float[n] calm, float[n] sensitive) {
            calm = Sin(x)  fast = Mul(x, rate)  sensitive = Sin(fast) }"""
        reference = self.reference(parse_model(graph, rate=np.float32(1000)), {"x": normal(256)})
        for error, calm, sensitive in (
            (1e-4, Verdict.AGREES, Verdict.AGREES),
            (1e-2, Verdict.WRONG, Verdict.SENSITIVE),
            (1, Verdict.WRONG, Verdict.WRONG),
            (NAN, Verdict.WRONG, Verdict.WRONG),
        ):
            found = self.verdicts([x + error for x in reference.answers], reference)
            self.assertEqual(found, {"calm": calm, "sensitive": sensitive}, error)

    def test_a_model_of_integer_inputs_has_a_control_too(self):
        graph = """(int64[n] i) => (float[n] y) {
            x = Gather(table, i)  wide = Cast<to=1>(x)  y = Sin(wide) }"""
        for table in (1000 * normal(256), 10 * normal(256, dtype=np.float16)):
            reference = self.reference(parse_model(graph, table=table), {"i": np.arange(256)})
            found = self.verdicts([reference.answers[0] + 0.01], reference)
            self.assertEqual(found, {"y": Verdict.SENSITIVE}, table.dtype)

    def test_int8_activations_need_not_be_rounded_as_the_cpu_provider_does(self):
        graph = """(float[4, 64] x) => (float[4, 64] y) { y = com.microsoft.MatMulNBits
            <K = 64, N = 64, bits = 4, block_size = 32, accuracy_level = 4> (x, codes, scales) }"""
        codes = np.random.default_rng(0).integers(0, 256, (64, 2, 16), np.uint8)
        model = parse_model(graph, codes=codes, scales=np.ones(128, np.float32))
        x = normal(4, 64)
        reference = self.reference(model, {"x": x}, save_as_external_data=True)
        weights = np.stack([codes & 15, codes >> 4], -1).reshape(64, 64).astype(np.float32) - 8
        self.assertLessEqual(self.verdicts([x @ weights.T], reference)["y"], Verdict.SENSITIVE)
        self.assertEqual(self.verdicts([1.2 * x @ weights.T], reference)["y"], Verdict.WRONG)

    def test_the_unoptimised_answer_is_right_too(self):
        reference = self.reference("(float[n] x) => (float[n] y) { y = Neg(x) }", {"x": normal(8)})
        reference.answers[0] *= 2  # As if an optimisation had changed it.
        found = self.verdicts([-reference.feeds["x"]], reference)
        self.assertEqual(found, {"y": Verdict.AGREES_UNOPTIMISED})

    def test_random_numbers_excuse_only_the_outputs_that_they_reach(self):
        graph = """(float[n] x) => (float[n] noise, float[n] y) {
            noise = RandomNormalLike(x)  y = Neg(x) }"""
        reference = self.reference(graph, {"x": normal(8)})
        found = self.verdicts([x + 1 for x in reference.answers], reference, "RandomNormalLike")
        self.assertEqual(found, {"noise": Verdict.RANDOM, "y": Verdict.WRONG})
        found = self.verdicts([x + NAN for x in reference.answers], reference, "RandomNormalLike")
        self.assertEqual(found["noise"], Verdict.WRONG)
