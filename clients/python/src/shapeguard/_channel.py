"""One connection to a daemon, shared by any number of threads."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from typing import Any

from shapeguard._errors import UnavailableError, error_from


class ConnectionLostError(Exception):
    """The daemon closed the connection, so it has ended or is ending."""


def find_program(program: str | None = None) -> str:
    """The path of the `shapeguard` program."""
    wanted = program or os.environ.get("SHAPEGUARD_BIN") or "shapeguard"
    found = shutil.which(wanted)
    if found is None:
        raise UnavailableError(
            f"cannot find the program {wanted!r}: put shapeguard on PATH, or set SHAPEGUARD_BIN"
        )
    return found


class Channel:
    """Replies may come in any order. One waiting thread at a time reads them for all."""

    def __init__(self, link: socket.socket, daemon: subprocess.Popen[bytes] | None = None) -> None:
        self.daemon = daemon
        self._link = link
        self._link.settimeout(1.0)  # only so that a waiting thread looks at its deadline
        self._sending = threading.Lock()
        self._arrival = threading.Condition(threading.Lock())
        self._reading = False
        self._buffer = bytearray()
        self._replies: dict[int, Any] = {}
        self._closed = False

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

    @classmethod
    def start(cls, program: str) -> Channel:
        """Starts a daemon that ends when this end of its standard input is closed."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                # In its own session it does not get the Ctrl-C that is meant for Python.
                command = [program, "serve", "--stdio", "--log-level", "error"]
                daemon = subprocess.Popen(
                    command, stdin=theirs.fileno(), stdout=theirs.fileno(), start_new_session=True
                )
            except OSError as error:
                ours.close()
                raise UnavailableError(f"cannot start {program}: {error}") from None
        return cls(ours, daemon)

    def exchange(self, message: bytes, key: int, seconds: float) -> Any:
        """Sends a request, or a batch whose lowest id is `key`, and returns the reply."""
        deadline = time.monotonic() + seconds
        self._send(message, deadline)
        with self._arrival:
            while key not in self._replies:
                if self._closed:
                    raise ConnectionLostError
                if time.monotonic() > deadline:
                    raise TimeoutError
                if self._reading:
                    self._arrival.wait(1.0)
                else:
                    self._take_turn()
            return self._replies.pop(key)

    def _send(self, message: bytes, deadline: float) -> None:
        rest = memoryview(message)
        with self._sending:
            try:
                while rest:
                    try:
                        rest = rest[self._link.send(rest, getattr(socket, "MSG_NOSIGNAL", 0)) :]
                    except TimeoutError:
                        if time.monotonic() > deadline:
                            raise
            except TimeoutError:
                raise
            except OSError:
                pass  # reading tells why: there is an error reply, or the stream has ended
            except BaseException:
                self._shut_down()  # half a message would garble the next one
                raise

    def _take_turn(self) -> None:
        """Reads once, without holding the lock meanwhile."""
        self._reading = True
        self._arrival.release()
        try:
            data = self._link.recv(1 << 16)
        except TimeoutError:
            return
        except OSError:
            data = b""
        finally:
            self._arrival.acquire()
            self._reading = False
            self._arrival.notify_all()
        self._closed |= not data
        self._buffer += data
        if b"\n" in data:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                self._file(line)

    def _file(self, line: bytearray) -> None:
        try:
            reply = json.loads(line.decode())
            keys = [item["id"] for item in reply] if isinstance(reply, list) else [reply["id"]]
            key = min(keys)
        except (ValueError, TypeError, KeyError):
            self._shut_down()
            raise UnavailableError(f"this is no reply of shapeguard's: {line[:80]!r}") from None
        if key is None:  # the message was refused unread; others that wait will ask again
            self._shut_down()
            raise error_from(reply["error"])
        self._replies[key] = reply

    def _shut_down(self) -> None:
        self._closed = True
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Ends a private daemon too."""
        self._shut_down()
        self._link.close()
        if self.daemon:
            try:
                self.daemon.wait(2)
            except subprocess.TimeoutExpired:
                self.daemon.kill()
                self.daemon.wait()

    def abandon(self) -> None:
        """Lets go in a forked child, and leaves the parent's connection and daemon as they are."""
        self._link.close()
        if self.daemon:
            self.daemon.returncode = 0  # it is not this process's to wait for
