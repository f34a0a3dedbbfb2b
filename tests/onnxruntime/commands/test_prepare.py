"""`prepare`, and what later processes then compile."""

import json
import os
import shutil
import stat
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from onnxruntime_ep_clarion.errors import CommandError
from onnxruntime_ep_clarion.prepare.sweep import Span, sweep
from onnxruntime_ep_clarion.sizes import Role

from tools.provider import provider_path
from tools.provider.models import model_path

from .support import CommandTest, parse_model

ROOT = Path(__file__).parents[3]
PRODUCT = "(float[n, 4] x) => (float[n, 4] y) { y = MatMul(x, w) }"
NEGATION = "(float[n, m] x) => (float[n, m] y) { y = Neg(x) }"


class PrepareTest(CommandTest):
    def prepare(self, model, *words, **details):
        # The math probe's programs would only take time.
        words = *words, "--cache-dir", self.folder / "cache"
        return self.command("prepare", model, *words, CLARION_MATH="builtin", **details)

    def later(self, model, *sizes, **variables):
        """The programs that a new process compiles, with no cache but the prepared one; its log."""
        driver_cache = self.folder / "driver"
        shutil.rmtree(driver_cache, ignore_errors=True)
        module = "tests.onnxruntime.commands.compiles"
        caches = {"CLARION_CACHE_DIR": self.folder / "cache", "POCL_CACHE_DIR": driver_cache}
        child = subprocess.run(
            [sys.executable, "-Bm", module, model, *map(json.dumps, sizes)],
            env=os.environ | caches | {"CLARION_MATH": "builtin"} | variables,
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(child.returncode, 0, child.stderr)
        return list(map(int, child.stdout.split())), child.stderr

    def assert_compiles_nothing(self, model, *sizes):
        """Nor does PoCL, which would otherwise finish a program at its first launch."""
        counts, log = self.later(model, *sizes, POCL_DEBUG="timing")
        self.assertEqual(counts, [0] * (1 + len(sizes)))
        self.assertNotIn("llvm_codegen", log)


class Prepare(PrepareTest):
    def test_a_read_only_copy_of_the_cache_serves_every_size(self):
        model = self.save(parse_model(PRODUCT, w=np.eye(4, dtype=np.float32)))
        cache = self.folder / "cache"
        cache.mkdir(0o700)  # As `clarion tune` leaves it.
        printed = self.prepare(model)
        self.assertIn("100%", printed)
        self.assertRegex(printed, r"Sizes +n=1:64, in (\d+) of \1 combinations")
        for path in [cache, *cache.iterdir()]:
            self.assertTrue(path.stat().st_mode & stat.S_IROTH, path)
            path.chmod(path.stat().st_mode & ~0o222)
        self.addCleanup(cache.chmod, 0o700)
        self.assert_compiles_nothing(model, {"n": 1}, {"n": 1000})

    def test_sizes_that_depend_on_data_and_a_second_partition(self):
        graph = """(float[n, 2, 2] x) => (float[k, 1] y) {
            a = Neg(x)  b = Det(a)  c = NonZero(b)  d = Cast<to=1>(c)  y = Transpose(d) }"""
        for source in graph, graph.replace("b = Det(a)", "b = Reshape(a, flat)"):
            model = self.save(parse_model(source, flat=np.int64([-1])))
            self.prepare(model, "--size", "n=1:3", "--option", "partitions=all")
            self.assert_compiles_nothing(model, {"n": 1}, {"n": 3})

    def test_given_inputs_and_sizes_that_the_model_refuses(self):
        graph = "(float[n, m] x, float[m] b) => (float[n, m] y) { s = Add(x, b) y = Add(s, c) }"
        model = self.save(parse_model(graph, c=np.ones((3, 1), np.float32)))
        arrays = self.save_arrays(b=np.ones(5, np.float32))
        printed = self.prepare(model, "--inputs", arrays, "--size", "n=1:4")
        self.assertRegex(printed, r"n=1:3 m=5, in 2 of 4 combinations\nRefused +2, .* n=2 m=5")
        printed = self.prepare(model, "--size", "n=4", "--size", "m=2", status=2)
        self.assertRegex(printed, "fails at every size, as at n=4 m=2: .*broadcast")

    def test_a_cache_that_cannot_keep_the_programs_is_an_error(self):
        model = self.save(NEGATION)
        printed = self.command("prepare", model, status=2, CLARION_CACHE_DIR="off")
        self.assertIn("the program cache is off", printed)
        self.assertIn("cache_limit", self.prepare(model, "--option", "cache_limit=1K", status=2))
        (self.folder / "cache").chmod(0o777)
        self.assertIn("other users can write", self.prepare(model, status=2))

    def test_fixed_shapes_and_a_limit_that_holds_only_some_of_their_programs(self):
        graph = "(float[5] x) => (float[5] y, int32[5] z) { y = Neg(x) z = Cast<to=6>(x) }"
        model = self.save(graph)
        (self.folder / "cache").mkdir(0o700)
        (self.folder / "cache/notes").touch()
        self.assertRegex(self.prepare(model), r"none is open, in 1 of 1 .*\n.* 2 entries")
        self.assertEqual(stat.S_IMODE((self.folder / "cache").stat().st_mode), 0o700)
        entries = list(self.folder.glob("cache/*.clarion"))
        limit = f"cache_limit={sum(x.stat().st_size for x in entries) * 3 // 4}"
        entries[0].unlink()
        self.assertIn("cache_limit", self.prepare(model, "--option", limit, status=2))

    def test_bad_arguments(self):
        model = self.save(NEGATION)
        self.assertIn("LOW:HIGH", self.prepare(model, "--size", "n=5:2", status=2))
        self.assertIn("The open axes: n, m", self.prepare(model, "--size", "k=1:2", status=2))
        self.assertIn("No such file", self.prepare(self.folder / "absent.onnx", status=2))

    def test_long_compiling_is_a_warning(self):
        layer = provider_path().parents[1] / "tests/layer/.libs/imitation.so"
        slow = {"OPENCL_LAYERS": layer, "TEST_IMITATION": "slow-compiler"}
        model = self.save(NEGATION)
        counts, log = self.later(model, {}, **slow)
        self.assertEqual(counts, [0, 1])
        self.assertRegex(log, r"\[W:.*Clarion is compiling .*/cache\. .*prepare MODEL")
        self.assertNotIn("Clarion is compiling", self.later(model, {}, **slow)[1])


class Sweep(unittest.TestCase):
    def test_any_two_axes_meet_as_least_odd_and_aligned(self):
        spans = dict.fromkeys("abcd", Span(1, 100))
        sizes = [x.sizes for x in sweep(spans, dict.fromkeys(spans, Role.LENGTH), has_pace=False)]
        for wanted in (1, 3, 32, 1), (100, 1, 3, 32), (100, 100, 100, 100), (7, 7, 7, 7):
            self.assertIn(wanted, sizes)
        self.assertEqual({x for point in sizes for x in point} - set(range(1, 101)), set())

    def test_inputs_that_name_equal_axes_differently_get_batches_of_every_length(self):
        roles = dict(zip("abcdef", [Role.BATCH, Role.LENGTH] * 3, strict=True))
        sizes = [x.sizes for x in sweep(dict.fromkeys(roles, Span(1, 20)), roles, has_pace=False)]
        for pair in (1, 7), (3, 7), (4, 20):
            self.assertIn(pair * 3, sizes)

    def test_many_axes_may_be_fixed_but_few_may_vary(self):
        spans = {f"past.{k}:2": Span(5, 5) for k in range(200)}
        self.assertEqual(len(sweep(spans | {"n": Span(1, 9)}, {}, has_pace=False)), 9)
        with self.assertRaisesRegex(CommandError, "200 open axes are past the limit of 8"):
            sweep(dict.fromkeys(spans, Span(1, 9)), {}, has_pace=False)

    def test_the_greatest_batch_meets_every_length(self):
        spans = {"batch": Span(1, 64), "length": Span(1, 4096)}
        points = sweep(spans, {"batch": Role.BATCH, "length": Role.LENGTH}, has_pace=False)
        self.assertLessEqual({(64, 128), (64, 512)}, {x.sizes for x in points})

    def test_no_point_follows_a_larger_one(self):
        points = sweep({"a": Span(5, 40), "b": Span(0, 9)}, {}, has_pace=True)
        self.assertEqual({x.pace for x in points}, {1 / 16, 1, 16})
        for k, point in enumerate(points):
            self.assertFalse(any(x.is_at_least(point) for x in points[:k]), point)


class Models(PrepareTest):
    def check(self, name, **most):
        """At 40 sizes, which are spread evenly in their logarithms, and at the least."""
        random = np.random.default_rng(0)
        sizes = [{axis: int("past" not in axis) for axis in most}]
        for _ in range(40):
            sizes.append({axis: int((n + 1) ** random.random()) for axis, n in most.items()})
            if name == "piper":
                sizes[-1]["scales"] = [random.random(), 2 ** random.uniform(-4, 1), random.random()]
        print(self.prepare(model_path(name)).partition("\nLoading")[0])
        self.assert_compiles_nothing(model_path(name), *sizes)

    def test_minilm(self):
        self.check("minilm", batch_size=16, sequence_length=512)

    def test_piper(self):
        self.check("piper", batch_size=2, phonemes=400)

    def test_smollm2(self):
        self.check("smollm2-f32", new=300, past=2000)

    def test_smollm2_in_4_bits(self):
        self.check("smollm2-genai", batch_size=1, sequence_length=300, past_sequence_length=2000)

    def test_further_shapes_of_minilm_need_few_programs(self):
        shapes = (1, 128), (1, 1), (2, 7), (1, 33), (3, 300)
        sizes = [{"batch_size": batch, "sequence_length": length} for batch, length in shapes]
        counts, _ = self.later(model_path("minilm"), *sizes)
        print(f"programs for the session, and then for each shape: {counts}")
        self.assertGreater(counts[1], 0)
        self.assertLessEqual(sum(counts[2:]), 4)
