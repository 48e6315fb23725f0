"""Keeps the conditions that PyTorch would drop from an exported program."""

from __future__ import annotations

from typing import Any

import torch

from shapeguard.covering import TraceError, words
from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch import _internals
from shapeguard.torch._symbolic.lines import running_line
from shapeguard.torch._symbolic.mirror import ShapeEnv, add_guard, hints_of
from shapeguard.torch._symbolic.printer import Expr


def _log_guard(stock: Method) -> Method:
    """PyTorch makes no node for a run-time assert that converts to or from a float. One on input
    sizes can be a guard instead."""
    is_dropped = _internals.has_uninterpretable_sympy_function

    def hook(self: ShapeEnv, prefix: str, g: Expr, *args: Any, **options: Any) -> Any:
        deferred = prefix == "runtime_assert" and self.prefer_deferred_runtime_asserts_over_guards
        if deferred and torch.compiler.is_exporting() and is_dropped(g):
            if not hints_of(self).keys() >= g.free_symbols:
                line = running_line()
                place = f" at {words.line_text(line)}" if line else ""
                error = TraceError(
                    f"the program needs {g}, and PyTorch drops run-time asserts that involve a "
                    f"float; use integer arithmetic{place}",
                    line,
                )
                error.sizes = {}
                raise error
            add_guard(self, g)
        return stock(self, prefix, g, *args, **options)

    return hook


def _run_decompositions(stock: Method) -> Method:
    """The result takes its guards from the ShapeEnv, and that of a loaded program has none."""

    def hook(self: Any, *args: Any, **options: Any) -> Any:
        result = stock(self, *args, **options)
        before, after = (_internals.guards_code(program) or [] for program in (self, result))
        _internals.set_guards_code(result, [*dict.fromkeys(before + after)])
        return result

    return hook


FLOAT_ASSERTS = Hook(
    "conditions on floats",
    [Patch(f"{_internals.SHAPE_ENV}._log_guard", _log_guard, "self prefix g")],
)
RETRACING = Hook(
    "the guards of decomposed programs",
    [Patch("torch.export:ExportedProgram.run_decompositions", _run_decompositions, "self")],
)
