"""The ONNX Runtime provider from Python: sessions on it, and real models to run."""
