"""PyTorch's size-oblivious mode, without its habit of forgetting the size of a slice."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._subclasses import fake_impls
from torch.fx.experimental import _config

_SLICING = (torch.ops.aten.slice.Tensor, torch.ops.aten.select.int)


def _with_known_sizes(stock: Callable[..., Any]) -> Callable[..., Any]:
    """Where it cannot tell which end limits a slice, that mode makes up a size that "depends on the
    data". What the model needs of it would then be no guard, so guard on the ends instead."""

    def rule(mode: Any, *args: Any, **kwargs: Any) -> Any:
        fresh = mode.shape_env.pending_fresh_unbacked_symbols if mode.shape_env else []
        before = len(fresh)
        result = stock(mode, *args, **kwargs)
        if len(fresh) == before:
            return result
        del fresh[before:]
        with _config.patch(backed_size_oblivious=False):
            return stock(mode, *args, **kwargs)

    return rule


@contextlib.contextmanager
def oblivious(is_on: bool) -> Iterator[None]:
    """In it, PyTorch takes the general path where it would guard on a size being 0 or 1."""
    table = fake_impls.op_implementations_dict
    rules = {op: _with_known_sizes(table[op]) for op in _SLICING if is_on and op in table}
    with _config.patch(backed_size_oblivious=is_on), mock.patch.dict(table, rules):
        yield
