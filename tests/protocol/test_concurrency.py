"""Slow, rude and numerous clients cost the others nothing."""

import contextlib
import resource
import socket
import threading

import pytest
from support.daemon import eventually, line, notification, request
from support.questions import EASY, ENDLESS, FOR_EVER, for_z3, serves


def pending(daemon):
    return daemon.status()["requests"]["pending"]


def cancel(id):
    return notification("$/cancelRequest", {"id": id})


@pytest.fixture(autouse=True)
def _many_descriptors():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))


def test_quick_requests_overtake_a_slow_one(daemon, client):
    client.send(request("decide", FOR_EVER, "slow"))
    assert serves(client)
    assert serves(daemon.connect())


def test_slow_requests_do_not_keep_z3_from_others(start_daemon):
    daemon = start_daemon("--workers", 1)
    for _ in range(2):
        daemon.connect().send(request("decide", FOR_EVER))
    eventually(lambda: daemon.status()["workers"]["checks"] and pending(daemon) == 2)
    assert daemon.connect().call("decide", **for_z3())["reason"] == "varies"


@pytest.mark.parametrize("id", [0, "0", "é"])
def test_cancelling(daemon, client, id):
    client.send(request("decide", FOR_EVER, id), request("decide", FOR_EVER, "other"))
    daemon.connect().send(cancel("other"))
    client.send(cancel(404), cancel(id))
    reply = client.read()
    assert (reply["id"], reply["error"]["code"]) == (id, -32800)
    assert serves(client)
    assert client.exchange(cancel("other"))["id"] == "other"


def test_cancelling_a_request_that_waits_its_turn(client):
    env = client.call("env.open")["env"]
    client.send(
        request("decide", {**FOR_EVER, "env": env}, 1), request("env.push", {"env": env}, 2)
    )
    assert client.exchange(cancel(2))["error"]["data"]["kind"] == "cancelled"
    assert client.exchange(cancel(1))["id"] == 1
    assert client.call("env.push", env=env) == {"depth": 1}


def test_cancelling_within_a_batch_or_a_long_message(client):
    client.send([request("decide", FOR_EVER, 1), request("decide", EASY, 2)], cancel(1))
    first, second = client.read()
    assert (first["error"]["code"], second["result"]["verdict"]) == (-32800, "true")
    client.send(request("decide", {**FOR_EVER, "assume": "1" + " " * 2**20}, 3), cancel(3))
    assert client.read()["error"]["code"] == -32800


@pytest.mark.parametrize("half_closes_first", [False, True])
def test_work_for_a_vanished_client_is_dropped(start_daemon, half_closes_first):
    daemon = start_daemon()
    client = daemon.connect()
    client.send(*[request("decide", FOR_EVER, i) for i in range(40)], b'{"jsonrpc"')
    if half_closes_first:
        client.socket.shutdown(socket.SHUT_WR)
    eventually(lambda: pending(daemon) == 40)
    client.close()
    eventually(lambda: pending(daemon) == 0 and daemon.status()["connections"]["open"] == 1)


def test_a_client_that_half_closes_gets_every_reply(client):
    client.send(*[request("decide", {**ENDLESS, "timeout_ms": 20}, i) for i in range(40)])
    client.socket.shutdown(socket.SHUT_WR)
    assert sorted(reply["id"] for reply in iter(client.read, None)) == list(range(40))


def test_a_client_that_does_not_read_is_not_read_and_loses_nothing(start_daemon):
    daemon = start_daemon()
    client, asked = daemon.connect(), line(request("rpc.discover"))
    client.socket.settimeout(1)
    sent = 0
    with contextlib.suppress(TimeoutError):
        while sent < 10**6:
            client.socket.send(asked)
            sent += 1
    assert daemon.status()["requests"]["answered"] < 2000
    assert serves(daemon.connect())
    client.socket.settimeout(60)
    client.socket.shutdown(socket.SHUT_WR)
    assert sum(1 for _ in client.stream) == sent


def test_a_long_pipeline_leaves_room_for_others(daemon, client):
    other, done = daemon.connect(), threading.Event()

    def flood():
        while not done.is_set():
            client.send(line(notification("decide", EASY)) * 1000)

    sender = threading.Thread(target=flood)
    sender.start()
    try:
        assert all(serves(other) for _ in range(50))
    finally:
        done.set()
        sender.join()


def test_a_thousand_clients_get_their_own_answers(start_daemon):
    daemon = start_daemon("--timeout-ms", 60_000)
    clients = [daemon.connect() for _ in range(1100)]
    for i, each in enumerate(clients):
        each.send(request("decide", {"symbols": {"n": "0..2000"}, "expr": f"n == {i}"}))
    assert [each.read()["result"]["true_at"]["n"] for each in clients] == list(range(1100))


def test_a_request_keeps_its_deadline_when_every_thread_is_taken(start_daemon):
    daemon = start_daemon()
    for _ in range(9):
        daemon.connect().send(*[request("decide", FOR_EVER)] * 16)
    eventually(lambda: pending(daemon) == 144)
    client = daemon.connect()
    assert client.call("decide", **ENDLESS, timeout_ms=50)["reason"] == "timeout"
    client.send(request("decide", FOR_EVER), cancel(1))
    assert client.read()["error"]["code"] == -32800


def test_too_much_queued_work_is_refused(start_daemon):
    daemon = start_daemon()
    for _ in range(32):
        client = daemon.connect()
        env = client.call("env.open")["env"]
        client.send(*[request("decide", {**FOR_EVER, "env": env})] * 256)
    eventually(lambda: pending(daemon) == 8192)
    assert daemon.connect().error("decide", **FOR_EVER).kind == "busy"
