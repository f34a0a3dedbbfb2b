"""`run` and `eval`: inputs, attributes, printed results and mistakes."""

import math

import numpy as np
from program import ProgramTest


class Run(ProgramTest):
    def test_gelu_on_opencl_agrees_with_the_definition(self):
        x = np.random.default_rng(1).normal(0, 3, (37, 101)).astype("f4")
        want = np.vectorize(lambda v: v * math.erfc(-v / math.sqrt(2)) / 2)(x.astype("f8"))
        for schedule in ("cpu", "gpu"):
            flags = ("--device", "opencl", "--option", f"schedule={schedule}")
            got = self.result("run", "gelu", self.save("x.npy", x), *flags)
            self.assertEqual(got.dtype, "f4")
            np.testing.assert_allclose(got, want, rtol=2**-21, atol=2**-22)

    def test_inputs_and_attributes(self):
        for words, want in [
            (("neg", "[[1,2],[3,4]]"), np.array([[-1, -2], [-3, -4]], "f4")),
            (("subtract", "-1.5", "[1]"), np.array([-2.5], "f4")),
            (("maximum", "[1]", "-inf"), np.array([1], "f4")),
            (("add", "i8:[127]", "1"), np.array([-128], "i1")),
            (("add", "1", "2"), np.array(3, "i8")),
            (("add", "i64:[9007199254740993]", "0"), np.array([2**53 + 1], "i8")),
            (("conj", "[1+2j]"), np.array([1 - 2j], "c8")),
            (("bitwise_not", "[true,false]"), np.array([False, True])),
            (("where", "[1,0]", "[5,6]", "7"), np.array([5, 7], "f4")),
            (("softmax", "3"), np.array(1, "f4")),
            (("leaky_relu", "slope=0.5", "[-2]"), np.array([-1], "f4")),
            (("cast", "[1.9]", "dtype=i16"), np.array([1], "i2")),
            (("reduce_max", "[[1,2],[3,4]]", "axes=0", "keepdim=true"), np.array([[3, 4]], "f4")),
            (("reduce_sum", "[[[1,2]],[[3,4]]]", "axes=0,2"), np.array([10], "f4")),
            (("add_n", "[1]", "[2]", "[4]"), np.array([7], "f4")),
            (("index_select", "[5,6]", "[1,0]"), np.array([6, 5], "f4")),
            (("rope", "[1,2]", "[[1],[0]]", "[[0],[1]]", "1"), np.array([-2, 1], "f4")),
            (("rope", "[[1,2]]", "[[1],[0]]", "[[0],[1]]", "[1]"), np.array([[-2, 1]], "f4")),
            (("full", "shape=2", "value=3", "--dtype", "i16"), np.array([3, 3], "i2")),
            (("transpose", "[[1,2]]", "perm=1,0"), np.array([[1], [2]], "f4")),
            (("neg", "[0.1]", "--dtype", "f64"), np.array([-0.1])),
            (("neg", "0.1", "--dtype=f64"), np.array(-0.1)),
            (("neg", "f16:[1]", "--dtype", "f64"), np.array([-1], "f2")),
        ]:
            with self.subTest(words=words):
                self.assert_same(self.result("run", *words), want)

    def test_optional_inputs_and_several_outputs(self):
        words = ("run", "layer_norm", "[[1, 5]]", "none", "[10, 20]", "eps=0")
        self.call(*words, "-o", "y.npy", "-o", "mean.npy", "-o", "variance.npy")
        self.assert_same(self.load("y.npy"), np.array([[9, 21]], "f4"))
        self.assert_same(self.load("mean.npy"), np.array([3], "f4"))
        self.assert_same(self.load("variance.npy"), np.array([4], "f4"))

    def test_an_output_for_each_input(self):
        self.call("run", "meshgrid", "[1, 2]", "[3]", "-o", "a.npy", "-o", "b.npy")
        self.assert_same(self.load("a.npy"), np.array([[1], [2]], "f4"))
        self.assert_same(self.load("b.npy"), np.array([[3], [3]], "f4"))

    def test_an_output_that_the_attributes_rule_out(self):
        words = ("run", "batch_norm", "[[3]]", "[1]", "[4]", "is_test=true", "eps=0")
        self.assertEqual(self.text(*words).count(": f32 "), 3)
        outputs = [word for name in "abcd" for word in ("-o", name)]
        self.refused(1, "nothing to save in 'd'", *words, *outputs)

    def test_dtype_converts_float_files_only(self):
        floats, ints = self.save("f.npy", np.array([0.1])), self.save("i.npy", np.array([3], "i2"))
        flag = ("--dtype", "f16")
        self.assert_same(self.result("run", "abs", floats, *flag), np.array([0.1], "f2"))
        self.assert_same(self.result("run", "abs", ints, *flag), np.array([3], "i2"))
        self.assert_same(self.result("run", "abs", f"f32:{ints}", *flag), np.array([3], "f4"))

    def test_awkward_file_names(self):
        for name, word in [("[a].npy", "[a].npy"), ("a=b.npy", "./a=b.npy"), ("1.npy", "1.npy")]:
            self.save(name, np.array([-1], "f4"))
            self.assert_same(self.result("run", "abs", word), np.array([1], "f4"))

    def test_printed_results(self):
        self.assertEqual(
            self.text("run", "neg", "[[0.1, 20], [0, inf]]"),
            "out: f32 [2, 2]\n[[-0.1,  -20],\n [  -0, -inf]]\n",
        )
        self.assertEqual(
            self.text("eval", "x > 1, reduce_sum(x)", "x=i32:[1, 2]"),
            "out[0]: bool [2]\n[false,  true]\n\nout[1]: i64 []\n3\n",
        )

    def test_wrong_usage(self):
        for cause, words in [
            ("gelu", ("gleu", "[1]")),
            ("missing the input 'b'.* add\\(a, b\\)", ("add", "[1]")),
            ("no input is left for 'y.npy'", ("relu", "[1]", "y.npy")),
            ("none cannot stand for the input 'x'", ("relu", "none")),
            ("slop", ("leaky_relu", "[1]", "slop=1")),
            ("'steep'", ("leaky_relu", "[1]", "slope=steep")),
            ("input x: column 10: .*ragged", ("relu", "[[1,2],[3]]")),
            ("input b: .*64 bits", ("add", "[1]", "99999999999999999999")),
            ("-O is not a number or a known flag", ("add", "[1]", "-O")),
            ("2 times, but relu has 1 output", ("relu", "[1]", "-o", "a", "-o", "b")),
            ("-o needs its FILE", ("relu", "[1]", "-o")),
            ("'f33' is no dtype", ("relu", "[1]", "--dtype", "f33")),
            ("NAME=VALUE", ("relu", "[1]", "--option", "schedule")),
            ("no flag --json", ("relu", "[1]", "--json")),
            ("needs more arguments", ()),
        ]:
            with self.subTest(words=words):
                self.refused(2, cause, "run", *words)

    def test_failures(self):
        for cause, words in [
            (r"add.*\[3\].*\[2\]", ("add", "[1,2]", "[1,2,3]")),
            ("gelu.*i32", ("gelu", "i32:[1]")),
            ("softmax.*axis", ("softmax", "[1]", "axis=1")),
            ("zero", ("floor_divide", "i32:[1]", "i32:[0]")),
            ("no usable device matches 'toaster'", ("relu", "[1]", "--device", "toaster")),
            ("colour", ("relu", "[1]", "--option", "colour=red")),
        ]:
            with self.subTest(words=words):
                self.refused(1, cause, "run", *words, "-o", "y.npy")

    def test_without_a_device_it_says_what_to_install(self):
        self.refused(1, "pocl-opencl-icd", "run", "relu", "[1]", env=self.no_opencl())


