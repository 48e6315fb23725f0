"""Decide questions about tensor shapes, check contracts and emit guards.

The functions here use one shared `Client`. It talks to the daemon at `SHAPEGUARD_SOCKET`, or else
to a private one that ends with this process.
"""

from shapeguard._client import Client, default_client
from shapeguard._environment import Environment
from shapeguard._errors import (
    BusyError,
    ContradictionError,
    Error,
    ExpressionSyntaxError,
    InvalidRequestError,
    LimitError,
    NotFoundError,
    ShapeguardWarning,
    UnavailableError,
    UnknownSymbolError,
)
from shapeguard._results import Bounds, Decision, Fallback, Fit, Report, Result, Verdict, Violation

__version__ = "0.2.0"

decide = default_client.decide
decide_all = default_client.decide_all
guard_or_true = default_client.guard_or_true
guard_or_false = default_client.guard_or_false
bounds = default_client.bounds
simplify = default_client.simplify
fits = default_client.fits
point = default_client.point
environment = default_client.environment
import_model = default_client.import_model
shapes = default_client.shapes
explain = default_client.explain
check = default_client.check
guard = default_client.guard
reuse = default_client.reuse
coverage = default_client.coverage
diff = default_client.diff
nearest = default_client.nearest
sizes = default_client.sizes
cache = default_client.cache
status = default_client.status
call = default_client.call
batch = default_client.batch

__all__ = [
    "Bounds",
    "BusyError",
    "Client",
    "ContradictionError",
    "Decision",
    "Environment",
    "Error",
    "ExpressionSyntaxError",
    "Fallback",
    "Fit",
    "InvalidRequestError",
    "LimitError",
    "NotFoundError",
    "Report",
    "Result",
    "ShapeguardWarning",
    "UnavailableError",
    "UnknownSymbolError",
    "Verdict",
    "Violation",
    "batch",
    "bounds",
    "cache",
    "call",
    "check",
    "coverage",
    "decide",
    "decide_all",
    "default_client",
    "diff",
    "environment",
    "explain",
    "fits",
    "guard",
    "guard_or_false",
    "guard_or_true",
    "import_model",
    "nearest",
    "point",
    "reuse",
    "shapes",
    "simplify",
    "sizes",
    "status",
]
