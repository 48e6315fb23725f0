"""Export time and guard count of tiny-config models, with and without `assist()`.

Stock and assisted exports take turns, each in a fresh process that is forked once the imports are
done. The times include starting a private daemon and ending it, and CPU time includes its own.
"""

import argparse
import contextlib
import gc
import importlib.metadata
import importlib.util
import logging
import multiprocessing
import os
import pathlib
import resource
import statistics
import sys
import time
import warnings

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / "torch"), str(ROOT / "clients" / "python" / "src")]
NAMES = ["bert", "gpt2", "llama", "resnet", "wav2vec2", "segformer", "swin"]


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def prepare(options):
    """Builds the models, and has PyTorch do its lazy imports on a trivial export."""
    import helpers
    import models
    import torch

    import shapeguard.torch

    os.environ["SHAPEGUARD_BIN"] = os.path.abspath(options.program)
    os.environ.pop("SHAPEGUARD_SOCKET", None)
    warnings.simplefilter("ignore")
    warnings.simplefilter("default", shapeguard.ShapeguardWarning)
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    helpers.export_rows(lambda x: x.view(-1) + 1, 4, 64, 9)
    return {name: models.MODELS[name]() for name in options.models}


def measure(model, mode, results):
    import shapeguard.torch

    gc.collect()  # so that the pages shared with the parent are copied before the clocks start
    cpu, wall = cpu_seconds(), time.perf_counter()
    with shapeguard.torch.assist() if mode == "assisted" else contextlib.nullcontext():
        program = model.export()
    shapeguard.default_client.close()
    cpu, wall = cpu_seconds() - cpu, time.perf_counter() - wall
    results.put({"cpu": cpu, "wall": wall, "guards": len(program._guards_code)})


def in_fresh_process(model, mode):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=measure, args=(model, mode, results))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"the {mode} export failed")
    return results.get()


def print_row(name, stock, assisted):
    times = (
        f"{stock[key]:6.2f} {assisted[key]:8.2f} {assisted[key] / stock[key]:6.2f}"
        for key in ("cpu", "wall")
    )
    print(f"{name:10}", *times, f"{stock['guards']:6.0f} {assisted['guards']:8.0f}", flush=True)


def compare(options):
    print(f"PyTorch {importlib.metadata.version('torch')}, median of {options.repeats}")
    print(f"{'':10} {'CPU seconds':^22} {'wall seconds':^22} {'guards':^15}")
    print(f"{'model':10}" + "  stock assisted  ratio" * 2 + "  stock assisted")
    totals = {mode: dict.fromkeys(("cpu", "wall", "guards"), 0) for mode in ("stock", "assisted")}
    for name, model in prepare(options).items():
        runs = [
            {mode: in_fresh_process(model, mode) for mode in totals} for _ in range(options.repeats)
        ]
        medians = {
            mode: {key: statistics.median(run[mode][key] for run in runs) for key in total}
            for mode, total in totals.items()
        }
        print_row(name, **medians)
        for mode, total in totals.items():
            for key in total:
                total[key] += medians[mode][key]
    print_row("total", **totals)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/shapeguard")
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if all(importlib.util.find_spec(name) for name in ("torch", "transformers")):
        compare(options)
    else:
        print("skipped: the export benchmark needs torch and transformers")


if __name__ == "__main__":
    main()
