"""A budget of work gives the same replies on a busy machine, and replies name the limit met."""

import os
import signal
import threading

import pytest
from support.cases import load, scope_of
from support.daemon import RpcError
from support.questions import ENDLESS, for_z3

# Z3 counts its work on this one, and does not settle it.
IRRATIONAL = {"symbols": dict.fromkeys("ab", "1.."), "expr": "a*a != 2*b*b"}


def stutter(daemon, done):
    """Lets the daemon run for a small part of the time, as a loaded machine does."""
    while not done.wait(0.002):
        os.kill(daemon.process.pid, signal.SIGSTOP)
        done.wait(0.02)
        os.kill(daemon.process.pid, signal.SIGCONT)


def test_replies_do_not_depend_on_the_load_or_on_earlier_requests(start_daemon):
    questions = [
        {**scope_of(case), "expr": case["expr"], "effort": 2} for case in load("kernels.jsonl")
    ]
    questions += [IRRATIONAL, {**for_z3(), "timeout_ms": None}]
    idle = start_daemon().connect()
    expected = [idle.call("decide", **question) for question in questions]
    assert {reply.get("limit") for reply in expected} == {None, "effort"}

    busy, done = start_daemon(), threading.Event()
    load_thread = threading.Thread(target=stutter, args=(busy, done))
    load_thread.start()
    try:
        client = busy.connect()
        found = [client.call("decide", **question) for question in reversed(questions)]
    finally:
        done.set()
        load_thread.join()
    assert found[::-1] == expected


@pytest.mark.parametrize(
    ("budget", "limit"),
    [
        ({"effort": 5}, "effort"),
        ({"timeout_ms": 20}, "clock"),
        ({"effort": 600_000, "timeout_ms": 50}, "clock"),
    ],
)
def test_a_reply_names_the_limit_that_it_met(client, budget, limit):
    reply = client.call("decide", **ENDLESS, **budget)
    assert (reply["reason"], reply["limit"]) == ("timeout", limit)
    contract = {"symbols": ENDLESS["symbols"], "guards": [ENDLESS["expr"]]}
    reply = client.call("check", contract=contract, **budget)
    assert (reply["status"], reply["limit"]) == ("unproved", limit)


def test_the_default_budget_is_one_of_work(start_daemon):
    client = start_daemon().connect()
    assert client.call("decide", **IRRATIONAL)["limit"] == "effort"
    assert client.call("status")["effort"] == 250
    with pytest.raises(RpcError) as refused:
        client.call("decide", **IRRATIONAL, effort=-1)
    assert refused.value.code == -32602
