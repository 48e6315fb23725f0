"""Python's arithmetic on sizes as ONNX nodes. PyTorch's exporter would round `//` toward 0, and
compute in float32 where Python has doubles."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from onnxscript import ir, opset18  # type: ignore[import-not-found]
from onnxscript.onnx_types import TensorType  # type: ignore[import-not-found]

from shapeguard.covering.onnx_conditions import Conditions, Number

_EXPRESSIONS: dict[Any, str] = {
    operator.add: "{} + {}",
    operator.sub: "{} - {}",
    operator.mul: "{} * {}",
    operator.truediv: "{} / {}",
    operator.floordiv: "{} // {}",
    operator.mod: "{} % {}",
    operator.pow: "{} ** {}",
    operator.neg: "-{}",
    operator.abs: "abs({})",
    operator.eq: "{} == {}",
    operator.ne: "{} != {}",
    operator.lt: "{} < {}",
    operator.le: "{} <= {}",
    operator.gt: "{} > {}",
    operator.ge: "{} >= {}",
    math.floor: "math.floor({})",
    math.ceil: "math.ceil({})",
    math.trunc: "int({})",
    round: "round({})",
    torch.sym_int: "int({})",
    torch.sym_float: "float({})",
    torch.sym_sqrt: "math.sqrt({})",
    torch.sym_min: "min({}, {})",
    torch.sym_max: "max({}, {})",
    torch.sym_ite: "{1} if {0} else {2}",
}


class _Recorded(Conditions):
    """Gives its nodes to the exporter."""

    def op(self, name: str, kind: type, *operands: Number, **attributes: Any) -> Number:
        return Number(getattr(opset18, name)(*(own.value for own in operands), **attributes), kind)


def _translation(target: Any, doubles: dict[Any, Number]) -> Callable[..., Any]:
    """The exporter takes every float for a float32. `doubles` has what each was rounded from."""

    def translate(a: TensorType, b: TensorType = None, c: TensorType = None) -> TensorType:
        nodes, operands = _Recorded(), [own for own in (a, b, c) if own is not None]
        texts = []
        for name, own in zip("abc", operands, strict=False):
            if not isinstance(own, ir.Value):
                texts.append(f"({own!r})" if math.isfinite(own) else name)
                nodes.sizes[name] = nodes.constant(own)
                continue
            texts.append(name)
            if own.dtype.is_floating_point():
                nodes.sizes[name] = doubles.get(own) or nodes.converted(float, Number(own, int))
            else:
                nodes.sizes[name] = Number(own, bool if own.dtype == ir.DataType.BOOL else int)
        if target is operator.pow and texts[1] == "b" and _are_integers(nodes):
            return opset18.Pow(nodes.sizes["a"].value, b)
        result = nodes.number(_EXPRESSIONS[target].format(*texts))
        if result.kind is not float:
            return opset18.Identity(result.value)
        rounded = opset18.Cast(result.value, to=ir.DataType.FLOAT)
        doubles[rounded] = result
        return rounded

    return translate


def _are_integers(nodes: Conditions) -> bool:
    return all(own.kind is int for own in nodes.sizes.values())


def translations() -> dict[Any, Callable[..., Any]]:
    """Of Python's operators, for one export."""
    doubles: dict[Any, Number] = {}
    return {target: _translation(target, doubles) for target in _EXPRESSIONS}
