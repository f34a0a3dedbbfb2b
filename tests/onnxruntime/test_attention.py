"""The attention and rotary operators, against the CPU provider. ONNX's own have node tests too."""

import itertools
import unittest

import numpy as np
import onnxruntime

from .support import GraphTest, Subject, ints, make_model, normal

HEADS, GROUPS, SIZE = 4, 2, 16
CACHED = ("y", "present_key", "present_value")
ANGLES = normal(12, SIZE // 2)
TABLES = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}
GROUP_QUERY_INPUTS = "q k v past_key past_value seqlens total cos sin positions bias sink"
MULTI_HEAD_INPUTS = "q k v b mask bias past_key past_value"

needs_recent_runtime = unittest.skipIf(
    onnxruntime.__version__.startswith("1.24."),
    "ONNX Runtime 1.24 lacks this form, or does not mask its padding",
)


def i32(*values):
    return np.array(values, np.int32)


def call(operator, order, given, attributes, outputs):
    """A node that takes those of the inputs in `order` that are given."""
    names = [name if name in given else '""' for name in order.split()]
    while names[-1] == '""':
        names.pop()
    listed = ", ".join(f"{name}={value}" for name, value in attributes.items())
    listed = f"<{listed}>" if listed else ""
    return f"{', '.join(outputs)} = {operator}{listed}({', '.join(names)}) "


def as_halves(inputs):
    return {name: x.astype(np.float16) if x.dtype.kind == "f" else x for name, x in inputs.items()}


class AttentionTest(GraphTest):
    def assert_fails(self, subject, inputs, message):
        with self.assertRaisesRegex(Exception, message):
            subject.run(inputs)

    def assert_left(self, model, reason):
        self.assertRegex(Subject(model, may_split=True).log, f"Clarion leaves .*{reason}")


def tokens(new, lengths, past):
    """The inputs for `new` tokens, after which the rows have these lengths."""
    batch = len(lengths)
    return {
        "q": normal(batch, new, HEADS * SIZE),
        "k": normal(batch, new, GROUPS * SIZE),
        "v": normal(batch, new, GROUPS * SIZE),
        "past_key": normal(batch, GROUPS, past, SIZE),
        "past_value": normal(batch, GROUPS, past, SIZE),
        "seqlens": i32(*lengths) - 1,
        "total": np.array(max(lengths), np.int32),
    }


def group_query(inputs, outputs=CACHED, **attributes):
    attributes = {"num_heads": HEADS, "kv_num_heads": GROUPS} | attributes
    operator = "com.microsoft.GroupQueryAttention"
    node = call(operator, GROUP_QUERY_INPUTS, inputs, attributes, outputs)
    return make_model(node, inputs, outputs=outputs)


# New tokens, the rows' lengths with them, and the size of the past.
STEPS = {
    "a prompt": (5, [5, 5], 0),
    "a prompt in a cache of full size": (5, [5], 9),
    "a token": (1, [7, 7], 6),
    "a token in a cache of full size": (1, [4], 9),
    "a second prompt": (3, [8], 5),
}


