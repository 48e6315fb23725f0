"""Models and their intended ranges, as the params of a call."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence
from typing import Any

from shapeguard._ranges import Ranges, read_range
from shapeguard._results import Json

ModelSource = str | bytes | os.PathLike[str]
# Ranges by name, or lines such as "batch=1..8".
Dims = Ranges | str | Sequence[str]


def dims_param(dims: Dims) -> Any:
    if not isinstance(dims, Mapping):
        return dims
    ends = {name: read_range(name, spec) for name, spec in dims.items()}
    return [f"{name}={low}..{'' if high is None else high}" for name, (low, high) in ends.items()]


def model_params(model: ModelSource, dims: Dims | None = None) -> Json:
    if isinstance(model, bytes):
        params: Json = {"bytes": base64.b64encode(model).decode()}
    else:
        params = {"path": os.path.abspath(model), "name": os.fspath(model)}
    return params if dims is None else {**params, "dims": dims_param(dims)}
