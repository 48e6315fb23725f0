"""The stride of an index in a loop variable, which Inductor finds with `sympy.simplify`."""

from __future__ import annotations

import functools
from typing import Any

import sympy

from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._assist.speed.indexing import expanded
from shapeguard.torch._internals import FloorDiv, ModularIndexing
from shapeguard.torch._symbolic.printer import Expr, symbols_of


def _is_multiple(expr: Expr, lanes: int) -> bool:
    """Whether each term shows the factor."""
    terms = sympy.Add.make_args(expr)
    return all(
        (coefficient := term.as_coeff_Mul()[0]).is_Integer and coefficient % lanes == 0
        for term in terms
    )


def _slope(expr: Expr, var: Expr, lanes: int | None) -> Expr | None:
    """What `expr` gains when `var` gains 1, or None unless that is the same at every step.

    With `lanes`, only steps within a vector count, so var = lanes*a + b with 0 <= b < lanes - 1.
    Such a step crosses no multiple of `lanes`, whatever the sign of `a`. So it keeps var // d if
    `lanes` divides d, and adds 1 to var % m if `lanes` divides m, for positive d and m.
    """
    if expr == var:
        return sympy.S.One
    if var not in symbols_of(expr):
        return sympy.S.Zero
    if lanes and isinstance(expr, FloorDiv | ModularIndexing) and expr.args[0] == var:
        divisor, *modulus = expr.args[1:]
        if any(var in symbols_of(arg) for arg in expr.args[1:]):
            return None
        if _is_multiple(divisor, lanes):
            return sympy.S.Zero
        if divisor == 1 and modulus and _is_multiple(modulus[0], lanes):
            return sympy.S.One
        return None
    slopes = [_slope(arg, var, lanes) for arg in expr.args]
    if None in slopes:
        return None
    moving = [place for place, slope in enumerate(slopes) if slope != 0]
    if not moving:
        return sympy.S.Zero
    if expr.is_Add:
        return sympy.Add(*slopes)
    if expr.is_Mul and len(moving) == 1:
        others = [arg for place, arg in enumerate(expr.args) if place != moving[0]]
        if not any(var in symbols_of(other) for other in others):
            return sympy.Mul(slopes[moving[0]], *others)
    return None


@functools.lru_cache(maxsize=1 << 12)
def stride(index: Expr, var: Expr, lanes: int | None) -> Expr:
    """index(var + 1) - index(var), for steps within a vector if there are `lanes`."""
    steady, rest = [], []
    for term in sympy.Add.make_args(index):
        slope = _slope(term, var, lanes)
        if slope is None:
            rest.append(term.xreplace({var: var + 1}) - term)
        else:
            steady.append(slope)
    return expanded(sympy.Add(*steady, *rest))


def _stride_at_vec_range(stock: Method) -> Method:
    def hook(index: Expr, var: Expr, vec_length: int | None = None) -> Any:
        if not (isinstance(index, sympy.Expr) and isinstance(var, sympy.Symbol)):
            return stock(index, var, vec_length)
        return stride(index, var, vec_length)

    return hook


STRIDES = Hook(
    "the strides of indices",
    [
        Patch(
            "torch._inductor.codegen.cpp:stride_at_vec_range",
            _stride_at_vec_range,
            "index var vec_length",
        )
    ],
    forget=stride.cache_clear,
    only_saves_time=True,
)
