"""What `assist()` does to save time changes no result, and each part of it can step aside."""

import contextlib
import functools
import importlib
import itertools
import math
import sys
import warnings

import pytest
import torch
import torch.nn.functional as F
from helpers import export, module_of
from torch._inductor import config, sizevars
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.codecache import PyCodeCache
from torch.export import Dim

import shapeguard
from shapeguard.torch import assist
from shapeguard.torch._assist import block

CEILINGS = {"integers": lambda n, d: -(-n // d), "floats": lambda n, d: math.ceil(n / d)}


def same_padding(layers, ceiling, kernel=3, stride=2):
    def function(x):
        x = x[None, None]
        for _ in range(layers):
            n = x.shape[2]
            pad = max((CEILINGS[ceiling](n, stride) - 1) * stride + kernel - n, 0)
            x = F.pad(x, (pad // 2, pad - pad // 2))
            x = F.conv1d(x, torch.ones(1, 1, kernel) / kernel, stride=stride)
        return x

    return function


def last_size(program):
    return program.graph.output_node().args[0][0].meta["val"].shape[-1].node.expr


@pytest.mark.parametrize("ceiling", CEILINGS)
@pytest.mark.parametrize(("layers", "kernel", "stride"), [(6, 3, 2), (4, 2, 3), (4, 1, 2)])
def test_same_padding_keeps_sizes_short(ceiling, layers, kernel, stride):
    function = same_padding(layers, ceiling, kernel, stride)
    with assist():
        program = export(function, (torch.randn(1000),), [Dim("n", min=400, max=4000)])
    size = last_size(program)
    (symbol,) = size.free_symbols
    assert size.count(symbol) == 1
    module = program.module()
    for n in 400, 511, 512, 513, 729, 730, 4000:
        x = torch.randn(n)
        torch.testing.assert_close(module(x), function(x))
        assert size.subs(symbol, n) == function(x).shape[-1]


@pytest.mark.parametrize(
    ("layers", "ceiling", "dim", "largest"),
    [
        (4, "floats", Dim.AUTO, 2**48),
        (1, "floats", Dim.AUTO, math.inf),
        (4, "integers", Dim.AUTO, math.inf),
        (2, "floats", Dim("n", min=8), math.inf),
    ],
)
def test_a_guard_keeps_floats_exact_only_where_it_is_needed_and_allowed(
    layers, ceiling, dim, largest
):
    def function(x):
        return x.sum() + halved(x.shape[0], layers, ceiling)

    with assist():
        program = export(function, (torch.ones(100),), [dim])
    assert [float(values.upper) for values in program.range_constraints.values()] == [largest]
    assert program.module()(torch.ones(77)) == function(torch.ones(77))


def halved(n, times, ceiling="integers"):
    for _ in range(times):
        n = (n + max(2 * CEILINGS[ceiling](n, 2) - n, 0)) // 2
    return n


@pytest.mark.parametrize("dim", [Dim.AUTO, Dim("n", max=99), Dim("n", min=1, max=99)])
@pytest.mark.parametrize(
    "condition",
    [
        lambda n: (n - n // 2 + 1) // 2 > 0,
        lambda n: torch.sym_min(n, 2 * n - n // 2) > 1,
        lambda n: 2 * n - torch.sym_max(n, n // 2) > 1,
        lambda n: (halved(n, 2) - halved(n, 2) // 2 + 1) // 2 > 0,
    ],
)
def test_a_short_form_drops_no_guard_that_sizes_0_and_1_need(condition, dim):
    def function(x):
        return x.sum() + (10 if condition(x.shape[0]) else 20)

    try:
        with assist():
            module = export(function, (torch.ones(9),), [dim]).module()
    except torch._dynamo.exc.UserError:
        assert dim is not Dim.AUTO
        return
    for n in range(0 if dim is Dim.AUTO else dim.min, 6):
        try:
            result = module(torch.ones(n))
        except AssertionError:
            assert n < 3
        else:
            assert result == function(torch.ones(n))


@pytest.mark.parametrize("tied_first", [True, False])
@pytest.mark.parametrize(("ceiling", "least"), [("floats", 8), ("integers", 0)])
def test_no_guard_reaches_a_named_dim_through_an_equal_size(ceiling, least, tied_first):
    def function(x, y):
        if tied_first:
            torch._check(x.shape[0] == y.shape[0])
        return halved(x.shape[0], 2, ceiling) + halved(y.shape[0], 2, ceiling) + x + y

    for dims in itertools.permutations([Dim.AUTO, Dim("n", min=least)]):
        with assist():
            module = export(function, (torch.ones(100), torch.ones(100)), dims).module()
        x = torch.ones(77)
        torch.testing.assert_close(module(x, x), function(x, x))


def test_a_quotient_that_cancels_inside_another_exports():
    def function(x):
        n = x.shape[0]
        k = (n * n + n) // (3 * n) % 3 * n + n
        return x + (1 if k // (2 * n) < 1 else 2)

    with assist():
        module = export(function, (torch.ones(9),), [Dim.AUTO]).module()
    for n in 8, 10, 18:
        assert torch.equal(module(torch.ones(n)), function(torch.ones(n)))


def patches_to_rows(x):
    y = F.avg_pool2d(x, 3, 2, 1).flatten(2).transpose(1, 2).contiguous()
    y = torch.cat([y, y.flip(1)], 2).softmax(-1)
    return y.transpose(1, 2).reshape(y.shape[0], -1).repeat_interleave(2, 1) + 1


@pytest.fixture
def uncached():
    torch._dynamo.reset()
    with (
        config.patch(fx_graph_cache=False, compile_threads=1),
        torch._functorch.config.patch(enable_autograd_cache=False),
    ):
        yield


@pytest.mark.usefixtures("uncached")
def test_inductor_writes_the_kernels_of_stock(monkeypatch):
    kernels = []

    def collect(_, __, source):
        kernels[-1].append(source)
        return lambda *_: None

    monkeypatch.setattr(AsyncCompile, "cpp_pybinding", collect)
    for context in contextlib.nullcontext, assist:
        kernels.append([])
        torch._dynamo.reset()
        PyCodeCache.cache_clear()
        with config.patch({"cpp.vec_isa_ok": True}), context():
            torch.compile(module_of(patches_to_rows), dynamic=True)(torch.randn(2, 16, 21, 26))
    assert any("at::vec" in kernel for kernel in kernels[0])
    assert kernels[0] == kernels[1]


@pytest.mark.usefixtures("uncached")
def test_compiled_short_forms_match_eager():
    def function(x):
        for _ in range(3):
            pad = max(2 * math.ceil(x.shape[0] / 2) - x.shape[0], 0)
            x = F.pad(x, (0, 0, pad // 2, pad - pad // 2)).view(-1, 2, 3).sum(1)
        return x.t().flatten()

    compiled = torch.compile(function, dynamic=True)
    with config.patch({"cpp.vec_isa_ok": False}), assist():
        for n in 101, 64, 33, 250:
            x = torch.randn(n, 3)
            torch.testing.assert_close(compiled(x), function(x))


def owner_of(patch):
    module, path = patch.place.split(":")
    *classes, name = path.split(".")
    return functools.reduce(getattr, classes, importlib.import_module(module)), name


def in_place(hook):
    return [vars(owner).get(name) for owner, name in map(owner_of, hook.patches)]


def test_every_hook_fits_this_pytorch_and_is_gone_after_the_block():
    before = [in_place(hook) for hook in block._HOOKS]
    with warnings.catch_warnings():
        warnings.simplefilter("error", shapeguard.ShapeguardWarning)
        with assist():
            sizevars.SizeVarAllocator()
            for hook, stock in zip(block._HOOKS, before, strict=True):
                assert not set(in_place(hook)) & set(stock), hook.purpose
    assert [in_place(hook) for hook in block._HOOKS] == before


def test_a_module_that_is_imported_within_the_block_keeps_no_hook(tmp_path, monkeypatch):
    (tmp_path / "latecomer.py").write_text("from torch._inductor.sizevars import join_dimensions")
    monkeypatch.syspath_prepend(tmp_path)
    with assist():
        sizevars.SizeVarAllocator()
        importlib.import_module("latecomer")
    assert sys.modules.pop("latecomer").join_dimensions is sizevars.join_dimensions


@pytest.mark.parametrize("broken", block._HOOKS, ids=lambda hook: hook.purpose)
def test_a_hook_that_does_not_fit_steps_aside_alone(broken, monkeypatch):
    place = broken.patches[-1].place
    others = [hook for hook in block._HOOKS if place not in (p.place for p in hook.patches)]
    monkeypatch.delattr(*owner_of(broken.patches[-1]))
    before = [in_place(hook) for hook in others]
    with pytest.warns(shapeguard.ShapeguardWarning) as caught, assist():
        sizevars.SizeVarAllocator()
        for hook, stock in zip(others, before, strict=True):
            assert not set(in_place(hook)) & set(stock), hook.purpose
    assert len(caught) == len(block._HOOKS) - len(others)
    assert sum(broken.purpose in str(warning.message) for warning in caught) == 1
