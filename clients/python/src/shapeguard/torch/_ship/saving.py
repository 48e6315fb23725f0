"""One .pt2 archive for several programs. PyTorch's own writer would repeat the weights for each."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import tempfile
import types
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

import torch
from torch.export import ExportedProgram
from torch.export.pt2_archive import constants as places

from shapeguard._errors import InvalidRequestError
from shapeguard._results import Json
from shapeguard.covering import MANIFEST_VERSION
from shapeguard.torch._internals import (
    PT2ArchiveReader,
    PT2ArchiveWriter,
    bytes_to_dataclass,
    load_constants,
    load_extra_files,
    load_state_dict,
    package_constants,
    package_extra_files,
    package_payload_config,
    package_state_dict,
    schema,
    serialize,
    set_parts,
)
from shapeguard.torch._ship.aoti import Compiled
from shapeguard.torch._ship.roundings import savable

File = str | os.PathLike[str] | IO[bytes]

_MANIFEST = "shapeguard.json"
_MEMBERS = frozenset(("declared", "programs", "leaves", "dispatcher", "notes"))


def _write_once(
    writer: Any, names: list[str], tables: list[Json], kind: str, write: Any, pattern: str
) -> None:
    """Writes the values that the tables have between them, and an index for each table."""
    values = {str(id(value)): value for table in tables for value in table.values()}
    written = write(names[0], types.SimpleNamespace(**{kind: values}), writer).config
    for name, table in zip(names, tables, strict=True):
        config = {key: written[str(id(value))] for key, value in table.items()}
        package_payload_config(writer, schema.PayloadConfig(config), pattern.format(name))


def _hollow(weight: torch.Tensor) -> torch.Tensor:
    """Serialising a program copies its weights, though only its graph is wanted."""
    empty = torch.empty(0)
    return torch.nn.Parameter(empty) if isinstance(weight, torch.nn.Parameter) else empty


def _write(
    file: Any,
    programs: Sequence[ExportedProgram],
    compiled: Sequence[Compiled],
    manifest: Json,
    extra: Json,
) -> None:
    names = [program["name"] for program in manifest["programs"]]
    with PT2ArchiveWriter(file) as writer:
        for kind, write, pattern in (
            ("state_dict", package_state_dict, places.WEIGHTS_CONFIG_FILENAME_FORMAT),
            ("constants", package_constants, places.CONSTANTS_CONFIG_FILENAME_FORMAT),
        ):
            tables = [getattr(program, kind) for program in programs]
            _write_once(writer, names, tables, kind, write, pattern)
        for name, program in zip(names, programs, strict=True):
            bare = copy.copy(program)
            state = {key: _hollow(value) for key, value in program.state_dict.items()}
            set_parts(bare, savable(program.graph_module), state)
            artifact = serialize.serialize(bare)
            writer.write_bytes(
                places.MODELS_FILENAME_FORMAT.format(name), artifact.exported_program
            )
            samples = places.SAMPLE_INPUTS_FILENAME_FORMAT.format(name)
            writer.write_bytes(samples, artifact.example_inputs)
        for name, code in zip(names, compiled, strict=False):
            code.write(writer, name)
        package_extra_files(writer, extra | {_MANIFEST: json.dumps(manifest, indent=1)})


def write(
    file: File,
    programs: Sequence[ExportedProgram],
    compiled: Sequence[Compiled],
    manifest: Json,
    extra: Json,
) -> None:
    if _MANIFEST in extra:
        raise InvalidRequestError(f"the extra file {_MANIFEST} is shapeguard's own")
    if len(programs) != len(manifest["programs"]):
        raise InvalidRequestError("programs were added or removed, so the contracts do not fit")
    if not isinstance(file, str | os.PathLike):
        _write(file, programs, compiled, manifest, extra)
        file.seek(0)
        return
    with replacing(file) as draft:
        _write(draft, programs, compiled, manifest, extra)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives the path of a draft, which replaces the file if the block ends well, as do any others
    beside it. A failure must not leave half of a file in the place of a good one."""
    folder, name = os.path.split(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as beside:
        yield os.path.join(beside, name)
        for own in sorted(os.listdir(beside), key=name.__eq__):
            os.replace(os.path.join(beside, own), os.path.join(folder, own))


def _manifest_of(extra: Json, label: str) -> Json:
    if _MANIFEST not in extra:
        raise InvalidRequestError(
            f"{label} was not saved by shapeguard.torch.export; read it with torch.export.load"
        )
    try:
        manifest: Json = json.loads(extra.pop(_MANIFEST))
        version = manifest["version"]
    except (ValueError, TypeError, KeyError) as error:
        raise InvalidRequestError(f"{label}: {_MANIFEST} is damaged: {error!r}") from None
    if version != MANIFEST_VERSION:
        raise InvalidRequestError(
            f"{label}: {_MANIFEST} has version {version!r}, and this release reads version "
            f"{MANIFEST_VERSION}: it needs a newer shapeguard"
        )
    if missing := _MEMBERS - manifest.keys():
        raise InvalidRequestError(f"{label}: {_MANIFEST} has no `{min(missing)}`")
    return manifest


def _read_once(reader: Any, name: str, known: dict[str, Any], read: Any, pattern: str) -> Json:
    """A program's table, whose values are those of earlier programs wherever they can be: a buffer
    that one program writes is then seen by all."""
    entries = json.loads(reader.read_string(pattern.format(name)))["config"]
    keys = {key: pattern + json.dumps(entry) for key, entry in entries.items()}
    if not known.keys() >= set(keys.values()):
        for key, value in read(reader, name).items():
            known.setdefault(keys[key], value)
    return {key: known[place] for key, place in keys.items()}


def read(file: File, extra: Json) -> tuple[list[ExportedProgram], Json, list[Compiled]]:
    """The programs, the manifest and any compiled code. Other extra files are put in `extra`."""
    source = os.fspath(file) if isinstance(file, str | os.PathLike) else file
    label = source if isinstance(source, str) else "the file"
    try:
        zipfile.ZipFile(source).close()
    except zipfile.BadZipFile:
        raise InvalidRequestError(f"{label} is no archive, or a truncated one") from None
    if not isinstance(source, str):
        source.seek(0)
    programs = []
    known: dict[str, Any] = {}
    with PT2ArchiveReader(source) as reader:
        files = load_extra_files(reader, reader.get_file_names())
        manifest = _manifest_of(files, label)
        for name in (program["name"] for program in manifest["programs"]):
            tables = [
                _read_once(reader, name, known, load, pattern)
                for load, pattern in (
                    (load_state_dict, places.WEIGHTS_CONFIG_FILENAME_FORMAT),
                    (load_constants, places.CONSTANTS_CONFIG_FILENAME_FORMAT),
                )
            ]
            text = reader.read_bytes(places.MODELS_FILENAME_FORMAT.format(name))
            saved = bytes_to_dataclass(schema.ExportedProgram, text)
            samples = reader.read_bytes(places.SAMPLE_INPUTS_FILENAME_FORMAT.format(name))
            reading = serialize.ExportedProgramDeserializer()
            programs.append(reading.deserialize(saved, *tables, samples))
        compiled = [
            Compiled(
                program,
                {
                    own: reader.read_bytes(f"{places.AOTINDUCTOR_DIR}{entry['name']}/{own}")
                    for own in entry["aoti"]["files"]
                },
                entry["aoti"]["orders"],
            )
            for program, entry in zip(programs, manifest["programs"], strict=True)
            if "aoti" in entry
        ]
    extra.update(files)
    return programs, manifest, compiled
