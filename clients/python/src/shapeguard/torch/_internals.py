"""Every private name of PyTorch that shapeguard uses, and the releases that they are tested with.

`NAMES` are imported from here, and are looked up only then. The functions reach into private
attributes. The only private names elsewhere are those in the place of a patch, and the fields that
the patches in `_assist/speed` read, which run only on a tested release.
"""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable
from typing import Any

import torch

from shapeguard.patching import Framework

PYTORCH = Framework("PyTorch", str(torch.__version__), tested=("2.10", "2.14"))

SHAPE_ENV = "torch.fx.experimental.symbolic_shapes:ShapeEnv"
SYM_NODE = "torch.fx.experimental.sym_node:SymNode"

# By module. Here each goes without its leading underscore.
NAMES = {
    "torch": "_check _TorchCompileWrapper _TorchCompileInductorWrapper "
    "_TorchCompileAOTInductorWrapper",
    "torch._C": "DispatchKey",
    "torch._C._aoti": "AOTIModelPackageLoader",
    "torch._decomp": "decomposition_table",
    "torch._dynamo.backends": "registry",
    "torch._dynamo.decorators": "_DimRange",
    "torch._dynamo.exc": "BackendCompilerFailed",
    "torch._export.non_strict_utils": "key_path_to_source make_sourced_prefixes",
    "torch._export.serde": "schema serialize",
    "torch._export.serde.serialize": "_bytes_to_dataclass _dataclass_to_dict",
    "torch._guards": "CompileContext TracingContext",
    "torch._inductor": "aot_compile",
    "torch._subclasses": "fake_tensor",
    "torch._subclasses.fake_impls": "op_implementations_dict",
    "torch._subclasses.fake_tensor": "FakeTensor FakeTensorMode is_fake",
    "torch.export.dynamic_shapes": "_check_dynamic_shapes _combine_args _DimHint _IntWrapper "
    "_StaticDim _tree_map_with_path",
    "torch.export.exported_program": "_convert_guards_to_code",
    "torch.export.pt2_archive._package": "PT2ArchiveReader PT2ArchiveWriter _load_constants "
    "_load_extra_files _load_state_dict _package_constants _package_extra_files "
    "_package_payload_config _package_state_dict",
    "torch.fx.experimental": "_config",
    "torch.fx.experimental.symbolic_shapes": "_has_uninterpretable_sympy_function",
    "torch.utils": "_pytree",
    "torch.utils._python_dispatch": "TorchDispatchMode",
    "torch.utils._sympy": "functions",
    "torch.utils._sympy.functions": "FloorDiv Max ModularIndexing",
    "torch.utils._sympy.numbers": "int_oo",
    "torch.utils._sympy.value_ranges": "ValueRanges",
}
_PLACES = {
    name.lstrip("_"): (module, name) for module, names in NAMES.items() for name in names.split()
}


def __getattr__(name: str) -> Any:
    if name not in _PLACES:
        raise AttributeError(name)
    module, own = _PLACES[name]
    try:
        with contextlib.suppress(ModuleNotFoundError):
            return importlib.import_module(f"{module}.{own}")
        return getattr(importlib.import_module(module), own)
    except (AttributeError, ImportError) as error:
        tested = " and ".join(PYTORCH.tested)
        raise ImportError(
            f"PyTorch {PYTORCH.version} has no {module}.{own}; shapeguard is tested with {tested}"
        ) from error


# The attributes of a tensor in which `mark_dynamic` and its relatives leave their marks.
DYNAMIC_DIMS = "_dynamo_dynamic_indices"
DYNAMIC_RANGES = "_dynamo_dynamic_range"
WEAK_DIMS = "_dynamo_weak_dynamic_indices"
STATIC_DIMS = "_dynamo_static_indices"
IS_MARKED = "_has_dynamo_dim_marking"
UNBACKED_DIMS = ("_dynamo_unbacked_indices", "_dynamo_strict_unbacked_indices")

ASSERT_SCALAR = torch.ops.aten._assert_scalar.default


def as_created(size: torch.SymInt) -> Any:
    """Its expression, before the ShapeEnv replaced any symbol in it."""
    return size.node._expr


def guards_code(program: Any) -> list[str] | None:
    """The guards that an exported program checks, as Python."""
    return getattr(program, "_guards_code", None)


def set_guards_code(program: Any, guards: list[str]) -> None:
    program._guards_code = guards


def set_parts(program: Any, module: Any, state: dict[str, Any]) -> None:
    program._graph_module, program._state_dict = module, state


def known_value(shape_env: Any, expr: Any) -> Any:
    """What the expression always is, or None. It adds no guard."""
    return shape_env._maybe_evaluate_static(expr)


def refine_ranges(shape_env: Any, guard: Any) -> None:
    shape_env._refine_ranges(guard)


def answer_cache_clearer(shape_env_class: Any) -> Callable[[], None]:
    clear: Callable[[], None] = shape_env_class._inner_evaluate_expr.cache_clear
    return clear


def schema_of(target: Any) -> Any:
    """That of a node's target, or None if it is no operator."""
    return getattr(target, "_schema", None)


def forget_kernels(operator: Any) -> None:
    """Makes an operator look at its `py_kernels` again."""
    operator._dispatch_cache.clear()


def copied_on_write(tensor: torch.Tensor) -> torch.Tensor:
    """A clone that shares the memory until it is written to. Raises for foreign memory."""
    return torch._lazy_clone(tensor)


def around_compiling(compiled: Callable[..., Any], block: Callable[[], Any]) -> None:
    """Has what `torch.compile` made of a function enter `block()` whenever Dynamo has no code for
    a frame. A call that finds code pays nothing for it."""
    names = compiled.__code__.co_freevars
    cell = compiled.__closure__[names.index("callback")]  # type: ignore[index]
    stock = cell.cell_contents

    def callback(*args: Any, **options: Any) -> Any:
        with block():
            return stock(*args, **options)

    # Dynamo follows this chain to the backend, by which it tells its cache entries apart.
    vars(callback).update(vars(stock))
    cell.cell_contents = callback
