"""The manifest that describes the programs of a range, and choosing among them without a daemon."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shapeguard._results import Json
from shapeguard.covering import words
from shapeguard.covering.errors import OutOfRangeError
from shapeguard.covering.space import Space
from shapeguard.covering.tracer import Served

MANIFEST_VERSION = 1

_DISPATCHER_MS = 5000
_LINES_SHOWN = 3


def _splitting_lines(space: Space, served: Sequence[Served[Any]], item: Served[Any]) -> list[Json]:
    """The lines behind its own guards, or else behind those that keep the others from it."""
    if len(served) == 1:
        return []
    lines = [line for _, line in item.conditions if line]
    for other in served:
        lines = lines or [line for _, line in space.broken(other.conditions, item.point) if line]
    return [line for index, line in enumerate(lines) if line not in lines[:index]]


def manifest_of(space: Space, served: Sequence[Served[Any]], notes: Sequence[str] = ()) -> Json:
    contracts = [space.contract(item.conditions) for item in served]
    programs = [
        {
            "name": f"model_{index}" if index else "model",
            "contract": contracts[index],
            "serves": space.describe(item.conditions),
            "split_by": _splitting_lines(space, served, item),
        }
        for index, item in enumerate(served)
    ]
    return {
        "version": MANIFEST_VERSION,
        "declared": space.scope,
        "programs": programs,
        "dispatcher": space.client.guard(contracts, timeout_ms=_DISPATCHER_MS),
        "notes": [*notes, *dict.fromkeys(note for item in served for note in item.notes)],
    }


def summary_of(manifest: Json) -> str:
    """What each program serves, and which lines of the model set it apart."""
    declared, programs = manifest["declared"], manifest["programs"]
    whole = words.region_text(declared["symbols"], declared["assume"])
    lines = [f"{words.counted(len(programs), 'program')} for {whole}"]
    for index, program in enumerate(programs if len(programs) > 1 else ()):
        lines.append(f"  {index}: {words.printable(program['serves'])}")
        places = [*map(words.line_text, program["split_by"])]
        lines += [f"     split by {place}" for place in places[:_LINES_SHOWN]]
        if len(places) > _LINES_SHOWN:
            lines.append(f"     and {words.counted(len(places) - _LINES_SHOWN, 'more line')}")
        if not places:
            lines.append("     split by the framework, and by no line of the model")
    return "\n".join(lines + [f"  {words.printable(note)}" for note in manifest["notes"]])


class Dispatcher:
    """Runs the emitted code of a manifest. `error` is raised for shapes outside its range."""

    def __init__(self, manifest: Json, error: type[OutOfRangeError] = OutOfRangeError) -> None:
        names: dict[str, Any] = {}
        exec(compile(manifest["dispatcher"], "<shapeguard dispatcher>", "exec"), names)
        # Gives the index of the first program that serves the shapes, or -1.
        self.find: Callable[[Mapping[str, Sequence[int]]], int] = names["dispatch"]
        self._manifest, self._error = manifest, error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._manifest, self._error)

    def select(self, shapes: Mapping[str, Sequence[int]]) -> int:
        """The index of the first program that serves the shapes, by the inputs' names."""
        if (index := self.find(shapes)) >= 0:
            return index
        declared = self._manifest["declared"]
        inputs = ", ".join(
            f"{name}: ({', '.join(map(str, dims))})" for name, dims in declared["inputs"].items()
        )
        raise self._error(
            f"{words.shapes_text(shapes)} is outside the declared range, {words.printable(inputs)} "
            f"with {words.region_text(declared['symbols'], declared['assume'])}"
        )
