"""Code that Dynamo compiled for one set of marks, and the contract that it keeps."""

from __future__ import annotations

import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch

from shapeguard._results import Json
from shapeguard.torch._ranges.marks import Marks, OutOfRangeError, as_attributes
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
        registry = torch._dynamo.backends.registry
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
        wrapper = torch._TorchCompileWrapper(backend, *settings)
    else:
        kind = (
            torch._TorchCompileAOTInductorWrapper
            if uses_aoti
            else torch._TorchCompileInductorWrapper
        )
        wrapper = kind(*settings, *([options["name"]] if options.get("name") else ()))
    return wrapper


def _measured_tensors() -> dict[int, torch.Tensor]:
    """By id, the stand-in of each tensor that Dynamo has looked at. One whose size decides a branch
    need not be an input of the graph."""
    context = torch._guards.TracingContext.try_get()
    if context is None or context.fake_mode.shape_env is None:
        return {}
    fakes = {item.source: item.fake for item in context.fake_mode.shape_env.tracked_fakes or ()}
    sources = {
        id(tensor): getattr(own, "tensor_source", None)
        for tensor, own in context.tensor_to_context.items()
    }
    return {identity: fakes[source] for identity, source in sources.items() if source in fakes}


def input_name(index: int) -> str:
    return f"tensor{index}"


class Variant:
    """`marks` has an item for each tensor among the arguments."""

    def __init__(
        self, function: Callable[..., Any], marks: tuple[Marks, ...], options: dict[str, Any]
    ) -> None:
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

        self.run = torch.compile(_fresh_copy(function), backend=observe, **options)

    def call(self, args: Sequence[Any], kwargs: Json) -> Any:
        """`run`, without Dynamo's wrapping around the refusal of a final variant."""
        try:
            return self.run(*args, **kwargs)
        except torch._dynamo.exc.BackendCompilerFailed as error:
            if isinstance(error.inner_exception, OutOfRangeError):
                raise error.inner_exception from None
            raise

    def settle(
        self, tensors: Sequence[torch.Tensor], names: Sequence[str], *, is_whole: bool = False
    ) -> None:
        """Makes the contract from what the first call, on these tensors, compiled. `names` are
        what the function calls them. If `is_whole`, a guard that cannot be read fixes its sizes."""
        symbols: Json = {}
        inputs: dict[str, list[int | str]] = {}
        for index, marks in enumerate(self.marks):
            dims = inputs[input_name(index)] = []
            for dim, mark in enumerate(marks):
                name = f"{input_name(index)}_{dim}"
                dims.append(mark.min if mark.min == mark.max else name)
                if mark.min != mark.max:
                    symbols[name] = {"min": mark.min, "max": mark.max}
        dims_by_id = dict(zip(map(id, tensors), inputs.values(), strict=True))
        guards = [
            guard for traced in self._traced for guard in _guards(traced, dims_by_id, is_whole)
        ]
        self.contract = {"version": 1, "symbols": symbols, "inputs": inputs, "guards": guards}
        if inputs.keys().isdisjoint(names) and len(set(names)) == len(inputs):
            self.contract["aliases"] = dict(zip(inputs, names, strict=True))
        self._traced = []


def _guards(
    traced: list[tuple[int, torch.Tensor]], dims: dict[int, list[int | str]], is_whole: bool
) -> list[str]:
    """What one graph needs of the arguments' sizes. Dynamo still checks all else that it needs."""
    sizes = [
        (name, size)
        for identity, fake in traced
        if identity in dims
        for name, size in zip(dims[identity], fake.shape, strict=True)
        if isinstance(name, str)
    ]
    guards = [f"{name} == {size}" for name, size in sizes if isinstance(size, int)]
    nodes = [(name, size.node) for name, size in sizes if not isinstance(size, int)]
    names: dict[str, str] = {}
    for name, node in nodes:
        if node._expr.is_Symbol:
            names.setdefault(node._expr.name, name)
    for name, node in nodes:
        if (value := renamed(node.expr, names)) not in (None, name):
            guards.append(f"{name} == {value}")
        low, high = as_range(node.shape_env.bound_sympy(node.expr))
        guards += [f"{name} {op} {end}" for op, end in ((">=", low), ("<=", high)) if end]
    for guard in nodes[0][1].shape_env.guards if nodes else ():
        if text := renamed(guard.expr, names):
            guards.append(text)
        elif is_whole:
            hints = hints_of(nodes[0][1].shape_env)
            known = [symbol for symbol in guard.expr.free_symbols if symbol.name in names]
            guards += sorted(f"{names[symbol.name]} == {hints[symbol]}" for symbol in known)
    return guards
