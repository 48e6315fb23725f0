"""The points at the edges of what a program serves, where a wrong one is most likely to show."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from shapeguard._results import Point
from shapeguard.covering.space import Condition, Space, names_in, pinned, substituted

_FAR = 1 << 48  # a bound above this is only that of any size
_BEYOND_THE_TRACE = 101  # how far out a size without a maximum is tried


def _ends(space: Space, name: str, conditions: list[Condition], traced: int) -> list[Point | None]:
    """The smallest point with the least value of the symbol, and that with its greatest."""
    low, high = space.extent(name, conditions)
    if high is None or (high > _FAR and "max" not in space.symbols[name]):
        high = 2 * max(traced, low) + _BEYOND_THE_TRACE
    return [
        space.least([*conditions, (f"{name} {end}", None)]) for end in (f"<= {low}", f">= {high}")
    ]


def _candidates(space: Space, conditions: list[Condition], traced: Point) -> Iterator[Point | None]:
    corner: list[Condition] = []
    for name in space.symbols:
        if last := _ends(space, name, conditions + corner, traced[name])[1]:
            corner += pinned({name: last[name]})
    yield from (space.least(conditions), space.least(conditions + corner), traced)
    for name in space.symbols:
        yield from _ends(space, name, conditions, traced[name])
        others = pinned({other: size for other, size in traced.items() if other != name})
        yield _ends(space, name, conditions + others, traced[name])[0]
    for text, _ in conditions:
        for name in sorted(names_in(text) & space.symbols.keys()):
            for step in ("+ 1", "- 1"):
                beside = substituted(text, {name: f"{name} {step}"})
                yield space.least([*conditions, (f"not ({beside})", None)])


def _inner(space: Space, conditions: list[Condition], traced: Point, seed: int) -> Point | None:
    """A point that is not much larger than the traced one, and the same on every run."""
    chance, chosen = random.Random(seed), [*conditions]
    for name in space.symbols:
        low, high = space.extent(name, chosen)
        near = 2 * max(traced[name], low) + _BEYOND_THE_TRACE
        least = chance.randint(low, near if high is None else min(high, near))
        if point := space.least([*chosen, (f"{name} >= {least}", None)]):
            chosen += pinned({name: point[name]})
    return space.least(chosen)


def edge_points(
    space: Space, conditions: Sequence[Condition], traced: Point, inner: int = 0
) -> list[Point]:
    """Within the conditions: the smallest and the greatest point, the traced one, each size at its
    two ends, and for each condition a point next to one at which it fails. Then up to `inner`
    points at random."""
    if space.broken([*conditions, *((fact, None) for fact in space.scope["assume"])], traced):
        traced = space.least(conditions) or traced
    others = (_inner(space, [*conditions], traced, seed) for seed in range(inner))
    found = [
        point
        for point in (*_candidates(space, [*conditions], traced), *others)
        if point is not None
    ]
    return [point for index, point in enumerate(found) if point not in found[:index]]
