"""JSON-RPC calls that outlive any one connection, daemon or process."""

from __future__ import annotations

import atexit
import json
import operator
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from shapeguard._channel import Channel, ConnectionLostError, PrivateDaemon, find_program
from shapeguard._errors import Error, UnavailableError, error_from
from shapeguard._results import Json

_RESTART_SECONDS = 2.0
_MODEL_EFFORT = 10_000
_BACKSTOP_FACTOR = 20
_ATTEMPTS = 4
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=operator.index).encode
_transports: weakref.WeakSet[Transport] = weakref.WeakSet()


class _Peer:
    """One life of a daemon, and a connection for each call that has been under way at once."""

    def __init__(self, address: str | PrivateDaemon) -> None:
        self.address = address
        self.idle: list[Channel] = []
        self.channels: weakref.WeakSet[Channel] = weakref.WeakSet()
        self.is_closed = False

    def connect(self, wait: float) -> Channel:
        if isinstance(self.address, str):
            channel = Channel.connect(self.address, wait)
        else:
            channel = self.address.connect()
        self.channels.add(channel)
        return channel

    def give_back(self, channel: Channel) -> None:
        self.idle.append(channel)
        if self.is_closed:
            self._close_idle()

    def _close_idle(self) -> None:
        while channel := self.take_idle():
            channel.close()

    def take_idle(self) -> Channel | None:
        try:
            return self.idle.pop()
        except IndexError:
            return None

    def close(self) -> None:
        self.is_closed = True
        self._close_idle()
        if isinstance(self.address, PrivateDaemon):
            self.address.close()

    def abandon(self) -> None:
        """Lets go in a forked child, and leaves the parent's connections and daemon as they are."""
        for channel in self.channels:
            channel.close()
        if isinstance(self.address, PrivateDaemon):
            self.address.abandon()


class Transport:
    """Connects at the first call, and again after a restart of the daemon or a fork."""

    def __init__(self, socket: str | None, program: str | None, patience: float) -> None:
        self._peer: _Peer | None = None
        self._socket = socket
        self._program = program
        self._patience = patience
        self._was_reached = False  # so a daemon that is missing now may be restarting
        self._lock = threading.Lock()
        _transports.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy, or a pickled one, makes its own connection."""
        return type(self), (self._socket, self._program, self._patience)

    def call(self, method: str, params: Json) -> Any:
        reply = self._exchange(_request(1, method, params), _longest_ms(params))
        if "error" in reply:
            raise error_from(reply["error"])
        return reply["result"]

    def batch(self, calls: Sequence[tuple[str, Json]]) -> list[Any | Error]:
        if not calls:
            return []
        requests = [_request(index, *call) for index, call in enumerate(calls)]
        timeout_ms = sum(_longest_ms(params) for _, params in calls)
        replies = self._exchange(requests, timeout_ms)
        if not isinstance(replies, list):  # the batch was refused unread
            raise error_from(replies["error"])
        replies.sort(key=operator.itemgetter("id"))
        return [error_from(r["error"]) if "error" in r else r["result"] for r in replies]

    def _exchange(self, message: object, timeout_ms: float) -> Any:
        data = (_encode(message) + "\n").encode()
        seconds = self._patience + float(timeout_ms) / 1000
        # Sending again is safe, since a daemon that hangs up takes its state with it.
        for _ in range(_ATTEMPTS):
            peer = self._peer or self._new_peer()
            try:
                return self._exchange_with(peer, data, seconds)
            except ConnectionLostError:
                self._drop(peer)
            except TimeoutError:
                self._drop(peer)
                raise UnavailableError(f"the daemon did not answer in {seconds:g} s") from None
        raise UnavailableError("the daemon ended without answering")

    def _exchange_with(self, peer: _Peer, data: bytes, seconds: float) -> Any:
        channel = peer.take_idle() or self._connect(peer)
        try:
            reply = channel.exchange(data, seconds)
            if not _is_reply(reply):
                raise UnavailableError(f"this is no reply of shapeguard's: {reply!r:.80}")
        except BaseException:
            channel.close()  # what is left of this exchange must not pass for the next
            raise
        if isinstance(reply, dict) and reply["id"] is None:
            channel.close()  # after a refusal the daemon may hang up, and yet live on
        else:
            peer.give_back(channel)
        return reply

    def _connect(self, peer: _Peer) -> Channel:
        try:
            channel = peer.connect(_RESTART_SECONDS if self._was_reached else 0)
        except UnavailableError:
            self._was_reached = False
            self._drop(peer)
            raise
        self._was_reached = True
        return channel

    def _new_peer(self) -> _Peer:
        with self._lock:
            if self._peer is None:
                path = self._socket or (not self._program and os.environ.get("SHAPEGUARD_SOCKET"))
                self._peer = _Peer(path or PrivateDaemon(self.program))
            return self._peer

    def _drop(self, peer: _Peer) -> None:
        with self._lock:
            if self._peer is not peer:
                return
            self._peer = None
        peer.close()

    @property
    def program(self) -> str:
        return find_program(self._program)

    @property
    def daemon_pid(self) -> int | None:
        peer = self._peer
        return peer.address.pid if peer and isinstance(peer.address, PrivateDaemon) else None

    def close(self) -> None:
        self._was_reached = False
        if self._peer:
            self._drop(self._peer)

    __del__ = close

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        if self._peer:
            self._peer.abandon()
            self._peer = None


def _longest_ms(params: Json) -> float:
    """How long the daemon may take by the clock. Patience covers a question's default budget."""
    if params.get("timeout_ms") is not None:
        return float(params["timeout_ms"])
    code = params.get("contract", params)
    is_model = isinstance(code, dict) and ("path" in code or "bytes" in code)
    effort = params.get("effort") or (_MODEL_EFFORT if is_model else 0)
    return float(effort) * _BACKSTOP_FACTOR or 250


def _request(index: int, method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": index, "method": method, "params": params}


def _is_reply(reply: object) -> bool:
    if isinstance(reply, list):
        return all(map(_is_reply, reply))
    return isinstance(reply, dict) and "id" in reply and ("result" in reply or "error" in reply)


def _after_fork() -> None:
    for transport in _transports:
        transport.after_fork()


@atexit.register
def _close_all() -> None:
    for transport in list(_transports):
        transport.close()


os.register_at_fork(after_in_child=_after_fork)
