"""Random programs that branch on sizes and index by them, exported over a box and held against
eager mode at every point of it. SHAPEGUARD_RANDOM_PROGRAMS sets how many."""

import itertools
import math
import os
import random

import pytest
import torch
import torch.nn.functional as F
from helpers import module_of
from torch.export import Dim, ExportedProgram

import shapeguard.torch as sg

SEEDS = int(os.environ.get("SHAPEGUARD_RANDOM_PROGRAMS", 12))
FIRST = int(os.environ.get("SHAPEGUARD_TEST_SEED", 0))
SIZES = [
    "n", "m", "min(n, m)", "max(n, {k})", "max(x.shape)", "n * m", "x.numel()", "n + m", "n % {k}",
    "(n + m) % {k}", "m // {k}", "(n + {k}) // 2", "abs(n - m)", "int(n * 0.5)",
    "math.ceil(m / {k})", "len(x)",
]  # fmt: skip
CONDITIONS = [
    "{a} >= {j}", "{a} < {b}", "{a} == {j}", "{a} != {b}", "x.numel() == 0", "min(x.shape) >= {k}",
    "n / {k} > 1.2", "m ** 0.5 > 1.5", "not {a}", "n > 1 and {a} <= {j}", "x.squeeze().dim() == 2",
]  # fmt: skip
STEPS = [
    "y + TABLE[{a}]",
    "y + TABLE[{a} - {k}]",
    "y + TABLE[torch.arange({a})].sum()",
    "y + TABLE.index_select(0, torch.arange({a}) % {k} * {j}).sum()",
    "y + TABLE[: {a}].sum()",
    "y + x[:, : {a}].sum()",
    "y + x[{k} :].t().reshape(-1).cumsum(0).sum()",
    "y + TABLE.clone().as_strided(({a},), ({k},)).sum()",
    "y + F.pad(x, (0, {a}), value=2.0).sum()",
    "y + F.nll_loss(x.new_ones(n, 6), torch.arange(n), reduction='sum')",
    "y + x.amax(1).sum()",
    "y * 2 + {a}",
    "y - (x @ x.t()).sum()",
]


def random_program(rng):
    def filled(forms):
        k = rng.randint(2, 4)
        a, b = (f"({rng.choice(SIZES).format(k=k)})" for _ in "ab")
        return rng.choice(forms).format(a=a, b=b, k=k, j=rng.randint(0, 6))

    lines = ["def program(x):", " (n, m), y = x.shape, x.sum()"]
    for _ in range(rng.randint(1, 2)):
        lines += [f" if {filled(CONDITIONS)}:", f"  y = {filled(STEPS)} + 100"]
        lines += [" else:", f"  y = {filled(STEPS)}"] if rng.random() < 0.5 else []
    names = {"torch": torch, "F": F, "math": math, "TABLE": torch.arange(1.0, rng.randint(8, 40))}
    exec(source := "\n".join([*lines, " return x + y, y"]), names)
    return names["program"], source


def eager(program, shape):
    x = torch.arange(math.prod(shape)).sin().view(shape)
    try:
        return x, program(x)
    except (IndexError, RuntimeError):
        return x, None


def outcome(seed):
    """The last line of defence is off, so that it hides no wrong program."""
    rng = random.Random(seed)
    program, source = random_program(rng)
    box = [range(rng.choice([0, 1, 1, 2]), rng.randint(5, 8) + 1) for _ in "nm"]
    dims = [Dim(name, min=sizes[0], max=sizes[-1]) for name, sizes in zip("nm", box, strict=True)]
    runs = [eager(program, shape) for shape in itertools.product(*box)]
    lower = ExportedProgram.run_decompositions if seed % 4 == 3 else None
    example = torch.ones([*map(rng.choice, box)])
    try:
        module = sg.export(
            module_of(program),
            (example,),
            dynamic_shapes=(dims,),
            lower=lower,
            verify=False,
            max_programs=64,
            quiet=True,
        ).module()
    except sg.ModelError as error:
        assert eager(program, error.shapes["x"])[1] is None, source
        return "refused where it fails"
    for x, wanted in runs:
        assert wanted is not None, f"it fails at {x.shape}\n{source}"
        torch.testing.assert_close(module(x), wanted, msg=f"it differs at {x.shape}\n{source}")
    return "like eager at every point"


@pytest.mark.parametrize("seed", range(FIRST, FIRST + SEEDS))
def test_a_random_program_is_served_or_refused_where_it_fails(seed):
    print(outcome(seed))
