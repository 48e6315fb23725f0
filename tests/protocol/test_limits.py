"""What is within a limit works, and what is beyond it is refused while the daemon carries on."""

import json
import resource

import pytest
from support.daemon import eventually, line, request
from support.questions import EASY, serves

MIB = 2**20


def test_a_message_of_sixteen_mib(client):
    assert client.call("decide", **{**EASY, "expr": "n > 1" + " " * 16 * MIB})["verdict"] == "true"


def test_a_longer_line_is_skipped(client):
    client.send(b"[", *[b"1," * MIB] * 20, b"1]\n")
    assert client.read()["error"]["data"]["kind"] == "limit"
    assert serves(client)


def test_a_longer_body_is_refused_at_once_and_skipped(client):
    def read():
        length = int(client.stream.readline().split()[1])
        return json.loads(client.stream.read(length + 2))

    client.send(b"Content-Length: %d\r\n\r\n" % (33 * MIB))
    assert read()["error"]["data"]["kind"] == "limit"
    body = line(request("status"))
    client.send(b"x" * 33 * MIB, b"Content-Length: %d\r\n\r\n" % len(body), body)
    assert "result" in read()


@pytest.mark.parametrize(
    "text",
    [b"[" * 1001 + b"]" * 1001, b"[" + b"1," * 100_000 + b"1]", b'{"a":[' + b"0," * 4 * MIB],
    ids=["nesting", "batch", "values"],
)
def test_json_beyond_the_limits(client, text):
    assert client.exchange(text + b"\n")["error"]["data"]["kind"] == "limit"
    assert serves(client)


@pytest.mark.parametrize("around", ["({})", "-{}", "abs({})", "(0 + {})"])
def test_nesting(client, around):
    before, after = around.split("{}")
    params = {"symbols": {"n": "2..3"}}
    assert client.call("bounds", **params, expr=before * 1000 + "n" + after * 1000)["max"] == 3
    assert (
        client.error("bounds", **params, expr=before * 10**5 + "n" + after * 10**5).kind == "limit"
    )


def test_a_hundred_thousand_symbols_and_assumptions(client):
    symbols = {f"s{i}": {"min": 0} for i in range(100_000)}
    assume = [f"s{i} <= {i}" for i in range(100_000)]
    result = client.call(
        "decide", symbols=symbols, assume=assume, expr="s77 < 78", timeout_ms=60_000
    )
    assert result["verdict"] == "true"


def test_wide_integers(client):
    assert client.error("decide", symbols={"n": {"max": "9" * 30_000}}, expr="n").kind == "limit"
    reply = client.exchange(request("decide", {**EASY, "expr": "2**2**40 > n", "timeout_ms": 200}))
    assert reply.get("result", {}).get("verdict") == "undecidable" or reply["error"]["code"] == 1004


def test_environments(start_daemon):
    client = start_daemon("--timeout-ms", 60_000).connect()
    *opened, refused = client.exchange([request("env.open")] * 10_001)
    assert len({reply["result"]["env"] for reply in opened}) == 10_000
    assert refused["error"]["data"]["kind"] == "limit"
    client.call("env.close", **opened[0]["result"])
    assert "env" in client.call("env.open")


def test_connections_leave_descriptors_for_the_workers(start_daemon):
    daemon = start_daemon(
        "--workers", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    )
    clients = [daemon.connect() for _ in range(30)]
    assert all(map(serves, clients))
    for _ in range(50):
        assert daemon.connect().read()["error"]["data"]["kind"] == "busy"
    clients.pop().close()
    eventually(lambda: clients[0].call("status")["connections"]["open"] == 29)
    assert serves(daemon.connect())
