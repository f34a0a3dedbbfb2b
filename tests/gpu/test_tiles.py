"""Products and convolutions of real models fill a big GPU, each with a tile that suits it."""

import unittest
from collections.abc import Iterator

from .recording import Launch, launches_of

# Of the imitation "rdna3": two waves of 64 for each of its compute units.
COMPUTE_UNITS = 96
TWO_WAVES = 2 * 64 * COMPUTE_UNITS

# MiniLM-L6 at 128 tokens: its layers, as a weight is packed and as it is given, and attention.
MINILM = [
    *(
        call
        for k, n in ((384, 384), (384, 1152), (384, 1536), (1536, 384))
        for call in (f"linear T[1,128,{k}] T[{n},{k}] T[{n}]", f"matmul T[1,128,{k}] T[{k},{n}]")
    ),
    "matmul T[1,12,128,32] T[1,12,128,32]'",
    "matmul T[1,12,128,32] T[1,12,32,128]",
    "matmul T[1,12,128,128] T[1,12,128,32]",
]


def resnet_50() -> Iterator[tuple[int, int, int, int, int]]:
    """Each convolution's input side, input and output channels, window and stride."""
    yield 224, 3, 64, 7, 2
    side, channels = 56, 64
    for width, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        yield side, channels, width, 1, 1
        yield side, channels, width, 1, stride  # Version 1 strides here, and 1.5 in the next.
        yield side, width, width, 3, stride
        yield side, channels, 4 * width, 1, stride
        side, channels = side // stride, 4 * width
        yield side, channels, width, 1, 1
        yield side, width, width, 3, 1
        yield side, width, channels, 1, 1


def convolution(layout: str, side: int, inputs: int, outputs: int, window: int, stride: int) -> str:
    sizes = f"{inputs},{side},{side}" if layout == "NCHW" else f"{side},{side},{inputs}"
    attributes = f"layout={layout} stride={stride} padding={window // 2}"
    return f"conv2d {attributes} T[1,{sizes}] T[{outputs},{inputs},{window},{window}]"


def gemms_of(calls: list[str], imitation: str = "rdna3") -> dict[str, Launch]:
    return {
        call: next(launch for launch in launches if launch.kernel.startswith("gemm"))
        for call, launches in launches_of(calls, imitation).items()
    }


class Occupancy(unittest.TestCase):
    def assert_fills(self, calls: list[str]) -> None:
        typed = {call.replace("T[", f"{d}[") for call in calls for d in ("f32", "f16", "bf16")}
        for call, launch in gemms_of(sorted(typed)).items():
            with self.subTest(call):
                self.assertGreaterEqual(launch.groups * launch.group_size, TWO_WAVES)
                self.assertGreaterEqual(launch.groups, COMPUTE_UNITS)

    def test_minilm(self) -> None:
        self.assert_fills(MINILM)

    def test_resnet_50(self) -> None:
        calls = [convolution(layout, *c) for layout in ("NCHW", "NHWC") for c in resnet_50()]
        self.assert_fills([*calls, "linear T[1,2048] T[1000,2048] T[1000]"])

    def test_few_tiles(self) -> None:
        self.assert_fills(["matmul T[64,65536] T[65536,64]", "matmul T[4,4096] T[4096,4096]"])


class Choice(unittest.TestCase):
    def test_a_large_product_gets_the_tile_of_its_profile_in_any_dtype(self) -> None:
        calls = [f"matmul {d}[2048,2048] {d}[2048,2048]" for d in ("f32", "f16", "bf16")]
        for imitation, wanted in {
            "rdna3": [8, 8, 1],
            "dg2": [8, 4, 1],
            "adreno-740": [8, 4, 0],
            "mali-g610": [4, 4, 0],
        }.items():
            for call, launch in gemms_of(calls, imitation).items():
                with self.subTest(f"{imitation}: {call}"):
                    names = "ITEM_ROWS", "ITEM_COLUMNS", "IS_STAGED"
                    self.assertEqual([launch.macro(name) for name in names], wanted)

    def test_k_is_split_only_if_it_is_long_and_the_tiles_are_few(self) -> None:
        counts = {
            "matmul f32[128,384] f32[384,384]": 2,
            "matmul f32[128,64] f32[64,384]": 1,
            "matmul f32[2048,8192] f32[8192,2048]": 1,
        }
        launches = launches_of(list(counts), "rdna3")
        self.assertEqual({call: len(launches[call]) for call in counts}, counts)
