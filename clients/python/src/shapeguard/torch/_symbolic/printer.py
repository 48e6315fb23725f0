"""SymPy expressions as the daemon reads them. SymPy's own printers take milliseconds."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy

Expr = Any  # SymPy has no types


class Printed(NamedTuple):
    """`text` can stand as an operand without more brackets."""

    text: str
    symbols: frozenset[Expr]
    has_floats: bool


_OPERATORS = {
    "Add": " + ",
    "Mul": "*",
    "FloorDiv": "//",
    "CleanDiv": "//",
    "Mod": " % ",
    "PythonMod": " % ",
    "PowByNatural": "**",
    "LShift": " << ",
    "RShift": " >> ",
    "BitwiseFn_bitwise_and": " & ",
    "BitwiseFn_bitwise_or": " | ",
    "BitwiseFn_bitwise_xor": " ^ ",
    "IntTrueDiv": "/",
    "FloatTrueDiv": "/",
    "FloatPow": "**",
    "Equality": " == ",
    "Unequality": " != ",
    "LessThan": " <= ",
    "StrictLessThan": " < ",
    "GreaterThan": " >= ",
    "StrictGreaterThan": " > ",
    "And": " and ",
    "Or": " or ",
}
# The daemon knows these by the same names.
_CALL_NAMES = (
    "Min Max Abs Not ITE Where Identity CeilDiv ModularIndexing IsNonOverlappingAndDenseIndicator "
    "Piecewise ToFloat TruncToInt FloorToInt CeilToInt RoundToInt OpaqueUnaryFn_sqrt"
)
_CALLS = frozenset(_CALL_NAMES.split())
_MAKE_FLOATS = frozenset(
    ("FloatPow", "IntTrueDiv", "FloatTrueDiv", "ToFloat", "OpaqueUnaryFn_sqrt")
)
_NO_SYMBOLS: frozenset[Expr] = frozenset()


def _atom(expr: Expr) -> Printed | None:
    if expr.is_Symbol:
        usable = expr.is_integer and expr.name.isidentifier() and not expr.is_Dummy
        return Printed(expr.name, frozenset((expr,)), False) if usable else None
    if expr is sympy.true or expr is sympy.false:
        return Printed(str(bool(expr)), _NO_SYMBOLS, False)
    if not (expr.is_Integer or expr.is_Float):
        return None
    value = int(expr) if expr.is_Integer else float(expr)
    return Printed(f"({value!r})" if value < 0 else repr(value), _NO_SYMBOLS, expr.is_Float)


@functools.lru_cache(maxsize=1 << 15, typed=True)
def printed(expr: Expr) -> Printed | None:
    """None unless the daemon would give the text exactly the meaning that `expr` has."""
    if not expr.args:
        return _atom(expr)
    parts = []
    for arg in expr.args:
        if (part := printed(arg)) is None:
            return None
        parts.append(part)
    texts, symbols, floats = zip(*parts, strict=True)
    name = type(expr).__name__
    has_floats = name in _MAKE_FLOATS or any(floats)
    if has_floats and name in ("Add", "Mul") and len(parts) > 2 and not expr.is_integer:
        return None  # SymPy has lost the order in which the result was rounded
    if name in _OPERATORS:
        text = f"({_OPERATORS[name].join(texts)})"
    elif name in _CALLS:
        text = f"{name}({', '.join(texts)})"
    elif name == "ExprCondPair":
        text = f"({', '.join(texts)})"
    elif name == "Pow" and expr.exp.is_Integer and expr.exp > 0 and not has_floats:
        text = f"({'**'.join(texts)})"
    else:
        return None
    return Printed(text, _NO_SYMBOLS.union(*symbols), has_floats)


@functools.lru_cache(maxsize=1 << 14, typed=True)
def symbols_of(expr: Expr) -> frozenset[Expr]:
    """The free symbols of an expression that binds none."""
    return frozenset((expr,) if expr.is_Symbol else ()).union(*map(symbols_of, expr.args))


def negated(expr: Expr) -> Expr:
    """`not expr`, without SymPy's search for a simpler form."""
    return expr.negated if expr.is_Relational else sympy.Not(expr)


def as_claim(expr: Expr, value: Expr) -> Expr:
    """The truth that `expr` has this value."""
    if isinstance(expr, sympy.Expr):
        return sympy.Eq(expr, value, evaluate=False)
    return expr if value else negated(expr)


def renamed(expr: Expr, texts: Mapping[str, str]) -> str | None:
    """The text with another for each symbol's name, or None if one of them has none."""
    original = printed(expr)
    if original is None or not all(symbol.name in texts for symbol in original.symbols):
        return None
    return re.sub(r"\w+", lambda word: texts.get(word[0], word[0]), original.text)
