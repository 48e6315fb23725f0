"""Where to trace next: a general point of what the programs so far leave out."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator, Sequence

from shapeguard._errors import ContradictionError, Error
from shapeguard._results import Point
from shapeguard.covering.errors import IncompleteError
from shapeguard.covering.space import SIZES, Condition, Space, names_in, pinned

_NEARBY = 16
_SMALLEST_GENERAL = 7


def _candidates(low: int, high: int | None, example: int, now: int) -> Iterator[int]:
    """Sizes from the most general to the least: ordinary ones near the example, and only then
    those near the gap's smallest. Odd ones come first, as they divide into nothing evenly."""
    usual = max(example, _SMALLEST_GENERAL)
    for centre in (usual, 2 * usual, 2 * now, now + _NEARBY // 2):
        centre = centre if high is None else min(centre, high)
        near = range(max(centre - _NEARBY // 2, low, 2), centre + _NEARBY // 2 + 1)
        ranked = sorted(near, key=lambda n: (n < 3, n in (low, high), 1 - n % 2, -n))
        yield from (n for n in ranked if high is None or n <= high)


class Gaps(contextlib.AbstractContextManager["Gaps"]):
    """The part of a space that none of the regions added so far holds."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._scope = space.of_symbols()
        self._tied = set().union(*map(names_in, self._scope["assume"]))
        self._cache = space.client.cache(f"gaps-{uuid.uuid4().hex}")
        self._cache.load([])

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(Error):
            self._cache.drop()

    def add(self, conditions: Sequence[Condition]) -> None:
        contract = self._scope | {"guards": [text for text, _ in conditions]}
        self._cache.add(contract, timeout_ms=self._space.timeout_ms)

    def smallest(self, conditions: Sequence[Condition] = ()) -> Point | None:
        """Among the points at which the conditions hold. None if there is proved to be none."""
        scope = self._scope | {"assume": [*self._scope["assume"], *(c for c, _ in conditions)]}
        try:
            result = self._cache.coverage(scope, brief=True, timeout_ms=self._space.timeout_ms)
        except ContradictionError:
            return None
        if result["covered"] is None:
            error = IncompleteError(
                f"no gap is left that could be found, but that is not proved ({result['reason']}); "
                "raise `timeout_ms`, or declare a narrower range"
            )
            error.uncovered = []
            raise error
        sizes = None if result["covered"] else result["gap"][SIZES]
        return None if sizes is None else dict(zip(self._space.symbols, sizes, strict=True))

    def _moved(self, point: Point, name: str, value: int, settled: set[str]) -> Point | None:
        """Sizes that a fact ties to this one may follow it, unless they are settled."""
        found = self.smallest(pinned(point | {name: value}))
        if found is None and name in self._tied:
            kept = {n: size for n, size in point.items() if n in settled or n not in self._tied}
            found = self.smallest(pinned(kept | {name: value}))
        return found

    def generalised(self, point: Point, names: Sequence[str] | None = None) -> Point:
        """Moves each size in turn, within the gap, away from 0, 1 and the other sizes. A trace
        there meets fewer coincidences, and so serves more. Only those with these `names` move."""
        example, names = self._space.example or {}, [*(point if names is None else names)]
        settled = point.keys() - names
        for name in 2 * names:
            own = self._space.symbols[name]
            others = {value for other, value in point.items() if other != name}
            values = _candidates(own["min"], own.get("max"), example.get(name, 0), point[name])
            ranked = sorted(dict.fromkeys(values), key=others.__contains__)
            if moved := next(
                filter(None, (self._moved(point, name, n, settled) for n in ranked)), None
            ):
                point = moved
                settled.add(name)
        return point
