"""The arguments of a call, under the names that contracts give them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch

from shapeguard.torch._internals import pytree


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


def named_arguments(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[tuple[str, Any]]:
    """Each argument under its parameter's name. The items of `*parts` are `parts_0`..."""
    target = function.forward if isinstance(function, torch.nn.Module) else function
    try:
        parameters = list(inspect.signature(target).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    rest = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "args")
    names += [f"{rest}_{index}" for index in range(len(args) - len(names))]
    return [*zip(names, args, strict=False), *kwargs.items()]


def is_input(leaf: object) -> bool:
    return isinstance(leaf, torch.Tensor) and not leaf.is_nested


def input_tensors(args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[torch.Tensor]:
    """The inputs of a compiled function, in which keywords count in the order of their names."""
    leaves = pytree.tree_leaves((args, [kwargs[name] for name in sorted(kwargs)]))
    return [leaf for leaf in leaves if is_input(leaf)]
