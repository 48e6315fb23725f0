"""`assist()`: lets PyTorch ask the daemon before it asks SymPy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from shapeguard._client import Client, default_client
from shapeguard.torch import _hooks
from shapeguard.torch._session import Session
from shapeguard.torch._statistics import Statistics


@contextlib.contextmanager
def assist(client: Client | None = None, *, timeout_ms: int = 250) -> Iterator[Statistics]:
    """Has `torch.export` and `torch.compile` use shapeguard, in every thread, within the block.

    A condition that is proved leaves no guard. `timeout_ms` is the budget of one question. If the
    daemon is gone or unsure, or PyTorch is not as expected, there is one `ShapeguardWarning`, and
    PyTorch decides for itself.
    """
    session = Session(client or default_client, timeout_ms)
    _hooks.attach(session)
    try:
        yield session.statistics
    except Exception as error:
        session.mention_refusal(error)
        raise
    finally:
        _hooks.detach(session)
        session.close()
