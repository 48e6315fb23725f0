"""The graph check of exported programs, held against running them at every size."""

import weakref

import pytest
import torch
import torch.nn.functional as F
from helpers import export, export_rows, rows
from torch.export import Dim
from torch.utils._python_dispatch import TorchDispatchMode

import shapeguard
from shapeguard.torch import check, contract

LONGEST = 24
TABLE = torch.ones(12, 4)
STORED = torch.arange(64)[None]


def steps(x, *more):
    return torch.arange(x.shape[0], *more)


def offsets(x):
    return steps(x)[:, None] - steps(x)[None]


def moved_in_place(x):
    positions = steps(x)
    positions += 3
    return TABLE[positions]


def in_a_block(x):
    with torch.no_grad():
        positions = steps(x) * 2
    return TABLE[positions]


def asserted(x):
    torch._assert_async((steps(x) < 9).all(), "too long")
    return x + 1


def branching(condition):
    def branch(x):
        table = x.new_ones(12)
        return torch.cond(
            condition(x), lambda x, t: t[steps(x)], lambda x, t: t[steps(x) // 2], (x, table)
        )

    return branch


PATTERNS = {
    "embedding": lambda x: F.embedding(steps(x), TABLE),
    "from the end": lambda x: TABLE[-steps(x)],
    "no end in an embedding": lambda x: F.embedding(9 - steps(x), TABLE),
    "stored positions": lambda x: F.embedding(STORED[:, : x.shape[0]] + 2, TABLE),
    "a constant": lambda x: x[[0, 7]],
    "a size as a byte": lambda x: torch.full((2,), 13 * x.shape[0], dtype=torch.uint8),
    "a negative size as a byte": lambda x: x.to(torch.int8).clamp(min=-8 * x.shape[0]),
    "a size as a float16": lambda x: x.half().masked_fill(x > 0, 3000 * x.shape[0]),
    "a size as a bfloat16": lambda x: x.bfloat16().masked_fill(x > 0, 3000 * x.shape[0]),
    "a float as a divisor": lambda x: x * (3 / (x.shape[0] * 0.5 - 2)),
    "the root of a size": lambda x: x * torch.sym_sqrt(x.shape[0] - 5),
    "offsets": lambda x: F.embedding(offsets(x) + 5, TABLE),
    "clamped offsets": lambda x: F.embedding(offsets(x).clamp(-5, 6) + 5, TABLE),
    "magnitudes": lambda x: TABLE.index_select(0, offsets(x).abs().flatten()),
    "a remainder": lambda x: TABLE[steps(x) % 13],
    "a quotient": lambda x: TABLE[torch.div(steps(x) * 3, 4, rounding_mode="floor")],
    "a choice": lambda x: TABLE[torch.where(steps(x) < 15, steps(x) // 2, steps(x) - 7)],
    "a running sum": lambda x: TABLE[torch.ones_like(x[:, 0], dtype=torch.long).cumsum(0)],
    "floats": lambda x: TABLE[(steps(x) * 0.75).long()],
    "joined": lambda x: TABLE[torch.cat([steps(x).flip(0), steps(x) + 1])],
    "two axes": lambda x: TABLE[steps(x), steps(x) // 2],
    "gather": lambda x: TABLE.gather(0, steps(x)[:, None].expand(-1, 4)),
    "scatter": lambda x: torch.zeros(12, 4).scatter(
        0, steps(x)[:, None].repeat(1, 4), x[:, :1].repeat(1, 4)
    ),
    "index_add": lambda x: torch.zeros(12).index_add(0, steps(x), x[:, 0]),
    "index_put": lambda x: torch.zeros(12).index_put((steps(x) + 1,), x[:, 0]),
    "take": lambda x: TABLE.take(steps(x) * 3),
    "take_along_dim": lambda x: TABLE.take_along_dim(steps(x)[:, None], 0),
    "the best row": lambda x: TABLE[(x[:, 0] + steps(x)).argmax()[None]],
    "one row": lambda x: x + TABLE[x.shape[0] - 1],
    "random integers": lambda x: torch.randint(x.shape[0], 12, (3,)),
    "a row that is written": lambda x: TABLE.select_scatter(x[0], 0, x.shape[0]),
    "rows that are written": lambda x: torch.zeros(30, 4).slice_scatter(x, 0, 20, 20 + x.shape[0]),
    "an unsafe index": lambda x: torch.ops.aten._unsafe_index(TABLE, [steps(x)]),
    "cross entropy": lambda x: F.cross_entropy(x.repeat(1, 3), steps(x)),
    "an ignored class": lambda x: F.nll_loss(x.repeat(1, 3), steps(x), ignore_index=12),
    "masked_scatter": lambda x: x[:, 0].masked_scatter(steps(x) >= 0, torch.ones(12)),
    "as_strided": lambda x: torch.ones(30).as_strided((x.shape[0], 2), (2, 3), 1) + 1,
    "as_strided of an input": lambda x: x.as_strided((20,), (1,)) + 1,
    "multinomial": lambda x: torch.ones(12).multinomial(x.shape[0]),
    "multinomial from few": lambda x: x[:, 0].multinomial(5),
    "repeats": lambda x: x.repeat_interleave(9 - steps(x), 0),
    "max_unpool2d": lambda x: F.max_unpool2d(
        torch.ones(1, 2, 2), torch.full((1, 2, 2), x.shape[0]), 2
    ),
    "put": lambda x: torch.ones(30).put(steps(x), torch.ones(8)),
    "a mask that selects": lambda x: torch.ones(8).masked_select(x[:, 0] > 0),
    "a mask that is written": lambda x: torch.ones(8).index_put((x[:, 0] > 0,), torch.ones(())),
    "a diagonal": lambda x: torch.ones(9, 9).diagonal_scatter(x[:, 0], -1),
    "a power": lambda x: steps(x) ** (9 - x.shape[0]),
    "a divisor": lambda x: x + 100 // (x.shape[0] - 5),
    "bags": lambda x: F.embedding_bag(steps(x) % 12, TABLE, torch.tensor([0, 4])),
    "in place": moved_in_place,
    "in a block": in_a_block,
    "asserted": asserted,
    "a branch on a size": branching(lambda x: x.shape[0] < 10),
    "a branch on the data": branching(lambda x: x.sum() > 0),
}


def runs(module, *inputs):
    try:
        module(*inputs)
    except (AssertionError, IndexError, RuntimeError, ValueError, ZeroDivisionError):
        return False
    return True


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("name", PATTERNS)
def test_the_contract_accepts_the_sizes_that_run(name, decomposed):
    program = export(PATTERNS[name], (torch.ones(8, 4),), [Dim.AUTO(min=2, max=LONGEST)])
    program = program.run_decompositions() if decomposed else program
    dims = {"x.0": (2, LONGEST)}
    found, emitted, module = contract(program, dims), {}, program.module()
    exec(shapeguard.guard(found), emitted)
    sizes = range(2, LONGEST + 1)
    running = [n for n in sizes if runs(module, torch.ones(n, 4))]
    assert "unchecked" not in found
    if name != "the best row":
        assert [n for n in sizes if emitted["accepts"]({"x": (n, 4)})] == running
    assert check(program, dims).status == ("ok" if len(running) == len(sizes) else "violated")


class Positions(torch.nn.Module):
    def forward(self, x):
        return TABLE[torch.arange(x.shape[0]) + 3]


def test_a_violation_names_its_node_and_line():
    shapes = [{0: Dim("n", max=64)}]
    program = torch.export.export(Positions(), (rows(5),), dynamic_shapes=shapes)
    (violation,) = check(program).json["violations"]
    assert violation["message"] == "index index uses the index 12 on an axis of size 12 at x_0 = 10"
    line = Positions.forward.__code__.co_firstlineno + 1
    assert (violation["origin"]["file"], violation["origin"]["line"]) == (__file__, line)


def test_a_write_through_a_view_is_not_overlooked():
    def shifted(x):
        positions = steps(x) % 12
        positions[1:].add_(20)
        return TABLE[positions]

    assert check(export_rows(shifted, 3, 64, 5), strict=True).status != "ok"


def test_the_callers_indices_are_a_note():
    program = export(lambda x: F.embedding(x, TABLE), (torch.zeros(5).long(),), [Dim("n", min=2)])
    report = check(program, strict=True)
    assert report
    assert "the caller's data" in report.json["notes"][-1]


@torch.library.custom_op("shapeguard_tests::rows", mutates_args=())
def first_rows(table: torch.Tensor, count: int) -> torch.Tensor:
    return table.narrow(0, 0, count).clone()


first_rows.register_fake(lambda table, count: table.new_empty(count, table.shape[1]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: first_rows(TABLE, x.shape[0]),
        lambda x: first_rows(x, 6),
        lambda x: F.multi_margin_loss(x, steps(x)),
        lambda x: TABLE[2:].as_strided((x.shape[0],), (3,), 0),
    ],
)
def test_an_operator_without_a_rule_is_not_taken_to_be_safe(function):
    report = check(export(function, (torch.ones(8, 4),), [Dim("n", min=2, max=LONGEST)]))
    assert report.status == "unproved"
    assert [item["kind"] for item in report.unchecked] == ["unfollowed"]


def test_unpooling_to_the_size_that_was_pooled_is_proved():
    def there_and_back(x):
        y, places = F.max_pool2d(x[None], 2, return_indices=True)
        return F.max_unpool2d(y, places, 2, output_size=x.shape)

    program = export(there_and_back, (torch.ones(8, 4),), [Dim.DYNAMIC(min=8, max=64)])
    assert check(program, {"x.0": 2 * Dim("half", min=4, max=32)})


def test_size_one_is_unchecked():
    program = export_rows(lambda x: x + 1, 1, 16, 5)
    assert [item["kind"] for item in check(program).unchecked] == ["small_sizes"]
    assert check(program).status == "unproved"
    assert check(program, allow="small_sizes")
    assert check(program, {"x.0": (2, 16)}, strict=True)


@pytest.mark.parametrize("family", ["GPT2", "Bert", "Whisper"])
def test_a_language_model_ends_with_its_table(family):
    transformers = pytest.importorskip("transformers")
    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "use_cache": False}
    if family == "Whisper":
        config = transformers.WhisperConfig(
            d_model=12, decoder_layers=1, encoder_layers=1, max_target_positions=32, use_cache=False
        )
        model = transformers.WhisperModel(config).decoder
    else:
        config = getattr(transformers, f"{family}Config")(max_position_embeddings=32, **small)
        model = transformers.AutoModel.from_config(config)
    shapes = [{1: Dim.DYNAMIC}]
    program = torch.export.export(model.eval(), (torch.ones(1, 7).long(),), dynamic_shapes=shapes)
    assert check(program, {"input_ids.1": (2, 31 if family == "Bert" else 32)}, strict=True)
    assert runs(model, torch.ones(1, 32).long())
    assert not check(program, {"input_ids.1": (2, 33)})
    assert not runs(model, torch.ones(1, 33).long())


def test_the_bound_of_nms_is_no_promise():
    torchvision = pytest.importorskip("torchvision")
    boxes = torch.tensor([[0.0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]])
    program = export(lambda x: x[torchvision.ops.nms(x, x[:, 0], 0.5)], (boxes,), [Dim("n", min=2)])
    assert not runs(program.module(), boxes[:1].repeat(3, 1))
    (violation,) = check(program).violations
    assert violation.kind == "data_dependent"
    assert "keeps 1 of its boxes" in violation.message


@pytest.mark.parametrize("by_name", [False, True])
def test_the_exports_own_dynamic_shapes_are_intended_ranges(by_name):
    program = export(lambda x: x[:16] + 1, (rows(12),), [Dim.DYNAMIC])
    for most, status in (3, "ok"), (8, "violated"):
        shape = {0: 4 * Dim("n", min=1, max=most)}
        assert check(program, {"x": shape} if by_name else (shape,)).status == status


class Meter(TorchDispatchMode):
    """Counts the bytes of the storages that are alive after each operator."""

    def __init__(self, alive):
        super().__init__()
        self.alive, self.peak = alive, alive

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and not function.is_view:
            self.change(result.nbytes)
            weakref.finalize(result.untyped_storage(), self.change, -result.nbytes)
        return result

    def change(self, count):
        self.alive += count
        self.peak = max(self.peak, self.alive)


def test_the_peak_of_live_activations_is_what_a_run_takes(tmp_path):
    def attend(x):
        return torch.mm(torch.mm(x, x.t()).exp().view(-1, x.shape[0]), x).relu()

    program = export(attend, (torch.ones(8, 4),), [Dim("n", min=2, max=100)])
    torch.export.save(program, tmp_path / "model.pt2")
    peak = shapeguard.shapes(tmp_path / "model.pt2")["peak_bytes"]
    for n in 2, 5, 100:
        x = torch.ones(n, 4)
        with Meter(x.nbytes) as meter:
            program.graph_module(x)
        assert eval(peak["formula"], {"x_0": n}) == meter.peak
    assert (peak["max"], peak["at"]) == (meter.peak, {"x_0": 100})
    limited = {"path": tmp_path / "model.pt2", "max_bytes": meter.peak - 1}
    assert shapeguard.check(limited).fix["symbols"]["x_0"]["max"] == 99
