"""Why a range could not be exported, or a call is not served."""

from __future__ import annotations

from shapeguard._errors import Error
from shapeguard._results import Json, Point


class OutOfRangeError(Exception):
    """The inputs have shapes that were not declared."""


class ExportError(Error):
    """`line` is the `file` and `line` of the model that is to blame, if that is known."""

    kind = "export"

    def __init__(self, message: str, line: Json | None = None) -> None:
        super().__init__(message)
        self.line = line


class ModelError(ExportError):
    """The model itself fails at `sizes`, where its inputs have `shapes`. Its error is the
    `__cause__`. `fix` is the widest range that works, as in the result of `check`, or None."""

    shapes: dict[str, list[int]]
    sizes: Point
    fix: Json | None = None


class TraceError(ExportError):
    """The model is not known to fail at `sizes`, but the framework gives no true program there."""

    sizes: Point


class MismatchError(ExportError):
    """At `sizes`, where the inputs have `shapes`, a program does not do what the model does."""

    shapes: dict[str, list[int]]
    sizes: Point


class IncompleteError(ExportError):
    """The search stopped. `gap` has input shapes that nothing serves, unless none were found, and
    `uncovered` has boxes of such sizes, as in the result of `coverage`."""

    gap: dict[str, list[int]] | None = None
    uncovered: list[Json]
