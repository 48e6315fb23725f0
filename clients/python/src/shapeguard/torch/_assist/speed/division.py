"""Builds quotients and remainders of sizes without SymPy's search for a simpler form.

Nothing more is folded than PyTorch folds. A shorter quotient would let PyTorch prove more from
its assumption that sizes are at least 2, and so drop guards that sizes 0 and 1 need.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import sympy

from shapeguard.patching import Hook, Method, Patch, expect
from shapeguard.torch._assist.session import active_session
from shapeguard.torch._assist.speed.probes import samples
from shapeguard.torch._internals import functions
from shapeguard.torch._symbolic.printer import Expr


def _may_cancel_inside(expr: Expr) -> bool:
    """Only SymPy's search reduces an inner quotient such as (n*n + n) // (3*n). PyTorch's solver
    for exported ranges can crash on it otherwise."""
    quotients = (quotient.args for quotient in expr.atoms(functions.FloorDiv))
    return any(
        base.is_Add and all(term.free_symbols & divisor.free_symbols for term in base.args)
        for base, divisor in quotients
    )


def without_common_factor(base: Expr, divisor: Expr) -> tuple[Expr, Expr] | None:
    """Both divided by a factor that every term shows, or None if they show none.

    (g*a) // (g*b) == a // b for any signs, and g is not 0 where the divisor is not.
    """
    if divisor.is_number or not (base.is_integer and divisor.is_integer):
        return None
    terms = sympy.Add.make_args(base)
    if all(divisor in sympy.Mul.make_args(term) for term in terms):
        factor = divisor
    else:
        factor = functions.simple_floordiv_gcd(base, divisor)
    if factor == 1 or not factor.is_integer or (divisor.is_Add and factor != divisor):
        return None
    if _may_cancel_inside(base) or _may_cancel_inside(divisor):
        return None
    reduced = sympy.Add(*(term / factor for term in terms)), divisor / factor
    return reduced if reduced[0].is_integer and reduced[1].is_integer else None


def is_in_lowest_terms(base: Expr, divisor: Expr) -> bool:
    """Whether a constant divisor divides no term, and has no factor in common with all of them."""
    if not divisor.is_Integer or divisor.p < 2 or isinstance(base, functions.FloorDiv):
        return False
    if base.is_Number or not samples(base):
        return False
    factors = [term.as_coeff_Mul()[0].p for term in sympy.Add.make_args(base)]
    return all(factor % divisor.p for factor in factors) and math.gcd(divisor.p, *factors) == 1


def is_a_true_remainder(base: Expr, divisor: Expr) -> bool:
    """Whether samples show that `base % divisor` is neither a constant nor `base`."""
    bases, divisors = samples(base), samples(divisor)
    if not bases or not divisors or 0 in divisors:
        return False
    remainders = tuple(map(operator.mod, bases, divisors))
    return remainders != bases and min(remainders) != max(remainders)


def _eval_mod(stock: Method) -> Method:
    def hook(cls: type, p: Expr, q: Expr) -> Any:
        return None if is_a_true_remainder(p, q) else stock(cls, p, q)

    return hook


def _eval_floordiv(stock: Method) -> Method:
    def hook(cls: type, base: Expr, divisor: Expr) -> Any:
        if is_in_lowest_terms(base, divisor):
            return None
        reduced = without_common_factor(base, divisor) if active_session() else None
        return stock(cls, base, divisor) if reduced is None else functions.FloorDiv(*reduced)

    return hook


def _check() -> None:
    n = sympy.Symbol("n", integer=True)
    expect(functions.simple_floordiv_gcd(4 * n, 6 * n) == 2 * n, "gcd(4*n, 6*n) is 2*n")


QUOTIENTS = Hook(
    "quotients and remainders",
    [
        Patch(f"{functions.__name__}:FloorDiv.eval", _eval_floordiv, "cls base divisor"),
        Patch(f"{functions.__name__}:Mod.eval", _eval_mod, "cls p q"),
        Patch(f"{functions.__name__}:PythonMod.eval", _eval_mod, "cls p q"),
    ],
    _check,
    only_saves_time=True,
)
