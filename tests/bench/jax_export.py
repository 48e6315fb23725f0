"""What `shapeguard.jax` costs an export, on functions that stock `jax.export` takes too.

The three take turns in one process, and JAX's caches are cleared before each. Times are the best
of several, in CPU seconds with those of the daemon, which is started once.
"""

import argparse
import importlib.util
import os
import pathlib
import sys
import time
import warnings

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / "jax"), str(ROOT / "clients" / "python" / "src")]


def cases():
    """Each is a function, the shapes of its arguments, and their constraints."""
    import flax.linen as nn
    import jax
    from functions import UNet, parameters_of

    def flax(module, *example):
        parameters = parameters_of(module, *example)
        return lambda x: module.apply(parameters, x)

    class Encoder(nn.Module):
        @nn.compact
        def __call__(self, x):
            for _ in range(4):
                x += nn.MultiHeadDotProductAttention(2)(nn.LayerNorm()(x))
                x += nn.Dense(8)(nn.gelu(nn.Dense(32)(nn.LayerNorm()(x))))
            return x

    class Classifier(nn.Module):
        @nn.compact
        def __call__(self, x):
            for _ in range(4):
                x = nn.relu(nn.GroupNorm(2)(nn.Conv(4, (3, 3), (2, 2))(x)))
            return nn.Dense(3)(x.mean((1, 2)))

    encoder = flax(Encoder(), 1, 4, 8)
    return {
        "encoder": (encoder, "b, n, 8", []),
        "its gradient": (jax.grad(lambda x: encoder(x).sum()), "b, n, 8", []),
        "classifier": (flax(Classifier(), 1, 16, 16, 2), "b, h, w, 2", []),
        "U-Net": (flax(UNet(4, crop=False), 1, 16, 16, 2), "b, 16*h, 16*w, 2", []),
    }


def cpu_seconds():
    """With the daemon's threads and Z3's workers."""
    import shapeguard

    def of(process):
        tasks = [*pathlib.Path(f"/proc/{process}/task").iterdir()]
        own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
        return own + sum(of(p) for task in tasks for p in (task / "children").read_text().split())

    return time.process_time() + of(shapeguard.default_client.daemon_pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/shapeguard")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not all(map(importlib.util.find_spec, ("jax", "flax"))):
        print("Skipped: this Python has no JAX and flax.")
        return
    os.environ.update(SHAPEGUARD_BIN=os.path.abspath(options.program), JAX_PLATFORMS="cpu")
    os.environ.pop("SHAPEGUARD_SOCKET", None)
    import jax
    from functions import specs

    import shapeguard.jax

    def assisted(function):
        return shapeguard.jax.assist()(jax.export.export(function))

    warnings.simplefilter("ignore")
    shapeguard.default_client.status()
    print(
        f"JAX {jax.__version__}\n\n| Function | Stock | `assist()` | `export` |\n|---|---|---|---|"
    )
    for name, (function, shape, constraints) in cases().items():
        times = {way: [] for way in (jax.export.export, assisted, shapeguard.jax.export)}
        for _ in range(options.rounds):
            for way, own in times.items():
                jax.clear_caches()
                start = cpu_seconds()
                way(jax.jit(function))(*specs(shape, constraints=constraints))
                own.append(cpu_seconds() - start)
        stock, *others = map(min, times.values())
        ratios = " | ".join(f"{other / stock:.2f} times" for other in others)
        print(f"| {name} | {1000 * stock:.0f} ms | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