class GroupQuery(AttentionTest):
    def check_steps(self, change=lambda inputs: inputs, device="reference", **attributes):
        subject = None
        for name, step in STEPS.items():
            with self.subTest(name, **attributes):
                inputs = change(tokens(*step))
                subject = subject or Subject(group_query(inputs, **attributes), device)
                self.assert_agrees(subject, inputs)

    def test_attributes(self):
        for attributes in {}, {"scale": 0.7}, {"softcap": 1.5}, {"local_window_size": 3}:
            self.check_steps(**attributes)

    @needs_recent_runtime
    def test_both_directions(self):
        self.check_steps(causal=0)

    def test_packed_and_rotary_on_the_default_device(self):
        def pack(inputs):
            qkv = np.concatenate([inputs.pop(name) for name in "qkv"], -1)
            return inputs | TABLES | {"q": qkv}

        self.check_steps(pack, "auto", do_rotary=1)

    def test_rotary(self):
        self.check_steps(lambda inputs: inputs | TABLES, do_rotary=1, rotary_interleaved=1)
        self.check_steps(lambda inputs: inputs | TABLES)

    def test_a_part_of_each_head_is_rotated(self):
        self.check_steps(
            lambda inputs: (
                {name: np.tile(x, 2) if x.ndim > 2 else x for name, x in inputs.items()} | TABLES
            ),
            do_rotary=1,
        )

    def test_position_ids(self):
        def add_positions(inputs):
            batch, new = inputs["q"].shape[:2]
            positions = (2 + 5 * np.arange(batch * new)) % 7
            return inputs | TABLES | {"positions": positions.reshape(batch, new)}

        self.check_steps(add_positions, do_rotary=1)

    def test_bias(self):
        def add_bias(inputs):
            return inputs | {"bias": normal(1, HEADS, inputs["q"].shape[1], int(inputs["total"]))}

        self.check_steps(add_bias, softcap=2.0)

    def test_halves(self):
        self.check_steps(lambda inputs: as_halves(inputs | TABLES), do_rotary=1)

    def test_without_a_past(self):
        inputs = tokens(5, [5, 5], 0)
        del inputs["past_key"], inputs["past_value"]
        self.assert_agrees(Subject(group_query(inputs)), inputs)

    @needs_recent_runtime
    def test_without_a_present(self):
        """The CPU provider does not read the past then, so it is no oracle."""
        inputs = tokens(1, [5], 4)
        alone, cached = (Subject(group_query(inputs, outputs)) for outputs in (["y"], CACHED))
        np.testing.assert_array_equal(alone.run(inputs)[0], cached.run(inputs)[0])

    @needs_recent_runtime
    def test_rows_of_unequal_lengths(self):
        for new, lengths, past in (5, [5, 2, 1], 0), (5, [3, 5], 8), (1, [3, 7, 1], 8):
            inputs = tokens(new, lengths, past) | TABLES
            for row, length in enumerate(lengths):
                for name in "past_key", "past_value":
                    inputs[name][row, :, length - 1 :] = 0
            with self.subTest(lengths):
                self.assert_agrees(Subject(group_query(inputs, do_rotary=1)), inputs)

    @needs_recent_runtime
    def test_a_layer_that_reads_the_cache_of_another(self):
        for step in (1, [6, 6], 6), (3, [6], 6), (6, [6], 6):
            inputs = tokens(*step) | TABLES
            inputs["k"] = inputs["v"] = inputs["k"][:, :0]
            with self.subTest(step):
                self.assert_agrees(Subject(group_query(inputs, do_rotary=1)), inputs)

    def test_bad_lengths(self):
        inputs = tokens(1, [5, 5], 4) | TABLES
        subject = Subject(group_query(inputs, do_rotary=1))
        short = {name: table[:4] for name, table in TABLES.items()}
        for change, message in [
            ({"seqlens": i32(4, -1)}, r"seqlens_k\[1\] is -1, but must be from 0 to 4"),
            ({"seqlens": i32(5, 4)}, r"seqlens_k\[0\] is 5, but must be from 0 to 4"),
            ({"seqlens": i32(4)}, "seqlens_k has 1 elements for a batch of 2"),
            ({"total": np.array(6, np.int32)}, "total_sequence_length is 6.*from 1 to 5"),
            ({"total": np.array(0, np.int32)}, "total_sequence_length is 0"),
            ({"past_value": normal(2, GROUPS, 2, SIZE)}, "the past is .* to hold 4 rows"),
            ({"q": normal(2, 1, 63)}, r"is not \[batch, length, 4 heads \* size\]"),
            ({"k": normal(2, 2, GROUPS * SIZE)}, "2 new keys for 1 queries"),
            (short, "cos_cache has 4 positions, which is too few for 5 tokens"),
        ]:
            with self.subTest(message):
                self.assert_fails(subject, inputs | change, message)
        self.assert_agrees(subject, inputs)

    def test_what_is_left(self):
        inputs = tokens(1, [5], 4)
        self.assert_left(group_query(inputs, smooth_softmax=1), "its softmax is smooth")
        self.assert_left(group_query(inputs | {"sink": normal(HEADS)}), "its input 11")
        self.assert_left(group_query(inputs, (*CACHED, "scores"), qk_output=1), "its output 3")


