"""Makes one program of a PyTorch model at one point, for the search in `shapeguard.covering`."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import io
import logging
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.export import Dim, ExportedProgram

from shapeguard._errors import Error
from shapeguard._results import Json, Point
from shapeguard.covering import (
    Condition,
    Difference,
    Failure,
    Served,
    Space,
    TraceError,
    Tracer,
    words,
)
from shapeguard.covering.space import names_in, pinned
from shapeguard.torch._export import comparing
from shapeguard.torch._export.eager import Eager
from shapeguard.torch._export.edges import guard_edges, tensor_shapes
from shapeguard.torch._export.merging import merged
from shapeguard.torch._export.needs import needs_of
from shapeguard.torch._export.replay import called_like
from shapeguard.torch._export.state import State
from shapeguard.torch._export.tracing import Style, Trace, user_outputs
from shapeguard.torch._ranges.declared import Declared, symbol_of
from shapeguard.torch._ranges.samples import Samples
from shapeguard.torch._symbolic.lines import raising_line

_MOST_ELEMENTS_COMPARED = 1 << 25  # in all the tensors that one real run makes
_MOST_RUNS_ON_FAKES = 3  # for each program, since each takes a third as long as a trace


@dataclasses.dataclass(eq=False)
class Lowered:
    """A program, and what another tool made of it, if that has a `module()` to run in its place."""

    program: ExportedProgram
    product: Any = None


Lowering = Callable[[ExportedProgram], Lowered]


@dataclasses.dataclass
class _Trial:
    """What it takes to compare one program with the model."""

    trace: Trace
    needs_of_data: bool
    runs_on_fakes: int = 0
    module: Any = None
    state: Any = None


@contextlib.contextmanager
def quietly() -> Iterator[io.StringIO]:
    """PyTorch logs and prints at length about failures that are dealt with here."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with contextlib.redirect_stderr(io.StringIO()) as output:
            yield output
    finally:
        logging.disable(level)


class DeclaredTracer(Tracer[Any]):
    """What `export` and `precompile` share: a declared range, and the model's own failures."""

    def __init__(self, space: Space, declared: Declared, samples: Samples) -> None:
        self.space, self.declared, self.eager = space, declared, Eager(declared, samples)

    def failure_at(self, point: Point) -> Failure | None:
        with quietly():
            error, _ = self.eager.error_at(point)
        return Failure(point, error, raising_line(error), pinned(point)) if error else None

    def declarations(self, fix: Json) -> list[str]:
        facts = [*self.declared.facts, *fix.get("relations", ())]
        return [*fix.get("dims", ()), *([f"assume = {facts!r}"] if facts else [])]


