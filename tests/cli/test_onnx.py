"""The commands on ONNX files, without the package onnx. tests/graphs has the operators."""

import json
import re
import shutil
import subprocess

import pytest
from support.daemon import ROOT

EXAMPLES = ROOT / "docs" / "examples"
UNET = EXAMPLES / "unet.onnx"
RANGES = "--dim=height=32..512", "--dim=width=32..512"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Each field is its number and an integer, a text or a message."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def declared(name, *dims):
    shape = message(*((1, message((2 if isinstance(dim, str) else 1, dim))) for dim in dims))
    return message((1, name), (2, message((1, message((1, 1), (2, shape))))))


def node(op, inputs, output, *more):
    return message(*((1, name) for name in inputs), (2, output), (4, op), *more)


def model(nodes, inputs=(("x", "n"),), opset=18):
    graph = message(
        *((1, item) for item in nodes),
        *((11, declared(*item)) for item in inputs),
        (12, message((1, "y"))),
    )
    return message((1, 9), (7, graph), (8, message((2, opset))))


@pytest.fixture
def run(program, tmp_path):
    def call(command, source, *flags, status=0):
        if isinstance(source, bytes):
            (tmp_path / "model.onnx").write_bytes(source)
            source = tmp_path / "model.onnx"
        done = subprocess.run([program, command, source, *flags], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status == 2 else done.stdout

    return call


def test_the_failing_node_is_reported_once(run):
    result = json.loads(run("check", UNET, *RANGES, "--format=json", status=1))
    (violation,) = result["violations"]
    assert violation["origin"] == {
        "node": "/up.1/Concat",
        "op": "Concat",
        "source": "specification",
    }
    assert violation["shapes"] == {"image": [1, 3, 33, 32]}
    assert result["fix"]["assume"] == ["height % 4 == 0", "width % 4 == 0"]


def test_its_contract_gives_the_same_report(run, tmp_path):
    (tmp_path / "unet.json").write_text(run("import", UNET, *RANGES))
    reports = [
        run("check", path, *flags, "--format=json", status=1)
        for path, flags in [(UNET, RANGES), (tmp_path / "unet.json", ())]
    ]
    assert json.loads(reports[0])["violations"] == json.loads(reports[1])["violations"]


def test_the_emitted_guard(run):
    emitted = {}
    exec(run("guard", UNET, *RANGES), emitted)
    assert [n for n in range(28, 42) if emitted["accepts"]({"image": (1, 3, n, 32)})] == [
        32,
        36,
        40,
    ]


def test_shapes_and_costs(run):
    result = json.loads(run("shapes", UNET, *RANGES, "--format=json"))
    assert result["outputs"] == ["mask"]
    assert result["tensors"]["mask"] == [1, 4, "height", "width"]
    assert result["largest_tensor"]["max"] == 8 * 512 * 512


def test_a_limit_on_elements_narrows_the_range(run):
    source = model([node("Relu", "x", "y")], [("x", "n", "n")])
    result = json.loads(
        run("check", source, "--max-elements=2147483647", "--format=json", status=1)
    )
    assert result["fix"]["symbols"] == {"n": {"min": 1, "max": 46340}}


def test_a_missing_range_is_said(run):
    assert "no range is given for n, so it is 1 or more" in run(
        "check", model([node("Relu", "x", "y")])
    )


def test_names_and_expressions(run):
    inputs = [("x", "batch-size", "past"), ("z", "seq", "past + seq", "?")]
    contract = json.loads(
        run("import", model([node("Relu", "x", "y")], inputs), "--dim=batch-size=0..3")
    )
    assert contract["inputs"] == {"x": ["batch_size", "past"], "z": ["seq", "past + seq", "z_2"]}
    assert contract["symbols"]["batch_size"] == {"min": 0, "max": 3}


def test_nodes_need_not_be_in_order(run):
    run("check", model([node("Relu", "a", "y"), node("Relu", "x", "a")]))


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        (model([node("Mystery", "x", "y")]), "no rule for the operator Mystery"),
        (model([node("Relu", "x", "y")], opset=99), "opset 99"),
        (model([node("Relu", "x", "y")], opset=6), "opset 6"),
    ],
)
def test_what_is_not_known_is_unproved(run, source, sentence):
    assert sentence in run("check", source, status=3)


def nested(depth):
    graph = message((1, node("Relu", "x", "r")), (12, message((1, "r"))))
    for _ in range(depth):
        branch = node("If", "x", "r", (5, message((1, "then_branch"), (6, graph))))
        graph = message((1, branch), (12, message((1, "r"))))
    return model([branch, node("Relu", "r", "y")])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (UNET.read_bytes()[:900], "is cut short"),
        (model([node("Relu", "y", "a"), node("Relu", "a", "y")]), "has a cycle"),
        (model([node("Relu", "q", "y")]), "`q` is used, but nothing makes it"),
        (model([node("Relu", "x", "y"), node("Relu", "x", "y")]), "`y` is made twice"),
        (model([node("MatMul", "x", "y")]), "its input 1 is missing"),
        (nested(100), "is nested too deeply"),
        (b"\x08\x01\x38\x01", "no ONNX model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(run, source, cause):
    assert cause in run("check", source, status=2)


def test_a_nodes_name_cannot_drive_the_terminal(run):
    source = model([node("Add", "xz", "y", (3, "\x1b[2J{}"))], [("x", "n"), ("z", 3)])
    assert "\x1b" not in run("check", source, status=1)


def test_the_docs_list_the_operators_of_the_table():
    table = (ROOT / "guards" / "graph" / "onnx" / "operators.h").read_text()
    listed = (ROOT / "docs" / "onnx.md").read_text().split("## Operators")[1]
    assert re.findall(r"^    OP\((\w+),", table, re.M) == re.findall(
        r"(\w+)[,.]", "".join(re.findall(r"^> .*", listed, re.M))
    )


@pytest.fixture
def project(program, tmp_path):
    shutil.copy(UNET, tmp_path)

    def call(listing, *flags, encoding="utf-8"):
        if listing is not None:
            (tmp_path / "shapeguard.json").write_text(json.dumps(listing), encoding)
        return subprocess.run(
            [program, "check", *flags], cwd=tmp_path, capture_output=True, text=True
        )

    return call


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_model_of_a_project_has_its_own_ranges(project, encoding):
    fixed = {"path": "unet.onnx", "dims": {"height": 64, "width": "32..32"}}
    models = [fixed, {**fixed, "max_bytes": 1000}, "unet.onnx"]
    done = project({"version": 1, "models": models}, "--format=json", encoding=encoding)
    assert [item["status"] for item in json.loads(done.stdout)["files"]] == [
        "ok",
        "violated",
        "violated",
    ]


@pytest.mark.parametrize(
    ("listing", "flags", "cause"),
    [
        (None, [], "or a shapeguard.json"),
        ({"models": []}, [], "lists no `models`"),
        ({"version": 2, "models": ["unet.onnx"]}, [], "reads version 1"),
        ({"models": [{"path": "unet.onnx", "dim": {}}]}, [], "model 1"),
        ({"models": ["unet.onnx"]}, ["--dim=height=4"], "need a FILE"),
        ({"models": ["unet.onnx"]}, ["--output=unet.onnx"], "unet.onnx"),
    ],
)
def test_bad_projects(project, listing, flags, cause):
    done = project(listing, *flags)
    assert done.returncode == 2
    assert cause in done.stderr
