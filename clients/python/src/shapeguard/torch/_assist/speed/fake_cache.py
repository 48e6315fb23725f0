"""Takes the sizes out of a trial that does not depend on them.

Before the fake-tensor cache keeps a result, it builds a tensor from the new entry, compares the
dispatch keys, and throws it away. With symbolic sizes that is a fifth of an export. A scalar
of the same kind has the same keys.
"""

from __future__ import annotations

import dataclasses
import sys
from typing import Any

import torch

from shapeguard.patching import Hook, Method, Patch, expect
from shapeguard.torch._internals import fake_tensor

_TRIAL = "_get_output_info_for_cache_entry"
_MOST_SCALARS = 64
_SCALAR_SIZES = {"shape": (), "stride": (), "storage_offset": 0, "storage_bytes": None}

_scalars: dict[tuple[object, ...], Any] = {}


def _output_from_cache_entry(stock: Method) -> Method:
    def hook(self: Any, state: Any, entry: Any, key: Any, func: Any, args: Any) -> Any:
        caller = sys._getframe(1)
        # The trial also finds out whether sizes that depend on the data can be rebuilt.
        if caller.f_code.co_name != _TRIAL or not _all_have_hints(caller.f_locals["output"]):
            return stock(self, state, entry, key, func, args)
        (info,) = entry.output_infos
        kind = (self, torch.is_inference_mode_enabled(), *_all_but_sizes(info.metadata))
        tensor = _scalars.get(kind)
        if tensor is None:
            scalar = dataclasses.replace(info.metadata, **_SCALAR_SIZES)
            info = dataclasses.replace(info, metadata=scalar, view_idx=None)
            entry = dataclasses.replace(entry, output_infos=(info,))
            if len(_scalars) >= _MOST_SCALARS:
                _scalars.clear()
            tensor = _scalars[kind] = stock(self, state, entry, key, None, args)
        return tensor

    return hook


def _all_but_sizes(metadata: Any) -> list[object]:
    fields = metadata.__dataclass_fields__
    return [getattr(metadata, name) for name in fields if name not in _SCALAR_SIZES]


def _all_have_hints(output: Any) -> bool:
    if output.layout is not torch.strided:
        return False
    storage = output.untyped_storage()
    sizes = (*output.shape, *output.stride(), output.storage_offset(), storage.nbytes())
    return all(type(size) is int or type(getattr(size.node, "hint", None)) is int for size in sizes)


def _check() -> None:
    trial = getattr(fake_tensor.FakeTensorMode, _TRIAL).__code__
    expect({"output", "synth_output", "synth_key_set"} <= {*trial.co_varnames}, "a trial is made")
    for record, names in (
        (fake_tensor.TensorMetadata, {*_SCALAR_SIZES}),
        (fake_tensor._DispatchCacheEntryOutputInfo, {"metadata", "view_idx"}),
        (fake_tensor._DispatchCacheValidEntry, {"output_infos"}),
    ):
        fields = {field.name for field in dataclasses.fields(record)}
        expect(names <= fields, f"{record.__name__} has the fields it had")


TRIALS = Hook(
    "the trials of the fake-tensor cache",
    [
        Patch(
            f"{fake_tensor.__name__}:FakeTensorMode._output_from_cache_entry",
            _output_from_cache_entry,
            "self state entry key func args",
        )
    ],
    _check,
    _scalars.clear,
    only_saves_time=True,
)
