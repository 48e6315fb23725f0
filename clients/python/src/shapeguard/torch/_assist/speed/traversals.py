"""Walks each expression once to find its symbols, and once to print it."""

from __future__ import annotations

import functools
from typing import Any

import sympy

from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._internals import SYM_NODE
from shapeguard.torch._symbolic.printer import Expr

_SUMS_AND_PRODUCTS = (sympy.Add, sympy.Mul)


@functools.lru_cache(maxsize=1 << 14)
def _symbols(expr: Expr, find: Method) -> frozenset[Expr]:
    return frozenset(find(expr))


@functools.lru_cache(maxsize=1 << 12)
def _text(expr: Expr) -> str:
    return f"{expr}"


def _free_symbols(stock: Method) -> Method:
    def hook(self: Expr) -> Any:
        return set(_symbols(self, stock)) if type(self) in _SUMS_AND_PRODUCTS else stock(self)

    return hook


def _str(stock: Method) -> Method:
    def hook(self: Any) -> Any:
        return _text(self.expr) if self.pytype is int else stock(self)

    return hook


def _forget() -> None:
    _symbols.cache_clear()
    _text.cache_clear()


TRAVERSALS = Hook(
    "walks over expressions",
    [
        Patch("sympy:Basic.free_symbols", _free_symbols, "self"),
        Patch(f"{SYM_NODE}.str", _str, "self"),
    ],
    forget=_forget,
    only_saves_time=True,
)
