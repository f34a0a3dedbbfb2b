"""LSTM, GRU and RNN."""

import itertools

import numpy as np

from tools.provider.session import cpu_session

from ..support import GraphTest, Subject, make_model, normal, plain_options

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
FORMS = ("LSTM<", "GRU<", "GRU<linear_before_reset=1, ", "RNN<")
HIDDEN, FEATURES = 5, 3


def layer(form, direction="forward", given="b h c p", steps=4, batch=3, lengths=None):
    """A node's text, its inputs, its weights and the names of its outputs."""
    kind = form.partition("<")[0]
    count, width = 1 + (direction == "bidirectional"), GATES[kind] * HIDDEN
    inputs = {"x": normal(steps, batch, FEATURES)}
    weights = {"w": normal(count, width, FEATURES) / 2, "r": normal(count, width, HIDDEN) / 2}
    names = ["b", "lengths", "h", "c", "p"] if kind == "LSTM" else ["b", "lengths", "h"]
    for name in sorted(set(given.split()) & set(names)):
        if name in "hc":
            inputs[name] = normal(count, batch, HIDDEN)
        else:
            weights[name] = normal(count, 2 * width if name == "b" else 3 * HIDDEN) / 2
    if lengths is not None:
        inputs["lengths"] = np.array(lengths, np.int32)
    listed = ", ".join(name if name in inputs | weights else '""' for name in names)
    outputs = ("y", "last_h", "last_c") if kind == "LSTM" else ("y", "last_h")
    attributes = f'hidden_size={HIDDEN}, direction="{direction}"'
    node = f"{', '.join(outputs)} = {form}{attributes}>(x, w, r, {listed})"
    return node, inputs, weights, outputs


class Recurrent(GraphTest):
    def check_layer(self, form, *arguments, device="reference", **details):
        nodes, inputs, weights, outputs = layer(form, *arguments, **details)
        with self.subTest(nodes, **details):
            self.check(nodes, inputs, outputs=outputs, device=device, **weights)

    def test_directions_and_optional_inputs(self):
        directions = ("forward", "reverse", "bidirectional")
        for case in itertools.product(FORMS, directions, ("", "b", "h c", "b h c p")):
            self.check_layer(*case)

    def test_one_step_and_one_row(self):
        for form, steps, batch in itertools.product(FORMS, (1, 2, 5), (1, 2)):
            self.check_layer(form, "bidirectional", steps=steps, batch=batch)

    def test_sequences_of_unequal_lengths(self):
        cases = ([4, 1, 3], [2, 0, 2], [4, 4, 4])
        for form, direction, lengths in itertools.product(
            FORMS, ("reverse", "bidirectional"), cases
        ):
            self.check_layer(form, direction, lengths=lengths)

    def test_padding_reaches_no_result(self):
        nodes, inputs, weights, outputs = layer("LSTM<", "bidirectional", lengths=[4, 1, 3])
        subject = Subject(make_model(nodes, inputs, outputs=outputs, **weights))
        answers = subject.run(inputs)
        inputs["x"][1:, 1] = np.nan
        for result, answer in zip(subject.run(inputs), answers, strict=True):
            np.testing.assert_array_equal(result, answer)

    def test_clip_and_coupled_gates(self):
        for form in (*(f"{form}clip=0.6, " for form in FORMS), "LSTM<input_forget=1, "):
            self.check_layer(form, "bidirectional")

    def test_activations_take_their_numbers_in_order(self):
        for form in (
            'LSTM<activations=["HardSigmoid", "ScaledTanh", "Softsign", "Tanh", "Elu", "Affine"],'
            " activation_alpha=[0.3, 0.9, 0.7, -0.5], activation_beta=[0.4, 1.5, 0.1], ",
            'GRU<activations=["HardSigmoid", "LeakyRelu", "sigmoid", "Softplus"], ',
            'RNN<activations=["Relu", "Tanh"], ',
            'RNN<activations=["ThresholdedRelu", "ThresholdedRelu"], activation_alpha=[0.2, 0.6], ',
        ):
            self.check_layer(form, "bidirectional")

    def test_weights_that_are_inputs(self):
        for form in FORMS:
            nodes, inputs, weights, outputs = layer(form, "bidirectional")
            with self.subTest(form):
                self.check(nodes, inputs | weights, outputs=outputs)

    def test_only_the_last_state(self):
        nodes, inputs, weights, _ = layer("GRU<")
        self.check(nodes.replace("y", '""', 1), inputs, outputs=["last_h"], **weights)

    def test_batch_first(self):
        """The CPU provider lacks this layout, so it gets the other."""
        for form in FORMS:
            nodes, inputs, weights, outputs = layer(form, "bidirectional", lengths=[4, 1, 3])
            model = make_model(nodes, inputs, outputs=outputs, **weights)
            y, *states = cpu_session(model, plain_options()).run(None, inputs)
            answers = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
            inputs = {k: x.swapaxes(0, 1).copy() if x.ndim == 3 else x for k, x in inputs.items()}
            nodes = nodes.replace("<", "<layout=1, ")
            model = make_model(nodes, inputs, outputs=outputs, **weights)
            for result, answer in zip(Subject(model).run(inputs), answers, strict=True):
                np.testing.assert_allclose(result, answer, atol=1e-5, strict=True)

    def test_other_floats(self):
        nodes, inputs, weights, outputs = layer("LSTM<", "bidirectional", steps=20)

        def run_in(dtype, open_session):
            given, constants = (
                {name: x.astype(np.float16).astype(dtype) for name, x in group.items()}
                for group in (inputs, weights)
            )
            model = make_model(nodes, given, outputs=outputs, **constants)
            return open_session(model).run(None, given)

        answers = run_in(np.float32, lambda model: cpu_session(model, plain_options()))
        for dtype, tolerance in ((np.float16, 2**-10), (np.float64, 1e-5)):
            results = run_in(dtype, lambda model: Subject(model).session)
            for result, answer in zip(results, answers, strict=True):
                self.assertEqual(result.dtype, dtype)
                np.testing.assert_allclose(result, answer, tolerance, 1e-5)

    def test_no_steps_and_no_rows(self):
        for steps, batch in ((0, 2), (3, 0)):
            nodes, inputs, weights, outputs = layer("GRU<", steps=steps, batch=batch)
            y, last = Subject(make_model(nodes, inputs, outputs=outputs, **weights)).run(inputs)
            self.assertEqual(y.shape, (steps, 1, batch, HIDDEN))
            np.testing.assert_array_equal(last, inputs["h"], strict=True)

    def test_refusals(self):
        nodes, inputs, weights, outputs = layer("LSTM<", lengths=[4, 1, 3])
        subject = Subject(make_model(nodes, inputs, outputs=outputs, **weights))
        for wrong, message in (
            ({"lengths": np.array([5, 1, 1], np.int32)}, "holds 5, but a length is from 0 to 4"),
            ({"c": normal(1, 2, HIDDEN)}, r"'c' has the shape \[1, 2, 5\], but must have \[1, 3"),
            ({"x": normal(4, 3, 7)}, r"'w' has the shape \[1, 20, 3\], but must have \[1, 20, 7"),
        ):
            with self.subTest(message), self.assertRaisesRegex(Exception, message):
                subject.run(inputs | wrong)

    def test_on_opencl(self):
        self.check_layer("LSTM<", "bidirectional", "b", batch=1, device="opencl")
        self.check_layer("GRU<", "bidirectional", lengths=[4, 1, 3], device="opencl")
