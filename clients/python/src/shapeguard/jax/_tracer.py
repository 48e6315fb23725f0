"""Exports a function at one point, and notes the conditions under which the result is true.

A branch in the caller's code takes its value at the point, and that is a condition. JAX's own code
first gets the answers that it has for "not known", since it often has a general way to go on. Only
if that fails is it told, one question at a time, what holds at the point.
"""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import json
import math
import traceback
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from shapeguard._client import Client
from shapeguard._errors import Error
from shapeguard._results import Json, Point
from shapeguard.covering import (
    Condition,
    Difference,
    Failure,
    Served,
    Space,
    TraceError,
    Tracer,
    words,
)
from shapeguard.covering.space import pinned
from shapeguard.jax import _spelling
from shapeguard.jax._facts import Facts, InternalNameError
from shapeguard.jax._internals import in_charge, is_symbolic, value_at
from shapeguard.jax._judge import Assertions, Claim, Request, Scope, Size
from shapeguard.jax._proofs import VERDICTS, Proofs, inconclusive
from shapeguard.jax._sites import Site, line_among

Exported = Any

_ONE_AT_A_TIME = 8  # retraces, after which JAX is told all that holds at the point
_MOST_RETRACES = 40
_LAST_MISMATCHES = 12  # of a trace that failed, among which its cause is taken to be
_TRIES_FOR_A_POINT = 6
_MOST_ELEMENTS_RUN = 2**20


@dataclasses.dataclass
class _Told:
    """What JAX's own code is told: the equalities by their text, and `>=` at these places."""

    places: set[Hashable]
    equalities: set[str] = dataclasses.field(default_factory=set)
    everything: bool = False


class _Trace(Proofs):
    """Other scopes, such as that of a program which the function calls, only get proofs."""

    def __init__(self, client: Client, effort: int | None, scope: Scope, point: Point, told: _Told):
        self.facts = Facts(client, scope, effort, dict(point))
        super().__init__(client, effort, {scope: self.facts})
        self._scope, self._told = scope, told
        self.guards: list[tuple[Claim, Json | None]] = []
        self.mismatches: list[Claim] = []  # equalities that do not hold at the point
        self.withheld: list[tuple[Claim, Hashable, Exception | None]] = []
        self.overflows: list[tuple[str, Point]] = []

    def holds(self, scope: Scope, claim: Claim, site: Callable[[], Site]) -> bool | None:
        if scope is not self._scope:
            return super().holds(scope, claim, site)
        try:
            is_true, where = self.facts.is_true(claim), None
        except InternalNameError:
            return None
        if claim.op == "==" and not is_true and not (where := site()).is_branch:
            self.mismatches.append(claim)
            return False
        result = self.facts.decide(claim)
        if result["verdict"] in VERDICTS:
            return VERDICTS[result["verdict"]]
        where, told = where or site(), self._told
        is_told = self.facts.text(claim) in told.equalities or (
            claim.op == ">=" and where.place in told.places
        )
        if where.is_branch or is_told or told.everything:
            self._guard(claim if is_true else claim.negated(), where)
            return is_true
        error = inconclusive(self.facts, claim, result) if claim.op == ">=" else None
        self.withheld.append((claim, where.place, error))
        if error:
            raise error
        return False

    def integer(self, size: Size, site: Callable[[], Site]) -> int | None:
        """Each value then takes a program."""
        value = super().integer(size, site)
        is_own = size.scope is self._scope and self.sample(size) is not None
        if value is None and is_own and self.facts.has_few_values(size):
            value = self.facts.value(size)
            self._guard(Claim(size, "==", value), site())
        return value

    def _guard(self, claim: Claim, site: Site) -> None:
        self.guards.append((claim, site.line))
        self.facts.learn(claim)

    def assertions(
        self, scope: Scope, sizes: Sequence[Size], shapes: Sequence[Sequence[Size]]
    ) -> Assertions:
        if scope is not self._scope:
            return super().assertions(scope, sizes, shapes)
        found = self.facts.overflows(sizes, shapes)
        self.overflows = found or []
        claims = [
            (claim, f"This program needs {self.text(claim)}, which does not hold")
            for claim, _ in self.guards
        ]
        return Assertions(claims, () if found is None else sizes)

    def later(self) -> contextlib.AbstractContextManager[Any]:
        return in_charge(Proofs(self.client, self.effort, {self._scope: self.facts}))

    def text(self, claim: Claim) -> str:
        return self.facts.in_full(self.facts.text(claim))

    def conditions(self) -> list[Condition]:
        return [(self.text(claim), line) for claim, line in self.guards]

    def degenerate(self) -> list[str]:
        """Where a size is 0 the function may fail unseen by JAX, as `max` of nothing does."""
        claims = [*self.mismatches, *(claim for claim, _, error in self.withheld if not error)]
        texts = {self.facts.text(c): c for c in claims if not is_symbolic(c.right) and c.right == 0}
        empty = [self.text(c) for c in texts.values() if self.facts.decide(c)["verdict"] != "false"]
        return [*empty, *(f"{self.facts.in_full(text)} == 0" for text in self.facts.divisors)]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


