"""What a framework supplies to the search, and what its traces give."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Sequence
from typing import Generic, TypeVar

from shapeguard._results import Json, Point
from shapeguard.covering.space import Condition, Space

Program = TypeVar("Program")


@dataclasses.dataclass
class Served(Generic[Program]):
    """A program that was traced at `point`, and is true wherever `conditions` hold, as they do
    there. `notes` go into the summary. `refusal` is why a more general trace failed, if one did."""

    program: Program
    point: Point
    conditions: list[Condition]
    notes: list[str] = dataclasses.field(default_factory=list)
    refusal: Exception | None = None


@dataclasses.dataclass
class Failure:
    """The model itself fails at `point`, and is taken to wherever `conditions` hold, as they do
    there."""

    point: Point
    error: Exception | None  # None if only a proof about its graph shows it
    line: Json | None
    conditions: list[Condition]


@dataclasses.dataclass
class Difference:
    """How a program is not like the model at some point, and what it raised there, if anything."""

    what: str
    error: Exception | None = None


class Tracer(abc.ABC, Generic[Program]):
    """Makes programs of one model. The first trace may replace `space`, to tie or fix sizes that
    the user left open."""

    space: Space

    @abc.abstractmethod
    def serve(self, point: Point) -> Served[Program] | Failure:
        """Traces at the point. Raises a `TraceError` if there is no program, and yet the model is
        not seen to fail."""

    @abc.abstractmethod
    def failure_at(self, point: Point) -> Failure | None:
        """Runs the model on plain shapes, with no tracing in the way."""

    def compare(self, item: Served[Program], point: Point) -> Difference | Failure | None:
        """Runs the program and the model. None if they agree, or if that cannot be told."""
        return None

    def merged(self, served: Sequence[Served[Program]]) -> list[Served[Program]]:
        """Programs that each serve what several of these do. It is asked only if they are many."""
        return []

    def may_narrow(self, fix: Json) -> bool:
        """Whether the fix keeps all that the user declared, so that it need not be asked for."""
        return False

    def declarations(self, fix: Json) -> list[str]:
        """The lines of code that declare a fix."""
        return []
