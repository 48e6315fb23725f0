"""Does each operation on sizes once. A trace repeats a few hundred of them many thousand times.

Each repeat gets a node of its own all the same, because tracers tell nodes apart by identity.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch.fx.experimental import proxy_tensor, sym_node, symbolic_shapes
from torch.fx.experimental.sym_node import SymNode

from shapeguard.patching import Hook, Method, Patch, expect
from shapeguard.torch._internals import SYM_NODE
from shapeguard.torch._symbolic.mirror import ShapeEnv
from shapeguard.torch._symbolic.printer import Expr

Node = Any
Fields = dict[str, Any]

_MOST_RESULTS = 1 << 16
_PLAIN_HINTS = (int, bool, type(None))
_TRUE, _FALSE = sympy.true, sympy.false
_blank = object.__new__
_address = object.__hash__  # unique like id(), which calls every audit hook


class _Memory:
    """The results in one ShapeEnv, for as long as it replaces no further symbol.

    SymPy is slow to hash and compare, so keys hold addresses, and the expressions are kept alive.
    """

    def __init__(self, shape_env: ShapeEnv) -> None:
        self.shape_env = shape_env
        self.replacements = len(shape_env.replacements) if shape_env else 0
        self.results: dict[object, Fields] = {}
        self._operands: list[Expr] = []
        self._one_of_each: dict[Expr, Expr] = {}

    def keep(self, key: object, result: Node, *operands: Node) -> None:
        shape_env = self.shape_env
        if (
            shape_env.frozen  # its replacements may be temporary
            or shape_env._translation_validation_enabled  # it records every operation
            or torch._logging._internal.GET_DTRACE_STRUCTURED  # and so does draft export
            or not all(_is_plain(node, shape_env) for node in (result, *operands))
            or type(result._expr).__name__ == "PythonMod"  # a narrower range may make it a Mod
        ):
            return
        result._expr = self._one_of_each.setdefault(result._expr, result._expr)
        self._operands += (node._expr for node in operands)
        self.results[key] = dict(vars(result))


def _is_plain(node: Node, shape_env: ShapeEnv) -> bool:
    """Floats that are equal can differ, as 0.0 and -0.0 do, and nested sizes have odd hints."""
    return (
        type(node) is SymNode
        and node.shape_env is shape_env
        and node.pytype is not float
        and type(node._hint) in _PLAIN_HINTS
    )


_NOTHING = _Memory(None)
_latest = _NOTHING
_earlier: list[_Memory] = []
_lock = threading.Lock()
_KEPT = 4


def _memory_of(shape_env: ShapeEnv) -> _Memory:
    global _latest
    with _lock:
        memory = next((kept for kept in _earlier if kept.shape_env is shape_env), None)
        if memory:
            _earlier.remove(memory)
        if (
            not memory
            or memory.replacements != len(shape_env.replacements)
            or len(memory.results) > _MOST_RESULTS
        ):
            memory = _Memory(shape_env)
        _earlier[:] = [memory, *_earlier[: _KEPT - 1]]
        _latest = memory
        return memory


def _forget() -> None:
    global _latest
    with _lock:
        _latest = _NOTHING
        _earlier.clear()


def _binary(stock: Method) -> Method:
    # The two places where `get_proxy_mode` looks, without its overhead.
    mode_of, proxy = torch._C._get_dispatch_mode, torch._C._TorchDispatchModeKey.PROXY
    before_dispatch = torch._ops.mode_stack_state_for_pre_dispatch

    def hook(self: Node, other: Node) -> Node:
        shape_env = self.shape_env
        if (
            type(other) is not SymNode
            or shape_env is None
            or other.shape_env is not shape_env
            or type(self._hint) not in _PLAIN_HINTS
            or type(other._hint) not in _PLAIN_HINTS
            or mode_of(proxy)
            or before_dispatch().get(0)
        ):
            return stock(self, other)
        memory = _latest
        if memory.shape_env is not shape_env or memory.replacements != len(shape_env.replacements):
            memory = _memory_of(shape_env)
        key = (stock, _address(self._expr), _address(other._expr), self._hint, other._hint)
        fields = memory.results.get(key)
        if fields is None:
            result = stock(self, other)
            _memory_of(shape_env).keep(key, result, self, other)
            return result
        node = _blank(SymNode)
        node.__dict__ = fields.copy()
        return node

    return hook


def _wrap_int(stock: Method) -> Method:
    def hook(self: Node, num: int) -> Node:
        shape_env, memory = self.shape_env, _latest
        if type(num) is not int or shape_env is None:
            return stock(self, num)
        fields = memory.results.get(num) if memory.shape_env is shape_env else None
        if fields is None:
            result = stock(self, num)
            _memory_of(shape_env).keep(num, result)
            return result
        node = _blank(SymNode)
        node.__dict__ = fields.copy()
        return node

    return hook


def _operator(name: str, reflected: bool = False) -> Callable[[Method], Method]:
    """An operator of SymInt has nothing to promote if the other side is an integer too."""

    def wrap(stock: Method) -> Method:
        symint = torch.SymInt

        def hook(self: Any, other: Any) -> Any:
            left = self.node
            if type(left) is not SymNode:
                return stock(self, other)
            if type(other) is int:
                right = left.wrap_int(other)
            elif type(other) is not symint or type(right := other.node) is not SymNode:
                return stock(self, other)
            node = getattr(right, name)(left) if reflected else getattr(left, name)(right)
            return sym_node.wrap_node(node)

        return hook

    return wrap


def _maybe_as_int(stock: Method) -> Method:
    def hook(self: Node) -> Any:
        expr = self._expr
        if isinstance(expr, sympy.Integer):
            return expr.p
        if isinstance(expr, sympy.Expr) and _shows_a_symbol(self.expr):
            return None
        return stock(self)

    return hook


def _shows_a_symbol(expr: Expr) -> bool:
    """Follows one path. A number comes first in a sum or product, and last in a quotient."""
    while args := expr._args:
        expr = args[0] if args[-1].is_Number else args[-1]
    return type(expr) is sympy.Symbol


def _truth_of_node(stock: Method) -> Method:
    def hook(self: Node, file: str, line: int) -> Any:
        expr = self._expr
        return expr is _TRUE if expr is _TRUE or expr is _FALSE else stock(self, file, line)

    return hook


def _guard_or(stock: Method) -> Method:
    def hook(a: Any, default: bool) -> Any:
        if type(a) is bool:
            return a
        expr = getattr(getattr(a, "node", None), "_expr", None)
        return expr is _TRUE if expr is _TRUE or expr is _FALSE else stock(a, default)

    return hook


def _check() -> None:
    node = SymNode(sympy.Integer(3), None, int, 3)
    known = {"_expr", "shape_env", "pytype", "_hint", "constant", "fx_node"}
    caches = {"_optimized_summation", "_expr_ver", "_expr_cache"}
    expect(known <= vars(node).keys() <= known | caches, "a SymNode has the fields it had")
    places = {"_get_dispatch_mode_pre_dispatch", "_get_dispatch_mode"}
    expect(
        places <= {*proxy_tensor.get_proxy_mode.__code__.co_names}, "tracers are where they were"
    )
    expect(hasattr(torch._logging._internal, "GET_DTRACE_STRUCTURED"), "draft export has its flag")


_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_RING = ("add", "sub", "mul")
_BINARY = (*_RING, *_COMPARISONS, "mod", "int_floordiv", "sym_min", "sym_max", "and_", "or_")
_TRUTHS = ("guard_bool", "guard_or_false", "guard_or_true", "expect_true", "statically_known_true")

OPERATIONS = Hook(
    "repeated arithmetic",
    [
        *(Patch(f"{SYM_NODE}.{name}", _binary, "self other") for name in _BINARY),
        Patch(f"{SYM_NODE}.wrap_int", _wrap_int, "self num"),
        *(Patch(f"torch:SymInt.__{name}__", _operator(name)) for name in (*_RING, *_COMPARISONS)),
        *(Patch(f"torch:SymInt.__r{name}__", _operator(name, reflected=True)) for name in _RING),
    ],
    _check,
    _forget,
    only_saves_time=True,
)
CONSTANTS = Hook(
    "constant conditions",
    [
        *(Patch(f"{SYM_NODE}.{name}", _truth_of_node, "self file line") for name in _TRUTHS),
        Patch(f"{SYM_NODE}.maybe_as_int", _maybe_as_int, "self"),
        Patch(f"{symbolic_shapes.__name__}:_guard_or", _guard_or, "a default"),
    ],
    _check,
    only_saves_time=True,
)
