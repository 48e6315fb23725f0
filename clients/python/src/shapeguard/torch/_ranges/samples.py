"""Arguments like the example, at other sizes."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from shapeguard._errors import InvalidRequestError
from shapeguard._results import Point
from shapeguard.torch._internals import FakeTensorMode, is_fake, pytree
from shapeguard.torch._ranges.declared import Call, Declared, shape_of

# Takes the size of each Dim by name, and gives `args` or `(args, kwargs)`.
Supplier = Callable[[Point], Any]
_Maker = Callable[[torch.Tensor, Sequence[int]], torch.Tensor]

_LARGEST_KEPT = 1 << 16  # elements of a tensor that a program keeps as its example


class Filling(enum.Enum):
    """The values of a real tensor that has a dynamic dimension."""

    VARIED = enum.auto()  # the example's, with noise on floats that are all the same
    EXAMPLE = enum.auto()
    ZEROS = enum.auto()  # but floats are 1
    ONES = enum.auto()


def _empty(like: torch.Tensor, shape: Sequence[int], order: Sequence[int]) -> torch.Tensor:
    return torch.empty_permuted(shape, order, dtype=like.dtype, device=like.device)


def _order(tensor: torch.Tensor) -> list[int]:
    """Its dimensions from the outermost in memory, so that channels-last stays so."""
    axes = range(tensor.dim())
    if tensor.is_contiguous() or 0 in tensor.stride():
        return list(axes)
    return sorted(axes, key=lambda axis: -tensor.stride(axis))


def _repeated(like: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    """The example's values, cut or repeated, so that token ids and masks stay valid."""
    result, values = _empty(like, shape, _order(like)), like.detach()
    if not like.numel() or is_fake(like):
        return result.zero_()
    for axis, size in sorted(enumerate(shape), key=lambda item: item[1] - like.shape[item[0]]):
        places = torch.arange(size, device=like.device) % like.shape[axis]
        values = values.index_select(axis, places)
    return result.copy_(values)


def _filled(filling: Filling, like: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    result = _repeated(like, shape)
    if filling is Filling.VARIED and result.is_floating_point() and not result.is_meta:
        noise = torch.rand(shape, generator=torch.Generator().manual_seed(0))
        is_constant = result.numel() and bool((result == result.flatten()[0]).all())
        return result.add_(noise.to(result)) if is_constant else result
    if filling in (Filling.ZEROS, Filling.ONES):
        return result.fill_(result.is_floating_point() or filling is Filling.ONES)
    return result


def _kept(like: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    if max(math.prod(shape), *shape) <= _LARGEST_KEPT:
        return _repeated(like, shape)
    return torch.zeros((), dtype=like.dtype, device=like.device).expand(shape)


class Samples:
    """Each method gives `(args, kwargs)` at a point, and asks the supplier if there is one."""

    def __init__(self, declared: Declared, supplier: Supplier | None) -> None:
        self._declared = declared
        self._supplier = supplier

    def fake(self, point: Point, mode: FakeTensorMode) -> Call:
        """Without memory."""

        def make(like: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
            order = _order(like)
            with mode:
                return _empty(like, shape, order)

        return self._call(point, make)

    @property
    def are_made_up(self) -> bool:
        """Whether the values of real tensors are ours, so that they may not be valid."""
        return self._supplier is None

    def real(self, point: Point, filling: Filling = Filling.EXAMPLE) -> Call:
        """To run the model on, which may write to them."""
        return self._call(point, functools.partial(_filled, filling), copies_all=True)

    def kept(self, point: Point) -> Call:
        """For a program's `example_inputs`. A large tensor is one zero, expanded."""
        return self._call(point, _kept)

    def _call(self, point: Point, make: _Maker, *, copies_all: bool = False) -> Call:
        if self._supplier:
            given = self._supplied(self._supplier, point)
            return pytree.tree_map_only(torch.Tensor, torch.clone, given) if copies_all else given
        leaves, shapes = list(self._declared.leaves), self._declared.shapes_at(point)
        for item in self._declared.inputs:
            like, shape = leaves[item.position], shapes[item.name]
            if not isinstance(like, torch.Tensor):
                leaves[item.position] = shape[0]
            elif like.layout != torch.strided or not _is_plain(like):
                if shape != shape_of(like):
                    raise InvalidRequestError(
                        f"{item.name} is no plain dense tensor, so shapeguard cannot make it at "
                        "other sizes; supply the arguments with `inputs`"
                    )
            elif any(dim.free_symbols for dim in item.dims):
                leaves[item.position] = make(like, shape).requires_grad_(like.requires_grad)
            elif copies_all:
                leaves[item.position] = like.detach().clone().requires_grad_(like.requires_grad)
        call: Call = pytree.tree_unflatten(leaves, self._declared.spec)
        return call

    def _supplied(self, supplier: Supplier, point: Point) -> Call:
        given, shapes = supplier(dict(point)), self._declared.shapes_at(point)
        calls: tuple[Any, ...] = given, (given, {})
        for call in calls:
            leaves, spec = pytree.tree_flatten(call)
            if spec == self._declared.spec:
                break
        else:
            raise InvalidRequestError(
                "`inputs` must return `args` or `(args, kwargs)`, built like the example"
            )
        for item in self._declared.inputs:
            if (shape := shape_of(leaves[item.position])) != shapes[item.name]:
                raise InvalidRequestError(
                    f"`inputs` gave {item.name} the shape {shape} for {point}, "
                    f"and not {shapes[item.name]}"
                )
        return call[0], call[1]


def _is_plain(tensor: torch.Tensor) -> bool:
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) or is_fake(tensor)
