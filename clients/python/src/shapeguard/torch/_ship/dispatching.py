"""The module that runs whichever program serves a call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from shapeguard.torch._export.edges import nodes_of
from shapeguard.torch._export.equal_graphs import arguments_of
from shapeguard.torch._internals import pytree

_ONE_BRANCH = (
    "this module picks one of several programs by the sizes, and a trace of it would keep only "
    "that one; use variants.save_onnx(path) or variants.save(path), or trace variants.programs"
)
_MODES = ("train", "training", "use_input_stats")


def _modes(program: ExportedProgram) -> Iterator[bool]:
    """For each dropout or normalisation that differs by it, whether it was traced for training."""
    for node in nodes_of(program.graph_module):
        given = arguments_of(node)
        if given.get("dropout_p"):
            yield True
        has_effect = given.get("running_mean", True) and given.get("p", given.get("dropout")) != 0
        yield from (bool(given[name]) for name in _MODES if has_effect and name in given)


class DispatchingModule(torch.nn.Module):  # type: ignore[misc]
    """`programs` has a module for each exported program. They share their weights and buffers."""

    def __init__(
        self,
        select: Callable[..., int],
        exported: Sequence[ExportedProgram],
        modules: Sequence[torch.nn.Module],
        training: bool | None,
    ) -> None:
        super().__init__()
        self.programs = torch.nn.ModuleList(modules)
        self._select = select
        self._modes = {mode for program in exported for mode in _modes(program)}
        self.training = self._traced_training = any(self._modes) if training is None else training

    def train(self, mode: bool = True) -> DispatchingModule:
        """The graphs cannot change, so `forward` refuses a mode that they would differ in."""
        self.training = mode
        return self

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.jit.is_tracing() or (len(self.programs) > 1 and _is_recorded()):
            raise RuntimeError(_ONE_BRANCH)
        if self.training != self._traced_training and (not self.training) in self._modes:
            wanted = "train()" if self.training else "eval()"
            raise RuntimeError(
                f"the programs have dropout or normalisation that {wanted} would change; "
                f"call {wanted} on the model, and export it again"
            )
        return self.programs[self._select(*args, **kwargs)](*args, **kwargs)

    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> DispatchingModule:
        """Serves `to`, `double` and the like. Each tensor is converted once, so that the programs
        go on sharing it, and the model that was exported keeps its own."""
        graphs = [part for part in self.modules() if isinstance(part, torch.fx.GraphModule)]
        changed = [
            kind
            for kind in (
                torch.float16,
                torch.bfloat16,
                torch.float32,
                torch.float64,
                torch.complex64,
            )
            if fn(torch.empty(0, dtype=kind)).dtype != kind
        ]
        named = (
            value
            for part in graphs
            for node in part.graph.nodes
            for value in pytree.tree_leaves((node.args, node.kwargs))
        )
        if fixed := next((v for v in named if isinstance(v, torch.dtype) and v in changed), None):
            raise RuntimeError(
                f"the programs have {fixed} in their graphs; convert the model, and export it again"
            )
        if not graphs and (changed or fn(torch.empty(0)).device.type != "cpu"):
            raise RuntimeError(
                "compiled code cannot be converted; convert the model, and export it again"
            )
        converted: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        for part in self.modules():
            own = (
                *part.named_parameters(recurse=False),
                *part.named_buffers(recurse=False),
                *vars(part).items(),
            )
            for name, tensor in own:
                if isinstance(tensor, torch.Tensor):
                    if id(tensor) not in converted:
                        converted[id(tensor)] = tensor, _converted(fn, tensor)
                    setattr(part, name, converted[id(tensor)][1])
        for part in graphs:
            _move(part, lambda device: fn(torch.empty(0, device=device)).device)
        return self


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_recorded() -> bool:
    """`torch.compile` is not meant: it guards on the choice, and compiles again for another."""
    return bool(torch.compiler.is_exporting() or get_proxy_mode())


def _converted(fn: Callable[[Any], Any], tensor: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        result = fn(tensor)
    is_parameter = isinstance(tensor, torch.nn.Parameter) and result is not tensor
    return torch.nn.Parameter(result, tensor.requires_grad) if is_parameter else result


def _move(module: torch.fx.GraphModule, moved: Callable[[torch.device], torch.device]) -> None:
    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.node.map_aggregate(
            (node.args, node.kwargs),
            lambda own: moved(own) if isinstance(own, torch.device) else own,
        )
    module.recompile()
