"""Compiling a declared range ahead of time."""

import itertools

import pytest
import torch
from helpers import module_of
from torch.export import Dim

import shapeguard.torch as sg

SHAPES = {"x": {0: Dim("n", min=1, max=12)}, "y": {0: Dim("m", min=2, max=9)}}


def branching(x, y):
    """Only the size of `y` counts, so it is no input of any graph."""
    x = x.cos() if y.shape[0] > 4 else x.sin()
    return x.view(-1, 3).sum(1) if x.shape[0] % 3 == 0 else x


def precompiled(function, **options):
    compiled = sg.compile(function, backend="aot_eager")
    compiled.precompile((torch.ones(7),), {"y": torch.ones(3)}, dynamic_shapes=SHAPES, **options)
    return compiled


@pytest.mark.parametrize("function", [branching, module_of(branching)], ids=["function", "module"])
def test_nothing_in_the_range_compiles_again(function):
    compiled = precompiled(function)
    before = compiled.compilations
    assert before == len(compiled.contracts) <= 8
    for n, m in itertools.product(range(1, 13), range(2, 10)):
        x, y = torch.randn(n), torch.ones(m)
        torch.testing.assert_close(compiled(x, y=y), branching(x, y))
    assert compiled.compilations == before
    x = torch.randn(13)
    torch.testing.assert_close(compiled(x, y=x), branching(x, x))
    assert compiled.compilations == before + 1


def test_it_can_refuse_rather_than_compile():
    compiled = precompiled(branching, refuse_others=True)
    before = compiled.compilations
    with pytest.raises(sg.OutOfRangeError, match=r"x: \(13,\).*n=1\.\.12"):
        compiled(torch.ones(13), y=torch.ones(3))
    with pytest.raises(sg.OutOfRangeError, match="dtype"):
        compiled(torch.ones(5, dtype=torch.float64), y=torch.ones(3))
    x = torch.randn(5)
    torch.testing.assert_close(compiled(x, y=torch.ones(3)), x.sin())
    assert compiled.compilations == before


def test_it_says_why_a_range_cannot_be_compiled():
    with pytest.raises(sg.IncompleteError, match="max_programs=2"):
        precompiled(branching, max_programs=2)
    with pytest.raises(sg.ModelError, match="the model itself fails") as caught:
        precompiled(lambda x, y: x[5] + y)
    assert caught.value.shapes["x"][0] <= 5
    with pytest.raises(sg.TraceError, match="one graph"):
        precompiled(lambda x, y: x if x.sum() > 0 else y)


def test_facts_keep_it_from_sizes_at_which_the_model_fails():
    def function(x, y):
        return x[4:] + y

    compiled = precompiled(function, assume="n == m + 4", refuse_others=True)
    for m in range(2, 9):
        x, y = torch.randn(m + 4), torch.randn(m)
        torch.testing.assert_close(compiled(x, y=y), function(x, y))
    with pytest.raises(sg.OutOfRangeError):
        compiled(torch.ones(7), y=torch.ones(4))
