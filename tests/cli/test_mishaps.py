"""What was not read never passes, and nothing is lost."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest
from support.daemon import ROOT, eventually, line, request

PLAIN = ROOT / "tests" / "fixtures" / "archives" / "2.14" / "plain.pt2"
MEDIUM = ROOT / "docs" / "examples" / "medium.json"


@pytest.fixture
def run(program):
    def call(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.run([program, *map(str, words)], **options)

    return call


def saved_program():
    with zipfile.ZipFile(PLAIN) as archive:
        return json.loads(archive.read(next(n for n in archive.namelist() if "models/" in n)))


@pytest.mark.parametrize("wrong", [None, 7, "text"])
@pytest.mark.parametrize(
    "path",
    [
        "graph_module.graph.nodes",
        "graph_module.graph.tensor_values",
        "graph_module.signature.input_specs",
        "range_constraints",
    ],
)
def test_a_member_that_is_relied_on_is_required(run, path, wrong):
    program = parent = saved_program()
    *outer, last = path.split(".")
    for name in outer:
        parent = parent[name]
    parent[last] = wrong
    done = run("check", "-", input=json.dumps(program))
    assert (done.returncode, last in done.stderr) == (2, True)


def test_an_empty_range_is_bad_input(run):
    program = saved_program()
    next(iter(program["range_constraints"].values()))["max_val"] = 1
    assert "is empty" in run("check", "-", input=json.dumps(program)).stderr


def test_a_scalar_shape_needs_a_scalar(run):
    done = run("check", MEDIUM, "--minShapes=ids:scalar", "--maxShapes=ids:scalar")
    assert (done.returncode, "has 2 dimensions" in done.stderr) == (2, True)


def test_trtexecs_wildcard_and_optimal_shape(run):
    done = run(
        "import", MEDIUM, "--minShapes=i*:1x130", "--optShapes=i*:2x140", "--maxShapes=i*:3x150"
    )
    symbols = json.loads(done.stdout)["symbols"].values()
    assert [(s["min"], s["hint"], s["max"]) for s in symbols] == [(1, 2, 3), (130, 140, 150)]


def test_an_unknown_input_is_no_gap(run):
    done = run("coverage", MEDIUM, "--input", "idz=1,200")
    assert (done.returncode, "idz" in done.stderr) == (2, True)


def test_an_input_is_never_overwritten(run, tmp_path):
    copy = shutil.copy(MEDIUM, tmp_path)
    assert run("import", copy, "--output", copy).returncode == 2
    assert (tmp_path / "medium.json").read_bytes() == MEDIUM.read_bytes()


def test_an_output_stays_if_its_successor_fails(run, tmp_path):
    (tmp_path / "guard.c").write_text("old")
    assert run("guard", tmp_path / "missing.json", "--output", tmp_path / "guard.c").returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_replies_that_cannot_be_written_are_a_failure(run):
    with open("/dev/full", "w") as full:
        done = run("serve", "--stdio", input=line(request("status")).decode(), stdout=full)
    assert done.returncode != 0


def test_a_function_of_cs_library_is_no_name_for_a_guard(client):
    with pytest.raises(Exception, match="printf"):
        client.call(
            "guard",
            contract=json.loads(MEDIUM.read_text()),
            format="c",
            names={"accepts": "printf"},
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Could not guard on data-dependent expression zuf1 > 0.5 (unhinted: zuf1 > 0.5).",
            "a float from the data",
        ),
        (
            "Could not extract specialized integer from data-dependent expression u0 "
            "(unhinted: u0).",
            "plain integer",
        ),
        ("- 0/0: tensor 'x' size mismatch at index 0. expected 4, actual 5", "compiles it again"),
        ("RuntimeError: Expected input at *args[0].shape[0] to be <= 8, but got 9", "at most 8"),
        ("AssertionError: Guard failed: x.size()[0] % 2 == 0", "these sizes break it"),
    ],
)
def test_explain_gives_the_cause(run, text, cause):
    done = run("explain", input=text)
    assert (done.returncode, cause in done.stdout) == (1, True)


def test_explain_lists_what_it_can_read(run):
    done = run("explain", input="Segmentation fault")
    assert (done.returncode, "Guard failed" in done.stderr) == (2, True)


def test_folders_depend_one_way():
    """A client may use the solver's memory and text, and nothing that reasons."""
    layers = ["solver", "guards", "server", "clients"]
    for rank, layer in enumerate(layers):
        for path in (ROOT / layer).rglob("*.[ch]"):
            for header in re.findall(r'#include "(.*)"', path.read_text()):
                assert header.split("/")[0] not in layers[rank + 1 :], (path, header)
                is_internal = header.startswith("solver/") and not header.startswith(
                    ("solver/base/", "solver/z3/worker.h", "solver/base/limits.h")
                )
                assert not (layer == "clients" and is_internal), (path, header)


def test_lines_that_the_log_cannot_take_are_counted(start_daemon):
    with start_daemon("--log-file", "/dev/full").connect() as client:
        eventually(lambda: client.call("status")["log_lines_lost"])


def test_an_emitted_shift_builds_no_power(client):
    contract = {"symbols": {"a": "0..", "x": "0.."}, "inputs": {"t": ["x", "a"]}}
    emitted = {}
    exec(client.call("guard", contract={**contract, "guards": ["x >> a == 0"]})["code"], emitted)
    assert emitted["accepts"]({"t": (5, 2**62)})


def test_sarif_points_at_the_models_own_line(run, tmp_path):
    origin = {"node": "embedding", "op": "embedding", "file": "model.py", "line": 12}
    contract = {"symbols": {"n": "1..9"}, "guards": ["n < 5"], "origins": [origin]}
    (tmp_path / "contract.json").write_text(json.dumps(contract))
    (tmp_path / "model.py").touch()
    report = json.loads(run("check", "contract.json", "--format=sarif", cwd=tmp_path).stdout)
    place = report["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("model.py", 12)


def test_a_long_guard_gets_names_for_its_parts(client):
    part = "((h + 3)//4 + (w*h + 5)//7)"
    guard = f"({part}*{part} + w) % 11 + max({part}, w*w) % 13 != min({part}, 3*h) % 5 + 20"
    result = client.call(
        "check", contract={"symbols": {"h": "1..99", "w": "1..99"}, "guards": [guard]}
    )
    assert " (with a = " in result["violations"][0]["message"]
