"""One run of `torch.export` at one point, and the conditions under which its result is true."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import sympy
import torch
from torch._export import non_strict_utils
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import Dim, ExportedProgram
from torch.export.exported_program import _convert_guards_to_code
from torch.export.graph_signature import InputKind
from torch.fx.experimental import symbolic_shapes
from torch.utils import _pytree as pytree
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges

from shapeguard._ranges import Range
from shapeguard._results import Json, Point
from shapeguard.torch._export.oblivious import oblivious, stay_oblivious
from shapeguard.torch._ranges.declared import Call, Declared, text_of, value_at
from shapeguard.torch._ranges.samples import Samples
from shapeguard.torch._symbolic.lines import running_line
from shapeguard.torch._symbolic.mirror import ShapeEnv, as_range, hints_of
from shapeguard.torch._symbolic.printer import Expr, printed, renamed

Condition = tuple[str, Json | None]  # in the declared symbols, with the line behind it
Lowering = Callable[[ExportedProgram], ExportedProgram]

_lock = threading.RLock()


class Style(enum.Enum):
    """Ways to trace, from the one that serves most to the one that fails least."""

    UP_TO_ONE = enum.auto()  # oblivious, and a size of 1 stands for 0 as well
    OBLIVIOUS = enum.auto()  # assumes nothing of a size of 2 or more
    PLAIN = enum.auto()  # assumes that such a size stays 2 or more
    STATIC = enum.auto()


@dataclasses.dataclass
class _Seed:
    """What is declared of a dimension that is left dynamic."""

    dim: Expr
    size: int
    range: Range


class _LoggedGuards(list[Any]):
    """Takes the place of a ShapeEnv's guards. PyTorch notes only its own line for each."""

    def __init__(self, guards: list[Any], lines: dict[Expr, Json | None]) -> None:
        super().__init__(guards)
        self._lines = lines

    def append(self, guard: Any) -> None:
        self._lines.setdefault(guard.expr, running_line())
        super().append(guard)


