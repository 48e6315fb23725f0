"""`shapeguard.torch.export`: programs that together serve a range, held against eager mode."""

import collections
import copy
import functools
import io
import itertools
import os
import sys
import types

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
    "smaller_side": (lambda x: x + 1 if min(x.shape) >= 3 else x - 1, 1, 2),
    "no_elements": (lambda x: x.new_ones(1) if x.numel() == 0 else x * 2, 0, 2),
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


def test_lowering_hides_no_squeeze():
    def function(x):
        return x + x.squeeze().dim()

    lower = torch.export.ExportedProgram.run_decompositions
    assert_serves(export_grid(function, lower=lower, verify=False).module(), function, (1, 2, 9))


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


def test_a_lazy_model_is_refused_and_still_runs():
    model = torch.nn.Sequential(torch.nn.LazyLinear(3))
    with pytest.raises(shapeguard.InvalidRequestError, match="run it once"):
        sg.export(model, (torch.ones(5, 4),), dynamic_shapes=({0: Dim("n")},))
    assert model(torch.ones(2, 4)).shape == (2, 3)


def test_a_cache_outside_the_model_keeps_real_tensors():
    window = functools.lru_cache(lambda: torch.hann_window(1) + 2)
    module = export_grid(lambda x: x * window()).module()
    assert type(window()) is torch.Tensor
    assert module(torch.ones(2, 9)).sum() == 54


def test_a_cache_that_only_a_trace_fills_is_named():
    window = functools.lru_cache(lambda: torch.hann_window(1) + 2)
    with pytest.raises(sg.ExportError, match="lru_cache"):
        export_grid(lambda x: x * window() if x.shape[1] > 9 else x)


def test_a_branch_may_fix_an_integer_argument():
    def function(x, y):
        return x[y:] if y else -x

    shapes = {0: Dim("n", min=1, max=9)}, Dim.DYNAMIC(min=0, max=4)
    variants = sg.export(module_of(function), (torch.ones(6), 2), dynamic_shapes=shapes, quiet=True)
    variants.save(archive := io.BytesIO())
    for module in (variants.module(), sg.load(archive).module()):
        for n, start in itertools.product(range(1, 10), range(5)):
            x = torch.randn(n)
            torch.testing.assert_close(module(x, start), function(x, start))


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


def joined(x, y, z):
    return torch.cat([x, z]) * y


def export_joined(**options):
    s, p, t = Dim("s", min=1, max=6), Dim("p", max=6), Dim("t", min=1, max=12)
    example = torch.ones(2), torch.ones(5), torch.ones(3)
    return sg.export(module_of(joined), example, dynamic_shapes=([s], [t], [p]), **options)


def test_facts_shape_the_inputs_and_are_checked_at_dispatch():
    variants = export_joined(assume=["t == s + p", "t <= 9"])
    assert len(variants.programs) == 1
    module = variants.module()
    for s, p in itertools.product(range(1, 7), range(7)):
        inputs = torch.randn(s), torch.randn(s + p), torch.randn(p)
        if s + p <= 9:
            torch.testing.assert_close(module(*inputs), joined(*inputs))
        with pytest.raises(sg.OutOfRangeError):
            module(inputs[0], torch.ones(s + p + (s + p <= 9)), inputs[2])


def test_a_fix_proposes_the_fact_that_the_model_needs():
    with pytest.raises(sg.ModelError, match=r"assume = \[") as caught:
        export_joined()
    facts = caught.value.fix["assume"]
    assert export_joined(assume=facts).select(torch.ones(6), torch.ones(12), torch.ones(6)) == 0


@pytest.mark.parametrize(
    ("fact", "error"),
    [
        ("t == s + q", shapeguard.UnknownSymbolError),
        ("t == s +", shapeguard.ExpressionSyntaxError),
        ("t == s", shapeguard.InvalidRequestError),
        (7, TypeError),
    ],
)
def test_a_bad_fact_is_an_error(fact, error):
    with pytest.raises(error):
        export_joined(assume=[fact])


