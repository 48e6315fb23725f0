"""What a ShapeEnv knows, kept in one of the daemon's environments.

PyTorch traces as if every input size were at least 2, yet an exported program runs at 0 and 1. So
proofs are made over the sizes that can really occur, which are more than the ShapeEnv's ranges.
"""

from __future__ import annotations

import collections
import enum
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from torch.fx.experimental.symbolic_shapes import ShapeGuard, SLoc

from shapeguard._client import Client
from shapeguard._environment import Environment
from shapeguard._errors import ContradictionError
from shapeguard._questions import Questions
from shapeguard._results import Json
from shapeguard.torch._symbolic.printer import Expr, Printed, printed
from shapeguard.torch._symbolic.regions import Asserts

ShapeEnv = Any
Range = tuple[int | None, int | None]

_OPEN: Range = (None, None)
_ASSUMED_MINIMUM = 2

# What users declared, by ShapeEnv and symbol. Guards narrow the ShapeEnv's own ranges in place.
declared_ranges: weakref.WeakKeyDictionary[ShapeEnv, dict[Expr, Range]] = (
    weakref.WeakKeyDictionary()
)

# By ShapeEnv, the quotients that stand for longer sizes. Only the daemon may settle a question on
# one, since PyTorch would leave out sizes 0 and 1.
short_quotients: weakref.WeakKeyDictionary[ShapeEnv, set[Expr]] = weakref.WeakKeyDictionary()


def has_short_quotient(shape_env: ShapeEnv, expr: Expr) -> bool:
    quotients = short_quotients.get(shape_env) if short_quotients else None
    return bool(quotients and expr.has_xfree(quotients))


class Open(enum.Enum):
    """Why a question has no answer."""

    VARIES = enum.auto()  # within the ShapeEnv's own ranges, so SymPy cannot settle it either
    UNKNOWN = enum.auto()  # SymPy may be able to
    GAVE_UP = enum.auto()  # the daemon ran out of time or lost a worker


Answer = Expr | Open


def as_range(values: Any) -> Range:
    """The bounds of one of PyTorch's ValueRanges."""
    low, high = (int(end) if end.is_Integer else None for end in (values.lower, values.upper))
    return low, high


def hints_of(shape_env: ShapeEnv) -> dict[Expr, Expr]:
    """The example value of each symbol that has one."""
    hints: dict[Expr, Expr] | None = getattr(shape_env, "backed_var_to_val", None)
    return shape_env.var_to_val if hints is None else hints


def add_guard(shape_env: ShapeEnv, condition: Expr) -> None:
    """As it is: PyTorch would leave out one that its assumption about sizes 0 and 1 implies."""
    shape_env.guards.append(ShapeGuard(condition, SLoc("shapeguard", None), False))


def _within(inner: Range, outer: Range) -> bool:
    return (outer[0] is None or (inner[0] is not None and inner[0] >= outer[0])) and (
        outer[1] is None or (inner[1] is not None and inner[1] <= outer[1])
    )


