"""Joins the ONNX models of several programs into one, which branches on the sizes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from onnx_ir.passes import common as passes  # type: ignore[import-not-found]
from onnxscript import ir  # type: ignore[import-not-found]

from shapeguard._results import Json
from shapeguard.covering.errors import ExportError
from shapeguard.covering.onnx_conditions import Conditions, Number
from shapeguard.covering.space import Condition, Space, names_in, substituted

_RECORD = "shapeguard.sizes"
_MOST_LOCAL_INTEGERS = (
    64  # a branch keeps its shapes and axes, where a runtime's inference sees them
)


class Branch(NamedTuple):
    """`sizes` has each output's dimensions in the declared symbols, or None where they are not."""

    model: Any
    conditions: list[Condition]
    sizes: list[list[str | None]]


def _plain(space: Space, text: str) -> str:
    return space.client.simplify(text, symbols={name: {"min": 0} for name in space.symbols})


def _record(space: Space, scalars: set[str]) -> Json:
    """As the flags of `check` would declare the range."""
    dims = [
        f"{name}={_plain(space, dim)}" if name in scalars else f"{name}.{axis}={_plain(space, dim)}"
        for name, shape in space.scope["inputs"].items()
        for axis, dim in enumerate(shape)
        if isinstance(dim, str) and (name in scalars or dim not in space.symbols)
    ]
    dims += [f"{name}={own['min']}..{own.get('max', '')}" for name, own in space.symbols.items()]
    return {"version": 1, "dims": dims, "assume": space.scope["assume"]}


def _output_shape(space: Space, branches: Sequence[Branch], index: int) -> Any:
    """An axis has a number or the name of a Dim only if it is proved to be that in every branch."""
    shapes = [branch.sizes[index] for branch in branches]
    if len({*map(len, shapes)}) > 1:
        return None

    def label(sizes: tuple[str | None, ...]) -> int | str | None:
        for name in (
            () if None in sizes else (*filter(str.isdigit, map(str, sizes[:1])), *space.symbols)
        ):
            pairs = zip(branches, sizes, strict=True)
            if all(
                space.implies(own.conditions, [(f"{size} == {name}", None)]) for own, size in pairs
            ):
                return int(name) if name.isdigit() else name
        return None

    return ir.Shape([label(sizes) for sizes in zip(*shapes, strict=True)])


def _adopt(main: Any, graph: Any, prefix: str, weights: dict[Any, Any]) -> None:
    """Makes a model's graph take the main graph's inputs and weights. What it says of its inner
    shapes goes, since those names mean other sizes in another branch."""
    results = [ir.node("Identity", [value]) for value in graph.outputs]
    for index, node in enumerate(results):
        node.name = node.outputs[0].name = f"result_{index}"
        node.outputs[0].type = graph.outputs[index].type
        graph.outputs[index] = node.outputs[0]
    graph.extend(results)
    for own, shared in zip(graph.inputs, main.inputs, strict=True):
        ir.convenience.replace_all_uses_with(own, shared)
    graph.inputs.clear()
    graph.metadata_props.clear()
    for name, value in list(graph.initializers.items()):
        tensor = value.const_value
        del graph.initializers[name]
        if tensor.dtype == ir.DataType.INT64 and tensor.size <= _MOST_LOCAL_INTEGERS:
            value.name = prefix + name
            graph.register_initializer(value)
            continue
        key = tensor.dtype, tuple(tensor.shape), hashlib.sha256(tensor.tobytes()).digest()
        if key in weights:
            ir.convenience.replace_all_uses_with(value, weights[key])
            continue
        taken = {*main.initializers, *(own.name for own in main.inputs)}
        value.name = prefix + name if name in taken else name
        main.register_initializer(weights.setdefault(key, value))
    for node in ir.traversal.RecursiveGraphIterator(graph):
        node.name = f"{prefix}{node.name}"
        node.metadata_props.clear()  # which has paths of this machine, and no line of the model's
        for value in node.outputs:
            value.name, value.shape = value.name and prefix + value.name, None
            value.metadata_props.clear()


