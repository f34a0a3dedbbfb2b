"""Reductions, softmax, norms and attention fill a big GPU, and read what fits only once."""

import itertools
import math
import re
import shutil
import unittest

from .recording import COMPUTE_UNITS, bytes_loaded_by, launches_of, offline_calls

# With this many elements, each compute unit can have a group that holds the most it may.
FILLING = 1 << 21

SIZES = {"f32": 4, "f16": 2}


def tensor(dtype, *shape):
    return f"{dtype}[{','.join(map(str, shape))}]"


def along_an_axis(dtype, shape, axis):
    x = tensor(dtype, *shape)
    return [
        f"reduce_sum axes={axis} {x}",
        f"argmax axis={axis} {x}",
        f"softmax axis={axis} {x}",
        f"softmax_backward axis={axis} {x} {x}",
    ]


def norms_of_rows(dtype, rows, length):
    x, statistic = tensor(dtype, rows, length), tensor("f32", rows)
    return [
        f"layer_norm {x}",
        f"rms_norm {x}",
        f"layer_norm_backward {x} {x} none {statistic} {statistic}",
    ]


def norms_of_channels(dtype, layout, samples, channels, positions):
    sizes = (channels, positions) if layout == "NCHW" else (positions, channels)
    x, each = tensor(dtype, samples, *sizes), tensor("f32", channels)
    calls = [
        f"batch_norm layout={layout} {x} {each} {each}",
        f"batch_norm layout={layout} is_test=true {x} {each} {each}",
        f"batch_norm_backward layout={layout} {x} {x} none {each} {each}",
    ]
    for groups in (1, channels):
        statistic, attributes = tensor("f32", samples, groups), f"layout={layout} groups={groups}"
        calls.append(f"group_norm {attributes} {x}")
        calls.append(f"group_norm_backward {attributes} {x} {x} none {statistic} {statistic}")
    return calls


def factorings(count, parts):
    """Shapes with at least `count` elements, from one extreme to the other."""
    if parts == 1:
        return [(count,)]
    sizes = (1, 2, 3, 8, 100, 1024, 5000, 16384, 16385, 1 << 18, 1 << 20, count)
    return [
        (size, *rest)
        for size in sorted({min(size, count) for size in sizes})
        for rest in factorings(math.ceil(count / size), parts - 1)
    ]


class Occupancy(unittest.TestCase):
    def assert_fills(self, calls):
        """Each pass over the tensor has a group for each compute unit."""
        starved = []
        for call, all_launches in launches_of(calls).items():
            # A frozen batch norm also copies its running statistics.
            launches = [launch for launch in all_launches if launch.kernel != "elementwise"]
            passes = [launch for launch in launches if not launch.is_over_scratch(launches)]
            self.assertTrue(passes, call)
            self.assertLessEqual(len(launches), 4, call)
            starved += [
                f"{call}: {launch.kernel} has {launch.groups} groups of {launch.group_size}"
                for launch in passes
                if launch.groups < COMPUTE_UNITS or launch.group_size < 128
            ]
        self.assertFalse(starved, "\n".join(starved[:40]))

    def test_reductions_and_softmax(self):
        shapes = [shape for shape in factorings(FILLING, 3) if shape[1] > 1]
        self.assert_fills(
            [call for d in SIZES for shape in shapes for call in along_an_axis(d, shape, 1)]
        )

    def test_norms_of_rows(self):
        shapes = factorings(FILLING, 2)
        self.assert_fills([call for d in SIZES for s in shapes for call in norms_of_rows(d, *s)])

    def test_norms_of_channels(self):
        self.assert_fills(
            [
                call
                for dtype in SIZES
                for layout in ("NCHW", "NHWC")
                for shape in factorings(FILLING, 3)
                for call in norms_of_channels(dtype, layout, *shape)
            ]
        )


