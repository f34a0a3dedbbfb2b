"""A bad model or a bad file of inputs is refused with its cause."""

import gzip
import io
import pickle
import zipfile

import numpy as np
from onnxruntime_ep_clarion.sessions import cpu_session
from onnxruntime_ep_clarion.signature import Input, model_inputs, read_arrays

from .support import CommandTest, parse_model

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
GRAPH = "(float[n, 512] x) => (float[n, 512] y) { y = Mul(x, w) }"


def weighted(opset=18):
    return parse_model(GRAPH, opset, w=np.ones(512, np.float32))


def zipped(name):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        archive.writestr(name, "text")
    return contents.getvalue()


class Models(CommandTest):
    def test_other_files(self):
        cases = {
            "is empty": b"",
            "Git LFS pointer": POINTER,
            "web page": b"\n<!DOCTYPE html><html></html>",
            "safetensors": (16).to_bytes(8, "little") + b'{"weight":{}}   ',
            "PyTorch checkpoint": zipped("archive/data.pkl"),
            "a pickle": pickle.dumps({}),
            "GGUF": b"GGUF\3\0\0\0",
            "zip archive": zipped("model.onnx"),
            "compressed": gzip.compress(weighted().SerializeToString()),
            "belongs after --inputs": self.save_arrays(x=np.ones(1)).read_bytes(),
            "is not an ONNX model$": b"Entry not found",
            "is damaged": b"\x08\x0a" + bytes(64),
        }
        path = self.folder / "model.onnx"
        for cause, contents in cases.items():
            path.write_bytes(contents)
            with self.subTest(cause), self.assert_refused(cause):
                cpu_session(path)

    def test_no_file(self):
        with self.assert_refused("absent.onnx: No such file"):
            cpu_session(self.folder / "absent.onnx")
        self.save(weighted())
        with self.assert_refused("is a folder.*\n.*model.onnx"):
            cpu_session(self.folder)

    def test_truncated(self):
        path = self.save(weighted())
        whole = path.read_bytes()
        for size in (1, 2, 3, 40, len(whole) // 2, len(whole) - 1):
            path.write_bytes(whole[:size])
            with self.subTest(size), self.assert_refused(f"truncated: it ends after {size:,} byte"):
                cpu_session(path)

    def test_external_data(self):
        path = self.save(weighted(), save_as_external_data=True, location="weights")
        weights = self.folder / "weights"
        cases = {"has 100 bytes of 2,048": bytes(100), "Git LFS pointer": POINTER, "empty": b""}
        for cause, contents in cases.items():
            weights.write_bytes(contents)
            with self.subTest(cause), self.assert_refused(f"in another file.*weights.*{cause}"):
                cpu_session(path)
        weights.unlink()
        with self.assert_refused("in another file.*weights: No such file"):
            cpu_session(path)

    def test_too_new(self):
        with self.assert_refused(r"\(opset 99, IR version 10\) is too new for ONNX Runtime"):
            cpu_session(self.save(weighted(99)))
        model = weighted()
        model.ir_version = 99
        with self.assert_refused(r"IR version 99\) is too new"):
            cpu_session(self.save(model))

    def test_an_input_that_is_no_tensor(self):
        path = self.save("(seq(float[2]) x) => (int64 y) { y = SequenceLength(x) }")
        with self.assert_refused(r"'x' is a seq\(tensor\(float\)\)"):
            model_inputs(cpu_session(path))


class Arrays(CommandTest):
    inputs = (Input("x", np.dtype(np.float32), ("n", 3)), Input("text", np.dtype(object), (1,)))

    def test_any_order_of_axes_and_bytes(self):
        x = np.arange(6, dtype=">f4").reshape(3, 2).T
        arrays = read_arrays(self.save_arrays(x=x, text=["é"]), self.inputs)
        np.testing.assert_array_equal(arrays["x"], np.float32([[0, 2, 4], [1, 3, 5]]), strict=True)
        np.testing.assert_array_equal(arrays["text"], np.array(["é"], object), strict=True)

    def test_wrong_arrays(self):
        cases = {
            "no inputs: y\nThe model's inputs: x, text": {"y": np.ones(1)},
            "has no arrays": {},
            r"float64 \[2, 3\], but the model takes float32 \[n, 3\]": {"x": np.ones((2, 3))},
            "the ranks differ": {"x": np.ones(3, "f")},
            "axis 1 differs": {"x": np.ones((2, 4), "f")},
            "pickled objects": {"x": {"x": 1}},
        }
        for cause, arrays in cases.items():
            with self.subTest(cause), self.assert_refused(cause):
                read_arrays(self.save_arrays(**arrays), self.inputs)

    def test_wrong_files(self):
        single = io.BytesIO()
        np.save(single, np.ones(3))
        path = self.save_arrays(x=np.ones((2, 3), "f"))
        cases = {
            "an .npy file": single.getvalue(),
            "truncated": path.read_bytes()[:-30],
            "Git LFS pointer": POINTER,
            "'x' in .* is not an array": zipped("x"),
            "is empty": b"",
        }
        for cause, contents in cases.items():
            path.write_bytes(contents)
            with self.subTest(cause), self.assert_refused(cause):
                read_arrays(path, self.inputs)
