"""`assist()`: lets PyTorch ask the daemon before it asks SymPy."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from torch.fx.experimental import symbolic_shapes

from shapeguard._client import Client, default_client
from shapeguard.patching import Hook, Method, Patch
from shapeguard.torch._assist import dropped_guards, hooks
from shapeguard.torch._assist.session import Session
from shapeguard.torch._assist.speed import (
    arithmetic,
    comparisons,
    contiguity,
    division,
    fake_cache,
    indexing,
    least_values,
    short_forms,
    strides,
    traversals,
)
from shapeguard.torch._assist.statistics import Statistics
from shapeguard.torch._internals import PYTORCH

# Importing Inductor takes long, so these wait until it starts.
INDUCTOR_HOOKS = (indexing.INDICES, strides.STRIDES)

_lock = threading.Lock()
_for_inductor: list[contextlib.ExitStack] = []


def _start_of_inductor(stock: Method) -> Method:
    def hook(*args: Any, **options: Any) -> None:
        with _lock:
            if not _for_inductor:
                _for_inductor.append(contextlib.ExitStack())
                _for_inductor[0].enter_context(PYTORCH.hooked(INDUCTOR_HOOKS))
        stock(*args, **options)

    return hook


def _leave_inductor() -> None:
    while _for_inductor:
        _for_inductor.pop().close()


def _hiding_our_files(stock: Method) -> Method:
    """PyTorch blames errors and guards on the innermost frame that is not in this set."""
    own = {p.wrap.__code__.co_filename for hook in (*HOOKS, *INDUCTOR_HOOKS) for p in hook.patches}
    return lambda: stock() | own


# A later hook wraps an earlier one at the same place.
HOOKS: tuple[Hook, ...] = (
    hooks.PROOFS,
    least_values.LEAST_VALUES,
    hooks.REFUSALS,
    dropped_guards.FLOAT_ASSERTS,
    dropped_guards.RETRACING,
    division.QUOTIENTS,
    comparisons.COMPARISONS,
    short_forms.SHORT_FORMS,
    arithmetic.OPERATIONS,
    arithmetic.CONSTANTS,
    traversals.TRAVERSALS,
    contiguity.VIEWS,
    fake_cache.TRIALS,
    Hook(
        "the lines that errors name",
        [Patch(f"{symbolic_shapes.__name__}:uninteresting_files", _hiding_our_files)],
    ),
    Hook(
        "Inductor's index algebra",
        [Patch("torch._inductor.sizevars:SizeVarAllocator.__init__", _start_of_inductor)],
        forget=_leave_inductor,
        only_saves_time=True,
    ),
)


@contextlib.contextmanager
def assist(client: Client | None = None, *, timeout_ms: int = 250) -> Iterator[Statistics]:
    """Has `torch.export` and `torch.compile` use shapeguard, in every thread, within the block.

    A condition that is proved leaves no guard. `timeout_ms` is the budget of one question. If the
    daemon is gone or unsure, there is one `ShapeguardWarning`, and PyTorch decides for itself. So
    it is with each part of PyTorch that is not as expected.
    """
    session = Session(client or default_client, timeout_ms)
    try:
        with PYTORCH.hooked(HOOKS):
            yield session.statistics
    except Exception as error:
        session.mention_refusal(error)
        raise
    finally:
        session.close()
