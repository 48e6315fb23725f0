"""The man page and the completions list every command and flag that --help does."""

import re
import shutil
import subprocess

import pytest


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def flags(program):
    listed = output(program, "--help").split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listed.splitlines()]
    assert {"serve", "decide", "call"} <= set(commands)
    return {
        name: set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", output(program, name, "--help"), re.M))
        for name in commands
    }


def test_the_man_page(program, flags):
    page = output(program, "manual", "man")
    sections = {part.split()[0]: part for part in page.split(".SS shapeguard ")[1:]}
    assert sections.keys() == flags.keys()
    for name, section in sections.items():
        assert set(re.findall(r"\\fB(--[\w-]+)", section.replace("\\-", "-"))) == flags[name]


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_groff_has_no_complaint(program):
    page = output(program, "manual", "man")
    run = subprocess.run(["groff", "-man", "-ww", "-z"], input=page.encode(), capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")


def test_bash(program, flags):
    script = output(program, "manual", "bash")

    def complete(*words):
        call = 'COMP_WORDS=(shapeguard "$@"); COMP_CWORD=$#; _shapeguard; echo "${COMPREPLY[@]}"'
        return set(output("bash", "-c", script + call, "bash", *words).split())

    assert complete("") == {*flags, "--help", "--version"}
    assert complete("ser") == {"serve"}
    assert complete("serve", "file") == set()
    assert complete("check", "--format", "j") == {"json", "junit"}
    for name in flags:
        assert complete(name, "--") == flags[name]


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh(program, flags):
    script = output(program, "manual", "zsh")
    stand_ins = '_describe() { print -rl -- ${(P)2} }; _arguments() { print -rl -- "$@" }\n'

    def offered(*words):
        call = f'words=(shapeguard "$@"); CURRENT=$#words; () {{\n{script}}}'
        return output("zsh", "-fc", stand_ins + call, "zsh", *words)

    assert {line.split(":")[0] for line in offered("").splitlines()} == flags.keys()
    for name in flags:
        assert set(re.findall(r"^\*?(--[\w-]+)", offered(name, "--"), re.M)) == flags[name]
