"""`shapeguard.torch.export`: programs that together serve a range, held against eager mode."""

import collections
import io
import itertools
import os
import sys

import pytest
import torch
import torch.nn.functional as F
from helpers import module_of
from torch.export import Dim

import shapeguard
import shapeguard.torch as sg


def grid(batch, length):
    return torch.randn(batch, length, generator=torch.Generator().manual_seed(length))


def export_grid(function, low=1, high=20, example=(3, 10), **options):
    shapes = ({0: Dim("b", min=1, max=3), 1: Dim("n", min=low, max=high)},)
    model = function if isinstance(function, torch.nn.Module) else module_of(function)
    return sg.export(model, (grid(*example),), dynamic_shapes=shapes, **options)


def assert_serves(module, function, lengths):
    for x in itertools.starmap(grid, itertools.product((1, 2, 3), lengths)):
        torch.testing.assert_close(module(x), function(x))


def in_fours(x):
    if x.shape[1] % 4:
        x = F.pad(x, (0, -x.shape[1] % 4), value=1.0)
    return x.reshape(x.shape[0], -1, 4).sum(-1)


def squeezed(x):
    y = x[:, ::5].squeeze(1)
    return y.sum(-1) if y.dim() == 2 else -y


# Each with its least length, and the most programs that it may take.
BRANCHING = {
    "plain": (lambda x: x.sin() + x.sum(1, keepdim=True), 0, 1),
    "empty": (lambda x: x.new_ones(1) if x.shape[1] == 0 else x * 2, 0, 2),
    "short": (lambda x: x * 2 if x.shape[1] > 1 else x * 3, 0, 2),
    "first_columns": (lambda x: x[:, :6] + 1, 1, 2),
    "in_fours": (in_fours, 1, 2),
    "square": (lambda x: x @ x if x.shape[0] == x.shape[1] else x, 1, 3),
    "squeezed": (squeezed, 1, 4),
}


@pytest.mark.parametrize("name", BRANCHING)
def test_the_programs_match_eager_mode_at_every_size(name):
    function, low, most = BRANCHING[name]
    variants = export_grid(function, low)
    assert len(variants.programs) <= most
    assert_serves(variants.module(), function, range(low, 21))
    for shape in (4, 5), (2, 21), (0, 5), (2,):
        with pytest.raises(sg.OutOfRangeError, match=r"outside the declared range.*b=1\.\.3"):
            variants.module()(torch.ones(shape))


@pytest.mark.parametrize("name", ["empty", "short", "squeezed"])
def test_a_program_by_itself_is_right_or_refuses(name):
    function, low, _ = BRANCHING[name]
    variants = export_grid(function, low)
    for index, program in enumerate(variants.programs):
        for module in program.module(), program.run_decompositions().module():
            for x in itertools.starmap(grid, itertools.product((1, 3), range(low, 8))):
                try:
                    result = module(x)
                except (AssertionError, RuntimeError):
                    assert variants.select(x) != index
                else:
                    torch.testing.assert_close(result, function(x))


def test_lowering_may_be_part_of_each_trace():
    def function(x):
        sheet = x.new_zeros(x.shape[0], torch.sym_max(x.shape[1], 8))
        sheet[:, : x.shape[1]] += x
        return sheet.t().reshape(-1)

    variants = export_grid(function, lower=torch.export.ExportedProgram.run_decompositions)
    targets = {node.target for program in variants.programs for node in program.graph.nodes}
    assert torch.ops.aten.reshape.default not in targets
    assert_serves(variants.module(), function, range(1, 21))


def test_strict_export_splits_at_the_same_line():
    variants = export_grid(in_fours, strict=True)
    assert_serves(variants.module(), in_fours, range(1, 21))
    line = {"file": __file__, "line": in_fours.__code__.co_firstlineno + 1}
    assert all(line in contract["origins"] for contract in variants.contracts)


def test_a_special_example_leaves_no_needless_program():
    for example in (1, 1), (2, 2):
        assert len(export_grid(lambda x: x + 1, example=example).programs) == 1


Pair = collections.namedtuple("Pair", "left right")


