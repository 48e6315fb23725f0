"""The methods of PyTorch that are wrapped while any `assist()` block is open."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import threading
from collections.abc import Callable
from typing import Any

import sympy
from torch.fx.experimental import symbolic_shapes
from torch.utils._sympy.functions import FloorDiv

from shapeguard.torch import _refusal
from shapeguard.torch._division import without_common_factor
from shapeguard.torch._mirror import Open, ShapeEnv, as_range, declared_ranges, hints_of
from shapeguard.torch._printer import Expr, negated
from shapeguard.torch._session import Session
from shapeguard.torch._statistics import replay

Method = Callable[..., Any]

_GUARDING_CALLERS = ("_evaluate_expr", "guard_or_defer_runtime_assert")
_INEQUALITIES = (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge)
_PLAIN_OPTIONS = frozenset(("size_oblivious", "axioms"))


class _Thread(threading.local):
    simplifying = False


_thread = _Thread()
_lock = threading.Lock()
_sessions: list[Session] = []
_originals: list[tuple[object, str, object]] = []


def _session() -> Session | None:
    if replay.running:
        return None
    return next((session for session in reversed(_sessions) if session.working), None)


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
            shape_env._refine_ranges(expr if value else negated(expr))
    except Exception as error:
        session.stop(error)


def _maybe_evaluate_static(stock: Method) -> Method:
    """Serves `bool()`, `torch._check`, `guard_or_*`, `statically_known_*` and `produce_guards`."""

    def hook(self: ShapeEnv, expr: Expr, **options: Any) -> Any:
        session = _session()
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
            if sys._getframe(1).f_code.co_name in _GUARDING_CALLERS:
                session.statistics._avert(self, expr)
                _narrow_as_the_guard_would(session, self, expr, answer)
            return answer
        # SymPy would use facts that we left out, and those of a specialised, frozen ShapeEnv. A
        # size-oblivious question is about other ranges.
        same_knowledge = (use_facts or axioms is not None) and not self.frozen
        if answer is Open.VARIES and same_knowledge and not options.get("size_oblivious"):
            return None
        return stock(self, expr, **options)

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
                _refusal.small_examples.setdefault(self, {})[given["source"].name] = int(symbol)
        return symbol

    return hook


def _guard_or_defer_runtime_assert(stock: Method) -> Method:
    """PyTorch remembers the default that `guard_or_true` fell back on, even once a check has
    settled the question."""
    forget_answers = symbolic_shapes.ShapeEnv._inner_evaluate_expr.cache_clear

    def hook(self: ShapeEnv, *args: Any, **options: Any) -> Any:
        before = self.num_deferred_runtime_asserts
        result = stock(self, *args, **options)
        if self.num_deferred_runtime_asserts != before and _session():
            forget_answers()
        return result

    return hook


def _get_pruned_guards(stock: Method) -> Method:
    """PyTorch's caches keep only the guards on a graph's own inputs."""

    def hook(self: ShapeEnv, symints: Any) -> Any:
        guards = stock(self, symints)
        if len(guards) < len(self.guards):
            kept = {size.node.expr for size in symints}
            for session in list(_sessions):
                claims = session.stand_ins(self)
                guards += [claim for claim in claims if claim.expr.free_symbols <= kept]
        return guards

    return hook


def _produce_guards_verbose(stock: Method) -> Method:
    def hook(self: ShapeEnv, *args: Any, **options: Any) -> Any:
        try:
            return stock(self, *args, **options)
        except symbolic_shapes.ConstraintViolationError as error:
            if session := _session():
                explain = functools.partial(_refusal.explain_ranges, self, session.mirrors.client)
                session.add_to_refusal(error, explain)
            raise

    return hook


def _make_data_dependent_error(stock: Method) -> Method:
    def hook(self: ShapeEnv, expr: Expr, unhinted_expr: Expr, **options: Any) -> Any:
        error = stock(self, expr, unhinted_expr, **options)
        if session := _session():
            mirror = session.mirrors.of(self)
            session.add_to_refusal(
                error, lambda: _refusal.explain_branch(mirror, unhinted_expr, session.timeout_ms)
            )
        return error

    return hook


def _eval_floordiv(stock: Method) -> Method:
    def hook(cls: type, base: Expr, divisor: Expr) -> Any:
        reduced = None
        if session := _session():
            try:
                reduced = without_common_factor(base, divisor)
            except Exception as error:
                session.stop(error)
        return stock(cls, base, divisor) if reduced is None else FloorDiv(*reduced)

    return hook


_HOOKS = (
    (symbolic_shapes.ShapeEnv, "_maybe_evaluate_static", _maybe_evaluate_static),
    (symbolic_shapes.ShapeEnv, "simplify", _simplify),
    (symbolic_shapes.ShapeEnv, "create_symbol", _create_symbol),
    (symbolic_shapes.ShapeEnv, "guard_or_defer_runtime_assert", _guard_or_defer_runtime_assert),
    (symbolic_shapes.ShapeEnv, "get_pruned_guards", _get_pruned_guards),
    (symbolic_shapes.ShapeEnv, "produce_guards_verbose", _produce_guards_verbose),
    (symbolic_shapes.ShapeEnv, "_make_data_dependent_error", _make_data_dependent_error),
    (FloorDiv, "eval", _eval_floordiv),
)


@functools.lru_cache(maxsize=64)
def _wrapped(wrap: Callable[[Method], Method], stock: Any) -> Any:
    if isinstance(stock, classmethod):
        return classmethod(_wrapped(wrap, stock.__func__))
    hook = functools.wraps(stock)(wrap(stock))
    for name in ("cache_clear", "cache_info"):  # ShapeEnv calls these on its methods
        if hasattr(stock, name):
            setattr(hook, name, getattr(stock, name))
    return hook


def _patch() -> None:
    for owner, name, wrap in _HOOKS:
        stock = vars(owner)[name]
        setattr(owner, name, _wrapped(wrap, stock))
        _originals.append((owner, name, stock))
    # PyTorch blames errors and guards on the innermost frame that is not in this cached set.
    symbolic_shapes.uninteresting_files().add(__file__)


def _restore() -> None:
    while _originals:
        setattr(*_originals.pop())
    with contextlib.suppress(AttributeError):
        symbolic_shapes.uninteresting_files().discard(__file__)


def attach(session: Session) -> None:
    """Patches all of the methods, or none."""
    with _lock:
        try:
            if not _sessions:
                _patch()
        except Exception as error:
            _restore()
            session.stop(error)
        else:
            _sessions.append(session)


def detach(session: Session) -> None:
    with _lock:
        if session in _sessions:
            _sessions.remove(session)
        if not _sessions:
            _restore()
