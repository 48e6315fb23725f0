"""Traces a model in the gaps until its declared range is proved covered."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import io
import itertools
import logging
import sys
from collections.abc import Iterator

import torch
from torch.export import Dim

from shapeguard._client import Client
from shapeguard._results import Json, Point
from shapeguard.covering import words
from shapeguard.covering.errors import IncompleteError, TraceError
from shapeguard.torch._export.eager import run_eagerly
from shapeguard.torch._export.edges import guard_edges
from shapeguard.torch._export.gaps import Gaps, incomplete, needed
from shapeguard.torch._export.served import Served, as_contract, broken, check_graph, pruned
from shapeguard.torch._export.tracing import Condition, Lowering, Style, Trace
from shapeguard.torch._ranges.declared import Declared, symbol_of
from shapeguard.torch._ranges.samples import Samples
from shapeguard.torch._symbolic.lines import raising_line

_MOST_FAILURES = 12  # to map, in search of the widest range that works
_TRACES_A_PROGRAM = 2  # since later programs may make earlier ones needless


@dataclasses.dataclass
class Failure:
    """The model fails at `point`, and is taken to wherever `conditions` hold."""

    point: Point
    error: Exception | None  # None if only the graph check shows it
    line: Json | None
    conditions: list[Condition]


@contextlib.contextmanager
def _quietly() -> Iterator[io.StringIO]:
    """PyTorch logs and prints at length about failures that are dealt with here."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with contextlib.redirect_stderr(io.StringIO()) as output:
            yield output
    finally:
        logging.disable(level)


