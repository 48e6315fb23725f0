"""What an environment holds is what its journal says. The daemon only has a replica of that, which
is built again whenever there is any doubt about it."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shapeguard._errors import Error, NotFoundError, UnavailableError
from shapeguard._results import Json
from shapeguard._transport import Transport

_CHANGES = frozenset(("env.declare", "env.assume", "env.push", "env.pop"))
_REBUILDS = 5


class Step(NamedTuple):
    """The last call of a journal. Steps never change, so a journal is copied by naming its last."""

    method: str
    params: Json
    previous: Step | None = None
    push: Step | None = None  # the innermost open one before this step
    depth: int = 0
    guards: int = 0  # how many steps up to this one made a guard

    @property
    def open_push(self) -> Step | None:
        return self if self.method == "env.push" else self.push

    def then(self, method: str, params: Json) -> Step:
        push = self.open_push
        if method != "env.pop":
            depth, guards = method == "env.push", method not in _CHANGES
            return Step(
                method, snapshot(params), self, push, self.depth + depth, self.guards + guards
            )
        assert push and push.previous
        if push.guards == self.guards:  # only a guard outlives a pop
            return push.previous
        return Step(method, {}, self, push.push, self.depth - 1, self.guards)

    def calls(self) -> list[tuple[str, Json]]:
        step: Step | None = self
        calls = []
        while step:
            calls.append((step.method, step.params))
            step = step.previous
        return calls[::-1]


def snapshot(value: Any) -> Any:
    """A copy that later changes to the caller's lists and dicts do not reach."""
    if isinstance(value, Mapping):
        return {key: snapshot(item) for key, item in value.items()}
    return [snapshot(item) for item in value] if isinstance(value, list | tuple) else value


def made_guard(params: Json, result: Any) -> bool:
    return bool(params.get("use_hints")) and not isinstance(result, Error) and "guard" in result


_replicas: weakref.WeakSet[Replica] = weakref.WeakSet()


class Replica:
    """A journal, and the daemon's environment for it."""

    def __init__(self, transport: Transport, journal: Step) -> None:
        self.journal = journal
        self._transport = transport
        self._lock = threading.RLock()
        self._name: str | None = None
        self._is_true = False  # the environment of that name holds just what the journal does
        self._is_closed = False
        _replicas.add(self)

    @property
    def name(self) -> str:
        with self._lock:
            self.send([("decide", {"expr": "True", "timeout_ms": 0})])
            assert self._name
            return self._name

    def send(self, calls: Sequence[tuple[str, Json]]) -> list[Any]:
        """The result or the error of each call."""
        with self._lock:
            if self._is_closed:
                raise NotFoundError("this environment is closed")
            if len(calls) == 1 and calls[0][0] == "env.pop" and self.journal.depth:
                return [self._pop(calls[0][1])]
            for _ in range(_REBUILDS):
                with contextlib.suppress(NotFoundError):
                    return self._send_once(calls)
            raise UnavailableError("the daemon keeps losing this environment")

    def _pop(self, params: Json) -> Json:
        """An assumption that is taken back is gone, whether or not the daemon hears of it."""
        was_true, self._is_true = self._is_true, False
        self.journal = self.journal.then("env.pop", {})
        if was_true:
            with contextlib.suppress(Error):
                self._transport.call("env.pop", {**params, "env": self._name})
                self._is_true = True
        return {"depth": self.journal.depth}

    def _send_once(self, calls: Sequence[tuple[str, Json]]) -> list[Any]:
        """Raises NotFoundError if the daemon has lost the environment."""
        if not self._is_true:
            self._rebuild()
        # Until its reply is here, nobody knows whether a change was made.
        self._is_true = not any(m in _CHANGES or params.get("use_hints") for m, params in calls)
        results = self._exchange(calls)
        if any(isinstance(result, NotFoundError) for result in results):
            self._is_true = False
            # It may have been something else that was not found, such as a cache.
            self._transport.call("decide", {"env": self._name, "expr": "True"})
        for (method, params), result in zip(calls, results, strict=True):
            if made_guard(params, result) or (method in _CHANGES and not isinstance(result, Error)):
                self.journal = self.journal.then(method, params)
        self._is_true = True
        return results

    def _exchange(self, calls: Sequence[tuple[str, Json]]) -> list[Any]:
        addressed = [(method, {**params, "env": self._name}) for method, params in calls]
        if len(addressed) != 1:
            return self._transport.batch(addressed)
        try:
            return [self._transport.call(*addressed[0])]
        except UnavailableError:
            raise
        except Error as error:
            return [error]

    def _rebuild(self) -> None:
        self._discard()
        opening, *changes = self.journal.calls()
        self._name = str(self._transport.call(*opening)["env"])
        for method, params in changes:
            self._transport.call(method, {**params, "env": self._name})

    def _discard(self) -> None:
        name, self._name, self._is_true = self._name, None, False
        if name is not None:
            with contextlib.suppress(NotFoundError, ConnectionError):
                self._transport.call("env.close", {"env": name})

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._discard()

    def after_fork(self) -> None:
        self._name, self._is_true = None, False  # the parent goes on using that one
        self._lock = threading.RLock()


def _after_fork() -> None:
    for replica in _replicas:
        replica.after_fork()


os.register_at_fork(after_in_child=_after_fork)
