"""Whatever happens to Z3 costs an answer at most, and never makes one wrong."""

import os
import resource
import signal

import pytest
from support.daemon import eventually, process_state, request
from support.questions import EASY, ENDLESS, FOR_EVER, for_z3


def finds_the_point(client, salt=0):
    return client.call("decide", **for_z3(salt))["reason"] == "varies"


def has_ended(pid):
    return (process_state(pid) or "Z")[0] == "Z"


def thread_states(pid):
    threads = os.listdir(f"/proc/{pid}/task")
    return {(process_state(f"{pid}/task/{thread}") or "Z")[0] for thread in threads}


def busy_worker(daemon, params):
    client = daemon.connect()
    client.send(request("decide", params))
    eventually(lambda: daemon.status()["workers"]["checks"])
    return client, eventually(daemon.workers)[0]


def test_workers_start_on_demand_and_are_reused(start_daemon):
    daemon = start_daemon()
    client = daemon.connect()
    client.call("decide", **EASY)
    assert daemon.workers() == []
    assert all(finds_the_point(client, salt) for salt in range(3))
    counts = daemon.status()["workers"]
    assert counts["running"] == len(daemon.workers()) == 1
    assert counts["z3_version"].startswith(os.environ.get("EXPECTED_Z3", ""))


def test_their_number_is_limited(start_daemon):
    daemon = start_daemon("--workers", 2)
    client = daemon.connect()
    client.send(*[request("decide", for_z3(salt)) for salt in range(12)])
    for _ in range(12):
        assert client.read()["result"]["reason"] == "varies"
        assert daemon.status()["workers"]["running"] <= 2


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSEGV, signal.SIGSTOP])
def test_a_fault_during_a_check(start_daemon, fault):
    daemon = start_daemon("--workers", 1)
    client, worker = busy_worker(daemon, {**ENDLESS, "timeout_ms": 1500})
    os.kill(worker, fault)
    assert client.read()["result"]["verdict"] == "undecidable"
    assert finds_the_point(client)
    assert has_ended(worker)


@pytest.mark.parametrize(("fault", "state"), [(signal.SIGKILL, "Z"), (signal.SIGSTOP, "T")])
def test_a_fault_while_idle_costs_nothing(start_daemon, fault, state):
    daemon = start_daemon("--workers", 1)
    client = daemon.connect()
    assert finds_the_point(client, 1)
    [worker] = daemon.workers()
    os.kill(worker, fault)
    eventually(lambda: thread_states(worker) == {state})
    assert finds_the_point(client, 2)
    assert eventually(lambda: daemon.log("worker_failed"))[0]["level"] == "warning"


def test_a_worker_that_runs_out_of_memory(start_daemon):
    daemon = start_daemon("--workers", 1)
    client = daemon.connect()
    assert finds_the_point(client, 1)
    [worker] = daemon.workers()
    assert resource.prlimit(worker, resource.RLIMIT_CORE) == (0, 0)
    resource.prlimit(worker, resource.RLIMIT_AS, (0, 0))
    assert client.call("decide", **ENDLESS, timeout_ms=500)["verdict"] == "undecidable"
    assert any(finds_the_point(client, salt) for salt in (2, 3))


def test_a_worker_that_cannot_start(start_daemon):
    daemon = start_daemon()
    client = daemon.connect()
    client.call("status")
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    result = client.call("decide", **for_z3())
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
    assert (result["verdict"], result["reason"]) == ("undecidable", "worker_failed")
    assert finds_the_point(client)


def test_without_workers(start_daemon):
    daemon = start_daemon("--workers", 0)
    assert daemon.connect().call("decide", **ENDLESS)["verdict"] == "undecidable"
    assert daemon.status()["workers"]["started"] == 0


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_no_worker_outlives_the_daemon(start_daemon, ending):
    daemon = start_daemon()
    client, worker = busy_worker(daemon, FOR_EVER)
    os.kill(worker, signal.SIGSTOP)  # so that it cannot notice anything by itself
    daemon.process.send_signal(ending)
    client.close()
    daemon.process.wait()
    eventually(lambda: has_ended(worker))
