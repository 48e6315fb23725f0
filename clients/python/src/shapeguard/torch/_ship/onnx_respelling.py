"""Operators whose usual form in ONNX is right at most sizes only, in terms of others."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

aten = torch.ops.aten

_MOST_FOR_SHORTCUT = 128  # the sum of the result's sizes, up to which `nearest` takes it


def _roll(x: Any, shifts: Sequence[Any], dims: Sequence[int] = ()) -> Any:
    """The exporter's slices are right only for a plain shift that is no longer than its axis."""
    if not dims:
        return _roll(x.flatten(), shifts, [0]).reshape(x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        length = x.shape[dim]
        if isinstance(shift, int) and statically_known_true(abs(shift) <= length):
            x = x.roll(shift, dim)
        else:
            places = (torch.arange(length, device=x.device) - shift) % torch.sym_max(length, 1)
            x = x.index_select(dim, places)
    return x


def _is_whole(number: Any) -> bool:
    return isinstance(number, torch.SymInt) or (type(number) in (int, float) and number % 1 == 0)


def _arange(*numbers: Any, **options: Any) -> Any:
    """ONNX's Range would count the steps of floats in float32."""
    dtype = options.get("dtype") or torch.get_default_dtype()
    if all(map(_is_whole, numbers)) or not dtype.is_floating_point:
        return NotImplemented
    start, end, step = (0, *numbers, 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    steps = torch.arange(math.ceil((end - start) / step), device=options.get("device"))
    return (steps.double() * step + start).to(dtype)


def _taps(mode: str, places: Any, step: Any) -> list[tuple[Any, Any]]:
    """The input's places that make each of the result's, with their weights."""
    if mode.startswith("nearest"):
        return [((places + (0.5 if mode == "nearest-exact" else 0)) * step, None)]
    source = (places + 0.5) * step - 0.5
    source = source.clamp(min=0) if mode == "linear" else source
    first = source.floor()
    rest = source - first
    if mode == "linear":
        return [(first, 1 - rest), (first + 1, rest)]
    near = [(1.25 * far - 2.25) * far * far + 1 for far in (rest, 1 - rest)]
    outer = [-0.75 * (far - 1) * (far - 2) * (far - 2) for far in (1 + rest, 2 - rest)]
    return [(first - 1, outer[0]), (first, near[0]), (first + 1, near[1]), (first + 2, outer[1])]


def _step(mode: str, x: Any, news: Sequence[Any], axis: int, scale: float | None) -> Any:
    """From one of the result's places to the next, in the input. Some of PyTorch's kernels for the
    CPU ignore the scale of an axis that keeps its size, or is doubled."""
    is_wide = x.dtype == torch.float64 and not (mode.startswith("nearest") and len(news) == 2)
    dtype = torch.float64 if is_wide else torch.float32
    old, new = (torch.full((), own, dtype=dtype) for own in (x.shape[axis + 2], news[axis]))
    plain = old / new
    if scale is None:
        return plain
    ignores = plain == 1 if mode == "linear" else torch.tensor(False)
    if mode == "nearest" and len(news) == 2:
        is_small = torch.full((), sum(news), dtype=torch.int64) <= _MOST_FOR_SHORTCUT
        ignores = is_small & ((plain == 1) | (plain == 0.5))
    return torch.where(ignores, plain, 1 / scale)


def _resized(x: Any, axis: int, mode: str, new: Any, step: Any) -> Any:
    parts, ones = [], [1] * (x.dim() - axis - 1)
    for places, weights in _taps(mode, torch.arange(new, device=x.device).to(step.dtype), step):
        part = x.index_select(axis, places.float().long().clamp(0, x.shape[axis] - 1))
        parts.append(part if weights is None else part * weights.to(x.dtype).view(-1, *ones))
    return sum(parts[1:], parts[0])


def _suits_resize(mode: str, olds: Sequence[Any], news: Any, scales: Any) -> bool:
    """Whether float32 has the result's sizes exactly, and for the nearest place its quotients. The
    exporter has no Resize for `nearest-exact`."""
    if mode in ("linear", "cubic"):
        return all(type(own) is float and 16 * own % 1 == 0 for own in scales or ())
    if mode == "nearest" and scales:
        return all(type(own) is float and math.frexp(own)[0] == 0.5 for own in scales)
    return mode == "nearest" and all(
        any(map(statically_known_true, (old == 1, *(new == old * 2**k for k in range(6)))))
        for old, new in zip(olds, news, strict=True)
    )


def _resize(target: Any, mode: str, x: Any, news: Any, *more: Any) -> Any:
    """Picking by indices is slower than Resize, so it stands in only where that could differ."""
    *aligns_corners, scales = more
    olds = x.shape[2:]
    rounds_values = mode in ("linear", "cubic") and not x.is_floating_point()
    if rounds_values or _suits_resize(mode, olds, news, scales):
        return target(x, news, *more)
    news = news or [torch.sym_int(old * own) for old, own in zip(olds, scales, strict=True)]
    if any(aligns_corners):
        return target(x, news, True, None)
    for axis, new in enumerate(news):
        x = _resized(x, axis + 2, mode, new, _step(mode, x, news, axis, scales and scales[axis]))
    return x


def _resize_line(x: Any, news: Any, aligns_corners: bool, scales: Any) -> Any:
    """The exporter has a linear Resize only for images."""
    options = news and [1, *news], aligns_corners, scales and [1.0, *scales]
    return _resize(aten.upsample_bilinear2d.vec, "linear", x.unsqueeze(2), *options).squeeze(2)


_RESIZES = {
    "nearest": "upsample_nearest1d upsample_nearest2d upsample_nearest3d",
    "nearest-exact": " ".join(f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)),
    "linear": "upsample_bilinear2d upsample_trilinear3d",
    "cubic": "upsample_bicubic2d",
}
_STAND_INS: dict[Any, Callable[..., Any]] = {
    aten.roll.default: _roll,
    aten.upsample_linear1d.vec: _resize_line,
    **dict.fromkeys((aten.arange.default, aten.arange.start, aten.arange.start_step), _arange),
    **{
        target: functools.partial(_resize, target, mode)
        for mode, names in _RESIZES.items()
        for target in (getattr(aten, name).vec for name in names.split())
    },
}


class Respelling(torch.fx.Interpreter):  # type: ignore[misc]
    """Runs a graph with those operators in terms of others."""

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        found = _STAND_INS[target](*args, **kwargs) if target in _STAND_INS else NotImplemented
        return super().call_function(target, args, kwargs) if found is NotImplemented else found
