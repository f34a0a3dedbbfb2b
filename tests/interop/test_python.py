"""PyOpenCL and NumPy on either side of Clarion, through the binding in examples/interop.py."""

import contextlib
import ctypes
import io
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array
from numpy.testing import assert_allclose, assert_array_equal

import interop
from interop import ClarionError, Device, check, create, lib

TRIPLE = "__kernel void triple(__global float *x) { x[get_global_id(0)] *= 3; }"


def device_under_test():
    """The one that CLARION_DEVICE selects."""
    handle, found = create(lib.clarion_device_open, None, None), ctypes.c_void_p()
    check(lib.clarion_opencl_device_get_queue(handle, None, ctypes.byref(found), None))
    lib.clarion_device_release(handle)
    return cl.Device.from_int_ptr(found.value)


def setUpModule():
    global context, queue, device
    context = cl.Context([device_under_test()])
    queue = cl.CommandQueue(context)
    device = Device(queue)


def numbers(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape).copy()


class PyOpenCL(unittest.TestCase):
    def test_the_example(self):
        with contextlib.redirect_stdout(io.StringIO()) as text:
            interop.main()
        got = [float(word) for word in text.getvalue().strip("[]\n").split()]
        self.assertEqual(got, [0.5, 0.25, 0.5, 10.25, 20.5, 30.25])

    def test_an_op_writes_into_a_view_of_an_array(self):
        want = numbers(5, 7)
        array = cl.array.to_device(queue, want)
        device.run("neg", device.wrap(array[:2, ::-3]), out=device.wrap(array[1:3, 1::2]))
        want[1:3, 1::2] = -want[:2, ::-3]
        assert_array_equal(array.get(), want)

    def test_a_product_of_arrays(self):
        a, b = np.sin(numbers(33, 20)), np.cos(numbers(17, 20))
        out = cl.array.empty(queue, (33, 17), np.float32)
        left, right = cl.array.to_device(queue, a), cl.array.to_device(queue, b)
        tensors = device.wrap(left), device.wrap(right.T), device.wrap(out)
        check(lib.clarion_matmul(device, *tensors[:2], 0, ctypes.byref(tensors[2]._as_parameter_)))
        assert_allclose(out.get(), a.astype(float) @ b.T, rtol=0, atol=1e-5)

    def test_a_kernel_runs_on_a_result_that_it_outlives(self):
        result = device.run("neg", device.wrap(cl.array.to_device(queue, numbers(6))))
        buffer = result.buffer()
        cl.Program(context, TRIPLE).build().triple(queue, (6,), None, buffer)
        assert_array_equal(np.from_dlpack(device.run("neg", result)), 3 * numbers(6))

        del result
        others = [device.run("neg", device.from_dlpack(numbers(6))) for _ in range(3)]
        got = np.empty(6, np.float32)
        cl.enqueue_copy(queue, got, buffer)
        assert_array_equal(got, -3 * numbers(6))
        self.assertNotIn(buffer, [other.buffer() for other in others])

    def test_an_out_of_order_queue_works_through_events(self):
        unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        if not queue.device.queue_properties & unordered:
            self.skipTest("the device has no such queues")
        theirs = cl.CommandQueue(context, properties=unordered)
        with self.assertRaisesRegex(ClarionError, "out of order"):
            Device(theirs)

        array, got = cl.array.zeros(queue, 6, np.float32), np.empty(6, np.float32)
        queue.finish()
        gate = cl.UserEvent(context)
        filled = cl.enqueue_fill_buffer(theirs, array.data, np.float32(2), 0, 24, wait_for=[gate])
        theirs.flush()
        cl.enqueue_barrier(queue, wait_for=[filled])
        x = device.wrap(array)
        device.run("neg", x, out=x)
        done = cl.enqueue_marker(queue)
        queue.flush()
        gate.set_status(cl.command_execution_status.COMPLETE)
        cl.enqueue_copy(theirs, got, array.data, wait_for=[done])
        assert_array_equal(got, np.full(6, -2))

    def test_the_second_device_of_a_context_runs_ops_and_keeps_programs(self):
        script = (
            "import numpy as np, pyopencl as cl, interop\n"
            "(pocl,) = [p for p in cl.get_platforms() if p.name.startswith('Portable')]\n"
            "context = cl.Context(pocl.get_devices())\n"
            "device = interop.Device(cl.CommandQueue(context, context.devices[1]))\n"
            "print(np.from_dlpack(device.run('neg', device.from_dlpack(np.ones(2, 'f4')))))\n"
        )
        if not queue.device.platform.name.startswith("Portable"):
            self.skipTest("only PoCL can be told to have two devices")
        with tempfile.TemporaryDirectory() as cache:
            env = {**os.environ, "POCL_DEVICES": "basic pthread", "CLARION_CACHE_DIR": cache}
            kept = []
            for _ in range(2):
                text = subprocess.check_output([sys.executable, "-B", "-c", script], env=env)
                self.assertEqual(text, b"[-1. -1.]\n")
                kept.append({p.name: p.stat().st_ino for p in Path(cache).glob("*.clarion")})
        self.assertTrue(kept[0])
        self.assertEqual(kept[1], kept[0], "an entry was refused, and replaced")
