"""Threads, forks, restarts, and daemons that are missing or misbehave."""

import concurrent.futures
import contextlib
import contextvars
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading

import pytest
from support.daemon import GENEROUS_MS, ROOT, eventually, process_state

import shapeguard
from shapeguard import Verdict


def has_ended(pid):
    return (process_state(pid) or ["Z"])[0] == "Z"


def test_the_socket_in_the_environment_is_used(daemon, monkeypatch):
    monkeypatch.setenv("SHAPEGUARD_SOCKET", daemon.path)
    with shapeguard.Client() as client, client.environment(symbols={"n": (1, 2)}) as env:
        assert client.daemon_pid is None
        assert daemon.connect().call("bounds", env=env.id, expr="n")["max"] == 2


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_a_private_daemon_ends_with_the_process_even_if_a_child_lives_on(ending):
    script = f"""
import os, sys, shapeguard
shapeguard.status()
print(shapeguard.default_client.daemon_pid, flush=True)
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
{ending}
"""
    source = ROOT / "clients" / "python" / "src"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-B", "-c", script], cwd=source, **pipes) as process:
        pid = int(process.stdout.readline())
        process.wait()
        assert eventually(lambda: has_ended(pid))


def test_threads_get_their_own_answers():
    with shapeguard.Client() as client, concurrent.futures.ThreadPoolExecutor(8) as pool:
        env = client.environment(symbols={"n": (0, 10_000)})

        def ask(i):
            if i % 2:
                return int(client.simplify(f"{i} + 0", timeout_ms=GENEROUS_MS))
            with env.assuming(f"n == {i}"):
                return env.bounds("n", timeout_ms=GENEROUS_MS).max

        assert list(pool.map(ask, range(600))) == list(range(600))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("shared", [False, True], ids=["private daemon", "shared daemon"])
def test_a_forked_child_has_its_own_connection_and_environments(daemon, shared):
    with shapeguard.Client(daemon.path if shared else None) as client:
        env = client.environment(symbols={"n": (4, 64)}, assume="n <= 32")
        child = os.fork()
        if child == 0:
            try:
                inherited = env.bounds("n").max
                env.assume("n <= 8")
                right = (inherited, env.bounds("n").max) == (32, 8)
                env.close()
                client.close()
                os._exit(0 if right else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        assert env.bounds("n").max == 32


def test_an_environment_comes_back_whole_after_a_crash():
    with shapeguard.Client() as client:
        symbols = {"n": {"min": 4, "max": 64, "hint": 12}}
        env = client.environment(symbols=symbols)
        symbols["n"]["max"] = 5
        env.assume("n % 4 == 0")
        with env.assuming("n >= 8"):
            env.guard_or_true("n <= 40", use_hints=True)
        env.push()
        env.assume("n <= 30")
        before = env.contract()
        os.kill(client.daemon_pid, signal.SIGKILL)
        assert env.contract() == before
        os.kill(client.daemon_pid, signal.SIGKILL)
        assert env.decide_all(["n <= 28"])[0].verdict is Verdict.TRUE
        env.pop()
        assert env.bounds("n").max == 64


def test_a_shared_daemon_may_restart(start_daemon, tmp_path):
    path = tmp_path / "s"
    first = start_daemon(path=path)
    with shapeguard.Client(path) as client, client.environment(symbols={"n": (4, 64)}) as env:
        first.process.terminate()
        first.process.wait()
        start_daemon(path=path)
        assert env.decide("n >= 4").verdict is Verdict.TRUE


def test_a_missing_daemon_or_program_is_named(tmp_path):
    for client in (
        shapeguard.Client(tmp_path / "gone"),
        shapeguard.Client(program=tmp_path / "gone"),
    ):
        with pytest.raises(shapeguard.UnavailableError, match="gone"):
            client.status()
    with pytest.raises(shapeguard.UnavailableError, match="ended without answering"):
        shapeguard.Client(program="false").status()


@pytest.mark.parametrize(("reply", "cause"), [(b"HTTP/1.1 400\n", "no reply"), (b"", "not answer")])
def test_another_server_on_the_socket_is_an_error(tmp_path, reply, cause):
    def serve():
        link, _ = listener.accept()
        with link:
            link.sendall(reply)
            while link.recv(1000):
                pass

    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=serve, daemon=True).start()
        with (
            shapeguard.Client(tmp_path / "s", patience=0.5) as client,
            pytest.raises(shapeguard.UnavailableError, match=cause),
        ):
            client.status()


def test_a_message_that_is_too_large_costs_only_itself():
    with shapeguard.Client() as client:
        with pytest.raises(shapeguard.LimitError):
            client.decide("1" + " " * (80 << 20))
        assert client.decide("1 < 2").verdict is Verdict.TRUE


