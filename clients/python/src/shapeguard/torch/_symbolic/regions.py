"""Which run-time asserts a question may rest on.

PyTorch lists the asserts of every branch and loop body for the whole ShapeEnv. It runs each right
after the newest of its symbols from the data is made, and so not at all if that happens in a region
that is not entered.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from shapeguard.torch._symbolic.printer import Expr

ShapeEnv = Any


def _may_be_in_a_region(stack: Any) -> bool:
    """Dynamo empties the stacks once it is done. A wrong yes loses proofs and nothing else."""
    frames = stack.summary()
    return not frames or any(
        "higher_order_ops" in frame.filename
        or (frame.name == "create" and frame.filename.endswith("_inductor/ir.py"))
        for frame in frames
    )


class Asserts:
    """The run-time asserts of one ShapeEnv."""

    def __init__(self) -> None:
        self.all: list[Expr] = []
        self._by_newest: dict[Expr | None, list[Expr]] = {}
        self._seen: dict[int, object] = {}
        self._in_regions = False

    def read(self, shape_env: ShapeEnv) -> None:
        self._by_newest = {}
        for newest, items in shape_env.deferred_runtime_asserts.items():
            self._by_newest[newest] = [item.expr for item in items]
            for item in items:
                if newest is not None and id(item) not in self._seen:
                    self._seen[id(item)] = item
                    self._in_regions = self._in_regions or _may_be_in_a_region(item.stack)
        self.all = [expr for exprs in self._by_newest.values() for expr in exprs]

    def everywhere(self) -> list[Expr]:
        """Those that run whichever path the program takes."""
        return self._by_newest.get(None, []) if self._in_regions else self.all

    def on_the_way_to(self, symbols: Iterable[Expr]) -> list[Expr]:
        """The others that have run wherever these symbols exist. Their symbols exist there too."""
        waiting, reached, found = list(symbols), set(symbols), []
        while waiting and self._in_regions:
            for expr in self._by_newest.get(waiting.pop(), ()):
                found.append(expr)
                waiting += expr.free_symbols - reached
                reached |= expr.free_symbols
        return found
