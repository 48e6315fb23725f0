"""Answers for passes that run after export, and a pass that uses them.

Nobody checks a guard that such a pass adds, so the example's sizes must never decide anything.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import sympy
import torch

from shapeguard._client import default_client
from shapeguard._errors import Error, ShapeguardWarning
from shapeguard.torch._internals import ASSERT_SCALAR
from shapeguard.torch._symbolic.mirror import Mirrors, Open, ShapeEnv
from shapeguard.torch._symbolic.printer import Expr

_TIMEOUT_MS = 1000
_mirrors = Mirrors(default_client)


def _proved(shape_env: ShapeEnv, expr: Expr, given: Sequence[Expr] = ()) -> bool | None:
    try:
        answer = _mirrors.of(shape_env).answer(expr, _TIMEOUT_MS, given=given)
    except Error as error:
        warnings.warn(f"shapeguard gave no answer: {error}", ShapeguardWarning, stacklevel=3)
        return None
    return None if isinstance(answer, Open) else bool(answer)


def _value_or(condition: bool | torch.SymBool, default: bool) -> bool:
    if isinstance(condition, bool):
        return condition
    if not isinstance(condition, torch.SymBool):
        raise TypeError(f"expected a bool or a SymBool, not {type(condition).__name__}")
    node = condition.node
    if getattr(node, "shape_env", None) is None:  # a constant that C++ has wrapped
        return bool(condition)
    if node.expr in (sympy.true, sympy.false):
        return bool(node.expr)
    value = _proved(node.shape_env, node.expr)
    return default if value is None else value


def guard_or_true(condition: bool | torch.SymBool) -> bool:
    """False only if the condition is proved false at every size. Adds no guard."""
    return _value_or(condition, True)


def guard_or_false(condition: bool | torch.SymBool) -> bool:
    """True only if the condition is proved true at every size. Adds no guard."""
    return _value_or(condition, False)


def statically_known_true(condition: bool | torch.SymBool) -> bool:
    """The same as `guard_or_false`, under PyTorch's other name for it."""
    return _value_or(condition, False)


def _value(node: Any) -> Any:
    meta = getattr(node, "meta", {})
    return meta.get("val", meta.get("example_value"))


def _asserted(graph: torch.fx.Graph) -> list[Expr]:
    """The ShapeEnv of a loaded program does not know what its graph asserts."""
    nodes = graph.find_nodes(op="call_function", target=ASSERT_SCALAR)
    values = (_value(node.args[0]) for node in nodes)
    return [value.node.expr for value in values if isinstance(value, torch.SymBool)]


def _is_empty(tensor: torch.Tensor, dim: int, given: Sequence[Expr]) -> bool:
    """Along the joined dimension: an operand that is empty along another still adds length."""
    size = tensor.shape[dim if tensor.dim() > 1 else 0]
    if isinstance(size, int):
        return size == 0
    is_zero = sympy.Eq(size.node.expr, 0, evaluate=False)
    return _proved(size.node.shape_env, is_zero, given) is True


def _is_channels_last(tensor: torch.Tensor) -> bool:
    stride = tensor.stride(1) if tensor.dim() in (4, 5) else None
    return isinstance(stride, int) and stride == 1


def _same_result(operands: list[torch.Tensor], kept: list[torch.Tensor], result: Any) -> bool:
    """Even an empty operand has a say in the result's type, rank, gradient and memory format."""
    return (
        any(tensor.dtype == result.dtype for tensor in kept)
        and any(tensor.dim() == result.dim() for tensor in kept)
        and any(t.requires_grad for t in kept) == any(t.requires_grad for t in operands)
        and all(map(_is_channels_last, kept)) == all(map(_is_channels_last, operands))
    )


def _prune(node: torch.fx.Node, given: Sequence[Expr]) -> int:
    operands = node.args[0] if node.args else None
    dim = node.args[1] if len(node.args) > 1 else node.kwargs.get("dim", 0)
    if not isinstance(operands, list | tuple) or not isinstance(dim, int):
        return 0
    if not all(isinstance(_value(item), torch.Tensor) for item in (node, *operands)):
        return 0
    kept = [item for item in operands if not _is_empty(_value(item), dim, given)] or [operands[0]]
    if not _same_result([*map(_value, operands)], [*map(_value, kept)], _value(node)):
        return 0
    node.update_arg(0, kept)
    return len(operands) - len(kept)


def prune_empty_cat_operands(program: torch.export.ExportedProgram | torch.fx.GraphModule) -> int:
    """Removes each operand of `cat` that is proved empty, in place, and returns their number."""
    aten = torch.ops.aten
    joins = (aten.cat.default, aten.concat.default, aten.concatenate.default, torch.cat)
    root = program.graph_module if isinstance(program, torch.export.ExportedProgram) else program
    total = 0
    for module in root.modules():
        if isinstance(module, torch.fx.GraphModule):
            given = _asserted(module.graph)
            pruned = sum(_prune(node, given) for node in module.graph.nodes if node.target in joins)
            if pruned:
                module.recompile()
            total += pruned
    return total