class Nested(torch.nn.Module):
    def forward(self, batch, *rest, scale, double):
        pair = batch["pair"]
        joined = pair.left[1:] + rest[0] + pair.right.view(-1, 2).sum(1)
        joined = joined.flip(0) if rest[0].shape[0] > 5 else joined
        return joined * scale * (2 if double else 1)


def nested_call(k):
    pair = Pair(torch.randn(k + 1), torch.randn(2 * k))
    return ({"pair": pair}, torch.randn(k)), {"scale": torch.randn(1), "double": True}


def export_nested(**options):
    k = Dim("k", min=1)
    shapes = {
        "batch": {"pair": Pair({0: k + 1}, {0: 2 * k})},
        "rest": ({0: k},),
        "scale": None,
        "double": None,
    }
    return sg.export(Nested(), *nested_call(3), dynamic_shapes=shapes, **options)


def test_nested_and_keyword_inputs_with_derived_and_open_dims():
    module = export_nested().module()
    for k in 1, 2, 5, 6, 1000:
        args, kwargs = nested_call(k)
        reordered = dict(reversed(kwargs.items()))
        torch.testing.assert_close(module(*args, **reordered), Nested()(*args, **kwargs))
    args, kwargs = nested_call(4)
    with pytest.raises(sg.OutOfRangeError, match=r"rest_0: \(5,\)"):
        module(args[0], torch.ones(5), **kwargs)
    with pytest.raises(TypeError, match="keyword arguments"):
        module(*args)
    with pytest.raises((AssertionError, RuntimeError), match="double"):
        module(*args, **kwargs | {"double": False})


def test_the_items_of_keyword_options_may_be_declared_by_themselves():
    class Options(torch.nn.Module):
        def forward(self, x, **options):
            return x + options["y"] if x.shape[0] > 4 else x

    dims = {0: Dim("n", min=1, max=9)}
    for shapes in {"x": dims, "y": dims}, {"x": dims, "options": {"y": dims}}:
        variants = sg.export(
            Options(), (torch.ones(5),), {"y": torch.ones(5)}, dynamic_shapes=shapes
        )
        assert variants.declared["inputs"] == {"x": ["n"], "y": ["n"]}


def test_a_caller_may_supply_the_inputs():
    asked = []
    variants = export_nested(inputs=lambda sizes: asked.append(sizes) or nested_call(sizes["k"]))
    assert len(variants.programs) == 2
    assert any(sizes["k"] > 5 for sizes in asked)
    with pytest.raises(shapeguard.InvalidRequestError, match=r"gave batch\.pair\.left the shape"):
        export_nested(inputs=lambda _: nested_call(3))


def test_a_branch_at_a_size_that_no_memory_holds():
    variants = export_grid(lambda x: x + 1 if x.shape[1] < 10**13 else x - 1, high=10**14)
    assert variants.select(torch.empty(2, 10**13, device="meta")) == 1
    assert variants.select(torch.empty(2, 10**13 - 1, device="meta")) == 0
    variants.save(archive := io.BytesIO())
    assert len(archive.getvalue()) < 100_000


def test_hints_are_tied_and_fixed_as_the_first_trace_finds():
    def function(x, y):
        return (x + y) @ torch.ones(4, 2) * (1 if x.shape[0] > 7 else -1)

    shapes = [{0: Dim.DYNAMIC, 1: Dim.AUTO}] * 2
    variants = sg.export(module_of(function), (grid(5, 4), grid(5, 4)), dynamic_shapes=shapes)
    assert variants.declared["inputs"]["x"] == variants.declared["inputs"]["y"]
    for count in 1, 7, 8, 99:
        x = grid(count, 4)
        torch.testing.assert_close(variants.module()(x, -2 * x), function(x, -2 * x))


def test_an_integer_may_have_a_range():
    def function(x, y):
        return x.repeat(y) if y > 3 else x * y

    shapes = (None, Dim.DYNAMIC(min=0, max=9))
    module = sg.export(module_of(function), (torch.ones(2), 5), dynamic_shapes=shapes).module()
    for count in range(10):
        torch.testing.assert_close(module(torch.ones(2), count), function(torch.ones(2), count))