class Mirror:
    """Answers questions about one ShapeEnv, and follows it as it changes."""

    def __init__(self, shape_env: ShapeEnv, client: Client) -> None:
        self._shape_env = weakref.ref(shape_env)
        self._client = client
        self._lock = threading.RLock()
        self._seen: object = None
        self._asserts = Asserts()
        self._ranges: dict[Expr, Range] = {}
        self._traced_minimums: dict[str, int] = {}  # where they are above the real ones
        self._answers: dict[tuple[Expr, bool], Answer] = {}
        self._environment: Environment | None = None
        self._sent_ranges: dict[Expr, Range] = {}
        self._sent_facts: set[str] = set()
        self._up_to_date = False
        self._contradictory = False

    def answer(
        self, expr: Expr, timeout_ms: int, *, use_facts: bool = True, given: Sequence[Expr] = ()
    ) -> Answer:
        """The constant that `expr` always equals. Without `use_facts`, only ranges count."""
        with self._lock:
            shape_env = self._shape_env()
            self._observe(shape_env)
            if given:
                return self._ask(shape_env, expr, timeout_ms, use_facts, given)
            known = self._answers.get((expr, use_facts))
            if known is None:
                known = self._ask(shape_env, expr, timeout_ms, use_facts, ())
                self._answers[expr, use_facts] = known
            return known

    def stands_alone(self, expr: Expr, timeout_ms: int) -> bool:
        """Whether `expr` is still constant without the guards that a cache may drop: those on
        symbols that neither it nor an assert mentions."""
        with self._lock:
            shape_env = self._shape_env()
            assert shape_env
            own = expr.free_symbols.union(*(fact.free_symbols for fact in self._asserts.all))
            groups = [(guard.expr, guard.expr.free_symbols) for guard in shape_env.guards]
            foreign = {guard for guard, group in groups if group & own and group - own}
            question = self._readable(expr)
            if not foreign or not question:
                return not foreign
            facts = set(self._facts(shape_env)).difference(self._texts(foreign))
            params = {
                "expr": question.text,
                "symbols": self._declarations(shape_env, self._ranges),
                "assume": [*facts, *self._texts(self._asserts.on_the_way_to(question.symbols))],
                "timeout_ms": timeout_ms,
            }
            if isinstance(expr, sympy.Expr):
                return not isinstance(_constant(self._client, params), Open)
            return not isinstance(_truth(self._client, params, None), Open)

    def decision(self, expr: Expr, timeout_ms: int) -> Json | None:
        """The daemon's whole result for a truth, or None if it cannot be asked."""
        with self._lock:
            shape_env = self._shape_env()
            self._observe(shape_env)
            question = self._readable(expr)
            environment = question and self._synchronise(shape_env)
            if not question or not environment:
                return None
            assume = self._texts(self._asserts.on_the_way_to(question.symbols))
            result: Json = environment.call(
                "decide", expr=question.text, assume=assume, timeout_ms=timeout_ms
            )
            return result

    def close(self) -> None:
        with self._lock:
            if self._environment:
                self._environment.close()
            self._environment, self._up_to_date = None, False

    def _observe(self, shape_env: ShapeEnv) -> None:
        """Forgets all answers if the ShapeEnv has changed in any way.

        Its version counter misses new guards and narrower ranges, and so does `get_axioms`.
        Comparing the containers is quick, because their items are mostly the same objects.
        """
        guards, asserts = shape_env.guards, shape_env.deferred_runtime_asserts
        ranges, replacements = shape_env.var_to_range, shape_env.replacements
        if (guards, asserts, ranges, replacements) == self._seen:
            return
        copied_asserts = {symbol: list(items) for symbol, items in asserts.items()}
        self._seen = (list(guards), copied_asserts, dict(ranges), dict(replacements))
        self._answers.clear()
        self._up_to_date = False
        self._asserts.read(shape_env)
        self._read_ranges(shape_env)

    def _read_ranges(self, shape_env: ShapeEnv) -> None:
        hints, declared = hints_of(shape_env), declared_ranges.get(shape_env, {})
        self._ranges, self._traced_minimums = {}, {}
        for symbol, values in shape_env.var_to_range.items():
            hint = hints.get(symbol)
            if not (symbol.is_Symbol and printed(symbol) and (hint is None or hint.is_Integer)):
                continue  # a float, or the ragged size of a nested tensor
            if symbol in shape_env.replacements:
                self._ranges[symbol] = _OPEN  # what it equals has the range that is checked
                continue
            low, high = as_range(values)
            traced = max(low or 0, 1) if symbol.is_positive else low
            if symbol.name.startswith("s") and low is not None and 0 < low <= _ASSUMED_MINIMUM:
                low = min(low, declared.get(symbol, _OPEN)[0] or 0)
            if traced is not None and traced != low:
                self._traced_minimums[symbol.name] = traced
            self._ranges[symbol] = (low, high)

    def _readable(self, expr: Expr) -> Printed | None:
        text = printed(expr)
        return text if text and self._ranges.keys() >= text.symbols else None

    def _declarations(self, shape_env: ShapeEnv, symbols: Iterable[Expr]) -> Json:
        hints = hints_of(shape_env)
        return {
            symbol.name: (*self._ranges[symbol], int(hints[symbol]) if symbol in hints else None)
            for symbol in symbols
        }

    def _facts(self, shape_env: ShapeEnv) -> list[str]:
        """Leaving one out loses proofs and nothing else."""
        exprs = [guard.expr for guard in shape_env.guards]
        exprs += self._asserts.everywhere()
        facts = [
            f"{symbol.name} == {value.text}"
            for symbol, replacement in shape_env.replacements.items()
            if symbol in self._ranges and (value := self._readable(replacement))
        ]
        return facts + self._texts(exprs)

    def _texts(self, facts: Iterable[Expr]) -> list[str]:
        return [fact.text for fact in map(self._readable, facts) if fact]

    def _synchronise(self, shape_env: ShapeEnv) -> Environment | None:
        """The environment with all that is known, or None if that has no point."""
        if not self._up_to_date:
            facts = self._facts(shape_env)
            try:
                self._send(shape_env, facts)
                self._contradictory = False
            except ContradictionError:
                self._contradictory = True
            self._up_to_date = True
        return None if self._contradictory else self._environment

    def _send(self, shape_env: ShapeEnv, facts: list[str]) -> None:
        grew = self._sent_facts.issubset(facts) and all(
            symbol in self._ranges and _within(self._ranges[symbol], sent)
            for symbol, sent in self._sent_ranges.items()
        )
        if self._environment and grew:
            news = [fact for fact in facts if fact not in self._sent_facts]
            for symbol, sent in self._sent_ranges.items():
                for sign, old, new in zip((">=", "<="), sent, self._ranges[symbol], strict=True):
                    if new != old:
                        news.append(f"{symbol.name} {sign} {new}")
            fresh = [symbol for symbol in self._ranges if symbol not in self._sent_ranges]
            if news or fresh:
                self._environment.assume(*news, symbols=self._declarations(shape_env, fresh))
        else:
            self.close()
            symbols = self._declarations(shape_env, self._ranges)
            self._environment = self._client.environment(symbols=symbols, assume=facts)
        self._sent_ranges, self._sent_facts = self._ranges, set(facts)

    def _ask(
        self,
        shape_env: ShapeEnv,
        expr: Expr,
        timeout_ms: int,
        use_facts: bool,
        given: Sequence[Expr],
    ) -> Answer:
        question = self._readable(expr)
        if question and not use_facts and not question.symbols.isdisjoint(shape_env.replacements):
            question = self._readable(shape_env.replace(expr))
        if not question:
            return Open.UNKNOWN
        params: Json = {"expr": question.text, "timeout_ms": timeout_ms}
        minimums = self._traced_minimums
        asked: Questions | None = self._client
        if use_facts:
            asked = self._synchronise(shape_env)
            given = [*given, *self._asserts.on_the_way_to(question.symbols)]
        else:
            params["symbols"] = self._declarations(shape_env, question.symbols)
            minimums = {name: low for name, low in minimums.items() if name in params["symbols"]}
        if given:
            params["assume"] = self._texts(given)
        try:
            if asked is None:
                return Open.UNKNOWN
            if isinstance(expr, sympy.Expr):
                return _constant(asked, params) if expr.is_integer else Open.UNKNOWN
            # SymPy reads more than we do into floats and into sizes that depend on the data.
            same_view = not question.has_floats and hints_of(shape_env).keys() >= question.symbols
            return _truth(asked, params, minimums if same_view and not given else None)
        except ContradictionError:
            return Open.UNKNOWN


