"""Reading what NumPy writes, and writing what it reads."""

import io
import os
import resource
import signal
import stat
import string
import subprocess
import time
import warnings

import numpy as np
from numpy.lib import format as npy
from program import CLARION, ProgramTest

TYPES = ["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
# `where` with equal branches changes no bit, in any dtype.
IDENTITY = ("run", "where", "true", "x.npy", "x.npy")
PAIR = ("eval", "x + 1, x * 2", "x=[1, 2]")


def sample(code, shape):
    rng = np.random.default_rng(7)
    dtype = np.dtype(code)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    values = rng.normal(size=shape)
    return np.asarray(values + 1j * rng.normal(size=shape) if dtype.kind == "c" else values, dtype)


def encoded(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def with_descr(descr, data):
    """A file of two elements, with the header that another writer might give it."""
    header = f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': (2,), }}\n".encode()
    return npy.magic(1, 0) + len(header).to_bytes(2, "little") + header + data


def spellings():
    names = [name for name in np.sctypeDict if isinstance(name, str)]
    letters = [order + letter for order in ["", *"<>=|"] for letter in string.ascii_letters + "?"]
    odd = ["f04", ">i+2", "f4,", "()f4", ">1i2", "(1,)>i2", "(1, 1) int16", "M8[s]", "f4,i2"]
    return [*names, *letters, *odd, (">i2", ()), ("<f4", (1,)), ("f8", 1)]


class Reading(ProgramTest):
    def test_every_type_in_both_byte_orders_and_both_memory_orders(self):
        for code in TYPES:
            x = sample(code, (2, 3, 4))
            swapped = x.astype(x.dtype.newbyteorder())
            for stored in (x, swapped, np.asfortranarray(x), np.asfortranarray(swapped)):
                with self.subTest(type=stored.dtype.str, fortran=stored.flags.f_contiguous):
                    self.save("x.npy", stored)
                    self.assert_same(self.result(*IDENTITY), x)

    def test_shapes_and_the_header_that_numpy_would_write(self):
        for shape in [(), (1,), (0,), (3, 0, 2), (2,) * 12, (100_000,)]:
            with self.subTest(shape=shape):
                x = sample("f4", shape)
                self.save("x.npy", x)
                self.assert_same(self.result(*IDENTITY), x)
                data_start = (self.folder / "result.npy").stat().st_size - x.nbytes
                self.assertEqual(data_start % 64, 0)

    def test_format_versions(self):
        x = sample("f8", (3, 2))
        for version in [(1, 0), (2, 0), (3, 0)]:
            with self.subTest(version=version):
                with (self.folder / "x.npy").open("wb") as stream:
                    npy.write_array(stream, x, version)
                self.assert_same(self.result(*IDENTITY), x)

    def test_unsigned_integers_widen(self):
        for code, wide, top in [("u2", "i4", 2**16), (">u4", "i8", 2**32), ("u8", "i8", 2**63)]:
            with self.subTest(type=code):
                x = np.array([[0, 1, 2], [top - 1, top // 2, 5]], code, order="F")
                self.save("x.npy", x)
                self.assert_same(self.result(*IDENTITY), x.astype(wide))

    def test_a_pipe_may_hold_several_arrays(self):
        a, b = sample("f4", (300, 400)), sample("f4", (400,))
        got = self.result("run", "add", "-", "/dev/stdin", input=encoded(a) + encoded(b))
        self.assert_same(got, a + b)

    def test_standard_input_is_read_in_the_order_of_the_command_line(self):
        data = encoded(np.array([10], "f4")) + encoded(np.array([1], "f4"))
        (self.folder / "both").write_bytes(data)
        for words, want in [
            (("eval", "b - a", "a=-", "b=-"), -9),
            (("eval", "b - a", "b=-", "a=-"), 9),
            (("eval", "b - a", "a=/dev/fd/0", "b=-"), -9),
            (("run", "subtract", "-", "/dev/fd/0"), 9),
        ]:
            with self.subTest(words=words), (self.folder / "both").open("rb") as redirected:
                self.assert_same(self.result(*words, input=data), np.array([want], "f4"))
                self.assert_same(self.result(*words, stdin=redirected), np.array([want], "f4"))

    def test_a_pipe_keeps_the_arrays_that_are_not_read(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        os.write(writer, encoded(np.array([10], "f4")) + encoded(np.array([1], "f4")))
        os.close(writer)
        for want in [-10, -1]:
            self.assert_same(self.result("run", "neg", "-", stdin=reader), np.array([want], "f4"))

    def test_a_dtype_refuses_in_a_file_what_it_refuses_in_a_literal(self):
        for dtype, text, value in [
            ("i8", "200", 200),
            ("u8", "-1", -1),
            ("i32", "2147483648", 2**31),
            ("i32", "1.5", 1.5),
            ("i64", "nan", np.nan),
            ("i64", "1e+19", 1e19),
            ("bool", "2", 2),
            ("f32", "1+2j", 1 + 2j),
        ]:
            with self.subTest(dtype=dtype, value=value):
                cause = f"{dtype} cannot hold "
                self.refused(2, cause, "run", "clone", f"{dtype}:[{text}]")
                self.save("x.npy", np.array([[value, value]]))
                self.refused(1, f"x.npy: .*{cause}", "run", "clone", f"{dtype}:x.npy")
        self.save("x.npy", np.array([[1, 2], [200, 4]], "f4"))
        cause = r"element \[1, 0\]: i8 cannot hold 200"
        self.refused(1, cause, "run", "clone", "x.npy", "--dtype", "i8")
        self.assert_same(self.result("run", "clone", "u8:x.npy"), self.load("x.npy").astype("u1"))

    def test_a_type_is_read_in_each_spelling_that_numpy_reads(self):
        data = bytes([1, 0, 0, 1]) + bytes(range(1, 61))
        causes = {"O": "object", "V": "raw bytes|structured", "f": "long doubles"}
        causes |= {"c": "long doubles", "M": "dates", "m": "dates"}
        read = 0
        for descr in spellings():
            with self.subTest(descr=descr), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                try:
                    dtype = np.dtype(descr).base
                except TypeError:
                    continue
                (self.folder / "x.npy").write_bytes(with_descr(descr, data))
                if dtype.kind in "iu" or dtype.str[1:] in ["b1", *TYPES]:
                    want = self.load("x.npy")
                    got = np.load(io.BytesIO(self.call("run", "clone", "x.npy", "-o", "-").stdout))
                    self.assertEqual(got.tolist(), want.tolist())
                    if dtype.kind != "u":
                        self.assertEqual(got.dtype, dtype.newbyteorder("="))
                    read += 1
                elif descr != "f4,":  # A plain type in NumPy 1, and a structure in NumPy 2.
                    self.refused(1, causes.get(dtype.kind, "strings"), "run", "clone", "x.npy")
        self.assertGreater(read, 120)

    def test_arrays_that_are_not_numeric(self):
        many_fields = [(f"field{i}", "f4") for i in range(5000)]
        for cause, x in [
            ("object array", np.array([1, "a", None], object)),
            ("structured", np.zeros(2, [("a", "f4"), ("b", "i2")])),
            ("structured", np.zeros(2, [("\N{GREEK SMALL LETTER PI}", "f4")])),
            ("structured", np.zeros(1, many_fields)),
            ("strings", np.array(["text"])),
            ("strings", np.array([b"bytes"])),
            ("dates", np.array(["2020-01-01"], "M8[D]")),
            ("raw bytes", np.zeros(2, "V2")),
            ("cannot hold its value 9223372036854775808", np.array([1, 2**63], "u8")),
            ("rank is above the limit of 12", np.zeros((1,) * 13)),
        ]:
            with self.subTest(cause=cause):
                self.refused(1, f"x.npy: .*{cause}", "run", "abs", self.save("x.npy", x), "-o", "y")

    def test_files_that_are_not_npy(self):
        np.savez(self.folder / "a.npz", x=np.ones(3))
        np.savez_compressed(self.folder / "b.npz", x=np.ones(3))
        np.savez(self.folder / "c.npz")
        np.savetxt(self.folder / "x.csv", np.ones(3))
        (self.folder / "empty").touch()
        for name, cause in [
            ("a.npz", r"\.npz"),
            ("b.npz", r"\.npz"),
            ("c.npz", r"\.npz"),
            ("x.csv", "not a .npy file"),
            ("empty", "is empty"),
            ("absent.npy", "No such file"),
            (".", "Is a directory"),
        ]:
            with self.subTest(file=name):
                self.refused(1, f"{name}: .*{cause}", "run", "relu", name)

    def test_missing_data_is_found_without_the_memory_that_the_shape_claims(self):
        stream = io.BytesIO()
        npy.write_array_header_1_0(
            stream, {"descr": "<f4", "fortran_order": False, "shape": (2**25, 2**25)}
        )
        for data, cause in [
            (stream.getvalue() + bytes(8), f"truncated.* {2**52} bytes.* has 8"),
            (encoded(np.ones(5, "f4"))[:-1], "truncated.* 20 bytes.* has 19"),
        ]:
            (self.folder / "x.npy").write_bytes(data)
            self.refused(1, cause, "run", "relu", "x.npy")
            self.refused(1, f"standard input: .*{cause}", "run", "relu", "-", input=data)


class Writing(ProgramTest):
    def test_each_flag_takes_the_next_output(self):
        self.call(*PAIR, "-o", "a.npy", "--output=b.npy")
        self.assert_same(self.load("a.npy"), np.array([2, 3], "f4"))
        self.assert_same(self.load("b.npy"), np.array([2, 4], "f4"))
        self.assert_same(self.result(*PAIR), np.array([2, 3], "f4"))
        self.assert_same(self.result(*PAIR, "-o", "/dev/null"), np.array([2, 4], "f4"))

    def test_bf16_is_widened(self):
        got = self.result("run", "neg", "[1.00390625, 1.01171875, 3e38]", "--dtype", "bf16")
        self.assert_same(got, np.array([0xBF800000, 0xBF820000, 0xFF620000], "u4").view("f4"))

    def test_an_input_may_be_the_output(self):
        x = sample("f4", (50,))
        self.call("run", "neg", self.save("x.npy", x), "-o", "x.npy")
        self.assert_same(self.load("x.npy"), -x)

    def test_one_bad_output_leaves_the_others_untouched(self):
        (self.folder / "old.npy").write_text("precious")
        (self.folder / "loop").symlink_to("loop")
        (self.folder / "alias.npy").symlink_to("old.npy")
        for second, cause in [
            ("absent/b.npy", "No such file"),
            (".", "Is a directory"),
            ("/dev/full", "No space left"),
            ("loop", "Too many levels"),
            ("x" * 300, "too long"),
            ("./old.npy", "two outputs"),
            ("alias.npy", "two outputs"),
        ]:
            with self.subTest(second=second):
                self.refused(1, f"cannot write .*{cause}", *PAIR, "-o", "old.npy", "-o", second)

    def test_a_write_that_fails_part_way_leaves_nothing(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        (self.folder / "old.npy").write_text("precious")
        words = ("eval", "x + 1, cast(x, f64)", "x=" + self.save("x.npy", sample("f4", (700,))))
        outputs = ("-o", "new.npy", "-o", "old.npy")
        self.refused(1, "old.npy.*too large", *words, *outputs, preexec_fn=limit_files)

    def test_a_signal_leaves_no_temporary(self):
        os.mkfifo(self.folder / "unread")
        with subprocess.Popen(
            [CLARION, *PAIR, "-o", "a.npy", "-o", "unread"], cwd=self.folder, env=self.environment()
        ) as process:
            while process.poll() is None and not any(
                p.stat().st_size for p in self.folder.glob(".clarion-*")
            ):
                time.sleep(0.01)
            process.terminate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual([p.name for p in self.folder.iterdir()], ["unread"])

    def test_links_are_followed(self):
        (self.folder / "sub").mkdir()
        (self.folder / "sub/old.npy").write_text("old")
        (self.folder / "sub/live").symlink_to("old.npy")
        (self.folder / "dangling").symlink_to(self.folder / "sub/new.npy")
        self.call(*PAIR, "-o", "sub/live", "-o", "dangling")
        self.assertTrue((self.folder / "sub/live").is_symlink())
        self.assertTrue((self.folder / "dangling").is_symlink())
        self.assert_same(self.load("sub/old.npy"), np.array([2, 3], "f4"))
        self.assert_same(self.load("sub/new.npy"), np.array([2, 4], "f4"))

    def test_permissions(self):
        (self.folder / "old.npy").touch(0o600)
        self.call(*PAIR, "-o", "old.npy", "-o", "new.npy", umask=0o027)
        self.assertEqual(stat.S_IMODE((self.folder / "old.npy").stat().st_mode), 0o600)
        self.assertEqual(stat.S_IMODE((self.folder / "new.npy").stat().st_mode), 0o640)

    def test_standard_output_as_a_pipe(self):
        stream = io.BytesIO(self.call(*PAIR, "-o", "-", "-o", "/dev/stdout").stdout)
        self.assert_same(np.load(stream), np.array([2, 3], "f4"))
        self.assert_same(np.load(stream), np.array([2, 4], "f4"))
        self.assertEqual(stream.read(), b"")

    def test_an_open_file_is_written_not_replaced(self):
        with (self.folder / "a").open("a+b") as a, (self.folder / "b").open("w+b") as b:
            a.write(b"kept")
            a.flush()
            outputs = ("-o", "/dev/stdout", "-o", f"/dev/fd/{b.fileno()}")
            self.call(*PAIR, *outputs, stdout=a, pass_fds=[b.fileno()])
            a.seek(0)
            self.assertEqual(a.read(4), b"kept")
            self.assert_same(np.load(a), np.array([2, 3], "f4"))
            self.assert_same(np.load(b), np.array([2, 4], "f4"))

    def test_a_terminal_gets_no_binary(self):
        controller, terminal = os.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        self.refused(1, "is a terminal", *PAIR, "-o", "-", stdout=terminal)

    def test_printing_to_a_full_disk_fails(self):
        full = os.open("/dev/full", os.O_WRONLY)
        self.addCleanup(os.close, full)
        self.refused(1, "standard output: No space left", *PAIR, stdout=full)