class Eval(ProgramTest):
    def test_files_broadcast_on_opencl(self):
        rng = np.random.default_rng(2)
        a, b = rng.random((5, 33), "f4"), rng.random(33, "f4")
        inputs = ("b=" + self.save("b.npy", b), "a=" + self.save("a.npy", a))
        got = self.result("eval", "silu(a) * b + 0.5", *inputs, "--device", "opencl")
        np.testing.assert_allclose(got, a / (1 + np.exp(-a.astype("f8"))) * b + 0.5, rtol=1e-6)

    def test_an_expression_may_start_with_minus_signs(self):
        self.assert_same(self.result("eval", "-x + y", "x=[1]", "y=-2"), np.array([-3], "f4"))
        self.assertEqual(self.text("eval", "--", "--x", "x=[1]"), "out: f32 [1]\n[1]\n")

    def test_wrong_usage(self):
        for cause, words in [
            ("column 5", ("x + * 2", "x=1")),
            ("give it as y=INPUT", ("x + y", "x=1")),
            ("give it as x=INPUT", ("x + 1", "x=none")),
            ("no input named z", ("x + 1", "x=1", "z=2")),
            ("x is given twice", ("x + 1", "x=1", "x=2")),
            ("quote the whole", ("x", "+", "1", "x=1")),
        ]:
            with self.subTest(words=words):
                self.refused(2, cause, "eval", *words)
