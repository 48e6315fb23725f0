"""The range of input shapes that an example and its `dynamic_shapes` declare."""

from __future__ import annotations

import array
import dataclasses
import itertools
import keyword
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.export import AdditionalInputs, Dim, ShapesCollection

from shapeguard._client import Client
from shapeguard._errors import InvalidRequestError, UnknownSymbolError
from shapeguard._ranges import Range, read_range
from shapeguard._results import Json, Point
from shapeguard.covering import Condition, Shapes, Space
from shapeguard.covering.space import substituted
from shapeguard.covering.words import point_text
from shapeguard.torch._internals import (
    DimHint,
    IntWrapper,
    StaticDim,
    check_dynamic_shapes,
    combine_args,
    pytree,
    tree_map_with_path,
)
from shapeguard.torch._ranges.inputs import named_arguments, named_leaves
from shapeguard.torch._symbolic.printer import Expr, printed

Call = tuple[tuple[Any, ...], dict[str, Any]]


def text_of(expr: Expr) -> str:
    """A size or a condition in the declared symbols."""
    found = printed(expr)
    if found is None:
        raise InvalidRequestError(f"shapeguard cannot read the size {expr}")
    return found.text


def symbol_of(name: str) -> Expr:
    return sympy.Symbol(name, integer=True)


@dataclasses.dataclass
class Size:
    """One symbol. `hint` is the `Dim.AUTO` or `Dim.DYNAMIC` that it stands for, if it has no name
    of the user's."""

    low: int
    high: int | None
    example: int
    hint: Any = None

    def allows(self, value: int) -> bool:
        return self.low <= value and (self.high is None or value <= self.high)


@dataclasses.dataclass
class Input:
    """A tensor among the arguments, or a dynamic integer, which has one dimension."""

    name: str
    position: int  # among the leaves
    dims: list[Expr]


def shape_of(leaf: Any) -> list[int]:
    return list(leaf.shape) if isinstance(leaf, torch.Tensor) else [leaf]


