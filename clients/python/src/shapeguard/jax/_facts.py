"""One symbolic scope in the daemon's terms, with what was asked about it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from shapeguard._client import Client
from shapeguard._errors import ContradictionError, LimitError
from shapeguard._results import Json, Point
from shapeguard.covering import words
from shapeguard.covering.space import names_in, substituted
from shapeguard.jax._internals import ARITHMETIC, Memo, constraints_of, fold
from shapeguard.jax._judge import Claim, Scope, Size

LARGEST = 2**31 - 1

_LONGEST_UNNAMED = 80  # a size can double in length with each layer of a model
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "//": 2, "%": 2}
_ATOM = 3
_FEW = 32
_ORDINARY_ELEMENTS = 2**24  # of an input; an overflow that needs more is not worth a warning
_FITTING_EFFORT = 20
_MOST_OVERFLOWS = 4


class InternalNameError(Exception):
    """A size has a name such as `args[0].shape[0]`, which JAX makes for its own assertions."""


class Facts:
    """`point` is a point of the scope. If none is given, it is one with large and different sizes,
    at which few things are equal by chance."""

    def __init__(
        self, client: Client, scope: Scope, effort: int | None, point: Point | None = None
    ):
        self._client, self._effort = client, effort
        self._texts: Memo[tuple[str, int]] = {}
        self._values: Memo[int] = {}
        self._names: dict[str, str] = {}  # of long parts, by their text
        self._answers: dict[str, Json] = {}
        self._fresh = itertools.count()
        self.symbols: dict[str, Json] = {}
        self.divisors: dict[str, None] = {}
        self.assume = [*map(self.text, constraints_of(scope))]
        self.point = point or self._some_point()

    def _spell(self, op: str, a: Any, b: Any = None) -> tuple[str, int]:
        if op == "int":
            return str(a), _ATOM
        if op == "symbol":
            if not a.isidentifier():
                raise InternalNameError
            self.symbols.setdefault(a, {"min": 1})
            return a, _ATOM
        if op in ("//", "%") and not b[0].isdigit():
            self.divisors[b[0]] = None
        level = _PRECEDENCE.get(op, _ATOM)
        if level == _ATOM:
            text = f"{op}({a[0]}, {b[0]})"
        else:
            left, right = (
                a[0] if a[1] >= level else f"({a[0]})",
                b[0] if b[1] > level else f"({b[0]})",
            )
            text = f"{left}{op}{right}" if op in ("*", "//") else f"{left} {op} {right}"
            text = f"-{right}" if (left, op) == ("-1", "*") else text
        if len(text) <= _LONGEST_UNNAMED:
            return text, level
        return self._names.setdefault(text, f"_part{next(self._fresh)}"), _ATOM

    def spelt(self, size: Size) -> str:
        return fold(size, self._spell, self._texts)[0]

    def text(self, claim: Claim) -> str:
        left, right = self.spelt(claim.left), self.spelt(claim.right)
        if left.lstrip("-").isdigit():
            return f"{right} { {'>=': '<=', '<': '>'}.get(claim.op, claim.op) } {left}"
        return f"{left} {claim.op} {right}"

    def in_full(self, text: str) -> str:
        """Without the names of long parts."""
        for name, part in reversed(self._let([text]).items()):
            text = substituted(text, {name: part})
        return text

    def _let(self, texts: Iterable[str]) -> dict[str, str]:
        needed, let = set().union(*map(names_in, texts)) if self._names else set(), {}
        for text, name in reversed([*self._names.items()]):
            if name in needed:
                let[name] = text
                needed |= names_in(text)
        return dict(reversed(let.items()))

    def _ask(self, method: str, expr: str | None, more: Sequence[str] = (), **params: Any) -> Json:
        assume = [*self.assume, *more]
        params = {"symbols": dict(self.symbols), "effort": self._effort, "expr": expr, **params}
        let = self._let([expr or "", *assume])
        given = {name: value for name, value in params.items() if value is not None}
        result: Json = self._client.call(method, assume=assume, let=let, **given)
        return result

    def _some_point(self) -> Point:
        large = [f"{name} >= {1009 + 104 * index}" for index, name in enumerate(self.symbols)]
        for wishes in (large, []) if self.assume else ():
            try:
                if point := self._ask("point", None, wishes)["at"]:
                    return dict(point)
            except ContradictionError:
                if not wishes:
                    raise
        if self.assume and self.symbols:
            raise LimitError("no sizes were found that satisfy the constraints")
        return {}

    def _evaluate(self, op: str, *args: Any) -> int:
        if op != "symbol":
            return int(ARITHMETIC[op](*args))
        if not args[0].isidentifier():
            raise InternalNameError
        return self.point.setdefault(args[0], 2003 + 104 * len(self.point))

    def value(self, size: Size) -> int:
        """At the point. It may raise `ZeroDivisionError`."""
        return fold(size, self._evaluate, self._values)

    def is_true(self, claim: Claim) -> bool:
        """At the point."""
        return bool(ARITHMETIC[claim.op](self.value(claim.left), self.value(claim.right)))

    def decide(self, claim: Claim) -> Json:
        """The result of `decide`. It has no verdict that leaves out a division by zero."""
        text = self.text(claim)
        if text not in self._answers:
            result = self._ask("decide", text)
            self._answers[text] = {"verdict": "undecidable"} if result.get("may_raise") else result
        return self._answers[text]

    def has_few_values(self, size: Size) -> bool:
        bounds = self._ask("bounds", self.spelt(size))
        return None not in (bounds["min"], bounds["max"]) and bounds["max"] - bounds["min"] < _FEW

    def learn(self, claim: Claim) -> None:
        self.assume.append(self.text(claim))
        self._answers = {k: v for k, v in self._answers.items() if v["verdict"] != "undecidable"}

    def _fit(self, sizes: Sequence[str], most: int, more: Sequence[str] = ()) -> Json:
        symbols = {name: own | {"max": most} for name, own in self.symbols.items()}
        whole = f"max(0, {', '.join(sizes)})"
        try:
            return self._ask("fits", whole, more, symbols=symbols, bits=32, effort=_FITTING_EFFORT)
        except ContradictionError:
            return {"fits": True}

    def overflows(
        self, sizes: Sequence[Size], shapes: Sequence[Sequence[Size]]
    ) -> list[tuple[str, Point]] | None:
        """None if the sizes are proved to fit in 32 bits. Otherwise the parts that are found to
        overflow while the inputs, which have these shapes, are of an ordinary size; and where."""
        texts = [text for text in dict.fromkeys(map(self.spelt, sizes)) if text not in self.symbols]
        if not texts or self._fit(texts, LARGEST)["fits"]:
            return None
        products = dict.fromkeys("*".join(f"({self.spelt(n)})" for n in shape) for shape in shapes)
        more = [f"{text} <= {_ORDINARY_ELEMENTS}" for text in products if names_in(text)]
        found: list[tuple[str, Point]] = []
        while len(found) < _MOST_OVERFLOWS:
            fit = self._fit(texts, _ORDINARY_ELEMENTS, more)
            if fit["fits"] is not False:
                break
            part = self.in_full(fit["subexpression"])
            more.append(f"{part} <= {LARGEST}" if fit["value"] > 0 else f"{part} >= {-LARGEST}")
            found.append((more[-1], fit["at"]))
        return found


def overflow_text(limit: str, at: Point) -> str:
    own = {name: value for name, value in at.items() if name in names_in(limit)}
    return (
        f"JAX computes sizes in 32 bits, so the program needs {limit}, and raises from "
        f"{words.point_text(own)} on"
    )