class Trace:
    """After `run`, it has a `program` or an `error`. Its `conditions` are those of the path that
    the model took, as far as it got."""

    def __init__(self, declared: Declared, point: Point, style: Style) -> None:
        self.point = point
        self.style = style
        self.program: ExportedProgram | None = None
        self.error: Exception | None = None
        self.shape_env: ShapeEnv = None
        self.dims: dict[Expr, Expr] = {}  # the declared dimension that each of its symbols is
        self._declared = declared
        self._shapes = declared.shapes_at(point)
        self._lines: dict[Expr, Json | None] = {}
        self._seeds: dict[tuple[int, int], _Seed] = {}  # by leaf and axis
        for item, axis, dim in declared.dims():
            size, (low, high) = self._shapes[item.name][axis], declared.range_of(dim)
            if not dim.free_symbols or low == high or style is Style.STATIC:
                continue
            if size >= 2:
                low = max(low, 2) if style is Style.PLAIN else low
                if low != high:
                    self._seeds[item.position, axis] = _Seed(dim, size, (low, high))
            elif (size, low) == (1, 0) and style is Style.UP_TO_ONE:
                self._seeds[item.position, axis] = _Seed(dim, size, (0, 1))

    @property
    def is_oblivious(self) -> bool:
        return self.style in (Style.UP_TO_ONE, Style.OBLIVIOUS)

    @property
    def repeats_the_next_style(self) -> bool:
        if self.style is Style.UP_TO_ONE:
            return all(seed.size != 1 for seed in self._seeds.values())
        return self.style is not Style.STATIC and not self._seeds

    def run(self, samples: Samples, options: Json, lower: Lowering | None) -> None:
        specs: dict[int, Any] = {}
        for position, axis in self._seeds:
            if isinstance(self._declared.leaves[position], torch.Tensor):
                specs.setdefault(position, {})[axis] = Dim.AUTO
            else:
                specs[position] = Dim.AUTO
        shapes = self._declared.dynamic_shapes(specs) if specs else None
        call, kept = samples.fake(self.point, FakeTensorMode()), samples.kept(self.point)
        with _lock, self._seeding(call), oblivious(self.is_oblivious):
            try:
                program = torch.export.export(
                    self._declared.function, *call, dynamic_shapes=shapes, **options
                )
                program.example_inputs = kept
                self.program = lower(program) if lower else program
            except Exception as error:
                self.error = error
                return
        for dim, size in self.input_sizes():
            if isinstance(size, torch.SymInt):
                self.shape_env = size.node.shape_env
                if size.node._expr.is_Symbol:
                    self.dims.setdefault(size.node._expr, dim)

    def _sources(self, call: Call) -> dict[str, _Seed]:
        """The seeds under the names that either kind of export gives their dimensions."""
        prefixes = non_strict_utils.make_sourced_prefixes(self._declared.function, *call)
        paths = pytree.tree_leaves_with_path(call)
        sources = {}
        for (position, axis), seed in self._seeds.items():
            path, leaf = paths[position]
            step = f".size()[{axis}]" if isinstance(leaf, torch.Tensor) else ""
            sources[non_strict_utils.key_path_to_source(path, prefixes).name + step] = seed
            sources[f"L['flat_args'][{position}]{step}"] = seed
        return sources

    @contextlib.contextmanager
    def _seeding(self, call: Call) -> Iterator[None]:
        """Starts each symbol with its declared range and ties. `Dim`s would do that too, but then
        PyTorch refuses every guard that narrows them."""
        stock = symbolic_shapes.ShapeEnv.create_symbol
        sources, thread = self._sources(call), threading.get_ident()

        @functools.wraps(stock)
        def create_symbol(env: ShapeEnv, val: Any, source: Any, *args: Any, **options: Any) -> Any:
            seed = sources.get(source.name) if threading.get_ident() == thread else None
            if seed is None or type(val) is not int or val != seed.size:
                return stock(env, val, source, *args, **options)
            if env is not self.shape_env:  # Dynamo may start afresh
                self.shape_env, self.dims = env, {}
                env.guards = _LoggedGuards(env.guards, self._lines)
            if twin := next((own for own, dim in self.dims.items() if dim == seed.dim), None):
                if source not in env.var_to_sources[twin]:
                    env.var_to_sources[twin].append(source)
                env.source_to_var[source.name] = twin
                return twin
            low, high = seed.range
            if low == 0:  # SymPy would decide `n == 0` for a positive symbol, and leave no guard
                options["positive"] = None
            symbol = stock(env, val, source, *args, **options)
            if getattr(symbol, "is_Symbol", False):
                env.var_to_range[symbol] &= ValueRanges(low, int_oo if high is None else high)
                self.dims[symbol] = seed.dim
            return symbol

        symbolic_shapes.ShapeEnv.create_symbol = create_symbol
        try:
            yield
        finally:
            symbolic_shapes.ShapeEnv.create_symbol = stock
            if self.shape_env:
                self.shape_env.guards = list(self.shape_env.guards)

    def input_sizes(self) -> Iterator[tuple[Expr, Any]]:
        """Each declared dimension, with what the program has in its place."""
        if self.program is None:
            for item, axis, dim in self._declared.dims():
                if (item.position, axis) not in self._seeds:
                    yield dim, self._shapes[item.name][axis]
            return
        nodes = self.program.graph.find_nodes(op="placeholder")
        specs = self.program.graph_signature.input_specs
        values = [
            node.meta.get("val")
            for node, spec in zip(nodes, specs, strict=True)
            if spec.kind == InputKind.USER_INPUT
        ]
        for item, axis, dim in self._declared.dims():
            value = values[item.position]
            yield dim, value.shape[axis] if isinstance(value, torch.Tensor) else value

    def require(self, condition: Expr, line: Json | None) -> None:
        """Adds a guard that PyTorch left out, so that the program refuses by itself."""
        assert self.program is not None
        self._lines.setdefault(condition, line)
        place = symbolic_shapes.SLoc("shapeguard", None)
        self.shape_env.guards.append(symbolic_shapes.ShapeGuard(condition, place, False))
        self.program._guards_code = _convert_guards_to_code(self.program.graph_module)

    def require_minimums(self, line: Json | None) -> None:
        """A program checks no minimum below 3, although its trace has relied on it."""
        for size in {size.node.expr for _, size in self.input_sizes() if not isinstance(size, int)}:
            if size.is_Symbol:
                low = max(
                    as_range(self.shape_env.var_to_range[size])[0] or 0, size.is_positive or 0
                )
                if 0 < low < 3:
                    self.require(sympy.Ge(size, int(low), evaluate=False), line)

    def finish(self) -> ExportedProgram:
        """The program, ready to be lowered."""
        assert self.program is not None
        if self.is_oblivious and self.shape_env:
            stay_oblivious(self.shape_env)
        return self.program

    def text(self, expr: Expr) -> str | None:
        """An expression of the program's, in the declared symbols."""
        return renamed(expr, {symbol.name: text_of(dim) for symbol, dim in self.dims.items()})

    def values_at(self, point: Point) -> dict[Expr, Expr]:
        """Of the program's symbols."""
        return {symbol: value_at(dim, point) for symbol, dim in self.dims.items()}

    def _translated(self, condition: Expr) -> list[str]:
        """One that cannot be said in the declared symbols holds at least at the traced sizes."""
        if text := self.text(condition):
            return [text]
        known = sorted(condition.free_symbols & self.dims.keys(), key=str)
        return [f"{text_of(self.dims[own])} == {hints_of(self.shape_env)[own]}" for own in known]

    def conditions(self) -> list[Condition]:
        found: list[Condition] = []
        env = self.shape_env
        exprs = [guard.expr for guard in env.guards] if env else []
        for asserts in env.deferred_runtime_asserts.values() if env else ():
            exprs += [item.expr for item in asserts if item.expr.free_symbols <= self.dims.keys()]
        for expr in exprs:
            found += [(text, self._lines.get(expr)) for text in self._translated(expr)]
        for symbol, dim in self.dims.items():
            low, high = as_range(env.var_to_range[symbol])
            low = max(low or 0, 1 if symbol.is_positive else 0)
            found += [(f"{text_of(dim)} >= {low}", None)]
            found += [] if high is None else [(f"{text_of(dim)} <= {high}", None)]
        for dim, size in self.input_sizes():
            if (value := self.in_declared_symbols(size)) is None:
                found += [(f"{name} == {self.point[name]}", None) for name in self.point]
            elif value != dim:
                found.append((f"{text_of(dim)} == {text_of(value)}", None))
        return found

    def in_declared_symbols(self, size: int | torch.SymInt) -> Expr | None:
        expr = sympy.Integer(size) if isinstance(size, int) else size.node.expr
        if not expr.free_symbols <= self.dims.keys():
            return None
        expr = expr.xreplace(self.dims)
        return expr if printed(expr) else None
