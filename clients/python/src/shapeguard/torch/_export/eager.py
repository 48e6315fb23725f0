"""Whether the model itself fails at some sizes, with no tracing in the way."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch._subclasses import fake_tensor
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from shapeguard._results import Point
from shapeguard.torch._ranges.samples import Samples

_MOST_ELEMENTS = 1 << 26  # of one tensor in a real run
_NOT_THE_MODELS = (
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.UnsupportedFakeTensorException,
    fake_tensor.UnsupportedOperatorException,
    GuardOnDataDependentSymNode,
    MemoryError,
    torch.OutOfMemoryError,
)


class Run(NamedTuple):
    """A run that was not real has not checked any index."""

    error: Exception | None
    was_real: bool


class _Meter(TorchDispatchMode):  # type: ignore[misc]
    """Notes the largest tensor that is made, but for views of the weights."""

    largest = 0

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        for leaf in () if getattr(op, "is_view", False) else pytree.tree_leaves(result):
            if isinstance(leaf, torch.Tensor):
                self.largest = max(self.largest, leaf.numel())
        return result


@contextlib.contextmanager
def _unchanged(model: torch.nn.Module) -> Iterator[None]:
    """Keeps a run from the model's buffers and attributes, and from the random numbers."""
    tables = [table for part in model.modules() for table in (vars(part), part._buffers)]
    saved = [dict(table) for table in tables]
    try:
        for table in tables:
            for name, value in table.items():
                if isinstance(value, torch.Tensor):
                    table[name] = value.detach().clone()
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            yield
    finally:
        for table, before in zip(tables, saved, strict=True):
            table.clear()
            table.update(before)


def _error_of(model: torch.nn.Module, call: Any, *modes: Any) -> Exception | None:
    with _unchanged(model), contextlib.ExitStack() as stack:
        for mode in modes:
            stack.enter_context(mode)
        try:
            model(*call[0], **call[1])
        except Exception as error:
            return error
    return None


def run_eagerly(model: torch.nn.Module, samples: Samples, point: Point) -> Run:
    """On fake tensors, and then on real ones if these are seen to be small enough."""
    mode, meter = fake_tensor.FakeTensorMode(allow_non_fake_inputs=True), _Meter()
    call = samples.fake(point, mode)
    call = pytree.tree_map_only(
        torch.Tensor,
        lambda leaf: leaf if fake_tensor.is_fake(leaf) else mode.from_tensor(leaf),
        call,
    )
    error = _error_of(model, call, mode, meter)
    sizes = [leaf.numel() for leaf in pytree.tree_leaves(call) if isinstance(leaf, torch.Tensor)]
    state = itertools.chain(model.parameters(), model.buffers())
    has_data = not any(tensor.is_meta or fake_tensor.is_fake(tensor) for tensor in state)
    is_real = has_data and max([meter.largest, *sizes]) <= _MOST_ELEMENTS
    if is_real:
        error = _error_of(model, samples.real(point))
    return Run(None if isinstance(error, _NOT_THE_MODELS) else error, is_real)
