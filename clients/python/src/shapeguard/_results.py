"""What the methods return. None that has three outcomes can pass for a bool."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Any, NoReturn

Json = dict[str, Any]
Point = dict[str, int]


def _refuse_truth(*_: object) -> NoReturn:
    raise TypeError(
        "a verdict is true, false or undecidable, and so is no bool: "
        "compare it with Verdict.TRUE, or use guard_or_true or guard_or_false"
    )


class Verdict(enum.Enum):
    """Whether an expression holds at every point of a scope, at none, or neither is known."""

    TRUE = "true"
    FALSE = "false"
    UNDECIDABLE = "undecidable"

    __bool__ = _refuse_truth

    def __eq__(self, other: object) -> bool:
        if isinstance(other, bool):
            _refuse_truth()
        return self is other

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True, kw_only=True)
class _Remarks:
    """What any answer may come with. It leaves out the points at which the expression raises."""

    may_raise: bool = field(default=False, repr=False, compare=False)
    raises_at: Point | None = field(default=None, repr=False, compare=False)
    limit: str | None = field(default=None, repr=False, compare=False)  # "effort" or "clock"


def remarks(result: Json) -> Json:
    return {name: result[name] for name in ("may_raise", "raises_at", "limit") if name in result}


@dataclass(frozen=True)
class Decision(_Remarks):
    """The result of `decide`. With the reason "varies" come a point for each truth value."""

    verdict: Verdict
    by: str | None = None
    reason: str | None = None
    true_at: Point | None = None
    false_at: Point | None = None
    explanation: Json | None = None

    __bool__ = _refuse_truth

    @classmethod
    def from_json(cls, result: Json) -> Decision:
        members = ("by", "reason", "true_at", "false_at", "explanation")
        return cls(Verdict(result["verdict"]), *map(result.get, members), **remarks(result))


@dataclass(frozen=True)
class Fallback(_Remarks):
    """The result of `guard_or_true` or `guard_or_false`, which counts as its `value`."""

    value: bool
    static: bool
    guard: str | None = None

    def __bool__(self) -> bool:
        return self.value


@dataclass(frozen=True)
class Bounds(_Remarks):
    """Every value lies in [min, max], and leaves `remainder` when divided by `modulus`."""

    min: int | None
    max: int | None
    exact: bool
    modulus: int | None = None
    remainder: int | None = None


@dataclass(frozen=True)
class Fit(_Remarks):
    """The result of `fits`. It is true only if every part is proved to fit.

    If one does not, `subexpression` has this `value` at the point `at`, and `widest` may have the
    bounds within which all do. If it was not settled, `fits` is None and `reason` says why.
    """

    fits: bool | None
    at: Point | None = None
    subexpression: str | None = None
    value: int | None = None
    widest: dict[str, dict[str, int]] | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.fits is True


class Result(Json):
    """The result of `reuse`, `coverage`, `diff` or `nearest`, as the protocol gives it."""

    def __bool__(self) -> NoReturn:
        raise TypeError(f"test one of this result's members instead: {', '.join(self)}")


@dataclass(frozen=True)
class Violation:
    """One cause for which a contract's guards fail."""

    kind: str
    message: str
    guard: str | None = None
    at: Point | None = None
    shapes: dict[str, list[int]] | None = None


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `check`. It is true only if the contract is proved to pass."""

    status: str
    violations: list[Violation]
    fix: Json | None
    json: Json = field(compare=False)

    @classmethod
    def from_json(cls, result: Json) -> Report:
        violations = [
            Violation(item["kind"], item["message"], *map(item.get, ("guard", "at", "shapes")))
            for item in result["violations"]
        ]
        return cls(result["status"], violations, result.get("fix"), result)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def unchecked(self) -> list[Json]:
        """What depends on sizes and was not examined. With `strict=True` it is unproved."""
        return list(self.json.get("unchecked", ()))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        """The first cause and the fix on one line, as pytest shows it. `str` has the rest."""
        items = (*self.json["violations"], *self.json.get("unproved", ()))
        parts = [f"{self.status}: {items[0]['message']}" if items else self.status]
        if self.fix:
            parts += [f"fix: {self.fix['summary']}", *self.fix.get("dims", ())]
        return f"<{'; '.join(parts)}>"

    def __str__(self) -> str:
        lines = [self.status]
        for item in (*self.json["violations"], *self.json.get("unproved", ())):
            lines += [f"  {item[member]}" for member in ("message", "advice") if member in item]
        if fix := self.fix or self.json.get("partial_fix"):
            lines.append(f"  It is proved to pass with {fix['summary']}:")
            lines += [f"    {line}" for line in fix.get("dims", ())]
        lines += [f"  not examined: {item['message']}" for item in self.unchecked]
        return "\n".join(lines)
