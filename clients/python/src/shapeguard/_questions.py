"""The methods that take a scope, and environments, which stand in for one."""

from __future__ import annotations

import abc
import contextlib
import math
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from shapeguard._errors import Error, NotFoundError
from shapeguard._results import Bounds, Decision, Fallback, Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from shapeguard._transport import Transport

# {"min": 4, "max": 64, "hint": 12}, or (4, 64), or (4, 64, 12). None is an open bound.
Symbols = Mapping[str, Mapping[str, Any] | Sequence[float | None]]
Inputs = Mapping[str, Sequence[int | str]]
Call = tuple[str, Mapping[str, Any]]

_BATCH_LENGTH = 500


class Scope(TypedDict, total=False):
    """The keyword arguments of every question."""

    symbols: Symbols
    inputs: Inputs
    assume: str | Sequence[str]
    dialect: str
    timeout_ms: int


def _symbol(spec: Any) -> Any:
    if isinstance(spec, tuple | list) and len(spec) in (2, 3):
        spec = dict(zip(("min", "max", "hint"), spec, strict=False))
    if not isinstance(spec, Mapping):
        return spec  # the daemon says what is wrong with it
    open_ends = {"min": -math.inf, "max": math.inf}
    return {key: value for key, value in spec.items() if value != open_ends.get(key)}


def with_plain_symbols(scope: Mapping[str, Any]) -> Json:
    """A copy of a scope or contract in which each symbol has the protocol's form."""
    plain = dict(scope)
    if isinstance(symbols := plain.get("symbols"), Mapping):
        plain["symbols"] = {name: _symbol(spec) for name, spec in symbols.items()}
    return plain


class Questions(abc.ABC):
    """What can be asked both of a client and of an environment."""

    @abc.abstractmethod
    def _send(self, method: str, params: Json) -> Any: ...

    @abc.abstractmethod
    def _send_batch(self, calls: list[tuple[str, Json]]) -> list[Any]: ...

    def call(self, method: str, /, **params: Any) -> Any:
        """Calls any method, and returns its result as the protocol gives it."""
        return self._send(method, with_plain_symbols(params) if "symbols" in params else params)

    def batch(self, calls: Iterable[Call], *, return_errors: bool = False) -> list[Any]:
        """Sends many (method, params) at once, and returns their results in the same order.

        The first error is raised, unless `return_errors` puts each in its result's place.
        """
        plain = [(method, with_plain_symbols(params)) for method, params in calls]
        results: list[Any] = []
        for start in range(0, len(plain), _BATCH_LENGTH):
            results += self._send_batch(plain[start : start + _BATCH_LENGTH])
        for result in () if return_errors else results:
            if isinstance(result, Error):
                raise result
        return results

    def decide(self, expr: str, *, explain: bool = False, **scope: Unpack[Scope]) -> Decision:
        """Is `expr` true at every point of the scope, or false at every point?"""
        asked = {"explain": True} if explain else {}
        return Decision.from_json(self.call("decide", expr=expr, **asked, **scope))

    def decide_all(self, exprs: Iterable[str], **scope: Unpack[Scope]) -> list[Decision]:
        """`decide` for each expression, in a batch."""
        results = self.batch(("decide", {"expr": expr, **scope}) for expr in exprs)
        return [Decision.from_json(result) for result in results]

    def guard_or_true(
        self, expr: str, *, use_hints: bool = False, **scope: Unpack[Scope]
    ) -> Fallback:
        """The verdict; else, with `use_hints`, the value at the hints and a guard; else True."""
        return self._guard_or("guard_or_true", expr, use_hints, scope)

    def guard_or_false(
        self, expr: str, *, use_hints: bool = False, **scope: Unpack[Scope]
    ) -> Fallback:
        """The verdict; else, with `use_hints`, the value at the hints and a guard; else False."""
        return self._guard_or("guard_or_false", expr, use_hints, scope)

    def _guard_or(self, method: str, expr: str, use_hints: bool, scope: Scope) -> Fallback:
        result = self.call(method, expr=expr, use_hints=use_hints, **scope)
        return Fallback(result["value"], result["static"], result.get("guard"))

    def bounds(self, expr: str, **scope: Unpack[Scope]) -> Bounds:
        """How small and how large `expr` can be."""
        result = self.call("bounds", expr=expr, **scope)
        return Bounds(*map(result.get, ("min", "max", "exact", "modulus", "remainder")))

    def simplify(self, expr: str, **scope: Unpack[Scope]) -> str:
        """An equal expression that is no longer."""
        return str(self.call("simplify", expr=expr, **scope)["expr"])


_environments: weakref.WeakSet[Environment] = weakref.WeakSet()


