"""What is added to PyTorch's error when it is right to refuse a program."""

from __future__ import annotations

import linecache
import re
import weakref
from collections.abc import Iterator, Mapping

import sympy

from shapeguard._client import Client
from shapeguard._results import Json
from shapeguard.torch._symbolic.lines import running_line
from shapeguard.torch._symbolic.mirror import Mirror, ShapeEnv, declared_ranges, hints_of
from shapeguard.torch._symbolic.printer import Expr, printed, renamed

_CHECK_MS = 2000

# By ShapeEnv and source, the sizes that were declared dynamic and are 0 or 1 in the example.
small_examples: weakref.WeakKeyDictionary[ShapeEnv, dict[str, int]] = weakref.WeakKeyDictionary()

# By ShapeEnv and guard, the file and line of the program that made it.
_lines: weakref.WeakKeyDictionary[ShapeEnv, dict[Expr, Json]] = weakref.WeakKeyDictionary()


def note_line(shape_env: ShapeEnv, guard: Expr) -> None:
    if line := running_line():
        _lines.setdefault(shape_env, {}).setdefault(guard, line)


def _name_of(source: str) -> str:
    """`x_0` for `L['x'].size()[0]`."""
    return "_".join(re.findall(r"\w+", re.sub(r"^L\[|\.size\(\)", "", source)))


def _declared_contract(shape_env: ShapeEnv) -> tuple[Json, list[Expr]]:
    """The guards, over the declared ranges and under the user's names; and as PyTorch has them.

    A Dim's name is shared by the dimensions that it ties, and a derived Dim is named by its
    expression, so the names carry the declared relations.
    """
    hints, ranges = hints_of(shape_env), declared_ranges.get(shape_env, {})
    dim_names = shape_env.source_name_to_debug_name
    symbols: Json = {}
    texts = {}
    for symbol, sources in shape_env.var_to_sources.items():
        if not sources or symbol not in hints or not hints[symbol].is_Integer:
            continue
        name = dim_names.get(sources[0].name) or _name_of(sources[0].name)
        texts[symbol.name] = name if name.isidentifier() else f"({name})"
        if name.isidentifier():
            low, high = ranges.get(symbol, (2 if symbol.is_positive else None, None))
            mode = "strict" if symbol in ranges else "relaxed"
            symbols[name] = {"min": low, "max": high, "hint": int(hints[symbol]), "mode": mode}
    guards = {
        guard.expr: text for guard in shape_env.guards if (text := renamed(guard.expr, texts))
    }
    return {"symbols": symbols, "guards": list(guards.values())}, list(guards)


def _describe(violation: Json, lines: list[Json | None]) -> Iterator[str]:
    """Its message, and the lines that made its guards."""
    yield f"  {violation['message']}"
    guards = [violation, *violation.get("related", ())]
    places = (lines[guard["index"]] for guard in guards if "index" in guard)
    for file, line in dict.fromkeys((place["file"], place["line"]) for place in places if place):
        yield f"    from {file}:{line}: {linecache.getline(file, line).strip()}".rstrip(": ")


def explain_ranges(shape_env: ShapeEnv, client: Client) -> str | None:
    """A failing size for each cause, and the widest declaration that is proved to pass."""
    contract, guards = _declared_contract(shape_env)
    has_dims = bool(shape_env.source_name_to_debug_name)
    report = client.check(contract, timeout_ms=_CHECK_MS)
    lines = [
        f"  {shape_env.source_name_to_debug_name.get(source) or _name_of(source)} is {size} in the "
        "example, and PyTorch fixes any size that is 0 or 1 there. Give an example of 2 or more."
        for source, size in small_examples.get(shape_env, {}).items()
    ]
    lines = list(dict.fromkeys(lines))
    places = [_lines.get(shape_env, {}).get(guard) for guard in guards]
    for violation in report.json.get("violations", ()):
        lines += _describe(violation, places)
    if not lines:
        return None
    if fix := report.fix or report.json.get("partial_fix"):
        lines.append(f"  Every guard is proved with {fix['summary']}{':' if has_dims else ''}")
        lines += [f"    {line}" for line in fix["dims"] if has_dims]
    return "\n".join(["shapeguard:", *lines])


def _spell(point: Mapping[str, int], symbols: frozenset[Expr]) -> str:
    return ", ".join(f"{name} = {point[name]}" for name in sorted(s.name for s in symbols))


def explain_branch(mirror: Mirror, expr: Expr, timeout_ms: int) -> str | None:
    """Sizes that show that a condition on the data really goes both ways."""
    question = printed(expr)
    result = None if isinstance(expr, sympy.Expr) else mirror.decision(expr, timeout_ms)
    if not question or not result or result.get("reason") != "varies":
        return None
    true_at, false_at = (_spell(result[at], question.symbols) for at in ("true_at", "false_at"))
    return (
        f"shapeguard:\n  {expr} is true at {true_at} and false at {false_at}. "
        "If only one can occur, say which with torch._check; otherwise use torch.cond."
    )
