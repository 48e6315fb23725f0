"""Variants of a compiled function that are proved to cover a declared range."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import torch

from shapeguard._errors import InvalidRequestError
from shapeguard._results import Json, Point
from shapeguard.covering import Dispatcher, Failure, Served, Space, TraceError, cover, words
from shapeguard.covering.space import substituted
from shapeguard.torch._compile.variant import Variant
from shapeguard.torch._export.tracer import DeclaredTracer
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._ranges.inputs import input_tensors
from shapeguard.torch._ranges.marks import Mark, OutOfRangeError
from shapeguard.torch._ranges.samples import Samples


class _Compiler(DeclaredTracer):
    def __init__(self, space: Space, declared: Declared, samples: Samples, options: Json) -> None:
        super().__init__(space, declared, samples)
        # After a graph break, guards would be about tensors whose sizes are not known here.
        self._options = options | {"fullgraph": True}

    def serve(self, point: Point) -> Served[Variant] | Failure:
        args, kwargs = self.eager.samples.real(point)
        tensors, inputs = input_tensors(args, kwargs), self.space.scope["inputs"]
        marks = tuple(
            tuple(
                Mark("weak") if isinstance(dim, str) and size >= 2 else Mark("static", size, size)
                for dim, size in zip(dims, tensor.shape, strict=True)
            )
            for dims, tensor in zip(inputs.values(), tensors, strict=True)
        )
        variant = Variant(
            self.declared.function, [*inputs], marks, self.space.client, self._options
        )
        try:
            with self.eager.state.kept():
                variant.call(tensors, args, kwargs)
        except Exception as refusal:
            if failure := self.failure_at(point):
                return failure
            error = TraceError(
                f"PyTorch cannot compile the model as one graph at {words.point_text(point)}, "
                f"although it runs there\n  {words.error_text(refusal)}"
            )
            error.sizes = point
            raise error from refusal
        contract = variant.settle(tensors, is_whole=True)
        sizes, conditions = {}, []
        for name, dims in inputs.items():
            for dim, own in zip(dims, contract["inputs"][name], strict=True):
                sizes[own] = dim
                conditions.append(f"{dim} >= 2" if isinstance(own, str) else f"{dim} == {own}")
        conditions += [substituted(guard, sizes) for guard in contract["guards"]]
        return Served(variant, point, self.space.pruned([(text, None) for text in conditions]))


class Precompiled:
    """With `refuses`, a call that it has no code for raises."""

    def __init__(
        self,
        space: Space,
        declared: Declared,
        samples: Samples,
        options: Json,
        *,
        refuses: bool,
        max_programs: int,
        quiet: bool,
    ) -> None:
        for item in declared.inputs:
            if not isinstance(declared.leaves[item.position], torch.Tensor):
                raise InvalidRequestError(
                    f"{item.name} is an integer; only tensors can have a range"
                )
        found = cover(
            _Compiler(space, declared, samples, options), max_programs=max_programs, quiet=quiet
        )
        self.refuses = refuses
        self.variants: list[Variant] = found.programs
        self._names = [*space.scope["inputs"]]
        self._dispatcher = Dispatcher(found.manifest, OutOfRangeError)
        for variant in self.variants:
            variant.is_final = refuses
        if not quiet:
            whole = words.region_text(space.symbols, space.scope["assume"])
            print(f"{words.counted(len(self.variants), 'variant')} for {whole}", file=sys.stderr)

    def select(self, tensors: Sequence[torch.Tensor]) -> Variant:
        """Raises an `OutOfRangeError` outside the range."""
        if len(tensors) != len(self._names):
            given = words.counted(len(tensors), "tensor")
            raise OutOfRangeError(f"the call has {given}, and {len(self._names)} are declared")
        shapes = {name: tensor.shape for name, tensor in zip(self._names, tensors, strict=True)}
        return self.variants[self._dispatcher.select(shapes)]
