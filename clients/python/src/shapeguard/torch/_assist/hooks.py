"""The hooks through which a ShapeEnv asks the daemon, and keeps what its proofs rest on."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
import traceback
from typing import Any

import sympy
from torch.fx.experimental import symbolic_shapes

from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._assist import refusal
from shapeguard.torch._assist.session import Session, active_session, open_sessions
from shapeguard.torch._internals import SHAPE_ENV, answer_cache_clearer, refine_ranges
from shapeguard.torch._symbolic.mirror import (
    Open,
    ShapeEnv,
    as_range,
    declared_ranges,
    has_short_quotient,
    hints_of,
)
from shapeguard.torch._symbolic.printer import Expr, negated

_GUARDING_CALLERS = ("_evaluate_expr", "guard_or_defer_runtime_assert")
_INEQUALITIES = (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge)
_PLAIN_OPTIONS = frozenset(("size_oblivious", "axioms"))


class _Thread(threading.local):
    simplifying = False


_thread = _Thread()


def _caller() -> str:
    """The function that called the hook, past the other hooks at the same place."""
    frames = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe(2)))
    return next((name for name in frames if name != "hook"), "")


def _narrow_as_the_guard_would(
    session: Session, shape_env: ShapeEnv, expr: Expr, value: Expr
) -> None:
    """From `n // 4 > 1` PyTorch learns a range, and from `n // 4 != 1` none. If the second proves
    the first, an export has to advertise that range all the same."""
    if not isinstance(expr, _INEQUALITIES) or len(expr.free_symbols) != 1 or shape_env.frozen:
        return
    try:
        if expr.free_symbols <= hints_of(shape_env).keys() and isinstance(
            session.mirrors.of(shape_env).answer(expr, session.timeout_ms, use_facts=False), Open
        ):
            refine_ranges(shape_env, expr if value else negated(expr))
    except Exception as error:
        session.stop(error)


def _maybe_evaluate_static(stock: Method) -> Method:
    """Serves `bool()`, `torch._check`, `guard_or_*`, `statically_known_*` and `produce_guards`."""

    def hook(self: ShapeEnv, expr: Expr, **options: Any) -> Any:
        session = active_session()
        axioms = options.get("axioms")
        special = axioms or any(
            value is not None and value is not False and name not in _PLAIN_OPTIONS
            for name, value in options.items()
        )
        if session is None or special or not getattr(expr, "args", None):
            return stock(self, expr, **options)
        # Guards must not prove themselves. `axioms=()` asks for that when guards are issued, but
        # they pass through `simplify` too, whose own questions do not say so.
        use_facts = axioms is None and not _thread.simplifying
        answer = session.answer(self, expr, use_facts=use_facts)
        if not isinstance(answer, Open):
            if _caller() in _GUARDING_CALLERS:
                session.statistics._avert(self, expr)
                _narrow_as_the_guard_would(session, self, expr, answer)
            return answer
        # SymPy would use facts that we left out, and those of a specialised, frozen ShapeEnv. A
        # size-oblivious question is about other ranges.
        same_knowledge = (use_facts or axioms is not None) and not self.frozen
        if answer is Open.VARIES and same_knowledge and not options.get("size_oblivious"):
            return None
        return None if has_short_quotient(self, expr) else stock(self, expr, **options)

    return hook


def _simplify(stock: Method) -> Method:
    def hook(*args: Any, **options: Any) -> Any:
        outer, _thread.simplifying = _thread.simplifying, True
        try:
            return stock(*args, **options)
        finally:
            _thread.simplifying = outer

    return hook


def _create_symbol(stock: Method) -> Method:
    """Notes the declared range, which the ShapeEnv raises to 2 and then narrows."""
    signature = inspect.signature(stock)
    if "constraint_dim" not in signature.parameters:
        raise TypeError("create_symbol takes no constraint_dim")

    def hook(self: ShapeEnv, *args: Any, **options: Any) -> Any:
        symbol = stock(self, *args, **options)
        if getattr(symbol, "is_Symbol", False):
            constraint = signature.bind(self, *args, **options).arguments.get("constraint_dim")
            if (values := getattr(constraint, "vr", None)) is not None:
                declared_ranges.setdefault(self, {}).setdefault(symbol, as_range(values))
        elif symbol in (0, 1):
            given = signature.bind(self, *args, **options).arguments
            if given.get("constraint_dim") is not None:
                refusal.small_examples.setdefault(self, {})[given["source"].name] = int(symbol)
        return symbol

    return hook


def _guard_or_defer_runtime_assert(stock: Method) -> Method:
    """PyTorch remembers the default that `guard_or_true` fell back on, even once a check has
    settled the question."""
    forget_answers = answer_cache_clearer(symbolic_shapes.ShapeEnv)

    def hook(self: ShapeEnv, *args: Any, **options: Any) -> Any:
        before = self.num_deferred_runtime_asserts
        result = stock(self, *args, **options)
        if self.num_deferred_runtime_asserts != before and active_session():
            forget_answers()
        return result

    return hook


def _get_pruned_guards(stock: Method) -> Method:
    """PyTorch's caches keep only the guards on a graph's own inputs."""

    def hook(self: ShapeEnv, symints: Any) -> Any:
        guards = stock(self, symints)
        if len(guards) < len(self.guards):
            kept = {size.node.expr for size in symints}
            for session in open_sessions():
                claims = session.stand_ins(self)
                guards += [claim for claim in claims if claim.expr.free_symbols <= kept]
        return guards

    return hook


def _produce_guards_verbose(stock: Method) -> Method:
    def hook(self: ShapeEnv, *args: Any, **options: Any) -> Any:
        try:
            return stock(self, *args, **options)
        except symbolic_shapes.ConstraintViolationError as error:
            if session := active_session():
                explain = functools.partial(refusal.explain_ranges, self, session.mirrors.client)
                session.add_to_refusal(error, explain)
            raise

    return hook


def _make_data_dependent_error(stock: Method) -> Method:
    def hook(self: ShapeEnv, expr: Expr, unhinted_expr: Expr, **options: Any) -> Any:
        error = stock(self, expr, unhinted_expr, **options)
        if session := active_session():
            mirror = session.mirrors.of(self)
            session.add_to_refusal(
                error, lambda: refusal.explain_branch(mirror, unhinted_expr, session.timeout_ms)
            )
        return error

    return hook


def _log_guard(stock: Method) -> Method:
    def hook(self: ShapeEnv, prefix: str, g: Expr, *args: Any, **options: Any) -> Any:
        if "suppressed" not in prefix:
            refusal.note_line(self, g)
        return stock(self, prefix, g, *args, **options)

    return hook


# No proof is safe without all of these.
PROOFS = Hook(
    "questions about sizes",
    [
        Patch(f"{SHAPE_ENV}._maybe_evaluate_static", _maybe_evaluate_static, "self expr"),
        Patch(f"{SHAPE_ENV}.simplify", _simplify),
        Patch(f"{SHAPE_ENV}.create_symbol", _create_symbol),
        Patch(f"{SHAPE_ENV}.guard_or_defer_runtime_assert", _guard_or_defer_runtime_assert),
        Patch(f"{SHAPE_ENV}.get_pruned_guards", _get_pruned_guards, "self symints"),
    ],
)
REFUSALS = Hook(
    "the wording of refusals",
    [
        Patch(f"{SHAPE_ENV}.produce_guards_verbose", _produce_guards_verbose),
        Patch(
            f"{SHAPE_ENV}._make_data_dependent_error",
            _make_data_dependent_error,
            "self expr unhinted_expr",
        ),
        Patch(f"{SHAPE_ENV}._log_guard", _log_guard, "self prefix g"),
    ],
)
