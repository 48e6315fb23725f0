"""`shapeguard check`: exit statuses and the four reports."""

import json
import os
import pty
import subprocess
import xml.etree.ElementTree as ET

import pytest
from support.contracts import simple
from support.reports import HOSTILE, write_files


@pytest.fixture
def check(program, tmp_path):
    write_files(tmp_path)

    def run(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run([program, "check", *words], cwd=tmp_path, text=True, **options)

    return run


@pytest.mark.parametrize("format", ["text", "json", "sarif", "junit"])
@pytest.mark.parametrize(
    ("names", "status"),
    [
        ("ok", 0),
        ("violated", 1),
        ("broken", 2),
        ("missing", 2),
        ("unproved", 3),
        ("ok unproved ok", 3),
        ("unproved violated ok", 1),
        ("violated missing unproved", 2),
    ],
)
def test_exit_statuses(check, names, status, format):
    assert (
        check(*(f"{name}.json" for name in names.split()), "--format", format).returncode == status
    )


def test_json_is_the_result_of_the_method(check, client, daemon, tmp_path):
    wanted = client.call("check", contract=json.loads((tmp_path / "violated.json").read_text()))
    for flags in [], ["--socket", daemon.path]:
        assert json.loads(check("violated.json", "--format=json", *flags).stdout) == wanted
    report = json.loads(check("violated.json", "broken.json", "--format=json").stdout)
    assert report["status"] == "error"
    assert report["files"][0] == {"file": "violated.json", **wanted}
    assert "broken.json" in report["files"][1]["error"]
    assert "column 4" in report["files"][1]["error"]


def test_text_goes_on_after_a_bad_file(check):
    run = check("broken.json", "ok.json", "unproved.json", "violated.json")
    assert "broken.json" in run.stderr
    assert "ok.json: ok (1 of 1 guard proved)\nunproved.json: unproved" in run.stdout
    assert "  unread: f(n)\n" in run.stdout
    assert run.stdout.endswith("4 files: 1 ok, 1 violated, 1 could not be checked, 1 unproved\n")
    assert "\x1b" not in run.stdout + run.stderr
    assert "checking" not in run.stderr


def test_intended_ranges(check):
    assert check("ok.json", "--dim", "x.0=4..8").returncode == 0
    for flags in ["--dim", "x.0=4..65"], ["--minShapes=x:4", "--optShapes=x:8", "--maxShapes=x:65"]:
        [violation] = json.loads(check("ok.json", *flags, "--format=json").stdout)["violations"]
        assert violation["shapes"] == {"x": [65]}


def test_standard_input(check):
    run = check("-", "--format=sarif", input=json.dumps(simple(["n > 2"], n=(2, 9))))
    assert (run.returncode, json.loads(run.stdout)["runs"][0]["results"][0]["ruleId"]) == (
        1,
        "range",
    )


@pytest.mark.parametrize("no_color", [False, True])
def test_colour_and_progress_on_a_terminal(check, no_color):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "1" if no_color else ""}
    check("ok.json", "violated.json", stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    while b"2 files" not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    assert b"checking 2 of 2\r" in shown
    assert (b"\x1b[" in shown) == (not no_color)


def test_junit(check):
    names = ["ok.json", "violated.json", "unproved.json", "broken.json"]
    [suite] = ET.fromstring(check(*names, "--format=junit").stdout)
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert [case.get("name") for case in suite] == names
    assert [(case[0].tag, case[0].get("type")) for case in suite] == [
        ("system-out", None),
        ("failure", "range"),
        ("error", "unproved"),
        ("error", "input"),
    ]
    assert "fix: declare n <= 31" in suite[1][0].text
    [suite] = ET.fromstring(check("ok.json", "ok.json", "--format=junit").stdout)
    assert len({case.get("name") for case in suite}) == 2


def test_sarif(check, tmp_path):
    [run] = json.loads(
        check("violated.json", "unproved.json", "missing.json", "--format=sarif").stdout
    )["runs"]
    violation, unproved, unreadable = run["results"]
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [
        ("range", "error"),
        ("unproved", "warning"),
        ("unreadable", "error"),
    ]
    assert run["tool"]["driver"]["rules"][unproved["ruleIndex"]]["id"] == "unproved"
    place = violation["locations"][0]["physicalLocation"]
    lines = (tmp_path / place["artifactLocation"]["uri"]).read_text().splitlines()
    region = place["region"]
    marked = lines[region["startLine"] - 1][region["startColumn"] - 1 : region["endColumn"] - 1]
    assert marked.strip('"') == "n*n <= 1000"
    assert all(
        r["fullDescription"]["text"] and r["help"]["text"] for r in run["tool"]["driver"]["rules"]
    )
    assert violation["properties"]["shapes"] == {"x": [32]}
    assert run["invocations"][0]["executionSuccessful"]  # or GitHub drops the whole upload
    assert "missing.json" in unreadable["message"]["text"]


def test_text_from_files_stays_text(check):
    text = check(HOSTILE).stdout
    assert "\x1b" not in text
    assert not any(line.startswith("::") for line in text.splitlines())
    [[case]] = ET.fromstring(check(HOSTILE, "--format=junit").stdout)
    assert [child.tag for child in case.iter()] == ["testcase", "failure"]
    assert "]]><b a=\"'>&" in case[0].text
    results = json.loads(check(HOSTILE, "--format=sarif").stdout)["runs"][0]["results"]
    assert "](" not in results[0]["message"]["text"]
    uri = results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "a%20%3C%26%22%3E%1B%23%C3%A9.json"


def test_a_report_in_a_file(check, tmp_path):
    run = check("violated.json", "--format=junit", "--output", "report.xml")
    assert run.stdout == check("violated.json").stdout
    assert (tmp_path / "report.xml").read_text() == check("violated.json", "--format=junit").stdout
    for path in "no/such/folder", "/dev/full":
        run = check("ok.json", "--output", path)
        assert (run.returncode, f"cannot write {path}" in run.stderr) == (2, True)
