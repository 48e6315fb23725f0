"""Exported programs that together serve a range."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import torch
from torch.export import ExportedProgram

from shapeguard._client import Client, default_client
from shapeguard._results import Json
from shapeguard.covering import Dispatcher, summary_of
from shapeguard.torch._ranges.declared import shape_of
from shapeguard.torch._ranges.marks import OutOfRangeError
from shapeguard.torch._ship import saving
from shapeguard.torch._ship.aoti import Compiled
from shapeguard.torch._ship.dispatching import DispatchingModule


class ExportedVariants:
    """What `export` and `load` give. `programs` together accept the declared range."""

    def __init__(
        self, programs: Sequence[ExportedProgram], manifest: Json, compiled: Sequence[Compiled] = ()
    ) -> None:
        self.programs = list(programs)
        self._manifest, self._compiled = manifest, list(compiled)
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
        """Runs the program that `select` gives. It needs no daemon, and no compiler."""
        modules = [own.module() for own in self._compiled or self.programs]
        return DispatchingModule(
            self.select, self.programs, modules, self._manifest.get("training")
        )

    def save(self, f: saving.File, *, extra_files: Json | None = None) -> None:
        """Writes one archive with every program, their contracts, and the weights once."""
        saving.write(f, self.programs, self._compiled, self._manifest, extra_files or {})

    def save_onnx(
        self,
        path: str | os.PathLike[str],
        *,
        opset_version: int | None = None,
        allow: Sequence[str] = (),
        client: Client | None = None,
        timeout_ms: int = 60_000,
    ) -> None:
        """Writes one ONNX file that branches on the sizes, and records the range.

        It is an `ExportError`, and nothing is written, unless `check` proves the file, with the
        kinds in `allow` waived. With ONNX Runtime installed, it also has to give what the programs
        do at their edges.
        """
        from shapeguard.torch._ship import onnx_file  # which needs onnxscript

        allow = [allow] if isinstance(allow, str) else allow
        onnx_file.write(
            path,
            self.programs,
            self._manifest,
            client or default_client,
            timeout_ms,
            opset_version,
            allow,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.programs, self._manifest, self._compiled)

    def __repr__(self) -> str:
        return summary_of(self._manifest)


def load(f: saving.File, *, extra_files: Json | None = None) -> ExportedVariants:
    """Reads what `save` wrote, and fills `extra_files`. As with `torch.export.load`, an archive can
    run any code, so load only what you trust."""
    return ExportedVariants(*saving.read(f, {} if extra_files is None else extra_files))
