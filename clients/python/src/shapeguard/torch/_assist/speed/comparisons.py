"""Spares SymPy its attempt to decide each comparison that it builds, where the end is plain.

A comparison that is left as it stands is never wrong. One that is true at one sample and false at
another would have been left so anyway. One that a lower bound settles is true or false at any size.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy

from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._assist.speed.least_values import settled
from shapeguard.torch._assist.speed.probes import differences, samples
from shapeguard.torch._symbolic.printer import Expr

_END_OF_AN_OPEN_SLICE = (1 << 63) - 1


def _order_varies(gaps: list[Any]) -> bool:
    return bool(min(gaps) < 0 <= max(gaps))


def _equality_varies(gaps: list[Any]) -> bool:
    """If the sides cross between samples, SymPy can tell them apart by parity at most."""
    if 0 in gaps:
        return any(gaps)
    return min(gaps) < 0 < max(gaps) and any(gap % 2 == 0 for gap in gaps)


def _beyond_sympy(lhs: Expr, rhs: Expr, gaps: list[Any]) -> bool:
    """SymPy knows no upper bound of a size, and does not multiply out to find that terms cancel."""
    if lhs.is_Integer or rhs.is_Integer:
        return int(lhs if lhs.is_Integer else rhs) >= _END_OF_AN_OPEN_SLICE
    return min(gaps) == max(gaps) and not (lhs - rhs).is_Number


def _from_zero(symbol: Expr) -> int | None:
    """Even a size that PyTorch calls positive can be 0 in an exported program."""
    return 0 if symbol.is_nonnegative else None


def _decide(kind: type, varies: Callable[[list[Any]], bool]) -> Callable[[Method], Method]:
    def wrap(stock: Method) -> Method:
        def hook(lhs: Expr, rhs: Expr, assumptions: Any = None) -> Any:
            if assumptions is None and isinstance(lhs, sympy.Expr) and isinstance(rhs, sympy.Expr):
                gaps = [] if lhs.is_Number and rhs.is_Number else differences(lhs, rhs)
                if gaps and varies(gaps):
                    return None
                if gaps and (truth := settled(kind, lhs, rhs, _from_zero)) is not None:
                    return bool(truth)
                if gaps and _beyond_sympy(lhs, rhs, gaps):
                    return None
            return stock(lhs, rhs, assumptions)

        return hook

    return wrap


_TAKES = "lhs rhs assumptions"

COMPARISONS = Hook(
    "comparisons",
    [
        Patch("sympy.core.relational:is_ge", _decide(sympy.Ge, _order_varies), _TAKES),
        Patch("sympy.core.relational:is_eq", _decide(sympy.Eq, _equality_varies), _TAKES),
    ],
    forget=samples.cache_clear,
    only_saves_time=True,
)