class Environment(Questions):
    """A scope that the daemon keeps. Get one from `Client.environment`.

    It remembers the calls that built it, and makes them again if the daemon has restarted or let
    it expire. A forked child gets a copy in the same way.
    """

    def __init__(self, transport: Transport, scope: Mapping[str, Any]) -> None:
        self._transport = transport
        self._lock = threading.RLock()
        self._scope = _snapshot(with_plain_symbols(scope))
        self._journal: list[tuple[str, Json]] = []
        self._pushes: list[int] = []  # where each open push is in the journal
        self._closed = False
        self._id: str | None = self._rebuild()
        _environments.add(self)

    def _rebuild(self) -> str:
        name = str(self._transport.call("env.open", self._scope)["env"])
        for method, params in self._journal:
            self._transport.call(method, {**params, "env": name})
        return name

    @property
    def id(self) -> str:
        """The daemon's name for it, which can be given to any method as `env`."""
        with self._lock:
            if self._closed:
                raise NotFoundError("this environment is closed")
            if self._id is None:
                self._id = self._rebuild()
            return self._id

    def _send(self, method: str, params: Json) -> Any:
        with self._lock:
            try:
                result = self._transport.call(method, {**params, "env": self.id})
            except NotFoundError:
                if not self._forget_if_gone():
                    raise
                result = self._transport.call(method, {**params, "env": self.id})
            self._record(method, params, result)
            return result

    def _send_batch(self, calls: list[tuple[str, Json]]) -> list[Any]:
        def send() -> list[Any]:
            return self._transport.batch([(m, {**params, "env": self.id}) for m, params in calls])

        with self._lock:
            results = send()
            if any(isinstance(r, NotFoundError) for r in results) and self._forget_if_gone():
                results = send()
            for (method, params), result in zip(calls, results, strict=True):
                if not isinstance(result, Error):
                    self._record(method, params, result)
            return results

    def _forget_if_gone(self) -> bool:
        """Tells a lost environment from another thing that was not found, such as a cache."""
        name = self.id
        try:
            self._transport.call("decide", {"env": name, "expr": "True"})
        except NotFoundError:
            self._id = None
        return self._id is None

    def _record(self, method: str, params: Json, result: Any) -> None:
        if method == "env.push":
            self._pushes.append(len(self._journal))
        elif method == "env.pop" and self._pushes:
            start = self._pushes.pop()
            if not any(asked.get("use_hints") for _, asked in self._journal[start:]):
                del self._journal[start:]  # only a guard outlives a pop
                return
        elif method not in ("env.declare", "env.assume") and not (
            params.get("use_hints") and result.get("guard")
        ):
            return
        self._journal.append((method, _snapshot(params)))

    def declare(self, symbols: Symbols | None = None, inputs: Inputs | None = None) -> None:
        """Adds symbols and inputs."""
        self.call("env.declare", symbols=symbols or {}, inputs=inputs or {})

    def assume(self, *facts: str, symbols: Symbols | None = None) -> None:
        """Adds assumptions. If they contradict the others, raises and changes nothing."""
        self.call("env.assume", assume=facts, symbols=symbols or {})

    def push(self) -> None:
        """Marks the state that `pop` returns to."""
        self.call("env.push")

    def pop(self) -> None:
        """Undoes what was declared and assumed since the matching `push`."""
        self.call("env.pop")

    @contextlib.contextmanager
    def assuming(self, *facts: str, symbols: Symbols | None = None) -> Iterator[Environment]:
        """Assumes the facts for the length of a `with` block, which other threads wait for."""
        with self._lock:
            self.push()
            try:
                self.assume(*facts, symbols=symbols)
                yield self
            finally:
                self.pop()

    def contract(self) -> Json:
        """The scope, with the guards that `use_hints` has produced."""
        result: Json = self.call("env.contract")
        contract: Json = result.get("contract", result)
        return contract

    def close(self) -> None:
        """Frees it in the daemon. Closing twice is harmless."""
        with self._lock:
            name, self._id, self._closed = self._id, None, True
            if name is not None:
                with contextlib.suppress(NotFoundError, ConnectionError):
                    self._transport.call("env.close", {"env": name})

    def __enter__(self) -> Environment:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _snapshot(value: Any) -> Any:
    """A copy that later changes to the caller's lists and dicts do not reach."""
    if isinstance(value, Mapping):
        return {key: _snapshot(item) for key, item in value.items()}
    return [_snapshot(item) for item in value] if isinstance(value, list | tuple) else value


def _after_fork() -> None:
    for environment in _environments:
        environment._id = None
        if not environment._lock.acquire(blocking=False):  # its holder was not forked
            environment._lock = threading.RLock()
        else:
            environment._lock.release()


os.register_at_fork(after_in_child=_after_fork)
