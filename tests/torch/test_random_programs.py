"""Random branches on sizes: `assist()` refuses nothing more than stock, and gets nothing wrong."""

import contextlib
import os
import random

import pytest
import sympy
import torch
from helpers import export, rows
from torch.export import Dim
from torch.utils._sympy.functions import FloorDiv

from shapeguard.torch import assist
from shapeguard.torch._assist.speed.division import without_common_factor

SEEDS = int(os.environ.get("SHAPEGUARD_RANDOM_PROGRAMS", 24))
FORMS = [
    "({a} + {b})",
    "({a} - {k})",
    "({a} * {k})",
    "({a} * {b})",
    "({a} // {k})",
    "(({a} + {k} - 1) // {k} * {k})",
    "({a} % {k})",
    "({a} // ({b} * {b} + 1))",
    "({a} * {k} * n // (n * 2))",
    "torch.sym_max({a}, 1)",
    "torch.sym_min({a}, {b})",
]


def size(rng, depth):
    if depth == 0:
        return rng.choice("nnm")
    a, b = size(rng, depth - 1), size(rng, rng.randrange(depth))
    return rng.choice(FORMS).format(a=a, b=b, k=rng.choice([2, 2, 3, 4]))


def random_program(rng):
    """Its result tells which way each branch went. Shared parts let one guard imply another."""
    parts = [size(rng, rng.randint(1, 2)) for _ in range(2)]
    lines = ["def program(x, y):", " n, m, path = x.shape[0], y.shape[0], 0"]
    for _ in range(3):
        left = rng.choice(["{}", "{} % 2", "{} % 4"]).format(rng.choice(parts))
        right = rng.choice([*parts, "n", "0", "1", "5"])
        lines.append(f" path = 2*path + bool({left} {rng.choice(['<', '<=', '==', '!='])} {right})")
    names = {"torch": torch}
    exec("\n".join([*lines, " return x.sum() + y.sum() + 1000*path"]), names)
    return names["program"], "\n".join(lines)


def right_and_wrong_sizes(module, program, low):
    found = {True: set(), False: set()}
    for n, m in ((n, m) for n in range(low, 18) for m in range(low, 18)):
        with contextlib.suppress(AssertionError, RuntimeError, ZeroDivisionError):
            found[bool(abs(module(rows(n), rows(m)) - program(rows(n), rows(m))) < 1)].add((n, m))
    return found[True], found[False]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_export(seed):
    """Named Dims are often refused, and rightly. The same program is then tried with `Dim.AUTO`."""
    rng = random.Random(seed)
    program, source = random_program(rng)
    low, sizes = rng.choice([0, 1, 2, 4]), (rng.randint(4, 17), rng.randint(4, 17))

    def outcome(context, dims):
        with context:
            exported = export(program, tuple(map(rows, sizes)), dims, strict=seed % 4 == 0)
        return right_and_wrong_sizes(exported.module(), program, low)

    dims = rng.choice([[Dim.AUTO] * 2] * 2 + [[Dim(name, min=low, max=17) for name in "nm"]])
    try:
        stock = outcome(contextlib.nullcontext(), dims)
    except (AssertionError, torch._dynamo.exc.UserError):
        stock = outcome(contextlib.nullcontext(), dims := [Dim.AUTO] * 2)
    right, wrong = outcome(assist(), dims)
    assert sizes in right, source
    assert right >= stock[0], source
    # Stock is wrong at some sizes below 2, and what it proves there is still taken over.
    assert wrong <= stock[1] and all(min(own) < 2 for own in wrong), source


@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_compile(seed):
    program, source = random_program(random.Random(1000 + seed))
    torch._dynamo.reset()
    compiled = torch.compile(program, backend="eager", dynamic=True)
    with assist():
        assert right_and_wrong_sizes(compiled, program, 2) == right_and_wrong_sizes(
            program, program, 2
        ), source


def test_cancelled_quotients_keep_their_value():
    rng = random.Random(0)
    a, b, c = symbols = sympy.symbols("a b c", integer=True)
    factors = [a, b, c, a + 1, b - c, FloorDiv(a + b, 2), 2, 3, 4, -1]

    def product():
        return sympy.Mul(*rng.choices(factors, k=rng.randint(1, 3)))

    cancelled = 0
    for _ in range(300):
        base, divisor = product() * product() + rng.choice([0, product()]), product()
        reduced = without_common_factor(base, divisor)
        cancelled += reduced is not None
        for _ in range(5 if reduced else 0):
            point = {symbol: sympy.Integer(rng.randint(-9, 9)) for symbol in symbols}
            p, q, r, s = (expr.xreplace(point) for expr in (base, divisor, *reduced))
            assert q == 0 or int(p) // int(q) == int(r) // int(s), (base, divisor, point)
    assert cancelled > 50
