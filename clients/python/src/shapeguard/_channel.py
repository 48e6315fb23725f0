"""Connections to a daemon, and the private daemon that a client may start for itself."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from typing import Any

from shapeguard._errors import UnavailableError

_LONGEST_SOCKET_PATH = 107
_CREDENTIALS = struct.Struct("iII")  # pid, uid and gid


class ConnectionLostError(Exception):
    """The daemon closed the connection, so it has ended or is ending."""


def find_program(program: str | None = None) -> str:
    """The path of the `shapeguard` program: the wheel's own, unless another is asked for."""
    own = os.path.join(os.path.dirname(__file__), "bin", "shapeguard")
    fallback = own if os.path.exists(own) else "shapeguard"
    wanted = program or os.environ.get("SHAPEGUARD_BIN") or fallback
    found = shutil.which(wanted)
    if found is None:
        raise UnavailableError(
            f"cannot find the program {wanted!r}: put shapeguard on PATH, or set SHAPEGUARD_BIN"
        )
    return found


class Channel:
    """Carries one message at a time, so whatever goes wrong with it touches no other."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._seconds = 0.0

    @classmethod
    def connect(cls, path: str, wait: float) -> Channel:
        """Keeps trying for `wait` seconds, which lets a daemon restart."""
        deadline = time.monotonic() + wait
        while True:
            link = socket.socket(socket.AF_UNIX)
            try:
                link.settimeout(max(wait, 1.0))
                link.connect(path)
            except OSError as error:
                link.close()
                if time.monotonic() >= deadline:
                    raise UnavailableError(f"cannot reach a daemon at {path}: {error}") from None
                time.sleep(0.02)
            else:
                return cls(link)

    @property
    def peer_user(self) -> int:
        packed = self._link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return int(_CREDENTIALS.unpack(packed)[1])

    def exchange(self, message: bytes, seconds: float) -> Any:
        """Sends a request or a batch, and returns the reply. After any exception, close it."""
        if seconds != self._seconds:
            self._link.settimeout(seconds)
            self._seconds = seconds
        line = bytearray()
        # Reading tells why sending failed: there is an error reply, or the stream has ended.
        with contextlib.suppress(ConnectionError):
            self._link.sendall(message, socket.MSG_NOSIGNAL)
        while not line.endswith(b"\n"):
            try:
                data = self._link.recv(1 << 16)
            except TimeoutError:
                raise
            except OSError:
                data = b""
            if not data:
                raise ConnectionLostError
            line += data
        try:
            return json.loads(line.decode())
        except ValueError:
            raise UnavailableError(f"this is no reply of shapeguard's: {line[:80]!r}") from None

    def close(self) -> None:
        self._link.close()


class PrivateDaemon:
    """Listens on a socket that only this user can open, and ends when its standard input does."""

    def __init__(self, program: str) -> None:
        name = f"shapeguard-{secrets.token_hex(8)}"
        self._path = os.path.join(tempfile.gettempdir(), name)
        if len(os.fsencode(self._path)) > _LONGEST_SOCKET_PATH:
            self._path = os.path.join("/tmp", name)
        self._lifeline, theirs = socket.socketpair()
        ready, announcing = os.pipe()
        command = [program, "serve", "--stdio", "--socket", self._path, "--log-level", "error"]
        try:
            # In its own session it does not get the Ctrl-C that is meant for Python.
            self._process = subprocess.Popen(
                [*command, "--ready-fd", str(announcing)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                pass_fds=[announcing],
                start_new_session=True,
            )
        except OSError as error:
            self._lifeline.close()
            raise UnavailableError(f"cannot start {program}: {error}") from None
        finally:
            theirs.close()
            os.close(announcing)
            with open(ready, "rb", buffering=0) as announcement:
                announcement.read(16)
        self.pid = self._process.pid

    def connect(self) -> Channel:
        try:
            channel = Channel.connect(self._path, 0)
        except UnavailableError:
            raise ConnectionLostError from None
        if channel.peer_user != os.geteuid():  # the daemon has ended, and its name was taken
            channel.close()
            raise ConnectionLostError
        return channel

    def close(self) -> None:
        self._lifeline.close()
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with contextlib.suppress(OSError):
            os.unlink(self._path)

    def abandon(self) -> None:
        """Lets go in a forked child, and leaves the daemon to the parent."""
        self._lifeline.close()
        self._process.returncode = 0  # it is not this process's to wait for
