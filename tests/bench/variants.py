"""Programs and time of `shapeguard.torch.export` for a whole range, against one stock export.

The stock export has `Dim.AUTO`, so it succeeds, for whatever part of the range its trace fits.
Both run in this process after a first export of the same model, and CPU time includes the daemon's.
The last column is the ratio without the check of each program against the model.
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
BATCH, TOKENS, PIXELS = ("b", 1, 8), ("s", 1, 64), [("h", 32, 128), ("w", 32, 128)]
# For each input, its dimensions: a name with its range, or None for a fixed one.
TEXT, IMAGE = [[BATCH, TOKENS]], [[BATCH, None, *PIXELS]]
RANGES = {
    "bert": TEXT,
    "gpt2": TEXT,
    "llama": TEXT,
    "t5": [[BATCH, TOKENS], [BATCH, ("t", 1, 64)]],
    "lstm": [[BATCH, ("s", 1, 4096), None]],
    "resnet": IMAGE,
    "wav2vec2": [[BATCH, ("n", 400, 16000)]],
    "segformer": IMAGE,
    "swin": IMAGE,
    "unet": IMAGE,
}


def example(name):
    """The model, and its arguments."""
    import models
    import torch

    if name == "t5":
        return models.Translator(), (torch.randint(64, (3, 13)), torch.randint(64, (3, 5)))
    if name == "lstm":
        lstm = torch.nn.LSTM(8, 16, num_layers=2, batch_first=True, bidirectional=True)
        return lstm.eval(), (torch.randn(3, 13, 8),)
    if name == "unet":
        return models.Denoiser().eval(), (torch.randn(2, 3, 70, 90),)
    model = models.MODELS[name]()
    return model.module, (model.sample(),)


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
    import torch
    from torch.export import Dim

    import shapeguard.torch

    call = example(name)
    dims = [[own and Dim(own[0], min=own[1], max=own[2]) for own in axes] for axes in RANGES[name]]

    def stock():
        return torch.export.export(
            *call, dynamic_shapes=[[d and Dim.AUTO for d in x] for x in dims]
        )

    def whole(verify):
        return shapeguard.torch.export(*call, dynamic_shapes=dims, quiet=True, verify=verify)

    stock()
    once = timed(stock)[1]
    unverified = timed(lambda: whole(False))[1]
    variants, total = timed(lambda: whole(True))
    ratios = f"{total / once:6.1f} {unverified / once:11.1f}"
    print(f"{name:10} {len(variants.programs):8} {once:8.2f} {total:8.2f} {ratios}", flush=True)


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
    print(f"{'model':10} {'programs':>8} {'stock':>8} {'whole':>8} {'ratio':>6} verify=False")
    for name in options.models:
        measure(name)


if __name__ == "__main__":
    main()
