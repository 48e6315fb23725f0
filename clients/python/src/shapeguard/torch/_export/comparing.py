"""Holds a program against the model at one point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from shapeguard._results import Point
from shapeguard.covering import Difference, ExportError, words
from shapeguard.torch._export.eager import NOT_THE_MODELS, Eager, Run, run
from shapeguard.torch._export.state import State
from shapeguard.torch._internals import is_fake, pytree
from shapeguard.torch._ranges.declared import Call
from shapeguard.torch._ranges.samples import Filling


def _epsilon(tensor: torch.Tensor) -> float:
    """No less than that of float32, which a model of doubles may well use inside."""
    return float(max(torch.finfo(tensor.dtype).eps, torch.finfo(torch.float32).eps))


def _are_close(wanted: Any, found: Any) -> bool:
    """Lowering may round in another order, so floats need agree in only half of their digits."""
    if not isinstance(wanted, torch.Tensor):
        return bool(wanted == found) or not isinstance(wanted, bool | int | str)
    wanted, found = wanted.to_dense(), found.to_dense()
    if not (wanted.is_floating_point() or wanted.is_complex()) or not wanted.numel():
        return bool(torch.equal(wanted, found))
    share, wide = 4 * _epsilon(wanted) ** 0.5, torch.promote_types(wanted.dtype, torch.float32)
    wanted, found = wanted.to(wide), found.to(wide)
    scale = float(wanted.abs().nan_to_num(0, 0, 0).flatten().median()) + share
    return bool(torch.allclose(found, wanted, rtol=share, atol=share * scale, equal_nan=True))


def _kind(leaf: Any) -> str:
    """A size that depends on the data is not known of a fake tensor."""
    if not isinstance(leaf, torch.Tensor):
        return "no tensor"
    sizes = ", ".join(str(size) if isinstance(size, int) else "?" for size in leaf.shape)
    return f"{str(leaf.dtype).removeprefix('torch.')} of shape ({sizes})"


def _difference(wanted: Run, found: Run, *, has_values: bool) -> Difference | None:
    if found.error:
        return Difference(
            f"the model runs, and it raises {words.error_text(found.error)}", found.error
        )
    if len(wanted.results) != len(found.results):
        return Difference("it has another number of results")
    for index, (ours, theirs) in enumerate(zip(found.results, wanted.results, strict=True)):
        if _kind(ours) != _kind(theirs) and "?" not in _kind(ours) + _kind(theirs):
            return Difference(f"its result {index} is {_kind(ours)}, and not {_kind(theirs)}")
        if has_values and not _are_close(theirs, ours):
            return Difference(f"its result {index} has other values")
    return None


def _copied(call: Call, *, nudged: bool = False) -> Call:
    def copy_of(tensor: torch.Tensor) -> torch.Tensor:
        tensor = tensor.detach().clone()
        if nudged and tensor.is_floating_point():
            noise = torch.randn(tensor.shape, generator=torch.Generator().manual_seed(1))
            tensor.mul_((1 + 8 * _epsilon(tensor) * noise).to(tensor))
        return tensor

    copied: Call = pytree.tree_map_only(torch.Tensor, copy_of, call)
    return copied


def on_values(
    eager: Eager, program: Callable[..., Any], state: State, point: Point
) -> Difference | Exception | None:
    """The exception is the model's, if it takes none of the values that we can make."""
    for filling in Filling if eager.samples.are_made_up else [Filling.EXAMPLE]:
        call = eager.samples.real(point, filling)
        wanted = run(eager.model, _copied(call), state)
        if not wanted.error:
            break
    else:
        return wanted.error
    if any(isinstance(own, torch.Tensor) and is_fake(own) for own in wanted.results):
        raise ExportError(
            "the model now gives the fake tensors of a trace, which a cache outside it has kept, "
            "such as an `lru_cache`: clear that, and bypass it while exporting"
        )
    found = run(program, _copied(call), state)
    difference = _difference(wanted, found, has_values=True)
    if difference and not found.error:
        # Values that change with the random numbers, or with the last digits of the inputs as the
        # order of ties does, show nothing.
        again = run(eager.model, _copied(call, nudged=True), state, seed=1)
        if not again.error and _difference(wanted, again, has_values=True):
            is_steady = _difference(wanted, again, has_values=False) is None
            return _difference(wanted, found, has_values=False) if is_steady else None
    return difference


def on_fakes(eager: Eager, program: Callable[..., Any], point: Point) -> Difference | None:
    """Not every model runs on fake tensors, so its failure there shows nothing."""
    wanted = eager.on_fakes(eager.model, point)
    found = wanted if wanted.error else eager.on_fakes(program, point)
    if wanted.error or isinstance(found.error, NOT_THE_MODELS):
        return None
    return _difference(wanted, found, has_values=False)