class Recurrent(torch.nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.layer = kind(1, 4, **options)

    def forward(self, x):
        return self.layer(x[..., None] if self.layer.batch_first else x.t()[..., None])


FIXING = {
    "lstm": lambda: Recurrent(torch.nn.LSTM, bidirectional=True, num_layers=2, batch_first=True),
    "projected": lambda: Recurrent(torch.nn.LSTM, proj_size=2),
    "gru": lambda: Recurrent(torch.nn.GRU),
    "rnn": lambda: Recurrent(torch.nn.RNN, batch_first=True),
    "max_pool1d": lambda: module_of(lambda x: F.max_pool1d(x, 3, 2, 1, ceil_mode=True)),
    "int": lambda: module_of(lambda x: x[:, : int(x.shape[1] * 0.5)] / float(x.shape[1])),
    "len": lambda: module_of(lambda x: x.t().reshape(len(x.t()), -1) * isinstance(len("a"), int)),
}


@pytest.mark.parametrize("name", FIXING)
def test_sizes_that_pytorch_would_fix_stay_symbolic(name):
    model = FIXING[name]()
    export_grid(model, high=500, max_programs=2).save(archive := io.BytesIO())
    assert_serves(sg.load(archive).module(), model, [1, 2, 3, 8, 99])
    assert not {"int", "float", "len"} & globals().keys()


def test_an_rnn_that_is_lowered_to_its_steps_has_them_all():
    model, lower = FIXING["gru"](), torch.export.ExportedProgram.run_decompositions
    variants = export_grid(model, 2, 3, (3, 2), lower=lower, verify=False)
    assert_serves(variants.module(), model, (2, 3))


def test_a_size_that_every_trace_fixes_stops_the_search_early():
    def unrolled(x):
        calls.append(x.shape[1])
        return sum(x[:, i] for i in range(x.shape[1]))

    calls = []
    with pytest.raises(sg.IncompleteError) as caught:
        export_grid(unrolled, high=4096)
    assert caught.value.line["line"] == unrolled.__code__.co_firstlineno + 2
    assert len(calls) <= 4


def test_a_loop_over_small_sizes_alone_is_covered():
    def function(x):
        return sum(x[:, i] for i in range(x.shape[1])) if x.shape[1] < 12 else x.sum(1)

    assert_serves(export_grid(function, low=6, high=4096).module(), function, range(6, 14))


def test_an_index_past_its_table_is_the_models_failure():
    with pytest.raises(sg.ModelError) as caught:
        export_grid(lambda x: x + torch.arange(12.0)[x.shape[1] - 1])
    assert caught.value.fix["symbols"]["n"]["max"] == 12


@pytest.mark.parametrize(("high", "lie"), [(20, lambda x: x + 1), (10**9, lambda x: x[1:])])
def test_a_program_that_is_not_like_the_model_is_an_error(high, lie):
    def function(x):
        return lie(x) if not torch.compiler.is_exporting() and x.shape[1] == high else x * 1

    with pytest.raises(sg.MismatchError, match=f"n = {high}") as caught:
        export_grid(function, high=high)
    assert caught.value.shapes["x"][1] == caught.value.sizes["n"] == high
    assert export_grid(function, high=high, verify=False).programs


def test_random_numbers_and_ties_are_no_mismatch():
    def function(x):
        return F.dropout(x, 0.5) + torch.rand_like(x), (x * 0).argsort(1)

    before = torch.random.get_rng_state()
    assert export_grid(function, lower=torch.export.ExportedProgram.run_decompositions).programs
    assert torch.equal(torch.random.get_rng_state(), before)


def test_the_model_keeps_nothing_that_a_run_wrote():
    class Stateful(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.large = torch.nn.Parameter(torch.ones(1 << 19))
            self.norm, self.log = torch.nn.BatchNorm1d(2), types.SimpleNamespace(sizes=[], last={})

        def forward(self, x):
            self.log.sizes.append(x.shape)
            self.log.last["x"] = x
            with torch.no_grad():
                self.large.mul_(2)
            return self.norm(x.expand(2, 2, -1, -1).flatten(2)) * self.large[0]

    model = Stateful()
    before, place = copy.deepcopy(model.state_dict()), model.large.data_ptr()
    export_grid(model)
    torch.testing.assert_close(model.state_dict(), before)
    assert (vars(model.log), model.large.data_ptr()) == ({"sizes": [], "last": {}}, place)


def test_values_that_we_spoilt_are_not_blamed_on_the_model():
    model = torch.nn.EmbeddingBag(10, 3)
    example = torch.arange(8), torch.tensor([0, 3, 6])
    shapes = [Dim("n", max=40)], [Dim("bags", min=1, max=9)]
    module = sg.export(model, example, dynamic_shapes=shapes).module()
    for inputs in (
        (torch.arange(2), torch.tensor([0, 1, 1, 2])),
        (torch.arange(9), torch.tensor([0])),
    ):
        torch.testing.assert_close(module(*inputs), model(*inputs))


def test_the_summary_names_a_size_from_the_data():
    assert "dimension 0 of result 1 depends on the data" in repr(
        export_grid(lambda x: (x + 1, (x > 0).nonzero()))
    )


def test_nms_may_keep_one_box():
    nms = pytest.importorskip("torchvision").ops.nms
    boxes = torch.tensor([[0.0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]])
    model = module_of(lambda x: x[nms(x, x[:, 0], 0.5)])
    variants = sg.export(model, (boxes,), dynamic_shapes=([Dim("n", min=1, max=9), None],))
    assert "depends on the data" in repr(variants)
    assert variants.module()(boxes[:1].repeat(3, 1)).shape == (1, 4)


def in_windows(crop):
    """It branches in six ways, on whether each side has to be padded and cropped again."""

    def function(x):
        rows, columns = x.shape
        y = F.pad(x, (0, -columns % 4, 0, -rows % 2))
        marks = torch.zeros_like(y)
        marks[:, -2:] = 1
        y = (y + marks).view(y.shape[0], -1, 4).cumsum(2).flatten(1)
        y = y[:rows] if rows % 2 else y
        y = crop(y, columns) if columns % 4 == 1 or columns % 4 > 1 else y
        return y * 2

    return function


@pytest.mark.parametrize(
    ("crop", "count"),
    [
        (lambda y, n: y[:, :n].contiguous(), 1),
        (lambda y, n: y[:, 1 : n + 1], 2),
        (lambda y, n: y[:, :n].flip(1), 2),
        (lambda y, n: (y[:, :n].clone().add_(1), y[:, :n])[1], 2),
        (lambda y, n: y[:, :n].add_(1), 2),
    ],
)
def test_branches_are_merged_only_where_they_compute_the_same(crop, count):
    function = in_windows(crop)
    variants = export_grid(function, low=4, verify=False)
    assert count <= len(variants.programs) <= (1 if count == 1 else 5)
    assert_serves(variants.module(), function, range(4, 21))
