"""`torch.export.export` for the whole of a declared range."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import torch
from torch.export import ExportedProgram

from shapeguard._client import Client, default_client
from shapeguard._errors import InvalidRequestError
from shapeguard.covering import cover
from shapeguard.torch._assist.block import assist
from shapeguard.torch._export.tracer import Exporter, Lowered, Lowering, quietly
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._ranges.samples import Samples, Supplier
from shapeguard.torch._ship import aoti
from shapeguard.torch._ship.programs import ExportedVariants


def _lowering(lower: Any) -> Lowering | None:
    if lower == "aoti":
        return aoti.compiled
    if lower is not None and not callable(lower):
        raise InvalidRequestError(f'`lower` is {lower!r}, and must be "aoti" or a function')

    def lowered(program: ExportedProgram) -> Lowered:
        if not isinstance(result := lower(program), ExportedProgram):
            raise InvalidRequestError(
                f"`lower` must return an ExportedProgram, not {type(result).__name__}"
            )
        return Lowered(result)

    return lower and lowered


def export(
    mod: torch.nn.Module,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    assume: str | Sequence[str] = (),
    inputs: Supplier | None = None,
    lower: Callable[[ExportedProgram], ExportedProgram] | Literal["aoti"] | None = None,
    narrow: bool = False,
    max_programs: int = 32,
    verify: bool = True,
    quiet: bool = False,
    client: Client | None = None,
    timeout_ms: int = 60_000,
    **options: Any,
) -> ExportedVariants:
    """`torch.export.export`, with the same arguments, that gives as many programs as it takes to
    serve every size in `dynamic_shapes`, and proves that they do.

    `assume` relates the Dims by their names, as in "t == s + p". `inputs` may supply the arguments
    for other sizes, from each Dim's size by its name. `lower` is applied to each trace, and the
    guards that it adds count too: "aoti" compiles with AOTInductor. `timeout_ms` is for one proof.

    If the model fails in the range, that is a `ModelError`, unless `narrow` asks for the widest
    range that works. Needing more than `max_programs` is an `IncompleteError`. With `verify`, each
    program is run against the model at its edges, and a difference is a `MismatchError`.
    """
    if not isinstance(mod, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, not {type(mod).__name__}")
    if not isinstance(args, tuple):
        raise TypeError(f"`args` must be a tuple of example inputs, not {type(args).__name__}")
    inspect.signature(torch.export.export).bind(mod, args, **options)
    client = client or default_client
    declared = Declared(mod, (args, dict(kwargs or {})), dynamic_shapes)
    declared.assume(client, assume)
    space, samples = declared.space(client, timeout_ms), Samples(declared, inputs)
    exporter = Exporter(space, declared, samples, options, _lowering(lower))
    with quietly():
        exporter.eager.fill_caches(space.least([]) or declared.example)
    with assist(client):
        found = cover(
            exporter, narrow=narrow, max_programs=max_programs, verify=verify, quiet=quiet
        )
    leaves = {item.name: item.position for item in declared.inputs}
    manifest = found.manifest | {"leaves": leaves, "training": mod.training}
    compiled = [made.product for made in found.programs if made.product]
    for entry, code in zip(manifest["programs"], compiled, strict=False):
        entry["aoti"] = {"files": [*code.files], "orders": code.orders}
    variants = ExportedVariants([made.program for made in found.programs], manifest, compiled)
    if not quiet:
        print(variants, file=sys.stderr)
    return variants
