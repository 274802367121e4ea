"""The model file and ONNX export."""
