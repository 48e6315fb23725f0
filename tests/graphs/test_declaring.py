"""Ties, multiples, scalar inputs and facts, by each way that they can be given."""

import json
import subprocess

import onnx.parser
import pytest

import shapeguard
from shapeguard.onnx import check, contract

STEP = """
    new = Relu(x)
    present = Concat<axis = 1>(cache, new)
    y = Concat<axis = 2>(present, mask)
"""
TIED = {"total": "past + seq"}


def model(body, inputs, outputs="float[?] y", recorded=None):
    header = '<ir_version: 9, opset_import: ["": 18]>'
    parsed = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {body} }}")
    if recorded:
        parsed.metadata_props.add(key="shapeguard.sizes", value=json.dumps(recorded))
    return parsed


def decoder(label="total", recorded=None):
    inputs = "float[b, seq, 4] x, float[b, past, 4] cache, float[b, total, 1] mask"
    parsed = model(STEP, inputs, "float[?, ?, ?] y, float[?, ?, ?] present", recorded)
    parsed.graph.input[2].type.tensor_type.shape.dim[1].dim_param = label
    return parsed


@pytest.fixture
def command(program, tmp_path):
    def call(*words):
        return subprocess.run([program, *words], cwd=tmp_path, capture_output=True, check=False)

    onnx.save(decoder(), tmp_path / "decoder.onnx")
    return call


@pytest.mark.parametrize(
    "dims", [TIED, ["total=past+seq"], ["mask.1=past+seq"], ["mask.1=cache.1+x.1"]]
)
def test_a_tie_takes_the_place_of_its_symbol(dims):
    assert check(decoder()).status == "violated"
    assert check(decoder(), dims).status == "ok"
    assert set(contract(decoder(), dims)["symbols"]) == {"b", "seq", "past"}


def test_a_range_of_a_tied_size_keeps_the_tie():
    for key in ("total", "mask.1"):
        assert check(decoder(), ["total=past+seq", f"{key}=0..16"]).status == "ok"


def test_a_multiple_takes_its_range_from_either_name():
    halves = model("a, b = Split<num_outputs = 2>(x) y = Concat<axis = 1>(a, b)", "float[n, 2] x")
    for dims in (["n=2*k", "k=2..8"], ["n=3..17", "n=2*k"], ["x.0=2*k", "n=2..64", "k=2..8"]):
        assert contract(halves, dims)["symbols"] == {"k": {"min": 2, "max": 8}}


def test_formulas_set_two_dimensions_of_one_name_apart():
    both = model("y = Concat<axis = 0>(a, b)", "float[n] a, float[n] b")
    assert contract(both, ["a.0=p"])["inputs"] == {"a": ["p"], "b": ["p"]}
    assert contract(both, ["a.0=p", "b.0=q"])["inputs"] == {"a": ["p"], "b": ["q"]}


def test_a_scalar_input_and_a_fact():
    picked = model("y = Gather(x, k)", "float[n] x, int64 k", "float y")
    assert check(picked, {"n": (4, 8), "k": 3}).status == "ok"
    assert check(picked, {"n": (4, 8), "k": (0, 4)}).status == "violated"
    assert check(picked, {"n": (4, 8)}, assume="k < n").status == "ok"
    assert check(picked, {"n": (4, 8)}, assume="k <= n").status == "violated"


def test_only_a_cache_starts_empty():
    symbols = contract(decoder())["symbols"]
    assert {name for name, symbol in symbols.items() if symbol["min"] == 0} == {"past"}
    joined = model("y = Concat<axis = 0>(past, x)", "float[p] past, float[n] x")
    assert contract(joined)["symbols"]["p"]["min"] == 1


def test_a_label_counts_only_if_the_graph_bears_it_out():
    assert check(decoder("past + seq")).status == "ok"
    assert contract(decoder("past + 1"))["inputs"]["mask"][1] == "past_1"
    for key in ("past_1", "past + 1", "mask.1"):
        assert check(decoder("past + 1"), {key: "past + seq"}).status == "ok"


def test_recorded_sizes_give_way_to_flags():
    recorded = {"version": 1, "dims": ["total=past+seq", "seq=1..8", "b=1..4"]}
    assert check(decoder(recorded=recorded)).status == "ok"
    symbols = contract(decoder(recorded=recorded), {"seq": (1, 64)})["symbols"]
    assert (symbols["seq"]["max"], symbols["b"]["max"]) == (64, 4)
    assert check(decoder(recorded=recorded), {"total": "past"}).status == "violated"
    assert check(decoder(recorded={**recorded, "version": 2})).status == "violated"


@pytest.mark.parametrize(
    "dims", [["seq=2*seq"], ["total=past+"], ["nothing=seq"], ["seq=b/2.5"], ["b=seq", "seq=b+1"]]
)
def test_bad_formulas(dims):
    with pytest.raises((shapeguard.InvalidRequestError, shapeguard.ExpressionSyntaxError)):
        contract(decoder(), dims)


def test_flags_files_and_projects(command, tmp_path):
    fact = "total == past + seq"
    assert command("check", "decoder.onnx").returncode == 1
    assert command("check", "decoder.onnx", "--assume", fact).returncode == 0
    for text in ("total = past + seq", f"--dim b=1..4 --assume '{fact}'", json.dumps(TIED)):
        (tmp_path / "ranges").write_text(text)
        assert command("check", "decoder.onnx", "--dims", "ranges").returncode == 0
    for members in ({"dims": TIED}, {"assume": [fact], "runtime": "spec"}):
        project = {"version": 1, "models": [{"path": "decoder.onnx", **members}]}
        (tmp_path / "shapeguard.json").write_text(json.dumps(project))
        assert command("check").returncode == 0


def test_a_contract_file_is_tied_too(command, tmp_path):
    declared = {"symbols": {"n": {"min": 4, "max": 64}}, "inputs": {"x": ["n"]}}
    (tmp_path / "even.json").write_text(json.dumps({**declared, "guards": ["n % 2 == 0"]}))
    assert command("check", "even.json", "--dim=n=2*k").returncode == 0
    assert command("check", "even.json", "--dim=n=2*k", "--dim=k=2..33").returncode == 1
    assert command("guard", "even.json", "--dim=x.0=2*k").returncode == 0


def test_trtexec_shapes(command):
    def symbol(*flags):
        return json.loads(command("import", "decoder.onnx", *flags).stdout)["symbols"]["seq"]

    assert symbol("--optShapes=x:1x5x4", "--dim=seq=1..8") == {"min": 1, "max": 8, "hint": 5}
    assert symbol("--maxShapes=x:1x5x4") == {"min": 5, "max": 5}
    assert symbol("--minShapes=x:1x2x4", "--optShapes=x:1x5x4") == {"min": 2, "max": 5, "hint": 5}


def test_a_model_whose_fields_are_in_another_order(command, tmp_path):
    moved = decoder()
    moved.ClearField("ir_version")
    (tmp_path / "moved.onnx").write_bytes(moved.SerializeToString() + b"\x08\x09")
    assert command("check", "moved.onnx", "--dim=total=past+seq").returncode == 0
