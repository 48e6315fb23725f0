"""`shapeguard repair` on models that were exported at batch 1, against onnxslim and renaming.

Usage: repair.py PROGRAM [ONNXSLIM]
"""

import contextlib
import importlib.util
import io
import logging
import os
import pathlib
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings

if not all(map(importlib.util.find_spec, ("onnxruntime", "timm", "transformers"))):
    print("ONNX Runtime or the models' packages are missing. ./dev test --torch installs them.")
    sys.exit()

import numpy as np
import onnx
import onnxruntime as ort
import timm
import torch
import transformers
from torchvision import models

BATCH = 4
FLAGS = "--dim=x.0=batch", "--dim=batch=1..8"
SMALL = {"hidden_size": 128, "num_hidden_layers": 4, "num_attention_heads": 4, "vocab_size": 512}


class FirstOutput(torch.nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner(x)[0]


def language_model(name, **options):
    config = getattr(transformers, f"{name}Config")(**SMALL, intermediate_size=256, **options)
    return FirstOutput(getattr(transformers, f"{name}Model")(config))


def encoder_layer():
    return torch.nn.Sequential(torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True))


IMAGE, TOKENS = (3, 96, 96), (48,)
MODELS = {  # each with the shape of a row, and whether the newer exporter is used
    "resnet18": (models.resnet18, IMAGE, False),
    "mobilenet_v3": (models.mobilenet_v3_small, IMAGE, True),
    "shufflenet_v2": (models.shufflenet_v2_x0_5, IMAGE, False),
    "vit": (lambda: models.VisionTransformer(96, 16, 4, 4, 128, 256), IMAGE, False),
    "swin": (lambda: models.SwinTransformer([4, 4], 32, [2, 2], [2, 4], [6, 6]), IMAGE, False),
    "mobilevit": (lambda: timm.create_model("mobilevit_xxs"), (3, 128, 128), False),
    "encoder layer": (encoder_layer, (48, 128), False),
    "gru": (lambda: FirstOutput(torch.nn.GRU(128, 128, batch_first=True)), (48, 128), False),
    "bert": (lambda: language_model("Bert"), TOKENS, True),
    "llama": (lambda: language_model("Llama", use_cache=False), TOKENS, True),
}


def data(rows, shape):
    return torch.randint(512, (rows, *shape)) if shape == TOKENS else torch.randn(rows, *shape)


def export(module, x, path, is_new, is_dynamic):
    options = {"external_data": False} if is_new else {"opset_version": 17}
    if is_dynamic and is_new:
        options["dynamic_shapes"] = ({0: torch.export.Dim.DYNAMIC},)
    elif is_dynamic:
        options["dynamic_axes"] = {"x": {0: "batch"}}
    with contextlib.redirect_stdout(io.StringIO()):
        torch.onnx.export(module, (x,), path, input_names=["x"], dynamo=is_new, **options)


def session(path):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(path, options)


def is_right(path, x, wanted):
    try:
        got = session(path).run(None, {"x": x})[0]
    except Exception:  # ONNX Runtime's exceptions share no other base.
        return False
    return got.shape == wanted.shape and np.abs(got - wanted).max() <= 1e-3 * np.abs(wanted).max()


def process_ms(command, repeats):
    """CPU time of the whole process, user and system."""

    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, capture_output=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    return min(once() for _ in range(repeats))


def rename(old, new):
    start = time.process_time()
    model = onnx.load(old)
    for value in (model.graph.input[0], *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, new)
    return 1000 * (time.process_time() - start)


def run_ratio(ours, theirs, x):
    """The two take turns, so that both meet the same noise."""
    sessions, times = [session(ours), session(theirs)], [[], []]
    for _ in range(60):
        for each, taken in zip(sessions, times, strict=True):
            start = time.process_time()
            each.run(None, {"x": x})
            taken.append(time.process_time() - start)
    return min(times[0]) / min(times[1])


def measure(program, onnxslim, folder, name):
    make, shape, is_new = MODELS[name]
    torch.manual_seed(0)
    module = make().eval()
    for weight in module.parameters():
        if not weight.any():  # a head of zeros would hide any fault
            torch.nn.init.normal_(weight, std=0.05)
    old, dynamic, ours, slim, renamed = (folder / f"{name} {i}.onnx" for i in range(5))
    export(module, data(1, shape), old, is_new, False)
    export(module, data(2, shape), dynamic, is_new, True)
    x = data(BATCH, shape)
    wanted, x = module(x).detach().numpy(), x.numpy()
    sizes = "x:" + ",".join(map(str, (-1, *shape)))
    row = {
        "repair": process_ms([program, "repair", old, *FLAGS, "--output", ours], 9),
        "check": process_ms([program, "check", old], 9),
        "copy": process_ms(["cp", "--reflink=never", old, renamed], 9),
        "onnxslim": process_ms([onnxslim, old, slim, "--input-shapes", sizes], 1)
        if onnxslim
        else 0,
        "rename": rename(old, renamed),
    }
    freed = [is_right(path, x, wanted) for path in (ours, slim, renamed)]
    return row, freed, run_ratio(ours, dynamic, x) if freed[0] else float("nan")


def memory(program, folder):
    """Of a model with 2 GiB of weights in a file of their own, which is copied too."""
    weights = onnx.TensorProto(name="w", data_type=1, dims=[1 << 14, 1 << 15], data_location=1)
    weights.external_data.add(key="location", value="weights")
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 18]> g (float[1, 16384] x) => (float[1, 2, 16384] y)
        <int64[3] t = {1, 2, 16384}> { m = MatMul(x, w) y = Reshape(m, t) }"""
    )
    model.graph.initializer.append(weights)
    (folder / "large.onnx").write_bytes(model.SerializeToString())
    (folder / "weights").touch()
    os.truncate(folder / "weights", 1 << 31)
    (folder / "other").mkdir()
    command = [program, "repair", folder / "large.onnx", *FLAGS, "-o", folder / "other/large.onnx"]
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            time.sleep(0.02)
            status = pathlib.Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) if status else peak
    assert process.returncode == 0
    return peak / 1024


def main(program, onnxslim=None):
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    ort.set_default_logger_severity(4)
    torch.set_num_threads(1)
    print("| Model | Freed by | repair | check | cp | onnxslim | Renaming | Run time |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in MODELS:
            row, freed, ratio = measure(program, onnxslim, pathlib.Path(scratch), name)
            results.append((row, freed, ratio))
            tools = [
                tool
                for tool, did in zip(("repair", "onnxslim", "renaming"), freed, strict=True)
                if did
            ]
            times = " | ".join(f"{value:.1f} ms" for value in row.values())
            print(f"| {name} | {', '.join(tools)} | {times} | {ratio:.2f} |", flush=True)
        peak = memory(program, pathlib.Path(scratch))
    counts = [sum(freed[i] for _, freed, _ in results) for i in range(3)]
    costs = [row["repair"] / row["check"] for row, _, _ in results]
    print(
        f"Of {len(results)}, repair frees {counts[0]}, onnxslim {counts[1]}, renaming {counts[2]}."
    )
    print(f"repair costs {statistics.median(costs):.1f} times check, and at most {max(costs):.1f}.")
    print(f"A model of 2 GiB takes {peak:.0f} MiB of memory.")


if __name__ == "__main__":
    main(*sys.argv[1:])
