"""JSON-RPC calls that outlive any one connection, daemon or process."""

from __future__ import annotations

import atexit
import itertools
import json
import operator
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from shapeguard._channel import Channel, ConnectionLostError, find_program
from shapeguard._errors import Error, UnavailableError, error_from
from shapeguard._results import Json

_RESTART_SECONDS = 2.0
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=operator.index).encode
_transports: weakref.WeakSet[Transport] = weakref.WeakSet()


class Transport:
    """Connects at the first call, and again after a restart of the daemon or a fork."""

    def __init__(self, socket: str | None, program: str | None, patience: float) -> None:
        self._channel: Channel | None = None
        self._socket = socket
        self._program = program
        self._patience = patience
        self._lock = threading.Lock()
        self._ids = itertools.count(1)
        _transports.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy, or a pickled one, makes its own connection."""
        return type(self), (self._socket, self._program, self._patience)

    def call(self, method: str, params: Json) -> Any:
        request = self._request(method, params)
        reply = self._exchange(request, request["id"], params.get("timeout_ms") or 0)
        if "error" in reply:
            raise error_from(reply["error"])
        return reply["result"]

    def batch(self, calls: Sequence[tuple[str, Json]]) -> list[Any | Error]:
        requests = [self._request(method, params) for method, params in calls]
        if not requests:
            return []
        timeout_ms = sum(params.get("timeout_ms") or 250 for _, params in calls)
        replies = self._exchange(requests, requests[0]["id"], timeout_ms)
        replies.sort(key=operator.itemgetter("id"))
        return [error_from(r["error"]) if "error" in r else r["result"] for r in replies]

    def _request(self, method: str, params: Json) -> Json:
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    def _exchange(self, message: object, key: int, timeout_ms: float) -> Any:
        data = (_encode(message) + "\n").encode()
        seconds = self._patience + float(timeout_ms) / 1000
        # Sending again is safe, since a daemon that hangs up takes its state with it.
        for wait in (0.0, _RESTART_SECONDS):
            channel = self._channel or self._connect(wait)
            try:
                return channel.exchange(data, key, seconds)
            except ConnectionLostError:
                self._drop(channel)
            except TimeoutError:
                self._drop(channel)
                raise UnavailableError(f"the daemon did not answer in {seconds:g} s") from None
        raise UnavailableError("the daemon ended without answering")

    def _connect(self, wait: float) -> Channel:
        with self._lock:
            if self._channel is None:
                path = self._socket or (not self._program and os.environ.get("SHAPEGUARD_SOCKET"))
                if path:
                    self._channel = Channel.connect(path, wait)
                else:
                    self._channel = Channel.start(self.program)
            return self._channel

    def _drop(self, channel: Channel) -> None:
        with self._lock:
            if self._channel is not channel:
                return
            self._channel = None
        channel.close()

    @property
    def program(self) -> str:
        return find_program(self._program)

    @property
    def daemon_pid(self) -> int | None:
        channel = self._channel
        return channel.daemon.pid if channel and channel.daemon else None

    def close(self) -> None:
        if self._channel:
            self._drop(self._channel)

    __del__ = close

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        if self._channel:
            self._channel.abandon()
            self._channel = None


def _after_fork() -> None:
    for transport in _transports:
        transport.after_fork()


@atexit.register
def _close_all() -> None:
    for transport in list(_transports):
        transport.close()


os.register_at_fork(after_in_child=_after_fork)
