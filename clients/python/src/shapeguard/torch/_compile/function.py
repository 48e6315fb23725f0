"""`torch.compile` with range containment."""

from __future__ import annotations

import functools
import threading
import types
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

import torch
from torch.compiler import is_dynamo_compiling

from shapeguard._client import Client, default_client
from shapeguard._errors import Error, ShapeguardWarning
from shapeguard._results import Json
from shapeguard.torch._compile.precompiled import Precompiled
from shapeguard.torch._compile.variant import Variant, settled_options, unwrapped
from shapeguard.torch._internals import BackendCompilerFailed, is_fake, pytree
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._ranges.inputs import input_tensors, is_input, named_arguments, named_leaves
from shapeguard.torch._ranges.marks import Mark, Marks, OutOfRangeError, pass_for, read_marks
from shapeguard.torch._ranges.samples import Samples, Supplier

_REMEMBERED_CALLS = 4096
_MARKS_A_SHAPE = 8
_REUSE_MS = 2000


def _request(
    inputs_named: Sequence[str], declared: tuple[Marks, ...], tensors: Sequence[torch.Tensor]
) -> Json:
    """Dimensions with equal marks and equal sizes share a symbol, as `x + y` would make them."""
    names: dict[tuple[Mark, int], str] = {}
    symbols: Json = {}
    inputs: dict[str, list[int | str]] = {}
    for own, marks, tensor in zip(inputs_named, declared, tensors, strict=True):
        dims = inputs[own] = []
        for mark, size in zip(marks, tensor.shape, strict=True):
            if mark.kind in ("plain", "unbacked"):
                dims.append(size)
                continue
            name = names.setdefault((mark, size), f"_size{len(names)}")
            mode = {"static": "static", "weak": "relaxed"}.get(mark.kind, "strict")
            symbols[name] = {"hint": size, "mode": mode}
            if mark.kind == "dynamic":
                symbols[name] |= {"min": mark.min, "max": mark.max}
            dims.append(name)
    return {"symbols": symbols, "inputs": inputs}


def _loosened(declared: tuple[Marks, ...], earlier: tuple[Marks, ...]) -> tuple[Marks, ...]:
    """Makes dynamic each unmarked dimension that has had another size, as Dynamo does."""
    if [*map(len, declared)] != [*map(len, earlier)]:
        return declared
    return tuple(
        tuple(
            Mark("weak") if new.kind == "plain" and new.min >= 2 and new[1:] != old[1:] else new
            for new, old in zip(marks, before, strict=True)
        )
        for marks, before in zip(declared, earlier, strict=True)
    )


def _argument_names(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Json
) -> tuple[str, ...]:
    """What an archive would call each tensor, in the order of the inputs."""
    arguments = named_arguments(function, args, dict(sorted(kwargs.items())))
    names: list[str] = []
    for name in (name for name, leaf in named_leaves(arguments) if is_input(leaf)):
        names.append(f"{name}_{len(names)}" if name in names else name)
    return tuple(names)


_TENSORS = frozenset((torch.Tensor, torch.nn.Parameter))
_SCALARS = frozenset((type(None), bool, int, float, str))


