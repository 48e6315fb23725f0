"""Conditions on sizes as ONNX nodes, with the meaning that Python gives them."""

from __future__ import annotations

import ast
import functools
from typing import Any, NamedTuple

from onnxscript import ir  # type: ignore[import-not-found]

from shapeguard._errors import LimitError

_TYPES = {bool: ir.DataType.BOOL, int: ir.DataType.INT64, float: ir.DataType.DOUBLE}
_ARITHMETIC = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul"}
_BITS = {ast.BitAnd: "BitwiseAnd", ast.BitOr: "BitwiseOr", ast.BitXor: "BitwiseXor"}
_COMPARISONS = {
    ast.Eq: "Equal",
    ast.NotEq: "Equal",
    ast.Lt: "Less",
    ast.LtE: "LessOrEqual",
    ast.Gt: "Greater",
    ast.GtE: "GreaterOrEqual",
}
_ROUNDINGS = {"math.floor": "Floor", "math.ceil": "Ceil", "round": "Round"}


class Number(NamedTuple):
    """A scalar of the graph, and its type in Python."""

    value: Any
    kind: type


class Conditions:
    """Adds nodes to `nodes`. `sizes` has the scalar for each name that an expression may use."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.sizes: dict[str, Number] = {}
        self._failures: list[Number] = []  # truths that say where Python would have raised
        self._reached = self.constant(True)

    def op(self, name: str, kind: type, *operands: Number, **attributes: Any) -> Number:
        self.nodes.append(ir.node(name, [own.value for own in operands], attributes))
        self.nodes[-1].name = self.nodes[-1].outputs[0].name = f"dispatch/{name}_{len(self.nodes)}"
        return Number(self.nodes[-1].outputs[0], kind)

    def constant(self, value: bool | float) -> Number:
        return self.op("Constant", type(value), value=ir.tensor(value, dtype=_TYPES[type(value)]))

    def holds(self, text: str) -> Any:
        """The truth that the condition holds, and does not raise."""
        self._failures = []
        truth = self.converted(bool, self.number(text))
        for failure in self._failures:
            truth = self.op("And", bool, truth, self.op("Not", bool, failure))
        return truth.value

    def number(self, text: str) -> Number:
        return self._of(ast.parse(text, mode="eval").body)

    def converted(self, kind: type, number: Number) -> Number:
        return number if number.kind is kind else self.op("Cast", kind, number, to=_TYPES[kind])

    def _alike(self, *numbers: Number) -> list[Number]:
        kind = float if any(own.kind is float for own in numbers) else int
        return [self.converted(kind, own) for own in numbers]

    def _where(self, truth: Number, node: ast.expr) -> Number:
        """An operand that Python evaluates only where the truth holds."""
        outer, self._reached = self._reached, self.op("And", bool, self._reached, truth)
        number, self._reached = self._of(node), outer
        return number

    def _divisor(self, node: ast.expr, number: Number) -> Number:
        """Every node runs, so 1 stands in for 0."""
        if isinstance(node, ast.Constant) and node.value:
            return number
        is_zero = self.op("Equal", bool, number, self.constant(number.kind(0)))
        self._failures.append(self.op("And", bool, self._reached, is_zero))
        return self.op("Where", number.kind, is_zero, self.constant(number.kind(1)), number)

    def _binary(self, node: ast.BinOp) -> Number | None:
        (a, b), op = self._alike(self._of(node.left), self._of(node.right)), type(node.op)
        if op in _ARITHMETIC or (op in _BITS and a.kind is int):
            return self.op({**_ARITHMETIC, **_BITS}[op], a.kind, a, b)
        if op is ast.Div:
            return self.op(
                "Div",
                float,
                self.converted(float, a),
                self._divisor(node.right, self.converted(float, b)),
            )
        if op is ast.Pow and a.kind is float:
            return self.op("Pow", float, a, b)
        power = node.right.value if isinstance(node.right, ast.Constant) else None
        if op is ast.Pow and isinstance(power, int):
            return functools.reduce(
                lambda x, y: self.op("Mul", int, x, y), [a] * power, self.constant(1)
            )
        if op not in (ast.FloorDiv, ast.Mod):
            return None
        b = self._divisor(node.right, b)
        rest = self._remainder(a, b)
        if op is ast.Mod:
            return rest
        # Div rounds integers toward 0, so it gets a multiple of the divisor.
        count = self.op("Div", a.kind, self.op("Sub", a.kind, a, rest), b)
        return self.op("Round", float, count) if a.kind is float else count

    def _remainder(self, a: Number, b: Number) -> Number:
        """With the sign of the divisor, which ONNX's Mod gives only to integers."""
        if a.kind is int:
            return self.op("Mod", int, a, b)
        rest = self.op("Mod", float, a, b, fmod=1)
        is_opposed = self.op("Less", bool, self.op("Mul", float, rest, b), self.constant(0.0))
        return self.op("Where", float, is_opposed, self.op("Add", float, rest, b), rest)

    def _call(self, name: str, operands: list[Number]) -> Number | None:
        first = operands[0]
        if name in ("min", "max", "abs"):
            operands = self._alike(*operands)
            return self.op(name.title(), operands[0].kind, *operands)
        if name in _ROUNDINGS and len(operands) == 1:
            return self.converted(
                int, self.op(_ROUNDINGS[name], float, first) if first.kind is float else first
            )
        if name in ("int", "math.trunc", "float"):
            return self.converted(float if name == "float" else int, first)
        return self.op("Sqrt", float, self.converted(float, first)) if name == "math.sqrt" else None

    def _comparison(self, node: ast.Compare) -> Number:
        numbers, truths = [self._of(own) for own in (node.left, *node.comparators)], []
        for op, a, b in zip(node.ops, numbers, numbers[1:], strict=False):
            truth = self.op(_COMPARISONS[type(op)], bool, *self._alike(a, b))
            truths.append(self.op("Not", bool, truth) if isinstance(op, ast.NotEq) else truth)
        return functools.reduce(lambda a, b: self.op("And", bool, a, b), truths)

    def _of(self, node: ast.expr) -> Number:
        found: Number | None = None
        match node:
            case ast.Constant(bool(value) | int(value) | float(value)):
                found = self.constant(value)
            case ast.Name(name):
                found = self.sizes[name]
            case ast.BinOp():
                found = self._binary(node)
            case ast.Compare():
                found = self._comparison(node)
            case ast.Call(function, operands):
                found = self._call(ast.unparse(function), [*map(self._of, operands)])
            case ast.UnaryOp(ast.Not(), operand):
                found = self.op("Not", bool, self.converted(bool, self._of(operand)))
            case ast.UnaryOp(ast.USub(), operand):
                (number,) = self._alike(self._of(operand))
                found = self.op("Neg", number.kind, number)
            case ast.BoolOp(op, [first, *rest]):
                found = self.converted(bool, self._of(first))
                for operand in rest:
                    goes_on = found if isinstance(op, ast.And) else self.op("Not", bool, found)
                    other = self.converted(bool, self._where(goes_on, operand))
                    found = self.op(type(op).__name__, bool, found, other)
            case ast.IfExp(test, yes, no):
                truth = self.converted(bool, self._of(test))
                either = self._where(truth, yes), self._where(self.op("Not", bool, truth), no)
                a, b = self._alike(*either)
                found = self.op("Where", a.kind, truth, a, b)
        if found is None:
            raise LimitError(f"ONNX has no exact form of {ast.unparse(node)}")
        return found
