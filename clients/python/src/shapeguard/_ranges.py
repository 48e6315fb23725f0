"""The intended ranges of a model's sizes, in the forms that people write them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from shapeguard._errors import InvalidRequestError

# (4, 64), {"min": 4, "max": 64}, a `torch.export.Dim`, or one size. None is an open bound.
Ranges = Mapping[str, Any]
Range = tuple[int, int | None]

_FORMS = '(4, 64), (4, None), {"min": 4, "max": 64}, a Dim with a name, or one size'


def _ends(spec: Any) -> tuple[Any, Any]:
    if isinstance(spec, tuple | list):
        low, high = spec
        return low, high
    if isinstance(spec, Mapping) and spec.keys() <= {"min", "max"}:
        return spec.get("min"), spec.get("max")
    if type(spec).__name__ in ("Dim", "_DerivedDim"):
        return spec.min, spec.max
    return spec, spec


def _whole(end: Any) -> int:
    if isinstance(end, bool | str) or end != int(end) or end < 0:
        raise ValueError
    return int(end)


def read_range(name: str, spec: Any) -> Range:
    """The least and the greatest size."""
    try:
        low, high = _ends(spec)
        is_open = high is None or float(high) == math.inf
        return 0 if low is None else _whole(low), None if is_open else _whole(high)
    except (TypeError, ValueError, OverflowError):
        raise InvalidRequestError(f"the range of {name} is {spec!r}; write {_FORMS}") from None
