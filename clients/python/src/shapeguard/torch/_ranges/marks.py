"""What `mark_dynamic` and its relatives say about a tensor's dimensions."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch.fx.experimental.symbolic_shapes import ConstraintViolationError

from shapeguard import covering
from shapeguard.torch._internals import (
    DYNAMIC_DIMS,
    DYNAMIC_RANGES,
    IS_MARKED,
    STATIC_DIMS,
    UNBACKED_DIMS,
    WEAK_DIMS,
    DimRange,
    int_oo,
    pytree,
)


class OutOfRangeError(covering.OutOfRangeError, ConstraintViolationError):  # type: ignore[misc]
    """A size lies outside the range that was declared for it."""


class Mark(NamedTuple):
    """A `plain` or `static` dimension has the one size `min`. A `weak` one should be dynamic, a
    `dynamic` one has to be, and an `unbacked` one is left to PyTorch."""

    kind: Literal["plain", "static", "weak", "dynamic", "unbacked"]
    min: int = 2
    max: int | None = None


Marks = tuple[Mark, ...]

_ATTRIBUTES = (DYNAMIC_DIMS, DYNAMIC_RANGES, WEAK_DIMS, STATIC_DIMS, IS_MARKED)
_PLAIN = (set, int, str, type(None))

_lock = threading.Lock()
# By id, the tensors that carry other marks just now: their own, and how many calls use them.
_borrowed: dict[int, tuple[dict[str, Any], int]] = {}


def _own_attributes(tensor: torch.Tensor) -> dict[str, Any]:
    if id(tensor) in _borrowed:
        return _borrowed[id(tensor)][0]
    attributes = vars(tensor)
    return {name: attributes[name] for name in _ATTRIBUTES if name in attributes}


def _ranged(ranges: Sequence[Any], size: int, place: str) -> Mark:
    """A dimension that was marked several times has the hull of the ranges."""
    for given in ranges:
        if given.min is not None and given.max is not None and given.min > given.max:
            raise OutOfRangeError(f"{place} is marked with min={given.min} above max={given.max}")
    low = min((given.min or 0 for given in ranges), default=0)
    highs = [given.max for given in ranges]
    high = None if None in highs else max(highs, default=None)
    if size < low or (high is not None and size > high):
        limits = f"at least {low}" if high is None else f"{low} to {high}"
        raise OutOfRangeError(f"{place} is {size}, and it is marked as {limits}")
    low = max(low, 2)  # PyTorch compiles separate code for the sizes 0 and 1
    return Mark("plain", size, size) if size < 2 or low == high else Mark("dynamic", low, high)


def read_marks(tensor: torch.Tensor, name: str) -> Marks:
    """Raises if a size is outside its declared range."""
    with _lock:
        own = _own_attributes(tensor)
    rank = tensor.dim()
    unbacked = {dim for name in UNBACKED_DIMS for dim in getattr(tensor, name, ())}

    def mark(dim: int, size: int) -> Mark:
        spellings = {dim, dim - rank}
        if dim in unbacked:
            return Mark("unbacked", 0)
        if not spellings.isdisjoint(own.get(DYNAMIC_DIMS, ())):
            ranges = [r for r in own.get(DYNAMIC_RANGES, ()) if r.dim in spellings]
            return _ranged(ranges, size, f"{name}.shape[{dim}]")
        if size >= 2 and not spellings.isdisjoint(own.get(WEAK_DIMS, ())):
            return Mark("weak")
        is_static = not spellings.isdisjoint(own.get(STATIC_DIMS, ()))
        return Mark("static" if is_static else "plain", size, size)

    return tuple(mark(dim, size) for dim, size in enumerate(tensor.shape))


def as_attributes(marks: Marks) -> dict[str, Any]:
    """The attributes by which Dynamo learns of these marks."""

    def dims(kind: str) -> set[int]:
        return {dim for dim, mark in enumerate(marks) if mark.kind == kind}

    def bounds(mark: Mark) -> tuple[Any, Any]:
        if mark == Mark("dynamic"):
            return None, None  # guards may narrow it, as without shapeguard
        return mark.min, int_oo if mark.max is None else mark.max

    ranges = {DimRange(dim, *bounds(marks[dim])) for dim in dims("dynamic")}
    values = (dims("dynamic"), ranges, dims("weak"), dims("static"))
    named = zip(_ATTRIBUTES, (*values, any(values)), strict=True)
    return {name: value for name, value in named if value}


def pass_for(tensor: torch.Tensor, attributes: dict[str, Any]) -> dict[str, Any] | None:
    """A copy of the tensor's attributes, if they are plain values, and Dynamo takes its marks for
    those that the code was compiled with. It asks no more than that they are among those."""
    with _lock:
        own = None if id(tensor) in _borrowed else dict(vars(tensor))
    if own is None or not all(isinstance(value, _PLAIN) for value in pytree.tree_leaves(own)):
        return None
    sets = [name for name in (DYNAMIC_DIMS, WEAK_DIMS, STATIC_DIMS) if name in own]
    fits = all(name in attributes and own[name] <= attributes[name] for name in sets)
    return pytree.tree_map(copy.copy, own) if fits else None


def _set_attributes(tensor: torch.Tensor, attributes: dict[str, Any]) -> None:
    for name in _ATTRIBUTES:
        vars(tensor).pop(name, None)
    vars(tensor).update(attributes)


@contextlib.contextmanager
def marked(tensors: Sequence[torch.Tensor], attributes: Sequence[dict[str, Any]]) -> Iterator[None]:
    """Lends the tensors other marks. Views would spare them that, but are not the same tensors."""
    with _lock:
        for tensor, lent in zip(tensors, attributes, strict=True):
            users = _borrowed[id(tensor)][1] if id(tensor) in _borrowed else 0
            _borrowed[id(tensor)] = (_own_attributes(tensor), users + 1)
            _set_attributes(tensor, lent)
    try:
        yield
    finally:
        with _lock:
            for tensor in tensors:
                own, users = _borrowed.pop(id(tensor))
                if users > 1:
                    _borrowed[id(tensor)] = (own, users - 1)
                else:
                    _set_attributes(tensor, own)
