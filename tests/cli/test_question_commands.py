"""decide, bounds, simplify and call, and what all commands share."""

import json
import os
import re
import shlex
import subprocess

import pytest
from support.daemon import GENEROUS_MS, PATIENCE
from support.questions import for_z3


@pytest.fixture
def run(program):
    def run_program(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.run([program, *words], timeout=PATIENCE, check=False, **options)

    return run_program


@pytest.fixture
def ask(run):
    return lambda command, *words, **options: run(
        command, f"--timeout-ms={GENEROUS_MS}", *words, **options
    )


@pytest.mark.parametrize(
    ("words", "status", "output"),
    [
        ("decide 'n//2 <= n' n=4..64", 0, "true\n"),
        ("decide '-n > 0' 'n=VR[2, int_oo]'", 1, "false\n"),
        ("decide 'n == 5' n=4..5", 3, "undecidable: varies\n  true at  n = 5\n  false at n = 4\n"),
        ("decide --assume 'a < b' 'a < c' a b c --assume='b < c'", 0, "true\n"),
        ("decide 'x.numel() % 6 == 0' n=1.. --input 'x=max(n, 2), 3, 2*n'", 0, "true\n"),
        ("decide --dialect jax -- '--n^2 == 9' n=3", 0, "true\n"),
        ("bounds 4*n+1 n=2..", 0, "9..inf\n  value % 4 == 1\n  min at n = 2\n"),
        ("simplify 'max(n, 0) + 0' n=2..", 0, "n\n"),
        ("simplify --dialect mlir --let 'j=4*i + 1' 'j floordiv 8' i=0..", 0, "i floordiv 2\n"),
        ("fits 'n + 127' n=0..1000 --bits 16", 0, "fits\n"),
        (
            "fits n*n/2 n=1.. --dialect c",
            1,
            "overflows\n  n*n is 2147488281 at n = 46341\n  it fits for n=1..46340\n",
        ),
        ("point n=1.. --assume 'n % 7 == 3' --assume 'n > 5'", 0, "n = 10\n"),
    ],
)
def test_answers(ask, words, status, output):
    done = ask(*shlex.split(words))
    assert (done.returncode, done.stdout, done.stderr) == (status, output, "")


def test_z3_works_without_a_daemon(ask):
    done = ask("call", "decide", "-", input=json.dumps(for_z3()))
    assert json.loads(done.stdout)["by"] == "z3"


def test_json_and_explanations(ask):
    words = ["decide", "n > 3", "n", "--assume", "n > 9", "--explain"]
    assert "  uses: n > 9\n" in ask(*words).stdout
    assert json.loads(ask(*words, "--format", "json").stdout)["verdict"] == "true"


def test_a_daemon_is_used_when_named(ask, daemon, client):
    env = client.call("env.open", symbols={"n": "1..9"})["env"]
    words = ["decide", "n < 10", "--env", env]
    assert ask(*words, "--socket", daemon.path).stdout == "true\n"
    assert ask(*words, env={**os.environ, "SHAPEGUARD_SOCKET": daemon.path}).stdout == "true\n"
    assert "no environment" in ask(*words).stderr


def test_a_missing_daemon_is_an_error(ask, tmp_path):
    done = ask("decide", "1", "--socket", "absent", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot reach a daemon on absent" in done.stderr


@pytest.mark.parametrize("before", ["", "é + ", "n + " * 100])
def test_a_caret_stands_under_the_error(ask, before):
    done = ask("decide", before + "n > * 2" + " + n" * 100, "n", "é")
    _, text, caret = done.stderr.splitlines()
    assert (done.returncode, text[caret.index("^")]) == (2, "*")
    assert len(text) < 140


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("decide 'btach > 0' batch", "'batch'"),
        ("decide 'n > 0'", "unknown symbol 'n'; declare it after the expression"),
        ("bounds 'x.numel()'", "unknown input 'x'; declare it, as in --input"),
        ("decide 'foo(1)'", "unknown function 'foo'\n"),
        ("decid 1", "`decide`"),
        ("decide 1 --asume 1", "`--assume`"),
        ("decide", "needs EXPR"),
        ("decide 1 --assume", "needs EXPR"),
        ("decide 1 --explain=yes", "takes no value"),
        ("decide 1 --format xml", "`text` or `json`"),
        ("decide 1 --timeout-ms soon", "`soon`"),
        ("decide 1 --env a --env b", "twice"),
        ("decide n n=4-64", "4..64"),
        ("decide n n=1 n=2", "twice"),
        ("call decide '{expr: 1}'", "column 2"),
        ("call decide [1]", "must be an object"),
        ("call status {} more", "`more`"),
        ("worker", "only shapeguard"),
    ],
)
def test_mistakes_are_named(run, words, named):
    done = run(*shlex.split(words))
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr


def test_text_cannot_drive_the_terminal(run):
    for words in ["decide", "1 \x1b[2J\x9b\u202e"], ["\x1b[2J"], ["decide", b"\xff"]:
        assert all(text.isprintable() for text in run(*words).stderr.split("\n"))


def test_output_that_cannot_be_written_is_an_error(ask):
    with open("/dev/full", "w") as full:
        assert ask("decide", "1", stdout=full).returncode == 2


def test_every_command_has_help_with_an_example(run):
    commands = re.findall(r"^  (\w+)  +[A-Z]", run("--help").stdout, re.MULTILINE)
    assert {"serve", "decide", "call", "check"} <= set(commands)
    for command in commands:
        done = run(command, "--help")
        assert done.returncode == 0
        assert f"shapeguard {command}" in done.stdout.partition("Examples:")[2]


@pytest.mark.parametrize("command", ["decide", "bounds", "simplify", "call"])
def test_the_examples_in_the_help_work(run, ask, command):
    for example in run("help", command).stdout.partition("Examples:\n")[2].splitlines():
        assert ask(*shlex.split(example)[1:]).returncode == 0


def test_the_version(run, daemon):
    assert run("--version").stdout == f"shapeguard {daemon.status()['version']}\n"


def test_a_division_by_zero_is_noted(ask):
    done = ask("decide", "a//b <= a", "a=0..", "b=0..")
    assert (done.returncode, done.stdout) == (0, "true\n")
    assert "b = 0" in done.stderr
