"""Models and their intended ranges, as the params of a call."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence
from typing import Any

from shapeguard._ranges import Ranges, read_range
from shapeguard._results import Json

ModelSource = str | bytes | os.PathLike[str]
# Ranges and formulas by name, or lines such as "batch=1..8" and "total=past+seq".
Dims = Ranges | str | Sequence[str]
# The options of a call that say how its model is read.
_MODEL_OPTIONS = ("assume", "values", "runtime", "max_elements", "max_bytes")


def _flag_text(name: str, spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    low, high = read_range(name, spec)
    return f"{low}..{'' if high is None else high}"


def dims_param(dims: Dims) -> Any:
    if not isinstance(dims, Mapping):
        return dims
    # A Dim such as 2*n is more than a range, so each size that shares its root becomes a formula.
    multiples = [
        spec for spec in dims.values() if hasattr(spec, "root") and spec.fn(1) - spec.fn(0) > 1
    ]
    roots = {spec.root.__name__: spec.root for spec in multiples}
    formulas = {
        name: spec.__name__
        for name, spec in dims.items()
        if getattr(getattr(spec, "root", spec), "__name__", None) in roots
    }
    return [{name: _flag_text(name, spec)} for name, spec in {**dims, **formulas, **roots}.items()]


def model_params(model: ModelSource, dims: Dims | None = None) -> Json:
    if isinstance(model, bytes):
        params: Json = {"bytes": base64.b64encode(model).decode()}
    else:
        params = {"path": os.path.abspath(model), "name": os.fspath(model)}
    return params if dims is None else {**params, "dims": dims_param(dims)}


def take_model_options(options: dict[str, Any]) -> Json:
    """Removes the options that belong to the model, and returns them."""
    return {name: options.pop(name) for name in _MODEL_OPTIONS if name in options}
