"""An exported program as a model, to be traced again without the branches of its source."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from shapeguard.torch._internals import pytree


class Replay(torch.nn.Module):  # type: ignore[misc]
    """It has the program's own weights under their names. A subclass gives it a `forward`."""

    def __init__(self, program: ExportedProgram) -> None:
        super().__init__()
        self._shapeguard_program = program
        for name, tensor in (program.state_dict | program.constants).items():
            *path, last = name.split(".")
            owner: torch.nn.Module = self
            for step in path:
                if step not in dict(owner.named_children()):
                    owner.add_module(step, torch.nn.Module())
                owner = owner.get_submodule(step)
            if isinstance(tensor, torch.nn.Parameter):
                owner.register_parameter(last, tensor)
            else:
                owner.register_buffer(last, tensor, persistent=name in program.state_dict)

    def results(self, leaves: Iterable[Any], interpreter: Any = torch.fx.Interpreter) -> Any:
        """The graph's outputs, from the leaves of the arguments. Nodes keep their source lines."""
        given = iter(leaves)
        values = [
            next(given)
            if spec.kind == InputKind.USER_INPUT
            else operator.attrgetter(spec.target)(self)
            for spec in self._shapeguard_program.graph_signature.input_specs
        ]
        with torch.fx.traceback.preserve_node_meta():
            return interpreter(self._shapeguard_program.graph_module).run(*values)


def called_like(model: torch.nn.Module, program: ExportedProgram) -> Replay:
    """One that takes and gives what the model does."""

    def forward(self: Replay, /, *args: Any, **kwargs: Any) -> Any:
        results = self.results(pytree.tree_leaves((args, kwargs)))
        return pytree.tree_unflatten(results, program.call_spec.out_spec)

    signature = inspect.signature(model.forward)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    forward.__signature__ = signature.replace(parameters=[own, *signature.parameters.values()])  # type: ignore[attr-defined]
    replay: Replay = type(type(model).__name__, (Replay,), {"forward": forward})(program)
    return replay
