"""`assist()`: lets PyTorch ask the daemon before it asks SymPy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from shapeguard._client import Client, default_client
from shapeguard.torch._assist import dropped_guards, hooks, sessions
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

# A later hook wraps an earlier one at the same place.
_HOOKS = (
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
    contiguity.CONTIGUITY,
    contiguity.VIEWS,
    fake_cache.TRIALS,
    indexing.INDICES,
    strides.STRIDES,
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
        sessions.attach(session, _HOOKS)
        yield session.statistics
    except Exception as error:
        session.mention_refusal(error)
        raise
    finally:
        sessions.detach(session)
        session.close()
