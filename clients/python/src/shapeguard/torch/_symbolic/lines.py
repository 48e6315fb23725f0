"""The line of the model's own source that is running, or that raised."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
import traceback
import types
from collections.abc import Iterable, Iterator

import sympy
import torch

import shapeguard
from shapeguard._results import Json
from shapeguard.torch._internals import TracingContext

_OWN = os.path.dirname(shapeguard.__file__) + os.sep
_TORCH = os.path.dirname(torch.__file__) + os.sep
_LAYERS = os.path.join(_TORCH, "nn", "modules", "")
_LIBRARIES = (_OWN, _TORCH, os.path.dirname(sympy.__file__) + os.sep, "<frozen", "<eval_with_key")
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_STARTS_OF_A_TRACE = (
    (os.path.join(_OWN, "torch", "_export", "tracing.py"), "run"),
    (os.path.join(_OWN, "torch", "_export", "tracer.py"), "_finish"),
    (os.path.join(_TORCH, "export", "_trace.py"), "_export"),
    (os.path.join(_TORCH, "_dynamo", "convert_frame.py"), "_compile"),
)


def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or (file.startswith(_STANDARD) and "-packages" not in file)


def _choose(places: Iterable[tuple[str, int | None]]) -> Json | None:
    """The first outside PyTorch, or else the first in one of its layers."""
    layer = None
    for file, line in places:
        if not _is_library(file) and file != "<string>":  # as PyTorch's own wrappers are
            return {"file": file, "line": line or 0}
        if layer is None and file.startswith(_LAYERS) and not file.endswith("module.py"):
            layer = {"file": file, "line": line or 0}
    return layer


def _running_frames() -> Iterator[types.FrameType]:
    """From the innermost, and no further out than the start of the trace."""
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        if (frame.f_code.co_filename, frame.f_code.co_name) in _STARTS_OF_A_TRACE:
            return
        yield frame


def running_frame() -> types.FrameType | None:
    """The innermost one of the model's own code."""
    return next((own for own in _running_frames() if not _is_library(own.f_code.co_filename)), None)


def running_line() -> Json | None:
    if followed := TracingContext.extract_stack():  # by Dynamo
        return _choose((frame.filename, frame.lineno) for frame in reversed(followed))
    return _choose((frame.f_code.co_filename, frame.f_lineno) for frame in _running_frames())


def raising_line(error: BaseException) -> Json | None:
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    return _choose((frame.f_code.co_filename, line) for frame, line in frames)


def traced_line(stack_trace: str | None) -> Json | None:
    """From the `stack_trace` of a node."""
    frames = re.findall(r'File "(.+)", line (\d+)', stack_trace or "")
    return _choose((file, int(line)) for file, line in reversed(frames))
