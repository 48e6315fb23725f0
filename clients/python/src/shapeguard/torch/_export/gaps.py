"""Where to trace next: a general point of what the code so far leaves out."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator, Sequence

from shapeguard._client import Client
from shapeguard._errors import ContradictionError, Error
from shapeguard._results import Json, Point
from shapeguard.covering import words
from shapeguard.covering.errors import IncompleteError
from shapeguard.torch._ranges.declared import Declared, Size

_NEARBY = 16
_SMALLEST_GENERAL = 7
_BOXES_SHOWN = 4
_MAPPING_MS = 5000


def _candidates(size: Size, now: int) -> Iterator[int]:
    """Sizes from the most general to the least: ordinary ones near the example, and only then
    those near the gap's smallest. Odd ones come first, as they divide into nothing evenly."""
    usual = max(size.example, _SMALLEST_GENERAL)
    for centre in (usual, 2 * usual, 2 * now, now + _NEARBY // 2):
        if size.high is not None:
            centre = min(centre, size.high)
        near = range(centre - _NEARBY // 2, centre + _NEARBY // 2 + 1)
        ranked = sorted((n < 3, n in (size.low, size.high), 1 - n % 2, -n) for n in near)
        yield from (-rank[-1] for rank in ranked if -rank[-1] >= 2)


class Gaps(contextlib.AbstractContextManager["Gaps"]):
    """The part of a declared range that no contract added so far accepts."""

    def __init__(self, client: Client, declared: Declared, timeout_ms: int) -> None:
        self._cache = client.cache(f"gaps-{uuid.uuid4().hex}")
        self._cache.load([])
        self._declared = declared
        self._timeout_ms = timeout_ms

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(Error):
            self._cache.drop()

    def add(self, contract: Json) -> None:
        self._cache.add(contract, timeout_ms=self._timeout_ms)

    def holds(self, point: Point) -> bool:
        if not self._declared.allows(point):
            return False
        request = {"inputs": self._declared.shapes_at(point)}
        result = self._cache.reuse(request, brief=True, timeout_ms=self._timeout_ms)
        return bool(result["action"] != "reuse")

    def smallest(self) -> Point | None:
        """None if it is proved that there is no gap."""
        scope = self._declared.scope()
        result = self._cache.coverage(scope, brief=True, timeout_ms=self._timeout_ms)
        if result["covered"] is None:
            error = IncompleteError(
                f"no gap is left that could be found, but that is not proved ({result['reason']}); "
                "raise `timeout_ms`, or declare a narrower range"
            )
            error.uncovered = []
            raise error
        return None if result["covered"] else self._declared.point_of(result["gap"])

    def generalised(self, point: Point, names: Sequence[str] | None = None) -> Point:
        """Moves each size in turn, within the gap, away from 0, 1 and the other sizes. A trace
        there meets fewer coincidences, and so serves more."""
        for name in 2 * [*(point if names is None else names)]:
            others = {value for other, value in point.items() if other != name}
            values = dict.fromkeys(_candidates(self._declared.sizes[name], point[name]))
            moves = (point | {name: n} for n in sorted(values, key=others.__contains__))
            point = next(filter(self.holds, moves), point)
        return point


def needed(client: Client, contracts: Sequence[Json], scope: Json, timeout_ms: int) -> list[int]:
    """The indices of the contracts that remain once each is dropped that the others make needless
    within the scope. Later ones serve special cases, so they are the first to go."""
    kept = list(range(len(contracts)))
    for index in reversed(range(len(contracts))):
        others = [contracts[other] for other in kept if other != index]
        own = scope | {"assume": [*scope["assume"], *contracts[index]["guards"]]}
        try:
            result = client.coverage(others, own, brief=True, timeout_ms=timeout_ms)
            is_needless = result["covered"] is True
        except ContradictionError:  # it serves nothing of the scope
            is_needless = True
        if is_needless:
            kept.remove(index)
    return kept


def incomplete(
    client: Client, contracts: Sequence[Json], scope: Json, limit: int, line: Json | None
) -> IncompleteError:
    """The error for a search that has reached its limit. `line` keeps splitting the range."""
    result = client.coverage(contracts, scope, timeout_ms=_MAPPING_MS)
    boxes = result.get("uncovered", [])
    lines = [f"stopped at max_programs={limit}, with part of the range not covered"]
    lines += [f"not covered: {words.box_text(box)}" for box in boxes[:_BOXES_SHOWN]]
    if "gap" in result and (len(boxes) > _BOXES_SHOWN or not result.get("uncovered_complete")):
        lines.append(f"and more; the smallest is {words.shapes_text(result['gap'])}")
    if line:
        lines.append(f"this keeps specialising: {words.line_text(line)}")
    error = IncompleteError("\n  ".join(lines), line)
    error.gap, error.uncovered = result.get("gap"), boxes
    return error
