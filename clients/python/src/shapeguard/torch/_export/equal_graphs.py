"""Proves that two programs compute the same at some sizes.

Each value of a graph gets a number, from its operator and the numbers of its operands. Sizes get
one number where the daemon proves them equal. An operator that changes nothing at these sizes, such
as a padding by 0, passes on its operand's. Equal numbers are then equal values.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind

from shapeguard.covering import Condition, Space
from shapeguard.covering.space import substituted
from shapeguard.torch._export.tracing import Trace
from shapeguard.torch._internals import schema_of

_MOST_COMPARED = 1 << 16  # elements of a constant that is told by its values
# Where they keep the shape, these give their operand itself.
_VIEWS = frozenset(("slice", "expand", "expand_as", "view", "alias", "narrow"))
# These may give a copy, which differs only if one of the two is written to.
_COPIES = frozenset(("contiguous", "clone", "lift_fresh_copy", "detach_", "detach"))
_RESHAPES = frozenset(("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"))
_PADS = frozenset(("pad", "constant_pad_nd"))


class _UnknownError(Exception):
    """A value cannot be numbered."""


def _name(node: torch.fx.Node) -> str | None:
    schema = schema_of(node.target)
    return schema.name.removeprefix("aten::") if schema else None


def arguments_of(node: torch.fx.Node) -> dict[str, Any]:
    """Those that an operator is given, by their names."""
    names = [own.name for own in getattr(schema_of(node.target), "arguments", ())]
    return {**dict(zip(names, node.args, strict=False)), **node.kwargs}


def _written(node: torch.fx.Node) -> list[Any]:
    schema = schema_of(node.target)
    if not schema or _name(node) in _COPIES:
        return []
    given = arguments_of(node)
    return [
        given.get(own.name)
        for own in schema.arguments
        if own.alias_info and own.alias_info.is_write
    ]


def _sharing_written_memory(graph: torch.fx.Graph) -> set[torch.fx.Node]:
    """Only the schema of an operator can say that its result is in new memory."""
    neighbours = collections.defaultdict(list)
    for node in graph.nodes:
        schema = schema_of(node.target)
        if not schema or any(own.alias_info for own in (*schema.returns, *schema.arguments)):
            for operand in node.all_input_nodes[: 1 if schema else None]:
                if node.op != "output" and not isinstance(operand.meta.get("val"), torch.SymInt):
                    neighbours[node].append(operand)
                    neighbours[operand].append(node)
    waiting: list[torch.fx.Node] = []
    found = set()
    for node in graph.nodes:
        torch.fx.node.map_arg(_written(node), waiting.append)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += neighbours[node]
    return found


class _Numbering:
    """Of the values where some conditions hold."""

    def __init__(
        self, space: Space, conditions: Sequence[Condition], point: dict[str, int]
    ) -> None:
        self._space, self._conditions, self._point = space, conditions, point
        self._numbers: dict[Hashable, int] = {}
        self._sizes: dict[str, str] = {}
        self._by_value: dict[str, list[str]] = collections.defaultdict(list)
        self._reshaped: dict[int, tuple[int, Hashable]] = {}  # the source, and its shape

    def _number(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _size(self, trace: Trace, size: Any) -> Hashable:
        """The first text that is proved equal to it. A constant comes before any other."""
        text = trace.text(size.node.expr) if isinstance(size, torch.SymInt) else str(size)
        if text is None:
            raise _UnknownError
        if text not in self._sizes:
            value = self._space.client.simplify(substituted(text, self._point))
            same = (
                other
                for other in (value, *self._by_value[value])
                if other == text
                or self._space.implies(self._conditions, [(f"{text} == {other}", None)])
            )
            self._sizes[text] = next(same, text)
            self._by_value[value] += [text] if self._sizes[text] == text else []
        return "size", self._sizes[text]

    def _shape(self, trace: Trace, node: torch.fx.Node) -> Hashable:
        value = node.meta["val"]
        return value.dtype, value.device, *(self._size(trace, size) for size in value.shape)

    def of_program(self, trace: Trace) -> Hashable:
        program = trace.program
        assert program is not None
        state, inputs, count = program.state_dict | program.constants, [], 0
        for spec in program.graph_signature.input_specs:
            own = None if spec.kind == InputKind.USER_INPUT else state[spec.target]
            count += own is None
            is_made = spec.target and spec.target.rpartition(".")[2].startswith("lifted_tensor")
            if is_made and own.numel() <= _MOST_COMPARED:  # type: ignore[union-attr]
                inputs.append(self._number(own.dtype, own.shape, repr(own.tolist())))  # type: ignore[union-attr]
            else:
                inputs.append(
                    self._number("input", count) if own is None else self._number(id(own))
                )
        return program.call_spec.out_spec, self._of_graph(trace, program.graph_module, inputs)

    def _of_graph(
        self, trace: Trace, module: Any, inputs: Sequence[int], is_inner: bool = False
    ) -> Hashable:
        """`effects` numbers all that has been written or drawn, on which later values depend."""
        numbers: dict[torch.fx.Node, Hashable] = {}
        shared, effects = _sharing_written_memory(module.graph), self._number()
        if is_inner and any(node.op == "placeholder" for node in shared):
            raise _UnknownError

        def key(value: Any) -> Hashable:
            if isinstance(value, list | tuple):
                return tuple(map(key, value))
            if isinstance(value, torch.fx.Node):
                return numbers[value]
            return self._size(trace, value) if type(value) is int else repr(value)

        for index, node in enumerate(module.graph.nodes):
            value = node.meta.get("val")
            if isinstance(value, torch.SymInt) or (type(value) is int and not _written(node)):
                numbers[node] = self._size(trace, value)
            elif node.op == "placeholder":
                numbers[node] = self._number("operand", index) if is_inner else inputs[index]
            elif node.op == "get_attr":
                inner = getattr(module, node.target, None)
                if not isinstance(inner, torch.fx.GraphModule):
                    raise _UnknownError
                numbers[node] = self._of_graph(trace, inner, (), is_inner=True)
            elif node.op == "output":
                return key(node.args), effects
            elif _name(node) != "_assert_tensor_metadata":
                operands = key(node.args), key(sorted(node.kwargs.items()))
                is_drawn = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
                if node in shared or is_drawn or value is None or "empty" in (_name(node) or ""):
                    effects = self._number(effects, node.target, operands)
                same = (
                    self._unchanged(trace, node, operands[0])
                    if shared.isdisjoint((node, *node.all_input_nodes))
                    else None
                )
                numbers[node] = (
                    self._number(effects, node.target, operands) if same is None else same
                )
        raise _UnknownError

    def _unchanged(self, trace: Trace, node: torch.fx.Node, operands: Any) -> Any:
        """The number of a result that has its first operand's elements in their order."""
        name = _name(node)
        if name not in _VIEWS | _COPIES | _RESHAPES | _PADS:
            return None
        before, after = self._shape(trace, node.args[0]), self._shape(trace, node)
        if name in _PADS:
            return operands[0] if {*operands[1]} <= {("size", "0")} else None
        if name in _RESHAPES and node.meta["val"].dtype == node.args[0].meta["val"].dtype:
            source, shape = self._reshaped.get(operands[0], (operands[0], before))
            if shape == after:
                return source
            self._reshaped[number := self._number("reshape", source, after)] = source, shape
            return number
        if before == after:
            return operands[0]
        return self._number("expand", operands[0], after) if name.startswith("expand") else None


def are_equal(space: Space, one: Trace, other: Trace, conditions: Sequence[Condition]) -> bool:
    """Whether it is proved that the programs give the same wherever the conditions hold. What both
    say of their shapes has to be true there."""
    point = space.least(conditions)
    if point is None:
        return False
    numbering = _Numbering(space, conditions, point)
    try:
        return numbering.of_program(one) == numbering.of_program(other)
    except _UnknownError:
        return False


def outline(trace: Trace) -> tuple[Any, ...]:
    """The operators that no size makes needless. Programs whose outlines differ are not equal."""
    assert trace.program is not None
    nodes = (
        node for node in trace.program.graph.nodes if isinstance(node.meta.get("val"), torch.Tensor)
    )
    passing = _VIEWS | _COPIES | _RESHAPES | _PADS
    return tuple(
        node.target for node in nodes if node.op == "call_function" and _name(node) not in passing
    )
