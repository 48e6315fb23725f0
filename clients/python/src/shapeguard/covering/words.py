"""Ranges, shapes and source lines as text for a terminal."""

from __future__ import annotations

import linecache
import os
import shutil
import sys
from collections.abc import Mapping, Sequence

from shapeguard._results import Json, Point

_WIDEST_SOURCE = 100


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def point_text(point: Point) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items()) or "the example's sizes"


def shapes_text(shapes: Mapping[str, Sequence[int]]) -> str:
    return printable(", ".join(f"{name}: {tuple(shape)}" for name, shape in shapes.items()))


def box_text(symbols: Json) -> str:
    """`b=1..8 n=4`"""
    ends = {name: (own.get("min", 0), own.get("max", "")) for name, own in symbols.items()}
    return " ".join(
        f"{name}={low}" if low == high else f"{name}={low}..{high}"
        for name, (low, high) in ends.items()
    )


def region_text(symbols: Json, conditions: Sequence[str]) -> str:
    text = box_text(symbols) or "fixed shapes"
    return printable(f"{text} where {' and '.join(conditions)}" if conditions else text)


def line_text(line: Json) -> str:
    """`model.py:12: if x.shape[1] % 8:`, with the source if the file is at hand."""
    file = line["file"]
    source = linecache.getline(file, line["line"]).strip() if os.path.isfile(file) else ""
    source = source if len(source) <= _WIDEST_SOURCE else source[:_WIDEST_SOURCE] + "..."
    short = file.rpartition("-packages" + os.sep)[2].removeprefix(os.getcwd() + os.sep)
    return printable(f"{short}:{line['line']}" + (f": {source}" if source else ""))


def error_text(error: BaseException) -> str:
    """Its type and first line."""
    return printable(": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]]))


class Progress:
    """One line that is rewritten, if standard error is a terminal."""

    def __init__(self, is_wanted: bool) -> None:
        self._stream = sys.stderr if is_wanted and sys.stderr and sys.stderr.isatty() else None

    def show(self, text: str) -> None:
        if self._stream:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{text[:width]}", end="", file=self._stream, flush=True)
