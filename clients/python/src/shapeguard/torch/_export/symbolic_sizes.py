"""Keeps sizes symbolic where PyTorch would fix them at every trace."""

from __future__ import annotations

import inspect
import linecache
import re
import types
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from shapeguard._results import Json
from shapeguard.patching import ABSENT, Hook, Item, Method, Patch
from shapeguard.torch._internals import (
    DispatchKey,
    check,
    decomposition_table,
    forget_kernels,
    is_fake,
)

aten = torch.ops.aten


class _Number(type):
    """Of a class that passes for `int` or `float`, but converts a symbolic number symbolically."""

    real: type
    convert: Callable[[Any], Any]

    def __call__(cls, *args: Any, **options: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], torch.SymInt | torch.SymFloat):
            return cls.convert(args[0])
        return cls.real(*args, **options)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.real)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(kind, cls.real)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.real

    def __hash__(cls) -> int:
        return hash(cls.real)


def _len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, torch.Tensor) and value.dim() else len(value)


_STAND_INS: Json = {
    "int": _Number("int", (int,), {"real": int, "convert": staticmethod(torch.sym_int)}),
    "float": _Number("float", (float,), {"real": float, "convert": staticmethod(torch.sym_float)}),
    "len": _len,
}
_BY_IDENTITY = re.compile(r"\bis\s+(not\s+)?(int|float)\b")


def converts(frame: types.FrameType) -> bool:
    """Whether the frame's code may have fixed a size with one of these built-in functions, and
    its module would not notice stand-ins for them."""
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    called = {*re.findall(r"\b(\w+)\(", line)} if line else {*frame.f_code.co_names}
    return not called.isdisjoint(_STAND_INS) and not _BY_IDENTITY.search(source)


def conversions(namespaces: Iterable[Json]) -> Hook:
    """Python lets `int(n * 0.5)` and `len(x)` give only a plain integer. So these modules get
    their own `int`, `float` and `len`."""

    def standing_in(name: str) -> Callable[[Any], Any]:
        return lambda stock: _STAND_INS[name] if stock is ABSENT else stock

    places = [Item(namespace, name) for namespace in namespaces for name in _STAND_INS]
    return Hook("conversions of sizes", [Patch(at, standing_in(str(at.key))) for at in places])


def _recurrent(stock: Method) -> Method:
    """PyTorch finds the shapes of an RNN's results by running every step. They can be written
    down, unless the steps themselves are being recorded."""

    def rule(*args: Any, **options: Any) -> Any:
        given = inspect.signature(stock).bind(*args, **options).arguments
        x, state = given["input"], given["hx"]
        if (
            not is_fake(x)
            or get_proxy_mode()
            or isinstance(x.shape[int(given["batch_first"])], int)
        ):
            return stock(*args, **options)
        states = list(state) if isinstance(state, list | tuple) else [state]
        length, batch = (x.shape[1], x.shape[0]) if given["batch_first"] else x.shape[:2]
        if length == 0:
            raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
        for own in states:
            check(own.shape[1] == batch, lambda: "the state of an RNN has another batch size")
        check(x.shape[2] == given["params"][0].shape[1], lambda: "an RNN's input has another width")
        width = states[0].shape[2] * (2 if given["bidirectional"] else 1)
        # The results need a gradient if any operand does.
        link = sum(own.sum() for own in (x, *states, *given["params"]) if own.requires_grad)
        steps = x.new_empty(length, batch, width) + link
        finals = (own.new_empty(own.shape) + link for own in states)
        return (steps.transpose(0, 1) if given["batch_first"] else steps, *finals)

    return rule


def _pooling(with_indices: bool) -> Callable[[Any], Method]:
    """The kernel in C++ reads plain sizes. That for two dimensions, which it calls, does not."""

    def rule(
        x: Any,
        kernel_size: Any,
        stride: Any = (),
        padding: Any = (0,),
        dilation: Any = (1,),
        ceil_mode: bool = False,
    ) -> Any:
        sizes = [
            (first, *own)
            for first, own in (
                (1, kernel_size),
                (1, stride or kernel_size),
                (0, padding),
                (1, dilation),
            )
        ]
        found = F.max_pool2d(
            x.unsqueeze(-2), *sizes, ceil_mode=ceil_mode, return_indices=with_indices
        )
        return tuple(own.squeeze(-2) for own in found) if with_indices else found.squeeze(-2)

    return lambda _: rule


_RECURRENT = (aten.lstm.input, aten.gru.input, aten.rnn_tanh.input, aten.rnn_relu.input)
_RULES: dict[Any, Callable[[Any], Method]] = {
    **dict.fromkeys(_RECURRENT, _recurrent),
    aten.max_pool1d.default: _pooling(with_indices=False),
    aten.max_pool1d_with_indices.default: _pooling(with_indices=True),
}


def _forget() -> None:
    for operator in _RULES:
        forget_kernels(operator)


OPERATORS = Hook(
    "operators that fix a size",
    [
        *(
            Patch(Item(op.py_kernels, DispatchKey.CompositeImplicitAutograd), rule)
            for op, rule in _RULES.items()
        ),
        *(Patch(Item(decomposition_table, op), _recurrent) for op in _RECURRENT),
        # With a kernel for this key, a lowering could not keep the operator whole.
        *(Patch(Item(op.py_kernels, DispatchKey.Autograd), lambda _: ABSENT) for op in _RULES),
        # In 2.10, the size of a pooled axis is found with a needless branch on a remainder.
        Patch("torch._meta_registrations:div_rtn", lambda _: lambda x, y: x // y, "x y"),
    ],
    check=_forget,
    forget=_forget,
)