def _constant(asked: Questions, params: Json) -> Answer:
    """Unless it varies between two points that come cheaply, its bounds tell."""
    if asked.call("decide", **{**params, "expr": f"{params['expr']} % 2 == 0"}).get("reason"):
        return Open.UNKNOWN
    bounds = asked.call("bounds", **params)
    constant = bounds["min"] is not None and bounds["min"] == bounds["max"]
    return sympy.Integer(bounds["min"]) if constant else Open.UNKNOWN


def _truth(asked: Questions, params: Json, traced_minimums: dict[str, int] | None) -> Answer:
    """With `traced_minimums`, also finds out whether it varies in the ShapeEnv's own ranges."""
    result = asked.call("decide", **params)
    if result["verdict"] != "undecidable":
        return sympy.true if result["verdict"] == "true" else sympy.false
    if result["reason"] != "varies":
        return Open.UNKNOWN if result["reason"] == "unsupported" else Open.GAVE_UP
    if traced_minimums is None:
        return Open.UNKNOWN
    points = result["true_at"], result["false_at"]
    if any(point[name] < low for point in points for name, low in traced_minimums.items()):
        traced = [f"{name} >= {low}" for name, low in traced_minimums.items()]
        result = asked.call("decide", **params, assume=traced)
    return Open.VARIES if result.get("reason") == "varies" else Open.UNKNOWN


class Mirrors:
    """The mirrors of the ShapeEnvs that were asked about last. PyTorch's caches keep ShapeEnvs
    alive, so their environments cannot wait for the garbage collector."""

    _KEPT = 8

    def __init__(self, client: Client) -> None:
        self.client = client
        self._lock = threading.Lock()
        self._mirrors: collections.OrderedDict[weakref.ref[ShapeEnv], Mirror] = (
            collections.OrderedDict()
        )

    def of(self, shape_env: ShapeEnv) -> Mirror:
        key = weakref.ref(shape_env)
        with self._lock:
            mirror = self._mirrors.get(key)
            if mirror is None:
                mirror = self._mirrors[key] = Mirror(shape_env, self.client)
                if len(self._mirrors) > self._KEPT:
                    self._mirrors.popitem(last=False)[1].close()
            self._mirrors.move_to_end(key)
            return mirror

    def close(self) -> None:
        with self._lock:
            while self._mirrors:
                self._mirrors.popitem()[1].close()
