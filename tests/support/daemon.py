"""A daemon on a private socket, and a plain client that hides nothing of the protocol."""

import contextlib
import json
import os
import pathlib
import socket
import subprocess
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
PATIENCE = 60  # seconds for anything that should happen soon, even under a sanitizer
GENEROUS_MS = 20_000


def find_program():
    return os.path.abspath(os.environ.get("SHAPEGUARD_BIN", ROOT / "build" / "shapeguard"))


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def notification(method, params=None):
    return {"jsonrpc": "2.0", "method": method, "params": params or {}}


def line(message):
    return json.dumps(message).encode() + b"\n"


def eventually(condition):
    """Waits until `condition()` is true, and returns it."""
    limit = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.005)
    return value


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.message, self.data = error["code"], error["message"], error.get("data", {})
        self.kind = self.data.get("kind")


class Client(contextlib.AbstractContextManager):
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE)
        self.stream = self.socket.makefile("rb")

    def send(self, *messages):
        """Bytes go as they are, and anything else as a line of JSON."""
        self.socket.sendall(b"".join(m if isinstance(m, bytes) else line(m) for m in messages))

    def read(self):
        """The next reply, or None once the daemon has hung up."""
        text = self.stream.readline()
        return json.loads(text) if text else None

    def exchange(self, message):
        self.send(message)
        return self.read()

    def call(self, method, **params):
        """The result. An error raises RpcError."""
        reply = self.exchange(request(method, params))
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def error(self, method, **params):
        """The RpcError of a call that has to fail."""
        reply = self.exchange(request(method, params))
        assert "error" in reply, reply
        return RpcError(reply["error"])

    def close(self):
        self.stream.close()
        self.socket.close()

    def __exit__(self, *_):
        self.close()


class Daemon(contextlib.AbstractContextManager):
    """Ready when made. Leaving it checks that it ends cleanly, which also catches sanitizers."""

    def __init__(self, program, *flags, path=None, **popen):
        self.folder = tempfile.TemporaryDirectory(prefix="sg")
        self.path = str(path or pathlib.Path(self.folder.name, "socket"))
        self.log_path = pathlib.Path(self.folder.name, "log")
        self.clients = []
        command = [program, "serve", "--socket", self.path, "--ready-fd", "1", *map(str, flags)]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, **{"stderr": log, **popen}
            )
        with self.process.stdout as ready:
            assert ready.readline() == b"ready\n", self.log_path.read_text()

    def connect(self):
        self.clients.append(Client(self.path))
        return self.clients[-1]

    def status(self):
        with Client(self.path) as client:
            return client.call("status")

    def log(self, event):
        lines = self.log_path.read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def workers(self):
        """The process ids of its children that have not ended."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            state = process_state(pid)
            if state and state[0] != "Z" and int(state[1]) == self.process.pid:
                found.append(int(pid))
        return found

    def __exit__(self, failure, *_):
        for client in self.clients:
            client.close()
        ended_by_test = self.process.returncode is not None
        try:
            self.process.terminate()
            status = self.process.wait(PATIENCE)
            assert failure or ended_by_test or status == 0, self.log_path.read_text()[-8000:]
        finally:
            self.process.kill()
            self.folder.cleanup()


def process_state(pid):
    """The fields of /proc/PID/stat after the name, or None if there is no such process."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None


def resident_mib(pid, field="VmRSS"):
    for entry in pathlib.Path(f"/proc/{pid}/status").read_text().splitlines():
        if entry.startswith(field + ":"):
            return int(entry.split()[1]) / 1024
    return 0.0
