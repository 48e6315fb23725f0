"""What dynamic shapes cost `torch.export` and Inductor on tiny-config models, with and without
`assist()`. Static shapes are the limit.

The three take turns, each in a fresh process that is forked once the imports are done. Times are
CPU seconds, with those of a private daemon from its start to its end, and without the C++ compiler.
"""

import argparse
import contextlib
import gc
import hashlib
import importlib.metadata
import importlib.util
import logging
import multiprocessing
import os
import pathlib
import re
import resource
import statistics
import sys
import time
import warnings

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / "torch"), str(ROOT / "clients" / "python" / "src")]
NAMES = ["bert", "gpt2", "llama", "resnet", "wav2vec2", "segformer", "swin", "padded"]
MODES = "static", "stock", "assisted"


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def prepare(options):
    """Builds the models, and has PyTorch do its lazy imports on a trivial program."""
    import helpers
    import models
    import torch
    from torch._inductor import async_compile, config

    import shapeguard.torch

    os.environ["SHAPEGUARD_BIN"] = os.path.abspath(options.program)
    os.environ.pop("SHAPEGUARD_SOCKET", None)
    warnings.simplefilter("ignore")
    warnings.simplefilter("default", shapeguard.ShapeguardWarning)
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    helpers.export_rows(lambda x: x.view(-1) + 1, 4, 64, 9)
    config.force_disable_caches, config.compile_threads, config.cpp.vec_isa_ok = True, 1, True
    async_compile.AsyncCompile.cpp_pybinding = lambda *_, **__: lambda *_: None
    torch.compile(lambda x: (x @ x).cos().sum(1))(torch.ones(8, 8))
    torch._dynamo.reset()
    built = {name: getattr(models, name)() for name in options.models}
    for model in built.values():
        model.module.requires_grad_(False)(model.sample())
    return built


def export(model, dynamic):
    """Gives the number of guards."""
    import torch

    program = model.export() if dynamic else torch.export.export(model.module, (model.sample(),))
    return len(program._guards_code)


def inductor(model, dynamic):
    """Gives a digest of the kernels, so that equal ones show."""
    import torch
    from torch._inductor.graph import GraphLowering

    x, sources = model.sample(), []
    for dim in model.dynamic if dynamic else ():
        torch._dynamo.maybe_mark_dynamic(x, dim)
    GraphLowering.save_output_code = sources.append
    torch.compile(model.module)(x)
    kernels = re.findall(r"'''(.*?)'''", "".join(sources), re.DOTALL)
    return hashlib.sha256("".join(kernels).encode()).hexdigest()[:8]


STEPS = {"export": (export, "guards"), "inductor": (inductor, "kernels")}


def measure(step, model, mode, results):
    import shapeguard.torch

    gc.collect()  # so that the pages shared with the parent are copied before the clock starts
    gc.freeze()
    start = cpu_seconds()
    with shapeguard.torch.assist() if mode == "assisted" else contextlib.nullcontext():
        made = step(model, dynamic=mode != "static")
    shapeguard.default_client.close()
    results.put((cpu_seconds() - start, made))


def in_fresh_process(step, model, mode):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=measure, args=(step, model, mode, results))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"the {mode} run of {step.__name__} failed")
    return results.get()


def compare(title, models, repeats):
    step, made = STEPS[title]
    print(f"\n{title:10} {'stock, s':>8} {'assisted':>8} {'static':>8}  {made}: stock, assisted")
    shares = []
    for name, model in models.items():
        runs = [[in_fresh_process(step, model, mode) for mode in MODES] for _ in range(repeats)]
        (static, _), (stock, before), (assisted, after) = map(min, zip(*runs, strict=True))
        shares.append((assisted / stock, static / stock))
        columns = (f"{value:8.2f}" for value in (stock, *shares[-1]))
        print(f"{name:10}", *columns, f" {before}, {after}", flush=True)
    means = (f"{statistics.geometric_mean(column):8.2f}" for column in zip(*shares, strict=True))
    print(f"{'geometric mean':19}", *means)


def compare_groups(title, models, repeats, purposes):
    """What each group of the patches that only save time gains, as the time without it."""
    from shapeguard.torch._assist import block

    def without(group, model):
        block.HOOKS, block.INDUCTOR_HOOKS = (
            tuple(h for h in own if h is not group) for own in both
        )
        return in_fresh_process(STEPS[title][0], model, "assisted")[0]

    both = block.HOOKS, block.INDUCTOR_HOOKS
    groups = [
        hook
        for hook in (*both[0][:-1], *both[1] * (title == "inductor"))
        if hook.only_saves_time and (not purposes or hook.purpose in purposes)
    ]
    ratios = {group: {} for group in groups}
    for name, model in models.items():
        rounds = [[without(group, model) for group in (None, *groups)] for _ in range(repeats)]
        with_all, *others = map(min, zip(*rounds, strict=True))
        for group, seconds in zip(groups, others, strict=True):
            ratios[group][name] = seconds / with_all
    print(f"\n{title}, time without a group against that with all: geometric mean, and the most")
    for group, own in ratios.items():
        mean, most = statistics.geometric_mean(own.values()), max(own, key=own.get)
        print(f"{group.purpose:40} {mean:5.2f} {own[most]:5.2f} {most}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/shapeguard")
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES[:-2])
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--groups", nargs="*", help="turn off these groups of patches, or each")
    options = parser.parse_args()
    if not all(importlib.util.find_spec(name) for name in ("torch", "transformers")):
        print("skipped: the export benchmark needs torch and transformers")
        return
    print(f"PyTorch {importlib.metadata.version('torch')}, best of {options.repeats}")
    models = prepare(options)
    for title in options.steps:
        if options.groups is None:
            compare(title, models, options.repeats)
        else:
            compare_groups(title, models, options.repeats, options.groups)


if __name__ == "__main__":
    main()
