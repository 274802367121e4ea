"""A fitted model as one graph of standard ONNX operators."""
