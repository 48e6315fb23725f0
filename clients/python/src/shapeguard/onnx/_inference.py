"""Follows symbolic shapes through a graph, one node at a time.

ONNX's own inference carries a named size through most operators, so it is given each expression
as a name. Shapes that the file states for inner values are ignored: they are what is in doubt.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import onnx
import onnx.reference

from shapeguard._errors import InvalidRequestError
from shapeguard.onnx._rules import SHAPE_RULES, Operands, Sizes
from shapeguard.onnx._sizes import Size, product, unknown
from shapeguard.onnx._values import INTEGER_TYPES, MOVERS, VALUE_RULES

_MOST_VALUES = 64
_STANDARD_DOMAINS = ("", "ai.onnx")
_FOLLOWED_TYPES = (*INTEGER_TYPES, onnx.TensorProto.BOOL)
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


def is_standard(node: onnx.NodeProto) -> bool:
    return node.domain in _STANDARD_DOMAINS


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [g for item in node.attribute for g in (item.g, *item.graphs) if g.node or g.output]


def _apply(rule: Callable[[Operands], Sizes | None] | None, operands: Operands) -> Sizes | None:
    with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
        return rule(operands) if rule else None
    return None


class Inference:
    """What is known of each value so far, by its name."""

    def __init__(self, model: onnx.ModelProto, new_count: Callable[[str, Size], Size]) -> None:
        self.shapes: dict[str, Sizes] = {}
        self.lost_at: dict[str, str] = {}  # the node at which a value's shape became unknown
        self.fixed: set[str] = set()  # the values that depend on no input, known or not
        self._values: dict[str, Sizes] = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._element_types: dict[str, int] = {}
        self._new_count = new_count
        self._opset = max(
            (item.version for item in model.opset_import if is_standard(item)), default=1
        )
        for tensor in model.graph.initializer:
            self._add_constant(tensor.name, tensor)

    def add_input(self, name: str, element_type: int, shape: Sizes | None) -> None:
        self._element_types[name] = element_type
        if shape is None:
            self.lost_at[name] = f"input {name}, which has no shape"
        else:
            self.shapes[name] = shape

    def _add_constant(self, name: str, tensor: onnx.TensorProto) -> None:
        self.add_input(name, tensor.data_type, [Size(size) for size in tensor.dims])
        self.fixed.add(name)
        if math.prod(tensor.dims) > _MOST_VALUES or tensor.data_location == tensor.EXTERNAL:
            return
        self._constants[name] = tensor
        if tensor.data_type in _FOLLOWED_TYPES:
            try:
                elements = onnx.numpy_helper.to_array(tensor).flat
            except ValueError as error:
                raise InvalidRequestError(f"the tensor {name!r} is damaged: {error}") from None
            self._values[name] = [Size(int(element)) for element in elements]

    def operands(self, node: onnx.NodeProto) -> Operands:
        def by_position(known: Mapping[str, Sizes]) -> dict[int, Sizes]:
            return {index: known[name] for index, name in enumerate(node.input) if name in known}

        return Operands(
            attributes={
                item.name: onnx.helper.get_attribute_value(item) for item in node.attribute
            },
            given={index for index, name in enumerate(node.input) if name},
            shapes=by_position(self.shapes),
            values=by_position(self._values),
            new_count=lambda most: self._new_count(node.op_type, most),
        )

    def visit(self, node: onnx.NodeProto, label: str) -> None:
        """Works out the node's outputs. `label` is what to call it if that fails."""
        inputs = [name for name in node.input if name]
        is_random = is_standard(node) and node.op_type.startswith(_RANDOM)
        if self.fixed.issuperset(inputs) and not subgraphs(node) and not is_random:
            self.fixed.update(node.output)
        if is_standard(node) and node.output:
            self._visit_standard(node, self.operands(node))
        inherited = (self.lost_at[name] for name in node.input if name in self.lost_at)
        cause = next(inherited, label)
        for name in node.output:
            if name not in self.shapes or not all(size.known for size in self.shapes[name]):
                self.lost_at[name] = cause

    def _visit_standard(self, node: onnx.NodeProto, operands: Operands) -> None:
        first = node.output[0]
        if node.op_type == "Constant" and (tensor := _constant_of(operands.attributes)):
            self._add_constant(first, tensor)
            return
        self._ask_onnx(node)
        if (shape := _apply(SHAPE_RULES.get(node.op_type), operands)) is not None:
            self.shapes[first] = shape
        count = product(self.shapes[first]).constant if first in self.shapes else None
        if count is not None and 0 <= count <= _MOST_VALUES:
            self._follow_elements(node, operands, count)

    def _follow_elements(self, node: onnx.NodeProto, operands: Operands, count: int) -> None:
        first = node.output[0]
        if first in self.fixed and (tensor := self._evaluate(node, {})):
            self._add_constant(first, tensor)
            return
        if self._element_types.get(first) not in _FOLLOWED_TYPES:
            return
        is_mover = node.op_type in MOVERS
        rule = functools.partial(self._moved, node) if is_mover else VALUE_RULES.get(node.op_type)
        values = _apply(rule, operands)
        if values is None or len(values) != count:
            values = [unknown() for _ in range(count)]
        self._values[first] = values
        element_type = self._element_types[first]
        bits = 63 if element_type == onnx.TensorProto.INT64 else 31
        if all(not size.factors and size.number.bit_length() <= bits for size in values):
            numbers = [size.number for size in values]
            self._add_constant(first, self._tensor(first, element_type, numbers))

    def _tensor(self, name: str, element_type: int, numbers: Iterable[int]) -> onnx.TensorProto:
        dims = [size.number for size in self.shapes[name]]
        return onnx.helper.make_tensor(name, element_type, dims, list(numbers))

    def _moved(self, node: onnx.NodeProto, _: Operands) -> Sizes | None:
        """Runs the node on the positions of the elements, to see where each ends up."""
        sources = node.input if node.op_type == "Concat" else node.input[:1]
        if set(sources) & set(node.input[len(sources) :]):
            return None
        elements: Sizes = []
        positions = {}
        for name in sources:
            indices = range(len(elements), len(elements) + len(self._values[name]))
            positions[name] = self._tensor(name, onnx.TensorProto.INT64, indices)
            elements += self._values[name]
        moved = self._evaluate(node, positions)
        return moved and [elements[index] for index in onnx.numpy_helper.to_array(moved).flat]

    def _evaluate(
        self, node: onnx.NodeProto, stand_ins: Mapping[str, onnx.TensorProto]
    ) -> onnx.TensorProto | None:
        """The first output, if every input is a constant or has a stand-in."""
        try:
            arrays = {
                name: onnx.numpy_helper.to_array(stand_ins.get(name) or self._constants[name])
                for name in filter(None, node.input)
            }
            evaluator = onnx.reference.ReferenceEvaluator(node, opsets={"": self._opset})
            return onnx.numpy_helper.from_array(evaluator.run(None, arrays)[0])
        except Exception:  # ONNX raises many kinds; the elements then stay unknown
            return None

    def _ask_onnx(self, node: onnx.NodeProto) -> None:
        names = [name for name in node.input if name]
        sizes = {str(size): size for name in names for size in self.shapes.get(name, ())}
        try:
            schema = onnx.defs.get_schema(node.op_type, self._opset)
            types = {name: self._type_of(name) for name in names}
            constants = {name: self._constants[name] for name in names if name in self._constants}
            outputs = onnx.shape_inference.infer_node_outputs(schema, node, types, constants)
        except Exception:  # ONNX raises many kinds; the outputs then stay unknown
            return
        for name, output in outputs.items():
            self._element_types[name] = output.tensor_type.elem_type
            if output.tensor_type.HasField("shape"):
                self.shapes[name] = [
                    Size(dim.dim_value)
                    if dim.HasField("dim_value")
                    else sizes.get(dim.dim_param) or unknown()
                    for dim in output.tensor_type.shape.dim
                ]

    def _type_of(self, name: str) -> onnx.TypeProto:
        shape = self.shapes.get(name)
        dims = None if shape is None else [str(s) if s.factors else s.number for s in shape]
        return onnx.helper.make_tensor_type_proto(self._element_types[name], dims)


def _constant_of(attributes: dict[str, Any]) -> onnx.TensorProto | None:
    integers = onnx.TensorProto.INT64
    if "value_int" in attributes:
        return onnx.helper.make_tensor("", integers, [], [attributes["value_int"]])
    if "value_ints" in attributes:
        values = attributes["value_ints"]
        return onnx.helper.make_tensor("", integers, [len(values)], values)
    return attributes.get("value")
