"""`contract` and `check` on exported programs, and `shapeguard check` on their archives."""

import json
import subprocess

import pytest
import torch
from helpers import export, export_masked, export_rows, rows
from torch.export import Dim

import shapeguard
from shapeguard.torch import assist, check, contract


def test_a_sound_program_passes():
    program = export_rows(lambda x: x + 1, 4, 64, 9)
    assert contract(program)["symbols"] == {"x_0": {"min": 4, "max": 64, "hint": 9}}
    assert check(program)


def test_a_silently_narrowed_range_is_found():
    report = check(export(lambda x: x[:16] + 1, (rows(9),), [Dim.DYNAMIC]), {"x.0": (4, 64)})
    assert not report
    assert report.violations[0].shapes["x"][0] in (16, 17)
    assert "x_0 = Dim(" in repr(report)


def test_a_range_for_an_unknown_input_is_an_error():
    with pytest.raises(shapeguard.InvalidRequestError, match="the inputs are: x"):
        check(export_rows(lambda x: x + 1, 4, 64, 9), {"y.0": (4, 64)})


@pytest.mark.parametrize(
    ("spec", "ends"),
    [
        ([5, 12.0], (5, 12)),
        ((5, float("inf")), (5, None)),
        ({"max": 12}, (0, 12)),
        (Dim("n", min=5, max=12), (5, 12)),
        (Dim("n", min=5), (5, None)),
        (9, (9, 9)),
    ],
)
def test_the_forms_of_a_range(spec, ends):
    symbol = contract(export_rows(lambda x: x + 1, 4, 64, 9), {"x.0": spec})["symbols"]["x_0"]
    assert (symbol["min"], symbol.get("max")) == ends


def test_a_multiple_of_a_dim_declares_only_its_multiples():
    def pairs(x, y):
        return x.view(y.shape[0], 2, -1)

    half = Dim("half", min=3, max=32)
    for shapes in [Dim.AUTO, Dim.AUTO], [2 * half, half]:
        program = export(pairs, (rows(8), rows(4)), shapes)
        assert check(program, [{0: 2 * half}, {0: half}])
        assert not check(program, [{0: 3 * half}, {0: half}])
        assert contract(program, [{0: 2 * half}, {0: half}])["inputs"]["x"][0] == "2*half"


def test_wrong_arguments_are_named():
    program = export_rows(lambda x: x + 1, 4, 64, 9)
    for spec in (4, 8, 64), (4, 8.5), (-1, 8), {"low": 4}, range(4, 6), Dim.AUTO:
        with pytest.raises(shapeguard.InvalidRequestError, match=r"the range of x\.0 is .*; write"):
            check(program, {"x.0": spec})
    with pytest.raises(TypeError, match="not Linear"):
        check(torch.nn.Linear(2, 2))


def test_the_clients_own_program_reads_the_export(monkeypatch):
    with shapeguard.Client(program=shapeguard.default_client.program) as client:
        monkeypatch.setenv("SHAPEGUARD_BIN", "no-such-program")
        assert check(export_rows(lambda x: x + 1, 4, 64, 9), client=client)


def test_a_baked_in_count_is_found():
    report = check(export_masked(lambda x, m: x[m].view(8, 2)))
    assert [violation.kind for violation in report.violations] == ["data_dependent"]


def test_a_count_baked_into_a_product_is_found_and_a_split_is_not():
    def flat(x, y):
        return x[x[:, 0] > -9][:, :1].mul(y[:, 0]).reshape(20)

    def split(x, y):
        return x.split(y.tolist())

    report = check(export(flat, (rows(4), rows(5)), [Dim.AUTO, Dim.AUTO]))
    assert [violation.kind for violation in report.violations] == ["data_dependent"]
    assert check(export(split, (rows(9), torch.tensor([4, 5])), [None, None]))


def test_building_a_tensordict_loses_the_batch_size():
    tensordict = pytest.importorskip("tensordict")

    def by_length(x):
        return tensordict.TensorDict({"x": x}, batch_size=[len(x)])["x"] + 1

    def by_shape(x):
        return tensordict.TensorDict({"x": x}, batch_size=x.shape[:1])["x"] + 1

    intended = {"x.0": (2, 64)}
    report = check(export(by_length, (rows(9),), [Dim.AUTO]), intended)
    assert [violation.kind for violation in report.violations] == ["specialized"]
    assert check(export(by_shape, (rows(9),), [Dim.AUTO]), intended)


def imported(binary, program, path):
    torch.export.save(program, path)
    run = subprocess.run([binary, "import", path], capture_output=True, text=True, check=True)
    return json.loads(run.stdout)


def test_a_program_and_its_archive_have_the_same_contract(program, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, batch, *, scale):
            picked = batch["x"][batch["masks"][0]]
            torch._check(picked.shape[0] % 2 == 0)
            return picked, torch.ones(40)[: batch["x"].shape[0] + scale.shape[0]]

    n, m = Dim("n", min=3, max=30), Dim("m", min=3, max=30)
    exported = torch.export.export(
        Model(),
        ({"x": rows(8), "masks": [torch.ones(8, dtype=torch.bool)]},),
        {"scale": rows(10)},
        dynamic_shapes=({"x": {0: n}, "masks": [{0: n}]}, {0: 2 * m}),
    )
    assert contract(exported) == imported(program, exported, tmp_path / "model.pt2")
    assert check(exported).status == "violated"


@pytest.mark.parametrize("name", ["bert", "gpt2", "llama", "wav2vec2"])
def test_archives_of_real_architectures_are_read_whole(program, tmp_path, name):
    pytest.importorskip("transformers")
    import models

    read = imported(program, models.MODELS[name]().export(), tmp_path / "model.pt2")
    assert "unread" not in read
    assert read["inputs"] == {"x": ["x_0", "x_1"]}
    assert shapeguard.check(read, timeout_ms=60_000).status != "unproved"


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("wav2vec2", [(3, 1701), (2, 2345), (5, 977)]),
        ("segformer", [(3, 3, 64, 64), (2, 3, 71, 45), (2, 3, 97, 130)]),
        ("swin", [(3, 3, 38, 54), (2, 3, 46, 62), (2, 3, 54, 38)]),
    ],
)
def test_assisted_exports_of_real_architectures_match_eager(name, shapes):
    pytest.importorskip("transformers")
    import models

    model = models.MODELS[name]()
    with assist():
        module = model.export().module()
    for shape in shapes:
        x = model.sample(shape)
        torch.testing.assert_close(module(x), model.module(x))
