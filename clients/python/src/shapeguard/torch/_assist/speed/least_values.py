"""Compares a size with a constant by its least value, as in `3*n*m < 2`.

These are most of a trace's questions. PyTorch settles them from the same ranges, but first shifts
every symbol and multiplies out. Only forms are taken whose bound survives that, so nothing is
proved here from PyTorch's assumption about sizes 0 and 1 that it would not prove itself.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import sympy

from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._assist.session import active_session
from shapeguard.torch._internals import SHAPE_ENV
from shapeguard.torch._symbolic.mirror import ShapeEnv, has_short_quotient
from shapeguard.torch._symbolic.printer import Expr

Floor = Callable[[Expr], int | None]  # the least value of a symbol

# What each says if its left side is above its right, and whether a tie says the same.
_WHEN_ABOVE = {
    sympy.Eq: (sympy.false, False),
    sympy.Ne: (sympy.true, False),
    sympy.Gt: (sympy.true, False),
    sympy.Le: (sympy.false, False),
    sympy.Ge: (sympy.true, True),
    sympy.Lt: (sympy.false, True),
}
_MIRRORED = {sympy.Gt: sympy.Lt, sympy.Lt: sympy.Gt, sympy.Ge: sympy.Le, sympy.Le: sympy.Ge}


def least(expr: Expr, floor: Floor) -> int | None:
    """A lower bound. Sums, Max, Min and quotients by a positive constant rise with their operands
    whatever the signs; products and powers do where no term of a factor is negative."""
    if expr.is_Integer:
        return int(expr)
    if expr.is_Symbol:
        return floor(expr) if expr.is_integer else None
    name, args = type(expr).__name__, expr.args
    if name in ("Mul", "Pow"):
        if name == "Pow" and not expr.exp.is_Integer:
            return None
        factors = []
        for factor in args:
            terms = [least(term, floor) for term in sympy.Add.make_args(factor)]
            if any(term is None or term < 0 for term in terms):
                return None
            factors.append(sum(filter(None, terms)))
        return math.prod(factors) if name == "Mul" else int(factors[0] ** factors[1])
    if name not in ("Add", "Max", "Min", "FloorDiv"):
        return None
    bounds = [bound for arg in args if (bound := least(arg, floor)) is not None]
    if len(bounds) < len(args):
        return None
    if name == "FloorDiv":
        return bounds[0] // bounds[1] if args[1].is_Integer and bounds[1] > 0 else None
    return sum(bounds) if name == "Add" else max(bounds) if name == "Max" else min(bounds)


def settled(kind: type, left: Expr, right: Expr, floor: Floor) -> Expr | None:
    """The truth of a comparison, if one side is a constant that the other cannot get below."""
    size, constant = left, right
    if size.is_Integer:
        size, constant, kind = constant, size, _MIRRORED.get(kind, kind)
    bound = least(size, floor) if constant.is_Integer else None
    truth, or_tied = _WHEN_ABOVE[kind]
    return truth if bound is not None and bound + or_tied > int(constant) else None


def _floor_in(shape_env: ShapeEnv, symbol: Expr) -> int | None:
    values = None if symbol in shape_env.replacements else shape_env.var_to_range.get(symbol)
    return int(values.lower) if values is not None and values.lower.is_Integer else None


def _maybe_evaluate_static(stock: Method) -> Method:
    def hook(self: ShapeEnv, expr: Expr, **options: Any) -> Any:
        plain = all(value is None or value is False for value in options.values())
        if plain and type(expr) in _WHEN_ABOVE and active_session():
            truth = settled(type(expr), expr.lhs, expr.rhs, functools.partial(_floor_in, self))
            if truth is not None and not has_short_quotient(self, expr):
                return truth
        return stock(self, expr, **options)

    return hook


LEAST_VALUES = Hook(
    "comparisons with constants",
    [
        Patch(
            f"{SHAPE_ENV}._maybe_evaluate_static",
            _maybe_evaluate_static,
            "self expr",
        )
    ],
    only_saves_time=True,
)
