"""Einsum, held to NumPy."""

import string

import numpy as np

from ..support import GraphTest, Subject, make_model, normal


def run_einsum(equation, operands, device="reference"):
    inputs = {f"x{k}": x for k, x in enumerate(operands)}
    model = make_model(f'y = Einsum<equation="{equation}">({", ".join(inputs)})', inputs)
    return Subject(model, device).run(inputs)[0]


def small_integers(shapes, dtype=np.float32):
    """Their sums of products are exact in any order."""
    return [np.asarray((2 * normal(*shape)).round().astype(np.int64), dtype) for shape in shapes]


class Einsum(GraphTest):
    def check_exact(self, equation, *shapes, dtype=np.float32, device="reference"):
        operands = small_integers(shapes, dtype)
        with self.subTest(equation, shapes=shapes, dtype=dtype):
            answer = np.einsum(equation, *operands, optimize=len(shapes) > 4)
            result = run_einsum(equation, operands, device)
            np.testing.assert_array_equal(result, np.asarray(answer, dtype), strict=True)

    def test_one_operand(self):
        for equation in ("iji->ij", "iji", "ijk->", "ijk->kj", "aZb", "i...i->...i", "j...k"):
            self.check_exact(equation, (3, 4, 3))

    def test_pairs(self):
        self.check_exact("bhqd, bkhd -> bhqk", (2, 3, 4, 5), (2, 6, 3, 5))
        self.check_exact("abc,cbd->da", (2, 3, 4), (4, 3, 5))
        self.check_exact("ij,ij->i", (2, 3), (2, 3))
        self.check_exact("ij,ji->ji", (2, 3), (3, 2))
        self.check_exact("i,j", (2,), (3,))
        self.check_exact(",ij->j", (), (2, 3))
        self.check_exact("iij,jkk->ik", (2, 2, 3), (3, 4, 4))

    def test_broadcasting(self):
        self.check_exact("...ij,...jk", (5, 1, 2, 3), (1, 4, 3, 2))
        self.check_exact("i...j,j->...i", (2, 4, 5, 3), (3,))
        self.check_exact("ij,jk->ik", (2, 1), (3, 4))

    def test_empty_axes(self):
        self.check_exact("ij,jk->ik", (2, 0), (0, 4))
        self.check_exact("ij,jk->ik", (0, 3), (3, 4))

    def test_dtypes(self):
        for dtype in (np.float16, np.float64, np.int8, np.int32, np.int64):
            self.check_exact("ijk,jl->il", (2, 3, 4), (3, 5), dtype=dtype)
            self.check_exact("ij,ij->i", (2, 3), (2, 3), dtype=dtype)

    def test_random_networks(self):
        random = np.random.default_rng(1)
        for _ in range(100):
            sizes = dict(zip("abcdeF", random.integers(1, 4, 6), strict=True))
            count = random.integers(1, 5)
            terms = ["".join(random.choice([*sizes], random.integers(1, 5))) for _ in range(count)]
            output = random.permutation(sorted(set("".join(terms))))[: random.integers(0, 4)]
            shapes = [tuple(sizes[letter] for letter in term) for term in terms]
            self.check_exact(f"{','.join(terms)}->{''.join(output)}", *shapes, dtype=np.int64)

    def test_a_chain_of_forty(self):
        letters = string.ascii_letters
        equation = ",".join(letters[k : k + 2] for k in range(40))
        operands = small_integers([(2, 2)] * 40, np.int64)
        answer = np.linalg.multi_dot(operands).T  # "O" sorts before "a".
        np.testing.assert_array_equal(run_einsum(equation, operands), answer)

    def test_an_intermediate_with_more_axes_than_a_tensor(self):
        terms = ("abcdefghijk", "abcdlmnopqr", "eflmgnostuv", "hpiqjrksvut")
        self.check_exact(",".join(terms) + "->", *[(2,) * 11] * 4, dtype=np.int64)

    def test_no_outer_product_is_formed_needlessly(self):
        """From left to right, the first product would take 4 TiB."""
        a, b = (np.ones(1 << 20, np.float32) for _ in range(2))
        self.assertEqual(run_einsum("i,j,i,j->", [a, b, a, b], "opencl"), 2.0**40)

    def test_on_opencl(self):
        self.check_exact("bqhd,bkhd->bhqk", (2, 4, 3, 5), (2, 6, 3, 5), device="opencl")

    def test_refusals(self):
        for equation, shapes, message in (
            ("ij,jk", [(2, 3), (4, 5)], "'j' stands for sizes of 3 and 4"),
            ("ii", [(1, 3)], "'i' stands for sizes of 1 and 3"),
            ("ij->ii", [(2, 2)], "the output has 'i' twice"),
        ):
            with self.subTest(equation), self.assertRaisesRegex(Exception, message):
                run_einsum(equation, small_integers(shapes))
