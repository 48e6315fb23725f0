"""Holds a size-oblivious trace to its word where a size is 0 or 1.

Such a trace takes the general path without a guard. That is not always right: `squeeze` drops a
dimension of 1, and `view(0, -1)` raises. So the graph is run on plain shapes, without memory, for
each size in it that can be that small. Where it does not do what its metadata say, it gets a guard.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from shapeguard._results import Point
from shapeguard.covering import Space
from shapeguard.covering.space import pinned
from shapeguard.torch._export.tracing import Trace
from shapeguard.torch._internals import FakeTensorMode, pytree
from shapeguard.torch._symbolic.lines import traced_line
from shapeguard.torch._symbolic.printer import Expr


def _sizes(value: Any) -> Iterator[Expr]:
    for leaf in pytree.tree_leaves(value):
        if isinstance(leaf, torch.Tensor):
            yield from (size.node.expr for size in leaf.shape if isinstance(size, torch.SymInt))


def _evaluated(size: int | torch.SymInt, values: dict[Expr, Expr]) -> int | None:
    if isinstance(size, int):
        return size
    value = size.node.expr.xreplace(values)
    return int(value) if value.is_Integer else None


class _Probe(torch.fx.Interpreter):  # type: ignore[misc]
    """Raises where a node does, or gives another shape than it claims. `path` ends with it."""

    def __init__(self, graph: Any, values: dict[Expr, Expr], path: list[torch.fx.Node]) -> None:
        super().__init__(graph)
        self.extra_traceback = False
        self._values, self._path = values, path

    def run_node(self, node: torch.fx.Node) -> Any:
        self._path.append(node)
        result = super().run_node(node)
        if node.op == "get_attr" and all("wrap_with" in str(use.target) for use in node.users):
            result = _Probe(result, self._values, self._path).run
        claims = pytree.tree_leaves(node.meta.get("val"))
        for claim, found in zip(claims, pytree.tree_leaves(result), strict=False):
            if isinstance(claim, torch.Tensor) and isinstance(found, torch.Tensor):
                for size, real in zip(claim.shape, found.shape, strict=True):
                    if isinstance(real, int) and _evaluated(size, self._values) not in (None, real):
                        raise ValueError("another shape")
        self._path.pop()
        return result


def _concrete(value: Any, values: dict[Expr, Expr]) -> Any:
    if isinstance(value, torch.SymInt):
        return _evaluated(value, values)
    if not isinstance(value, torch.Tensor):
        return value
    shape, strides = ([_evaluated(n, values) for n in row] for row in (value.shape, value.stride()))
    return torch.empty_strided(shape, strides, dtype=value.dtype, device=value.device)


def _untrue_node(graph: Any, values: dict[Expr, Expr]) -> list[torch.fx.Node] | None:
    """The node that is not as it claims at these sizes, after those whose graphs it is in."""
    path: list[torch.fx.Node] = []
    examples = [node.meta.get("val") for node in graph.graph.find_nodes(op="placeholder")]
    try:
        with FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv()), torch.no_grad():
            _Probe(graph, values, path).run(*(_concrete(value, values) for value in examples))
    except Exception:
        return path
    return None


def _point_where(space: Space, trace: Trace, size: Expr, value: int) -> Point | None:
    """A point that the trace serves, as like its own as can be; empty if that is unsettled."""
    text = trace.text(size)
    if text is None:
        return {}
    moving = {symbol.name for own in size.free_symbols for symbol in trace.dims[own].free_symbols}
    served, claim = trace.conditions(), f"{text} == {value}"
    found = space.can_be(claim, served)
    unmoved = pinned({name: n for name, n in trace.point.items() if name not in moving})
    return found and (space.can_be(claim, served + unmoved) or found)


def nodes_of(module: torch.fx.GraphModule) -> Iterator[torch.fx.Node]:
    for part in module.modules():
        yield from part.graph.nodes if isinstance(part, torch.fx.GraphModule) else ()


def tensor_shapes(program: Any) -> collections.Counter[tuple[Expr, ...]]:
    """How many tensors of each shape a program takes or makes, but for its weights."""
    inputs = program.graph_signature.user_inputs
    nodes = [
        node
        for node in nodes_of(program.graph_module)
        if node.op == "call_function" or node.name in inputs
    ]
    return collections.Counter(
        tuple(
            sympy.Integer(size) if isinstance(size, int) else size.node.expr for size in own.shape
        )
        for own in pytree.tree_leaves([node.meta.get("val") for node in nodes])
        if isinstance(own, torch.Tensor)
    )


def _graph_sizes(trace: Trace) -> list[Expr]:
    """Every size in the program, or that an operator asked about, that the inputs' decide."""
    sizes = dict.fromkeys(size for shape in tensor_shapes(trace.program) for size in shape)
    sizes |= getattr(trace.shape_env, "presumed", {})
    return [size for size in sizes if size.free_symbols and size.free_symbols <= trace.dims.keys()]


def guard_edges(space: Space, trace: Trace, fails: Callable[[Point], bool]) -> None:
    """Adds the guards that keep the trace from the small sizes at which it is untrue. `fails`
    runs the model itself, since only real kernels refuse some empty tensors."""
    assert trace.program is not None
    sizes, traced = _graph_sizes(trace), trace.values_at(trace.point)
    sound: list[dict[Expr, Expr]] = []
    for value, size in itertools.product((0, 1), sizes):
        # Each round rules out one more size, and this one in the end.
        while not any(size.xreplace(known) == value for known in sound):
            point = _point_where(space, trace, size, value)
            if point is None:
                break
            at = trace.values_at(point) if point else {}
            path = _untrue_node(trace.program.graph_module, at) if point else []
            suspects = [own for own in sizes if own.xreplace(at) == 0]
            if path is None and not (suspects and fails(point)):
                sound.append(at)
                break
            if path:
                operands = _sizes([node.meta.get("val") for node in path[-1].all_input_nodes])
                suspects = [own for own in operands if own in sizes and own.xreplace(at) in (0, 1)]
            suspects = [own for own in suspects if own.xreplace(traced) > 1 and trace.text(own)]
            culprit = size if size in suspects or not suspects else suspects[0]
            avoided = value if culprit == size else culprit.xreplace(at)
            line = traced_line(path[-1].stack_trace) if path else None
            trace.require(sympy.Ne(culprit, avoided, evaluate=False), line)
            if culprit == size:
                break
    # Sizes that are harmless one at a time need not be so together.
    while point := space.least(trace.conditions()):
        at = trace.values_at(point)
        small = [own for own in sizes if own.xreplace(at) in (0, 1) and own.xreplace(traced) > 1]
        small = [own for own in small if trace.text(own)]
        if not small or at in sound or not (path := _untrue_node(trace.program.graph_module, at)):
            break
        avoided = sympy.Ne(small[0], small[0].xreplace(at), evaluate=False)
        trace.require(avoided, traced_line(path[-1].stack_trace))
