"""One archive for several programs: PyTorch, `load` and the commands all take it."""

import ctypes
import io
import itertools
import json
import subprocess
import zipfile

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim
from torch.export.pt2_archive._package import load_pt2

import shapeguard
import shapeguard.torch as sg

WIDTH = 256


class Windowed(torch.nn.Module):
    """Pads to whole windows only if it has to, and treats a single token apart."""

    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(WIDTH, WIDTH)
        self.register_buffer("table", torch.randn(WIDTH, WIDTH) / 16, persistent=False)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        x = self.mix(x) @ self.table
        if x.shape[1] == 1:
            return x
        if x.shape[1] % 4:
            x = F.pad(x, (0, 0, 0, -x.shape[1] % 4))
        return x.unflatten(1, (-1, 4)).mean(2)


SIZES = list(itertools.product((1, 3), range(1, 25)))


@pytest.fixture(scope="module")
def model():
    return Windowed().requires_grad_(False)


@pytest.fixture(scope="module")
def archive(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("variants") / "model.pt2"
    shapes = ({0: Dim("b", min=1, max=3), 1: Dim("n", min=1, max=24)},)
    variants = sg.export(model, (torch.ones(2, 7, WIDTH),), dynamic_shapes=shapes)
    variants.save(path, extra_files={"note.txt": "kept"})
    return path


def command(*words):
    program = shapeguard.default_client.program
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)


def edited(archive, path, edit):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("shapeguard.json"):
                manifest = json.loads(data)
                edit(manifest)
                data = json.dumps(manifest)
            new.writestr(name, data)
    return path


def test_the_weights_are_stored_once(archive):
    assert len(sg.load(archive).programs) >= 3
    assert archive.stat().st_size < 3 * WIDTH * WIDTH * 4  # it has two such matrices


def test_what_is_loaded_runs_without_a_daemon_and_shares_its_state(model, archive, monkeypatch):
    monkeypatch.setattr(shapeguard.Client, "_send", None)
    extra = {}
    module = sg.load(io.BytesIO(archive.read_bytes()), extra_files=extra).module()
    assert extra == {"note.txt": "kept"}
    before = int(module.programs[0].calls)
    for size in SIZES:
        x = torch.randn(*size, WIDTH)
        torch.testing.assert_close(module(x), model(x))
    assert {int(program.calls) for program in module.programs} == {before + len(SIZES)}


def test_plain_pytorch_loads_each_program(model, archive):
    programs, select = load_pt2(str(archive)).exported_programs, sg.load(archive).select
    for length in 1, 7, 8:
        x = torch.randn(2, length, WIDTH)
        name = f"model_{select(x)}".removesuffix("_0")
        torch.testing.assert_close(programs[name].module()(x), model(x))
    with pytest.raises(AssertionError, match="Guard failed"):
        torch.export.load(archive).module()(torch.ones(2, 1, WIDTH))


def test_lowered_programs_run_through_the_dispatcher_in_c(model, archive, tmp_path):
    source, library = tmp_path / "dispatch.c", tmp_path / "dispatch.so"
    assert command("guard", archive, "--format", "c", "--output", source).returncode == 0
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    dispatch = ctypes.CDLL(str(library)).dispatch

    def chosen(shape):
        sizes = (ctypes.c_int64 * 3)(*shape)
        return dispatch(ctypes.byref(ctypes.pointer(sizes)), ctypes.byref(ctypes.c_size_t(3)))

    lowered = [program.run_decompositions().module() for program in sg.load(archive).programs]
    for size in SIZES:
        x = torch.randn(*size, WIDTH)
        torch.testing.assert_close(lowered[chosen(x.shape)](x), model(x))
    assert {chosen((*size, WIDTH)) for size in SIZES} == set(range(len(lowered)))
    assert chosen((2, 25, WIDTH)) == chosen((2, 8, WIDTH + 1)) == -1


def test_the_commands_take_it_as_a_whole(archive, tmp_path):
    assert command("check", archive, "--strict", "--dim", "x.1=1..24").returncode == 0
    wider = command("check", archive, "--dim", "n=1..30")
    assert (wider.returncode, "fails at n = 25" in wider.stdout) == (1, True)
    assert command("coverage", archive, "--request", archive).returncode == 0
    assert "n=25..30" in command("coverage", archive, "--dim", "x.1=1..30").stdout
    assert command("diff", archive, archive).returncode == 0
    assert command("diff", archive, f"{archive}#model").returncode == 1
    (tmp_path / "model.json").write_text(command("import", archive).stdout)
    assert command("guard", tmp_path / "model.json").stdout == command("guard", archive).stdout
    assert "def pick(" in command("guard", archive, "--dispatch", "pick").stdout


def test_shapes_gives_the_outputs_of_the_whole_range(model, archive):
    result = json.loads(command("shapes", archive, "--format", "json").stdout)
    dims = result["tensors"][result["outputs"][0]]
    for b, n in SIZES:
        shape = [eval(str(dim), {"b": b, "n": n}) for dim in dims]
        assert shape == list(model(torch.ones(b, n, WIDTH)).shape)
    assert result["tensors"]["model_1/x"][2] == WIDTH
    assert command("check", archive, "--max-elements", 10**6).returncode == 0
    assert command("check", archive, "--max-elements", 3 * 23 * WIDTH).returncode == 1


def test_check_holds_the_stored_contracts_against_the_programs(archive, tmp_path):
    def claim_all(manifest):
        manifest["programs"][0]["contract"] |= {"guards": [], "origins": []}

    for edit in claim_all, lambda manifest: manifest["programs"].pop():
        assert command("check", edited(archive, tmp_path / "bad.pt2", edit)).returncode == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(version=2), "needs a newer shapeguard"),
        (lambda manifest: manifest.pop("declared"), "`declared`"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_an_error(archive, tmp_path, edit, message):
    path = edited(archive, tmp_path / "bad.pt2", edit)
    result = command("check", path)
    assert (result.returncode, message in result.stderr) == (2, True)
    with pytest.raises(shapeguard.InvalidRequestError, match=message):
        sg.load(path)


def test_load_names_what_else_a_file_is(tmp_path):
    torch.export.save(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)), tmp_path / "one.pt2")
    with pytest.raises(shapeguard.InvalidRequestError, match=r"read it with torch\.export\.load"):
        sg.load(tmp_path / "one.pt2")
    with pytest.raises(shapeguard.InvalidRequestError, match="no archive"):
        sg.load(io.BytesIO(b"text"))
