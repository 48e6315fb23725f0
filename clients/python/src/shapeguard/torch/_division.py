"""Cancels a common factor in a quotient of sizes without `sympy.simplify`, which can take seconds.

Nothing more is folded than PyTorch folds. A shorter quotient would let PyTorch prove more from
its assumption that sizes are at least 2, and so drop guards that sizes 0 and 1 need.
"""

from __future__ import annotations

import sympy
from torch.utils._sympy import functions

from shapeguard.torch._printer import Expr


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
    reduced = sympy.Add(*(term / factor for term in terms)), divisor / factor
    return reduced if reduced[0].is_integer and reduced[1].is_integer else None
