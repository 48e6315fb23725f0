"""PyTorch's RNNs as ONNX's own operators. Its exporter would unroll them at one length."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnxscript import FLOAT, opset18  # type: ignore[import-not-found]
from torch.export import ExportedProgram

aten = torch.ops.aten

# ONNX's operator, the place of each of its gates among PyTorch's, and its attributes.
_KINDS: dict[Any, tuple[str, list[int], dict[str, Any]]] = {
    aten.lstm.input: ("LSTM", [0, 3, 1, 2], {}),
    aten.gru.input: ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    aten.rnn_tanh.input: ("RNN", [0], {"activations": ["Tanh"]}),
    aten.rnn_relu.input: ("RNN", [0], {"activations": ["Relu"]}),
}


def _layers(
    kind: Any,
    x: Any,
    states: Sequence[Any],
    params: Sequence[Any],
    has_biases: bool,
    count: int,
    ways: int,
    batch_first: bool,
) -> Any:
    op, (name, gates, attributes) = opset18, _KINDS[kind]
    width, each = params[1].shape[1], 4 if has_biases else 2
    rows = op.Constant(value_ints=[gate * width + row for gate in gates for row in range(width)])
    attributes = attributes | {"direction": "bidirectional" if ways == 2 else "forward"}
    if "activations" in attributes:
        attributes["activations"] = attributes["activations"] * ways

    def of_both_ways(layer: int, index: int) -> Any:
        own = (params[(layer * ways + way) * each + index] for way in range(ways))
        return op.Concat(*(op.Unsqueeze(op.Gather(part, rows), [0]) for part in own), axis=0)

    x, finals = op.Transpose(x, perm=[1, 0, 2]) if batch_first else x, []
    for layer in range(count):
        weights = of_both_ways(layer, 0), of_both_ways(layer, 1)
        biases = (
            op.Concat(of_both_ways(layer, 2), of_both_ways(layer, 3), axis=1)
            if has_biases
            else None
        )
        starts = (op.Slice(own, [layer * ways], [(layer + 1) * ways], [0]) for own in states)
        steps, *ends = getattr(op, name)(
            x, *weights, biases, None, *starts, hidden_size=width, **attributes
        )
        x = op.Reshape(op.Transpose(steps, perm=[0, 2, 1, 3]), [0, 0, ways * width])
        finals.append(ends)
    x = op.Transpose(x, perm=[1, 0, 2]) if batch_first else x
    return x, *(op.Concat(*own, axis=0) for own in zip(*finals, strict=True))


def _translation(kind: Any) -> Callable[..., Any]:
    """The exporter reads from the annotations which arguments are tensors."""

    def translate(
        input: FLOAT,
        hx: Any,
        params: Sequence[FLOAT],
        has_biases: bool,
        num_layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> Any:
        states = hx if kind is aten.lstm.input else [hx]
        return _layers(
            kind, input, states, params, has_biases, num_layers, 1 + bidirectional, batch_first
        )

    translate.__annotations__["hx"] = Sequence[FLOAT] if kind is aten.lstm.input else FLOAT
    del translate.__annotations__["return"]
    return translate


def translations(program: ExportedProgram) -> dict[Any, Callable[..., Any]]:
    """ONNX has no dropout between layers, and no LSTM whose two states differ in width."""
    kinds = {node.target for node in program.graph.nodes} & _KINDS.keys()
    for node in program.graph.nodes:
        if node.target in _KINDS:
            x, states, _, _, _, dropout, train = node.args[:7]
            widths = (
                {own.meta["val"].shape[2] for own in states} if isinstance(states, list) else {0}
            )
            if (dropout and train) or len(widths) > 1 or x.meta["val"].dtype != torch.float32:
                kinds.discard(node.target)
    return {kind: _translation(kind) for kind in kinds}
