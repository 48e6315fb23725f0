"""How a solver inside ShapeEnv can give wrong numbers, and what happens when it is missing."""

import os
import signal
import warnings

import pytest
import sympy
import torch
from helpers import assert_same, assert_same_on_masks, export, export_masked, export_rows, rows
from torch._dynamo.exc import UserError
from torch._dynamo.source import LocalSource
from torch.export import Dim
from torch.fx.experimental import symbolic_shapes as shapes
from torch.utils._sympy import functions

import shapeguard
from shapeguard.torch import assist, check


def backed(env, name, hint):
    symbol = env.create_symbol(hint, LocalSource(name), shapes.DimDynamic.DYNAMIC)
    return env.create_symintnode(symbol, hint=hint)


def count(env):
    size = env.create_unbacked_symint()
    torch._check(size >= 0)
    return size


def branch_on_remainder(x):
    return x + 1 if x.shape[0] % 3 == 1 else x - 1


def branch_inside_max(x):
    excess = x.shape[0] % 7 - 2
    return x + 1 if torch.sym_max(excess, 1) == excess else x - 1


def branch_on_two_remainders(x):
    if x.shape[0] % 4 == 1:
        x = x * 2
    return x + 1 if x.shape[0] % 2 == 1 else x


@pytest.mark.parametrize(
    "function", [branch_on_remainder, branch_inside_max, branch_on_two_remainders]
)
def test_guards_do_not_prove_themselves(function):
    with pytest.raises((UserError, AssertionError), match="shapeguard:"), assist():
        export_rows(function, 4, 40, 13)
    torch._dynamo.reset()
    compiled = torch.compile(function, backend="eager", dynamic=True)
    with assist():
        for size in 13, 14, 15, 16, 19, 25:
            assert_same(compiled, function, rows(size))


def test_a_guard_is_not_simplified_away_by_itself():
    env = shapes.ShapeEnv()
    excess = backed(env, "n", 13) % 7 - 2
    with assist():
        assert torch.sym_max(excess, 1) == excess
        assert backed(env, "m", 5) == 5  # a specialisation makes `simplify` start afresh
        guard = env.simplify(env.guards[0].expr)
    assert not guard.subs(dict.fromkeys(guard.free_symbols, 14))


def halving_shrinks(x):
    return x + 1 if (x.shape[0] + 1) // 2 < x.shape[0] else x - 1


@pytest.mark.parametrize("strict", [False, True])
def test_what_fails_at_size_one_is_not_proved(strict):
    with assist():
        program = export(halving_shrinks, (rows(9),), [Dim.DYNAMIC], strict=strict)
    with pytest.raises(AssertionError, match="Guard failed"):
        program.module()(rows(1))


def test_the_declared_minimum_decides_it():
    with pytest.raises((UserError, AssertionError), match="at n = 1"), assist():
        export_rows(halving_shrinks, 1, 40, 9)
    with assist():
        assert not export_rows(halving_shrinks, 2, 40, 9)._guards_code


def test_a_new_guard_counts_at_once():
    env = shapes.ShapeEnv()
    n = backed(env, "n", 12)
    with assist():
        assert not shapes.statically_known_true(n % 2 == 0)
        env.get_axioms()
        assert n % 4 == 0
        assert shapes.statically_known_true(n % 2 == 0)
    assert len(env.guards) == 1


def test_a_check_overrules_an_earlier_fallback():
    u = count(shapes.ShapeEnv())
    with assist():
        assert shapes.guard_or_true(u % 2 == 1)
        torch._check(u % 4 == 0)
        assert not shapes.guard_or_true(u % 2 == 1)


def test_answers_belong_to_one_shape_env():
    counts = [count(shapes.ShapeEnv()) for _ in range(20)]
    assert len({str(u) for u in counts}) == 1
    with assist():
        for u in counts[::2]:
            torch._check(u % 4 == 0)
        for _ in range(2):
            assert [shapes.statically_known_true(u % 2 == 0) for u in counts] == [True, False] * 10


def test_facts_that_are_taken_back_stop_counting():
    env = shapes.ShapeEnv()
    n = backed(env, "n", 12)
    with assist():
        with env.patch_source_specialization(LocalSource("n"), lambda size: size == 8):
            assert env._maybe_evaluate_static((n % 4 == 0).node.expr) is sympy.true
        question = sympy.Eq(functions.Mod(n.node._expr, 4), 0)
        assert env._maybe_evaluate_static(question) is None


