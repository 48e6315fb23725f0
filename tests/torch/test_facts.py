"""A fact counts only on the path that leads to it, and reaches every cache that keeps a result.

Random programs with regions, checks and sizes from the data are exported and compiled, and then
held against eager at other sizes.
"""

import contextlib
import itertools
import os
import random
import subprocess
import sys

import pytest
import torch
from helpers import export_rows, rows
from support.daemon import ROOT
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim
from torch.fx.experimental import _config
from torch.fx.experimental.symbolic_shapes import guard_size_oblivious

import shapeguard.torch
from shapeguard.torch import assist

SEEDS = int(os.environ.get("SHAPEGUARD_RANDOM_PROGRAMS", 24))
# Each check, and a condition on the sizes alone that follows from it.
CHECKS = [
    ("k + m <= n", "m <= n"),
    ("k + n < m", "n < m"),
    ("k + 2*m <= n + {c}", "2*m <= n + {c}"),
    ("k + n + m <= {c} + 9", "n + m <= {c} + 9"),
    ("(2*k + n + m) % 2 == 0", "(n + m) % 2 == 0"),
]
# Each runs `checked` as often as `runs` has items, which may be never.
REGIONS = {
    "top": "checked(x, y, at)",
    "cond": "torch.cond(runs.sum() > 0, checked, lambda x, y, at: y.sum(), (x, y, at))",
    "else": "torch.cond(runs.sum() <= 0, lambda x, y, at: y.sum(), checked, (x, y, at))",
    "while_loop": "while_loop(lambda i, s: i < runs.sum(), lambda i, s: (i + 1, s + "
    "checked(x, y, at)), (torch.zeros(()), torch.zeros(())))[1]",
    "map": "map_rows(lambda row: row + checked(x, y, at), runs).sum()",
    "scan": "scan(lambda s, row: (s + checked(x, y, at), row.clone()), torch.zeros(()), runs)[0]",
}


def random_program(rng, region):
    check, consequence = (text.format(c=rng.randint(1, 5)) for text in rng.choice(CHECKS))
    count = rng.choice(["at.item()", "(x > at).nonzero().shape[0]"])
    source = f"""
def checked(x, y, at):
    n, m, k = x.shape[0], y.shape[0], {count}
    torch._check(k >= 0)
    torch._check({check})
    return y.sum() + k

def forward(self, x, y, runs, at):
    n, m = x.shape[0], y.shape[0]
    total = {REGIONS[region]}
    return total + (1000 if {consequence} else -1000)
"""
    names = {"torch": torch, "while_loop": while_loop, "map_rows": map_rows, "scan": scan}
    exec(source, names)
    holds = lambda n, m: eval(f"{check} and {consequence}", {"n": n, "m": m, "k": 0})  # noqa: E731
    example = next(s for s in itertools.permutations(range(3, 12), 2) if holds(*s))
    model = type("Model", (torch.nn.Module,), {"forward": names["forward"]})()
    return model, example, eval(f"lambda n, m: {consequence}"), source


def inputs(n, m, runs):
    return torch.zeros(n), torch.ones(m), torch.ones(runs), torch.tensor(0)


def outcomes(module, consequence):
    """The sizes at which it runs, and those at which it takes the wrong branch."""
    accepted, wrong = set(), set()
    for n, m, runs in itertools.product((2, 3, 7, 12), (2, 5, 6, 11), (0, 2)):
        with contextlib.suppress(AssertionError, IndexError, RuntimeError):
            if (module(*inputs(n, m, runs)).item() > 0) != consequence(n, m):
                wrong.add((n, m, runs))
            accepted.add((n, m, runs))
    return accepted, wrong


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_export(seed):
    region = list(REGIONS)[seed % len(REGIONS)]
    model, example, consequence, source = random_program(random.Random(seed), region)
    shapes = [{0: Dim.AUTO}] * 3 + [None]

    def export():
        return torch.export.export(model, inputs(*example, 13), dynamic_shapes=shapes)

    try:
        stock = export()
    except Exception:
        pytest.skip("PyTorch cannot export this region by itself")
    with assist():
        program = export()
    accepted, wrong = outcomes(program.module(), consequence)
    assert not wrong, source
    program.module()(*inputs(*example, 13))
    assert accepted >= outcomes(stock.module(), consequence)[0], source
    if region != "top":
        report = shapeguard.torch.check(stock, {"x.0": (2, 12), "y.0": (2, 12)})
        assert report.status == "violated", source


