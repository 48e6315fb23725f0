"""How `./dev` gets a missing package, on a PATH that has only stand-ins for the system's tools."""

import shutil
import subprocess

import pytest
from support.daemon import ROOT

BASH = shutil.which("bash")


@pytest.fixture
def need(tmp_path):
    def run(user_id, *tools):
        bodies = {
            "id": f"echo {user_id}",
            "sudo": 'echo -n "sudo " >>"$LOG"; exec "$@"',
            "apt-get": 'echo "apt-get $*" >>"$LOG"',
        }
        for name in "id", *tools:
            (tmp_path / name).write_text(f"#!{BASH}\n{bodies[name]}\n")
            (tmp_path / name).chmod(0o755)
        for name in "dirname", "env":
            (tmp_path / name).symlink_to(shutil.which(name))
        log = tmp_path / "log"
        log.touch()
        result = subprocess.run(
            [BASH, "-c", "source ./dev; need dirname cmake ninja-build"],
            cwd=ROOT,
            env={"PATH": str(tmp_path), "HOME": str(tmp_path), "LOG": str(log)},
            capture_output=True,
            text=True,
            check=False,
        )
        return result, log.read_text().splitlines()

    return run


@pytest.mark.parametrize(("user_id", "prefix"), [(0, ""), (1000, "sudo ")])
def test_only_what_is_missing_is_installed(need, user_id, prefix):
    result, commands = need(user_id, "apt-get", "sudo")
    assert result.returncode == 0, result.stderr
    assert commands == [
        f"{prefix}apt-get update -qq",
        f"{prefix}apt-get install -qq --no-install-recommends cmake ninja-build",
    ]


@pytest.mark.parametrize(
    ("tools", "advice"),
    [(["apt-get"], "have root run: apt-get install"), (["sudo"], "install what Debian calls:")],
)
def test_what_cannot_be_installed_is_named(need, tools, advice):
    result, commands = need(1000, *tools)
    assert (result.returncode, commands) == (2, [])
    assert f"{advice} cmake ninja-build" in result.stderr
