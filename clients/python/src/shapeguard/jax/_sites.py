"""Who asks about a size: JAX itself, or the caller's code, where the answer is a branch."""

from __future__ import annotations

import dis
import functools
import inspect
import sys
import threading
from collections.abc import Hashable, Iterator, Mapping, Set
from types import FrameType
from typing import Any, NamedTuple

from shapeguard._results import Json

_ON_BEHALF = {f"__{name}__" for name in ("eq", "ne", "ge", "le", "gt", "lt", "hash")}
_GO_BETWEENS = {"shapeguard", "numpy", "weakref", "collections", "functools", "contextlib"}
_COMPARISONS = {dis.opmap["COMPARE_OP"], dis.opmap["CONTAINS_OP"]}


class _Hashed(threading.local):
    at: Hashable = None


_hashed = _Hashed()


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


class Site(NamedTuple):
    """Where a question is asked. In the caller's code, which is all but JAX's, it is a branch."""

    place: Hashable
    line: Json | None
    is_branch: bool


def asking_frame() -> FrameType:
    frame = sys._getframe(2)
    while frame.f_back and (
        frame.f_code.co_name in _ON_BEHALF or _package_of(frame) in _GO_BETWEENS
    ):
        frame = frame.f_back
    return frame


def is_jax(frame: FrameType) -> bool:
    return _package_of(frame) in ("jax", "jaxlib")


def line_among(frames: Iterator[tuple[FrameType, int]]) -> Json | None:
    """The first of these frames that is the caller's."""
    for frame, line in frames:
        if not is_jax(frame) and _package_of(frame) not in _GO_BETWEENS:
            return {"file": frame.f_code.co_filename, "line": line}
    return None


def _outwards(frame: FrameType | None) -> Iterator[tuple[FrameType, int]]:
    while frame:
        yield frame, frame.f_lineno
        frame = frame.f_back


def site() -> Site:
    """JAX's caches in C++ have no frame, but they hash a size just before they compare it."""
    frame = asking_frame()
    place = (frame.f_code, frame.f_lasti)
    is_lookup = _hashed.at == place and frame.f_code.co_code[frame.f_lasti] not in _COMPARISONS
    return Site(place, line_among(_outwards(frame)), not is_jax(frame) and not is_lookup)


@functools.lru_cache(maxsize=256)
def _loads_of_line(code: Any, line: int) -> list[dis.Instruction]:
    spans = [range(start, end) for start, end, own in code.co_lines() if own == line]
    steps = [step for step in dis.get_instructions(code) if step.opname.startswith("LOAD_")]
    return [step for step in steps if any(step.offset in span for span in spans)]


def _keys_at_hand(frame: FrameType) -> list[int]:
    """Those of the sets and dicts that the frame's line names, as in `n in {1, 2}` or
    `self.table.get(n)`. A look-up compares none of them with a size that hashes otherwise."""
    keys, value = [], None
    for step in _loads_of_line(frame.f_code, frame.f_lineno):
        if step.opname == "LOAD_CONST":
            value = step.argval
        elif step.opname == "LOAD_ATTR":
            value = inspect.getattr_static(value, step.argval, None)
        else:
            value = frame.f_locals.get(step.argval, frame.f_globals.get(step.argval))
        keys += (
            [key for key in value if type(key) is int] if isinstance(value, Set | Mapping) else []
        )
    return sorted(set(keys))


def note_hash(size: Any) -> None:
    """A look-up in the caller's table is a branch, so the size is compared with each key."""
    frame = asking_frame()
    _hashed.at = None
    is_found = not is_jax(frame) and any(size == key for key in _keys_at_hand(frame))
    _hashed.at = None if is_found else (frame.f_code, frame.f_lasti)