@dataclasses.dataclass
class Search:
    """After `run`, `served` covers the range unless there are `failures`."""

    client: Client
    model: torch.nn.Module
    declared: Declared
    samples: Samples
    options: Json  # for `torch.export.export`
    lower: Lowering | None
    max_programs: int
    timeout_ms: int
    progress: words.Progress
    served: list[Served] = dataclasses.field(default_factory=list)
    failures: list[Failure] = dataclasses.field(default_factory=list)

    def run(self) -> None:
        with Gaps(self.client, self.declared, self.timeout_ms) as gaps:
            example = self.declared.example
            point = gaps.generalised(example, [name for name in example if example[name] < 2])
            found = self._serve(point, is_first=True)
            if isinstance(found, Failure) and point != example:
                found = self._serve(example)
            try:
                self._fill(gaps, found)
            except (IncompleteError, TraceError):
                if not self.failures:
                    raise

    def _fill(self, gaps: Gaps, found: Served | Failure) -> None:
        scope = self.declared.scope()
        for traces in itertools.count(1):
            gaps.add(as_contract(scope, found.conditions))
            if isinstance(found, Served):
                self.served.append(found)
            else:
                self.failures.append(found)
                if not self.served or len(self.failures) == _MOST_FAILURES:
                    return
            self.progress.show(f"shapeguard: {self._count()}, looking for a gap")
            smallest = gaps.smallest()
            if smallest is None or len(self.served) >= self.max_programs:
                self.drop_needless(scope)
            if smallest is None:
                return
            if (
                len(self.served) >= self.max_programs
                or traces - len(self.failures) >= _TRACES_A_PROGRAM * self.max_programs
            ):
                raise self._too_many(scope)
            found = self._serve(gaps.generalised(smallest))
            if isinstance(found, Failure) and not self.failures:
                self._shrink(found, scope)

    def _count(self) -> str:
        return words.counted(len(self.served), "program")

    def drop_needless(self, scope: Json) -> None:
        contracts = [as_contract(scope, item.conditions) for item in self.served]
        kept = needed(self.client, contracts, scope, self.timeout_ms)
        self.served = [self.served[index] for index in kept]

    def _shrink(self, failure: Failure, scope: Json) -> None:
        """Moves it to the smallest point on its path, if the model fails there too."""
        path = scope | {"assume": [*scope["assume"], *(text for text, _ in failure.conditions)]}
        gap = self.client.coverage([], path, brief=True, timeout_ms=self.timeout_ms).get("gap")
        if gap is None:
            return
        smallest = self.declared.point_of(gap)
        with _quietly():
            error = run_eagerly(self.model, self.samples, smallest).error
        if error:
            failure.point, failure.error, failure.line = smallest, error, raising_line(error)

    def _too_many(self, scope: Json) -> IncompleteError:
        """The line to blame is the one with the most different guards."""
        guards = {
            (text, line["file"], line["line"])
            for item in self.served
            for text, line in item.conditions
            if line
        }
        counts = collections.Counter(guard[1:] for guard in sorted(guards)).most_common(1)
        line = {"file": counts[0][0][0], "line": counts[0][0][1]} if counts else None
        contracts = [as_contract(scope, item.conditions) for item in self.served]
        return incomplete(self.client, contracts, scope, self.max_programs, line)

    def _serve(self, point: Point, *, is_first: bool = False) -> Served | Failure:
        """Tries each style in turn, until one gives a program that is true at the point."""
        self.progress.show(f"shapeguard: {self._count()}, tracing at {words.point_text(point)}")
        refusal: Exception | None = None
        unmet: list[Condition] = []
        for style in Style:
            trace = Trace(self.declared, point, style)
            if trace.repeats_the_next_style:
                continue
            with _quietly() as output:
                trace.run(self.samples, self.options, self.lower)
            if trace.error:
                if not refusal and (failure := self._failure(trace, [])):
                    return failure
                refusal = trace.error
                continue
            if is_first:
                self._settle_hints(trace)
                trace.point = point = {name: point[name] for name in self.declared.sizes}
            conditions = self._conditions(trace, raising_line(refusal) if refusal else None)
            unmet = broken(self.client, conditions, point)
            is_empty = any(0 in shape for shape in self.declared.shapes_at(point).values())
            if (unmet or is_empty) and (failure := self._failure(trace, [])):
                return failure
            if unmet:
                continue
            scope = self.declared.scope()
            needs, doubts = check_graph(self.client, trace, scope, conditions, self.timeout_ms)
            if unmet := broken(self.client, needs, point):
                if failure := self._failure(trace, unmet):
                    return failure
                continue
            print(output.getvalue(), end="", file=sys.stderr)
            conditions = pruned(self.client, scope, conditions + needs) if needs else conditions
            return Served(trace.finish(), point, conditions, doubts)
        raise self._untraceable(point, refusal, unmet) from refusal

    def _conditions(self, trace: Trace, line: Json | None) -> list[Condition]:
        """`line` is where a more general trace gave up."""
        scope = self.declared.scope()
        if trace.is_oblivious:
            with _quietly():
                guard_edges(self.client, trace, scope, self._fails)
        trace.require_minimums(line)
        return pruned(self.client, scope, trace.conditions())

    def _fails(self, point: Point) -> bool:
        return run_eagerly(self.model, self.samples, point).error is not None

    def _failure(self, trace: Trace, unmet: list[Condition]) -> Failure | None:
        """An error is the model's only if it fails on plain shapes too."""
        with _quietly():
            error, was_real = run_eagerly(self.model, self.samples, trace.point)
        if not error and (was_real or not unmet):
            return None
        path = trace.conditions()
        unmet = unmet or broken(self.client, path, trace.point)
        conditions = [condition for condition in path if condition not in unmet]
        conditions += [(f"not ({text})", line) for text, line in unmet[:1]]
        if broken(self.client, conditions, trace.point):
            conditions = [(f"{name} == {value}", None) for name, value in trace.point.items()]
        return Failure(
            trace.point, error, raising_line(error) if error else unmet[0][1], conditions
        )

    def _untraceable(
        self, point: Point, refusal: Exception | None, unmet: list[Condition]
    ) -> TraceError:
        where = f"at {words.point_text(point)}, although the model is not seen to fail there"
        if unmet or refusal is None:
            line, cause = unmet[0][1], words.printable(f"its graph needs {unmet[0][0]}")
        else:
            line, cause = raising_line(refusal), words.error_text(refusal)
        lines = [f"PyTorch gives no program {where}", cause]
        error = TraceError("\n  ".join(lines + ([words.line_text(line)] if line else [])), line)
        error.sizes = point
        return error

    def _settle_hints(self, trace: Trace) -> None:
        """`Dim.AUTO` and `Dim.DYNAMIC` leave it to the first trace to tie sizes, and `Dim.AUTO` to
        fix them as well."""
        for name, size in list(self.declared.sizes.items()):
            symbol = symbol_of(name)
            if size.hint is None or trace.style is Style.STATIC:
                continue
            traced = next(own for dim, own in trace.input_sizes() if dim == symbol)
            value = trace.in_declared_symbols(traced)
            if value is None or symbol in value.free_symbols:
                continue
            is_free = size.hint.type == Dim.AUTO.type and size.hint.min is size.hint.max is None
            if value.free_symbols or is_free:
                self.declared.replace(name, value)
                trace.dims = {own: dim.xreplace({symbol: value}) for own, dim in trace.dims.items()}