def test_the_patched_method_can_still_be_cleared():
    env = shapes.ShapeEnv()
    n = backed(env, "n", 12)
    with assist():
        assert n <= 30  # narrowing a range calls `cache_clear`
        assert shapes.statically_known_true(n // 2 <= 15)


def test_a_constant_integer_is_found_and_no_other():
    u = count(shapes.ShapeEnv())
    with assist():
        torch._check(u % 4 == 0)
        torch._check(u >= 4)
        assert int(u // (u // 2)) == 2
        with pytest.raises(shapes.GuardOnDataDependentSymNode):
            int(u // 2)


def test_a_refusal_reports_the_declared_range_and_not_the_narrowed_one():
    def two_limits(x):
        return x if x.shape[0] < 30 and x.shape[0] // 2 < 20 else -x

    with pytest.raises(UserError, match="at n = 30"), assist():
        export_rows(two_limits, 4, 64, 13)


@pytest.mark.parametrize(
    ("implied", "advertised"), [(lambda q: q > 1, (8, 64)), (lambda q: not q >= 16, (4, 63))]
)
def test_a_proved_inequality_narrows_the_range_as_its_guard_would(implied, advertised):
    def function(x):
        quarter = x.shape[0] // 4
        return x + 1 if quarter not in (1, 16) and implied(quarter) else x

    def range_of(program):
        (values,) = program.range_constraints.values()
        return values.lower, values.upper

    dims = [Dim.DYNAMIC(min=4, max=64)]
    with assist():
        assisted = export(function, (rows(17),), dims)
    assert range_of(assisted) == range_of(export(function, (rows(17),), dims)) == advertised


def test_a_size_like_count_may_still_be_zero():
    env = shapes.ShapeEnv()
    u = env.create_unbacked_symint()
    env._constrain_range_for_size(u.node.expr)
    with assist():
        assert env._maybe_evaluate_static((u != 0).node.expr) is None
        assert env._maybe_evaluate_static((u != 0).node.expr, size_oblivious=True) is sympy.true


def test_implied_checks_go_and_the_others_still_refuse():
    def checked(x, m):
        y = x[m]
        torch._check(y.shape[0] % 4 == 0)
        torch._check(y.shape[0] % 2 == 0)
        return y + 1

    def asserts(program):
        return sum("_assert_scalar" in str(node.target) for node in program.graph.nodes)

    stock = export_masked(checked)
    with assist():
        program = export_masked(checked)
        decomposed = program.run_decompositions()
    assert asserts(program) < asserts(stock)
    assert_same_on_masks(program.module(), checked)
    assert_same_on_masks(decomposed.module(), checked)


def test_guards_that_export_lets_through_are_left_for_check():
    def limited(x, y):
        return torch.ones(32)[: x.shape[0] + y.shape[0]]

    with assist():
        dims = [Dim(name, min=4, max=24) for name in "nm"]
        program = export(limited, (rows(7), rows(9)), dims, strict=True)
    assert check(program).status == "violated"


def test_contradictory_checks_prove_nothing():
    u = count(shapes.ShapeEnv())
    torch._check(u % 4 == 0)
    torch._check(u % 2 == 1)
    with assist():
        assert not shapes.statically_known_true(u > 100)
        assert not shapes.statically_known_true(u <= 100)


def test_a_cached_graph_keeps_what_was_proved_from_a_dropped_guard():
    env = shapes.ShapeEnv()
    a, b, c = (backed(env, name, hint) for name, hint in zip("abc", (5, 7, 9), strict=True))
    with assist():
        assert a < b
        assert b < c
        assert a < c
        assert len(env.guards) == 2
        kept = [guard.expr for guard in env.get_pruned_guards([a, c])]
    assert not all(guard.subs({a.node.expr: 20, c.node.expr: 9}) for guard in kept)


def patched_state():
    return [dict(vars(owner)) for owner in (shapes.ShapeEnv, functions.FloorDiv, torch.SymInt)]


def test_nothing_stays_patched():
    before = patched_state()
    with pytest.raises(KeyError), assist():
        with assist():
            pass
        assert patched_state() != before
        raise KeyError
    assert patched_state() == before


def top_half(x):
    return x.topk(x.shape[0] // 2, dim=0).values


def assert_stock_with_one_warning(cause, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with assist(**options) as statistics:
            export_rows(lambda x: x + 1, 4, 40, 13)
            with pytest.raises(UserError, match="Constraints violated"):
                export_rows(top_half, 4, 40, 13)
    (warning,) = (w for w in caught if w.category is shapeguard.ShapeguardWarning)
    assert cause in str(warning.message)
    assert statistics.answered == 0


def test_without_a_daemon_pytorch_is_stock(tmp_path):
    assert_stock_with_one_warning("cannot reach", client=shapeguard.Client(tmp_path / "none"))


def test_with_a_daemon_that_hangs_pytorch_is_stock():
    with shapeguard.Client(patience=1) as client:
        client.status()
        os.kill(client.daemon_pid, signal.SIGSTOP)
        assert_stock_with_one_warning("did not answer", client=client)


def test_with_a_daemon_that_is_unsure_pytorch_is_stock():
    class Unsure(shapeguard.Client):
        def environment(self, **_):
            raise shapeguard.LimitError("too large")

        def call(self, *_, **__):
            return {"verdict": "undecidable", "reason": "timeout"}

    assert_stock_with_one_warning("could not settle", client=Unsure())


def test_with_other_internals_pytorch_is_stock(monkeypatch):
    monkeypatch.delattr(shapes.ShapeEnv, "get_pruned_guards")
    before = patched_state()
    assert_stock_with_one_warning("not as expected")
    assert patched_state() == before


def test_a_daemon_that_dies_in_the_middle_is_replaced():
    u = count(shapes.ShapeEnv())
    with shapeguard.Client() as client, assist(client):
        torch._check(u % 12 == 0)
        assert shapes.statically_known_true(u % 2 == 0)
        os.kill(client.daemon_pid, signal.SIGKILL)
        assert shapes.statically_known_true(u % 3 == 0)
