"""The elements of the small tensors in which a graph computes its shapes.

A rule gives the first output, flattened. Where it does not apply, it does as a shape rule does.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from onnx import TensorProto

from shapeguard.onnx._rules import Operands, Sizes
from shapeguard.onnx._sizes import Size, formula, negative, product, quotient, total

Rule = Callable[[Operands], Sizes | None]

INTEGER_TYPES = (TensorProto.INT32, TensorProto.INT64)

# These only move the elements of their first input; `Concat` moves those of all.
_MOVERS = "Concat Expand Flatten Gather Identity Reshape Slice Squeeze Tile Transpose Unsqueeze"
MOVERS = frozenset(_MOVERS.split())


def _each(combine: Callable[..., Size], arity: int = 2) -> Rule:
    """Broadcasts single elements. Any other broadcast gives too few, which the caller notices."""

    def rule(node: Operands) -> Sizes | None:
        if len(node.given) != arity:
            return None
        columns = [node.values[index] for index in range(arity)]
        count = max(map(len, columns))
        stretched = (column * count if len(column) == 1 else column for column in columns)
        return [combine(*row) for row in zip(*stretched, strict=True)]

    return rule


def _folding(template: str, compute: Callable[[int, int], int]) -> Callable[[Size, Size], Size]:
    def combine(a: Size, b: Size) -> Size:
        if a.factors or b.factors:
            return formula(template, a, b)
        return Size(int(compute(a.number, b.number)))

    return combine


def _truncated(a: Size, b: Size) -> Size:
    """ONNX divides towards zero, which is rounding down unless a sign is negative."""
    if a.may_be_negative or b.may_be_negative:
        return _folding("int({0}/{1})", lambda x, y: int(x / y))(a, b)
    return quotient(a, b)


def _equal(a: Size, b: Size) -> Size:
    """PyTorch's `expand` compares each size with -1."""
    if (b.constant or 0) < 0 and not a.may_be_negative:
        return Size(0)
    return _folding("int({0} == {1})", operator.eq)(a, b)


def _where(condition: Size, yes: Size, no: Size) -> Size:
    if condition.factors:
        return formula("{1} if {0} else {2}", condition, yes, no)
    return yes if condition.number else no


def _remainder(node: Operands) -> Sizes | None:
    return None if node.attributes.get("fmod") else _each(_folding("{0} % {1}", operator.mod))(node)


VALUE_RULES: dict[str, Rule] = {
    "Add": _each(lambda a, b: total([a, b])),
    "Cast": lambda node: node.values[0] if node.attributes["to"] in INTEGER_TYPES else None,
    "Div": _each(_truncated),
    "Equal": _each(_equal),
    "Max": _each(_folding("max({0}, {1})", max)),
    "Min": _each(_folding("min({0}, {1})", min)),
    "Mod": _remainder,
    "Mul": _each(lambda a, b: product([a, b])),
    "Neg": _each(negative, 1),
    "ReduceProd": lambda node: [product(node.values[0])],
    "Shape": lambda node: node.shapes[0][node.attributes.get("start") : node.attributes.get("end")],
    "Size": lambda node: [product(node.shapes[0])],
    "Sub": _each(lambda a, b: total([a, negative(b)])),
    "Where": _each(_where, 3),
}
