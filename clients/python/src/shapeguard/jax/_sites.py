"""Who asks about a size: JAX itself, or the caller's code, where the answer is a branch."""

from __future__ import annotations

import dis
import functools
import inspect
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from types import FrameType
from typing import Any, NamedTuple

from shapeguard._results import Json

_ON_BEHALF = {f"__{name}__" for name in ("eq", "ne", "ge", "le", "gt", "lt", "hash")}
_GO_BETWEENS = {"shapeguard", "numpy", "weakref", "collections", "functools", "contextlib"}
# The functions of `jax.numpy` that give another result, and no error, for sizes that may differ.
_BRANCHING = {"array_equal", "cov", "cross"}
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
    is_branch = frame.f_code.co_name in _BRANCHING if is_jax(frame) else True
    return Site(place, line_among(_outwards(frame)), is_branch and not is_lookup)


@functools.lru_cache(maxsize=256)
def _steps_of_line(code: Any, line: int) -> list[dis.Instruction]:
    spans = [range(start, end) for start, end, own in code.co_lines() if own == line]
    return [step for step in dis.get_instructions(code) if any(step.offset in s for s in spans)]


def _values_at_hand(frame: FrameType) -> Iterator[Any]:
    """What the frame's line names, such as the table of `self.table.get(n)`. `set` stands for one
    that the line builds, and any constant before a `dict` that it builds may be a key."""
    value, constants = None, []
    for step in _steps_of_line(frame.f_code, frame.f_lineno):
        if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            constants.append(value := step.argval)
        elif step.opname in ("BUILD_MAP", "BUILD_CONST_KEY_MAP"):
            value = dict.fromkeys(constants)
        elif step.opname == "LOAD_ATTR":
            value = inspect.getattr_static(value, step.argval, None)
        elif step.opname == "BUILD_SET" or step.argval in ("set", "frozenset"):
            value = set
        elif step.opname.startswith("LOAD_"):
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            *others, value = (frame.f_locals.get(n, frame.f_globals.get(n)) for n in names)
            yield from others
        else:
            continue
        yield value


def _parts(keys: Iterable[Any]) -> Iterator[Any]:
    for key in keys:
        yield from _parts(key) if type(key) is tuple else [key]


def hash_at_site(size: Any, sample: int) -> int:
    """A table compares only keys that hash alike, and the caller's comparisons are branches. So a
    size is compared with each integer among the keys at hand, and in a set all sizes hash alike."""
    frame = asking_frame()
    at_hand = [] if is_jax(frame) else [*_values_at_hand(frame)]
    tables = [own for own in at_hand if isinstance(own, Set | Mapping)]
    numbers = sorted({key for table in tables for key in _parts(table) if type(key) is int})
    _hashed.at = None
    if any(size == number for number in numbers):
        return hash(sample)
    members = (key for table in tables if isinstance(table, Set) for key in _parts(table))
    if any(own is set for own in at_hand) or any(type(key) is type(size) for key in members):
        return 0
    _hashed.at = frame.f_code, frame.f_lasti
    return hash(sample)
