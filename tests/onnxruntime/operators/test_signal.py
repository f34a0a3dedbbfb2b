"""DFT, STFT and windows, held to NumPy in f64."""

import itertools

import numpy as np

from ..support import GraphTest, Subject, make_model, normal


def as_complex(x):
    x = x.astype(np.float64)
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


class Signal(GraphTest):
    def assert_near(self, result, answer, dtype=np.float32):
        """Within a few roundings of the largest element."""
        self.assertEqual(result.dtype, dtype)
        self.assertEqual(result.shape, (*answer.shape, 1 + np.iscomplexobj(answer)))
        bound = 16 * np.finfo(np.float32 if dtype == np.float16 else dtype).eps
        rounding = 2**-10 if dtype == np.float16 else 0
        peak = np.abs(answer).max(initial=0)
        np.testing.assert_allclose(as_complex(result), answer, rounding, bound * peak)

    def check_dft(self, x, length=None, axis=1, inverse=0, onesided=0, device="reference"):
        transform = ((np.fft.fft, np.fft.rfft), (np.fft.ifft, np.fft.irfft))[inverse][onesided]
        constants = {"axis": np.int64(axis)} | ({"n": np.int64(length)} if length else {})
        n = "n" if length else '""'
        nodes = f"y = DFT<inverse={inverse}, onesided={onesided}>(x, {n}, axis)"
        with self.subTest(nodes, shape=x.shape, length=length, axis=axis):
            [y] = Subject(make_model(nodes, {"x": x}, 20, **constants), device).run({"x": x})
            self.assert_near(y, transform(as_complex(x), length, axis % x.ndim), x.dtype)

    def test_lengths_of_one_stage_of_several_and_with_large_primes(self):
        lengths = (1, 2, 7, 128, 129, 131, 400, 2 * 257, 37 * 41)
        for n, inverse in itertools.product(lengths, (0, 1)):
            self.check_dft(normal(2, n, 2), inverse=inverse)
            self.check_dft(normal(1, n, 1), inverse=inverse)

    def test_half_spectra(self):
        for n in (2, 9, 10, 131, 135, 256):
            self.check_dft(normal(2, n, 1), onesided=1)
            self.check_dft(normal(2, n, 2), inverse=1, onesided=1)
            self.check_dft(normal(2, n // 2 + 1, 2), n, inverse=1, onesided=1)

    def test_any_axis_cut_or_padded(self):
        for axis, length in itertools.product((0, 1, 2, -2, -4), (None, 2, 11)):
            self.check_dft(normal(3, 4, 5, 2), length, axis)
            self.check_dft(normal(3, 4, 5, 2), length, axis, inverse=1, onesided=1)

    def test_opset_17_has_the_axis_as_an_attribute(self):
        x = normal(3, 4, 5, 1)
        for attribute, axis in (("", 1), ("<axis=2>", 2)):
            [y] = Subject(make_model(f"y = DFT{attribute}(x)", {"x": x}, 17)).run({"x": x})
            self.assert_near(y, np.fft.fft(x[..., 0].astype(np.float64), axis=axis))

    def test_other_floats_and_empty_signals(self):
        for dtype, n in itertools.product((np.float16, np.float64), (12, 131, 300)):
            self.check_dft(normal(2, n, 2, dtype=dtype))
        self.check_dft(normal(0, 6, 1), onesided=1)
        self.check_dft(normal(2, 0, 1), 4)

    def test_long_transforms_on_opencl(self):
        """As one matrix, each would take 32 GiB."""
        for n in (65536, 65537):
            self.check_dft(normal(1, n, 2), device="opencl")

    def test_frames(self):
        forms = ((20, 5), (7, 9), (150, 64), (300, 1))
        for (length, step), parts, has_window in itertools.product(forms, (0, 1, 2), (0, 1)):
            x = normal(2, 300, parts) if parts else normal(2, 300)
            window = normal(length) if has_window else np.ones(length)
            constants = {"w": window} if has_window else {"n": np.int64(length)}
            tail = "w" if has_window else '"", n'
            nodes = f"y = STFT<onesided={int(parts < 2)}>(x, step, {tail})"
            with self.subTest(nodes, length=length, shape=x.shape):
                model = make_model(nodes, {"x": x}, step=np.int64(step), **constants)
                signal = as_complex(x if parts else x[..., None])
                frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, ::step]
                answer = (np.fft.rfft if parts < 2 else np.fft.fft)(frames * window)
                self.assert_near(Subject(model).run({"x": x})[0], answer)

    def test_windows(self):
        kinds = ("Hann", "Hamming", "Blackman")
        for kind, periodic, size in itertools.product(kinds, (0, 1), (2, 9, 400)):
            with self.subTest(kind, periodic=periodic, size=size):
                self.check(f"y = {kind}Window<periodic={periodic}>(n)", {"n": np.array(size)})

    def test_refusals(self):
        for nodes, x, n, message in (
            ("y = DFT(x, n)", normal(1, 4, 3), 4, r"must be \[..., n, 1\] or"),
            ("y = DFT(x, n)", normal(1, 4, 2), 0, "the length is 0, but must be from 1"),
            ("y = DFT(x, n)", normal(1, 4, 2), 2**40, "but must be from 1 to 2147483647"),
            ('y = DFT(x, "", n)', normal(1, 4, 2), -1, "the axis is the last"),
            ("y = STFT(x, n)", normal(1, 4, 1), 0, "frame_step is 0"),
            ('y = STFT(x, n, "", n)', normal(1, 4, 1), 5, r"must be \[batch, 5 or more"),
        ):
            inputs = {"x": x, "n": np.array(n)}
            subject = Subject(make_model(nodes, inputs, 20))
            with self.subTest(message), self.assertRaisesRegex(Exception, message):
                subject.run(inputs)
