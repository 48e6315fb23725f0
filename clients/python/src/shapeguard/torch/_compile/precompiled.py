"""Variants of a compiled function that are proved to cover a declared range."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch

from shapeguard._client import Client
from shapeguard._errors import InvalidRequestError
from shapeguard._results import Json, Point
from shapeguard.covering import words
from shapeguard.covering.errors import ExportError, ModelError, TraceError
from shapeguard.torch._assist.block import assist
from shapeguard.torch._compile.variant import Variant, input_name
from shapeguard.torch._export.gaps import Gaps, incomplete
from shapeguard.torch._export.programs import load_dispatcher, out_of_range
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._ranges.inputs import input_tensors
from shapeguard.torch._ranges.marks import Mark, OutOfRangeError, marked
from shapeguard.torch._ranges.samples import Samples
from shapeguard.torch._symbolic.lines import raising_line

_PROOF_MS = 60_000
_DISPATCHER_MS = 5000


class Precompiled:
    """With `refuses`, a call that it has no code for raises."""

    def __init__(self, client: Client, declared: Declared, *, refuses: bool) -> None:
        for item in declared.inputs:
            if not isinstance(declared.leaves[item.position], torch.Tensor):
                raise InvalidRequestError(
                    f"{item.name} is an integer; only tensors can have a range"
                )
        self.refuses = refuses
        self.variants: list[Variant] = []
        self._client = client
        self._declared = declared
        self._scope = declared.scope()
        self._names = [item.name for item in declared.inputs]
        self._contracts: list[Json] = []
        self._dispatch: Callable[[Any], int] | None = None
        self._in_range = self._dispatcher([self._scope])

    def _dispatcher(self, contracts: list[Json]) -> Callable[[Any], int]:
        return load_dispatcher(self._client.guard(contracts, timeout_ms=_DISPATCHER_MS))

    def fill(self, samples: Samples, options: Json, limit: int, *, quiet: bool) -> None:
        """Compiles in the gaps until there are none."""
        progress, example = words.Progress(not quiet), self._declared.example
        with Gaps(self._client, self._declared, _PROOF_MS) as gaps:
            point: Point | None = example
            while point is not None:
                if len(self.variants) >= limit:
                    raise incomplete(self._client, self._contracts, self._scope, limit, None)
                point = gaps.generalised(point)
                progress.show(f"shapeguard: compiling at {words.point_text(point)}")
                try:
                    self._compile(samples, point, options)
                finally:
                    progress.show("")
                gaps.add(self._contracts[-1])
                point = gaps.smallest()
        self._dispatch = self._dispatcher(self._contracts)
        for variant in self.variants:
            variant.is_final = self.refuses
        if not quiet:
            whole = words.region_text(self._scope["symbols"], self._scope["assume"])
            print(f"{words.counted(len(self.variants), 'variant')} for {whole}", file=sys.stderr)

    def _compile(self, samples: Samples, point: Point, options: Json) -> None:
        args, kwargs = samples.real(point)
        tensors = input_tensors(args, kwargs)
        marks = tuple(
            tuple(
                Mark("weak") if dim.free_symbols and size >= 2 else Mark("static", size, size)
                for dim, size in zip(item.dims, tensor.shape, strict=True)
            )
            for item, tensor in zip(self._declared.inputs, tensors, strict=True)
        )
        # After a graph break, guards would be about tensors whose sizes are not known here.
        variant = Variant(self._declared.function, marks, options | {"fullgraph": True})
        try:
            with marked(tensors, variant.attributes), assist(self._client):
                variant.run(*args, **kwargs)
        except Exception as error:
            failure, cause = self._blame(samples, point, error)
            raise failure from cause
        variant.settle(tensors, self._names, is_whole=True)
        assert variant.contract is not None
        inputs = variant.contract["inputs"]
        named = {name: inputs[input_name(index)] for index, name in enumerate(self._names)}
        self.variants.append(variant)
        self._contracts.append(variant.contract | {"inputs": named, "aliases": None})

    def _blame(
        self, samples: Samples, point: Point, refusal: Exception
    ) -> tuple[ExportError, Exception]:
        args, kwargs = samples.real(point)
        where = words.point_text(point)
        try:
            self._declared.function(*args, **kwargs)
        except Exception as cause:
            line = raising_line(cause)
            lines = [f"the model itself fails at {where}", words.error_text(cause)]
            error = ModelError("\n  ".join(lines + ([words.line_text(line)] if line else [])), line)
            error.shapes, error.sizes = self._declared.shapes_at(point), point
            return error, cause
        failure = TraceError(
            f"PyTorch cannot compile the model as one graph at {where}, although it runs there\n"
            f"  {words.error_text(refusal)}"
        )
        failure.sizes = point
        return failure, refusal

    def select(self, tensors: Sequence[torch.Tensor]) -> Variant | None:
        """None outside the range."""
        shapes = dict(zip(self._names, (tensor.shape for tensor in tensors), strict=False))
        if len(tensors) != len(self._names) or self._dispatch is None or self._in_range(shapes) < 0:
            return None
        return self.variants[self._dispatch(shapes)]

    def refusal(self, tensors: Sequence[torch.Tensor]) -> OutOfRangeError:
        if len(tensors) != len(self._names):
            given = words.counted(len(tensors), "tensor")
            return OutOfRangeError(f"the call has {given}, and {len(self._names)} are declared")
        shapes = {name: [*tensor.shape] for name, tensor in zip(self._names, tensors, strict=True)}
        return out_of_range(shapes, self._scope)
