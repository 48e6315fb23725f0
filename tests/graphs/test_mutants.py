"""Seeded damage to sound models. No mutant may be accepted at a size at which it fails.

SHAPEGUARD_TEST_SEED and SHAPEGUARD_TEST_SCALE give other and more mutants; `-s` shows the counts.
"""

import collections
import itertools
import math
import os
import random

import numpy as np
import onnx
import pytest
import test_graphs
import test_operators
from onnx import AttributeProto, helper, numpy_helper
from runtime import box, outcomes

import shapeguard

SEED = int(os.environ.get("SHAPEGUARD_TEST_SEED", 1))
COUNT = 120 * int(os.environ.get("SHAPEGUARD_TEST_SCALE", 1))
TYPES = [np.float32, np.float64, np.float16, np.int64, np.int32, np.uint8, np.int8, np.bool_]
LAYERS = [
    "{y} = Relu({x})",
    "{y} = Add({x}, {other})",
    "{y} = Softmax({x})",
    "{y}m = MatMul({x}, square) {y} = Add({y}m, bias)",
    "{y}s = Add({x}, {other}) {y} = LayerNormalization({y}s, bias, bias)",
    "{y}s = Shape({x}) {y}f = Flatten({x}) {y} = Reshape({y}f, {y}s)",
    "{y}s = Shape<end = 1>({x}) {y}t = Concat<axis = 0>({y}s, last, third) "
    "{y} = Reshape({x}, {y}t)",
    "{y}u = Unsqueeze({x}, first) {y} = Squeeze({y}u, first)",
    "{y} = Transpose<perm = [1, 0, 2]>({x})",
    "{y} = Concat<axis = 1>({x}, {x})",
    "{y}r = ReduceMean({x}, second) {y} = Sub({x}, {y}r)",
    "{y} = ReduceSum({x}, first)",
    "{y}s = Shape({x}) {y}n = Gather({y}s, one) {y}f = Cast<to = 1>({y}n) {y} = Div({x}, {y}f)",
    "{y}s = Shape({other}) {y}r = ReduceMax({x}) {y} = Expand({y}r, {y}s)",
    "{y}a = Slice({x}, first, second, second) {y}b = Slice({x}, second, huge, second) "
    "{y} = Concat<axis = 1>({y}b, {y}a)",
    "{y}u = Unsqueeze({x}, second) {y}c = Conv<pads = [1, 0, 1, 0]>({y}u, kernel) "
    "{y}d = Add({y}c, {y}u) {y} = Squeeze({y}d, second)",
]
WEIGHTS = """, int64[1] third = {2}, float[2, 2] square = {1, 2, 3, 4}, float[2] bias = {1, 2},
    float[1, 1, 3, 1] kernel = {1, 2, 3}"""


def layered(chance):
    names = ["x", *(f"v{step}" for step in range(chance.randint(2, 7))), "y"]
    lines = [
        chance.choice(LAYERS).format(x=x, y=y, other=chance.choice(names[: index + 1]))
        for index, (x, y) in enumerate(itertools.pairwise(names))
    ]
    parsed = test_graphs.model("\n".join(lines), "float[n, m, 2] x", weights=WEIGHTS)
    return parsed, {"n": (1, 3), "m": (1, 4)}


def any_model(chance):
    if chance.random() < 0.75:
        model, ranges = test_operators.built(*chance.choice(test_operators.CASES).values)
        return model, dict.fromkeys(ranges, (1, 3))
    body = test_graphs.SIZES + chance.choice(list(test_graphs.GRAPHS.values()))
    return test_graphs.model(body), {"n": (1, 3), "m": (1, 3)}


def inferred_at(model, ranges, chance):
    """What an exporter declares for one example."""
    point = {name: chance.randint(*bounds) for name, bounds in ranges.items()}
    fixed = onnx.ModelProto.FromString(model.SerializeToString())
    for value in fixed.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            dim.dim_value = point.get(dim.dim_param, dim.dim_value)
    return onnx.shape_inference.infer_shapes(fixed, data_prop=True).graph


def rename_input(chance):
    model, ranges = layered(chance)
    graph = inferred_at(model, ranges, chance)
    model.graph.value_info.extend(graph.value_info)
    model.graph.output[0].CopyFrom(graph.output[0])
    return model, ranges


def declare_stale(chance):
    model, ranges = layered(chance)
    for value in inferred_at(model, ranges, chance).value_info:
        for dim in value.type.tensor_type.shape.dim[:2]:
            if value.type.tensor_type.elem_type == 1 and chance.random() < 0.5:
                dim.dim_param = chance.choice("nmu")
        if chance.random() < 0.4:
            model.graph.value_info.append(value)
    return model, ranges


