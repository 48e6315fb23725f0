"""Proves that an ONNX model runs at every size in its range. A path needs no `onnx` package."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from shapeguard._client import Client, default_client
from shapeguard._models import Dims, ModelSource, model_params, take_model_options
from shapeguard._results import Json, Report

if TYPE_CHECKING:
    import onnx

__all__ = ["check", "contract", "shapes"]

_MOST_WEIGHT_BYTES = 1 << 12
_MOST_INDEX_BYTES = 1 << 20


def _without_weights(model: onnx.ModelProto) -> bytes:
    """Large tensors become references to a file that is never sent."""
    light = type(model)(ir_version=model.ir_version or 1, opset_import=model.opset_import)
    light.functions.extend(model.functions)
    light.metadata_props.extend(model.metadata_props)
    for part in ("node", "input", "output", "value_info", "sparse_initializer"):
        getattr(light.graph, part).extend(getattr(model.graph, part))
    for tensor in model.graph.initializer:
        is_index = tensor.data_type in (tensor.INT32, tensor.INT64, tensor.BOOL)
        if tensor.ByteSize() <= (_MOST_INDEX_BYTES if is_index else _MOST_WEIGHT_BYTES):
            light.graph.initializer.append(tensor)
        else:
            stub = light.graph.initializer.add(
                name=tensor.name, data_type=tensor.data_type, dims=tensor.dims
            )
            stub.external_data.add(key="location", value="weights")
            stub.data_location = stub.EXTERNAL
    return bytes(light.SerializeToString())


def _source(model: onnx.ModelProto | ModelSource) -> ModelSource:
    return model if isinstance(model, str | bytes | os.PathLike) else _without_weights(model)


def contract(
    model: onnx.ModelProto | ModelSource,
    dims: Dims | None = None,
    *,
    client: Client | None = None,
    **options: Any,
) -> Json:
    """What the model needs of its inputs.

    `dims` gives the intended ranges, by a dimension's name or place: `{"batch": (1, 64)}` or
    `{"x.0": (1, 64)}`; or a formula, as in `{"total": "past + seq"}`. The options `assume`,
    `values` and `runtime` say what those flags do. What could not be followed is under `unread`.
    """
    return (client or default_client).import_model(_source(model), dims, **options)


def check(
    model: onnx.ModelProto | ModelSource,
    dims: Dims | None = None,
    *,
    client: Client | None = None,
    **options: Any,
) -> Report:
    """Does the model run at every size in its range? Anything unread keeps it from passing."""
    code = {**model_params(_source(model)), **take_model_options(options)}
    return (client or default_client).check(code, dims, **options)


def shapes(
    model: onnx.ModelProto | ModelSource,
    dims: Dims | None = None,
    *,
    client: Client | None = None,
    **options: Any,
) -> Json:
    """The shape of each tensor as formulas, and what the model costs."""
    return (client or default_client).shapes(_source(model), dims, **options)
