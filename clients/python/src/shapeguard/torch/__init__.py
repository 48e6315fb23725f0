"""shapeguard inside PyTorch. `_internals.py` has the releases that it is tested with."""

from shapeguard.covering.errors import (
    ExportError,
    IncompleteError,
    MismatchError,
    ModelError,
    TraceError,
)
from shapeguard.torch._assist.block import assist
from shapeguard.torch._assist.passes import (
    guard_or_false,
    guard_or_true,
    prune_empty_cat_operands,
    statically_known_true,
)
from shapeguard.torch._assist.statistics import Statistics
from shapeguard.torch._check.exported import check, contract
from shapeguard.torch._compile.function import CompiledFunction, CompiledModule, compile
from shapeguard.torch._ranges.marks import OutOfRangeError
from shapeguard.torch._ship.function import export
from shapeguard.torch._ship.programs import ExportedVariants, load

__all__ = [
    "CompiledFunction",
    "CompiledModule",
    "ExportError",
    "ExportedVariants",
    "IncompleteError",
    "MismatchError",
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
