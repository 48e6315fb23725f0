"""Traces a model in the gaps until its declared range is proved covered."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from typing import Generic

from shapeguard._errors import ContradictionError
from shapeguard._results import Json, Point
from shapeguard.covering import words
from shapeguard.covering.errors import IncompleteError, TraceError
from shapeguard.covering.gaps import Gaps
from shapeguard.covering.space import Space, names_in
from shapeguard.covering.tracer import Failure, Program, Served, Tracer

_MOST_FAILURES = 12  # to map, in search of the widest range that works
_TRACES_A_PROGRAM = 2  # since later programs may make earlier ones needless
_FEW_PROGRAMS = 4  # for which another trace, to merge some, is not worth its time
_FEW_SIZES = 4  # a program that serves no more of a symbol's sizes has fixed it
_BOXES_SHOWN = 4
_MAPPING_MS = 5000


@dataclasses.dataclass
class Search(Generic[Program]):
    """After `run`, `served` covers the tracer's space unless there are `failures`."""

    tracer: Tracer[Program]
    max_programs: int
    progress: words.Progress
    served: list[Served[Program]] = dataclasses.field(default_factory=list)
    failures: list[Failure] = dataclasses.field(default_factory=list)

    def run(self) -> None:
        first = self._first()
        with Gaps(self.tracer.space) as gaps:
            try:
                self._fill(gaps, first)
            except (IncompleteError, TraceError):
                if not self.failures:
                    raise

    def _first(self) -> Served[Program] | Failure:
        """At the example, but for its sizes of 0 and 1."""
        example = self.tracer.space.example
        with Gaps(self.tracer.space) as gaps:
            if example is not None:
                small = [name for name in example if example[name] < 2]
                tied = set().union(*map(names_in, self.tracer.space.scope["assume"]))
                follow = [name for name in example if name in tied and tied & {*small}]
                point = gaps.generalised(example, [*dict.fromkeys(small + follow)])
            elif (smallest := gaps.smallest()) is not None:
                point, example = gaps.generalised(smallest), smallest
            else:
                raise ContradictionError("no sizes satisfy all that is declared")
        found = self._serve(point)
        return self._serve(example) if isinstance(found, Failure) and point != example else found

    def _serve(self, point: Point) -> Served[Program] | Failure:
        count = words.counted(len(self.served), "program")
        self.progress.show(f"shapeguard: {count}, tracing at {words.point_text(point)}")
        return self.tracer.serve(point)

    def _fill(self, gaps: Gaps, found: Served[Program] | Failure) -> None:
        space = self.tracer.space
        for traces in itertools.count(1):
            if space.broken(found.conditions, found.point):
                raise AssertionError(f"a trace at {found.point} gave {found.conditions}")
            gaps.add(found.conditions)
            if isinstance(found, Served):
                self.served.append(found)
            else:
                self.failures.append(found)
                if not self.served or len(self.failures) == _MOST_FAILURES:
                    return
            smallest = gaps.smallest()
            if smallest is None or len(self.served) >= self.max_programs:
                self.drop_needless(space)
                if len(self.served) > _FEW_PROGRAMS and (wider := self.tracer.merged(self.served)):
                    self.served = wider + self.served
                    self.drop_needless(space)
            if smallest is None:
                return
            if (
                len(self.served) >= self.max_programs
                or traces - len(self.failures) >= _TRACES_A_PROGRAM * self.max_programs
            ):
                raise self._incomplete(f"stopped at max_programs={self.max_programs}", None)
            found = self._serve(self._beyond_the_limit(gaps) or gaps.generalised(smallest))
            if isinstance(found, Failure) and not self.failures:
                self._shrink(found)

    def _beyond_the_limit(self, gaps: Gaps) -> Point | None:
        """If every trace has fixed a size, a point so far out that one program for each size would
        not reach it. If the trace there has fixed it too, the search is hopeless."""
        space = self.tracer.space
        for name, own in space.symbols.items() if len(self.served) > 1 else ():
            extents = []
            for item in self.served:
                low, high = space.extent(name, item.conditions)
                if high is None or high - low >= _FEW_SIZES:
                    break
                extents.append((low, high))
            else:
                far = own["min"] + self.max_programs * max(b - a + 1 for a, b in extents)
                point = gaps.smallest([(f"{name} >= {far}", None)])
                if point and len(extents) > 2 and max(extents)[1] >= far:
                    needs = f"more than max_programs={self.max_programs}"
                    raise self._incomplete(f"every trace fixes {name}, so it takes {needs}", name)
                if point:
                    return gaps.generalised(point, [other for other in point if other != name])
        return None

    def drop_needless(self, space: Space) -> None:
        """Drops each program that the others make needless within the space. Later ones serve
        special cases, so they are the first to go."""
        for item in reversed(self.served[:]):
            rest = [other for other in self.served if other is not item]
            try:
                result = space.client.coverage(
                    [space.contract(other.conditions) for other in rest],
                    space.within(item.conditions),
                    brief=True,
                    timeout_ms=space.timeout_ms,
                )
                is_needless = result["covered"] is True
            except ContradictionError:  # it serves nothing of the space
                is_needless = True
            if is_needless:
                self.served = rest

    def _shrink(self, failure: Failure) -> None:
        """Moves it to the smallest point on its path, if the model fails there too."""
        smallest = self.tracer.space.least(failure.conditions)
        if smallest and (found := self.tracer.failure_at(smallest)):
            failure.point, failure.error, failure.line = smallest, found.error, found.line

    def _specialising_line(self, symbol: str | None) -> Json | None:
        """The one with the most different guards, on this symbol if there is one."""
        guards = {
            (text, line["file"], line["line"])
            for item in self.served
            for text, line in item.conditions
            if line and (symbol is None or symbol in names_in(text))
        }
        counts = collections.Counter(guard[1:] for guard in sorted(guards)).most_common(1)
        return {"file": counts[0][0][0], "line": counts[0][0][1]} if counts else None

    def _incomplete(self, cause: str, symbol: str | None) -> IncompleteError:
        space, line = self.tracer.space, self._specialising_line(symbol)
        contracts = [space.contract(item.conditions) for item in self.served]
        result = space.client.coverage(contracts, space.scope, timeout_ms=_MAPPING_MS)
        boxes = result.get("uncovered", [])
        lines = [f"{cause}, with part of the range not covered"]
        lines += [f"not covered: {words.box_text(box)}" for box in boxes[:_BOXES_SHOWN]]
        if "gap" in result and (len(boxes) > _BOXES_SHOWN or not result.get("uncovered_complete")):
            lines.append(f"and more; the smallest is {words.shapes_text(result['gap'])}")
        if line:
            lines.append(f"this keeps specialising: {words.line_text(line)}")
        refusal = next((item.refusal for item in self.served if item.refusal), None)
        if refusal:
            lines.append(f"a more general trace failed with {words.error_text(refusal)}")
        error = IncompleteError("\n  ".join(lines), line)
        error.__cause__ = refusal
        error.gap, error.uncovered = result.get("gap"), boxes
        return error
