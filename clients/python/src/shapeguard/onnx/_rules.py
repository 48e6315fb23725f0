"""The shapes of operators for which ONNX's own inference gives up on symbolic sizes.

Where a rule does not apply, it returns None or raises on the operand that it cannot use.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shapeguard.onnx._sizes import (
    Size,
    broadcast,
    formula,
    product,
    quotient,
    total,
    unknown,
)

Sizes = list[Size]

_END = 2**31 - 1  # exporters write "to the end" as this or more


@dataclass
class Operands:
    """A node's attributes, and what is known of its inputs, by their position."""

    attributes: dict[str, Any]
    given: set[int]
    shapes: dict[int, Sizes]
    values: dict[int, Sizes]  # the elements of small integer and boolean tensors, flattened
    new_count: Callable[[Size], Size]  # a data-dependent size, given the most that it can be

    def integers(self, index: int, attribute: str, default: Any = None) -> list[int]:
        """A constant operand, which older opsets have as an attribute."""
        if index not in self.given:
            return list(
                self.attributes[attribute]
                if default is None
                else self.attributes.get(attribute, default)
            )
        if any(size.factors for size in self.values[index]):
            raise ValueError("not a constant")
        return [size.number for size in self.values[index]]


def reshape_target(node: Operands) -> Sizes:
    """The target with each 0 replaced by the size that it copies. A -1 stays."""
    copies = not node.attributes.get("allowzero")
    return [
        node.shapes[0][axis] if copies and size.constant == 0 else size
        for axis, size in enumerate(node.values[1])
    ]


def _reshape(node: Operands) -> Sizes:
    if 1 not in node.values:
        return [unknown() for _ in range(_length(node.shapes[1]))]
    target = reshape_target(node)
    count = product(node.shapes[0]) if 0 in node.shapes else unknown()
    rest = quotient(count, product(size for size in target if size.constant != -1))
    return [rest if size.constant == -1 else size for size in target]


def _length(shape: Sizes) -> int:
    (length,) = shape
    if length.constant is None:
        raise ValueError("not a constant")
    return length.constant


def _flatten(node: Operands) -> Sizes:
    shape, axis = node.shapes[0], node.attributes.get("axis", 1)
    return [product(shape[:axis]), product(shape[axis:])]


def _concat(node: Operands) -> Sizes:
    shape, axis = list(node.shapes[0]), node.attributes["axis"]
    shape[axis] = total(node.shapes[index][axis] for index in node.given)
    return shape


def _broadcast_shapes(*shapes: Sizes) -> Sizes:
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=Size(1))
    return [functools.reduce(broadcast, column) for column in columns][::-1]


def _elementwise(node: Operands) -> Sizes:
    return _broadcast_shapes(*(node.shapes[index] for index in sorted(node.given)))


def _matmul(node: Operands) -> Sizes | None:
    a, b = node.shapes[0], node.shapes[1]
    return [*_broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1]] if min(len(a), len(b)) > 1 else None


def _windows(node: Operands, kernel: list[int]) -> list[tuple[Size, int, int, int]]:
    """For each spatial axis: its size, the window's reach, the stride and both paddings."""
    rank, get = len(kernel), node.attributes.get
    strides, dilations = get("strides", [1] * rank), get("dilations", [1] * rank)
    pads = get("pads", [0] * 2 * rank)
    return [
        (size, dilations[i] * (kernel[i] - 1) + 1, strides[i], pads[i] + pads[i + rank])
        for i, size in enumerate(node.shapes[0][2:])
    ]


def _kernel(node: Operands) -> list[int]:
    given: list[int] | None = node.attributes.get("kernel_shape")
    return given or [_length([size]) for size in node.shapes[1][2:]]


def _slide(node: Operands) -> Sizes:
    same = node.attributes.get("auto_pad", b"").startswith(b"SAME")
    if node.attributes.get("ceil_mode"):
        raise ValueError("runtimes differ about the last window")
    sizes = [
        quotient(total([size, Size(stride - 1 if same else pad - reach + stride)]), Size(stride))
        for size, reach, stride, pad in _windows(node, _kernel(node))
    ]
    channels = node.shapes[1][0] if 1 in node.given else node.shapes[0][1]
    return [node.shapes[0][0], channels, *sizes]