class Declared:
    """The symbols, and the shape of each input in terms of them."""

    def __init__(self, function: Callable[..., Any], call: Call, dynamic_shapes: Any) -> None:
        self.function = function
        self.leaves, self.spec = pytree.tree_flatten(call)
        self.sizes: dict[str, Size] = {}
        self.inputs: list[Input] = []
        self.facts: list[str] = []  # about the symbols
        self._symbols: dict[str, str] = {}  # by the name of the Dim
        self._formulas: dict[str, int | str] = {}
        names = [name for name, _ in named_leaves(named_arguments(function, *call))]
        specs = self._specs(call, dynamic_shapes)
        self._taken = set(names)
        for position, (name, leaf) in enumerate(zip(names, self.leaves, strict=True)):
            spec = specs.get(position)
            if isinstance(leaf, torch.Tensor):
                given = spec if isinstance(spec, Mapping) else dict(enumerate(spec or ()))
            elif isinstance(spec, DimHint) and spec.type != Dim.STATIC.type:
                given = {0: spec}
            else:
                continue
            if any(name == other.name for other in self.inputs):
                name = f"{name}_{position}"
            dims = [
                self._read(given.get(axis), size, name, axis)
                for axis, size in enumerate(shape_of(leaf))
            ]
            self.inputs.append(Input(name, position, dims))

    @classmethod
    def of_space(
        cls,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        space: Space,
        conditions: Sequence[Condition],
    ) -> Declared:
        """The part of a space where the conditions hold. `args` has an example of each of its
        inputs. A dimension that is no polynomial gets a symbol, which `in_space` takes out."""
        self = cls(function, (args, {}), None)
        shapes = space.scope["inputs"]
        positions = {name: at for at, name in enumerate(shapes)}
        like = [
            (f"{dim} == {size}", None)
            for name, dims in shapes.items()
            for dim, size in zip(dims, shape_of(self.leaves[positions[name]]), strict=True)
        ]
        point = space.least([*conditions, *like]) or space.least(conditions) or {}
        self.sizes = {
            name: Size(own["min"], own.get("max"), point[name])
            for name, own in space.symbols.items()
        }
        self.facts = [*space.scope["assume"], *(text for text, _ in conditions)]
        self._taken |= {*self.sizes, *shapes}

        def read(dim: int | str, size: int) -> Expr:
            expr = sympy.sympify(dim, {name: symbol_of(name) for name in space.symbols})
            if expr.is_polynomial() and printed(expr):
                return expr
            name = self._declare("size", Size(0, None, size))
            self._formulas[name] = dim
            self.facts.append(f"{name} == {dim}")
            return symbol_of(name)

        example = space.shapes_at(point)
        self.inputs = [
            Input(name, positions[name], [*map(read, dims, example[name])])
            for name, dims in shapes.items()
        ]
        return self

    def in_space(self, text: str) -> str:
        return substituted(text, self._formulas)

    def _by_parameter(self, call: Call) -> tuple[Json, list[int]]:
        """The arguments as `dynamic_shapes` mirrors them, and the position of each leaf in that.

        Leaves are counted rather than told by identity: a cache object copies what it is built of.
        """
        counted = itertools.count()

        def places(argument: Any) -> array.array[int]:  # which is a leaf itself
            return array.array("q", (next(counted) for _ in pytree.tree_leaves(argument)))

        args = tuple(map(places, call[0]))
        kwargs = {name: places(value) for name, value in call[1].items()}
        groups = pytree.tree_leaves(combine_args(self.function, args, kwargs))
        return dict(combine_args(self.function, *call)), [at for group in groups for at in group]

    def _specs(self, call: Call, dynamic_shapes: Any) -> dict[int, Any]:
        if isinstance(dynamic_shapes, ShapesCollection | AdditionalInputs):
            dynamic_shapes = dynamic_shapes.dynamic_shapes(self.function, *call)
        if not dynamic_shapes:
            return {}
        leaves = [IntWrapper(leaf) if type(leaf) is int else leaf for leaf in self.leaves]
        combined, positions = self._by_parameter(pytree.tree_unflatten(leaves, self.spec))
        if isinstance(dynamic_shapes, dict):  # it may list the items of `**options` by themselves
            for name in combined.keys() - dynamic_shapes.keys() - call[1].keys():
                if isinstance(combined[name], dict) and combined[name].keys() <= call[1].keys():
                    combined |= combined.pop(name)
        check_dynamic_shapes(combined, dynamic_shapes)
        tree: Any = combined
        if not isinstance(dynamic_shapes, dict):
            tree = type(dynamic_shapes)(combined.values())
        specs: list[Any] = []
        tree_map_with_path(
            lambda _, __, spec: specs.append(spec), tree, dynamic_shapes, tree_name="inputs"
        )
        return dict(zip(positions, specs, strict=True))

    def dynamic_shapes(self, call: Call, specs: Mapping[int, Any]) -> Any:
        """What tells `torch.export` these specs, which are given by the leaves' positions."""
        combined, positions = self._by_parameter(call)
        remaining = iter(positions)
        return tree_map_with_path(lambda *_: specs.get(next(remaining)), combined)

    def assume(self, client: Client, facts: str | Sequence[str]) -> None:
        """Adds facts about the Dims, by their names. The example has to keep them."""
        renames = {dim: own for dim, own in self._symbols.items() if dim != own}
        for fact in [facts] if isinstance(facts, str) else facts:
            if not isinstance(fact, str):
                raise TypeError(f'`assume` takes strings, such as "t == s + p", and not {fact!r}')
            text = re.sub(r"(?<![\w.])\w+", lambda word: renames.get(word[0], word[0]), fact)
            try:
                is_broken = self.space(client).broken([(text, None)], self.example)
            except UnknownSymbolError as error:
                names = ", ".join(self.sizes) or "none"
                raise UnknownSymbolError(
                    f"in `assume`, {fact}: {error}; the Dims are {names}"
                ) from None
            if is_broken:
                example = point_text(self.example)
                raise InvalidRequestError(f"the example has {example}, which breaks {fact}")
            self.facts.append(text)

    def _declare(self, wanted: str, size: Size) -> str:
        name = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        while name in self._taken or not _is_free(name):
            name += "_"
        self._taken.add(name)
        self.sizes[name] = size
        return name

    def _read(self, dim: Any, size: int, name: str, axis: int) -> Expr:
        place = f"{name}.shape[{axis}] is {size} in the example"
        if isinstance(dim, DimHint):
            is_auto = dim.type == Dim.AUTO.type
            is_bounded = dim.min is not None or dim.max is not None
            if dim.type == Dim.STATIC.type or (is_auto and size < 2 and not is_bounded):
                return sympy.Integer(size)
            low, high = read_range(name, (min(size, 1) if dim.min is None else dim.min, dim.max))
            if not Size(low, high, size).allows(size):
                raise InvalidRequestError(f"{place}, which is outside its range")
            return symbol_of(self._declare(f"{name}_{axis}", Size(low, high, size, dim)))
        if dim is None or isinstance(dim, int | StaticDim):
            if dim is not None and getattr(dim, "value", dim) != size:
                raise InvalidRequestError(f"{place}, and declared as {getattr(dim, 'value', dim)}")
            return sympy.Integer(size)
        root, derive = getattr(dim, "root", dim), getattr(dim, "fn", lambda value: value)
        value, rest = divmod(size - derive(0), derive(1) - derive(0))
        own = Size(*read_range(root.__name__, (root.min, root.max)), value)
        if rest or not own.allows(value):
            raise InvalidRequestError(f"{place}, which {dim.__name__} cannot be")
        if root.__name__ not in self._symbols:
            self._symbols[root.__name__] = self._declare(root.__name__, own)
        known = self.sizes[self._symbols[root.__name__]]
        if known.example != value:
            raise InvalidRequestError(
                f"{place}, but another dimension makes {root.__name__} {known.example}"
            )
        if known != own:
            raise InvalidRequestError(f"two Dims are named {root.__name__}, with different ranges")
        return derive(symbol_of(self._symbols[root.__name__]))

    def dims(self) -> Iterator[tuple[Input, int, Expr]]:
        for item in self.inputs:
            for axis, dim in enumerate(item.dims):
                yield item, axis, dim

    def replace(self, name: str, value: Expr) -> None:
        """Makes a symbol follow from the others."""
        size = self.sizes.pop(name)
        for item in self.inputs:
            item.dims = [dim.xreplace({symbol_of(name): value}) for dim in item.dims]
        bounds = [value >= size.low, *([] if size.high is None else [value <= size.high])]
        self.facts = [substituted(fact, {name: text_of(value)}) for fact in self.facts]
        self.facts += [text_of(bound) for bound in bounds if not self._is_evident(bound)]

    def _is_evident(self, condition: Expr) -> bool:
        """Whether SymPy sees that the symbols' minimums imply it."""
        above = {
            symbol_of(name): size.low + sympy.Dummy(integer=True, nonnegative=True)
            for name, size in self.sizes.items()
        }
        return condition.xreplace(above) is sympy.true

    @property
    def example(self) -> Point:
        return {name: size.example for name, size in self.sizes.items()}

    def shapes_at(self, point: Point) -> Shapes:
        return {item.name: [int(value_at(dim, point)) for dim in item.dims] for item in self.inputs}

    def range_of(self, dim: Expr) -> Range:
        """Holds every size that the dimension can have."""
        line = _as_line(dim) if len(dim.free_symbols) == 1 else None
        if line is None:
            return 0, None
        name, factor, offset = line
        low, high = self.sizes[name].low, self.sizes[name].high
        return max(factor * low + offset, 0), None if high is None else factor * high + offset

    def space(self, client: Client, timeout_ms: int = 60_000) -> Space:
        symbols = {
            name: {"min": size.low} | ({} if size.high is None else {"max": size.high})
            for name, size in self.sizes.items()
        }
        inputs = {
            item.name: [int(dim) if dim.is_Integer else text_of(dim) for dim in item.dims]
            for item in self.inputs
        }
        scope = {"symbols": symbols, "inputs": inputs, "assume": [*self.facts]}
        return Space(client, scope, self.example, timeout_ms)


def _is_free(name: str) -> bool:
    """Whether it means nothing else in an expression."""
    return not keyword.iskeyword(name) and name not in ("_", "L", "math", "min", "max", "abs")


def value_at(expr: Expr, point: Point) -> Any:
    return expr.xreplace(
        {symbol: sympy.Integer(point[symbol.name]) for symbol in expr.free_symbols}
    )


def _as_line(dim: Expr) -> tuple[str, int, int] | None:
    """The symbol, factor and offset of `factor*symbol + offset`, where the factor is positive."""
    offset, term = dim.as_coeff_Add()
    factor, symbol = term.as_coeff_Mul()
    return (symbol.name, int(factor), int(offset)) if symbol.is_Symbol and factor > 0 else None
