"""Clients that others wrote. `./dev test --clients` installs them."""

import json
import pathlib
import subprocess

from support.daemon import PATIENCE, line, request


def output_of(*command, text=b""):
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, timeout=PATIENCE, check=True
    ).stdout


def node(script, daemon):
    return json.loads(output_of("node", pathlib.Path(__file__).with_name(script), daemon.path))


def test_vscode_jsonrpc(daemon):
    assert node("vscode.js", daemon) == {
        "sizes": [3, 5, 8],
        "version": daemon.status()["version"],
        "unknown": {"code": 1002, "kind": "unknown_symbol"},
        "cancelled": {"code": -32800, "kind": "cancelled"},
    }


def test_jayson(daemon):
    assert node("jayson.js", daemon) == ["true", "false", "syntax", "not_found"]


def test_socat(daemon):
    asked = [request("bounds", {"symbols": {"n": "1..9"}, "expr": f"n*{i}"}, i) for i in (2, 3)]
    text = b"".join(map(line, asked)).rstrip()
    replies = output_of("socat", "-t", str(PATIENCE), "-", f"UNIX-CONNECT:{daemon.path}", text=text)
    found = {reply["id"]: reply["result"]["max"] for reply in map(json.loads, replies.splitlines())}
    assert found == {2: 18, 3: 27}
