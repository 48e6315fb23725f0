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
from shapeguard.torch._internals import FakeTensorMode, config, known_value, op_implementations_dict

_SLICING = (torch.ops.aten.slice.Tensor, torch.ops.aten.select.int)
_CONTIGUOUS = torch.ops.aten.contiguous.default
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


def _asking_operators() -> Iterator[Any]:
    """Those of ATen that are running, or the file in C++ that asks. A question from within one does
    not choose which operators are recorded."""
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        module = frame.f_globals.get("__name__", "")
        if module == FakeTensorMode.__module__ or module in _OPERATOR_VARIABLES:
            operator = frame.f_locals.get(_OPERATOR_VARIABLES.get(module, "func"))
            if getattr(operator, "namespace", None) in ("aten", "prims"):
                yield operator
        elif frame.f_code.co_name == "guard_bool" and frame.f_locals.get("file"):
            yield frame.f_locals["file"]
        elif frame.f_code.co_name == "__torch_function__":
            # This one leaves its operator out only where all is proved or guarded to be equal.
            if frame.f_locals.get("func") is torch.Tensor.contiguous:
                yield _CONTIGUOUS
        elif module.partition(".")[0] not in ("torch", "shapeguard", "contextlib"):
            return


def _size_above_one(expr: Any, hint: Any) -> Any:
    """The size, if the question is only whether it is 1, and its example is more."""
    if not isinstance(expr, sympy.Rel):
        return None
    expr = expr if hint else expr.negated
    expr = expr.reversed if expr.lhs.is_Integer else expr
    if isinstance(expr, sympy.Ne) and expr.lhs.is_Mul and expr.rhs != 0:  # a stride, such as 8*n
        return size if (size := expr.lhs / expr.rhs).is_integer else None
    asks = (type(expr), expr.rhs) in ((sympy.Ne, 1), (sympy.Gt, 1), (sympy.Ge, 2))
    return expr.lhs if asks else None


class _GeneralShapeEnv(ShapeEnv):  # type: ignore[misc]
    """Gives no guard for an answer that leads to the general path, which is right at any size.

    An operator asks whether a size is 1 to choose strides or a kernel, and stays the same node
    either way. Such sizes are kept in `presumed`, so that the graph is tried where they are 1.
    """

    presumed: dict[Any, None]
    is_lowering = False

    def evaluate_sym_node(
        self, sym_node: Any, size_oblivious: bool = False, fallback_value: bool | None = None
    ) -> Any:
        expr, hint = sym_node.expr, sym_node.hint
        if hint is None:
            return super().evaluate_sym_node(sym_node, size_oblivious, fallback_value)
        if hint == fallback_value and self.is_lowering:
            return fallback_value
        size = _size_above_one(expr, hint) if fallback_value is None else None
        if (
            size is not None
            and (size in self.presumed or known_value(self, expr) is None)
            and any(_asking_operators())
        ):
            self.presumed[size] = None
            return hint
        is_reshaping = self.is_lowering and _is_reshaping()
        # Sizes or strides that differ make it check more, or copy.
        if isinstance(expr, sympy.Ne if hint else sympy.Eq) and (
            is_reshaping or _CONTIGUOUS in _asking_operators()
        ):
            return hint
        if self.is_lowering and not is_reshaping and fallback_value is not None:
            known = known_value(self, expr)
            return fallback_value if known is None else known
        return super().evaluate_sym_node(sym_node, size_oblivious, fallback_value)


def take_general_paths(shape_env: ShapeEnv) -> None:
    shape_env.__class__, shape_env.presumed = _GeneralShapeEnv, {}


def stay_oblivious(shape_env: ShapeEnv) -> None:
    """Lowering traces again in the same ShapeEnv, but outside that mode. It would add guards such
    as `n != 1` to learn of strides, and the lowered program would refuse what it can serve."""
    shape_env.is_lowering = True
