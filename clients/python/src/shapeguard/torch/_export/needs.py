"""What a traced graph needs beyond its guards, such as an index that stays within its table."""

from __future__ import annotations

from typing import NamedTuple

import torch

from shapeguard._results import Json
from shapeguard.covering import Condition, Space, words
from shapeguard.covering.space import names_in, substituted
from shapeguard.torch._check import exported
from shapeguard.torch._export.tracing import user_inputs, user_outputs
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._symbolic.mirror import hints_of


class Needs(NamedTuple):
    """`notes` say what the check left open. With `of_data`, the program refuses some data."""

    conditions: list[Condition]
    notes: list[str]
    of_data: bool


def _results_from_the_data(program: torch.export.ExportedProgram) -> list[str]:
    return [
        f"dimension {axis} of result {index} depends on the data, and not only on the sizes"
        for index, value in enumerate(user_outputs(program))
        for axis, size in enumerate(value.shape if isinstance(value, torch.Tensor) else ())
        if isinstance(size, torch.SymInt)
        and not hints_of(size.node.shape_env).keys() >= size.node.expr.free_symbols
    ]


def _line_of(origin: Json | None) -> Json | None:
    place: Json = {key: origin[key] for key in ("file", "line") if origin and key in origin}
    return place if len(place) == 2 else None


def needs_of(program: torch.export.ExportedProgram, space: Space, declared: Declared) -> Needs:
    """From the program's own contract, in the declared symbols."""
    own = exported.contract(program, client=space.client, timeout_ms=space.timeout_ms)
    # The conditions of a trace account for sizes 0 and 1.
    unchecked = zip(own.get("unchecked", ()), own.get("unchecked_details", ()), strict=True)
    doubts = [sentence for sentence, details in unchecked if details["kind"] != "small_sizes"]
    notes = [f"not checked: {doubt}" for doubt in (*own.get("unread", ()), *doubts)]
    names: dict[str, int | str] = {}
    # An integer that the trace has fixed is no input of the program's.
    values = user_inputs(program)
    inputs = [
        space.scope["inputs"][item.name]
        for item in declared.inputs
        if not isinstance(values[item.position], int)
    ]
    for mine, theirs in zip(inputs, own["inputs"].values(), strict=True):
        for dim, size in zip(mine, theirs, strict=True):
            if size in own.get("symbols", ()):
                names.setdefault(size, dim)
    others = own.get("symbols", {}).keys() - names.keys()
    guards, conditions, on_data = own.get("guards", []), [], []
    for guard, origin in zip(guards, own.get("origins", [None] * len(guards)), strict=True):
        line = _line_of(origin)
        if others.isdisjoint(names_in(guard)):
            conditions.append((substituted(guard, names), line))
        elif not space.client.check(
            own
            | {
                "guards": [guard],
                "origins": None,
                "unchecked": [],
                "unchecked_details": [],
                "unread": [],
            },
            brief=True,
        ):
            place = f", at {words.line_text(line)}" if line else ""
            on_data.append(f"it needs {guard} of the data{place}")
    return Needs(conditions, [*notes, *on_data, *_results_from_the_data(program)], bool(on_data))
