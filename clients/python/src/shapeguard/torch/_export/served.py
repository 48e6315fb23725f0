"""The part of the declared range that one trace serves."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Sequence

from torch.export import ExportedProgram

from shapeguard._client import Client
from shapeguard._errors import ContradictionError
from shapeguard._results import Json, Point
from shapeguard.covering.words import region_text
from shapeguard.torch._check import exported
from shapeguard.torch._export.tracing import Condition, Trace

_PLANNING_MS = 3000
_ABOUT_SMALL_SIZES = "PyTorch traced with "  # which a trace's conditions account for
_NEEDLESS = ("implied_by_ranges", "implied_by_guards")


def as_contract(scope: Json, conditions: Sequence[Condition]) -> Json:
    contract = {"version": 1, **scope, "guards": [text for text, _ in conditions]}
    lines = [line for _, line in conditions]
    return contract | ({"origins": lines} if any(lines) else {})


def _plan(client: Client, scope: Json, conditions: Sequence[Condition]) -> Json:
    """With the symbols as the one input, so that the result speaks of them."""
    symbols = scope["symbols"]
    bare = {"symbols": symbols, "inputs": {"all.sizes": [*symbols]}}
    contract = bare | {"guards": [text for text, _ in conditions]}
    plan: Json = client.call("guard", contract=contract, format="json", timeout_ms=_PLANNING_MS)
    return plan


def pruned(client: Client, scope: Json, conditions: Sequence[Condition]) -> list[Condition]:
    """The same conjunction, without what the declared range or the other conditions imply."""
    lines: dict[str, Json | None] = {}
    for text, line in conditions:
        lines[text] = lines.get(text) or line
    unique = [*lines.items()]
    dropped = _plan(client, scope, unique)["dropped"]
    needless = {item["index"] for item in dropped if item["reason"] in _NEEDLESS}
    return [condition for index, condition in enumerate(unique) if index not in needless]


def describe(client: Client, scope: Json, conditions: Sequence[Condition]) -> str:
    """`b=1..4 n=8..400 where n % 8 == 0`"""
    plan = _plan(client, scope, conditions)
    dims = dict(zip(scope["symbols"], json.loads(plan["code"])["inputs"][0]["dims"], strict=True))
    steps = [
        f"{name} % {dim['modulus']} == {dim['remainder']}"
        for name, dim in dims.items()
        if dim.get("modulus", 0) > 1
    ]
    place = re.compile(r"L\['all.sizes'\]\.shape\[(\d+)\]")
    tests = [place.sub(lambda at: [*dims][int(at[1])], test["condition"]) for test in plan["tests"]]
    return region_text(dims, [*steps, *(f"({t})" if " or " in t else t for t in tests)])


def broken(client: Client, conditions: Sequence[Condition], point: Point) -> list[Condition]:
    """Those that do not hold at the point."""
    symbols = {name: (value, value) for name, value in point.items()}
    calls = [("decide", {"expr": text, "symbols": symbols}) for text, _ in conditions]
    found = []
    for condition, answer in zip(conditions, client.batch(calls, return_errors=True), strict=True):
        if isinstance(answer, Exception) and not isinstance(answer, ContradictionError):
            raise answer
        if isinstance(answer, Exception) or answer["verdict"] != "true":
            found.append(condition)
    return found


@dataclasses.dataclass
class Served:
    """`doubts` say what the check of its graph left open."""

    program: ExportedProgram
    point: Point
    conditions: list[Condition]
    doubts: list[str]


def _in_declared_symbols(own: Json, scope: Json) -> list[Condition]:
    """The guards of a program's own contract that are about its input sizes alone."""
    names: dict[str, str] = {}
    for mine, theirs in zip(scope["inputs"].values(), own["inputs"].values(), strict=True):
        for dim, size in zip(mine, theirs, strict=True):
            if size in own.get("symbols", ()):
                names.setdefault(size, f"({dim})")
    others = own.get("symbols", {}).keys() - names.keys()
    guards = own.get("guards", [])
    found: list[Condition] = []
    for guard, origin in zip(guards, own.get("origins", [None] * len(guards)), strict=True):
        if others.isdisjoint(re.findall(r"\w+", guard)):
            text = re.sub(r"(?<![\w.])\w+", lambda word: names.get(word[0], word[0]), guard)
            place = {key: origin[key] for key in ("file", "line") if key in (origin or ())}
            found.append((text, place if len(place) == 2 else None))
    return found


def check_graph(
    client: Client, trace: Trace, scope: Json, conditions: list[Condition], timeout_ms: int
) -> tuple[list[Condition], list[str]]:
    """What the graph needs beyond the trace's conditions, such as an index that stays within its
    table; and what could not be examined."""
    assert trace.program is not None
    own = exported.contract(trace.program, client=client, timeout_ms=timeout_ms)
    doubts = [*own.get("unread", ()), *own.get("unchecked", ())]
    doubts = [doubt for doubt in doubts if not doubt.startswith(_ABOUT_SMALL_SIZES)]
    needs = _in_declared_symbols(own, scope)
    served = scope | {"assume": [*scope["assume"], *(text for text, _ in conditions)]}
    contract = served | {"guards": [text for text, _ in needs]}
    return ([] if client.check(contract, brief=True, timeout_ms=timeout_ms) else needs), doubts
