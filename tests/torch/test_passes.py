"""Answers for passes that run after export, and the pass that prunes `cat`."""

import io

import pytest
import torch
from helpers import assert_same, assert_same_on_masks, export, export_masked, export_rows, rows
from torch.export import Dim

from shapeguard.torch import (
    assist,
    guard_or_false,
    guard_or_true,
    prune_empty_cat_operands,
    statically_known_true,
)

SELECTIONS = {
    "nonzero": lambda x, m: m.nonzero()[:, 0].float(),
    "mask": lambda x, m: x[m][:, 0],
    "masked_select": lambda x, m: x[:, 0].masked_select(m),
    "unique": lambda x, m: (m.cumsum(0) * m).unique().float(),
}


def lengths(k, n):
    """Given that k is a multiple of 4 and at most n: three that are 0, then two that may not be."""
    empty = [-k % 4, torch.sym_max(k - n, 0), torch.sym_ite(k % 2 == 0, k * 0, k * 0 + 3)]
    return [*empty, k % 8, torch.sym_max(k - 12, 0)]


@pytest.mark.parametrize("select", SELECTIONS.values(), ids=SELECTIONS)
def test_empty_operands_go_and_doubtful_ones_stay(select):
    def padded(x, m):
        y = select(x, m)
        torch._check(y.shape[0] % 4 == 0)
        torch._check(y.shape[0] <= x.shape[0])
        extras = [y.new_full((k,), i) for i, k in enumerate(lengths(y.shape[0], x.shape[0]))]
        return torch.cat([y, *extras])

    with assist():
        program = export_masked(padded)
    assert prune_empty_cat_operands(program) == 3
    assert prune_empty_cat_operands(program) == 0
    assert_same_on_masks(program.module(), padded)


def test_a_loaded_program_is_pruned_by_what_its_graph_asserts():
    def padded(x, m):
        y = x[m]
        torch._check(y.shape[0] % 8 == 0)
        return torch.cat([y, y.new_zeros(y.shape[0] % 4, 2)])

    saved = io.BytesIO()
    torch.export.save(export_masked(padded), saved)
    saved.seek(0)
    program = torch.export.load(saved)
    assert prune_empty_cat_operands(program) == 1
    assert_same_on_masks(program.module(), padded)


def test_an_operand_that_is_empty_only_in_the_example_stays():
    def padded(x):
        return torch.cat([x, x.new_zeros(x.shape[0] % 8, 2)])

    with torch.fx.experimental._config.patch(backed_size_oblivious=True):
        program = export_rows(padded, 4, 64, 16)
    assert prune_empty_cat_operands(program) == 0
    assert_same(program.module(), padded, rows(43))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.cat([x, x.new_zeros(0, 2, dtype=torch.float64)]),
        lambda x: torch.cat([x[:, :0], x.new_zeros(3, 0)]),
    ],
    ids=["widens the type", "empty along another dimension"],
)
def test_an_empty_operand_that_matters_stays(function):
    program = export_rows(function, 4, 64, 16)
    assert prune_empty_cat_operands(program) == 0
    assert_same(program.module(), function, rows(9))


def test_an_empty_parameter_stays_for_its_gradient():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.prefix = torch.nn.Parameter(torch.zeros(0, 2))

        def forward(self, x):
            return torch.cat([self.prefix, x])

    program = torch.export.export(Model(), (rows(9),))
    assert prune_empty_cat_operands(program) == 0
    assert program.module()(rows(9)).requires_grad


def test_the_helpers_ignore_the_example_and_add_no_guard():
    program = export(lambda x: x + 1, (rows(16),), [Dim.DYNAMIC])
    n = next(iter(program.graph.nodes)).meta["val"].shape[0]
    for doubtful in n % 8 == 0, n % 8 != 0, (n + 1) // 2 < n:  # the last fails only at 0 and 1
        assert guard_or_true(doubtful) is True
        assert guard_or_false(doubtful) is False
        assert statically_known_true(doubtful) is False
    assert guard_or_false((n + 7) // 8 * 8 >= n) is True
    assert guard_or_true((n + -n % 8) % 4 == 1) is False
    assert statically_known_true(True) is True
    assert not n.node.shape_env.guards
    with pytest.raises(TypeError):
        guard_or_true(n)
