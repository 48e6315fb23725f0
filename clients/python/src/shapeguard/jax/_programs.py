"""`export()`, and the programs that it gives: calling, saving and loading them."""

from __future__ import annotations

import dataclasses
import io
import json
import os
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Sequence
from typing import IO, Any

import jax
import numpy as np

from shapeguard._client import Client, default_client
from shapeguard._errors import InvalidRequestError, ShapeguardWarning
from shapeguard._results import Json
from shapeguard.covering import (
    MANIFEST_VERSION,
    Covering,
    Dispatcher,
    ModelError,
    OutOfRangeError,
    cover,
    manifest_of,
    summary_of,
)
from shapeguard.jax import _spelling
from shapeguard.jax._facts import overflow_text
from shapeguard.jax._internals import HOOK, is_symbolic
from shapeguard.jax._judge import Request
from shapeguard.jax._tracer import Exported, JaxTracer
from shapeguard.patching import holding

File = str | os.PathLike[str] | IO[bytes]

_MANIFEST = "extra/shapeguard.json"


def _member(program: Json) -> str:
    return f"programs/{program['name']}.jax"


class ExportedVariants:
    """`programs` are plain `Exported` objects, which together serve the declared range. Each also
    asserts its own part of it."""

    def __init__(self, programs: Sequence[Exported], manifest: Json) -> None:
        self.programs = list(programs)
        self._manifest, self._dispatcher = manifest, Dispatcher(manifest)

    @property
    def contracts(self) -> list[Json]:
        """What each program serves."""
        return [program["contract"] for program in self._manifest["programs"]]

    def __str__(self) -> str:
        return summary_of(self._manifest)

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Runs the first program that serves the shapes, or raises `OutOfRangeError`."""
        inputs = self._manifest["declared"]["inputs"]
        names = [name for name, dims in inputs.items() if dims]
        given = [shape for shape in map(np.shape, jax.tree.leaves((args, kwargs))) if shape]
        is_open = any(is_symbolic(size) for shape in given for size in shape)
        if len(given) != len(names) or (is_open and len(self.programs) == 1):
            return self.programs[0].call(*args, **kwargs)  # which says what is wrong, if anything
        shapes = dict.fromkeys(inputs, ()) | dict(zip(names, given, strict=True))
        try:
            index = self._dispatcher.select(shapes)
        except OutOfRangeError as error:
            broken = _spelling.broken(self._manifest["declared"], shapes)
            raise OutOfRangeError(f"{broken} does not hold: {error}" if broken else error) from None
        return self.programs[index].call(*args, **kwargs)

    def save(self, file: File, *, vjp_order: int = 0) -> None:
        """Writes one zip file, which `check`, `guard` and `diff` take. `vjp_order` is JAX's."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(self._manifest, indent=1))
            for entry, program in zip(self._manifest["programs"], self.programs, strict=True):
                archive.writestr(zipfile.ZipInfo(_member(entry)), program.serialize(vjp_order))
        if not isinstance(file, str | os.PathLike):
            file.write(content.getbuffer())
            return
        # A failure must not leave half of a file in the place of a good one.
        folder, name = os.path.split(os.path.realpath(file))
        with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as beside:
            with open(os.path.join(beside, name), "wb") as stream:
                stream.write(content.getbuffer())
            os.replace(stream.name, os.path.join(folder, name))


def load(file: File) -> ExportedVariants:
    """Reads what `save` wrote, without a daemon. The file holds code, so it must be trusted."""
    label = os.fspath(file) if isinstance(file, str | os.PathLike) else "the file"
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] != MANIFEST_VERSION:
                raise InvalidRequestError(
                    f"{label} has version {manifest['version']!r}, and this release reads version "
                    f"{MANIFEST_VERSION}: it needs a newer shapeguard"
                )
            blobs = [bytearray(archive.read(_member(entry))) for entry in manifest["programs"]]
            return ExportedVariants([*map(jax.export.deserialize, blobs)], manifest)
    except (zipfile.BadZipFile, KeyError, TypeError, json.JSONDecodeError) as error:
        message = f"{label} is damaged, or was not saved by shapeguard.jax.export: {error}"
        raise InvalidRequestError(message) from None


def _cover(tracer: JaxTracer, **options: Any) -> Covering[Exported]:
    """A fix needs a point at which the function works, and the search stops if its first fails."""
    try:
        return cover(tracer, **options)
    except ModelError as error:
        if error.fix or not (working := tracer.working_point()):
            raise
    tracer.space = dataclasses.replace(tracer.space, example=working.point)
    return cover(tracer, **options)


def _manifest(tracer: JaxTracer, covering: Covering[Exported]) -> Json:
    """Sizes at which a program overflows are taken out of the declared range."""
    served, limits, notes = [*map(tracer.served, covering.programs)], [], []
    for item in served:
        where = " and ".join(f"({text})" for text, _ in item.conditions if len(served) > 1)
        for limit, at in tracer.overflows[id(item.program)]:
            limits.append(f"not ({where}) or {limit}" if where else limit)
            notes.append(overflow_text(limit, at))
            warnings.warn(notes[-1], ShapeguardWarning, stacklevel=3)
    manifest = covering.manifest
    if limits:
        space = covering.space.narrowed({"symbols": {}, "assume": limits})
        manifest = manifest_of(space, served, [*manifest["notes"], *notes])
    return manifest | {"framework": "jax"}


def export(
    fun_jit: Any,
    *,
    narrow: bool = False,
    max_programs: int = 32,
    verify: bool = False,
    quiet: bool = False,
    client: Client | None = None,
    effort: int | None = None,
    **options: Any,
) -> Callable[..., ExportedVariants]:
    """As `jax.export.export`, which takes the other options, but for every size that is declared.

    If the function fails at one, that is a `ModelError`, unless `narrow` asks for the widest range
    that works. `verify` also runs each program against the function, at the edges of its range.
    """

    def export_for(*args: Any, **kwargs: Any) -> ExportedVariants:
        with holding(HOOK):  # which raises if JAX is not as expected, as no result would be true
            request = Request(fun_jit, jax.export.export(fun_jit, **options), args, kwargs)
            tracer = JaxTracer(client or default_client, request, effort)
            covering = _cover(
                tracer, narrow=narrow, max_programs=max_programs, verify=verify, quiet=quiet
            )
            return ExportedVariants(covering.programs, _manifest(tracer, covering))

    return export_for