def _conv_transpose(node: Operands) -> Sizes | None:
    if "output_shape" in node.attributes or node.attributes.get("auto_pad", b"NOTSET") != b"NOTSET":
        return None
    windows = _windows(node, _kernel(node))
    extras = node.attributes.get("output_padding", [0] * len(windows))
    sizes = [
        total([product([size, Size(stride)]), Size(reach - stride - pad + extra)])
        for (size, reach, stride, pad), extra in zip(windows, extras, strict=True)
    ]
    channels = product([node.shapes[1][1], Size(node.attributes.get("group", 1))])
    return [node.shapes[0][0], channels, *sizes]


def _pad(node: Operands) -> Sizes:
    shape = list(node.shapes[0])
    pads = node.values[1] if 1 in node.given else [*map(Size, node.attributes["pads"])]
    axes = node.integers(3, "axes", range(len(shape)))
    for i, axis in enumerate(axes):
        shape[axis] = total([shape[axis], pads[i], pads[i + len(axes)]])
    return shape


def _clamped(index: Size, size: Size) -> Size:
    """Where a slice's start or end falls."""
    if index == size or (index.constant or 0) >= _END:
        return size
    if index.constant == 0:
        return index
    if index.constant is not None:
        return formula("min({0}, {1})" if index.number > 0 else "max({0} + {1}, 0)", index, size)
    return formula("min({0}, {1}) if {0} >= 0 else max({0} + {1}, 0)", index, size)


def _slice(node: Operands) -> Sizes:
    shape, starts, ends = list(node.shapes[0]), node.values[1], node.values[2]
    axes = node.integers(3, "axes", range(len(starts)))
    steps = node.integers(4, "steps", [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = shape[axis]
        if size.constant is not None and not start.factors and not end.factors:
            shape[axis] = Size(len(range(size.number)[start.number : end.number : step]))
        elif step > 0:
            length = _clamped(end, size)
            if start.constant != 0:
                length = formula("max({0} - {1}, 0)", length, _clamped(start, size))
            shape[axis] = quotient(total([length, Size(step - 1)]), Size(step))
        else:
            shape[axis] = unknown()
    return shape


def _range(node: Operands) -> Sizes | None:
    (start,), (end,), (step,) = (node.values[index] for index in range(3))
    if step.constant != 1:
        return None
    is_plain = start.constant == 0 and not end.may_be_negative
    return [end if is_plain else formula("max({0} - {1}, 0)", end, start)]


def _selected(node: Operands) -> Sizes:
    """`Compress` and `Unique`, along an axis or else of all elements."""
    axis = node.attributes.get("axis")
    shape = [product(node.shapes[0])] if axis is None else list(node.shapes[0])
    shape[axis or 0] = node.new_count(shape[axis or 0])
    return shape


def _resize(node: Operands) -> Sizes | None:
    stretches = node.attributes.get("keep_aspect_ratio_policy", b"stretch") == b"stretch"
    return node.values[3] if stretches and "axes" not in node.attributes else None


def _tile(node: Operands) -> Sizes:
    return [product(pair) for pair in zip(node.shapes[0], node.values[1], strict=True)]


_ELEMENTWISE = (
    "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum "
    "Where Xor"
)

# The shape of the first output.
SHAPE_RULES: dict[str, Callable[[Operands], Sizes | None]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys(("Conv", "MaxPool", "AveragePool", "LpPool"), _slide),
    **dict.fromkeys(("Compress", "Unique"), _selected),
    "Concat": _concat,
    "ConstantOfShape": lambda node: node.values[0],
    "ConvTranspose": _conv_transpose,
    "Expand": lambda node: _broadcast_shapes(node.shapes[0], node.values[1]),
    "Flatten": _flatten,
    "MatMul": _matmul,
    "NonZero": lambda node: [Size(len(node.shapes[0])), node.new_count(product(node.shapes[0]))],
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
    "Tile": _tile,
}
