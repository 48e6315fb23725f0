"""Sizes as products, so that the factors on both sides of a Reshape can cancel."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

_UNKNOWN = "?"
_LONGEST_TEXT = 4000
_serial = itertools.count()


class Size(NamedTuple):
    """A number times factors, each a name or an expression in brackets."""

    number: int
    factors: tuple[str, ...] = ()

    def __str__(self) -> str:
        shown = [str(self.number)] if self.number != 1 or not self.factors else []
        return "*".join((*shown, *self.factors))

    @property
    def constant(self) -> int | None:
        return None if self.factors else self.number

    @property
    def known(self) -> bool:
        return not any(factor.startswith(_UNKNOWN) for factor in self.factors)

    @property
    def may_be_negative(self) -> bool:
        """Symbols are sizes, so only a minus sign or an unknown factor can make it so."""
        return not self.known or "-" in str(self)


def named(name: str) -> Size:
    return Size(1, (name,))


def unknown() -> Size:
    """A size that could not be followed. It equals only itself."""
    return named(f"{_UNKNOWN}{next(_serial)}")


def formula(template: str, *operands: Size) -> Size:
    """The expression with `{0}`, `{1}`... standing for the operands."""
    texts = (str(s) if str(s).isidentifier() or str(s).isdigit() else f"({s})" for s in operands)
    text = template.format(*texts)
    usable = all(size.known for size in operands) and len(text) <= _LONGEST_TEXT
    return named(f"({text})") if usable else unknown()


def product(sizes: Iterable[Size]) -> Size:
    sizes = list(sizes)
    number = math.prod(size.number for size in sizes)
    return Size(number, tuple(sorted(f for size in sizes for f in size.factors if number)))


def total(sizes: Iterable[Size]) -> Size:
    numbers: collections.Counter[tuple[str, ...]] = collections.Counter()
    for size in sizes:
        numbers[size.factors] += size.number
    terms = [Size(numbers[key], key) for key in sorted(numbers, reverse=True) if numbers[key]]
    if len(terms) <= 1:
        return terms[0] if terms else Size(0)
    return formula(" + ".join(f"{{{i}}}" for i in range(len(terms))), *terms)


def negative(size: Size) -> Size:
    return Size(-size.number, size.factors)


def cancelled(a: Size, b: Size) -> tuple[Size, Size]:
    """Both without the factors that they share. Their numbers stay."""
    left, right = collections.Counter(a.factors), collections.Counter(b.factors)
    return (
        Size(a.number, tuple((left - right).elements())),
        Size(b.number, tuple((right - left).elements())),
    )


def quotient(a: Size, b: Size) -> Size:
    """Rounded down, where `b` is not 0."""
    a, b = cancelled(a, b)
    if b.number == 0:
        return unknown()
    if not b.factors and (not a.factors or a.number % b.number == 0):
        return Size(a.number // b.number, a.factors)
    return formula("{0}//{1}", a, b)


def broadcast(a: Size, b: Size) -> Size:
    if a == b or b.constant == 1:
        return a
    if a.constant == 1 or b.constant is not None:
        return b
    return a if a.constant is not None else formula("{0} if {1} == 1 else {1}", a, b)
