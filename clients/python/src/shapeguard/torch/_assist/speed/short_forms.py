"""Keeps sizes short as they are built.

Padding that depends on a size mentions that size again, so each such layer multiplies the length of
an expression. Samples suggest a shorter one, and it is taken if the daemon proves the two equal at
every size from 0. No guard or assert is used for that, except for the bounds on sizes below.
"""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx.experimental import sym_node
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils._sympy.functions import FloorDiv

from shapeguard.torch._assist.session import Session
from shapeguard.torch._assist.sessions import Hook, Method, Patch, active_session
from shapeguard.torch._assist.speed.probes import differences, samples, value_at
from shapeguard.torch._symbolic.mirror import Range, ShapeEnv, as_range, declared_ranges, hints_of
from shapeguard.torch._symbolic.printer import Expr, printed

# PyTorch proves more about a short form from its assumption that sizes are at least 2, and would
# drop guards that 0 and 1 need. It checks no minimum below this one in an exported program.
_SMALLEST_SIZE = 3
# ceil(n / 2) is (n + 1) // 2 only while floats are exact.
_LARGEST_SIZE = 1 << 48
# An expression that mentions its size this often is about to become too long to trace.
_MENTIONS_WORTH_A_GUARD = 6
_FAR = 1 << 44
_LARGEST_DIVISOR = 1 << 20


@functools.lru_cache(maxsize=1 << 12, typed=True)
def _mentions(expr: Expr) -> int:
    return 1 if expr.is_Symbol else sum(map(_mentions, expr.args))


def _as_one_quotient(expr: Expr, size: Expr) -> Expr | None:
    """The (size + a) // d + b that has the slope of `expr` and its first step."""

    def at(value: int) -> int:
        return int(value_at(expr, {size: value}))

    start = at(0)
    rise = at(_FAR) - start
    divisor = round(_FAR / rise) if rise > 0 else 0
    if not 0 < divisor <= _LARGEST_DIVISOR:
        return None
    step = bisect.bisect_right(range(divisor), start, key=at)
    return FloorDiv(size + (divisor - step), divisor) + start


def _guesses(expr: Expr, size: Expr) -> Iterator[Expr]:
    if type(expr).__name__ in ("Max", "Min"):
        yield from expr.args
    elif (quotient := _as_one_quotient(expr, size)) is not None:
        yield quotient


def _fits(values: Range, bounds: Range) -> bool:
    (least, most), (low, high) = values, bounds
    return (least or 0) >= (low or 0) and (high is None or (most is not None and most <= high))


def _can_be_less_than_assumed(shape_env: ShapeEnv, size: Expr) -> bool:
    low = as_range(shape_env.var_to_range[size])[0] or 0
    assumed = max(low, 1) if size.is_positive else low
    compiling = torch._guards.CompileContext.try_get() and not torch.compiler.is_exporting()
    if low < _SMALLEST_SIZE and not compiling:  # `torch.compile` guards on its assumption
        low = declared_ranges.get(shape_env, {}).get(size, (0, None))[0] or 0
    return low < assumed


def _missing_bounds(shape_env: ShapeEnv, size: Expr, has_floats: bool) -> Range:
    """Those that a short form needs and the size does not have yet."""
    high = as_range(shape_env.var_to_range[size])[1]
    return (
        _SMALLEST_SIZE if _can_be_less_than_assumed(shape_env, size) else None,
        _LARGEST_SIZE if has_floats and (high is None or high > _LARGEST_SIZE) else None,
    )


def _may_guard(shape_env: ShapeEnv, size: Expr, bounds: Range) -> bool:
    """Whether guards would hold and be checked, and would break no range that the user declared.

    A declared size with the same example may yet turn out to be this one.
    """
    hints = hints_of(shape_env)
    example = int(hints[size])
    if shape_env.frozen or shape_env._suppress_guards_tls():
        return False
    if bounds[0] is not None and shape_env.var_to_range[size].lower == 0:
        return False  # `backed_size_oblivious` asks for sizes 0 and 1
    return _fits((example, example), bounds) and all(
        _fits(declared, bounds)
        for symbol, declared in declared_ranges.get(shape_env, {}).items()
        if hints.get(symbol) == example or size in shape_env.replace(symbol).free_symbols
    )


def _equal(session: Session, shape_env: ShapeEnv, expr: Expr, guess: Expr, size: Expr) -> bool:
    long, short = printed(expr), printed(guess)
    if not long or not short:
        return False
    low, high = bounds = _missing_bounds(shape_env, size, long.has_floats)
    if (low or high) and not (
        _mentions(expr) >= _MENTIONS_WORTH_A_GUARD and _may_guard(shape_env, size, bounds)
    ):
        return False
    sizes: dict[str, Range] = {size.name: (0, _LARGEST_SIZE if long.has_floats else None)}
    return bool(
        session.always(f"{long.text} == {short.text}", sizes)
        and (low is None or shape_env.evaluate_expr(size >= low))
        and (high is None or shape_env.evaluate_expr(size <= high))
    )


def shortened(session: Session, shape_env: ShapeEnv, expr: Expr) -> Expr:
    """An equal expression, if this one mentions a single input size more than once."""
    if _mentions(expr) < 2 or not samples(expr) or len(symbols := expr.free_symbols) != 1:
        return expr
    (size,) = symbols
    if not size.is_nonnegative or size not in hints_of(shape_env):
        return expr
    try:
        guesses = [guess for guess in _guesses(expr, size) if not any(differences(expr, guess))]
    except ArithmeticError:
        return expr
    proved = (guess for guess in guesses if _equal(session, shape_env, expr, guess, size))
    return next(proved, expr)


def _operation(stock: Method) -> Method:
    def hook(self: Any, other: Any) -> Any:
        node = stock(self, other)
        session = active_session()
        # While a graph is recorded, the result may be an operand, or have been here already.
        if session and type(getattr(node, "_hint", None)) is int and not get_proxy_mode():
            try:
                node._expr = shortened(session, node.shape_env, node._expr)
            except Exception as error:
                session.stop(error)
        return node

    return hook


SHORT_FORMS = Hook(
    "the length of sizes",
    [
        Patch(f"{sym_node.__name__}:SymNode.{name}", _operation, "self other")
        for name in ("int_floordiv", "sym_max", "sym_min")
    ],
    forget=_mentions.cache_clear,
)
