"""Remembered scopes and results."""

from support.daemon import GENEROUS_MS, request
from support.questions import EASY, ENDLESS


def test_repeats_are_answered_from_memory(start_daemon):
    client = start_daemon("--timeout-ms", GENEROUS_MS).connect()
    results = [client.call("decide", **EASY) for _ in range(4)]
    assert results == results[:1] * 4
    before = client.call("status")["memo"]
    assert before["result_hits"] >= 2
    for size in range(4):
        assert client.call("bounds", **{**EASY, "expr": f"n + {size}"})["min"] == size + 2
    assert client.call("status")["memo"]["scope_hits"] >= before["scope_hits"] + 3


def test_every_member_of_a_request_counts(client):
    base = {"symbols": {"n": "2..3"}, "expr": "n^2"}
    changes = [{}, {"dialect": "jax"}, {"assume": "n > 2"}, {"symbols": {"n": "2..4"}}]
    for _ in range(3):
        found = [client.call("bounds", **{**base, **change}) for change in changes]
        assert [(each["min"], each["max"]) for each in found] == [(0, 1), (4, 9), (1, 1), (0, 6)]
        assert client.call("guard_or_true", **base)["value"] is True
        assert client.call("guard_or_false", **base)["value"] is False


def test_a_question_leaves_no_trace_in_a_remembered_scope(client):
    scope = {"symbols": {"n": "1..2"}, "inputs": {"x": ["n"]}}
    for size in range(3):
        assert len(client.call("decide", **scope, expr=f"x.stride(0) > {size}")["true_at"]) == 2
    assert client.call("decide", **scope, expr="n == 2")["true_at"] == {"n": 2}


def test_a_time_out_is_not_remembered(start_daemon):
    client = start_daemon().connect()
    for _ in range(4):
        assert client.call("decide", **ENDLESS, timeout_ms=20)["reason"] == "timeout"
    assert client.call("status")["memo"]["result_hits"] == 0


def test_the_limit_holds(start_daemon):
    client = start_daemon("--memo-mib", 1, "--timeout-ms", GENEROUS_MS).connect()
    asked = [{"symbols": {"n": f"{i // 3}.."}, "expr": "n"} for i in range(6000)]
    replies = client.exchange([request("bounds", params) for params in asked])
    assert [reply["result"]["min"] for reply in replies] == [i // 3 for i in range(6000)]
    assert 2**19 < client.call("status")["memo"]["bytes"] <= 2**20


def test_it_can_be_turned_off(start_daemon):
    client = start_daemon("--memo-mib", 0, "--timeout-ms", GENEROUS_MS).connect()
    assert [client.call("decide", **EASY)["verdict"] for _ in range(3)] == ["true"] * 3
    assert client.call("status")["memo"]["count"] == 0
