"""The tests of the ONNX Runtime provider; run.py runs them."""
