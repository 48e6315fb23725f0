"""Exported programs that together serve a range, and the module that chooses among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram

from shapeguard._results import Json
from shapeguard.covering import words
from shapeguard.torch._export import saving
from shapeguard.torch._ranges.declared import Shapes, shape_of
from shapeguard.torch._ranges.marks import OutOfRangeError

_LINES_SHOWN = 3


def load_dispatcher(code: str) -> Callable[[Shapes], int]:
    """The function `dispatch` of what `guard` emitted."""
    names: dict[str, Any] = {}
    exec(compile(code, "<shapeguard dispatcher>", "exec"), names)
    dispatch: Callable[[Shapes], int] = names["dispatch"]
    return dispatch


def out_of_range(shapes: Shapes, declared: Json) -> OutOfRangeError:
    inputs = ", ".join(
        f"{name}: ({', '.join(map(str, dims))})" for name, dims in declared["inputs"].items()
    )
    return OutOfRangeError(
        f"{words.shapes_text(shapes)} is outside the declared range, {words.printable(inputs)} "
        f"with {words.region_text(declared['symbols'], declared['assume'])}"
    )


class ExportedVariants:
    """What `export` and `load` give. `programs` together accept the declared range."""

    def __init__(self, programs: Sequence[ExportedProgram], manifest: Json) -> None:
        self.programs = list(programs)
        self._manifest = manifest
        self._dispatch = load_dispatcher(manifest["dispatcher"])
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
        if (index := self._dispatch(shapes)) < 0:
            raise out_of_range(shapes, self.declared)
        return index

    def module(self) -> torch.nn.Module:
        """Runs the program that `select` gives. It needs no daemon."""
        return _Dispatcher(self)

    def save(self, f: saving.File, *, extra_files: Json | None = None) -> None:
        """Writes one archive with every program, their contracts, and the weights once."""
        saving.write(f, self.programs, self._manifest, extra_files or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.programs, self._manifest)

    def __repr__(self) -> str:
        whole = words.region_text(self.declared["symbols"], self.declared["assume"])
        lines = [f"{words.counted(len(self.programs), 'program')} for {whole}"]
        for index, program in enumerate(self._manifest["programs"] * (len(self.programs) > 1)):
            lines.append(f"  {index}: {words.printable(program['serves'])}")
            places = [*map(words.line_text, program["split_by"])]
            lines += [f"     split by {place}" for place in places[:_LINES_SHOWN]]
            if len(places) > _LINES_SHOWN:
                lines.append(f"     and {words.counted(len(places) - _LINES_SHOWN, 'more line')}")
            if not places:
                lines.append("     split by PyTorch, which traces sizes 0 and 1 apart")
        return "\n".join(lines + [f"  {words.printable(n)}" for n in self._manifest["notes"]])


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