def change_attribute(chance):
    model, ranges = any_model(chance)
    node = chance.choice([n for n in model.graph.node if n.attribute] or model.graph.node[-1:])
    known = onnx.defs.has(node.op_type, node.domain)
    listed = onnx.defs.get_schema(node.op_type, domain=node.domain).attributes if known else {}
    kinds = {name: int(own.type) for name, own in listed.items()}
    kinds |= {own.name: own.type for own in node.attribute}
    name, kind = chance.choice(list(kinds.items()) or [("axis", AttributeProto.INT)])
    old = next((own for own in node.attribute if own.name == name), None)
    number = chance.choice([-7, -1, 0, 1, 2, 3, 9])
    numbers = [*(old.ints if old else [1]), 1][: chance.choice([-1, -1, None])] or [1]
    numbers[chance.randrange(len(numbers))] = number
    values = {AttributeProto.INT: number, AttributeProto.FLOAT: float(number)}
    if old:
        node.attribute.remove(old)
    if not old or chance.random() < 0.85:
        value = (values | {AttributeProto.INTS: numbers}).get(kind, "other")
        node.attribute.append(helper.make_attribute(name, value))
    return model, ranges


def change_operand(chance, of_weight, of_input):
    model, ranges = any_model(chance)
    read = {name for node in model.graph.node for name in node.input}
    operand = chance.choice(
        [v for v in (*model.graph.initializer, *model.graph.input) if v.name in read]
    )
    if isinstance(operand, onnx.TensorProto):
        operand.CopyFrom(
            numpy_helper.from_array(of_weight(numpy_helper.to_array(operand)), operand.name)
        )
    else:
        of_input(operand.type.tensor_type)
    return model, ranges


def change_rank(chance):
    def reshaped(data):
        forms = [data[None], data.ravel(), np.stack([data, data], -1), data.ravel()[0]]
        return np.asarray(chance.choice(forms))

    def redeclared(kind):
        fixed = [dim for dim in kind.shape.dim if not dim.dim_param]
        if fixed and chance.random() < 0.5:
            kind.shape.dim.remove(chance.choice(fixed))
        else:
            kind.shape.dim.add().dim_value = chance.randint(1, 2)

    return change_operand(chance, reshaped, redeclared)


def change_type(chance):
    dtype = np.dtype(chance.choice(TYPES))

    def redeclared(kind):
        kind.elem_type = helper.np_dtype_to_tensor_dtype(dtype)

    return change_operand(chance, lambda data: data.astype(dtype), redeclared)


def change_opset(chance):
    model, ranges = any_model(chance)
    model.opset_import[0].version = chance.randint(7, 25)
    return model, ranges


def cut_weight(chance):
    model, ranges = layered(chance)
    read = {name for node in model.graph.node for name in node.input}
    weights = model.graph.initializer
    weight = chance.choice([own for own in weights if own.name in read] or weights)
    del (weight.float_data or weight.int64_data or weight.int32_data)[-1]
    return model, ranges


MUTATIONS = [
    rename_input,
    declare_stale,
    change_attribute,
    change_rank,
    change_type,
    change_opset,
    cut_weight,
]


def accepted(model, ranges, points):
    """The points at which the contract says that it runs."""
    try:
        contract = shapeguard.default_client.import_model(model.SerializeToString(), dims=ranges)
    except shapeguard.Error:
        return []
    sizes = [name for name, own in contract.get("symbols", {}).items() if own.get("data_dependent")]
    if contract.get("unread") or contract.get("unchecked") or sizes:
        return []
    guards = [compile(guard, "", "eval") for guard in contract.get("guards", [])]
    return [p for p in points if all(eval(g, {"math": math}, dict(p)) for g in guards)]


@pytest.mark.parametrize("mutate", MUTATIONS)
def test_no_mutant_is_accepted_and_fails(mutate):
    counts, wrong = collections.Counter(), []
    for index in range(COUNT // 4 if mutate is cut_weight else COUNT):
        model, ranges = mutate(random.Random(f"{mutate.__name__} {SEED} {index}"))
        points = box(ranges)
        running = [
            p for p, out in zip(points, outcomes(model, points), strict=True) if out is not None
        ]
        taken = accepted(model, ranges, points)
        counts["fail somewhere" if running != points else "run"] += 1
        counts["refused where they run"] += any(point not in taken for point in running)
        if failing := [point for point in taken if point not in running]:
            wrong.append((index, failing[0], onnx.printer.to_text(model.graph)))
    print(f"\n{mutate.__name__}: {dict(counts)}, accepted and failing: {len(wrong)}")
    assert not wrong, wrong[:3]
    assert counts["fail somewhere"]
