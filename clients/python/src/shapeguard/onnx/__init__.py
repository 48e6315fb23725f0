"""Proves that an ONNX model runs at every size in its range. A path needs no `onnx` package."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shapeguard._client import Client, default_client
from shapeguard._models import Dims, ModelSource, model_params, take_model_options
from shapeguard._results import Json, Report

if TYPE_CHECKING:
    import onnx

__all__ = ["Repair", "check", "contract", "repair", "shapes"]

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


@dataclass(frozen=True)
class Repair:
    """What `repair` did, or what stood in its way. It is true if the new model was proved."""

    json: Json

    def __bool__(self) -> bool:
        return self.status == "ok"

    @property
    def status(self) -> str:
        """`ok`, `refused` or `unproved`."""
        return str(self.json["status"])

    @property
    def changes(self) -> list[Json]:
        """Each has a `kind`, an `origin`, and the `old` and the `new` as text."""
        return list(self.json["changes"])

    @property
    def obstacles(self) -> list[Json]:
        """Each has a `kind`, an `origin`, a `message`, and `remedies` as flags."""
        return list(self.json["obstacles"])

    def __repr__(self) -> str:
        found = "; ".join(obstacle["message"] for obstacle in self.obstacles)
        return f"<{self.status}: {found or f'{len(self.changes)} changes'}>"


def repair(
    model: onnx.ModelProto | ModelSource,
    dims: Dims | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    keep: str | Sequence[str] = (),
    set: str | Sequence[str] = (),
    client: Client | None = None,
    **options: Any,
) -> Repair:
    """Writes a model that is proved to run over `dims`, or lists the obstacles and writes nothing.

    Without an `output` it is a dry run. `keep`, `set` and the options `batch`, `assume` and `allow`
    say what those flags do. A model with external data must be given by its path.
    """
    options |= {"dry_run": True} if output is None else {"output": os.path.abspath(output)}
    with tempfile.NamedTemporaryFile(suffix=".onnx") as saved:
        if isinstance(model, str | os.PathLike):
            params = model_params(model, dims)
        else:
            saved.write(model if isinstance(model, bytes) else model.SerializeToString())
            saved.flush()
            params = {**model_params(saved.name, dims), "name": "the model"}
        call = (client or default_client).call
        return Repair(call("repair", **params, keep=keep, set=set, **options))
