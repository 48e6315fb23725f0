"""Each of the daemon's own allocations fails in turn. It may refuse, but never crash or mislead."""

import itertools
import json
import os
import pathlib
import subprocess

import pytest
from support.daemon import PATIENCE, line, request
from support.questions import EASY, for_z3

ASKED = [
    request("decide", EASY, "true"),
    [request("decide", for_z3(), "undecidable"), request("decide", {"expr": "0"}, "false")],
    request("decide", {"expr": "1" + " " * 300_000}, "true"),
]


def test_the_daemon(program):
    failing = pathlib.Path(program).parent / "tests" / "shapeguard_failing"
    if not failing.exists():
        pytest.skip(f"{failing} has not been built")
    for number in itertools.count(1):
        done = subprocess.run(
            [failing, "serve", "--stdio", "--timeout-ms", "20000", "--slow-ms", "0"],
            input=b"".join(map(line, ASKED)),
            env={**os.environ, "FAIL_ALLOCATION": str(number)},
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode in (0, 2), (number, done.stderr.decode())
        lines = map(json.loads, done.stdout.splitlines())
        replies = [one for each in lines for one in (each if isinstance(each, list) else [each])]
        for reply in replies:
            if "result" in reply:
                assert reply["result"]["verdict"] in (reply["id"], "undecidable")
            else:
                assert reply["error"]["code"] in (-32603, 1006)
        if b"failing an allocation" not in done.stderr:
            break
    assert number > 20
    assert sum("result" in reply for reply in replies) == 4
