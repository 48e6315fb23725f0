"""Programs and time of `shapeguard.torch.export` for a whole range, against one stock export.

The stock export has `Dim.AUTO`, so it succeeds, for whatever part of the range its trace fits.
Both run in this process after a first export of the same model, and CPU time includes the daemon's.
"""

import argparse
import importlib.metadata
import importlib.util
import logging
import os
import pathlib
import resource
import sys
import time
import warnings

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / "torch"), str(ROOT / "clients" / "python" / "src")]
TOKENS, IMAGES = {1: (1, 64)}, {2: (32, 128), 3: (32, 128)}
# By axis, beside a batch of 1 to 8.
RANGES = {
    "bert": TOKENS,
    "gpt2": TOKENS,
    "llama": TOKENS,
    "resnet": IMAGES,
    "wav2vec2": {1: (400, 16000)},
    "segformer": IMAGES,
}


def timed(step):
    import shapeguard

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    result = step()
    shapeguard.default_client.close()
    return result, now() - start


def measure(name):
    import models
    import torch
    from torch.export import Dim

    import shapeguard.torch

    model, ranges = models.MODELS[name](), {0: (1, 8), **RANGES[name]}
    dims = {axis: Dim(f"d{axis}", min=low, max=high) for axis, (low, high) in ranges.items()}
    call = model.module, (model.sample(),)

    def stock():
        return torch.export.export(*call, dynamic_shapes=(dict.fromkeys(dims, Dim.AUTO),))

    stock()
    once = timed(stock)[1]
    variants, whole = timed(
        lambda: shapeguard.torch.export(*call, dynamic_shapes=(dims,), quiet=True)
    )
    print(
        f"{name:10} {len(variants.programs):8} {once:8.2f} {whole:8.2f} {whole / once:6.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/shapeguard")
    parser.add_argument("--models", nargs="+", choices=RANGES, default=RANGES)
    options = parser.parse_args()
    if not all(importlib.util.find_spec(name) for name in ("torch", "transformers")):
        print("skipped: the benchmark of whole ranges needs torch and transformers")
        return
    os.environ["SHAPEGUARD_BIN"] = os.path.abspath(options.program)
    os.environ.pop("SHAPEGUARD_SOCKET", None)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    print(f"PyTorch {importlib.metadata.version('torch')}, CPU seconds")
    print(f"{'model':10} {'programs':>8} {'stock':>8} {'whole':>8} {'ratio':>6}")
    for name in options.models:
        measure(name)


if __name__ == "__main__":
    main()