class Registers(unittest.TestCase):
    FORM = ("WIDTH", "IS_BACKWARD", "INNER_AXIS", "OUTER_AXIS", "INNER_CHANNELS")

    def most_vectors(self, calls, imitation):
        """The most vectors that a thread holds, for each form of each kernel."""
        most = {}
        for launches in launches_of(calls, imitation).values():
            for launch in launches:
                if vectors := launch.macro("REGISTER_VECTORS"):
                    form = (launch.kernel, *map(launch.macro, self.FORM))
                    most[form] = max(most.get(form, 0), vectors)
        return most

    def test_the_longest_rows_of_each_profile_are_compiled_offline(self):
        calls = []
        for dtype, length in itertools.product(SIZES, (1 << bits for bits in range(5, 16))):
            calls += along_an_axis(dtype, (64, length), 1) + along_an_axis(dtype, (length, 64), 0)
            calls += norms_of_rows(dtype, 64, length)
            for layout in ("NCHW", "NHWC"):
                calls += norms_of_channels(dtype, layout, 1, 64, length)
        wanted = re.compile(r"\w*softmax|(batch|instance|layer)_norm(?!.*is_test)")
        calls = [call for call in calls if wanted.match(call)]
        offline = [case.line for case in offline_calls() if re.search("softmax|norm", case.line)]
        for imitation in ("rdna3", "renoir", "gen9", "dg2", "adreno-740", "mali-g610", "a100"):
            with self.subTest(imitation):
                longest = self.most_vectors(calls, imitation)
                compiled = self.most_vectors(offline, imitation)
                self.assertTrue(longest)
                missed = {form: n for form, n in longest.items() if compiled.get(form) != n}
                self.assertFalse(missed)


@unittest.skipUnless(shutil.which("oclgrind"), "Oclgrind is not installed, so no loads are counted")
class Traffic(unittest.TestCase):
    def assert_reads(self, times, calls, profile="nvidia"):
        """`calls` gives the bytes of each one's large inputs. Small ones may add a little."""
        for call, loaded in bytes_loaded_by(list(calls), profile).items():
            with self.subTest(call):
                self.assertGreaterEqual(loaded / calls[call], times)
                self.assertLess(loaded / calls[call], times + 0.2)

    def test_what_fits_is_read_once(self):
        self.assert_reads(
            1,
            {
                "reduce_sum f32[65536]": 65536 * 4,
                "reduce_max axes=0 f16[512,64]": 32768 * 2,
                "softmax f32[1,16384]": 16384 * 4,
                "softmax f16[8,1000]": 8000 * 2,
                "softmax axis=0 f32[512,32]": 16384 * 4,
                "softmax_backward f32[1,8192] f32[1,8192]": 2 * 8192 * 4,
                "layer_norm f16[1,16384]": 16384 * 2,
                "rms_norm f32[8,768]": 6144 * 4,
                "group_norm groups=2 f32[1,20,1024]": 20480 * 4,
                "batch_norm layout=NHWC f32[512,32] f32[32] f32[32]": 16384 * 4,
                "rms_norm_backward f32[2,4096] f32[2,4096] none f32[2]": 2 * 8192 * 4,
                "group_norm_backward groups=1 f32[1,8,1024] f32[1,8,1024] none f32[1,1] f32[1,1]": (
                    2 * 8192 * 4
                ),
            },
        )

    def test_a_longer_row_is_read_twice(self):
        self.assert_reads(2, {"softmax f32[1,32768]": 32768 * 4})

    def test_fewer_registers_hold_a_shorter_row(self):
        self.assert_reads(1, {"softmax f32[1,4096]": 4096 * 4}, "mali")
        self.assert_reads(2, {"softmax f32[1,8192]": 8192 * 4}, "mali")


def decoding(capacity, queries=1):
    """With Llama 3's heads, and lengths from 1 to 7."""
    q, new = tensor("f16", 1, 32, queries, 128), tensor("f16", 1, 8, queries, 128)
    cache, table = tensor("f16", 1, 8, capacity, 128), tensor("f16", capacity, 64)
    inputs = q, new, new, cache, cache, "none", "i32[1]", table, table
    return f"cached_attention causal=true {' '.join(inputs)}"


class Attention(unittest.TestCase):
    def test_the_cache_is_never_copied(self):
        wanted = {
            decoding(64): ["attention_decode_gpu"],
            decoding(4096): ["attention_decode_gpu", "attention_combine"],
            decoding(1024, 1024): ["attention_append", "attention_tile_gpu"],
        }
        for call, launches in launches_of(list(wanted)).items():
            self.assertEqual([launch.kernel for launch in launches], wanted[call])

    def test_a_token_fills_the_device(self):
        (launches,) = launches_of([decoding(4096)]).values()
        self.assertGreaterEqual(launches[0].groups, 2 * COMPUTE_UNITS)
