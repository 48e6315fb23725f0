"""Warns where PyTorch loses a condition that an exported program needs."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx.experimental import symbolic_shapes

from shapeguard.torch._assist.sessions import Hook, Method, Patch, open_sessions
from shapeguard.torch._symbolic.lines import running_line
from shapeguard.torch._symbolic.mirror import ShapeEnv
from shapeguard.torch._symbolic.printer import Expr


def _warn(message: str) -> None:
    for session in open_sessions()[-1:]:
        session.warn(message, topic=message)


def _log_guard(stock: Method) -> Method:
    """PyTorch makes no node for a run-time assert that converts to or from a float."""
    is_dropped = symbolic_shapes._has_uninterpretable_sympy_function

    def hook(self: ShapeEnv, prefix: str, g: Expr, *args: Any, **options: Any) -> Any:
        deferred = prefix == "runtime_assert" and self.prefer_deferred_runtime_asserts_over_guards
        if deferred and torch.compiler.is_exporting() and is_dropped(g):
            line = running_line()
            origin = f", from {line['file']}:{line['line']}" if line else ""
            _warn(
                f"The exported program needs {g}{origin}, "
                "but will not check it: PyTorch drops run-time asserts that involve a float. Use "
                "integer arithmetic, or leave out prefer_deferred_runtime_asserts_over_guards."
            )
        return stock(self, prefix, g, *args, **options)

    return hook


def _run_decompositions(stock: Method) -> Method:
    """The result takes its guards from the ShapeEnv, and that of a loaded program has none."""

    def hook(self: Any, *args: Any, **options: Any) -> Any:
        result = stock(self, *args, **options)
        before, after = (getattr(program, "_guards_code", ()) for program in (self, result))
        if lost := [guard for guard in before if guard not in after]:
            _warn(
                f"run_decompositions dropped {len(lost)} of the program's guards, such as "
                f"{lost[0]}. Neither the result nor a file saved from it checks them. Decompose "
                "a program before it is first saved."
            )
        return result

    return hook


FLOAT_ASSERTS = Hook(
    "conditions on floats",
    [Patch(f"{symbolic_shapes.__name__}:ShapeEnv._log_guard", _log_guard, "self prefix g")],
)
RETRACING = Hook(
    "the guards of decomposed programs",
    [Patch("torch.export:ExportedProgram.run_decompositions", _run_decompositions, "self")],
)
