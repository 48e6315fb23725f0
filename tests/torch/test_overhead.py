"""What `assist()` does to save time changes no result, and each part of it can step aside."""

import ast
import contextlib
import dataclasses
import functools
import importlib
import itertools
import math
import pathlib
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
from shapeguard.torch import _internals, assist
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
    ("layers", "ceiling", "dim"),
    [(2, "floats", Dim.AUTO), (4, "integers", Dim.AUTO), (2, "floats", Dim("n", min=8))],
)
def test_a_short_form_narrows_no_range(layers, ceiling, dim):
    def function(x):
        return x.sum() + halved(x.shape[0], layers, ceiling)

    with assist():
        program = export(function, (torch.ones(100),), [dim])
    assert [float(values.upper) for values in program.range_constraints.values()] == [math.inf]
    module = program.module()
    for n in (8, 77) if dim is not Dim.AUTO else (0, 1, 2, 77):
        assert module(torch.ones(n)) == function(torch.ones(n))


@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (5, 2), (2, 3)])
def test_a_padded_model_takes_every_size_that_stock_does(kernel, stride):
    function, taken = same_padding(2, "integers", kernel, stride), []
    for context in contextlib.nullcontext, assist:
        with context():
            module = export(function, (torch.ones(101),), [Dim.AUTO]).module()
        taken.append(set())
        for n in range(24):
            with contextlib.suppress(AssertionError, RuntimeError):
                module(torch.ones(n))
                taken[-1].add(n)
    assert taken[0] and taken[0] <= taken[1]


def halved(n, times, ceiling="integers"):
    for _ in range(times):
        n = (n + max(2 * CEILINGS[ceiling](n, 2) - n, 0)) // 2
    return n


@pytest.mark.parametrize(
    "condition",
    [
        lambda n: (n - n // 2 + 1) // 2 > 0,
        lambda n: torch.sym_min(n, 2 * n - n // 2) > 1,
        lambda n: 2 * n - torch.sym_max(n, n // 2) > 1,
        lambda n: (halved(n, 2) - halved(n, 2) // 2 + 1) // 2 > 0,
        lambda n: halved(n, 3) > 0,
        lambda n: (halved(n, 3) + 1) // 2 > 0,
    ],
)
def test_a_short_form_drops_no_guard_that_sizes_0_and_1_need(condition):
    def function(x):
        return x.sum() + (10 if condition(x.shape[0]) else 20)

    with assist():
        module = export(function, (torch.ones(9),), [Dim.AUTO]).module()
    for n in range(6):
        if condition(n):
            assert module(torch.ones(n)) == function(torch.ones(n))
        else:
            with pytest.raises(AssertionError, match="Guard failed"):
                module(torch.ones(n))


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


HOOKS = (*block.HOOKS[:-1], *block.INDUCTOR_HOOKS)


def owner_of(patch):
    module, path = patch.place.split(":")
    *classes, name = path.split(".")
    return functools.reduce(getattr, classes, importlib.import_module(module)), name


def in_place(hook):
    return [vars(owner).get(name) for owner, name in map(owner_of, hook.patches)]


def test_every_hook_fits_this_pytorch_and_is_gone_after_the_block():
    before = [in_place(hook) for hook in HOOKS]
    with warnings.catch_warnings():
        warnings.simplefilter("error", shapeguard.ShapeguardWarning)
        with assist():
            sizevars.SizeVarAllocator()
            for hook, stock in zip(HOOKS, before, strict=True):
                assert not set(in_place(hook)) & set(stock), hook.purpose
    assert [in_place(hook) for hook in HOOKS] == before


def test_a_module_that_is_imported_within_the_block_keeps_no_hook(tmp_path, monkeypatch):
    (tmp_path / "latecomer.py").write_text("from torch._inductor.sizevars import join_dimensions")
    monkeypatch.syspath_prepend(tmp_path)
    with assist():
        sizevars.SizeVarAllocator()
        importlib.import_module("latecomer")
    assert sys.modules.pop("latecomer").join_dimensions is sizevars.join_dimensions


@pytest.mark.parametrize("broken", HOOKS, ids=lambda hook: hook.purpose)
def test_a_hook_that_does_not_fit_steps_aside_alone(broken, monkeypatch):
    place = broken.patches[-1].place
    others = [hook for hook in HOOKS if place not in (p.place for p in hook.patches)]
    monkeypatch.delattr(*owner_of(broken.patches[-1]))
    before = [in_place(hook) for hook in others]
    with pytest.warns(shapeguard.ShapeguardWarning) as caught, assist():
        sizevars.SizeVarAllocator()
        for hook, stock in zip(others, before, strict=True):
            assert not set(in_place(hook)) & set(stock), hook.purpose
    assert len(caught) == len(HOOKS) - len(others)
    assert sum(broken.purpose in str(warning.message) for warning in caught) == 1


def test_an_untested_release_gets_the_proofs_alone_and_one_warning(monkeypatch):
    monkeypatch.setattr(block, "PYTORCH", dataclasses.replace(_internals.PYTORCH, version="2.99.0"))
    before = [in_place(hook) for hook in HOOKS]
    with pytest.warns(shapeguard.ShapeguardWarning, match="not with 2.99.0") as caught:
        for _ in range(2):
            with assist():
                sizevars.SizeVarAllocator()
                changed = [
                    in_place(hook) != stock for hook, stock in zip(HOOKS, before, strict=True)
                ]
                export(
                    lambda x: x.topk(x.shape[0] // 2)[0],
                    (torch.ones(9),),
                    [Dim("n", min=4, max=64)],
                )
    assert len(caught) == 1
    proofs = {patch.place for hook in HOOKS if not hook.only_saves_time for patch in hook.patches}
    assert changed == [any(patch.place in proofs for patch in hook.patches) for hook in HOOKS]


def test_private_names_are_imported_in_one_module_and_all_exist():
    for names in _internals.NAMES.values():
        assert all(getattr(_internals, name.lstrip("_")) is not None for name in names.split())
    for path in pathlib.Path(_internals.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("torch"):
                names = [f"{node.module}.{item.name}" for item in node.names]
                assert not any("._" in name for name in names), path
