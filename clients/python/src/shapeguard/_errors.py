"""One exception for each kind of error that the daemon reports."""

from __future__ import annotations

from typing import Any


class ShapeguardWarning(UserWarning):
    """A framework went on without an answer from shapeguard."""


class Error(Exception):
    """`kind` is the daemon's name for the error, `code` its JSON-RPC code and `data` the rest."""

    kind = "error"

    def __init__(
        self, message: str, code: int | None = None, data: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.data = data or {}
        self.kind = self.data.get("kind", self.kind)


class InvalidRequestError(Error, ValueError):
    """The method is unknown, or a parameter or a file is malformed."""

    kind = "invalid"


class ExpressionSyntaxError(Error, ValueError):
    """An expression cannot be parsed."""

    kind = "syntax"

    @property
    def column(self) -> int | None:
        """Where in the expression, counting from 1."""
        return self.data.get("column")


class UnknownSymbolError(Error, ValueError):
    """An expression mentions a name that its scope lacks."""

    kind = "unknown_symbol"


class ContradictionError(Error, ValueError):
    """It is proved that no sizes satisfy the scope."""

    kind = "contradiction"


class LimitError(Error):
    """The request is too large, or a method that cannot be undecided ran out of time."""

    kind = "limit"


class NotFoundError(Error, LookupError):
    """There is no such environment, cache or entry."""

    kind = "not_found"


class BusyError(Error):
    """The daemon has too much queued, or too many environments or caches."""

    kind = "busy"


class UnavailableError(Error, ConnectionError):
    """The daemon cannot be started or reached, or does not answer."""

    kind = "unavailable"


_BY_KIND: dict[str, type[Error]] = {error.kind: error for error in Error.__subclasses__()}
_INVALID_CODES = (-32700, -32600, -32601, -32602)


def error_from(reply: dict[str, Any]) -> Error:
    """The exception for a JSON-RPC error object."""
    data = reply.get("data") or {}
    otherwise = InvalidRequestError if reply.get("code") in _INVALID_CODES else Error
    return _BY_KIND.get(data.get("kind", ""), otherwise)(reply["message"], reply.get("code"), data)
