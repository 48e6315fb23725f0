"""Exported programs that together serve a range, and the module that chooses among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.export import ExportedProgram

from shapeguard._results import Json
from shapeguard.covering import Dispatcher, summary_of
from shapeguard.torch._export import saving
from shapeguard.torch._ranges.declared import shape_of
from shapeguard.torch._ranges.marks import OutOfRangeError


class ExportedVariants:
    """What `export` and `load` give. `programs` together accept the declared range."""

    def __init__(self, programs: Sequence[ExportedProgram], manifest: Json) -> None:
        self.programs = list(programs)
        self._manifest = manifest
        self._dispatcher = Dispatcher(manifest, OutOfRangeError)
        self._spec = self.programs[0].call_spec.in_spec
        self._keywords = self._spec.child(1).context

    @property
    def declared(self) -> Json:
        """The range that is served, as a scope."""
        scope: Json = self._manifest["declared"]
        return scope

    @property
    def contracts(self) -> list[Json]:
        """What each program serves, with the model's line for each guard."""
        return [program["contract"] for program in self._manifest["programs"]]

    def select(self, /, *args: Any, **kwargs: Any) -> int:
        """The index of the first program that serves these arguments, or an `OutOfRangeError`."""
        if kwargs.keys() != set(self._keywords):
            raise TypeError(f"the keyword arguments are {[*kwargs]}, and not {self._keywords}")
        call = (args, {name: kwargs[name] for name in self._keywords})
        try:
            leaves = self._spec.flatten_up_to(call)
        except ValueError as error:
            raise TypeError(f"the arguments are not built like the example: {error}") from None
        shapes = {name: shape_of(leaves[at]) for name, at in self._manifest["leaves"].items()}
        return self._dispatcher.select(shapes)

    def module(self) -> torch.nn.Module:
        """Runs the program that `select` gives. It needs no daemon."""
        return _Dispatcher(self)

    def save(self, f: saving.File, *, extra_files: Json | None = None) -> None:
        """Writes one archive with every program, their contracts, and the weights once."""
        saving.write(f, self.programs, self._manifest, extra_files or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.programs, self._manifest)

    def __repr__(self) -> str:
        return summary_of(self._manifest)


class _Dispatcher(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, variants: ExportedVariants) -> None:
        super().__init__()
        self._select = variants.select
        self.programs = torch.nn.ModuleList(program.module() for program in variants.programs)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.programs[self._select(*args, **kwargs)](*args, **kwargs)


def load(f: saving.File, *, extra_files: Json | None = None) -> ExportedVariants:
    """Reads what `save` wrote, and fills `extra_files`. As with `torch.export.load`, an archive can
    run any code, so load only what you trust."""
    return ExportedVariants(*saving.read(f, {} if extra_files is None else extra_files))
