"""Merges programs that compute the same.

A model may branch only to save work, as in `if padding: x = x[:, :n]`. The graph with the most
nodes is then right on the other side too.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from shapeguard.covering import Condition, Served, Space
from shapeguard.covering.space import all_of
from shapeguard.torch._export.equal_graphs import are_equal, outline
from shapeguard.torch._export.tracing import Trace

Traced = tuple[Trace, list[Condition]]  # with the conditions under which it is the model
Replayer = Callable[[Trace, list[Condition]], tuple[Trace, Served[Any]] | None]


def _widened(
    space: Space, item: Traced, group: list[Traced], replay: Replayer
) -> Served[Any] | None:
    """The item's graph, traced again over more sizes. What its first trace says of its shapes need
    not be true there, so that only suggests which others it equals. The second is proved to."""
    first, wider = item
    equal = [
        (trace, own)
        for trace, own in group
        if trace is first or are_equal(space, first, trace, own)
    ]
    either = [(" or ".join(all_of(own) for _, own in equal), None)]
    for condition in item[1] if len(equal) > 1 else ():
        rest = [other for other in wider if other is not condition]
        wider = rest if space.implies(rest, either) else wider
    if sum(space.implies(own, wider) for _, own in equal) < 2 or not (
        found := replay(first, wider)
    ):
        return None
    second, served = found
    outside = [(f"not ({all_of(served.conditions)})", None)]
    is_proved = space.implies(served.conditions, wider) and all(
        space.implies(own, outside) or are_equal(space, second, trace, own + served.conditions)
        for trace, own in equal
    )
    conditions = space.pruned(wider + served.conditions)
    return dataclasses.replace(served, conditions=conditions) if is_proved else None


def merged(space: Space, traced: Sequence[Traced], replay: Replayer) -> list[Served[Any]]:
    """Programs that each serve what several of these do."""
    groups = collections.defaultdict(list)
    for item in traced:
        groups[outline(item[0])].append(item)
    found: list[Served[Any]] = []
    for group in groups.values():
        for item in sorted(group, key=lambda own: -len(own[0].program.graph.nodes)):  # type: ignore[union-attr]
            if not any(space.implies(item[1], own.conditions) for own in found):
                found += filter(None, [_widened(space, item, group, replay)])
    return found