def masks(batch, queries, keys):
    flags = (normal(batch, queries, keys) > -0.5).astype(np.int32)
    flags[:, :, 0] = 1
    ends = i32(keys, 2)
    return {
        "ends": ends,
        "ends and offsets": np.concatenate([ends, i32(0, queries, 2 * queries, 0, keys, 2 * keys)]),
        "flags": flags[:, 0],
        "flags for each query": flags,
    }


class MultiHead(AttentionTest):
    def check_node(self, inputs, outputs=("y",), **attributes):
        attributes = {"num_heads": 2} | attributes
        operator = "com.microsoft.MultiHeadAttention"
        node = call(operator, MULTI_HEAD_INPUTS, inputs, attributes, outputs)
        return self.check(node, inputs, outputs=outputs)

    def test_masks(self):
        inputs = {"q": normal(2, 3, 8), "k": normal(2, 5, 8), "v": normal(2, 5, 12)}
        self.check_node(inputs, scale=0.9)
        for name, mask in masks(2, 3, 5).items():
            with self.subTest(name):
                self.check_node(inputs | {"mask": mask})
                biases = {"b": normal(28), "bias": normal(1, 2, 3, 5)}
                self.check_node(inputs | biases | {"mask": mask}, mask_filter_value=-1.5)

    def test_a_past(self):
        past = {"past_key": normal(2, 2, 4, 4), "past_value": normal(2, 2, 4, 4)}
        for new, causal in itertools.product((1, 3), (0, 1)):
            inputs = {name: normal(2, new, 8) for name in "qkv"} | {"b": normal(24)}
            mask = {"mask": masks(2, new, 4 + new)["flags"]}
            with self.subTest(new=new, causal=causal):
                self.check_node(inputs, CACHED, unidirectional=causal)
                self.check_node(inputs | past | mask, CACHED, unidirectional=causal)
                self.check_node(as_halves(inputs | past), CACHED, unidirectional=causal)

    def test_keys_that_are_split_already_take_no_bias(self):
        inputs = {"q": normal(2, 3, 8), "k": normal(2, 2, 5, 4), "v": normal(2, 2, 5, 4)}
        self.check_node(inputs | {"b": normal(24)}, CACHED)

    def test_packed_inputs(self):
        """The CPU provider lacks these, so it gets the same numbers unpacked."""
        qkv, bias = normal(2, 3, 2, 3, 4), {"b": normal(24)}
        apart = {name: qkv[:, :, :, k].reshape(2, 3, 8) for k, name in enumerate("qkv")}
        (answer,) = self.check_node(apart | bias).run(apart | bias)
        for packed in {"q": qkv}, {"q": apart["q"], "k": qkv[:, :, :, 1:].copy()}:
            inputs, operator = packed | bias, "com.microsoft.MultiHeadAttention"
            node = call(operator, MULTI_HEAD_INPUTS, inputs, {"num_heads": 2}, "y")
            (y,) = Subject(make_model(node, inputs, dynamic=False)).run(inputs)
            np.testing.assert_array_equal(y, answer)

    def test_bad_sizes(self):
        inputs = {name: normal(2, 3, 8) for name in "qkv"} | {"b": normal(24), "mask": i32(3, 1)}
        subject = self.check_node(inputs)
        self.assert_fails(subject, inputs | {"mask": i32(1, 2, 3)}, "3 lengths for a batch of 2")
        self.assert_fails(subject, inputs | {"b": normal(23)}, "its bias must have 24 elements")


