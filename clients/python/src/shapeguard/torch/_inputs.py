"""The arguments of a call, under the names that contracts give them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from torch.utils import _pytree as pytree


def _step(key: Any) -> str:
    text = next(str(getattr(key, part)) for part in ("key", "name", "idx") if hasattr(key, part))
    return re.sub(r"[^\w\x80-\U0010ffff]", "_", text) or "_"


def named_leaves(arguments: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Each value that is no container, with its path, such as `batch.ids.0`."""
    for name, value in arguments:
        try:
            paths = pytree.tree_leaves_with_path(value)
            leaves = [([_step(key) for key in path], leaf) for path, leaf in paths]
        except (ValueError, StopIteration):  # a container that does not name its items
            leaves = [([str(i)], leaf) for i, leaf in enumerate(pytree.tree_leaves(value))]
        for steps, leaf in leaves:
            yield ".".join([name, *steps]), leaf
