"""Keeps a model as it was, whatever a trace or a trial run writes to it."""

from __future__ import annotations

import collections
import contextlib
import operator
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from shapeguard.torch._internals import copied_on_write, is_fake

_LARGEST_COPIED = 1 << 20  # bytes; a larger tensor is copied only if it is written to
_DEEPEST = (
    2  # objects that are no modules, as a cache and its layers; beyond lies a trainer's state
)
_NOT_THE_MODELS = {*sys.stdlib_module_names, "shapeguard", "sympy"} - {"__main__", "types"}
_CODE = (type, types.FunctionType, types.MethodType, types.ModuleType, torch.fx.Graph)


def _contents(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return [*dict.keys(container), *dict.values(container)]
    return list(container)


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.nbytes > _LARGEST_COPIED and tensor.untyped_storage().resizable():
        with contextlib.suppress(RuntimeError):
            return copied_on_write(tensor.data)
    return tensor.data.clone()


def _has_values(tensor: torch.Tensor) -> bool:
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and not is_fake(tensor)
    return is_plain and tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_nested)


class State:
    """The containers and tensors that can be reached from some objects through their attributes."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.tensors: list[torch.Tensor] = []
        self._containers: list[tuple[Any, list[Any]]] = []
        waiting, seen = collections.deque((root, 0) for root in roots), {}
        while waiting:
            item, depth = waiting.popleft()
            if id(item) in seen or isinstance(item, _CODE):
                continue
            seen[id(item)] = item
            if isinstance(item, torch.Tensor):
                self.tensors.append(item)
                continue
            if isinstance(item, dict | list | set | collections.deque):
                self._containers.append((item, _contents(item)))
            if isinstance(item, dict | list | set | collections.deque | tuple):
                waiting += ((own, depth) for own in _contents(item))
            depth += not isinstance(item, torch.nn.Module)
            package = str(type(item).__module__).partition(".")[0]
            if depth <= _DEEPEST and package not in _NOT_THE_MODELS and hasattr(item, "__dict__"):
                waiting.append((vars(item), depth))

    def restore(self) -> None:
        """Gives each container what it held."""
        for container, before in self._containers:
            now = _contents(container)
            if len(now) == len(before) and all(map(operator.is_, now, before)):
                continue
            container.clear()
            if isinstance(container, dict):
                half = len(before) // 2
                for key, value in zip(before[:half], before[half:], strict=True):
                    container[key] = value
            else:
                (container.update if isinstance(container, set) else container.extend)(before)

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """Within the block the tensors hold copies. After it all is as before, and so are the
        random numbers."""
        originals = [(tensor, tensor.data) for tensor in self.tensors if _has_values(tensor)]
        try:
            for tensor, _ in originals:
                tensor.data = _copy(tensor)
            with torch.random.fork_rng(devices=[]):
                yield
        finally:
            for tensor, data in originals:
                tensor.data = data
            self.restore()
