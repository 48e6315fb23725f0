"""The log and the counters."""

import os

from support.daemon import GENEROUS_MS, eventually, request
from support.questions import EASY, ENDLESS, for_z3


def test_the_default_budget(start_daemon):
    assert start_daemon().status()["effort"] == 250
    client = start_daemon("--timeout-ms", 1).connect()
    assert client.call("decide", **ENDLESS)["reason"] == "timeout"
    assert client.call("decide", **for_z3())["reason"] == "varies"


def test_counters_and_latencies_by_stage(start_daemon):
    client = start_daemon("--timeout-ms", GENEROUS_MS).connect()
    stage = client.call("decide", **EASY)["by"]
    client.call("decide", **for_z3())
    client.error("decide", expr="(")
    client.exchange(b"?\n")
    status = client.call("status")
    assert {"answered": 3, "errors": 1, "malformed": 1}.items() <= status["requests"].items()
    assert {name: each["count"] for name, each in status["stages"].items()} == {
        stage: 1,
        "z3": 1,
        "error": 1,
    }
    assert 0 < status["stages"]["z3"]["p50_us"] == status["stages"]["z3"]["max_us"]


def test_a_slow_question_can_be_replayed_after_its_environment_has_gone(start_daemon):
    daemon = start_daemon("--slow-ms", 0)
    client, question = daemon.connect(), for_z3()
    env = client.call("env.open", symbols=question.pop("symbols"))["env"]
    client.call("decide", env=env, **question)
    client.call("env.close", env=env)
    entry = eventually(lambda: [e for e in daemon.log("slow") if e["method"] == "decide"])[0]
    assert (entry["level"], entry["by"]) == ("warning", "z3")
    assert client.exchange(entry["request"])["result"]["reason"] == "varies"


def test_text_stays_text_in_the_log(start_daemon):
    daemon = start_daemon("--log-level", "debug", "--slow-ms", GENEROUS_MS)
    rude = '\n{"event": "forged"}\x1b[2J\x9b\u2028\u202e'
    daemon.connect().error("decide", expr=rude)
    assert eventually(lambda: daemon.log("request"))[0]["request"]["params"]["expr"] == rude
    assert all(text.isprintable() for text in daemon.log_path.read_text().split("\n"))


def test_levels(start_daemon):
    daemon = start_daemon("--log-level", "error", "--slow-ms", 0)
    daemon.connect().call("decide", **EASY)
    daemon.process.terminate()
    assert (daemon.process.wait(), daemon.log_path.read_text()) == (0, "")


def test_a_log_that_nobody_reads_holds_up_nothing(start_daemon):
    reading, writing = os.pipe()
    with open(reading, "rb"), open(writing, "wb") as pipe:
        daemon = start_daemon("--log-level", "debug", stderr=pipe)
        client = daemon.connect()
        for _ in range(200):
            assert "result" in client.exchange(request("decide", {"expr": "1" + " " * 50_000}))
        assert daemon.status()["log_lines_lost"] > 0
        daemon.process.terminate()
        assert daemon.process.wait() == 0
