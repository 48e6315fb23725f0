"""Environments, which stand in for a scope, and the blocks that assume more for a while."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shapeguard._errors import Error, UnknownSymbolError
from shapeguard._journal import Replica, Step, made_guard, snapshot
from shapeguard._questions import Inputs, Questions, Symbols, with_plain_symbols
from shapeguard._results import Json
from shapeguard._transport import Transport

_QUESTIONS = frozenset(
    ("decide", "guard_or_true", "guard_or_false", "bounds", "simplify", "fits", "point")
)


class _Block:
    """Assumptions that never enter the shared environment, and so cannot be left behind in it.

    They travel with each question. For any other call, the block makes an environment of its own.
    """

    def __init__(self, transport: Transport, outer: _Block | Replica, scope: Json) -> None:
        self.thread = threading.get_ident()
        self.is_open = True
        self._transport = transport
        self._outer = outer
        self._scope = scope
        self._own: Replica | None = None

    @property
    def journal(self) -> Step:
        if self._own:
            return self._own.journal
        return self._outer.journal.then("env.push", {}).then("env.assume", self._scope)

    @property
    def name(self) -> str:
        return self._own_replica().name

    def _own_replica(self) -> Replica:
        self._own = self._own or Replica(self._transport, self.journal)
        return self._own

    def _can_travel(self, method: str, params: Json) -> bool:
        symbols = params.get("symbols") or {}
        return (
            method in _QUESTIONS
            and not (params.get("use_hints") or params.get("dialect"))
            and isinstance(symbols, Mapping)
            and symbols.keys().isdisjoint(self._scope["symbols"])
        )

    def _with_assumptions(self, params: Json) -> Json:
        more = params.get("assume")
        more = more if isinstance(more, list | tuple) else [] if more is None else [more]
        symbols = {**self._scope["symbols"], **(params.get("symbols") or {})}
        return {**params, "symbols": symbols, "assume": [*self._scope["assume"], *more]}

    def send(self, calls: Sequence[tuple[str, Json]]) -> list[Any]:
        if not self._own and all(self._can_travel(*call) for call in calls):
            return self._outer.send([(m, self._with_assumptions(params)) for m, params in calls])
        results = self._own_replica().send(calls)
        for (_, params), result in zip(calls, results, strict=True):
            if made_guard(params, result):
                self._pass_on(result["guard"])
        return results

    def _pass_on(self, guard: str) -> None:
        """Code that was compiled on a guard still needs it after the block. The guard is true at
        the hints and not proved, so asking for it records it, unless it is about the block's own
        symbols."""
        question = {"expr": guard, "use_hints": True, "dialect": "python"}
        (result,) = self._outer.send([("guard_or_true", question)])
        if isinstance(result, Error) and not isinstance(result, UnknownSymbolError):
            raise result

    def close(self) -> None:
        if self._own:
            self._own.close()


_blocks: contextvars.ContextVar[tuple[tuple[Environment, _Block], ...]] = contextvars.ContextVar(
    "shapeguard_blocks", default=()
)


class Environment(Questions):
    """A scope that the daemon keeps. Get one from `Client.environment`.

    It remembers the calls that built it, and makes them again if the daemon has restarted or let
    it expire, or if a change was interrupted. A forked child gets a copy in the same way.
    """

    def __init__(self, transport: Transport, scope: Mapping[str, Any]) -> None:
        self._transport = transport
        self._shared = Replica(transport, Step("env.open", snapshot(with_plain_symbols(scope))))
        self._shared.send([])

    def _innermost(self) -> _Block | Replica:
        for environment, block in reversed(_blocks.get()):
            if environment is self and block.is_open and block.thread == threading.get_ident():
                return block
        return self._shared

    @property
    def id(self) -> str:
        """The daemon's name for it, which can be given to any method as `env`. Inside `assuming`,
        it names an environment that has the block's assumptions and ends with the block."""
        return self._innermost().name

    def _send(self, method: str, params: Json) -> Any:
        (result,) = self._innermost().send([(method, params)])
        if isinstance(result, Error):
            raise result
        return result

    def _send_batch(self, calls: list[tuple[str, Json]]) -> list[Any]:
        return self._innermost().send(calls)

    def declare(self, symbols: Symbols | None = None, inputs: Inputs | None = None) -> None:
        """Adds symbols and inputs."""
        self.call("env.declare", symbols=symbols or {}, inputs=inputs or {})

    def let(self, **expressions: str) -> None:
        """Names expressions, for later ones to use."""
        self.call("env.declare", let=expressions)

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
        """Assumes the facts for the length of a `with` block, in this thread alone."""
        scope = snapshot(with_plain_symbols({"assume": facts, "symbols": symbols or {}}))
        self.call("decide", expr="True", **scope)  # raises if the facts are malformed or impossible
        block = _Block(self._transport, self._innermost(), scope)
        try:
            _blocks.set((*(item for item in _blocks.get() if item[1].is_open), (self, block)))
            yield self
        finally:
            block.is_open = False
            _blocks.set(tuple(item for item in _blocks.get() if item[1].is_open))
            block.close()

    def contract(self) -> Json:
        """The scope, with the guards that `use_hints` has produced."""
        result: Json = self.call("env.contract")
        contract: Json = result.get("contract", result)
        return contract

    def close(self) -> None:
        """Frees it in the daemon. Closing twice is harmless."""
        self._shared.close()

    def __enter__(self) -> Environment:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
