"""The values of an integer expression at a few fixed points.

They can show that something varies, and suggest what may be worth proving. They prove nothing else.
"""

from __future__ import annotations

import functools
import math
import operator
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from shapeguard.torch._symbolic.printer import Expr

Values = tuple[Any, ...]

# At each point, how far a symbol may lie above its least value.
_SPREADS = (1, 2, 3, 5, 11, 61, 997, 4093, 65521, 1000003)
_LARGEST_POWER = 16


def _power(base: int, exponent: int) -> Any:
    if not 0 <= exponent <= _LARGEST_POWER:
        raise OverflowError
    return base**exponent


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Pow": _power,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "ModularIndexing": lambda base, divisor, modulus: base // divisor % modulus,
    "Max": max,
    "Min": min,
    "IntTrueDiv": operator.truediv,
    "FloatTrueDiv": operator.truediv,
    "ToFloat": float,
    "CeilToInt": math.ceil,
    "FloorToInt": math.floor,
    "TruncToInt": math.trunc,
}


def _of_symbol(symbol: Expr) -> Values | None:
    """None if it is declared to be anything but an integer from some value upwards."""
    kinds = symbol.is_even, symbol.is_prime, symbol.is_composite
    if not symbol.is_integer or symbol.is_nonpositive or kinds != (None, None, None):
        return None
    if symbol.is_nonzero and not symbol.is_positive:
        return None
    least = 1 if symbol.is_positive else 0 if symbol.is_nonnegative else -2
    seed = zlib.crc32(symbol.name.encode()) ** 3 // 7919
    return tuple(least + seed % spread for spread in _SPREADS)


@functools.lru_cache(maxsize=1 << 14, typed=True)
def samples(expr: Expr) -> Values | None:
    """One value for each point. None if it raises at one, or has a part that is not known here."""
    if not expr.args:
        if expr.is_Integer:
            return (int(expr),) * len(_SPREADS)
        return _of_symbol(expr) if expr.is_Symbol else None
    function = _FUNCTIONS.get(type(expr).__name__)
    if function is None:
        return None
    operands = [values for values in map(samples, expr.args) if values]
    try:
        return tuple(map(function, *operands)) if len(operands) == len(expr.args) else None
    except (ArithmeticError, TypeError):
        return None


def differences(left: Expr, right: Expr) -> list[Any]:
    """`left - right` at each point, or at none."""
    return list(map(operator.sub, samples(left) or (), samples(right) or ()))


def value_at(expr: Expr, point: Mapping[Expr, int]) -> Any:
    """For an expression that has samples."""
    if not expr.args:
        return int(expr) if expr.is_Integer else point[expr]
    return _FUNCTIONS[type(expr).__name__](*(value_at(arg, point) for arg in expr.args))
