"""The methods that take a scope."""

from __future__ import annotations

import abc
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from shapeguard._errors import Error, LimitError
from shapeguard._results import Bounds, Decision, Fallback, Fit, Json, Point, remarks

if TYPE_CHECKING:
    from typing_extensions import Unpack

# {"min": 4, "max": 64, "hint": 12}, or (4, 64), or (4, 64, 12). None is an open bound.
Symbols = Mapping[str, Mapping[str, Any] | Sequence[float | None]]
Inputs = Mapping[str, Sequence[int | str]]
Call = tuple[str, Mapping[str, Any]]

_BATCH_LENGTH = 500


class Scope(TypedDict, total=False):
    """The keyword arguments of every question."""

    symbols: Symbols
    inputs: Inputs
    let: Mapping[str, str]
    assume: str | Sequence[str]
    dialect: str
    effort: int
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
        return Fallback(result["value"], result["static"], result.get("guard"), **remarks(result))

    def bounds(self, expr: str, **scope: Unpack[Scope]) -> Bounds:
        """How small and how large `expr` can be."""
        result = self.call("bounds", expr=expr, **scope)
        members = ("min", "max", "exact", "modulus", "remainder")
        return Bounds(*map(result.get, members), **remarks(result))

    def simplify(self, expr: str, **scope: Unpack[Scope]) -> str:
        """An equal expression that is no longer."""
        return str(self.call("simplify", expr=expr, **scope)["expr"])

    def fits(
        self, expr: str, bits: int = 32, *, widest: bool = False, **scope: Unpack[Scope]
    ) -> Fit:
        """Is every intermediate value a signed integer of this width, at every point?"""
        result = self.call("fits", expr=expr, bits=bits, widest=widest, **scope)
        members = ("fits", "at", "subexpression", "value", "widest", "reason")
        return Fit(*map(result.get, members), **remarks(result))

    def point(self, **scope: Unpack[Scope]) -> Point:
        """The point with each symbol in turn as near to 0 as the budget can bring it."""
        result = self.call("point", **scope)
        if result["at"] is None:
            raise LimitError(f"no point was found: {result['reason']}", data=result)
        return dict(result["at"])
