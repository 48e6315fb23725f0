"""PyTorch cannot save a graph that rounds a size up or down, so that is put in other terms."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from shapeguard.torch._export.edges import nodes_of

Call = Callable[..., Any]  # adds a node before the one that is being rewritten
_NO_FRACTIONS = 1.5 * 2**52  # adding it to a smaller double rounds that to even


def _outwards(beyond: Any, step: int) -> Callable[[Call, Any], tuple[Any, ...]]:
    def rewrite(call: Call, x: Any) -> tuple[Any, ...]:
        whole = call(math.trunc, x)
        is_beyond = call(beyond, x, call(torch.sym_float, whole))
        return torch.sym_ite, is_beyond, call(operator.add, whole, step), whole

    return rewrite


_REWRITES: dict[Any, Callable[[Call, Any], tuple[Any, ...]]] = {
    math.ceil: _outwards(operator.gt, 1),
    math.floor: _outwards(operator.lt, -1),
    round: lambda call, x: (
        math.trunc,
        call(operator.sub, call(operator.add, x, _NO_FRACTIONS), _NO_FRACTIONS),
    ),
    operator.abs: lambda call, x: (torch.sym_max, x, call(operator.neg, x)),
}


def _needing(module: Any) -> list[Any]:
    return [
        node
        for node in nodes_of(module)
        if node.target in _REWRITES and node.args[1:] in ((), (None,))
    ]


def _rewrite(node: Any) -> None:
    def call(target: Any, *args: Any) -> Any:
        with node.graph.inserting_before(node):
            made = node.graph.call_function(target, args)
        values = (own.meta["val"] if isinstance(own, torch.fx.Node) else own for own in args)
        made.meta = node.meta | {"val": target(*values)}
        return made

    node.target, *args = _REWRITES[node.target](call, node.args[0])
    node.args = tuple(args)


def savable(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """The module itself, or a copy that computes the same."""
    if _needing(module):
        module = copy.deepcopy(module)
        for node in _needing(module):
            _rewrite(node)
    return module
