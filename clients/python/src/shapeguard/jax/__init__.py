"""shapeguard inside JAX. `_internals.py` has the releases that it is tested with."""

from shapeguard.covering.errors import (
    ExportError,
    IncompleteError,
    MismatchError,
    ModelError,
    OutOfRangeError,
    TraceError,
)
from shapeguard.jax._assist import assist
from shapeguard.jax._programs import ExportedVariants, export, load

__all__ = [
    "ExportError",
    "ExportedVariants",
    "IncompleteError",
    "MismatchError",
    "ModelError",
    "OutOfRangeError",
    "TraceError",
    "assist",
    "export",
    "load",
]
