"""What an `assist()` block reports."""

from __future__ import annotations

import contextlib
import copy
import threading
from typing import Any

from shapeguard.torch._internals import known_value
from shapeguard.torch._symbolic.mirror import ShapeEnv
from shapeguard.torch._symbolic.printer import Expr


class _Replay(threading.local):
    running = False


replay = _Replay()  # while it runs, the hooks stand aside


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        copied = copy.copy(value)
        copied.update({key: list(item) for key, item in value.items() if isinstance(item, list)})
        return copied
    return copy.copy(value) if isinstance(value, list | set) else value


def _guards_without_help(shape_env: ShapeEnv, questions: list[Expr]) -> int:
    """Has a copy of the ShapeEnv evaluate the questions by itself, and counts what that costs it.

    A guard that it adds may settle later questions, as it would have while tracing.
    """
    scratch = object.__new__(type(shape_env))
    vars(scratch).update({name: _copy(value) for name, value in vars(shape_env).items()})
    scratch.var_to_range_sloc = {s: copy.copy(at) for s, at in shape_env.var_to_range_sloc.items()}
    scratch.frozen = False
    stuck = 0
    for question in questions:
        if known_value(scratch, question) is not None:
            continue
        stuck += 1
        if not any(symbol.name.startswith("u") for symbol in question.free_symbols):
            with contextlib.suppress(Exception):
                scratch.evaluate_expr(question)
    return stuck


class Statistics:
    """How many distinct `questions` PyTorch asked, and how many shapeguard `answered`."""

    def __init__(self) -> None:
        self.questions = 0
        self.answered = 0
        self._saved = 0
        self._averted: dict[ShapeEnv, dict[Expr, None]] = {}

    def _avert(self, shape_env: ShapeEnv, question: Expr) -> None:
        """Notes an answer without which PyTorch would have guarded, unless SymPy has it too."""
        self._averted.setdefault(shape_env, {})[question] = None

    @property
    def guards_saved(self) -> int:
        """The guards, run-time asserts and errors that the answers averted.

        Reading it replays those questions to stock PyTorch, which takes the time that was saved.
        """
        replay.running = True
        try:
            while self._averted:
                shape_env, questions = self._averted.popitem()
                self._saved += _guards_without_help(shape_env, list(questions))
        finally:
            replay.running = False
        return self._saved

    def __repr__(self) -> str:
        saved = "1 guard" if self.guards_saved == 1 else f"{self.guards_saved} guards"
        return (
            f"shapeguard answered {self.answered} of {self.questions} questions and saved {saved}"
        )
