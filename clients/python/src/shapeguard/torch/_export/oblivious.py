"""PyTorch's size-oblivious mode, mended for slices and carried over into lowering."""

from __future__ import annotations

import contextlib
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from shapeguard.patching import ABSENT, Hook, Item, Patch, holding
from shapeguard.torch._internals import config, known_value, op_implementations_dict

_SLICING = (torch.ops.aten.slice.Tensor, torch.ops.aten.select.int)
_RESHAPING = ("_reshape_view_helper_core_alg", "_collapse_view_helper")
_FOLDING = (
    torch.ops.aten.reshape.default,
    torch.ops.aten.linear.default,
    torch.ops.aten.matmul.default,
)
# Where the operator is found that is running in C++, by the module that called it.
_OPERATOR_VARIABLES = {"torch._ops": "self", "torch._export.utils": "kernel"}
_MESSENGERS = ("torch", "torch.fx.experimental.sym_node", "torch.fx.experimental.symbolic_shapes")


def _with_known_sizes(stock: Callable[..., Any]) -> Callable[..., Any]:
    """Where it cannot tell which end limits a slice, that mode makes up a size that "depends on the
    data". What the model needs of it would then be no guard, so guard on the ends instead."""

    def rule(mode: Any, *args: Any, **kwargs: Any) -> Any:
        fresh = mode.shape_env.pending_fresh_unbacked_symbols if mode.shape_env else []
        before = len(fresh)
        result = stock(mode, *args, **kwargs)
        if len(fresh) == before:
            return result
        del fresh[before:]
        with config.patch(backed_size_oblivious=False):
            return stock(mode, *args, **kwargs)

    return stock if stock is ABSENT else rule


def _from_zero(stock: Callable[..., Any]) -> Callable[..., Any]:
    """torchvision's `nms` declares its count this way, which promises 2 boxes or more."""

    def hook(self: Any, *, min: int = 0, max: int | None = None) -> Any:
        return stock(self, min=min, max=max)

    return hook


_MENDED = Hook(
    "sizes from the data",
    [
        *(Patch(Item(op_implementations_dict, op), _with_known_sizes) for op in _SLICING),
        Patch("torch._library.fake_impl:FakeImplCtx.create_unbacked_symint", _from_zero, "self"),
    ],
)


@contextlib.contextmanager
def oblivious(is_on: bool) -> Iterator[None]:
    """In it, PyTorch takes the general path where it would guard on a size being 0 or 1."""
    mended = holding(_MENDED) if is_on else contextlib.nullcontext()
    with config.patch(backed_size_oblivious=is_on), mended:
        yield


def _is_reshaping() -> bool:
    """Whether the question at hand comes from PyTorch's choice between a view and a copy."""
    for frame, _ in traceback.walk_stack(sys._getframe(2)):
        module = frame.f_globals.get("__name__")
        if module in _OPERATOR_VARIABLES:
            operator = frame.f_locals.get(_OPERATOR_VARIABLES[module])
            return any(operator is folding for folding in _FOLDING)
        if module not in _MESSENGERS:
            return frame.f_code.co_name in _RESHAPING
    return False


class _ObliviousShapeEnv(ShapeEnv):  # type: ignore[misc]
    """Gives no guard for an answer that leads to the general path, which is right at any size."""

    def evaluate_sym_node(
        self, sym_node: Any, size_oblivious: bool = False, fallback_value: bool | None = None
    ) -> Any:
        expr, hint = sym_node.expr, sym_node.hint
        if hint is not None and hint == fallback_value:
            return fallback_value
        if hint is not None and _is_reshaping():
            # Sizes or strides that differ make it check more, or copy.
            if isinstance(expr, sympy.Ne if hint else sympy.Eq):
                return hint
        elif hint is not None and fallback_value is not None:
            known = known_value(self, expr)
            return fallback_value if known is None else known
        return super().evaluate_sym_node(sym_node, size_oblivious, fallback_value)


def stay_oblivious(shape_env: ShapeEnv) -> None:
    """Lowering traces again in the same ShapeEnv, but outside that mode. It would add guards such
    as `n != 1` to learn of strides, and the lowered program would refuse what it can serve."""
    shape_env.__class__ = _ObliviousShapeEnv
