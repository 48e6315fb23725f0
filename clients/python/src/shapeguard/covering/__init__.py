"""Covers a range of sizes with programs, whatever framework makes them.

A framework describes the range as a `Space`, and supplies a `Tracer`, which makes one program at
one point and says where that program is true. `cover` traces, asks the daemon for a gap, traces
there, drops the programs that others make needless, and holds each against the model at its edges.
A `Dispatcher` then picks the program for some shapes, without a daemon.
"""

from shapeguard.covering.dispatch import MANIFEST_VERSION, Dispatcher, manifest_of, summary_of
from shapeguard.covering.errors import (
    ExportError,
    IncompleteError,
    MismatchError,
    ModelError,
    OutOfRangeError,
    TraceError,
)
from shapeguard.covering.outcome import Covering, cover
from shapeguard.covering.space import Condition, Shapes, Space
from shapeguard.covering.tracer import Difference, Failure, Served, Tracer

__all__ = [
    "MANIFEST_VERSION",
    "Condition",
    "Covering",
    "Difference",
    "Dispatcher",
    "ExportError",
    "Failure",
    "IncompleteError",
    "MismatchError",
    "ModelError",
    "OutOfRangeError",
    "Served",
    "Shapes",
    "Space",
    "TraceError",
    "Tracer",
    "cover",
    "manifest_of",
    "summary_of",
]