def _read_sizes(conditions: Conditions, space: Space, inputs: Json, scalars: set[str]) -> None:
    """Each symbol from a dimension that is the symbol itself, or else `k*symbol + c`."""
    dims = [
        (name, *own) for name, shape in space.scope["inputs"].items() for own in enumerate(shape)
    ]
    for name, axis, dim in sorted(dims, key=lambda own: own[2] not in space.symbols):
        symbol, *others = sorted(names_in(str(dim))) or [""]
        if symbol not in space.symbols or others or symbol in conditions.sizes:
            continue
        at_0, at_1 = (int(space.client.simplify(substituted(dim, {symbol: n}))) for n in (0, 1))
        if at_0 == at_1 or not space.implies(
            [], [(f"{dim} == {at_1 - at_0}*{symbol} + {at_0}", None)]
        ):
            continue
        size = Number(inputs[name], int)
        if name not in scalars:
            size = conditions.op(
                "Gather", int, conditions.op("Shape", int, size), conditions.constant(axis)
            )
        conditions.sizes[symbol] = size
        if dim != symbol:
            conditions.sizes[symbol] = conditions.number(f"({symbol} - {at_0}) // {at_1 - at_0}")


def joined(
    space: Space,
    branches: Sequence[Branch],
    outputs: Sequence[str],
    scalars: set[str],
) -> Any:
    """The first branch whose conditions hold runs. `scalars` are the inputs that are integers."""
    first = branches[0].model
    types = [[value.type for value in branch.model.graph.outputs] for branch in branches]
    if any(own != types[0] for own in types) or len(outputs) != len(types[0]):
        raise ExportError("the programs differ in the number or the types of their results")
    inputs = {}
    for (name, dims), like in zip(space.scope["inputs"].items(), first.graph.inputs, strict=True):
        labels = [dim if isinstance(dim, int) else _plain(space, dim) for dim in dims]
        inputs[name] = ir.Value(
            name=name, type=like.type, shape=like.shape if name in scalars else ir.Shape(labels)
        )
    main = ir.Graph([*inputs.values()], [], nodes=[], name="main", opset_imports={})
    weights: dict[Any, Any] = {}
    for index, branch in enumerate(branches):
        main.opset_imports.update(branch.model.opset_imports)
        _adopt(main, branch.model.graph, f"model_{index}/", weights)
    graph = branches[-1].model.graph
    if len(branches) > 1:
        conditions = Conditions()
        _read_sizes(conditions, space, inputs, scalars)
        for index, branch in reversed([*enumerate(branches[:-1])]):
            texts = (f"({_plain(space, text)})" for text, _ in branch.conditions)
            either = {"then_branch": branch.model.graph, "else_branch": graph}
            truth = conditions.holds(" and ".join(texts) or "True")
            choice = ir.node(
                "If", [truth], either, num_outputs=len(outputs), name=f"choice_{index}"
            )
            for place, value in enumerate(choice.outputs):
                value.name, value.type = f"choice_{index}/{place}", types[0][place]
            graph = ir.Graph([], choice.outputs, nodes=[choice], name=f"from_{index}")
        main.extend(conditions.nodes)
    nodes, results = list(graph), list(graph.outputs)
    graph.outputs.clear()
    graph.remove(nodes)
    main.extend(nodes)
    for name in list(graph.initializers):
        main.register_initializer(graph.initializers.pop(name))
    for index, (name, value) in enumerate(zip(outputs, results, strict=True)):
        value.name, value.shape = name, _output_shape(space, branches, index)
        main.outputs.append(value)
    functions = {
        own.identifier(): own for branch in branches for own in branch.model.functions.values()
    }
    model = ir.Model(
        main,
        ir_version=first.ir_version,
        producer_name="shapeguard",
        functions=[*functions.values()],
        metadata_props={_RECORD: json.dumps(_record(space, scalars))},
    )
    return passes.RemoveUnusedNodesPass()(model).model
