"""Starting and ending, the socket's file, and standard input and output."""

import json
import os
import pathlib
import signal
import socket
import stat
import subprocess
import tempfile

import pytest
from support.daemon import PATIENCE, Client, eventually, line, process_state, request
from support.questions import EASY, ENDLESS, FOR_EVER, for_z3, serves


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory(prefix="sg") as folder:  # short enough for a socket
        yield pathlib.Path(folder, "socket")


def serve(program, *flags, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [program, "serve", *map(str, flags)]
    return subprocess.run(command, timeout=PATIENCE, check=False, **options)


def refusal(program, *flags):
    done = serve(program, *flags)
    assert done.returncode == 2
    return done.stderr.decode()


def test_only_the_owner_can_connect_unless_told_otherwise(start_daemon):
    assert stat.S_IMODE(os.stat(start_daemon(umask=0).path).st_mode) == 0o600
    assert (
        stat.S_IMODE(os.stat(start_daemon("--socket-mode", 660, umask=0o77).path).st_mode) == 0o660
    )


def test_a_live_socket_is_left_alone(program, daemon, path):
    assert "another process" in refusal(program, "--socket", daemon.path)
    assert serves(daemon.connect())
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.bind(str(path))
        stranger.listen()
        assert "another process" in refusal(program, "--socket", path)


def test_other_files_are_left_alone(program, path):
    path.write_text("precious")
    link = path.with_name("link")
    link.symlink_to(path.with_name("nowhere"))
    for each in path, link, path.parent:
        assert "not a socket" in refusal(program, "--socket", each)
    assert path.read_text() == "precious"
    assert sorted(os.listdir(path.parent)) == ["link", "socket"]


def test_bad_paths_are_named(program, path):
    assert "107 bytes" in refusal(program, "--socket", path.with_name("s" * 120))
    assert "directory does not exist" in refusal(program, "--socket", path / "socket")
    assert "--socket PATH or --stdio" in refusal(program)
    assert os.listdir(path.parent) == []


def test_one_of_many_daemons_takes_over_a_stale_socket(program, start_daemon, path):
    first = start_daemon(path=path)
    first.process.kill()
    first.process.wait()
    command = [program, "serve", "--socket", path, "--log-level", "off"]
    rivals = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(6)]
    try:
        eventually(lambda: sum(rival.poll() == 2 for rival in rivals) == 5)
        with Client(path) as client:
            assert serves(client)
    finally:
        for rival in rivals:
            rival.terminate()
            rival.wait()
    assert os.listdir(path.parent) == []


def test_a_successor_keeps_its_socket(start_daemon, path):
    first = start_daemon(path=path)
    path.unlink()
    second = start_daemon(path=path)
    first.process.terminate()
    assert first.process.wait(PATIENCE) == 0
    assert serves(second.connect())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains(start_daemon, ending):
    daemon = start_daemon()
    idle = daemon.connect()
    assert serves(idle)
    daemon.process.send_signal(
        signal.SIGSTOP
    )  # so that it meets the requests and the signal at once
    client = daemon.connect()
    client.send(request("decide", {**ENDLESS, "timeout_ms": 300}), request("decide", EASY))
    daemon.process.send_signal(ending)
    daemon.process.send_signal(signal.SIGCONT)
    assert "result" in client.read()
    assert "result" in client.read()
    assert (client.read(), idle.read()) == (None, None)
    assert daemon.process.wait(PATIENCE) == 0
    assert not os.path.exists(daemon.path)


def test_draining_does_not_wait_for_ever(start_daemon):
    daemon = start_daemon()
    client, deaf = daemon.connect(), daemon.connect()
    deaf.send(*[request("rpc.discover")] * 100)
    client.send(request("decide", FOR_EVER))
    eventually(lambda: daemon.status()["workers"]["checks"])
    daemon.process.terminate()
    assert client.read()["error"]["data"]["kind"] == "cancelled"
    assert daemon.process.wait(PATIENCE) == 0


def test_idle_exit_waits_for_the_last_client(start_daemon):
    daemon = start_daemon("--idle-exit", 1)
    with daemon.connect() as client:
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.wait(1.3)
        assert serves(client)
    assert daemon.process.wait(PATIENCE) == 0
    assert not os.path.exists(daemon.path)


def test_detach_returns_once_ready(program, path):
    log = path.with_name("log")
    pid = int(serve(program, "--socket", path, "--detach", "--log-file", log).stdout)
    try:
        with Client(path) as client:
            assert client.call("status")["pid"] == pid
            assert client.call("decide", **for_z3())["reason"] == "varies"
        assert "another process" in refusal(program, "--socket", path, "--detach")
    finally:
        os.kill(pid, signal.SIGTERM)
    eventually(lambda: (process_state(pid) or "Z")[0] == "Z")
    events = [json.loads(text)["event"] for text in log.read_text().splitlines()]
    assert (events[0], events[-1]) == ("ready", "stopped")


def test_systemd_is_told(start_daemon, path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(path))
        manager.settimeout(PATIENCE)
        start_daemon(env={**os.environ, "NOTIFY_SOCKET": str(path)})
        assert manager.recv(100) == b"READY=1"


def test_closed_standard_streams(start_daemon):
    daemon = start_daemon(preexec_fn=lambda: (os.close(0), os.close(2)))
    assert daemon.connect().call("decide", **for_z3())["reason"] == "varies"


@pytest.mark.parametrize("source", ["pipe", "file"])
@pytest.mark.parametrize("sink", ["pipe", "file"])
def test_stdio(program, tmp_path, source, sink):
    text = line(request("decide", for_z3(), 0)) + line(request("decide", EASY)) * 3000
    (tmp_path / "in").write_bytes(text)
    with open(tmp_path / "in", "rb") as given, open(tmp_path / "out", "wb") as written:
        streams = {"input": text} if source == "pipe" else {"stdin": given}
        if sink == "file":
            streams["stdout"] = written
        done = serve(program, "--stdio", "--timeout-ms", 20_000, **streams)
    replies = (done.stdout or (tmp_path / "out").read_bytes()).splitlines()
    verdicts = sorted(json.loads(reply)["result"]["verdict"] for reply in replies)
    assert (done.returncode, verdicts) == (0, ["true"] * 3000 + ["undecidable"])


def test_stdio_with_no_input(program):
    assert serve(program, "--stdio", stdin=subprocess.DEVNULL).returncode == 0


def test_stdio_leaves_its_pipe_blocking(program):
    reading, writing = os.pipe()
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert serve(program, "--stdio", stdin=pipe).returncode == 0
        assert os.get_blocking(reading)


def test_stdio_drops_its_work_when_nobody_reads(program):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        done = serve(program, "--stdio", input=line(request("decide", FOR_EVER)), stdout=pipe)
    assert done.returncode == 0
