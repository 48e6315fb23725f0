"""What `assist()` tells the author of a program about its guards."""

import io
import warnings

import pytest
import torch
from helpers import export, export_rows, rows
from torch._dynamo.exc import UserError
from torch.export import Dim

import shapeguard
from shapeguard.torch import assist


def two_limits(x):
    y = x + torch.ones(32, 2)[: x.shape[0]]
    return y + 1 if x.shape[0] > 11 else y


@pytest.mark.parametrize("strict", [False, True])
def test_a_refusal_names_the_line_of_each_failing_guard(strict):
    with pytest.raises(UserError) as refusal, assist():
        export_rows(two_limits, 9, 50, 18, strict=strict)
    ours = str(refusal.value).split("shapeguard:")[1]
    first = two_limits.__code__.co_firstlineno
    assert f"from {__file__}:{first + 1}: y = x + torch.ones(32, 2)" in ours
    assert f"from {__file__}:{first + 2}: return y + 1 if" in ours


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", shapeguard.ShapeguardWarning)
        yield


def export_deferring(function):
    return export_rows(function, 8, 64, 13, prefer_deferred_runtime_asserts_over_guards=True)


def test_a_float_condition_is_kept_as_a_guard():
    def first_half(x):
        return x[: int(x.shape[0] * 0.5)]

    with assist():
        module = export(
            first_half, (rows(13),), [Dim.AUTO], prefer_deferred_runtime_asserts_over_guards=True
        ).module()
    torch.testing.assert_close(module(rows(12)), first_half(rows(12)))
    with pytest.raises(AssertionError, match="Guard failed"):
        module(rows(40))
    with pytest.raises((UserError, AssertionError)), assist():
        export_deferring(first_half).module()(rows(40))


@pytest.mark.usefixtures("no_warnings")
def test_an_integer_condition_is_checked_and_no_warning():
    with assist():
        module = export_deferring(lambda x: x + 1 if x.shape[0] % 3 else x).module()
    with pytest.raises(RuntimeError):
        module(rows(12))


def limited_sum():
    def function(x, y):
        return x.sum() + y.sum() if x.shape[0] + y.shape[0] <= 32 else x.sum()

    return export(function, (rows(7), rows(12)), [Dim.AUTO, Dim.AUTO])


def saved_and_loaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    return torch.export.load(file)


def test_decomposing_a_loaded_program_keeps_its_guards():
    loaded = saved_and_loaded(limited_sum())
    with assist():
        decomposed = loaded.run_decompositions()
    for program in decomposed, saved_and_loaded(decomposed):
        program.module()(rows(16), rows(16))
        with pytest.raises(AssertionError, match="Guard failed"):
            program.module()(rows(16), rows(17))


@pytest.mark.usefixtures("no_warnings")
def test_decomposing_a_fresh_program_keeps_its_guards():
    with assist():
        decomposed = limited_sum().run_decompositions()
    assert saved_and_loaded(decomposed)._guards_code
