"""A declared range, and the parts of it that conditions mark out."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping, Sequence

from shapeguard._client import Client
from shapeguard._errors import ContradictionError, LimitError
from shapeguard._results import Json, Point, Verdict
from shapeguard.covering import words

Shapes = dict[str, list[int]]
# An expression in the declared symbols, and the `file` and `line` of the model that is behind it.
Condition = tuple[str, Json | None]

SIZES = "all.sizes"  # the one input of a contract that speaks of the symbols themselves

_QUESTION_MS = 2000
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text))


def substituted(text: str, values: Mapping[str, object]) -> str:
    """The expression with these expressions in place of names."""
    return _NAME.sub(lambda name: f"({values[name[0]]})" if name[0] in values else name[0], text)


def all_of(conditions: Iterable[Condition]) -> str:
    return " and ".join(f"({text})" for text, _ in conditions) or "True"


def pinned(point: Point) -> list[Condition]:
    """The conditions that hold at this point alone."""
    return [(f"{name} == {value}", None) for name, value in point.items()]


@dataclasses.dataclass(frozen=True)
class Space:
    """`scope` has `symbols`, each with a `min` of 0 or more and perhaps a `max`; `inputs`; and the
    list `assume`, which speaks only of the symbols. `example` is a point, or None.
    `timeout_ms` is the budget of a proof that the result depends on."""

    client: Client
    scope: Json
    example: Point | None = None
    timeout_ms: int = 60_000

    @property
    def symbols(self) -> Json:
        symbols: Json = self.scope["symbols"]
        return symbols

    def within(self, conditions: Iterable[Condition]) -> Json:
        """The scope of the points at which the conditions hold."""
        return self.scope | {"assume": [*self.scope["assume"], *(text for text, _ in conditions)]}

    def contract(self, conditions: Sequence[Condition]) -> Json:
        contract = {"version": 1, **self.scope, "guards": [text for text, _ in conditions]}
        lines = [line for _, line in conditions]
        return contract | ({"origins": lines} if any(lines) else {})

    def of_symbols(self) -> Json:
        """The same points, with the symbols as the one input, so that results speak of them."""
        dims = {dim for shape in self.scope["inputs"].values() for dim in shape}
        formulas = sorted(dim for dim in dims if isinstance(dim, str) and dim not in self.symbols)
        assume = [*self.scope["assume"], *(f"{formula} >= 0" for formula in formulas)]
        return {"symbols": self.symbols, "inputs": {SIZES: [*self.symbols]}, "assume": assume}

    def narrowed(self, fix: Json) -> Space:
        symbols = {name: own | fix["symbols"].get(name, {}) for name, own in self.symbols.items()}
        scope = self.scope | {"symbols": symbols, "assume": [*self.scope["assume"], *fix["assume"]]}
        return dataclasses.replace(self, scope=scope)

    def shapes_at(self, point: Point) -> Shapes:
        def size(dim: int | str) -> int:
            if isinstance(dim, int) or dim in point:
                return dim if isinstance(dim, int) else point[dim]
            return int(self.client.simplify(substituted(dim, point)))

        return {name: [*map(size, dims)] for name, dims in self.scope["inputs"].items()}

    def least(self, conditions: Iterable[Condition]) -> Point | None:
        """The point with the smallest sizes at which the conditions hold, if one is found."""
        scope = self.of_symbols()
        scope["assume"] += [text for text, _ in conditions]
        try:
            gap = self.client.coverage([], scope, brief=True, timeout_ms=_QUESTION_MS).get("gap")
        except (ContradictionError, LimitError):
            return None
        return None if gap is None else dict(zip(self.symbols, gap[SIZES], strict=True))

    def extent(self, name: str, conditions: Iterable[Condition]) -> tuple[int, int | None]:
        """Bounds on a symbol where the conditions hold, which they do somewhere."""
        bounds = self.client.bounds(name, **self.within(conditions), timeout_ms=_QUESTION_MS)
        return bounds.min or 0, bounds.max

    def broken(self, conditions: Sequence[Condition], point: Point) -> list[Condition]:
        """Those that do not hold at the point. One that raises does not."""
        symbols = {name: (value, value) for name, value in point.items()}
        calls = [("decide", {"expr": text, "symbols": symbols}) for text, _ in conditions]
        answers, found = self.client.batch(calls, return_errors=True), []
        for condition, answer in zip(conditions, answers, strict=True):
            if isinstance(answer, Exception) and not isinstance(answer, ContradictionError):
                raise answer
            if isinstance(answer, Exception) or answer["verdict"] != "true":
                found.append(condition)
        return found

    def implies(self, given: Sequence[Condition], claims: Sequence[Condition]) -> bool:
        """Whether it is proved that the claims hold, and do not raise, wherever `given` hold."""
        contract = self.within(given) | {"guards": [text for text, _ in claims]}
        try:
            return self.client.check(contract, brief=True, timeout_ms=_QUESTION_MS).ok
        except ContradictionError:
            return False

    def pruned(self, conditions: Sequence[Condition]) -> list[Condition]:
        """The same conjunction. A condition leaves it only on a proof from the declared range and
        the conditions that are still there, so what stays implies all that left. The longest are
        the first to go."""
        lines: dict[str, Json | None] = {}
        for text, line in conditions:
            lines[text] = lines.get(text) or line
        kept = [condition for condition in lines.items() if not self.implies([], [condition])]
        for condition in sorted(kept, key=lambda own: (own[1] is not None, -len(own[0]))):
            others = [other for other in kept if other is not condition]
            if others and self.implies(others, [condition]):
                kept = others
        return kept

    def can_be(self, claim: str, conditions: Sequence[Condition]) -> Point | None:
        """A point at which the claim and the conditions hold; empty if that is not settled."""
        try:
            answer = self.client.decide(claim, **self.within(conditions), timeout_ms=_QUESTION_MS)
        except ContradictionError:
            return None
        if answer.verdict is Verdict.FALSE:
            return None
        return self.least([*conditions, (claim, None)]) or {}

    def describe(self, conditions: Sequence[Condition]) -> str:
        """`b=1..4 n=8..400 where n % 8 == 0`"""
        contract = self.of_symbols() | {"assume": [], "guards": [text for text, _ in conditions]}
        plan = self.client.call("guard", contract=contract, format="json", timeout_ms=_QUESTION_MS)
        dims = dict(zip(self.symbols, json.loads(plan["code"])["inputs"][0]["dims"], strict=True))
        steps = [
            f"{name} % {dim['modulus']} == {dim['remainder']}"
            for name, dim in dims.items()
            if dim.get("modulus", 0) > 1
        ]
        place = re.compile(rf"L\['{SIZES}'\]\.shape\[(\d+)\]")
        tests = [place.sub(lambda at: [*dims][int(at[1])], t["condition"]) for t in plan["tests"]]
        return words.region_text(dims, [*steps, *(f"({t})" if " or " in t else t for t in tests)])
