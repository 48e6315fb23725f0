"""Contracts of exported programs, read by the same code as .pt2 archives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import torch

from shapeguard._client import Client, default_client
from shapeguard._errors import InvalidRequestError
from shapeguard._results import Json, Report
from shapeguard.torch._check.archive import archive_of


def _places(path: str, spec: Any) -> Iterator[tuple[str, Any]]:
    """`dynamic_shapes` nests like the inputs, so a dimension's path is its input and its axis."""
    is_range = isinstance(spec, Mapping) and spec and spec.keys() <= {"min", "max"}
    if isinstance(spec, Mapping | list | tuple) and not is_range:
        for key, inner in spec.items() if isinstance(spec, Mapping) else enumerate(spec):
            yield from _places(f"{path}.{key}", inner)
    elif is_range or type(spec).__name__ in ("Dim", "_DerivedDim"):
        yield path, spec
    elif getattr(spec, "min", None) is not None or getattr(spec, "max", None) is not None:
        yield path, (2 if spec.min is None else spec.min, spec.max)  # Dim.DYNAMIC(min=, max=)


def _intended(program: torch.export.ExportedProgram, dims: Any) -> Any:
    """Ranges by name as they are, and the `dynamic_shapes` of `torch.export.export` by place."""
    if not dims or isinstance(dims, str):
        return dims or None
    call = program.module_call_graph[0].signature
    names = (call and call.forward_arg_names) or []
    if not isinstance(dims, Mapping):
        if all(isinstance(line, str) for line in dims):
            return dims
        if len(dims) > len(names):
            raise InvalidRequestError(f"{len(dims)} shapes are given for the inputs {names}")
        dims = dict(zip(names, dims, strict=False))
    ranges: Json = {}
    for name, spec in dims.items():
        ranges.update(_places(name, spec) if name in names else {name: spec})
    return ranges or None


def _archive(program: torch.export.ExportedProgram) -> bytes:
    if not isinstance(program, torch.export.ExportedProgram):
        raise TypeError(f"expected what torch.export.export returns, not {type(program).__name__}")
    return archive_of(program)


def contract(
    program: torch.export.ExportedProgram,
    dims: Any = None,
    *,
    client: Client | None = None,
    **options: Any,
) -> Json:
    """The contract that `shapeguard import` gives for the program's archive.

    `dims` gives the intended ranges, such as `{"x.0": (4, 64)}`, or is the `dynamic_shapes` that
    `torch.export.export` takes. With `Dim.AUTO` or `Dim.DYNAMIC` the program has only the ranges
    that tracing left.
    """
    archive = _archive(program)
    return (client or default_client).import_model(archive, _intended(program, dims), **options)


def check(
    program: torch.export.ExportedProgram,
    dims: Any = None,
    *,
    client: Client | None = None,
    timeout_ms: int = 10_000,
    **options: Any,
) -> Report:
    """Does the program take every size that it declares, or that `dims` says it should?

    `assert check(program)` fails unless that is proved, and shows the failing sizes.
    """
    archive, client = _archive(program), client or default_client
    return client.check(archive, _intended(program, dims), timeout_ms=timeout_ms, **options)
