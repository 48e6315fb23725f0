"""Quicker and shorter quotients of symbolic sizes.

Reshapes divide one product of sizes by another. PyTorch hands both to `sympy.simplify`, which can
take seconds, and keeps a quotient such as `p // (p // 4)` that the daemon can prove constant.
"""

from __future__ import annotations

from typing import Any

import sympy
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.fx.experimental.sym_node import SymNode
from torch.utils._sympy import functions

from shapeguard.torch._printer import Expr
from shapeguard.torch._session import Session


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


def constant_quotient(session: Session, base: Any, divisor: Any) -> Any:
    """The SymNode of the example's quotient, if the ranges alone leave it no other value."""
    shape_env = base.shape_env
    if (
        divisor.expr.is_number
        or type(base.hint) is not int
        or type(divisor.hint) is not int
        or divisor.hint == 0
        or shape_env._translation_validation_enabled
        or get_proxy_mode()  # it records the operation, and then comes here again
    ):
        return None
    value = base.hint // divisor.hint
    quotient = functions.FloorDiv(base.expr, divisor.expr, evaluate=False)
    claim = sympy.Eq(quotient, value, evaluate=False)
    if session.answer(shape_env, claim, use_facts=False) is not sympy.true:
        return None
    return SymNode(sympy.Integer(value), shape_env, int, value)
