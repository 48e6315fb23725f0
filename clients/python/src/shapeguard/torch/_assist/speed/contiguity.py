"""Views a contiguous tensor without comparing its sizes, which would guard on each."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from typing import Any

import sympy
import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from shapeguard.patching import Hook, Method, Patch, expect
from shapeguard.torch._internals import FakeTensor, Max
from shapeguard.torch._symbolic.printer import Expr


@functools.lru_cache(maxsize=1 << 12)
def in_row_order(sizes: tuple[Expr, ...], strides: tuple[Expr, ...]) -> bool:
    """Whether each stride is written as the product of the later sizes.

    Max(1, n) may stand for a size n: they differ only at 0, and an empty tensor is contiguous.
    """
    later: list[Expr] = []
    for size, stride in zip(reversed(sizes), reversed(strides), strict=True):
        if size == 1:
            continue
        if stride != math.prod(later) and not _is_padded_product(stride, later):
            return False
        later.append(size)
    return True


def _is_padded_product(stride: Expr, sizes: list[Expr]) -> bool:
    """A Max is slow to build, so none is built for a stride that has none."""
    return bool(stride.has(Max) and stride == math.prod(Max(sympy.S.One, size) for size in sizes))


def _is_plainly_contiguous(a: Any) -> bool:
    if type(a) is not FakeTensor or not a._has_symbolic_sizes_strides or a.layout != torch.strided:
        return False
    sizes, strides = (tuple(map(_expr_of, part)) for part in (a.shape, a.stride()))
    return all(expr is not None for expr in sizes + strides) and in_row_order(sizes, strides)


def _view_in_steps(stock: Method) -> Method:
    """A contiguous tensor takes any shape with as many elements, which the caller has checked.

    The strides are eager's, unless a last axis of size 1 has an odd one to pass on. That is left to
    PyTorch, as is a view whose steps are being traced.
    """

    def hook(a: Any, shape: Any, allow_copy: bool) -> Any:
        if not _is_plainly_contiguous(a) or _expr_of(a.stride(-1)) != 1 or get_proxy_mode():
            return stock(a, shape, allow_copy)
        strides = itertools.accumulate(reversed(shape[1:]), operator.mul, initial=1)
        return a.as_strided(shape, [*strides][::-1], a.storage_offset())

    return hook


def _expr_of(size: Any) -> Expr | None:
    """None for the ragged size of a nested tensor."""
    if type(size) is int:
        return sympy.Integer(size)
    return None if size.node.is_nested_int() else size.node.expr


def _check() -> None:
    expect(hasattr(FakeTensor, "_has_symbolic_sizes_strides"), "a tensor says if it is symbolic")


VIEWS = Hook(
    "views of contiguous tensors",
    [Patch("torch._refs:_reshape_view_helper_core_alg", _view_in_steps, "a shape allow_copy")],
    _check,
    in_row_order.cache_clear,
)
