"""Code that Dynamo compiled for one set of marks, and the contract that it keeps."""

from __future__ import annotations

import contextlib
import itertools
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from shapeguard._client import Client
from shapeguard._results import Json
from shapeguard.torch import _internals
from shapeguard.torch._assist.block import assist
from shapeguard.torch._internals import (
    BackendCompilerFailed,
    TracingContext,
    around_compiling,
    as_created,
    registry,
)
from shapeguard.torch._ranges.inputs import input_tensors
from shapeguard.torch._ranges.marks import Marks, OutOfRangeError, as_attributes, marked
from shapeguard.torch._symbolic.mirror import as_range, hints_of
from shapeguard.torch._symbolic.printer import renamed

_serial = itertools.count()


def _fresh_copy(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function with a code object of its own, since that is where Dynamo keeps compiled code,
    counts it against its limit, and remembers which sizes have changed."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    model = function if isinstance(function, types.FunctionType) else call
    code = model.__code__.replace(co_name=f"{model.__name__}_variant_{next(_serial)}")
    copy = types.FunctionType(code, model.__globals__, None, model.__defaults__, model.__closure__)
    copy.__kwdefaults__ = model.__kwdefaults__
    return copy


def settled_options(options: Json) -> Json:
    """The options with the backend that is the default now. Raises if PyTorch refuses them."""
    settled = dict(options)
    if settled.get("backend") is None:
        settled["backend"] = getattr(registry, "get_default_backend", lambda: "inductor")()
    if settled.get("mode") is not None and settled.get("options") is not None:
        torch.compile(lambda: None, **settled)
    return settled


def _backend(options: Json) -> Callable[..., Any]:
    """Takes the backend and its settings out of the arguments for `torch.compile`."""
    backend, own = options.pop("backend"), dict(options.pop("options", None) or {})
    if "guard_filter_fn" in own:  # this one is Dynamo's
        options["options"] = {"guard_filter_fn": own.pop("guard_filter_fn")}
    uses_aoti = own.pop("use_aoti", False)
    settings = options.pop("mode", None), own or None, options.get("dynamic")
    wrapper: Callable[..., Any]
    if backend != "inductor":
        wrapper = _internals.TorchCompileWrapper(backend, *settings)
    else:
        kind = (
            _internals.TorchCompileAOTInductorWrapper
            if uses_aoti
            else _internals.TorchCompileInductorWrapper
        )
        wrapper = kind(*settings, *([options["name"]] if options.get("name") else ()))
    return wrapper


def _measured_tensors() -> dict[int, torch.Tensor]:
    """By id, the stand-in of each tensor that Dynamo has looked at. One whose size decides a branch
    need not be an input of the graph."""
    context = TracingContext.try_get()
    if context is None or context.fake_mode.shape_env is None:
        return {}
    fakes = {item.source: item.fake for item in context.fake_mode.shape_env.tracked_fakes or ()}
    sources = {
        id(tensor): getattr(own, "tensor_source", None)
        for tensor, own in context.tensor_to_context.items()
    }
    return {identity: fakes[source] for identity, source in sources.items() if source in fakes}


def unwrapped(error: Any) -> Exception:
    """The refusal of a final variant, without Dynamo's wrapping around it."""
    inner: Exception = error.inner_exception
    return inner if isinstance(inner, OutOfRangeError) else error


class Variant:
    """`names` and `marks` have an item for each tensor among the arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        names: Sequence[str],
        marks: tuple[Marks, ...],
        client: Client,
        options: Json,
    ) -> None:
        self.names = tuple(names)
        self._client = client
        self.marks = marks
        self.attributes = [as_attributes(item) for item in marks]
        self.contract: Json | None = None  # once it has run
        self.graphs = 0
        self.is_final = False  # it refuses to compile again
        self._traced: list[list[tuple[int, torch.Tensor]]] = []
        options = dict(options)
        backend = _backend(options)

        def observe(graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
            if self.is_final:
                raise OutOfRangeError(
                    "these shapes are in the declared range, but something else is not as when it "
                    "was compiled, such as a dtype, a stride, an argument that is no tensor or the "
                    "grad mode; TORCH_LOGS=recompiles says what"
                )
            measured = _measured_tensors()
            fakes = [
                node.meta["example_value"] for node in graph.graph.find_nodes(op="placeholder")
            ]
            compiled = backend(graph, inputs)
            self.graphs += 1
            if self.contract is None:
                self._traced.append(
                    [*(measured | dict(zip(map(id, inputs), fakes, strict=False))).items()]
                )
            return compiled

        self.function = torch.compile(_fresh_copy(function), backend=observe, **options)
        if hasattr(
            self.function, "get_compiler_config"
        ):  # and not the function itself, as with `disable`
            around_compiling(self.function, self._compiling)

    @contextlib.contextmanager
    def _compiling(self) -> Iterator[None]:
        """Lends the marks to the tensors of the call. They are found on the stack, so that a call
        that compiles nothing need not leave them anywhere."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        calls = (own.f_locals for own in frames if own.f_globals.get("__package__") == __package__)
        call = next(
            own for own in calls if "args" in own and own.get("variant", own.get("self")) is self
        )
        with (
            marked(input_tensors(call["args"], call["kwargs"]), self.attributes),
            assist(self._client),
        ):
            yield

    def call(self, tensors: Sequence[torch.Tensor], args: Sequence[Any], kwargs: Json) -> Any:
        """`function`, for tensors whose own marks Dynamo may not take for the variant's."""
        try:
            with marked(tensors, self.attributes):
                return self.function(*args, **kwargs)
        except BackendCompilerFailed as error:
            raise unwrapped(error) from error.__cause__

    def settle(self, tensors: Sequence[torch.Tensor], *, is_whole: bool = False) -> Json:
        """Makes the contract from what the first call, on these tensors, compiled. A guard that
        cannot be read is listed as `unread`, or if `is_whole` fixes its sizes."""
        symbols: Json = {}
        inputs: dict[str, list[int | str]] = {}
        for name, marks in zip(self.names, self.marks, strict=True):
            dims = inputs[name] = []
            for axis, mark in enumerate(marks):
                symbol = re.sub(r"\W", "_", f"{name}_{axis}", flags=re.ASCII)
                while symbol in symbols or symbol in self.names:
                    symbol += "_"
                dims.append(mark.min if mark.min == mark.max else symbol)
                if mark.min != mark.max:
                    symbols[symbol] = {"min": mark.min, "max": mark.max}
        dims_by_id = dict(zip(map(id, tensors), inputs.values(), strict=True))
        found = [
            guard for traced in self._traced for guard in _guards(traced, dims_by_id, is_whole)
        ]
        guards = [text for text, is_read in found if is_read]
        unread = [text for text, is_read in found if not is_read]
        if symbols and len(self._traced) != 1 and not is_whole:
            unread.append("the guards of the code that is not in one graph with the arguments")
        self.contract = {"version": 1, "symbols": symbols, "inputs": inputs, "guards": guards}
        self.contract |= {"unread": unread} if unread else {}
        self._traced = []
        return self.contract


def _guards(
    traced: list[tuple[int, torch.Tensor]], dims: dict[int, list[int | str]], is_whole: bool
) -> Iterator[tuple[str, bool]]:
    """What one graph needs of the arguments' sizes, each with whether it could be read. Numbers
    that are no such sizes count as they were in the call. Dynamo still checks all that it needs."""
    sizes = [
        (name, size)
        for identity, fake in traced
        if identity in dims
        for name, size in zip(dims[identity], fake.shape, strict=True)
        if isinstance(name, str)
    ]
    yield from ((f"{name} == {size}", True) for name, size in sizes if isinstance(size, int))
    sizes = [(name, size) for name, size in sizes if not isinstance(size, int)]
    if not sizes:
        return
    names: dict[str, str] = {}
    for name, size in sizes:
        if as_created(size).is_Symbol:
            names.setdefault(as_created(size).name, name)
    shape_env = sizes[0][1].node.shape_env
    hints = hints_of(shape_env)
    others = {symbol: hint for symbol, hint in hints.items() if symbol.name not in names}
    for name, size in sizes:
        if (value := renamed(size.node.expr.xreplace(others), names)) not in (None, name):
            yield f"{name} == {value}", True
        low, high = as_range(shape_env.bound_sympy(size.node.expr))
        yield from ((f"{name} {op} {end}", True) for op, end in ((">=", low), ("<=", high)) if end)
    for guard in shape_env.guards:
        known = sorted((own for own in guard.expr.free_symbols if own.name in names), key=str)
        if known and (text := renamed(guard.expr.xreplace(others), names)):
            yield text, True
        elif is_whole:
            yield from ((f"{names[own.name]} == {hints[own]}", True) for own in known)
        elif known:
            yield re.sub(r"\w+", lambda word: names.get(word[0], word[0]), str(guard.expr)), False
