"""A contract whose guards say that each Reshape gets as many elements as its target has."""

from __future__ import annotations

import itertools
import keyword
import os
import re
from collections.abc import Iterator

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from shapeguard._client import Client, default_client
from shapeguard._errors import InvalidRequestError
from shapeguard._ranges import Ranges, read_range
from shapeguard._results import Json, Report
from shapeguard.onnx._inference import Inference, is_standard, subgraphs
from shapeguard.onnx._rules import Operands, Sizes, reshape_target
from shapeguard.onnx._sizes import Size, cancelled, named, product

_NAME = r"[A-Za-z_]\w*"
_POLYNOMIAL = re.compile(rf"(\d+|{_NAME})( *[-+*] *(\d+|{_NAME}))+", re.ASCII)


class _Reader:
    def __init__(self, model: onnx.ModelProto, ranges: Ranges) -> None:
        self.symbols: Json = {}
        self.inputs: dict[str, list[int | str]] = {}
        self.lists: dict[str, list[str]] = {"assume": [], "guards": [], "notes": [], "unread": []}
        self._ranges = ranges
        self._unused = set(ranges)
        self._by_param: dict[str, str] = {}
        self._inference = Inference(model, self._new_count)

    def _new_symbol(self, wanted: str, spec: Json) -> str:
        stem = re.sub(r"\W|^(?=\d)", "_", wanted, flags=re.ASCII)
        names = itertools.chain([stem], (f"{stem}_{copy}" for copy in itertools.count(2)))
        name = next(n for n in names if n not in self.symbols and not keyword.iskeyword(n))
        self.symbols[name] = spec
        return name

    def _new_count(self, operator: str, most: Size) -> Size:
        name = self._new_symbol(f"{operator.lower()}_count", {"min": 0, "data_dependent": True})
        if most.known:
            self.lists["assume"].append(f"{name} <= {most}")
        return named(name)

    def _intend(self, symbol: str, key: str) -> None:
        if key not in self._ranges:
            return
        self._unused.discard(key)
        low, high = read_range(key, self._ranges[key])
        spec = {"min": low, "max": high}
        if self.symbols[symbol] not in ({}, spec):
            raise InvalidRequestError(f"two different ranges are given for {symbol}")
        self.symbols[symbol] = spec

    def _parameter(self, param: str) -> str:
        if param not in self._by_param:
            self._by_param[param] = self._new_symbol(param, {})
            self._intend(self._by_param[param], param)
        return self._by_param[param]

    def _input_size(self, key: str, dim: onnx.TensorShapeProto.Dimension) -> Size:
        """`key` is like `x.0`."""
        fixed = dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        if fixed is not None and key not in self._ranges:
            return Size(fixed)
        if _POLYNOMIAL.fullmatch(dim.dim_param) and self._ranges.keys().isdisjoint(
            (key, dim.dim_param)
        ):
            return named(f"({re.sub(_NAME, lambda m: self._parameter(m[0]), dim.dim_param)})")
        symbol = self._parameter(dim.dim_param) if dim.dim_param else self._new_symbol(key, {})
        self._intend(symbol, key)
        if fixed is not None:
            self.lists["guards"].append(f"{symbol} == {fixed}")
        return named(symbol)

    def read_inputs(self, graph: onnx.GraphProto) -> None:
        weights = {tensor.name for tensor in graph.initializer}
        for value in graph.input:
            if value.name in weights:
                continue
            tensor = value.type.tensor_type
            shape: Sizes | None = None
            if tensor.HasField("shape"):
                dims = enumerate(tensor.shape.dim)
                shape = [self._input_size(f"{value.name}.{axis}", dim) for axis, dim in dims]
                self.inputs[value.name] = [str(s) if s.factors else s.number for s in shape]
            self._inference.add_input(value.name, tensor.elem_type, shape)
        if self._unused:
            known = ", ".join([*self._by_param, *(f"{name}.INDEX" for name in self.inputs)])
            raise InvalidRequestError(
                f"the model has no size {min(self._unused)!r}; it has {known}"
            )
        for name, spec in self.symbols.items():
            if not spec:
                spec["min"] = 1
                self.lists["notes"].append(f"no range was given for {name}, so it is 1 or more")

    def read_nodes(self, graph: onnx.GraphProto) -> None:
        for node in graph.node:
            label = f"{node.op_type} {node.name or ', '.join(node.output)}"
            if node.op_type == "Reshape" and is_standard(node):
                self._read_reshape(node, label)
            if any(inner.op_type == "Reshape" for inner in _inner_nodes(node)):
                self.lists["unread"].append(f"the Reshapes inside {label} were not followed")
            self._inference.visit(node, label)

    def _read_reshape(self, node: onnx.NodeProto, label: str) -> None:
        operands = self._inference.operands(node)
        target = operands.values.get(1)
        if target == [Size(-1)]:
            return
        try:
            guard = _element_guard(operands)
        except LookupError:
            self._list_unfollowed(node, label, target)
            return
        if guard and guard not in self.lists["guards"]:
            self.lists["guards"].append(guard)
            sizes = ", ".join(map(str, operands.values[1]))
            self.lists["notes"].append(f"{label}, to [{sizes}], needs {guard}")

    def _list_unfollowed(self, node: onnx.NodeProto, label: str, target: Sizes | None) -> None:
        """A target that is worked out from the inputs is no baked-in size, so it is only noted."""
        if target is None or not all(size.known for size in target):
            cause = "its target was not followed"
        else:
            place = self._inference.lost_at.get(node.input[0], "its input, of too low a rank")
            cause = f"the shape was lost at {place}"
        is_constant = self._inference.fixed.issuperset(node.input[1:])
        self.lists["unread" if is_constant else "notes"].append(f"{label}: {cause}")


