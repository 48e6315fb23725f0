"""Under assist(), valid programs export and match eager, and invalid ones stay refused."""

import io
import subprocess

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_same, assert_same_on_masks, export, export_masked, export_rows, rows
from torch._dynamo.exc import UserError
from torch.export import Dim
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, uninteresting_files

from shapeguard.torch import assist


def rotate_by_a_third(x):
    cut = x.shape[0] // 3
    return torch.cat([x[cut:], x[:cut]]) + x


def pool_padded_groups(x):
    padded = F.pad(x, (0, 0, 0, -x.shape[0] % 5))
    return padded.view(-1, 5, 2).amax(1)


def interleave_thirds(x):
    return torch.cat([x[0::3], x[1::3], x[2::3]]) - x


def keep_whole_groups(x):
    groups = x.shape[0] // 4
    return x[: 4 * groups].view(groups, 4, 2).sum(1)


def clamp_context(x):
    return x[: torch.sym_min(x.shape[0], 24)].mean(0)


def up_then_crop(x):
    return x[::2].repeat_interleave(2, dim=0)[: x.shape[0]] + x


def best_half(x):
    return x.topk((x.shape[0] + 1) // 2, dim=0).values


VALID = [
    rotate_by_a_third,
    pool_padded_groups,
    interleave_thirds,
    keep_whole_groups,
    clamp_context,
    up_then_crop,
    best_half,
]


@pytest.mark.parametrize("strict", [False, True], ids=["non-strict", "strict"])
@pytest.mark.parametrize("function", VALID)
def test_valid_programs_match_eager_at_every_size(function, strict):
    with assist():
        module = export_rows(function, 9, 50, 17, strict=strict).module()
    for count in range(9, 51):
        assert_same(module, function, rows(count))


def test_most_of_them_are_refused_without_it():
    refused = 0
    for function in VALID:
        try:
            export_rows(function, 9, 50, 17)
        except (UserError, AssertionError):
            refused += 1
    assert refused >= 5


def sixes_are_threes(x, m):
    y = x[m]
    torch._check(y.shape[0] % 6 == 0)
    return y + 1 if y.shape[0] % 3 == 0 else y


def round_up_to_eights(x, m):
    y = x[m]
    room = (y.shape[0] + 7) // 8 * 8
    assert room >= y.shape[0]
    return F.pad(y, (0, 0, 0, room - y.shape[0]))


def chunks_of_the_selection(x, m):
    y = x[m]
    torch._check(y.shape[0] % 4 == 0)
    torch._check(y.shape[0] >= 4)
    first, second = y.chunk(2)
    return first - second


@pytest.mark.parametrize(
    "function", [sixes_are_threes, round_up_to_eights, chunks_of_the_selection]
)
def test_data_dependent_programs_match_eager_and_keep_their_checks(function):
    with assist():
        program = export_masked(function)
        decomposed = program.run_decompositions()
    assert_same_on_masks(program.module(), function)
    assert_same_on_masks(decomposed.module(), function)


@pytest.mark.parametrize("function", [pool_padded_groups, best_half])
def test_a_rescued_program_loads_and_runs_without_shapeguard(function):
    saved = io.BytesIO()
    with assist():
        torch.export.save(export_rows(function, 9, 50, 17), saved)
    saved.seek(0)
    module = torch.export.load(saved).run_decompositions().module()
    for count in 9, 20, 50:
        assert_same(module, function, rows(count))


def needs_forty(x):
    return x[:, 0] + torch.arange(40.0)[: x.shape[0]]


def needs_pairs(x):
    return x[::2] * x[1::2]


def dislikes_forty(x):
    return -x if x.shape[0] == 40 else x


def needs_small_square(x):
    return x if x.shape[0] * x.shape[0] < 500 else -x


def needs_triples(x):
    return x.view(-1, 3, 2).sum(1)


INVALID = [
    (needs_forty, 41, range(9, 41)),
    (needs_pairs, 9, range(10, 51, 2)),
    (dislikes_forty, 40, range(9, 40)),
    (needs_small_square, 23, range(9, 23)),
    (needs_triples, 10, range(9, 49, 3)),
]


def declared_by(text):
    """Runs the Dim lines in a report."""
    names = {"Dim": Dim}
    for line in text.splitlines():
        if line.split(" = ")[0].strip() in ("n", "_n"):
            exec(line.strip(), names)
    return names["n"]


def assert_exports_with(dim, function, sizes):
    assert (dim.min, dim.max) == (sizes[0], sizes[-1])
    module = export(function, (rows(18),), [dim]).module()
    for count in sizes:
        assert_same(module, function, rows(count))


@pytest.mark.parametrize(("function", "failing", "sizes"), INVALID)
def test_a_refusal_gains_a_failing_size_and_a_fix_that_works(function, failing, sizes):
    with pytest.raises((UserError, AssertionError)) as refusal, assist():
        export_rows(function, 9, 50, 18)
    ours = str(refusal.value).split("shapeguard:")[1].split("Suggested fixes")[0]
    assert f"at n = {failing}" in ours
    assert_exports_with(declared_by(ours), function, sizes)


@pytest.mark.parametrize(("function", "failing", "sizes"), INVALID[:4])
def test_explain_turns_the_stock_error_into_dims_that_export(program, function, failing, sizes):
    with pytest.raises(UserError) as refusal:
        export_rows(function, 9, 50, 18)
    run = subprocess.run(
        [program, "explain"], input=str(refusal.value), capture_output=True, text=True, check=False
    )
    assert run.returncode == 1
    assert f"n = {failing}" in run.stdout
    assert_exports_with(declared_by(run.stdout), function, sizes)


def test_pytorchs_own_suggestions_can_still_be_applied():
    with pytest.raises(UserError) as refusal, assist():
        export_rows(needs_forty, 9, 50, 18)
    refine = torch.export.dynamic_shapes.refine_dynamic_shapes_from_suggested_fixes
    (shapes,) = refine(refusal.value.msg, ({0: Dim("n", min=9, max=50)},))
    assert shapes[0].max == 40


def test_a_real_branch_on_the_data_is_refused_with_both_counts():
    def branches(x, m):
        return x + 1 if x[m].shape[0] > 5 else x

    pattern = r"u0 > 5 is true at u0 = \d+ and false at u0 = [0-5]\b"
    with pytest.raises(GuardOnDataDependentSymNode, match=pattern), assist():
        export_masked(branches)


def test_errors_and_guards_are_blamed_on_the_users_line():
    def branches(x, m):
        return x + 1 if x[m].shape[0] > 5 else x

    def checks(x):
        torch._check(x.shape[0] % 2 == 1)
        return x + 1

    ignored = set(uninteresting_files())
    with assist():
        with pytest.raises(GuardOnDataDependentSymNode, match=r"Caused by: \(.* in branches\)"):
            export_masked(branches)
        program = export(checks, (rows(17),), [Dim.DYNAMIC])
    (guard,) = next(iter(program.graph.nodes)).meta["val"].fake_mode.shape_env.guards
    assert guard.sloc.framework_loc.name == "checks"
    assert uninteresting_files() == ignored


def test_it_counts_questions_and_saved_guards():
    stock = export(best_half, (rows(17),), [Dim.DYNAMIC])
    with assist() as plain:
        export_rows(lambda x: x + 1, 9, 50, 17)
    with assist() as statistics:
        assisted = export_rows(best_half, 9, 50, 17)
    assert stock._guards_code
    assert not assisted._guards_code
    assert statistics.questions >= statistics.answered >= statistics.guards_saved >= 1
    assert not next(iter(assisted.graph.nodes)).meta["val"].fake_mode.shape_env.guards
    assert f"answered {statistics.answered} of {statistics.questions}" in str(statistics)
    assert plain.guards_saved == 0
