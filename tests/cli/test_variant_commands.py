"""`shapeguard guard`, `reuse`, `coverage` and `diff`, and the commands in the docs."""

import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest
from support.contracts import simple
from support.daemon import PATIENCE, ROOT, eventually
from support.emitted import python_functions

EXAMPLES = ROOT / "docs" / "examples"
ARCHIVES = ROOT / "tests" / "fixtures" / "archives" / "2.14"
CI_PAGE = (ROOT / "docs" / "ci.md").read_text()
PAGES = [(ROOT / "README.md", ROOT), *((page, EXAMPLES) for page in (ROOT / "docs").glob("*.md"))]
STEPS = [
    pytest.param(step, folder, id=step.split()[1])
    for page, folder in sorted(PAGES)
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.S)
    for step in re.split(r"^\$ ", block, flags=re.M)[1:]
    if "error.txt" not in step
]


@pytest.fixture
def shell(program):
    def run(command, cwd=EXAMPLES, **variables):
        path = os.path.dirname(program) + os.pathsep + os.environ["PATH"]
        env = {**os.environ, "PATH": path, **variables}
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(["bash", "-c", command], cwd=cwd, env=env, **options)

    return run


@pytest.mark.parametrize(("step", "folder"), STEPS)
def test_the_commands_in_the_docs_print_what_is_shown(shell, tmp_path, step, folder):
    shutil.copytree(EXAMPLES, tmp_path / EXAMPLES.relative_to(ROOT))
    command, _, shown = step.partition("\n")
    assert shell(command, cwd=tmp_path / folder.relative_to(ROOT)).stdout == shown


@pytest.mark.parametrize(("archive", "passes"), [("plain", True), ("narrowed", False)])
@pytest.mark.parametrize("job", re.findall(r"```yaml\n(.*?)```", CI_PAGE, re.S), ids=range(4))
def test_the_jobs_in_the_docs(shell, tmp_path, job, archive, passes):
    for folder in "exports", "released":
        (tmp_path / folder).mkdir()
    shutil.copy(ARCHIVES / f"{archive}.pt2", tmp_path / "exports" / "model.pt2")
    shutil.copy(ARCHIVES / "plain.pt2", tmp_path / "released" / "model.pt2")
    shutil.copy(EXAMPLES / "unet.onnx", tmp_path / "exports")
    models = [
        {"path": "exports/model.pt2", "dims": {"x.0": [4, 16]}},
        {"path": "exports/unet.onnx", "dims": {"height": 64, "width": 32}},
    ]
    (tmp_path / "shapeguard.json").write_text(json.dumps({"models": models}))
    variables = dict(re.findall(r"(SHAPEGUARD_\w+): (\S+)", job))
    commands = re.findall(r"^ +- (?:run: )?((?:shapeguard|kill) .*)", job, re.M)
    runs = {command.split()[1]: shell(command, tmp_path, **variables) for command in commands}
    for name, run in runs.items():
        assert run.returncode == (name in ("check", "diff") and not passes), run.stderr
    if variables:
        eventually(lambda: not (tmp_path / variables["SHAPEGUARD_SOCKET"]).exists())
        assert "ready" in (tmp_path / "shapeguard.log").read_text()
    if "shapes.sarif" in job:
        report = json.loads((tmp_path / "shapes.sarif").read_text())
        assert (report["runs"][0]["results"] == []) == passes
    if "shapes.xml" in job:
        assert (ET.parse(tmp_path / "shapes.xml").getroot().get("failures") == "0") == passes


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("reuse short.json medium.json --input ids=8,129", 0, "reuse: medium.json"),
        ("reuse short.json --input ids=_,5", 1, "ids.shape[0] may be 0"),
        ("reuse short.json --input ids=", 1, "ids has rank 0"),
        ("reuse short.json medium.json --dim ids.1=130..140", 0, "reuse: medium.json"),
        ("reuse short.json medium.json --request medium.json", 0, "reuse: medium.json"),
        ("reuse long.json --request long.json", 1, "ids.shape[1] may be 577"),
        ("reuse short.json --input ids=1,1 --format json", 0, '"entry": 0'),
        ("reuse short.json", 2, "--input"),
        ("reuse short.json --input ids", 2, "x=4..16,3"),
        ("reuse short.json --input ids=1,many", 2, "many"),
        ("reuse short.json --input ids=1,", 2, "range"),
        ("reuse short.json --input ids=1 --input ids=2", 2, "twice"),
        ("coverage short.json medium.json --dim ids.1=1..512", 0, "covered"),
        ("coverage short.json medium.json --dim ids.1=1..", 1, "uncovered: batch=1..8 seq=513..\n"),
        ("coverage short.json medium.json --dim ids.1=1..9", 0, "never chosen: medium.json"),
        ("coverage long.json --dim ids.1=512..4096", 1, "there may be other gaps"),
        ("diff short.json short.json", 0, "compatible"),
        ("diff long.json medium.json --format json", 1, '"lost": {"ids": [1, 576]}'),
        ("guard long.json", 0, "dropped (seq + 63)//64 != 1: the ranges imply it"),
        ("guard long.json --accepts 'a b'", 2, "cannot name a function"),
        ("guard long.json --format rust", 2, "python"),
    ],
)
def test_statuses_and_words(shell, command, status, words):
    run = shell(f"shapeguard {command}")
    assert (run.returncode, words in run.stdout + run.stderr) == (status, True), run


def test_files_are_named_in_errors_and_doubts(shell, tmp_path):
    files = {
        "good": simple(n=(1, 9)),
        "unread": {**simple(n=(1, 9)), "unread": ["f(n)"]},
        "newer": {**simple(n=(1, 9)), "version": 2},
        "square": simple((), {"x": ["n*n"]}, n=(1, 9)),
    }
    for name, contract in files.items():
        (tmp_path / name).write_text(json.dumps(contract))
    for command, status, words in [
        ("diff good unread", 3, "unproved"),
        ("coverage unread --input x=1..9", 3, "unproved"),
        ("guard good newer", 2, "newer: the contract has version 2"),
        ("reuse good --request newer", 2, "newer: the contract has version 2"),
        ("diff good square", 2, "square: the symbol 'n' cannot be read"),
    ]:
        run = shell(f"shapeguard {command}", tmp_path)
        assert (run.returncode, words in run.stdout + run.stderr) == (status, True), run


def test_archives_are_taken_directly(shell, tmp_path):
    run = shell(
        f"shapeguard guard narrowed.pt2 plain.pt2 --dispatch pick -o {tmp_path}/g.py", ARCHIVES
    )
    assert (run.returncode, run.stdout) == (0, "")
    pick = python_functions((tmp_path / "g.py").read_text())["pick"]
    assert [pick({"x": (rows, 2)}) for rows in (8, 20, 21)] == [0, 1, -1]
    assert (
        shell("shapeguard reuse narrowed.pt2 plain.pt2 --request plain.pt2", ARCHIVES).stdout
        == "reuse: plain.pt2\n"
    )
    assert shell("shapeguard coverage narrowed.pt2 --dim x.0=4..12", ARCHIVES).returncode == 1