def test_without_dynamic_shapes_there_is_one_fixed_program():
    variants = sg.export(module_of(in_fours), (grid(2, 5),))
    torch.testing.assert_close(variants.module()(grid(2, 5)), in_fours(grid(2, 5)))
    with pytest.raises(sg.OutOfRangeError):
        variants.module()(grid(2, 6))


def short_table(x):
    x = x * 2 if x.shape[1] > 4 else x
    return x + torch.ones(12)[: x.shape[1]]


def test_a_model_that_fails_is_refused_with_its_own_error_and_line():
    with pytest.raises(
        sg.ModelError, match=r"(?s)n = 13.*must match.*works with n <= 12"
    ) as caught:
        export_grid(short_table)
    error = caught.value
    assert error.shapes == {"x": [1, 13]}
    assert error.line == {"file": __file__, "line": short_table.__code__.co_firstlineno + 2}
    assert isinstance(error.__cause__, RuntimeError)


@pytest.mark.parametrize(
    ("function", "lengths"),
    [
        (short_table, range(13)),
        (lambda x: x.view(x.shape[0], x.shape[1] // 5, 5), range(0, 21, 5)),
        (lambda x: x[:, 2:].max(1)[0], range(3, 21)),
        (lambda x: x.max(1)[0], range(1, 21)),
        (lambda x: F.embedding(torch.arange(x.shape[1]), torch.eye(15)), range(16)),
    ],
)
def test_narrow_exports_the_widest_range_that_works(function, lengths):
    module = export_grid(function, low=0, narrow=True).module()
    assert_serves(module, function, lengths)
    for length in set(range(21)) - set(lengths):
        with pytest.raises(sg.OutOfRangeError):
            module(grid(2, length))


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return short_table(x)


def test_looking_for_the_cause_leaves_the_model_as_it_was():
    model = Counting()
    with pytest.raises(sg.ModelError):
        export_grid(model)
    assert model.calls == 0


def test_what_only_pytorch_cannot_do_is_not_blamed_on_the_model():
    with pytest.raises(sg.TraceError, match="not seen to fail") as caught:
        export_grid(lambda x: x if x.shape[1] < 15 or x.sum() > 0 else -x)
    assert caught.value.sizes["n"] >= 15
    assert not hasattr(caught.value, "shapes")


def test_it_stops_and_names_the_line_that_keeps_specialising():
    def unrolled(x):
        x = x * 2 if x.shape[1] > 99 else x
        return sum(x[:, i] for i in range(x.shape[1]))

    with pytest.raises(sg.IncompleteError, match=r"(?s)max_programs=3.*not covered: b=") as caught:
        export_grid(unrolled, high=10**6, max_programs=3)
    assert caught.value.line["line"] == unrolled.__code__.co_firstlineno + 2
    assert caught.value.gap


def test_it_prints_what_each_program_serves(capsys):
    export_grid(in_fours)
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["2 programs for b=1..3 n=1..20", "  0: b=1..3 n=1..19 where n % 4 != 0"]
    assert lines[2].endswith(": if x.shape[1] % 4:")
    export_grid(in_fours, quiet=True)
    assert not capsys.readouterr().err


def test_a_terminal_gets_progress(monkeypatch):
    reader, writer = os.openpty()
    with open(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        export_grid(lambda x: x + 1)
        terminal.flush()
        shown = os.read(reader, 4096).decode()
    os.close(reader)
    assert "tracing at b = 3, n = 10" in shown


@pytest.mark.parametrize(
    ("dims", "message"),
    [
        ({1: Dim("n", max=5)}, r"x.shape\[1\] is 10 in the example, which n cannot be"),
        ({1: 4 * Dim("n")}, r"which 4\*n cannot be"),
        (dict.fromkeys((0, 1), Dim("n")), "another dimension makes n 3"),
        ({1: 7}, "declared as 7"),
    ],
)
def test_an_example_outside_its_declaration_is_an_error(dims, message):
    with pytest.raises(shapeguard.InvalidRequestError, match=message):
        sg.export(module_of(in_fours), (grid(3, 10),), dynamic_shapes=(dims,))
