"""shapeguard inside PyTorch 2.10 to 2.14."""

from shapeguard.torch._assist import assist
from shapeguard.torch._compile import CompiledFunction, CompiledModule, compile
from shapeguard.torch._export import export
from shapeguard.torch._export_errors import ExportError, IncompleteError, ModelError, TraceError
from shapeguard.torch._exported import check, contract
from shapeguard.torch._marks import OutOfRangeError
from shapeguard.torch._passes import (
    guard_or_false,
    guard_or_true,
    prune_empty_cat_operands,
    statically_known_true,
)
from shapeguard.torch._programs import ExportedVariants, load
from shapeguard.torch._statistics import Statistics

__all__ = [
    "CompiledFunction",
    "CompiledModule",
    "ExportError",
    "ExportedVariants",
    "IncompleteError",
    "ModelError",
    "OutOfRangeError",
    "Statistics",
    "TraceError",
    "assist",
    "check",
    "compile",
    "contract",
    "export",
    "guard_or_false",
    "guard_or_true",
    "load",
    "prune_empty_cat_operands",
    "statically_known_true",
]
