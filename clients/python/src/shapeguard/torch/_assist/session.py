"""One `assist()` block: its questions, its counts and its warnings."""

from __future__ import annotations

import contextlib
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from shapeguard._client import Client
from shapeguard._errors import ContradictionError, Error, LimitError, ShapeguardWarning
from shapeguard.torch._assist.statistics import Statistics, replay
from shapeguard.torch._symbolic.mirror import Answer, Mirrors, Open, Range, ShapeEnv, hints_of
from shapeguard.torch._symbolic.printer import Expr, as_claim

_SMALLEST_SHARE = 8


_open: list[Session] = []


def active_session() -> Session | None:
    """The innermost block whose daemon still answers."""
    if replay.running:
        return None
    return next((session for session in reversed(_open) if session.working), None)


def open_sessions() -> list[Session]:
    return list(_open)


class Session:
    """Stands between the hooks and the daemon, and lets no failure through to PyTorch."""

    def __init__(self, client: Client, timeout_ms: int) -> None:
        self.statistics = Statistics()
        self.mirrors = Mirrors(client)
        self.timeout_ms = timeout_ms
        self.working = True
        self._has_warned = False
        self._asked: dict[tuple[ShapeEnv, Expr], Answer] = {}
        self._from_facts: dict[ShapeEnv, dict[Expr, Expr]] = {}  # proofs that a cache may keep
        self._unsettled: set[Expr] = set()
        self._refusal: tuple[BaseException, str] | None = None
        _open.append(self)

    def warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(message, ShapeguardWarning, stacklevel=2)

    def stop(self, error: Exception) -> None:
        self.working = False
        cause = error if isinstance(error, Error) else f"PyTorch is not as expected ({error!r})"
        self.warn(f"PyTorch goes on without shapeguard: {cause}")

    def answer(self, shape_env: ShapeEnv, expr: Expr, *, use_facts: bool) -> Answer:
        # Where one question is too hard many tend to be, so each leaves the next less time.
        timeout_ms = max(self.timeout_ms // min(1 + len(self._unsettled), _SMALLEST_SHARE), 1)
        try:
            mirror = self.mirrors.of(shape_env)
            answer = mirror.answer(expr, timeout_ms, use_facts=use_facts)
            if use_facts and not isinstance(answer, Open) and not torch.compiler.is_exporting():
                if hints_of(shape_env).keys() >= expr.free_symbols:
                    self._from_facts.setdefault(shape_env, {})[expr] = answer
                elif not mirror.stands_alone(expr, timeout_ms):
                    answer = Open.UNKNOWN  # no guard can say it, so no cache could keep it
        except (LimitError, RecursionError):
            answer = Open.GAVE_UP
        except Exception as error:
            self.stop(error)
            return Open.UNKNOWN
        if answer is Open.GAVE_UP:
            self._unsettled.add(expr)
            self.warn("shapeguard could not settle every question in time; PyTorch takes those")
        before = self._asked.get((shape_env, expr))
        if before is None or isinstance(before, Open):
            self._asked[shape_env, expr] = answer
            self.statistics.questions += before is None
            self.statistics.answered += not isinstance(answer, Open)
        return answer

    def always(self, claim: str, ranges: dict[str, Range]) -> bool:
        """Whether the claim is proved from these ranges alone."""
        declarations = {name: {"min": low, "max": high} for name, (low, high) in ranges.items()}
        try:
            client = self.mirrors.client
            result = client.call(
                "decide", expr=claim, symbols=declarations, timeout_ms=self.timeout_ms
            )
        except (LimitError, ContradictionError):
            return False
        except Exception as error:
            self.stop(error)
            return False
        return bool(result["verdict"] == "true")

    def stand_ins(self, shape_env: ShapeEnv) -> list[Any]:
        """Guards for what was proved from guards on other symbols. A cache drops those if the
        symbols are no inputs of its graph, and must then keep what followed from them."""
        proofs = self._from_facts.get(shape_env, {})
        groups = [guard.expr.free_symbols for guard in shape_env.guards] if proofs else []
        claims = []
        for expr, value in list(proofs.items()):
            own = expr.free_symbols
            if any(group & own and group - own for group in groups) and self._needs_facts(
                shape_env, expr
            ):
                claim = as_claim(expr, value)
                claims.append(shape_env.guards[0]._replace(expr=claim, size_oblivious=False))
        return claims

    def _needs_facts(self, shape_env: ShapeEnv, expr: Expr) -> bool:
        with contextlib.suppress(Error):
            mirror = self.mirrors.of(shape_env)
            return isinstance(mirror.answer(expr, self.timeout_ms, use_facts=False), Open)
        return True

    def add_to_refusal(self, error: BaseException, explain: Callable[[], str | None]) -> None:
        try:
            explanation = explain()
        except Exception as failure:
            self.warn(f"shapeguard could not explain PyTorch's refusal: {failure}")
            return
        if explanation:
            self._refusal = (error, explanation)
            _append(error, explanation)

    def mention_refusal(self, error: Exception) -> None:
        """PyTorch can crash while it words its own suggestions, which loses the refusal."""
        if self._refusal and self._refusal[1] not in str(error):
            refusal, explanation = self._refusal
            if any(value is refusal for value in _locals_on_the_way(error)):
                _append(error, explanation)

    def close(self) -> None:
        _open.remove(self)
        self.working = False
        # A cache may be written after the block, as AOTAutograd's is at `backward()`.
        for shape_env in list(self._from_facts):
            shape_env.guards += self.stand_ins(shape_env)
        self._from_facts.clear()
        self._asked.clear()
        self._refusal = None
        with contextlib.suppress(Error):
            self.mirrors.close()


def _locals_on_the_way(error: Exception) -> Iterator[object]:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        yield from frame.f_locals.values()


def _append(error: BaseException, text: str) -> None:
    message = str(error.args[0]).rstrip("\n") if error.args else ""
    error.args = (f"{message}\n\n{text}\n", *error.args[1:])
