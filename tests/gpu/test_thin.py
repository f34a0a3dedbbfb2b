"""Products of up to 16 rows fill a big GPU, and read their matrix once."""

import shutil
import unittest

from .recording import bytes_loaded_by, launches_of

# Of the imitation "rdna3": two waves of 64 for each of its 96 compute units.
TWO_WAVES = 2 * 64 * 96


def products(m: int, k: int, n: int, a: str = "f32", b: str = "f32") -> list[str]:
    """With B along N, as a packed weight is too, and along K."""
    return [f"matmul {a}[{m},{k}] {b}[{k},{n}]", f"matmul {a}[{m},{k}] {b}[{n},{k}]'"]


class Occupancy(unittest.TestCase):
    def assert_launches(self, shape: tuple[int, int, int], items: int, kernels: list[str]) -> None:
        calls = [call for d in ("f32", "f16", "bf16") for call in products(*shape, d, d)]
        for call, launches in launches_of(calls, "rdna3").items():
            with self.subTest(call):
                self.assertEqual([launch.kernel for launch in launches], kernels)
                self.assertGreaterEqual(launches[0].groups * launches[0].group_size, items)

    def test_a_layer_takes_one_launch(self) -> None:
        for m in 1, 2, 4, 7, 16:
            for k, n in (4096, 4096), (2048, 1000), (576, 576), (1536, 576), (576, 49152):
                self.assert_launches((m, k, n), TWO_WAVES, ["gemm_thin"])

    def test_a_small_layer_is_not_worth_a_second_launch(self) -> None:
        """It has 6,912 blocks of 4 by 4, and a work-item takes one or two."""
        self.assert_launches((1, 576, 192), 576 * 192 // 32, ["gemm_thin"])

    def test_a_long_sum_with_few_columns_is_split(self) -> None:
        for shape in (1, 65536, 64), (16, 16384, 64), (1, 1 << 22, 2), (4, 1 << 20, 3):
            self.assert_launches(shape, TWO_WAVES, ["gemm_thin", "split_k_sum"])


@unittest.skipUnless(shutil.which("oclgrind"), "Oclgrind is not installed, so no loads are counted")
class Traffic(unittest.TestCase):
    def test_the_matrix_is_read_once(self) -> None:
        """All else being equal, a B of f32 then costs just its 2 more bytes for each element."""
        for m, k, n in (1, 64, 32), (16, 64, 32), (3, 2048, 4):
            wide, narrow = products(m, k, n), products(m, k, n, b="f16")
            loaded = bytes_loaded_by(wide + narrow, "amd-rdna")
            for in_f32, in_f16 in zip(wide, narrow, strict=True):
                with self.subTest(in_f32):
                    self.assertEqual(loaded[in_f32] - loaded[in_f16], 2 * k * n)
