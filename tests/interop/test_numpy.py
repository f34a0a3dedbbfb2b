"""NumPy on either side of Clarion, through DLPack and the binding in examples/interop.py."""

import ctypes
import tempfile
import unittest
import weakref

import numpy as np
from numpy.testing import assert_array_equal

from interop import DTYPES, ClarionError, Device, lib

IS_VERSIONED = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def setUpModule():
    global device
    device = Device()


def has_f64():
    made = ctypes.c_void_p()
    f64, rank = DTYPES.index("float64"), ctypes.c_size_t(0)
    status = lib.clarion_tensor_create(device, f64, None, rank, ctypes.byref(made))
    lib.clarion_tensor_release(made)
    return status == 0


def numbers(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape).copy()


class NumPy(unittest.TestCase):
    def test_every_common_dtype_makes_the_round_trip(self):
        names = ["u1", "i1", "i2", "i4", "i8", "f2", "f4", "c8"] + ["?"] * IS_VERSIONED
        if has_f64():
            names += ["f8", "c16"]
        for name in names:
            with self.subTest(name):
                array = numbers(2, 3, dtype=name)
                got = np.from_dlpack(device.run("clone", device.from_dlpack(array)))
                self.assertEqual(got.dtype, array.dtype)
                assert_array_equal(got, array)

    def test_views_keep_their_elements_and_their_address(self):
        base = numbers(4, 6)
        views = base.T, base[::-1, 1::2], base[2, 3, ...], base[1:2, None], base[:0], base[:, 5]
        for view in views:
            with self.subTest(shape=view.shape, strides=view.strides):
                got = np.from_dlpack(device.from_dlpack(view))
                self.assertEqual(got.shape, view.shape)
                assert_array_equal(got, view)
                self.assertTrue(view.size == 0 or got.ctypes.data == view.ctypes.data)
                del got

    def test_an_array_holds_the_result_once_its_tensor_is_gone(self):
        array = numbers(3, 4)
        column = device.from_dlpack(array[:, 1])
        device.run("neg", column, out=column)
        del column
        assert_array_equal(array, numbers(3, 4) * [1, -1, 1, 1])

    def test_an_array_lasts_as_long_as_its_tensor_and_no_longer(self):
        array = numbers(4)
        alive = weakref.ref(array)
        exported = np.from_dlpack(device.from_dlpack(array))
        del array
        self.assertIsNotNone(alive())
        del exported
        self.assertIsNone(alive())

    def test_a_refused_array_is_freed_by_its_capsule(self):
        array = numbers(4, dtype=np.uint32)
        alive = weakref.ref(array)
        with self.assertRaisesRegex(ClarionError, "no dtype has the type code 1, 32 bits"):
            device.from_dlpack(array)
        del array
        self.assertIsNone(alive())

    def test_a_tensor_is_usable_again_once_its_array_is_gone(self):
        x = device.run("neg", device.from_dlpack(numbers(4)))
        array = np.from_dlpack(x)
        with self.assertRaisesRegex(ClarionError, "exported"):
            device.run("neg", x)
        del array
        assert_array_equal(np.from_dlpack(device.run("neg", x)), numbers(4))


@unittest.skipUnless(IS_VERSIONED, "this NumPy predates DLPack 1.0; see python.sh --numpy-2")
class Versioned(unittest.TestCase):
    def test_an_export_is_writable(self):
        x = device.run("neg", device.from_dlpack(numbers(4)))
        array = np.from_dlpack(x)
        array[1] = 7
        del array
        assert_array_equal(np.from_dlpack(device.run("neg", x)), [0, -7, 2, 3])

    def test_a_read_only_array_is_read_but_never_written(self):
        with tempfile.NamedTemporaryFile() as file:
            numbers(4).tofile(file.name)
            mapped = np.memmap(file.name, np.float32, mode="r")
        frozen = np.frombuffer(numbers(4).tobytes(), np.float32)
        for array in [mapped, frozen[::-2], np.broadcast_to(numbers(4), (1, 4))]:
            with self.subTest(shape=array.shape):
                want = array.copy()
                x = device.from_dlpack(array)
                assert_array_equal(np.from_dlpack(device.run("neg", x)), -want)
                with self.assertRaisesRegex(ClarionError, "read-only"):
                    device.run("neg", x, out=x)
                with self.assertRaisesRegex(BufferError, "read-only"):
                    x.__dlpack__()
                back = np.from_dlpack(x)
                self.assertFalse(back.flags.writeable)
                assert_array_equal(back, want)

    def test_a_copy_is_the_consumers_own(self):
        x = device.from_dlpack(np.broadcast_to(numbers(2), (2, 2)))
        copy = np.from_dlpack(x, copy=True)
        copy[0, 0] = 7
        assert_array_equal(copy, [[7, 1], [0, 1]])
        assert_array_equal(np.from_dlpack(x), [[0, 1], [0, 1]])

    def test_a_tensor_imports_through_either_struct(self):
        class Unversioned:
            def __dlpack__(self, stream=None):
                return numbers(3).__dlpack__()

        for producer in [Unversioned(), device.from_dlpack(numbers(3))]:
            assert_array_equal(np.from_dlpack(device.from_dlpack(producer)), numbers(3))