@pytest.mark.parametrize("seed", range(SEEDS // 6))
def test_compile(seed):
    region = ["cond", "while_loop", "else", "top"][seed % 4]
    model, example, consequence, source = random_program(random.Random(100 + seed), region)
    torch._dynamo.reset()
    compiled = shapeguard.torch.compile(model, backend="aot_eager", dynamic=True, fullgraph=True)
    compiled(*inputs(*example, 13))
    compared = 0
    for n, m in (2, 11), (12, 2), (12, 11), example:
        with contextlib.suppress(RuntimeError):  # the program's own check
            assert (compiled(*inputs(n, m, 0)).item() > 0) == consequence(n, m), source
            compared += 1
    assert compared


class Windows(torch.nn.Module):
    def forward(self, x, y, taken, at):
        def window(x, y, at):
            k = at.item()
            torch._check(k % 4 == 0)
            torch._check(k >= 0)
            torch._check(k + y.shape[0] <= x.shape[0])
            return y + 1 if k % 2 == 0 else y - 1  # only the branch's own check settles this

        return torch.cond(taken, window, lambda x, y, at: y.clone(), (x, y, at))


def test_a_region_has_its_own_facts_and_a_pass_does_not():
    args = torch.zeros(8), torch.zeros(3), torch.tensor(True), torch.tensor(4)
    with assist():
        program = torch.export.export(
            Windows(), args, dynamic_shapes=[{0: Dim.AUTO}] * 2 + [None] * 2
        )
    assert program.module()(*args).tolist() == [1, 1, 1]
    x, y = (node.meta["val"] for node in program.graph.find_nodes(op="placeholder")[:2])
    assert not shapeguard.torch.guard_or_false(y.shape[0] <= x.shape[0])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_size_oblivious_question_adds_no_guard():
    with assist(), _config.patch(backed_size_oblivious=True):
        program = export_rows(lambda x: x + guard_size_oblivious(x.shape[0] > 1), 1, 64, 4)
    assert program.module()(rows(1)).shape == (1, 2)


def test_an_example_of_size_one_is_named():
    with pytest.raises(Exception, match="n is 1 in the example"), assist():
        export_rows(lambda x: x + 1, 1, 64, 1)


TRAINING = """
import sys, torch, shapeguard.torch
from torch._dynamo.utils import counters
torch._inductor.config.compile_threads, torch._inductor.config.cpp.vec_isa_ok = 1, False

def step(x, y, z, weight):
    order = bool(x.shape[0] < y.shape[0]), bool(y.shape[0] < z.shape[0])
    return x[: z.shape[0]].sum() * weight, order

for sizes in eval(sys.argv[2]):
    torch._dynamo.reset()
    inputs = *map(torch.ones, sizes), torch.ones((), requires_grad=True)
    total, _ = eval(sys.argv[1])(step, dynamic=True)(*inputs)
    total.backward()
    assert total.item() == inputs[3].grad.item() == min(sizes[0], sizes[2]), (sizes, total)
print(counters["aot_autograd"]["autograd_cache_hit"])
"""


def test_training_with_warm_caches_in_this_process_and_the_next(tmp_path):
    def hits(compiler, sizes):
        done = subprocess.run(
            [sys.executable, "-c", TRAINING, compiler, str(sizes)],
            env={**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)},
            cwd=ROOT / "clients" / "python" / "src",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout)

    assert hits("shapeguard.torch.compile", [(5, 7, 9), (4, 6, 11)]) == 1
    assert hits("torch.compile", [(3, 8, 10), (20, 7, 9)]) == 1
