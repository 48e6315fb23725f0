"""`export` and its result: a module, an archive, compiled code or an ONNX file."""
