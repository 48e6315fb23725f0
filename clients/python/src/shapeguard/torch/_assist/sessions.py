"""Puts hooks into PyTorch while any `assist()` block is open, and takes them out again."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from torch.fx.experimental import symbolic_shapes

from shapeguard.torch._assist.session import Session
from shapeguard.torch._assist.statistics import replay

Method = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Patch:
    """`wrap` makes the stand-in for the function at `place`, which is "module:Class.name". That
    function's parameters must begin with those in `takes`."""

    place: str
    wrap: Callable[[Method], Method]
    takes: str = ""


@dataclasses.dataclass(frozen=True)
class Hook:
    """Patches that are made together or not at all.

    `check` raises if anything else that they rely on is not as expected. `forget` drops what they
    remembered. A hook `for_inductor` waits until that starts, since importing it takes long.
    """

    purpose: str
    patches: Sequence[Patch]
    check: Callable[[], None] = lambda: None
    forget: Callable[[], None] = lambda: None
    for_inductor: bool = False


_lock = threading.RLock()
_sessions: list[Session] = []
_installed: list[Hook] = []
_waiting: list[Hook] = []
_originals: list[tuple[object, str, object]] = []
_hidden_files: set[str] = set()
_earlier_modules: set[str] = set()


def active_session() -> Session | None:
    """The innermost block whose daemon still answers."""
    if replay.running:
        return None
    return next((session for session in reversed(_sessions) if session.working), None)


def open_sessions() -> list[Session]:
    return list(_sessions)


def expect(condition: object, what: str) -> None:
    if not condition:
        raise TypeError(f"expected that {what}")


@functools.lru_cache(maxsize=256)
def _stand_in(patch: Patch, stock: Any) -> Any:
    if isinstance(stock, classmethod):
        return classmethod(_stand_in(patch, stock.__func__))
    if isinstance(stock, property):
        return property(_stand_in(patch, stock.fget))
    if wanted := patch.takes.split():
        found = list(inspect.signature(stock).parameters)
        expect(found[: len(wanted)] == wanted, f"{patch.place} takes {', '.join(wanted)}")
    hook = functools.wraps(stock)(patch.wrap(stock))
    for name in ("cache_clear", "cache_info"):  # PyTorch calls these on its functions
        if hasattr(stock, name):
            setattr(hook, name, getattr(stock, name))
    return hook


def _apply(patch: Patch) -> None:
    module, path = patch.place.split(":")
    *classes, name = path.split(".")
    owner = functools.reduce(getattr, classes, importlib.import_module(module))
    stock = vars(owner)[name]
    hook = _stand_in(patch, stock)
    # PyTorch blames errors and guards on the innermost frame that is not in this cached set.
    file = patch.wrap.__code__.co_filename
    symbolic_shapes.uninteresting_files().add(file)
    _hidden_files.add(file)
    setattr(owner, name, hook)
    _originals.append((owner, name, stock))


def _undo(kept: int) -> None:
    while len(_originals) > kept:
        setattr(*_originals.pop())


def _undo_imports() -> None:
    """A module that was loaded within the block may have imported a stand-in by its name."""
    loaded = [sys.modules.get(name) for name in sys.modules.copy().keys() - _earlier_modules]
    namespaces = [vars(module) for module in loaded if type(module) is ModuleType]
    for owner, name, stock in reversed(_originals):
        if isinstance(owner, ModuleType):
            hook = vars(owner).get(name)
            for namespace in namespaces:
                if name in namespace and namespace[name] is hook:
                    namespace[name] = stock
    _earlier_modules.clear()


def _install(hook: Hook) -> None:
    before = len(_originals)
    try:
        hook.check()
        for patch in hook.patches:
            _apply(patch)
    except Exception as error:
        _undo(before)
        _sessions[-1].warn(
            f"shapeguard leaves {hook.purpose} to PyTorch, which is not as expected ({error!r})",
            topic=hook.purpose,
        )
    else:
        _installed.append(hook)


def _start_of_inductor(stock: Method) -> Method:
    def hook(*args: Any, **options: Any) -> None:
        with _lock:
            while _waiting:
                _install(_waiting.pop(0))
        stock(*args, **options)

    return hook


_INDUCTOR = Hook(
    "Inductor's index algebra",
    [Patch("torch._inductor.sizevars:SizeVarAllocator.__init__", _start_of_inductor)],
)


def attach(session: Session, hooks: Sequence[Hook]) -> None:
    """To be followed by `detach` even if it raises, as it does where warnings are errors."""
    with _lock:
        _sessions.append(session)
        if len(_sessions) == 1:
            _earlier_modules.update(sys.modules)
            for hook in (*hooks, _INDUCTOR):
                if hook.for_inductor:
                    _waiting.append(hook)
                else:
                    _install(hook)


def detach(session: Session) -> None:
    with _lock:
        _sessions.remove(session)
        if _sessions:
            return
        _undo_imports()
        _undo(0)
        _waiting.clear()
        while _installed:
            _installed.pop().forget()
        with contextlib.suppress(AttributeError):
            symbolic_shapes.uninteresting_files().difference_update(_hidden_files)
