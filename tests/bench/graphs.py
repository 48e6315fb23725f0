"""`shapeguard check` on deep ONNX models, as a whole process, against shape inference.

Usage: graphs.py PROGRAM
"""

import importlib.util
import logging
import os
import pathlib
import subprocess
import sys
import tempfile
import time
from subprocess import PIPE

if not importlib.util.find_spec("onnxruntime"):
    print("ONNX Runtime is missing. ./dev test --torch installs it.")
    sys.exit()

import numpy as np
import onnx
import onnx.parser
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

LAYER = """
    s# = Shape(x#) b# = Slice(s#, zero, two) t# = Concat<axis = 0>(b#, heads)
    q# = MatMul(x#, w) r# = Reshape(q#, t#) h# = Transpose<perm = [0, 2, 1, 3]>(r#)
    k# = Transpose<perm = [0, 2, 3, 1]>(r#) a# = MatMul(h#, k#) p# = Softmax(a#)
    v# = MatMul(p#, h#) u# = Transpose<perm = [0, 2, 1, 3]>(v#) o# = Reshape(u#, s#)
    n# = Add(o#, x#) x@ = LayerNormalization(n#, g)
"""


def transformer(layers, ballast=0):
    body = "".join(LAYER.replace("#", str(i)).replace("@", str(i + 1)) for i in range(layers))
    model = onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["": 18]>
        g (float[batch, length, 16] x0) => (float[batch, length, 16] x{layers})
        <int64[1] zero = {{0}}, int64[1] two = {{2}}, int64[2] heads = {{2, 8}}> {{ {body} }}"""
    )
    shapes = {"w": (16, 16), "g": 16} | {f"ballast{i}": 1 << 24 for i in range(ballast)}
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f"), name))
    return model


def seconds(function, repeats):
    def once():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def peak_bytes(program, path):
    """A child's own peak includes its parent's at the fork, so a fresh daemon is asked."""
    request = f'{{"jsonrpc":"2.0","id":1,"method":"check","params":{{"contract":"{path}"}}}}\n'
    with subprocess.Popen(
        [program, "serve", "--stdio"], stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True
    ) as daemon:
        daemon.stdin.write(request)
        daemon.stdin.flush()
        assert '"ok"' in daemon.stdout.readline()
        status = pathlib.Path(f"/proc/{daemon.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def measure(program, path):
    command = [program, "check", path, "--dim=batch=1..64", "--dim=length=1..4096"]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 7)


def main(program, folder):
    paths = [os.path.join(folder, name) for name in ("small", "large", "heavy")]
    for path, model in zip(paths, [(300, 0), (3000, 0), (300, 16)], strict=True):
        onnx.save(transformer(*model), path)
    small, large, heavy = (measure(program, path) for path in paths)
    symbolic = seconds(lambda: SymbolicShapeInference.infer_shapes(onnx.load(paths[0])), 1)
    native = seconds(
        lambda: onnx.shape_inference.infer_shapes(onnx.load(paths[0]), data_prop=True), 7
    )
    memory = [peak_bytes(program, path) for path in paths]
    print(f"4,200 nodes: {small * 1e3:.1f} ms")
    print(f"symbolic_shape_infer takes {symbolic / small:.0f} times as long")
    print(f"onnx.shape_inference takes {native / small:.2f} times as long")
    for name, time_ratio, memory_ratio in [
        ("Ten times the layers", large / small, memory[1] / memory[0]),
        ("A gibibyte of weights", heavy / small, memory[2] / memory[0]),
    ]:
        print(f"{name}: {time_ratio:.2f} times the time, {memory_ratio:.2f} times the memory")


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
