"""Between a scope of the daemon's, and constraints as JAX takes them."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence

from shapeguard._results import Json, Point
from shapeguard.covering.space import names_in

_BOUND = re.compile(r"(\w+) ([<>])= (\d+)")
_MULTIPLE = re.compile(r"mod\(\w+, \d+\) == \d+")
_RELATIONS = {
    ast.GtE: "{} >= {}",
    ast.LtE: "{} <= {}",
    ast.Gt: "{} >= {} + 1",
    ast.Lt: "{} + 1 <= {}",
}


def as_ranges(names: Iterable[str], facts: Iterable[str]) -> Json:
    """`symbols` with the plain bounds among the facts, and the others as `assume`."""
    symbols: Json = {name: {"min": 1} for name in names}
    assume = []
    for text in facts:
        if not (bound := _BOUND.fullmatch(text)) or bound[1] not in symbols:
            assume.append(text)
            continue
        own, value = symbols[bound[1]], int(bound[3])
        end, tighter = ("min", max) if bound[2] == ">" else ("max", min)
        own[end] = tighter(own.get(end, value), value)
    return {"symbols": symbols, "assume": assume}


def _size(node: ast.expr) -> str:
    """JAX's parser has no brackets, so a product of sums is multiplied out."""
    return (
        " + ".join("*".join(term) for term in _terms(node))
        .replace("+ -1*", "- ")
        .replace("+ -", "- ")
    )


def _terms(node: ast.expr) -> list[list[str]]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _terms(left) + _terms(right)
        case ast.BinOp(left, ast.Sub(), right):
            return _terms(left) + [["-1", *term] for term in _terms(right)]
        case ast.UnaryOp(ast.USub(), operand):
            return [["-1", *term] for term in _terms(operand)]
        case ast.BinOp(left, ast.Mult(), right):
            return [a + b for a in _terms(left) for b in _terms(right)]
        case ast.BinOp(left, ast.FloorDiv(), right):
            return [[f"floordiv({_size(left)}, {_size(right)})"]]
        case ast.BinOp(left, ast.Mod(), right):
            return [[f"mod({_size(left)}, {_size(right)})"]]
        case ast.Call(ast.Name(name), [left, right]):
            return [[f"{name}({_size(left)}, {_size(right)})"]]
    return [[ast.unparse(node)]]


def _constraints(text: str) -> list[str]:
    """JAX rewrites by an equality, so only those that it is made for are given as one."""
    match ast.parse(text, mode="eval").body:
        case ast.Compare(left, [op], [right]):
            a, b = _size(left), _size(right)
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.Eq()], [right])):
            a, op, b = _size(left), ast.NotEq(), _size(right)
        case _:
            raise ValueError(text)
    if isinstance(op, ast.NotEq):
        return [f"max({a}, {b}) >= min({a}, {b}) + 1"]
    if not isinstance(op, ast.Eq):
        return [_RELATIONS[type(op)].format(a, b)]
    return [f"{a} == {b}"] if _MULTIPLE.fullmatch(f"{a} == {b}") else [f"{a} >= {b}", f"{a} <= {b}"]


def constraints(scope: Json) -> list[str]:
    """For a scope or a fix. Raises `ValueError` for a fact that is no comparison."""
    found = []
    for name, own in scope["symbols"].items():
        found += [f"{name} >= {own['min']}"] if own.get("min", 1) > 1 else []
        found += [f"{name} <= {own['max']}"] if own.get("max") is not None else []
    return found + [line for text in scope["assume"] for line in _constraints(text)]


def _value(text: object, point: Point) -> int:
    return int(eval(str(text), {"__builtins__": {"max": max, "min": min}}, point))


def broken(declared: Json, shapes: Mapping[str, Sequence[int]]) -> str | None:
    """The first thing declared that the shapes go against, found without a daemon."""
    dims = []
    for name, own in declared["inputs"].items():
        if len(own) != len(shapes[name]):
            return f"{name}.ndim == {len(own)}"
        dims += [
            (f"{name}.shape[{i}] == {dim}", str(dim), shapes[name][i]) for i, dim in enumerate(own)
        ]
    point: Point = {}
    with contextlib.suppress(ArithmeticError, NameError, TypeError):
        for _, dim, size in len(declared["symbols"]) * sorted(dims, key=lambda own: len(own[1])):
            if len(unknown := [*names_in(dim) & declared["symbols"].keys() - point.keys()]) == 1:
                base, next_up = (_value(dim, point | {unknown[0]: n}) for n in (0, 1))
                point[unknown[0]] = (size - base) // (next_up - base)
        tests = [(label, f"{dim} == {size}") for label, dim, size in dims]
        for name, own in declared["symbols"].items():
            ends = [
                f"{name} {op} {own[end]}"
                for end, op in (("min", ">="), ("max", "<="))
                if end in own
            ]
            tests += [(text, text) for text in ends]
        tests += [(text, text) for text in declared["assume"]]
        return next((label for label, test in tests if not _value(test, point)), None)
    return None
