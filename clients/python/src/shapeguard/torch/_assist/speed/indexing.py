"""Lets Inductor skip the rewriting of an index wherever that would leave it as it is."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import sympy

from shapeguard.patching import Hook, Method, Patch, expect
from shapeguard.torch._assist.speed.probes import samples, value_at
from shapeguard.torch._internals import FloorDiv, ModularIndexing
from shapeguard.torch._symbolic.mirror import hints_of
from shapeguard.torch._symbolic.printer import Expr, symbols_of


@functools.lru_cache(maxsize=1 << 14, typed=True)
def expanded(expr: Expr) -> Expr:
    """What `sympy.expand` gives. It works term by term, and indices share most of their terms."""
    if expr.is_Add:
        terms = [expanded(term) for term in expr.args]
        return expr if tuple(terms) == expr.args else sympy.Add(*terms)
    return expr if _is_flat(expr) else sympy.expand(expr)


def _is_flat(expr: Expr) -> bool:
    """Whether it is a product in which nothing is left to multiply out."""
    if expr.is_Symbol or expr.is_Integer:
        return True
    if expr.is_Mul:
        return all(not factor.is_Add and _is_flat(factor) for factor in expr.args)
    if expr.is_Pow:
        return bool(expr.exp.is_Integer and expr.exp > 0 and _is_flat(expr.base))
    return isinstance(expr, FloorDiv | ModularIndexing) and all(
        expanded(arg) == arg for arg in expr.args
    )


def _simplify(stock: Method) -> Method:
    steps = {"sympy", "expand", "xreplace", "replacements"}
    expect(set(stock.__code__.co_names) == steps, "simplify only expands and replaces")

    def hook(self: Any, expr: Any) -> Any:
        if not isinstance(expr, sympy.Expr):
            return stock(self, expr)
        expr = expanded(expr)
        untouched = not self.replacements or self.replacements.keys().isdisjoint(symbols_of(expr))
        return expr if untouched else expr.xreplace(self.replacements)

    return hook


@functools.lru_cache(maxsize=1 << 14, typed=True)
def _divisions(expr: Expr) -> frozenset[Expr]:
    own = (expr,) if isinstance(expr, FloorDiv | ModularIndexing) else ()
    return frozenset(own).union(*map(_divisions, expr.args))


def _stays(division: Expr, hints: dict[Expr, Expr]) -> bool:
    """Of a quotient of sizes, Inductor only asks whether it is always 0. The example may say no."""
    symbols = symbols_of(division)
    if type(division) is not FloorDiv or not samples(division):
        return False
    if not all(symbol in hints and hints[symbol].is_Integer for symbol in symbols):
        return False
    try:
        return bool(value_at(division, {symbol: int(hints[symbol]) for symbol in symbols}))
    except ArithmeticError:
        return False


def _simplify_with_ranges(stock: Method) -> Method:
    def hook(self: Any, expr: Any, var_ranges: Any) -> Any:
        index, hints = self.simplify(expr), hints_of(self.shape_env)
        if all(_stays(division, hints) for division in _divisions(index)):
            return index
        return stock(self, expr, var_ranges)

    return hook


def _factors(term: Expr) -> Iterator[Expr]:
    for factor in sympy.Mul.make_args(term):
        yield factor.base if factor.is_Pow else factor


def _quotients(division: Expr, whole_periods: bool = False) -> list[int] | None:
    """The samples of x // d, for that or x // d % m; or with `whole_periods`, of x // (d*m)."""
    operands = [samples(arg) or () for arg in division.args[: 2 + whole_periods]]
    points = [(base, math.prod(rest)) for base, *rest in zip(*operands, strict=False)]
    known = points and all(divisor for _, divisor in points)
    return [base // divisor for base, divisor in points] if known else None


@functools.lru_cache(maxsize=1 << 10)
def _joinable_terms(index: Expr) -> frozenset[Expr]:
    """Two terms join only if one has the factor x // d % m, and the other divides x by d*m."""
    found = [
        (term, factor)
        for term in index.args
        for factor in _factors(term)
        if isinstance(factor, FloorDiv | ModularIndexing)
    ]
    terms = set()
    for (term, factor), (other_term, other) in itertools.permutations(found, 2):
        if term is not other_term and isinstance(factor, ModularIndexing):
            wanted, quotients = _quotients(factor, whole_periods=True), _quotients(other)
            if wanted is None or quotients is None or wanted == quotients:
                terms |= {term, other_term}
    return frozenset(terms)


def _join_dimensions(stock: Method) -> Method:
    """Inductor matches a pattern against every pair of terms."""

    def hook(expr: Any) -> Any:
        terms = _joinable_terms(expr) if isinstance(expr, sympy.Add) else None
        if not terms:
            return expr
        part = sympy.Add(*terms)
        joined = stock(part)
        if joined == part:
            return expr
        return hook(sympy.Add(joined, *(term for term in expr.args if term not in terms)))

    return hook


def _intersection(stock: Method) -> Method:
    """SymPy's Max and Min take a millisecond to order two integers."""

    def hook(self: Any, other: Any) -> Any:
        if self.is_int and other.is_int:
            return type(self)(max(self.lower, other.lower), min(self.upper, other.upper))
        return stock(self, other)

    return hook


def _forget() -> None:
    expanded.cache_clear()
    _divisions.cache_clear()
    _joinable_terms.cache_clear()


_SIZEVARS = "torch._inductor.sizevars"

INDICES = Hook(
    "the rewriting of indices",
    [
        Patch(f"{_SIZEVARS}:SizeVarAllocator.simplify", _simplify, "self expr"),
        Patch(
            f"{_SIZEVARS}:SizeVarAllocator._simplify_with_ranges",
            _simplify_with_ranges,
            "self expr var_ranges",
        ),
        Patch(f"{_SIZEVARS}:join_dimensions", _join_dimensions, "expr"),
        Patch("torch.utils._sympy.value_ranges:ValueRanges.__and__", _intersection, "self other"),
    ],
    forget=_forget,
    only_saves_time=True,
)