def test_a_pickled_client_finds_the_same_daemon(daemon):
    with shapeguard.Client(daemon.path) as client:
        client.cache("shared").add({"symbols": {"n": (1, 8)}, "inputs": {"x": ["n"]}, "guards": []})
        with pickle.loads(pickle.dumps(client)) as twin:
            assert len(twin.cache("shared").dump()) == 1
    assert pickle.loads(pickle.dumps(shapeguard.default_client)) is shapeguard.default_client


def is_open(env, question="n % 3 == 0"):
    return env.decide(question, timeout_ms=GENEROUS_MS).verdict is Verdict.UNDECIDABLE


def test_no_thread_sees_another_threads_block():
    with shapeguard.Client() as client, concurrent.futures.ThreadPoolExecutor(1) as pool:
        env = client.environment(symbols={"n": (1, 99, 6)})
        with env.assuming("n % 3 == 0"):
            assert not is_open(env)
            assert pool.submit(is_open, env).result(10)
            assert pool.submit(contextvars.copy_context().run, is_open, env).result(10)
            env.assume("n <= 30")
            assert client.bounds("n", env=env.id).max == 30
            assert pool.submit(env.bounds, "n").result(10).max == 99
            inherited = contextvars.copy_context()
        assert inherited.run(is_open, env)
        assert env.bounds("n").max == 99
        assert client.status()["environments"]["count"] == 1


def test_a_block_keeps_its_dialect_and_passes_its_guards_on():
    with shapeguard.Client() as client, client.environment(symbols={"n": (0, 99, 6)}) as env:
        with env.assuming("n ^ 2 == 4"):
            assert env.bounds("n^2", dialect="jax").max == 36
        with env.assuming("m >= n", symbols={"m": (0, 99, 8)}), env.assuming("n >= 2"):
            assert env.guard_or_false("n <= 40", use_hints=True)
            assert env.guard_or_false("m <= 50", use_hints=True)
            assert env.contract()["guards"] == ["n <= 40", "m <= 50"]
        assert env.contract()["guards"] == ["n <= 40"]


@pytest.mark.parametrize("leave", ["block", "pop"])
def test_an_assumption_ends_during_an_outage(start_daemon, tmp_path, leave):
    first = start_daemon(path=tmp_path / "s")
    with shapeguard.Client(tmp_path / "s", patience=0.3) as client:
        env = client.environment(symbols={"n": (1, 99)})
        with contextlib.ExitStack() as stack:
            if leave == "block":
                stack.enter_context(env.assuming("n % 3 == 0"))
            else:
                env.push()
                stack.callback(env.pop)
            env.assume("n % 6 == 0")
            first.process.send_signal(signal.SIGSTOP)
        first.process.send_signal(signal.SIGCONT)
        assert is_open(env)


def test_an_interrupted_change_is_not_made():
    def interrupt(*_):
        os.kill(client.daemon_pid, signal.SIGCONT)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    with shapeguard.Client() as client, client.environment(symbols={"n": (1, 99)}) as env:
        client.cache("kept").add({"symbols": {"n": (1, 8)}, "inputs": {"x": ["n"]}})
        os.kill(client.daemon_pid, signal.SIGSTOP)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            env.assume("n % 3 == 0")
        signal.signal(signal.SIGALRM, before)
        assert is_open(env)
        assert len(client.cache("kept").dump()) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_has_only_the_blocks_of_the_thread_that_forked():
    def fork():
        with env.assuming("n % 5 == 0"):
            if not (child := os.fork()):
                os._exit(not (is_open(env) and not is_open(env, "n % 5 == 0")))
        return os.waitpid(child, 0)[1]

    with shapeguard.Client() as client, concurrent.futures.ThreadPoolExecutor(1) as pool:
        env = client.environment(symbols={"n": (1, 99)})
        with env.assuming("n % 3 == 0"):
            assert pool.submit(fork).result(10) == 0


@pytest.mark.parametrize("refused", [" " * (33 << 20), "\0", "\ud800"], ids=["long", "NUL", "half"])
def test_a_refused_message_touches_no_other_thread(refused):
    def add(_):
        return client.cache("k").add({"symbols": {"n": (1, 8)}, "inputs": {"x": ["n"]}})

    with shapeguard.Client() as client, concurrent.futures.ThreadPoolExecutor(2) as pool:
        entries = pool.map(add, range(600))
        for _ in range(3):
            with pytest.raises((shapeguard.LimitError, shapeguard.InvalidRequestError)):
                client.decide("1" + refused)
        assert sorted(entries) == list(range(600))
        assert client.cache("k").describe()["size"] == 600
