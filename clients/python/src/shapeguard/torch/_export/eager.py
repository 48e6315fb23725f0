"""Runs the model itself at some sizes, with no tracing in the way."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv

from shapeguard._errors import InvalidRequestError
from shapeguard._results import Point
from shapeguard.torch._export.state import State
from shapeguard.torch._internals import (
    FakeTensorMode,
    TorchDispatchMode,
    fake_tensor,
    is_fake,
    pytree,
)
from shapeguard.torch._ranges.declared import Call, Declared
from shapeguard.torch._ranges.samples import Filling, Samples

_MOST_ELEMENTS = 1 << 26  # of one tensor in a real run
NOT_THE_MODELS = (
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.UnsupportedFakeTensorException,
    fake_tensor.UnsupportedOperatorException,
    GuardOnDataDependentSymNode,
    MemoryError,
    torch.OutOfMemoryError,
)


class Run(NamedTuple):
    """`results` are the leaves of what was returned, and then the input tensors as they end up."""

    results: list[Any]
    error: Exception | None


class _Meter(TorchDispatchMode):  # type: ignore[misc]
    """Notes the largest tensor that is made, but for views of the weights."""

    largest = 0
    supports_higher_order_operators = True

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        for leaf in () if getattr(op, "is_view", False) else pytree.tree_leaves(result):
            if isinstance(leaf, torch.Tensor) and isinstance(count := leaf.numel(), int):
                self.largest = max(self.largest, count)
        return result


def run(function: Callable[..., Any], call: Call, state: State, *modes: Any, seed: int = 0) -> Run:
    """Leaves the state as it was."""
    inputs = [leaf for leaf in pytree.tree_leaves(call) if isinstance(leaf, torch.Tensor)]
    with state.kept(), torch.no_grad(), contextlib.ExitStack() as stack:
        torch.default_generator.manual_seed(seed)
        for mode in modes:
            stack.enter_context(mode)
        try:
            results = [*pytree.tree_leaves(function(*call[0], **call[1])), *inputs]
        except Exception as error:
            return Run([], error)
        # A result may be one of the model's own tensors, which is about to get its values back.
        return Run(pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, results), None)


class Eager:
    """A model, with arguments for it at any sizes."""

    def __init__(self, declared: Declared, samples: Samples) -> None:
        self.model, self.samples = declared.function, samples
        self.state = State([self.model])
        self._declared = declared
        if any(map(torch.nn.parameter.is_lazy, self.state.tensors)):
            raise InvalidRequestError(
                "the model has lazy parameters: run it once, to give them sizes"
            )
        self.has_values = not any(own.is_meta or is_fake(own) for own in self.state.tensors)

    def on_fakes(self, function: Callable[..., Any], point: Point, *modes: Any) -> Run:
        mode = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True)
        try:
            call = self.samples.fake(point, mode)
        except RuntimeError as error:  # no tensor can be that large
            return Run([], MemoryError(error))
        call = pytree.tree_map_only(
            torch.Tensor, lambda leaf: leaf if is_fake(leaf) else mode.from_tensor(leaf), call
        )
        return run(function, call, self.state, mode, *modes)

    def fill_caches(self, point: Point) -> None:
        """A cache beyond the model, such as an `lru_cache`, would keep a trace's fake tensors."""
        sizes = [math.prod(shape) for shape in self._declared.shapes_at(point).values()]
        if self.has_values and max(sizes, default=0) <= _MOST_ELEMENTS:
            self._on_values(point, Filling.EXAMPLE)

    def _on_values(self, point: Point, filling: Filling) -> Run:
        return run(self.model, self.samples.real(point, filling), self.state)

    @functools.cached_property
    def _takes_constants(self) -> bool:
        """Whether values that are the same at every size are valid data, as the example shows."""
        example = self._declared.example
        constants = Filling.ZEROS, Filling.ONES
        return any(not self._on_values(example, filling).error for filling in constants)

    def error_on_values(self, point: Point) -> Exception | None:
        """An error that is not just about the values that we made up. Cutting or repeating the
        example can spoil them, as it does the offsets of an `EmbeddingBag`."""
        error = self._on_values(point, Filling.EXAMPLE).error
        if error and self.samples.are_made_up:
            others = Filling.ZEROS, Filling.ONES
            if not all(self._on_values(point, filling).error for filling in others):
                return None
        return error

    def error_at(self, point: Point, *, is_proved: bool = False) -> tuple[Exception | None, bool]:
        """The model's own error, and whether real tensors were tried, without which no index is
        checked. They are if they are seen to be small. `is_proved` says that its graph fails."""
        meter = _Meter()
        error = on_fakes = self.on_fakes(self.model, point, meter).error
        sizes = [math.prod(shape) for shape in self._declared.shapes_at(point).values()]
        is_real = self.has_values and max([meter.largest, *sizes]) <= _MOST_ELEMENTS
        if is_real and is_proved:
            error = self._on_values(point, Filling.EXAMPLE).error
        elif is_real:
            error = self.error_on_values(point)
            only_on_values = on_fakes is None or isinstance(on_fakes, NOT_THE_MODELS)
            if error and only_on_values and not self._is_about_sizes(point):
                error = None
        return None if isinstance(error, NOT_THE_MODELS) else error, is_real

    def _is_about_sizes(self, point: Point) -> bool:
        return (
            not self.samples.are_made_up
            or point == self._declared.example
            or any(0 in shape for shape in self._declared.shapes_at(point).values())
            or self._takes_constants
        )