class Projecting(AttentionTest):
    """ONNX Runtime's Attention."""

    def check_node(self, inputs, outputs=("y",), columns=24, **attributes):
        weights = {"w": normal(6, columns) / 2, "b": normal(columns)}
        weights = {name: x.astype(inputs["x"].dtype) for name, x in weights.items()}
        attributes = {"num_heads": 2} | attributes
        order = "x w b mask past bias"
        node = call("com.microsoft.Attention", order, weights | inputs, attributes, outputs)
        constants = {name: x for name, x in weights.items() if name not in inputs}
        # ONNX Runtime infers a wrong shape from weights whose sizes are open, and warns.
        return self.check(node, inputs, outputs=outputs, dynamic=bool(constants), **constants)

    def test_masks(self):
        x = {"x": normal(2, 4, 6)}
        self.assertEqual(self.check_node(x).steps(), ["Gemm", "Attention"])
        more = {"ends and starts": i32(4, 3, 1, 2), "one flag": i32(0, 1)[:, None]}
        for (name, mask), causal in itertools.product((masks(2, 4, 4) | more).items(), (0, 1)):
            with self.subTest(name, causal=causal):
                self.check_node(x | {"mask": mask}, unidirectional=causal, mask_filter_value=-2.0)

    def test_a_row_that_is_wholly_masked_gives_the_mean(self):
        inputs = {"x": normal(2, 4, 6), "mask": i32(0, 3)}
        self.check_node(inputs, mask_filter_value=float(np.finfo(np.float32).min))

    def test_other_forms(self):
        x = {"x": normal(2, 4, 6)}
        self.check_node(x, columns=20, qkv_hidden_sizes=[4, 4, 12], scale=0.3)
        self.check_node(x | {"bias": normal(2, 1, 4, 4), "mask": i32(4, 1)})
        self.check_node(x | {"w": normal(6, 24), "b": normal(24)})
        self.check_node(as_halves(x))
        self.check_node(x, ("y", "present"), unidirectional=1)
        self.check_node(x | {"past": normal(2, 2, 2, 3, 4)}, ("y", "present"), unidirectional=1)

    def test_layers_share_a_mask_only_if_it_is_the_same(self):
        layer = "{} = com.microsoft.Attention<num_heads=2, mask_filter_value={}>({}, w, b, {}) "
        nodes = layer.format("s", -1.0, "x", "m") + layer.format("t", -1.0, "s", "m")
        nodes += layer.format("u", -2.0, "t", "m") + layer.format("y", -2.0, "u", "n")
        inputs = {"x": normal(2, 4, 8), "m": i32(2, 3), "n": i32(4, 1)}
        subject = self.check(nodes, inputs, w=normal(8, 24) / 3, b=normal(24))
        self.assert_agrees(subject, inputs | {"m": i32(1, 4)})


class Standard(AttentionTest):
    def test_bad_lengths(self):
        inputs = {name: normal(2, 2, 3, 4) for name in "qkv"} | {"n": ints(3, 1)}
        subject = Subject(make_model('y = Attention(q, k, v, "", "", "", n)', inputs, opset=24))
        message = r"nonpad_kv_seqlen\[1\] is 4, but must be from 0 to 3"
        self.assert_fails(subject, inputs | {"n": ints(3, 4)}, message)
        self.assert_fails(subject, inputs | {"n": ints(3)}, "1 elements for a batch of 2")


class Rotary(AttentionTest):
    def check_node(self, inputs, **attributes):
        operator = "com.microsoft.RotaryEmbedding"
        return self.check(call(operator, "x positions cos sin", inputs, attributes, "y"), inputs)

    def test_forms(self):
        forms = [
            (normal(2, 3, 2 * SIZE), {}),
            (normal(2, 2, 3, SIZE), {"interleaved": 1}),
            (normal(2, 3, 4 * SIZE), {"num_heads": 2, "rotary_embedding_dim": SIZE}),
        ]
        each = ints(4, 0, 11, 2, 2, 7).reshape(2, 3)
        for (x, attributes), positions in itertools.product(forms, (ints(5), each)):
            with self.subTest(x=x.shape, positions=positions.shape):
                inputs = TABLES | {"x": x, "positions": positions}
                self.check_node(inputs, **attributes)
                self.check_node(as_halves(inputs), **attributes)

    def test_a_position_past_the_tables(self):
        inputs = TABLES | {"x": normal(1, 3, SIZE), "positions": ints(9)}
        self.assert_fails(
            self.check_node(inputs), inputs | {"positions": ints(10)}, "12 is outside"
        )
