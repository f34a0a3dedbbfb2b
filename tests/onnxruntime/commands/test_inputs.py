"""Sizes for open axes, and made-up inputs."""

import numpy as np
from onnxruntime_ep_clarion.feeds import make_feeds
from onnxruntime_ep_clarion.sessions import cpu_session
from onnxruntime_ep_clarion.signature import Input, model_inputs
from onnxruntime_ep_clarion.sizes import configured_sizes, resolve_sizes, usual_sizes

from .support import CommandTest, parse_model


def ids(name, *axes):
    return Input(name, np.dtype(np.int64), axes)


def floats(name, *axes):
    return Input(name, np.dtype(np.float32), axes)


def decoder(total, head=64):
    return [
        ids("input_ids", "batch", "sequence"),
        ids("attention_mask", "batch", total),
        ids("position_ids", "batch", "sequence"),
        floats("past_key_values.0.key", "batch", 3, "past", head),
    ]


def shapes(inputs, chosen=None, **given):
    feeds = make_feeds(inputs, chosen or {}, given)
    return [feeds[x.name].shape for x in inputs]


class Sizes(CommandTest):
    def test_usual_sizes(self):
        cases = [
            (ids("input_ids", "batch_size", "sequence_length"), (1, 32)),
            (floats("pixels", "size_0", 3, "size_2", "size_3"), (1, 3, 224, 224)),
            (floats("pixel_values", "n", "num_channels", "height", "width"), (1, 3, 224, 224)),
            (floats("image", "n", "h", "w", 3), (1, 224, 224, 3)),
            (floats("input_values", "batch", "samples"), (1, 16000)),
            (floats("x", "seq", "batch", 8), (32, 1, 8)),
            (floats("scalar"), ()),
        ]
        for x, shape in cases:
            with self.subTest(x.name):
                self.assertEqual(shapes([x]), [shape])

    def test_axes_without_names_and_inputs_with_defaults(self):
        graph = "(float[?, ?] x, float[1] w) => (float[?, ?] y) { y = Mul(x, w) }"
        inputs = model_inputs(cpu_session(self.save(parse_model(graph, w=np.ones(1, "f")))))
        self.assertEqual(usual_sizes(inputs), {"x:0": 1, "x:1": 32})
        feeds = make_feeds(inputs, {"x:1": 5}, {})
        self.assertEqual({name: x.shape for name, x in feeds.items()}, {"x": (1, 5)})

    def test_formulas(self):
        inputs = [floats("x", "n", "2*n + 1", "(n + 1)//2", "floor(n/2)", "batch-size", "a b")]
        self.assertEqual(list(usual_sizes(inputs)), ["n", "batch-size", "a b"])
        self.assertEqual(shapes(inputs, {"n": 5, "a b": 2}), [(5, 11, 3, 2, 1, 2)])
        self.assertEqual(shapes(inputs, {"n": 5, "a b": 2, "2*n + 1": 4})[0][1], 4)

    def test_a_name_is_never_run(self):
        for name in ("exit(3)", "9**9**9", "(" * 500):
            self.assertEqual(shapes([floats("x", name)], {name: 2}), [(2,)])

    def test_a_mask_covers_the_past_and_the_new_tokens(self):
        for total in ("total", "past + sequence", "past + 1"):
            with self.subTest(total):
                inputs = decoder(total)
                self.assertEqual(usual_sizes(inputs), {"batch": 1, "sequence": 1, "past": 32})
                wanted = [(1, 3), (1, 7), (1, 3), (1, 3, 4, 64)]
                self.assertEqual(shapes(inputs, {"sequence": 3, "past": 4}), wanted)
                self.assertEqual(shapes(inputs, {"sequence": 3, total: 7}), wanted)

    def test_given_arrays_set_the_sizes_of_the_others(self):
        given = {"input_ids": np.ones((2, 3), int), "attention_mask": np.ones((2, 3), int)}
        self.assertEqual(shapes(decoder("total"), **given)[2:], [(2, 3), (2, 3, 0, 64)])

    def test_the_size_of_a_head_is_read_beside_the_model(self):
        model, inputs = self.folder / "model.onnx", decoder("total", "kv_cache_dim")
        self.assertEqual(configured_sizes(model, inputs), {})
        model.with_name("genai_config.json").write_text('{"model":{"decoder":{"head_size":80}}}')
        self.assertEqual(configured_sizes(model, inputs), {"kv_cache_dim": 80})

    def test_impossible_sizes(self):
        inputs = decoder("total")
        with self.assert_refused("'length', which is no open axis.*\n.*batch, sequence, past"):
            resolve_sizes(inputs, {"length": 1}, {})
        with self.assert_refused("'past' would be -2"):
            resolve_sizes(inputs, {"sequence": 5, "total": 3}, {})
        with self.assert_refused("'batch' cannot be 4: it is 2 in the given array 'input_ids'"):
            resolve_sizes(inputs, {"batch": 4}, {"input_ids": np.ones((2, 3), int)})
        with self.assert_refused("memory"):
            make_feeds(inputs, {"past": 10**30}, {})


class Values(CommandTest):
    def test_a_decoder(self):
        inputs = [*decoder("total"), ids("token_type_ids", "batch", "sequence")]
        feeds = make_feeds(inputs, {"batch": 2, "sequence": 3, "past": 4}, {})
        self.assertEqual(feeds["position_ids"].tolist(), [[4, 5, 6]] * 2)
        self.assertEqual(feeds["attention_mask"].tolist(), [[1] * 7] * 2)
        self.assertEqual(feeds["token_type_ids"].tolist(), [[0] * 3] * 2)
        self.assertLessEqual(set(feeds["input_ids"].flat), set(range(32)))

    def test_piper_has_its_lengths_and_no_noise(self):
        inputs = [ids("input", "n", "phonemes"), ids("input_lengths", "n"), floats("scales", 3)]
        feeds = make_feeds(inputs, {"phonemes": 9}, {})
        self.assertEqual(feeds["input_lengths"].tolist(), [9])
        self.assertEqual(feeds["scales"].tolist(), [0, 1, 0])

    def test_every_dtype_is_made_and_repeats(self):
        for dtype in map(np.dtype, "?bBhHiIlLefdO"):
            for axes in ((), (2, "n")):
                first, second = (make_feeds([Input("x", dtype, axes)], {}, {})["x"] for _ in "12")
                self.assertEqual((type(first), first.dtype), (np.ndarray, dtype))
                np.testing.assert_array_equal(first, second)
