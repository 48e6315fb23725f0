"""A program as AOTInductor's machine code."""

from __future__ import annotations

import dataclasses
import functools
import os
import pathlib
import tempfile
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.pt2_archive import constants as places

from shapeguard._errors import InvalidRequestError
from shapeguard.torch import _internals
from shapeguard.torch._export.tracer import Lowered
from shapeguard.torch._export.tracing import user_inputs, user_outputs
from shapeguard.torch._internals import pytree


@dataclasses.dataclass
class Compiled:
    """`files` are those of an AOTInductor package. The code does not look at its inputs' strides:
    `orders` has the dimensions of each input tensor from the outermost in memory."""

    program: ExportedProgram
    files: dict[str, bytes]
    orders: list[list[int]]

    def write(self, writer: Any, name: str) -> None:
        for file, data in self.files.items():
            writer.write_bytes(f"{places.AOTINDUCTOR_DIR}{name}/{file}", data)

    def module(self) -> torch.nn.Module:
        return _Runner(self)


def compiled(program: ExportedProgram) -> Lowered:
    """Inductor works in the program's own ShapeEnv, so that is where its guards end up."""
    inputs = user_inputs(program)
    if any(isinstance(value, torch.SymInt) for value in inputs):
        raise InvalidRequestError("AOTInductor takes no integer with a range; pass a tensor")
    orders = [
        sorted(range(own.dim()), key=lambda axis: -_example(own.stride(axis)))
        for own in inputs
        if isinstance(own, torch.Tensor)
    ]
    # A cached result would come without the guards that it was compiled with.
    options = {"aot_inductor.package": True, "fx_graph_cache": False}
    # Inductor would write a small buffer's value into the code, even if the model changes it.
    if program.graph_signature.buffers:
        options |= {"always_keep_tensor_constants": True, "joint_graph_constant_folding": False}
    with torch.no_grad():
        module = program.module(check_guards=False)
        paths = _internals.aot_compile(module, *program.example_inputs, options=options)
    files = {os.path.basename(path): pathlib.Path(path).read_bytes() for path in paths if path}
    return Lowered(program, Compiled(program, files, orders))


def _example(size: int | torch.SymInt) -> int:
    return size if isinstance(size, int) else size.node.hint


def _laid_out(tensor: torch.Tensor, like: torch.Tensor, order: list[int]) -> torch.Tensor:
    if (tensor.dtype, tensor.device) != (like.dtype, like.device):
        raise TypeError(
            f"an input is {tensor.dtype} on {tensor.device}, and the code was compiled for "
            f"{like.dtype} on {like.device}"
        )
    tensor = tensor.resolve_conj().resolve_neg()
    if all(isinstance(size, int) for size in (*like.shape, *like.stride())):
        if tensor.stride() == like.stride():
            return tensor
        return tensor.new_empty_strided(like.shape, like.stride()).copy_(tensor)
    if tensor.permute(order).is_contiguous():
        return tensor
    return torch.empty_permuted(tensor.shape, order, dtype=like.dtype, device=like.device).copy_(
        tensor
    )


class _Runner(torch.nn.Module):  # type: ignore[misc]
    """Checks all that the code takes for granted but the shapes, which the dispatcher has."""

    def __init__(self, code: Compiled) -> None:
        super().__init__()
        self._code = code
        self._inputs, self._outputs = user_inputs(code.program), user_outputs(code.program)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._code,)

    @functools.cached_property
    def _loader(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.pt2")
            with _internals.PT2ArchiveWriter(path) as writer:
                self._code.write(writer, "model")
            loader = _internals.AOTIModelPackageLoader(path, "model", False, 1, -1)
        # The programs write to the same buffers, and not each to its own copy.
        buffers = dict(self._code.program.named_buffers())
        shared = {name: buffers[name] for name in loader.get_constant_fqns() if name in buffers}
        if shared:
            loader.load_constants(shared, False, False, True)
        return loader

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        spec = self._code.program.call_spec
        call = args, {name: kwargs[name] for name in spec.in_spec.child(1).context}
        pairs = list(zip(spec.in_spec.flatten_up_to(call), self._inputs, strict=True))
        for given, like in pairs:
            if not isinstance(like, torch.Tensor) and given != like:
                raise ValueError(f"an input is {given!r}, and the code was compiled for {like!r}")
        pairs = [pair for pair in pairs if isinstance(pair[1], torch.Tensor)]
        tensors = [
            _laid_out(*pair, order) for pair, order in zip(pairs, self._code.orders, strict=True)
        ]
        results = self._loader.run(tensors)
        for (given, _), used in zip(pairs, tensors, strict=True):
            if used is not given and not torch.allclose(used, given, 0, 0, equal_nan=True):
                given.copy_(used)  # the model writes to this input
        leaves = [
            found.item()
            if isinstance(found, torch.Tensor) and not isinstance(like, torch.Tensor)
            else found
            for found, like in zip(results, self._outputs, strict=True)
        ]
        return pytree.tree_unflatten(leaves, spec.out_spec)
