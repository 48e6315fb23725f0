"""`serve --verify` on the recorded questions: a sample, or with --all-recorded every one."""

import gzip
import json

from support.daemon import ROOT


def test_z3_agrees_with_the_cheap_stages(start_daemon, request):
    with gzip.open(ROOT / "tests" / "cases" / "recorded.jsonl.gz") as lines:
        cases = [case for case in map(json.loads, lines) if case["expect"] in ("true", "false")]
    cases = cases if request.config.getoption("--all-recorded") else cases[::60]
    daemon = start_daemon("--verify", "--log-level", "error")
    client = daemon.connect()
    for case in cases:
        params = {key: case[key] for key in ("symbols", "assume", "expr")}
        assert client.call("decide", **params)["verdict"] in (case["expect"], "undecidable")
    counts = daemon.status()["verify"]
    print(len(cases), "questions:", counts)
    assert counts["disputed"] == 0
    assert counts["confirmed"] > len(cases) / 4
