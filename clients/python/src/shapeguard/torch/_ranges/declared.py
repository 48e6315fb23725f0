"""The range of input shapes that an example and its `dynamic_shapes` declare."""

from __future__ import annotations

import dataclasses
import keyword
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.export import dynamic_shapes as stock
from torch.utils import _pytree as pytree

from shapeguard._errors import InvalidRequestError
from shapeguard._ranges import Range, read_range
from shapeguard._results import Json, Point
from shapeguard.torch._ranges.inputs import named_arguments, named_leaves
from shapeguard.torch._symbolic.printer import Expr, printed

Shapes = dict[str, list[int]]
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
        self.conditions: list[Expr] = []
        self._symbols: dict[str, str] = {}  # by the name of the Dim
        names = [name for name, _ in named_leaves(named_arguments(function, *call))]
        specs = self._specs(call, dynamic_shapes)
        self._taken = set(names)
        for position, (name, leaf) in enumerate(zip(names, self.leaves, strict=True)):
            spec = specs.get(position)
            if isinstance(leaf, torch.Tensor):
                given = spec if isinstance(spec, Mapping) else dict(enumerate(spec or ()))
            elif isinstance(spec, stock._DimHint) and spec.type != stock._DimHintType.STATIC:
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

    def _by_parameter(self) -> tuple[Json, dict[int, int], list[Any]]:
        """The arguments as `dynamic_shapes` mirrors them, and each leaf's position by its id. The
        last item keeps those ids alive."""
        leaves = pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, self.leaves)
        leaves = [stock._IntWrapper(leaf) if type(leaf) is int else leaf for leaf in leaves]
        combined = stock._combine_args(self.function, *pytree.tree_unflatten(leaves, self.spec))
        return combined, {id(leaf): position for position, leaf in enumerate(leaves)}, leaves

    def _specs(self, call: Call, dynamic_shapes: Any) -> dict[int, Any]:
        if isinstance(dynamic_shapes, stock.ShapesCollection | stock.AdditionalInputs):
            dynamic_shapes = dynamic_shapes.dynamic_shapes(self.function, *call)
        if not dynamic_shapes:
            return {}
        combined, positions, _leaves = self._by_parameter()
        if isinstance(dynamic_shapes, dict):  # it may list the items of `**options` by themselves
            for name in combined.keys() - dynamic_shapes.keys() - call[1].keys():
                if isinstance(combined[name], dict) and combined[name].keys() <= call[1].keys():
                    combined |= combined.pop(name)
        stock._check_dynamic_shapes(combined, dynamic_shapes)
        tree: Any = combined
        if not isinstance(dynamic_shapes, dict):
            tree = type(dynamic_shapes)(combined.values())
        specs: dict[int, Any] = {}

        def note(_: object, leaf: object, spec: object) -> None:
            if id(leaf) in positions:
                specs[positions[id(leaf)]] = spec

        stock._tree_map_with_path(note, tree, dynamic_shapes, tree_name="inputs")
        return specs

    def dynamic_shapes(self, specs: Mapping[int, Any]) -> Any:
        """What tells `torch.export` these specs, which are given by the leaves' positions."""
        combined, positions, _leaves = self._by_parameter()
        return stock._tree_map_with_path(
            lambda _, leaf: specs.get(positions.get(id(leaf), -1)), combined
        )

    def _declare(self, wanted: str, size: Size) -> str:
        name = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        while name in self._taken or not _is_free(name):
            name += "_"
        self._taken.add(name)
        self.sizes[name] = size
        return name

    def _read(self, dim: Any, size: int, name: str, axis: int) -> Expr:
        place = f"{name}.shape[{axis}] is {size} in the example"
        if isinstance(dim, stock._DimHint):
            is_auto = dim.type == stock._DimHintType.AUTO
            is_bounded = dim.min is not None or dim.max is not None
            if dim.type == stock._DimHintType.STATIC or (is_auto and size < 2 and not is_bounded):
                return sympy.Integer(size)
            low, high = read_range(name, (min(size, 1) if dim.min is None else dim.min, dim.max))
            if not Size(low, high, size).allows(size):
                raise InvalidRequestError(f"{place}, which is outside its range")
            return symbol_of(self._declare(f"{name}_{axis}", Size(low, high, size, dim)))
        if dim is None or isinstance(dim, int | stock._StaticDim):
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
        conditions = [value >= size.low, *([] if size.high is None else [value <= size.high])]
        conditions += [old.xreplace({symbol_of(name): value}) for old in self.conditions]
        self.conditions = [item for item in conditions if not self._is_evident(item)]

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

    def allows(self, point: Point) -> bool:
        return (
            all(self.sizes[name].allows(value) for name, value in point.items())
            and all(value_at(condition, point) for condition in self.conditions)
            and all(value_at(dim, point) >= 0 for _, _, dim in self.dims())
        )

    def shapes_at(self, point: Point) -> Shapes:
        return {item.name: [int(value_at(dim, point)) for dim in item.dims] for item in self.inputs}

    def point_of(self, shapes: Mapping[str, Sequence[int]]) -> Point:
        """The inverse of `shapes_at`."""
        point: Point = {}
        for item, axis, dim in self.dims():
            if len(dim.free_symbols) == 1 and (line := _as_line(dim)):
                name, factor, offset = line
                point[name] = (shapes[item.name][axis] - offset) // factor
        return {name: point[name] for name in self.sizes}

    def range_of(self, dim: Expr) -> Range:
        """Holds every size that the dimension can have."""
        line = _as_line(dim) if len(dim.free_symbols) == 1 else None
        if line is None:
            return 0, None
        name, factor, offset = line
        low, high = self.sizes[name].low, self.sizes[name].high
        return max(factor * low + offset, 0), None if high is None else factor * high + offset

    def scope(self, *, hints: bool = False) -> Json:
        """As the daemon takes it."""
        symbols: Json = {}
        for name, size in self.sizes.items():
            symbols[name] = {"min": size.low} | ({} if size.high is None else {"max": size.high})
            symbols[name] |= {"hint": size.example} if hints else {}
        inputs = {
            item.name: [int(dim) if dim.is_Integer else text_of(dim) for dim in item.dims]
            for item in self.inputs
        }
        return {"symbols": symbols, "inputs": inputs, "assume": [*map(text_of, self.conditions)]}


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
