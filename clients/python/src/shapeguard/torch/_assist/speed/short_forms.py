"""Keeps sizes short as they are built.

Padding that depends on a size mentions that size again, so each such layer multiplies the length of
an expression. Samples suggest a shorter one, and it is taken if the daemon proves the two equal at
every size from 0. No guard or assert is used for that, and an exported program gains none.

PyTorch could prove more of a short form than of the long one, from its assumption that sizes are at
least 2, and would then drop guards that 0 and 1 need. So it is not asked about such a form.
"""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._assist.session import Session, active_session
from shapeguard.torch._assist.speed.probes import differences, samples, value_at
from shapeguard.torch._internals import SYM_NODE, CompileContext, FloorDiv
from shapeguard.torch._symbolic.mirror import (
    Range,
    ShapeEnv,
    as_range,
    declared_ranges,
    has_short_quotient,
    hints_of,
    short_quotients,
)
from shapeguard.torch._symbolic.printer import Expr, printed

# ceil(n / 2) is (n + 1) // 2 only while floats are exact.
_LARGEST_SIZE = 1 << 48
# An expression that mentions its size this often is about to become too long to trace.
_MANY_MENTIONS = 6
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


def _is_compiling() -> bool:
    """`torch.compile` guards on what it assumes, and compiles again where a guard fails."""
    return bool(CompileContext.try_get()) and not torch.compiler.is_exporting()


def _can_be_less_than_assumed(shape_env: ShapeEnv, size: Expr) -> bool:
    low = as_range(shape_env.var_to_range[size])[0] or 0
    assumed = max(low, 1) if size.is_positive else low
    if low <= 2 and not _is_compiling():  # an exported program checks no lower minimum
        low = declared_ranges.get(shape_env, {}).get(size, (0, None))[0] or 0
    return low < assumed


def _may_be_named(shape_env: ShapeEnv, size: Expr) -> bool:
    """Whether a guard on it could break a declared range. A declared size with the same example
    may yet turn out to be this one."""
    hints = hints_of(shape_env)
    return any(
        hints.get(symbol) == hints[size] or size in shape_env.replace(symbol).free_symbols
        for symbol in declared_ranges.get(shape_env, {})
    )


def _takes(session: Session, shape_env: ShapeEnv, expr: Expr, guess: Expr, size: Expr) -> bool:
    long, short = printed(expr), printed(guess)
    if not long or not short:
        return False
    high = as_range(shape_env.var_to_range[size])[1]
    needs_maximum = long.has_floats and (high is None or high > _LARGEST_SIZE)
    needs_care = _can_be_less_than_assumed(shape_env, size)
    if (needs_maximum or needs_care) and (
        _mentions(expr) < _MANY_MENTIONS or _may_be_named(shape_env, size)
    ):
        return False
    may_guard = _is_compiling() and not (shape_env.frozen or shape_env._suppress_guards_tls())
    if (needs_maximum and not may_guard) or (needs_care and not guess.has(FloorDiv)):
        return False
    sizes: dict[str, Range] = {size.name: (0, _LARGEST_SIZE if long.has_floats else None)}
    if not session.always(f"{long.text} == {short.text}", sizes):
        return False
    if needs_care:
        short_quotients.setdefault(shape_env, set()).update(guess.atoms(FloorDiv))
    return not needs_maximum or bool(shape_env.evaluate_expr(size <= _LARGEST_SIZE))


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
    proved = (guess for guess in guesses if _takes(session, shape_env, expr, guess, size))
    return next(proved, expr)


def _operation(stock: Method) -> Method:
    def hook(self: Any, other: Any) -> Any:
        node = stock(self, other)
        session = active_session()
        # While a graph is recorded, the result may be an operand, or have been here already.
        if session and type(getattr(node, "_hint", None)) is int and not get_proxy_mode():
            try:
                if has_short_quotient(node.shape_env, self._expr):  # PyTorch may have folded it
                    short_quotients[node.shape_env].update(node._expr.atoms(FloorDiv))
                node._expr = shortened(session, node.shape_env, node._expr)
            except Exception as error:
                session.stop(error)
        return node

    return hook


SHORT_FORMS = Hook(
    "the length of sizes",
    [
        Patch(f"{SYM_NODE}.{name}", _operation, "self other")
        for name in ("int_floordiv", "sym_max", "sym_min")
    ],
    forget=_mentions.cache_clear,
    only_saves_time=True,
)