def _element_guard(node: Operands) -> str | None:
    """None if it holds whatever the sizes are. Raises LookupError if a size is unknown."""
    target = reshape_target(node)
    fills = Size(-1) in target
    # A factor on both sides only makes both empty.
    count, room = cancelled(product(node.shapes[0]), product(s for s in target if s != Size(-1)))
    if count == room or (fills and room.constant and count.number % room.number == 0):
        return None
    if not count.known or not room.known:
        raise LookupError
    if not fills:
        return f"{count} == {room}"
    return f"{room} == 0 or {count} % ({room}) == 0" if room.factors else f"{count} % {room} == 0"


def _inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    for graph in subgraphs(node):
        for inner in graph.node:
            yield inner
            yield from _inner_nodes(inner)


def _load(path: str | os.PathLike[str]) -> onnx.ModelProto:
    try:
        return onnx.load(path, load_external_data=False)
    except DecodeError:
        raise InvalidRequestError(f"{path} is no ONNX model, or it is cut short") from None


def contract(model: onnx.ModelProto | str | os.PathLike[str], dims: Ranges | None = None) -> Json:
    """What the model's Reshapes need of its inputs. External weights are not read.

    `dims` gives the intended ranges, by a dimension's name or place: `{"batch": (1, 64)}` or
    `{"x.0": (1, 64)}`. What could not be followed is listed under `unread`.
    """
    loaded = model if isinstance(model, onnx.ModelProto) else _load(model)
    if not loaded.HasField("graph"):
        raise InvalidRequestError("this is no ONNX model: it has no graph")
    if loaded.functions:
        loaded = onnx.inliner.inline_local_functions(loaded)
    reader = _Reader(loaded, dims or {})
    reader.read_inputs(loaded.graph)
    reader.read_nodes(loaded.graph)
    lists = {name: items for name, items in reader.lists.items() if items or name == "guards"}
    return {"version": 1, "symbols": reader.symbols, "inputs": reader.inputs, **lists}


def check(
    model: onnx.ModelProto | str | os.PathLike[str],
    dims: Ranges | None = None,
    *,
    client: Client | None = None,
    timeout_ms: int = 10_000,
) -> Report:
    """`check` on the model's contract. Anything unread keeps it from passing."""
    return (client or default_client).check(contract(model, dims), timeout_ms=timeout_ms)