def _line_of(error: Exception) -> Json | None:
    return line_among(reversed([*traceback.walk_tb(error.__traceback__)]))


def _input_names(request: Request) -> list[str]:
    """One for each leaf of the arguments: its parameter and its path, joined by dots."""
    try:
        parameters = inspect.signature(request.function).parameters.values()
        positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    except (TypeError, ValueError):
        positional = []
    names: dict[str, None] = {}
    for (group, first, *rest), _ in jax.tree.flatten_with_path((request.args, request.kwargs))[0]:
        is_named = group.idx == 0 and first.idx < len(positional)
        start = (
            positional[first.idx] if is_named else first.key if group.idx else f"args.{first.idx}"
        )
        name = ".".join([start, *(jax.tree_util.keystr([key], simple=True) for key in rest)])
        names[name if name not in names else f"{name}.{len(names)}"] = None
    return [*names]


class JaxTracer(Tracer[Exported]):
    """`overflows` has, by the `id` of each program, the limits that 32 bits put on it."""

    def __init__(self, client: Client, request: Request, effort: int | None) -> None:
        self._client, self._request, self._effort = client, request, effort
        self._places: set[Hashable] = set()
        self._found: dict[Hashable, Served[Exported] | Failure] = {}
        self.overflows: dict[int, list[tuple[str, Point]]] = {}
        leaves = dict(
            zip(_input_names(request), jax.tree.leaves((request.args, request.kwargs)), strict=True)
        )
        shapes = {name: leaf.shape for name, leaf in leaves.items() if hasattr(leaf, "shape")}
        sizes = [size for shape in shapes.values() for size in shape if is_symbolic(size)]
        self._scope = sizes[0].scope if sizes else jax.export.SymbolicScope()
        facts = Facts(client, self._scope, effort)
        inputs = {
            name: [facts.in_full(facts.spelt(n)) if is_symbolic(n) else int(n) for n in shape]
            for name, shape in shapes.items()
        }
        self.space = Space(
            client,
            {
                "inputs": inputs,
                **_spelling.as_ranges(facts.symbols, map(facts.in_full, facts.assume)),
            },
        )

    def served(self, program: Exported) -> Served[Exported]:
        return next(
            s for s in self._found.values() if isinstance(s, Served) and s.program is program
        )

    def _specs(self, point: Point) -> tuple[Any, Any]:
        def replaced(leaf: Any) -> Any:
            if is_symbolic(leaf):
                return value_at(leaf, point)
            if not any(map(is_symbolic, getattr(leaf, "shape", ()))):
                return leaf
            return leaf.update(shape=tuple(value_at(size, point) for size in leaf.shape))

        args, kwargs = jax.tree.map(replaced, (self._request.args, self._request.kwargs))
        return args, kwargs

    def _error_at(self, point: Point) -> Exception | None:
        try:
            args, kwargs = self._specs(point)
            self._request.function.trace(*args, **kwargs)
        except Exception as error:
            return error
        return None

    def failure_at(self, point: Point) -> Failure | None:
        if not (error := self._error_at(point)):
            return None
        # The function may hold a symbolic size of its own, which has to count as its value.
        told = _Told(set(), everything=True)
        with in_charge(_Trace(self._client, self._effort, self._scope, point, told)):
            is_real = self._error_at(point)
        return Failure(point, error, _line_of(error), pinned(point)) if is_real else None

    def serve(self, point: Point) -> Served[Exported] | Failure:
        key = frozenset(point.items())
        if key not in self._found:
            self._found[key] = self._export(point)
        return self._found[key]

    def _export(self, point: Point) -> Served[Exported] | Failure:
        told, runs_plainly = _Told(self._places), False
        for attempt in range(_MOST_RETRACES):
            trace = _Trace(self._client, self._effort, self._scope, point, told)
            try:
                with in_charge(trace):
                    program = self._request.exporter(*self._request.args, **self._request.kwargs)
            except Error:
                raise
            except Exception as caught:
                error = caught
            else:
                return self._finished(trace, program, point)
            raised = [
                place for _, place, own in trace.withheld if any(own is e for e in _causes(error))
            ]
            if raised:
                self._places.update(raised)
                continue
            if not runs_plainly and (failure := self.failure_at(point)):
                texts = [
                    *dict.fromkeys(trace.text(c.negated()) for c in reversed(trace.mismatches))
                ]
                failure.conditions = [
                    *trace.conditions(),
                    *((t, None) for t in texts[:_LAST_MISMATCHES]),
                ]
                if self.space.broken(failure.conditions, point):
                    failure.conditions = pinned(point)
                return failure
            if not trace.withheld:
                break
            runs_plainly, (claim, place, was_raised) = True, trace.withheld[-1]
            told.everything = attempt >= _ONE_AT_A_TIME
            if was_raised:
                self._places.add(place)
            else:
                told.equalities.add(trace.facts.text(claim))
        refusal = TraceError(
            f"the function runs at {words.point_text(point)}, but JAX cannot export it with "
            f"symbolic sizes\n  {words.error_text(error)}",
            _line_of(error),
        )
        refusal.sizes = point
        raise refusal from error

    def _finished(
        self, trace: _Trace, program: Exported, point: Point
    ) -> Served[Exported] | Failure:
        conditions = trace.conditions()
        for text in trace.degenerate():
            case = [*conditions, (text, None)]
            if (there := self.space.least(case)) and (failure := self.failure_at(there)):
                if not self.space.broken(case, point):
                    return dataclasses.replace(self.failure_at(point) or failure, conditions=case)
                conditions.append((f"not ({text})", failure.line))
        self.overflows[id(program)] = trace.overflows
        return Served(program, point, self.space.pruned(conditions))

    def working_point(self) -> Served[Exported] | None:
        """A program for sizes that are large and round, or else as near to that as works."""
        avoided: list[Condition] = []
        for _ in range(_TRIES_FOR_A_POINT):
            wishes = [*avoided]
            for index, name in enumerate(self.space.symbols):
                for wish in (
                    f"{name} >= {96 * (index + 2)} and {name} % 96 == 0",
                    f"{name} >= 8",
                    f"{name} >= 2",
                ):
                    if self.space.least([*wishes, (wish, None)]):
                        wishes.append((wish, None))
                        break
            if (point := self.space.least(wishes)) is None:
                break
            if isinstance(found := self.serve(point), Served):
                return found
            path = " and ".join(f"({text})" for text, _ in found.conditions)
            avoided.append((f"not ({path or True})", None))
        return None

    def compare(self, item: Served[Exported], point: Point) -> Difference | Failure | None:
        """On random floats, with 0 for all other types."""
        shapes = self.space.shapes_at(point).values()
        if any(math.prod(shape) > _MOST_ELEMENTS_RUN for shape in shapes):
            return None
        if failure := self.failure_at(point):
            return failure
        random = np.random.default_rng(0)

        def filled(leaf: Any) -> Any:
            if not isinstance(leaf, jax.ShapeDtypeStruct):
                return leaf
            is_float = jax.numpy.issubdtype(leaf.dtype, jax.numpy.floating)
            return (random.standard_normal(leaf.shape) * is_float).astype(leaf.dtype)

        args, kwargs = jax.tree.map(filled, self._specs(point))
        wanted = jax.tree.leaves(self._request.function(*args, **kwargs))
        try:
            got = jax.tree.leaves(item.program.call(*args, **kwargs))
        except Exception as error:
            return Difference(words.error_text(error), error)
        for index, (a, b) in enumerate(zip(got, wanted, strict=True)):
            if a.shape != b.shape or not jax.numpy.allclose(a, b, 1e-3, 1e-4, equal_nan=True):
                return Difference(f"output {index} differs")
        return None

    def declarations(self, fix: Json) -> list[str]:
        try:
            return [f"constraints={json.dumps(_spelling.constraints(fix))}"]
        except ValueError:
            return []
