"""What a search comes to: programs that were held against the model, or the reason for none."""

from __future__ import annotations

import dataclasses
from typing import Generic

from shapeguard._errors import InvalidRequestError
from shapeguard._results import Json, Point
from shapeguard.covering import words
from shapeguard.covering.dispatch import Dispatcher, manifest_of
from shapeguard.covering.edges import edge_points
from shapeguard.covering.errors import MismatchError, ModelError
from shapeguard.covering.search import Search
from shapeguard.covering.space import Space, all_of, names_in
from shapeguard.covering.tracer import Difference, Failure, Program, Served, Tracer


@dataclasses.dataclass
class Covering(Generic[Program]):
    """`served`, in the order of dispatch, covers `space`. `manifest` describes that as plain JSON,
    for a `Dispatcher` and for `summary_of`."""

    served: list[Served[Program]]
    space: Space
    manifest: Json

    @property
    def programs(self) -> list[Program]:
        return [item.program for item in self.served]

    def verify(self, tracer: Tracer[Program], inner: int = 0) -> None:
        """Runs the dispatcher, and each program against the model, at the edges of its contract
        and at up to `inner` other points."""
        space, dispatcher = self.space, Dispatcher(self.manifest)
        for index, item in enumerate(self.served):
            for point in edge_points(space, item.conditions, item.point, inner):
                chosen = dispatcher.find(space.shapes_at(point))
                if not 0 <= chosen <= index or space.broken(self.served[chosen].conditions, point):
                    raise _mismatch(space, point, index, f"the dispatcher gives {chosen}")
                found = tracer.compare(item, point)
                if isinstance(found, Difference):
                    raise _mismatch(space, point, index, found.what) from found.error
                if found:
                    raise _refusal(tracer, found, None) from found.error


def _widest(search: Search[Program]) -> Json | None:
    """The fix that leaves only what the programs serve. A relation between sizes that they all
    need, and that is broken where the model fails, is proposed as it is."""
    space, first = search.tracer.space, search.served[0]
    shared = [
        text
        for text in dict.fromkeys(text for item in search.served for text, _ in item.conditions)
        if all(space.implies(item.conditions, [(text, None)]) for item in search.served)
    ]
    relations = [
        text
        for text in shared
        if len(names_in(text) & space.symbols.keys()) > 1
        and any(space.broken([(text, None)], failure.point) for failure in search.failures)
    ]
    rests = [
        all_of(own for own in item.conditions if own[0] not in shared) for item in search.served
    ]
    symbols = {name: own | {"hint": first.point[name]} for name, own in space.symbols.items()}
    contract = space.within((text, None) for text in relations) | {"symbols": symbols}
    contract["guards"] = [*shared, " or ".join(rests)]
    report = space.client.check(contract, timeout_ms=space.timeout_ms)
    fix: Json | None = report.fix or report.json.get("partial_fix")
    if not relations or not (fix or report.ok):
        return fix
    fix = fix or {"symbols": {}, "assume": [], "summary": ""}
    facts = [
        space.client.simplify(text, symbols={name: {"min": 0} for name in symbols})
        for text in relations
    ]
    summary = " and ".join(filter(None, [fix["summary"], *facts]))
    return fix | {"assume": [*fix["assume"], *facts], "relations": facts, "summary": summary}


def _place(space: Space, point: Point) -> str:
    return f"{words.point_text(point)}, with {words.shapes_text(space.shapes_at(point))}"


def _failure_lines(space: Space, failure: Failure) -> list[str]:
    return [
        f"the model itself fails at {_place(space, failure.point)}",
        words.error_text(failure.error) if failure.error else "the check of its graph proves that",
        *([words.line_text(failure.line)] if failure.line else []),
    ]


def _refusal(tracer: Tracer[Program], failure: Failure, fix: Json | None) -> ModelError:
    lines = _failure_lines(tracer.space, failure)
    if fix:
        lines.append(f"It works with {fix['summary']}. Declare that, or pass narrow=True:")
        lines += [f"  {words.printable(line)}" for line in tracer.declarations(fix)]
    error = ModelError("\n  ".join(lines), failure.line)
    error.shapes, error.sizes, error.fix = tracer.space.shapes_at(failure.point), failure.point, fix
    return error


def _mismatch(space: Space, point: Point, index: int, what: str) -> MismatchError:
    error = MismatchError(
        f"program {index} is not like the model at {_place(space, point)}\n  {what}"
    )
    error.shapes, error.sizes = space.shapes_at(point), point
    return error


def cover(
    tracer: Tracer[Program],
    *,
    narrow: bool = False,
    max_programs: int = 32,
    verify: bool = True,
    quiet: bool = False,
) -> Covering[Program]:
    """As many programs as it takes to serve the tracer's space, with a proof that they do.

    If the model fails in it, that is a `ModelError`, unless `narrow` asks for the widest range that
    works. Needing more than `max_programs` is an `IncompleteError`, and a program that `verify`
    finds to differ from the model a `MismatchError`. A terminal gets progress unless it is `quiet`.
    """
    if max_programs < 1:
        raise InvalidRequestError(f"max_programs is {max_programs}, and must be at least 1")
    search, notes = Search(tracer, max_programs, words.Progress(not quiet)), []
    try:
        search.run()
        space = tracer.space
        if search.failures:
            failure, fix = search.failures[0], _widest(search) if search.served else None
            if not fix or not (narrow or tracer.may_narrow(fix)):
                raise _refusal(tracer, failure, fix) from failure.error
            notes = [f"narrowed to {fix['summary']}: {'; '.join(_failure_lines(space, failure))}"]
            space = space.narrowed(fix)
            search.drop_needless(space)
        covering = Covering(search.served, space, manifest_of(space, search.served, notes))
        if verify:
            search.progress.show("shapeguard: comparing the programs with the model")
            covering.verify(tracer)
    finally:
        search.progress.show("")
    return covering
