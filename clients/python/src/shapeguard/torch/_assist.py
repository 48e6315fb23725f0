"""`assist()`: lets PyTorch ask the daemon before it asks SymPy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from shapeguard._client import Client, default_client
from shapeguard.torch import (
    _arithmetic,
    _comparisons,
    _contiguity,
    _division,
    _dropped_guards,
    _fake_cache,
    _hooks,
    _indexing,
    _least_values,
    _patching,
    _short_forms,
    _strides,
    _traversals,
)
from shapeguard.torch._session import Session
from shapeguard.torch._statistics import Statistics

# A later hook wraps an earlier one at the same place.
_HOOKS = (
    _hooks.PROOFS,
    _least_values.LEAST_VALUES,
    _hooks.REFUSALS,
    _dropped_guards.FLOAT_ASSERTS,
    _dropped_guards.RETRACING,
    _division.QUOTIENTS,
    _comparisons.COMPARISONS,
    _short_forms.SHORT_FORMS,
    _arithmetic.OPERATIONS,
    _arithmetic.CONSTANTS,
    _traversals.TRAVERSALS,
    _contiguity.CONTIGUITY,
    _contiguity.VIEWS,
    _fake_cache.TRIALS,
    _indexing.INDICES,
    _strides.STRIDES,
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
        _patching.attach(session, _HOOKS)
        yield session.statistics
    except Exception as error:
        session.mention_refusal(error)
        raise
    finally:
        _patching.detach(session)
        session.close()