class Exporter(DeclaredTracer):
    """`options` are for `torch.export.export`."""

    def __init__(
        self,
        space: Space,
        declared: Declared,
        samples: Samples,
        options: Json,
        lower: Lowering | None,
    ) -> None:
        super().__init__(space, declared, samples)
        self._options, self._lower = options, lower
        self._is_first = True
        self._namespaces: list[Json] = []  # in which `int`, `float` and `len` keep sizes symbolic
        self._trials: dict[Lowered, _Trial] = {}

    def serve(self, point: Point) -> Served[Lowered] | Failure:
        """Tries each style in turn, until one gives a program that is true at the point."""
        refusal: Exception | None = None
        unmet: list[Condition] = []
        for style in Style:
            trace = Trace(self.declared, self.space, point, style)
            if trace.repeats_the_next_style:
                continue
            with quietly() as output:
                trace = self._run(trace)
                if not trace.error and self._is_first:
                    self._settle_hints(trace)
                    point = trace.point
                found = trace.error or self._finish(
                    trace, raising_line(refusal) if refusal else None
                )
            if isinstance(found, Served):
                found.refusal = refusal
                print(output.getvalue(), end="", file=sys.stderr)
            if isinstance(found, Served | Failure):
                return found
            if isinstance(found, list):
                unmet = found
                continue
            if not refusal and (failure := self._failure(trace, [])):
                return failure
            refusal = found
        raise self._untraceable(point, refusal, unmet) from refusal

    def _run(self, trace: Trace) -> Trace:
        """Traces again if a call such as `int(n * 0.5)` has fixed a size."""
        try:
            trace.run(self.eager.samples, self._options, self._namespaces)
        finally:
            self.eager.state.restore()
        news = [own for own in trace.converting if all(own is not n for n in self._namespaces)]
        if not news:
            return trace
        before, self._namespaces = self._namespaces, self._namespaces + news
        again = self._run(Trace(self.declared, self.space, trace.point, trace.style))
        if again.error:
            self._namespaces = before
        return trace if again.error else again

    def _finish(
        self, trace: Trace, line: Json | None
    ) -> Served[Lowered] | Failure | Exception | list[Condition]:
        """The exception is a lowering's, and the list has what the program needs and its point
        lacks. `line` is where a more general trace gave up."""
        assert trace.program is not None
        point, made = trace.point, Lowered(trace.program)
        self._guard_edges(trace)
        trace.require_minimums(line)
        unmet = self.space.broken(trace.conditions(), point)
        is_empty = any(0 in shape for shape in self.declared.shapes_at(point).values())
        if (unmet or is_empty) and (failure := self._failure(trace, [])):
            return failure
        if unmet:
            return unmet
        needs = needs_of(trace.program, self.space, self.declared)
        if unmet := self.space.broken(needs.conditions, point):
            return self._failure(trace, unmet) or unmet
        trace.finish()
        if self._lower:
            # Lowering may remove the node that shows a size of 1 to be special, so that came first.
            try:
                with trace.lowering():
                    made = self._lower(trace.program)
            except Error:
                raise
            except Exception as error:
                return error
            if made.program is not trace.program:
                trace.program = made.program
                self._guard_edges(trace)
                lowered = needs_of(trace.program, self.space, self.declared)
                needs = lowered._replace(conditions=needs.conditions + lowered.conditions)
            trace.update_guards()
        conditions = trace.conditions()
        if not self.space.implies(conditions, needs.conditions):
            conditions += needs.conditions
        if unmet := self.space.broken(conditions, point):
            return unmet
        self._trials[made] = _Trial(trace, needs.of_data)
        return Served(made, point, self.space.pruned(conditions), needs.notes)

    def _guard_edges(self, trace: Trace) -> None:
        if trace.is_oblivious:
            guard_edges(self.space, trace, lambda at: self.eager.error_at(at)[0] is not None)

    def _failure(self, trace: Trace, unmet: list[Condition]) -> Failure | None:
        """An error is the model's only if it fails on plain shapes too."""
        with quietly():
            error, was_real = self.eager.error_at(trace.point, is_proved=bool(unmet))
        if not error and (was_real or not unmet):
            return None
        path = trace.conditions()
        unmet = unmet or self.space.broken(path, trace.point)
        conditions = [condition for condition in path if condition not in unmet]
        conditions += [(f"not ({text})", line) for text, line in unmet[:1]]
        if self.space.broken(conditions, trace.point):
            conditions = pinned(trace.point)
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
        self._is_first = False
        self.space = self.declared.space(self.space.client, self.space.timeout_ms)
        trace.point = {name: trace.point[name] for name in self.declared.sizes}

    def merged(self, served: Sequence[Served[Lowered]]) -> list[Served[Lowered]]:
        traced = [(self._trials[item.program].trace, item.conditions) for item in served]
        return [] if self._lower else merged(self.space, traced, self._replayed)

    def _replayed(
        self, first: Trace, facts: list[Condition]
    ) -> tuple[Trace, Served[Lowered]] | None:
        """Traces a program's graph as if it were the model, where the facts hold."""
        declared = copy.copy(self.declared)
        declared.function = called_like(self.declared.function, first.program)
        declared.facts = [*declared.facts, *(text for text, _ in facts)]
        trace = Trace(declared, self.space, first.point, first.style)
        with quietly():
            trace.run(self.eager.samples, {}, [])
            found = trace.error or self._finish(trace, None)
        return (trace, found) if isinstance(found, Served) else None

    def output_sizes(self, made: Lowered) -> list[list[str | None]]:
        """The dimensions of each result that is no constant, in the declared symbols."""
        trace, symbolic = self._trials[made].trace, torch.SymInt | torch.SymFloat | torch.SymBool
        return [
            [
                str(n) if isinstance(n, int) else trace.text(n.node.expr)
                for n in getattr(own, "shape", ())
            ]
            for own in user_outputs(made.program)
            if isinstance(own, torch.Tensor | symbolic)
        ]

    def may_narrow(self, fix: Json) -> bool:
        """`Dim.AUTO` and `Dim.DYNAMIC` promise no more than the bounds that they are given."""
        sizes = self.declared.sizes
        for name, bounds in fix["symbols"].items():
            for end, old in (("min", sizes[name].low), ("max", sizes[name].high)):
                if bounds.get(end, old) != old and getattr(sizes[name].hint, end, 0) is not None:
                    return False
        named = sizes.keys() & set().union(*map(names_in, fix["assume"]))
        return all(sizes[name].hint is not None for name in named)

    def compare(self, item: Served[Lowered], point: Point) -> Difference | Failure | None:
        made, trial = item.program, self._trials[item.program]
        if trial.module is None:
            trial.module = (made.product or made.program).module()
            trial.state = State([self.eager.model, [*made.program.constants.values()]])
        with quietly():
            if not self.eager.has_values or _elements(trial.trace, point) > _MOST_ELEMENTS_COMPARED:
                trial.runs_on_fakes += 1
                if trial.runs_on_fakes > _MOST_RUNS_ON_FAKES:
                    return None
                module = made.program.module() if made.product else trial.module
                return comparing.on_fakes(self.eager, module, point)
            found = comparing.on_values(self.eager, trial.module, trial.state, point)
        if isinstance(found, Exception):
            return self.failure_at(point)
        return None if found and found.error and trial.needs_of_data else found


def _elements(trace: Trace, point: Point) -> int:
    """How many a run of the program makes. A size from the data counts as 1."""
    values = trace.values_at(point)
    shapes = tensor_shapes(trace.program)
    sizes = {size: size.xreplace(values) for shape in shapes for size in shape}
    return sum(
        count * math.prod(int(sizes[size]) for size in shape if sizes[size].is_Integer)
        for shape, count in shapes.items()
    )