class CompiledFunction:
    """What `compile` makes of a function. Marks that no earlier code serves get a variant."""

    def __init__(self, function: Callable[..., Any], client: Client, options: Json) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._client = client
        self._options = options
        self._in_class = False
        self._lock = threading.Lock()
        self._variants: dict[tuple[tuple[str, ...], tuple[Marks, ...]], Variant] = {}
        # By the key of a call, the variants of earlier calls whose marks need not be replaced.
        self._direct: dict[tuple[Any, ...], list[tuple[list[Any], Variant]]] = {}
        self._chosen: dict[object, Variant] = {}
        self._ahead: list[Precompiled] = []

    def _every_variant(self) -> list[Variant]:
        return [*(own for ahead in self._ahead for own in ahead.variants), *self._variants.values()]

    @property
    def contracts(self) -> list[Json]:
        """What each variant accepts. Its inputs are the tensors among the arguments, by name."""
        return [variant.contract for variant in self._every_variant() if variant.contract]

    @property
    def compilations(self) -> int:
        """How many graphs the backend has compiled."""
        return sum(variant.graphs for variant in self._every_variant())

    def precompile(
        self,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any] | None = None,
        *,
        dynamic_shapes: Any = None,
        assume: str | Sequence[str] = (),
        inputs: Supplier | None = None,
        refuse_others: bool = False,
        max_programs: int = 32,
        quiet: bool = False,
    ) -> None:
        """Compiles, and runs once each, as many variants as it takes to serve every size in
        `dynamic_shapes`. The arguments are those of `export`.

        With `refuse_others`, a call that would need compiling raises `OutOfRangeError` instead.
        """
        if not isinstance(args, tuple):
            raise TypeError(f"`args` must be a tuple of example inputs, not {type(args).__name__}")
        call = args, dict(sorted((kwargs or {}).items()))
        declared = Declared(self._function, call, dynamic_shapes)
        declared.assume(self._client, assume)
        space, samples = declared.space(self._client), Samples(declared, inputs)
        self._ahead.append(
            Precompiled(
                space,
                declared,
                samples,
                self._options,
                refuses=refuse_others,
                max_programs=max_programs,
                quiet=quiet,
            )
        )
        self._direct.clear()

    @property
    def __code__(self) -> types.CodeType:
        """`torch.export` looks for it on a module's `forward`."""
        return self._function.__code__

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy compiles for itself."""
        return type(self), (self._function, self._client, self._options)

    def __set_name__(self, *_: object) -> None:
        self._in_class = True

    def __get__(self, instance: object, _: type | None = None) -> Callable[..., Any]:
        if instance is None:
            return self
        # Dynamo cannot follow `MethodType`, and in 2.10 it calls this on instance attributes too.
        if self._in_class and is_dynamo_compiling():
            return functools.partial(self._function, instance)
        return types.MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # Inside another trace, the function becomes part of that graph.
        if is_dynamo_compiling():
            return self._function(*args, **kwargs)
        # Every call pays for this, so it is one loop, in place. The key has the nesting and the
        # shapes, and `attributes` the marks.
        values = [*args]
        key: list[Any] = [len(args)]
        attributes: list[Any] = []
        if kwargs:
            key += kwargs
            values += kwargs.values()
        for value in values:
            kind = type(value)
            if kind in _TENSORS and not value.is_nested:
                key.append(value.shape)
                attributes.append(value.__dict__)
            elif kind in _SCALARS:
                key.append(None)
            elif kind is tuple or kind is list:
                key.append(len(value))
                values += value
            elif kind is dict:
                key.append((dict, *value))
                values += value.values()
            elif isinstance(value, torch.Tensor):
                attributes.append(None)  # which no earlier call has
            else:
                key.append(kind)
                values += () if pytree.tree_is_leaf(value) else [pytree.tree_leaves(value)]
        for earlier, variant in self._direct.get(tuple(key), ()):
            if earlier == attributes:
                try:
                    return variant.function(*args, **kwargs)
                except BackendCompilerFailed as error:
                    raise unwrapped(error) from error.__cause__
        return self._call_anew(tuple(key), attributes, args, kwargs)

    def _call_anew(
        self, key: tuple[Any, ...], attributes: list[Any], args: Sequence[Any], kwargs: Json
    ) -> Any:
        tensors = input_tensors(args, kwargs)
        if any(map(is_fake, tensors)):
            return self._function(*args, **kwargs)
        variant = self._precompiled(tensors) or self._choose(tensors, args, kwargs)
        result = variant.call(tensors, args, kwargs)
        with self._lock:
            if variant.contract is None:
                variant.settle(tensors)
            passing = {
                id(vars(own)): pass_for(own, lent)
                for own, lent in zip(tensors, variant.attributes, strict=True)
            }
            earlier = [passing.get(id(own)) for own in attributes]
            if None not in earlier and None not in passing.values():
                if len(self._direct) >= _REMEMBERED_CALLS:
                    del self._direct[next(iter(self._direct))]
                before = self._direct.get(key, [])[: _MARKS_A_SHAPE - 1]
                self._direct[key] = [(earlier, variant), *before]
        return result

    def _precompiled(self, tensors: list[torch.Tensor]) -> Variant | None:
        refusal = None
        for ahead in self._ahead:
            try:
                return ahead.select(tensors)
            except OutOfRangeError as error:
                refusal = error if ahead.refuses else refusal
        if refusal:
            raise refusal
        return None

    def _choose(self, tensors: list[torch.Tensor], args: Sequence[Any], kwargs: Json) -> Variant:
        names = _argument_names(self._function, args, kwargs)
        declared = tuple(map(read_marks, tensors, names))
        call = (names, declared, *(tensor.shape for tensor in tensors))
        with self._lock:
            variant = self._chosen.get(call) or self._variants.get((names, declared))
            variant = (
                variant or self._containing(names, declared, tensors) or self._new(names, declared)
            )
            if variant.contract:
                if len(self._chosen) >= _REMEMBERED_CALLS:
                    del self._chosen[next(iter(self._chosen))]
                self._chosen[call] = variant
            return variant

    def _new(self, names: tuple[str, ...], declared: tuple[Marks, ...]) -> Variant:
        dynamic = self._options.get("dynamic")
        if dynamic:
            declared = _loosened(declared, tuple((Mark("weak"),) * len(m) for m in declared))
        for earlier in self._variants.values():
            if earlier.contract and dynamic is None:
                declared = _loosened(declared, earlier.marks)
        if (names, declared) not in self._variants:
            variant = Variant(self._function, names, declared, self._client, self._options)
            self._variants[names, declared] = variant
        return self._variants[names, declared]

    def _containing(
        self, names: tuple[str, ...], declared: tuple[Marks, ...], tensors: list[torch.Tensor]
    ) -> Variant | None:
        """The first variant that is proved to accept every shape that the marks declare. Dynamo
        compiles again by itself where a guard fails that could not be read."""
        variants = [own for own in self._variants.values() if own.contract and own.names == names]
        if not variants or any(mark.kind == "unbacked" for marks in declared for mark in marks):
            return None
        request = _request(names, declared, tensors)
        contracts = [own.contract | {"unread": []} for own in variants if own.contract]
        try:
            result = self._client.reuse(contracts, request, brief=True, timeout_ms=_REUSE_MS)
        except Error as error:
            warnings.warn(f"compiling again: {error}", ShapeguardWarning, stacklevel=5)
            return None
        return variants[int(result["entry"])] if result["action"] == "reuse" else None


class CompiledModule(torch.nn.Module):  # type: ignore[misc]
    """What `compile` makes of a module. Its state has the keys that `torch.compile` gives it."""

    def __init__(self, module: torch.nn.Module, client: Client, options: Json) -> None:
        super().__init__()
        self.training = module.training
        self._orig_mod = module
        self._compiled = CompiledFunction(module, client, options)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        # Dynamo 2.10 would take `_compiled` for a method, and pass it `self`.
        target = self._orig_mod if is_dynamo_compiling() else self._compiled
        return target(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("contracts", "compilations", "precompile"):
            return getattr(self._compiled, name)
        module = vars(self).get("_modules", {}).get("_orig_mod")
        if module is None or name == "_orig_mod" or name.startswith("__"):
            return super().__getattr__(name)
        return getattr(module, name)


@overload
def compile(
    function: torch.nn.Module, *, client: Client | None = None, **options: Any
) -> CompiledModule: ...


@overload
def compile(  # type: ignore[overload-cannot-match, unused-ignore]
    function: Callable[..., Any], *, client: Client | None = None, **options: Any
) -> CompiledFunction: ...


@overload
def compile(
    *, client: Client | None = None, **options: Any
) -> Callable[[Callable[..., Any]], CompiledFunction]: ...


def compile(
    function: Callable[..., Any] | None = None, *, client: Client | None = None, **options: Any
) -> Any:
    """`torch.compile`, with the same options, that heeds the ranges given to `mark_dynamic`.

    A size outside its own range raises `OutOfRangeError`. Otherwise code is reused exactly when it
    accepts the whole of the marked ranges, whatever the order of the calls.
    """
    if function is None:
        return functools.partial(compile, client=client, **options)
    kind = CompiledModule if isinstance(function, torch.nn.Module) else CompiledFunction
    return kind(function, client or default_client, settled_options(options))
