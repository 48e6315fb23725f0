"""The one way in which shapeguard replaces a part of a framework, and puts it back.

A `Patch` wraps one function, and a `Hook` is a group of patches that only work together. Blocks may
hold hooks from any thread and in any order: each place keeps its original, and is wrapped anew
whenever a patch comes or goes.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import inspect
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, MutableMapping, Sequence
from types import ModuleType
from typing import Any

from shapeguard._errors import ShapeguardWarning

Method = Callable[..., Any]

ABSENT: Any = object()  # stands for an item that its table does not have, or is not to


@dataclasses.dataclass(frozen=True, eq=False)
class Item:
    """An entry of a table, such as a module's globals, as the place of a patch."""

    table: MutableMapping[Any, Any]
    key: Hashable


@dataclasses.dataclass(frozen=True, eq=False)
class Patch:
    """`wrap` makes the stand-in for the function at `place`, which is "module:Class.name" or an
    `Item`. That function's parameters must begin with those in `takes`."""

    place: str | Item
    wrap: Callable[[Method], Any]
    takes: str = ""


@dataclasses.dataclass(frozen=True, eq=False)
class Hook:
    """Patches that are made together or not at all.

    `check` raises if anything else that they rely on is not as expected. `forget` drops what they
    remembered, once they are gone.
    """

    purpose: str
    patches: Sequence[Patch]
    check: Callable[[], None] = lambda: None
    forget: Callable[[], None] = lambda: None
    only_saves_time: bool = False


def expect(condition: object, what: str) -> None:
    """For a hook's `check`."""
    if not condition:
        raise TypeError(f"expected that {what}")


@functools.lru_cache(maxsize=256)  # since frameworks key their caches on functions
def _stand_in(patch: Patch, stock: Any) -> Any:
    if isinstance(stock, classmethod):
        return classmethod(_stand_in(patch, stock.__func__))
    if isinstance(stock, property):
        return property(_stand_in(patch, stock.fget))
    if wanted := patch.takes.split():
        found = list(inspect.signature(stock).parameters)
        expect(found[: len(wanted)] == wanted, f"{patch.place} takes {', '.join(wanted)}")
    hook = patch.wrap(stock)
    if stock is ABSENT or hook is ABSENT or hook is stock:
        return hook
    for name in ("cache_clear", "cache_info"):  # the framework calls these on its functions
        if hasattr(stock, name):
            setattr(hook, name, getattr(stock, name))
    return functools.wraps(stock)(hook)


class _Place:
    """An attribute or an item, with its original and the patches on it, innermost first."""

    def __init__(self, owner: Any, name: Any) -> None:
        self._owner, self._name = owner, name
        self._is_item = isinstance(owner, MutableMapping)
        self._stock = self._now = owner.get(name, ABSENT) if self._is_item else vars(owner)[name]
        self._earlier_modules = set(sys.modules) if isinstance(owner, ModuleType) else None
        self.patches: list[Patch] = []

    def set(self, patches: list[Patch]) -> None:
        value = self._stock
        for patch in patches:
            value = _stand_in(patch, value)
        if not self._is_item:
            setattr(self._owner, self._name, value)
        elif value is ABSENT:
            self._owner.pop(self._name, None)
        else:
            self._owner[self._name] = value
        if self._earlier_modules is not None and self._now is not self._stock:
            # A module that was loaded meanwhile may have imported the stand-in by its name.
            for name in sys.modules.copy().keys() - self._earlier_modules:
                module = sys.modules.get(name)
                if type(module) is ModuleType and vars(module).get(self._name) is self._now:
                    setattr(module, self._name, value)
        self._now, self.patches = value, patches


_lock = threading.RLock()
_places: dict[tuple[int, Any], _Place] = {}
_holders: dict[Hook, int] = {}


def _apply(patch: Patch) -> None:
    if isinstance(patch.place, Item):
        owner, name = patch.place.table, patch.place.key
    else:
        module, path = patch.place.split(":")
        *classes, name = path.split(".")
        owner = functools.reduce(getattr, classes, importlib.import_module(module))  # type: ignore[arg-type]
    place = _places.get((id(owner), name)) or _Place(owner, name)
    place.set([*place.patches, patch])
    _places[id(owner), name] = place


def _remove(hook: Hook) -> None:
    for key, place in list(_places.items()):
        kept = [patch for patch in place.patches if patch not in hook.patches]
        if len(kept) < len(place.patches):
            place.set(kept)
        if not kept:
            del _places[key]


@contextlib.contextmanager
def holding(hook: Hook) -> Iterator[None]:
    """The hook is in place within the block. Raises, with nothing changed, if it does not fit."""
    with _lock:
        if hook not in _holders:
            try:
                hook.check()
                for patch in hook.patches:
                    _apply(patch)
            except BaseException:
                _remove(hook)
                raise
        _holders[hook] = _holders.get(hook, 0) + 1
    try:
        yield
    finally:
        with _lock:
            _holders[hook] -= 1
            if not _holders[hook]:
                del _holders[hook]
                _remove(hook)
                hook.forget()


@dataclasses.dataclass
class Framework:
    """`tested` are the releases, such as "2.10", that the hooks have been tested with."""

    name: str
    version: str
    tested: Sequence[str]
    _has_warned: bool = False

    @property
    def is_tested(self) -> bool:
        return ".".join(self.version.split(".")[:2]) in self.tested

    @contextlib.contextmanager
    def hooked(self, hooks: Iterable[Hook]) -> Iterator[None]:
        """Holds each hook that fits, a later one around an earlier one at the same place. One that
        does not fit is left out, with a warning. So, on a release that was not tested, are all
        that only save time, with one warning for the whole process."""
        with contextlib.ExitStack() as stack:
            for hook in hooks:
                if hook.only_saves_time and not self.is_tested:
                    self._warn_of_the_version()
                    continue
                try:
                    stack.enter_context(holding(hook))
                except Exception as error:
                    cause = f"{self.name}, which is not as expected ({error!r})"
                    message = f"shapeguard leaves {hook.purpose} to {cause}"
                    warnings.warn(message, ShapeguardWarning, stacklevel=3)
            yield

    def _warn_of_the_version(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            message = (
                f"shapeguard is tested with {self.name} {' and '.join(self.tested)}, and not with "
                f"{self.version}, so the patches that only save time stay off"
            )
            warnings.warn(message, ShapeguardWarning, stacklevel=4)
