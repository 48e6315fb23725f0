"""One run of `torch.export` at one point, and the conditions under which its result is true."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import math
import threading
from collections.abc import Iterator
from typing import Any

import sympy
import torch
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind

from shapeguard._ranges import Range
from shapeguard._results import Json, Point
from shapeguard.covering import Condition, Space
from shapeguard.covering.space import names_in
from shapeguard.patching import Hook, Method, Patch, holding
from shapeguard.torch import _internals
from shapeguard.torch._export import symbolic_sizes
from shapeguard.torch._export.oblivious import oblivious, stay_oblivious, take_general_paths
from shapeguard.torch._internals import (
    PYTORCH,
    SHAPE_ENV,
    FakeTensorMode,
    ValueRanges,
    int_oo,
    pytree,
)
from shapeguard.torch._ranges.declared import Call, Declared, text_of, value_at
from shapeguard.torch._ranges.samples import Samples
from shapeguard.torch._symbolic.lines import running_frame, running_line
from shapeguard.torch._symbolic.mirror import (
    ShapeEnv,
    add_guard,
    as_range,
    declared_ranges,
    hints_of,
)
from shapeguard.torch._symbolic.printer import Expr, printed, renamed

_lock = threading.RLock()  # PyTorch's settings and the stand-ins for built-in functions are global


class _Thread(threading.local):
    trace: Trace | None = None


_thread = _Thread()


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


def _create_symbol(stock: Method) -> Method:
    def hook(self: ShapeEnv, val: Any, source: Any, *args: Any, **options: Any) -> Any:
        def create(**more: Any) -> Any:
            return stock(self, val, source, *args, **options | more)

        return _thread.trace.symbol_for(self, val, source, create) if _thread.trace else create()

    return hook


def _log_guard(stock: Method) -> Method:
    def hook(self: ShapeEnv, prefix: str, g: Expr, *args: Any, **options: Any) -> Any:
        if _thread.trace and "suppressed" not in prefix:
            _thread.trace.note(g)
        return stock(self, prefix, g, *args, **options)

    return hook


_SEEDING = Hook(
    "declared ranges",
    [
        Patch(f"{SHAPE_ENV}.create_symbol", _create_symbol, "self val source"),
        Patch(f"{SHAPE_ENV}._log_guard", _log_guard, "self prefix g"),
    ],
)
_FUNCTIONS = {"min": torch.sym_min, "max": torch.sym_max, "int": torch.sym_int, "math": math}


def user_inputs(program: ExportedProgram) -> list[Any]:
    """What stands for each leaf of the arguments."""
    nodes, specs = program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs
    return [
        node.meta.get("val")
        for node, spec in zip(nodes, specs, strict=True)
        if spec.kind == InputKind.USER_INPUT
    ]


def user_outputs(program: ExportedProgram) -> list[Any]:
    """What stands for each leaf of the result."""
    results, specs = program.graph.output_node().args[0], program.graph_signature.output_specs
    return [
        result.meta.get("val") if isinstance(result, torch.fx.Node) else result
        for result, spec in zip(results, specs, strict=True)
        if spec.kind == OutputKind.USER_OUTPUT
    ]


class Trace:
    """After `run`, it has a `program` or an `error`. Its `conditions` are those of the path that
    the model took, as far as it got."""

    def __init__(self, declared: Declared, space: Space, point: Point, style: Style) -> None:
        self.point = point
        self.style = style
        self.program: ExportedProgram | None = None
        self.error: Exception | None = None
        self.shape_env: ShapeEnv = None
        self.dims: dict[Expr, Expr] = {}  # the declared dimension that each of its symbols is
        self.converting: list[Json] = []  # the modules whose `int(...)` or such has fixed a size
        self._declared, self._client = declared, space.client
        self._sources: dict[str, _Seed] = {}
        self._facts: list[str] = []  # that the ShapeEnv has yet to learn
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

    def run(self, samples: Samples, options: Json, namespaces: list[Json]) -> None:
        """`namespaces` are the modules whose conversions are to keep sizes symbolic."""
        specs: dict[int, Any] = {}
        for position, axis in self._seeds:
            if isinstance(self._declared.leaves[position], torch.Tensor):
                specs.setdefault(position, {})[axis] = Dim.AUTO
            else:
                specs[position] = Dim.AUTO
        call = samples.fake(self.point, FakeTensorMode(allow_non_fake_inputs=True))
        shapes = self._declared.dynamic_shapes(call, specs) if specs else None
        kept, self._sources = samples.kept(self.point), self._sources_of(call)
        with (
            self.lowering(),
            oblivious(self.is_oblivious),
            holding(symbolic_sizes.conversions(namespaces)),
        ):
            try:
                self.program = torch.export.export(
                    self._declared.function, *call, dynamic_shapes=shapes, **options
                )
                self.program.example_inputs = kept
            except Exception as error:
                self.error = error
                return
            finally:
                self._sources = {}
        for dim, size in self.input_sizes():
            if isinstance(size, torch.SymInt):
                self.shape_env = size.node.shape_env
                if _internals.as_created(size).is_Symbol:
                    self.dims.setdefault(_internals.as_created(size), dim)

    @contextlib.contextmanager
    def lowering(self) -> Iterator[None]:
        """In it, guards get their lines, and PyTorch's operators keep sizes symbolic."""
        with _lock, holding(_SEEDING), PYTORCH.hooked([symbolic_sizes.OPERATORS]):
            outer, _thread.trace = _thread.trace, self
            try:
                yield
            finally:
                _thread.trace = outer

    def _sources_of(self, call: Call) -> dict[str, _Seed]:
        """The seeds under the names that either kind of export gives their dimensions."""
        prefixes = _internals.make_sourced_prefixes(self._declared.function, *call)
        paths = pytree.tree_leaves_with_path(call)
        sources = {}
        for (position, axis), seed in self._seeds.items():
            path, leaf = paths[position]
            step = f".size()[{axis}]" if isinstance(leaf, torch.Tensor) else ""
            sources[_internals.key_path_to_source(path, prefixes).name + step] = seed
            sources[f"L['flat_args'][{position}]{step}"] = seed
        return sources

    def symbol_for(self, env: ShapeEnv, size: Any, source: Any, create: Method) -> Any:
        """Starts each symbol with its declared range and ties. `Dim`s would do that too, but then
        PyTorch refuses every guard that narrows them."""
        seed = self._sources.get(source.name)
        if seed is None or type(size) is not int or size != seed.size:
            return create()
        if env is not self.shape_env:  # Dynamo may start afresh
            self.shape_env, self.dims, self._facts = env, {}, [*self._declared.facts]
            if self.is_oblivious:
                take_general_paths(env)
        if twin := next((own for own, dim in self.dims.items() if dim == seed.dim), None):
            if source not in env.var_to_sources[twin]:
                env.var_to_sources[twin].append(source)
            env.source_to_var[source.name] = twin
            return twin
        low, high = seed.range
        # SymPy would decide `n == 0` for a positive symbol, and leave no guard.
        symbol = create(positive=None) if low == 0 else create()
        if getattr(symbol, "is_Symbol", False):
            env.var_to_range[symbol] &= ValueRanges(low, int_oo if high is None else high)
            declared_ranges.setdefault(env, {})[symbol] = seed.range
            self.dims[symbol] = seed.dim
            self._state_facts(env)
        return symbol

    def _state_facts(self, env: ShapeEnv) -> None:
        """Makes a guard of each declared fact whose sizes all exist by now."""
        seeded = {symbol.name for seed in self._seeds.values() for symbol in seed.dim.free_symbols}
        sizes: Json = {name: size for name, size in self.point.items() if name not in seeded}
        for symbol, dim in self.dims.items() if self._facts else ():
            if dim.is_Symbol:
                sizes[dim.name] = env.create_symintnode(symbol, hint=self.point[dim.name])
        for fact in [own for own in self._facts if names_in(own) & seeded <= sizes.keys()]:
            self._facts.remove(fact)
            # The daemon writes it in Python's syntax, with nothing but arithmetic.
            code = self._client.simplify(fact, symbols={name: {} for name in self.point})
            if not names_in(code) & {"or", "not", "if"}:  # of which one way would become a guard
                with contextlib.suppress(AttributeError, TypeError):  # SymInt lacks an operator
                    bool(eval(code, dict(_FUNCTIONS), sizes))

    def note(self, guard: Expr) -> None:
        """Of a guard that is being made."""
        self._lines.setdefault(guard, running_line())
        frame = running_frame() if isinstance(guard, sympy.Eq) and guard.rhs.is_Number else None
        if frame and symbolic_sizes.converts(frame):
            self.converting.append(frame.f_globals)

    def input_sizes(self) -> Iterator[tuple[Expr, Any]]:
        """Each declared dimension, with what the program has in its place."""
        if self.program is None:
            for item, axis, dim in self._declared.dims():
                if (item.position, axis) not in self._seeds:
                    yield dim, self._shapes[item.name][axis]
            return
        values = user_inputs(self.program)
        for item, axis, dim in self._declared.dims():
            value = values[item.position]
            yield dim, value.shape[axis] if isinstance(value, torch.Tensor) else value

    def require(self, condition: Expr, line: Json | None) -> None:
        """Adds a guard that PyTorch left out, so that the program refuses by itself."""
        self._lines.setdefault(condition, line)
        add_guard(self.shape_env, condition)
        self.update_guards()

    def update_guards(self) -> None:
        """Has the program check all that its ShapeEnv has by now."""
        assert self.program is not None
        code = _internals.convert_guards_to_code(self.program.graph_module)
        _internals.set_guards_code(self.program, code)

    def require_minimums(self, line: Json | None) -> None:
        """A program checks no minimum below 3, although its trace has relied on it."""
        for size in {size.node.expr for _, size in self.input_sizes() if not isinstance(size, int)}:
            if size.is_Symbol:
                low = max(
                    as_range(self.shape_env.var_to_range[size])[0] or 0, size.is_positive or 0
                )
                if 0 < low < 3:
                    self.require(sympy.Ge(size, int(low), evaluate=False), line)

    def finish(self) -> None:
        """Makes the program ready to be lowered."""
        if self.is_oblivious and self.shape_env:
            stay_oblivious(self.shape_env)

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
