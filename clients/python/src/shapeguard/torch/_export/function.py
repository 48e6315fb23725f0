"""`torch.export.export` for the whole of a declared range."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Mapping
from typing import Any

import torch

from shapeguard._client import Client, default_client
from shapeguard._errors import InvalidRequestError
from shapeguard._results import Json
from shapeguard.covering import words
from shapeguard.covering.errors import ModelError
from shapeguard.torch._assist.block import assist
from shapeguard.torch._export.programs import ExportedVariants
from shapeguard.torch._export.saving import MANIFEST_VERSION
from shapeguard.torch._export.served import Served, as_contract, broken, describe
from shapeguard.torch._export.tracer import Failure, Search
from shapeguard.torch._export.tracing import Lowering
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._ranges.samples import Samples, Supplier

_DISPATCHER_MS = 5000


def _widest(search: Search) -> Json | None:
    """The fix that leaves only what the programs serve."""
    if not search.served:
        return None
    scope = search.declared.scope()
    for name, value in search.served[0].point.items():
        scope["symbols"][name]["hint"] = value
    each = [[f"({text})" for text, _ in item.conditions] for item in search.served]
    shared = [text for text in each[0] if all(text in other for other in each)]
    rests = [" and ".join(text for text in own if text not in shared) or "True" for own in each]
    contract = scope | {"guards": [*shared, " or ".join(rests)]}
    report = search.client.check(contract, timeout_ms=search.timeout_ms)
    return report.fix or report.json.get("partial_fix")


def _moves_only_what_was_left_open(declared: Declared, fix: Json) -> bool:
    """`Dim.AUTO` and `Dim.DYNAMIC` promise no more than the bounds that they are given."""
    for name, bounds in fix["symbols"].items():
        size = declared.sizes[name]
        for end, old in (("min", size.low), ("max", size.high)):
            if bounds.get(end, old) != old and getattr(size.hint, end, 0) is not None:
                return False
    words = {word for text in fix["assume"] for word in re.findall(r"\w+", text)}
    return all(size.hint is not None for name, size in declared.sizes.items() if name in words)


def _failure_lines(failure: Failure, declared: Declared) -> list[str]:
    shapes = words.shapes_text(declared.shapes_at(failure.point))
    return [
        f"the model itself fails at {words.point_text(failure.point)}, with {shapes}",
        words.error_text(failure.error) if failure.error else "the check of its graph proves that",
        *([words.line_text(failure.line)] if failure.line else []),
    ]


def _refusal(failure: Failure, declared: Declared, fix: Json | None) -> ModelError:
    lines = _failure_lines(failure, declared)
    if fix:
        lines.append(f"It works with {fix['summary']}. Declare that, or pass narrow=True:")
        lines += [f"  {words.printable(line)}" for line in fix["dims"]]
    error = ModelError("\n  ".join(lines), failure.line)
    error.shapes, error.sizes, error.fix = declared.shapes_at(failure.point), failure.point, fix
    return error


def _narrowed(scope: Json, fix: Json) -> Json:
    symbols = {name: own | fix["symbols"].get(name, {}) for name, own in scope["symbols"].items()}
    return scope | {"symbols": symbols, "assume": [*scope["assume"], *fix["assume"]]}


def _splitting_lines(search: Search, item: Served) -> list[Json]:
    """The lines behind its own guards, or else behind those that keep the others from it."""
    if len(search.served) == 1:
        return []
    lines = [line for _, line in item.conditions if line]
    for other in search.served:
        if not lines:
            unmet = broken(search.client, other.conditions, item.point)
            lines = [line for _, line in unmet if line]
    return [line for index, line in enumerate(lines) if line not in lines[:index]]


def _manifest(search: Search, scope: Json, notes: list[str]) -> Json:
    programs = [
        {
            "name": f"model_{index}" if index else "model",
            "contract": as_contract(scope, item.conditions),
            "serves": describe(search.client, scope, item.conditions),
            "split_by": _splitting_lines(search, item),
        }
        for index, item in enumerate(search.served)
    ]
    contracts: list[Any] = [program["contract"] for program in programs]
    doubts = dict.fromkeys(doubt for item in search.served for doubt in item.doubts)
    return {
        "version": MANIFEST_VERSION,
        "declared": scope,
        "programs": programs,
        "leaves": {item.name: item.position for item in search.declared.inputs},
        "dispatcher": search.client.guard(contracts, timeout_ms=_DISPATCHER_MS),
        "notes": [*notes, *(f"not checked: {doubt}" for doubt in doubts)],
    }


def export(
    mod: torch.nn.Module,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    inputs: Supplier | None = None,
    lower: Lowering | None = None,
    narrow: bool = False,
    max_programs: int = 32,
    quiet: bool = False,
    client: Client | None = None,
    timeout_ms: int = 60_000,
    **options: Any,
) -> ExportedVariants:
    """`torch.export.export`, with the same arguments, that gives as many programs as it takes to
    serve every size in `dynamic_shapes`, and proves that they do.

    `inputs` may supply the arguments for other sizes, from each Dim's size by its name. `lower`,
    such as `ExportedProgram.run_decompositions`, is applied to each trace, and the guards that it
    adds count too. `timeout_ms` is for one proof.

    If the model fails in the range, that is a `ModelError`, unless `narrow` asks for the widest
    range that works. Needing more than `max_programs` is an `IncompleteError`.
    """
    if not isinstance(mod, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, not {type(mod).__name__}")
    if not isinstance(args, tuple):
        raise TypeError(f"`args` must be a tuple of example inputs, not {type(args).__name__}")
    if max_programs < 1:
        raise InvalidRequestError(f"max_programs is {max_programs}, and must be at least 1")
    inspect.signature(torch.export.export).bind(mod, args, **options)
    client, progress = client or default_client, words.Progress(not quiet)
    declared = Declared(mod, (args, dict(kwargs or {})), dynamic_shapes)
    samples = Samples(declared, inputs)
    search = Search(
        client, mod, declared, samples, options, lower, max_programs, timeout_ms, progress
    )
    try:
        with assist(client):
            search.run()
    finally:
        progress.show("")
    scope, notes = declared.scope(), []
    if search.failures:
        failure, fix = search.failures[0], _widest(search)
        if not fix or not (narrow or _moves_only_what_was_left_open(declared, fix)):
            raise _refusal(failure, declared, fix) from failure.error
        scope = _narrowed(scope, fix)
        search.drop_needless(scope)
        notes.append(
            f"narrowed to {fix['summary']}: {'; '.join(_failure_lines(failure, declared))}"
        )
    programs = [item.program for item in search.served]
    variants = ExportedVariants(programs, _manifest(search, scope, notes))
    if not quiet:
        print(variants, file=sys.stderr)
    return variants
