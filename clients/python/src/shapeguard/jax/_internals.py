"""All that is private to JAX: how a symbolic size is built, and where its questions are answered.

The hooks hand each question to the `Judge` in charge, and do as stock JAX does if there is none.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import operator
import threading
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax._src import core
from jax._src.export import shape_poly, shape_poly_decision  # noqa: F401 (it installs itself)
from jax._src.interpreters import mlir

from shapeguard.jax._judge import Assertions, Claim, Judge, Request, Scope, Size
from shapeguard.jax._sites import asking_frame, hash_at_site, is_jax, site
from shapeguard.patching import ABSENT, Framework, Hook, Item, Method, Patch, expect

JAX = Framework("JAX", jax.__version__, tested=("0.10",))

Value = TypeVar("Value")
Memo = dict[int, tuple[Any, Value]]  # by `id`, and it keeps the object alive

Inconclusive: type[Exception] = shape_poly.InconclusiveDimensionOperation
_Symbolic = shape_poly._DimExpr
_OPERATORS = {"floordiv": "//", "mod": "%", "max": "max", "min": "min"}


def is_symbolic(size: object) -> bool:
    return isinstance(size, _Symbolic)


def fold(size: Size, apply: Callable[..., Value], memo: Memo[Value]) -> Value:
    """Builds a size from its parts, in the order in which an exported program computes them.
    `apply` takes "int" and a number, "symbol" and a name, or an operator and two values."""
    if not is_symbolic(size):
        return apply("int", operator.index(size))
    if id(size) not in memo:
        total = None
        for term, count in size._sorted_terms:
            parts = [
                _fold_factor(f, size.scope, apply, memo) for f, n in term._factors for _ in range(n)
            ]
            number = count if total is None else abs(count)
            if number != 1 or not parts:
                parts.insert(0, apply("int", number))
            product = functools.reduce(functools.partial(apply, "*"), parts)
            total = product if total is None else apply("+" if count > 0 else "-", total, product)
        assert total is not None
        memo[id(size)] = size, total
    return memo[id(size)][1]


def _fold_factor(
    factor: Any, scope: Scope, apply: Callable[..., Value], memo: Memo[Value]
) -> Value:
    if id(factor) not in memo:
        if factor.var is None:
            operands = (fold(operand, apply, memo) for operand in factor.operands)
            value = apply(_OPERATORS[factor.operation], *operands)
        elif _name_of(meant := _Symbolic._from_var(factor.var, scope)) == factor.var:
            value = apply("symbol", factor.var)
        else:  # a constraint such as `a == 2*b` has replaced it
            value = fold(meant, apply, memo)
        memo[id(factor)] = factor, value
    return memo[id(factor)][1]


def _name_of(size: Size) -> str | None:
    return size._to_var() if is_symbolic(size) else None


def constraints_of(scope: Scope) -> list[Claim]:
    claims: list[Claim] = []
    for own in scope._explicit_constraints:
        if own.cmp is shape_poly.Comparator.GEQ:
            claims.append(Claim(own.e1, ">=", own.e2))
        elif _name_of(own.e1):  # which is replaced, so only its minimum is left to say
            claims.append(Claim(own.e2, ">=", 1))
        else:
            factor = own.e1._to_factor()
            is_multiple = factor and factor.operation == "mod" and factor.operands[1]._is_constant
            if is_multiple and isinstance(own.e2, int) and own.e2 == 0:
                claims.pop()  # JAX's own way to say the same
            claims.append(Claim(own.e1, "==", own.e2))
    return claims


def value_at(size: Size, point: dict[str, int]) -> int:
    def apply(op: str, *args: Any) -> int:
        return point[args[0]] if op == "symbol" else int(ARITHMETIC[op](*args))

    return fold(size, apply, {})


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "int": int,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "max": max,
    "min": min,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<": operator.lt,
}


# Who answers


class _Thread(threading.local):
    judge: Judge | None = None
    is_plain = False
    assertions: Assertions | None = None


_thread = _Thread()
_for_all_threads: list[Judge] = []
_computed: dict[int, tuple[Any, list[Size]]] = {}  # the sizes of each module that was lowered


def _judge() -> Judge | None:
    if _thread.is_plain:
        return None
    return _thread.judge or (_for_all_threads[-1] if _for_all_threads else None)


@contextlib.contextmanager
def in_charge(judge: Judge, *, of_all_threads: bool = False) -> Iterator[None]:
    """A cached trace has the branches of whoever made it, so none may enter the block or leave."""
    with JAX.hooked([HOOK]):
        jax.clear_caches()
        before = _thread.judge
        if of_all_threads:
            _for_all_threads.append(judge)
        else:
            _thread.judge = judge
        try:
            yield
        finally:
            _thread.judge = before
            if of_all_threads:
                _for_all_threads.remove(judge)
            jax.clear_caches()


def _plainly(function: Callable[..., Value], *args: Any) -> Value:
    """JAX's tables inside a scope outlive the block, so they must see sizes as JAX does."""
    before, _thread.is_plain = _thread.is_plain, True
    try:
        return function(*args)
    finally:
        _thread.is_plain = before


def _scope_to_ask(a: Size, b: Size) -> Scope | None:
    scope = (a if is_symbolic(a) else b).scope
    for size in (a, b):
        if not (size.scope is scope if is_symbolic(size) else core.is_constant_dim(size)):
            return None
    return scope if scope._initialized else None


def _equal(stock: Method) -> Method:
    def hook(self: Size, other: Any) -> Any:
        if self is other or _plainly(stock, self, other):
            return True
        judge = _judge()
        scope = judge and _scope_to_ask(self, other)
        if judge and not scope and not is_symbolic(other) and not is_jax(asking_frame()):
            return _equal_to_numbers(self, other)
        return bool(judge and scope and judge.holds(scope, Claim(self, "==", other), site))

    return hook


def _equal_to_numbers(size: Size, other: Any) -> Any:
    """As an integer would compare with a float or an array, to which JAX says False."""
    if isinstance(other, jax.Array):
        return other == jax.numpy.asarray(size)
    if isinstance(other, np.ndarray):
        return np.array([size == own for own in other.ravel().tolist()], bool).reshape(other.shape)
    is_whole = isinstance(other, float | np.floating) and float(other).is_integer()
    return is_whole and size == int(other)


def _unequal(_: Method) -> Method:
    def hook(self: Size, other: Any) -> Any:
        equal = self.__eq__(other)
        return not equal if isinstance(equal, bool) else ~equal

    return hook


def _at_least(stock: Method) -> Method:
    def hook(e1: Size, e2: Size, cmp_str: Callable[[], str]) -> bool:
        judge = _judge()
        scope = judge and (is_symbolic(e1) or is_symbolic(e2)) and _scope_to_ask(e1, e2)
        answer = judge.holds(scope, Claim(e1, ">=", e2), site) if judge and scope else None
        return bool(_plainly(stock, e1, e2, cmp_str)) if answer is None else answer

    return hook


def _bounds(stock: Method) -> Method:
    """For `max_dim` and `min_dim`, which need only the sign of a difference."""

    def hook(size: Size, precision: Any) -> tuple[float, float]:
        judge, is_sign = _judge(), precision is shape_poly.BoundsPrecision.FOR_GEQ0_OR_LEQ0
        if judge and is_sign and is_symbolic(size) and size.scope._initialized:
            if above := judge.always(size.scope, Claim(size, ">=", 0)):
                return 0, math.inf
            if below := judge.always(size.scope, Claim(0, ">=", size)):
                return -math.inf, 0
            if above is below is False:
                return -math.inf, math.inf
        low, high = _plainly(stock, size, precision)
        return low, high

    return hook


def _hash(stock: Method) -> Method:
    def hook(self: Size) -> int:
        judge = _judge()
        if not judge or not self.scope._initialized or (value := judge.sample(self)) is None:
            return int(stock(self))
        return hash_at_site(self, value)

    return hook


def _hash_of_factor(stock: Method) -> Method:
    return lambda self: _plainly(stock, self) if self._hash is None else self._hash


def _as_integer(stock: Method) -> Method:
    """JAX tells symbolic sizes from plain ones by trying this, but the gradient of a convolution
    cannot do without it."""

    def hook(self: Size) -> int:
        judge = _judge()
        if judge and self.scope._initialized:
            frame = asking_frame()
            needs_one = (
                not is_jax(frame) or frame.f_globals["__name__"] == "jax._src.lax.convolution"
            )
            if needs_one and (value := judge.integer(self, site)) is not None:
                return value
        if stock is ABSENT:
            raise TypeError("a symbolic size cannot be interpreted as an integer")
        return int(stock(self))

    return hook


def _interning(stock: Method) -> Method:
    """Types are compared by identity, so one that is made in the block must be the one outside."""
    return lambda *args: _plainly(stock, *args)


def _truth(_: Method) -> Method:
    """JAX has none, so `if n % 8:` is always taken."""
    return lambda self: not _judge() or self != 0


class _Attributes(MutableMapping[str, Any]):
    """A class as a table, to patch in a method that it lacks."""

    def __init__(self, owner: type) -> None:
        self._owner = owner

    def __getitem__(self, name: str) -> Any:
        return vars(self._owner)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self._owner, name, value)

    def __delitem__(self, name: str) -> None:
        delattr(self._owner, name)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self._owner))

    def __len__(self) -> int:
        return len(vars(self._owner))


# What is exported


def _noting_sizes(stock: Method) -> Method:
    def hook(ctx: Any, shape: Sequence[Size]) -> Any:
        state = ctx.module_context.shape_poly_state
        _computed.setdefault(id(state), (state, []))[1].extend(filter(is_symbolic, shape))
        return stock(ctx, shape)

    return hook


def _with_gradient(judge: Judge, exported: Any) -> Any:
    """JAX exports a gradient when it is first used, which may be after the block."""
    made: list[Any] = []

    def gradient(primal: Any) -> Any:
        if not made:
            with judge.later():
                made.append(exported._get_vjp(primal))
        return made[0]

    return dataclasses.replace(exported, _get_vjp=gradient)


def _finishing(stock: Method) -> Method:
    def hook(lowered: Any, *args: Any, **options: Any) -> Any:
        judge = _judge()
        shapes = [aval.shape for aval in jax.tree.leaves(lowered.in_avals)]
        inputs = [size for shape in shapes for size in shape if is_symbolic(size)]
        if not judge or not inputs:
            return stock(lowered, *args, **options)
        state = lowered._lowering.compile_args["shape_poly_state"]
        sizes = [*inputs, *_computed.get(id(state), (state, []))[1]]
        is_narrow = core.dim_value_dtype().itemsize == 4
        _thread.assertions = judge.assertions(inputs[0].scope, sizes if is_narrow else [], shapes)
        try:
            return _with_gradient(judge, stock(lowered, *args, **options))
        finally:
            _thread.assertions = None

    return hook


class _WideArithmetic:
    """Writes StableHLO that computes sizes in 64 bits, and the largest magnitude that it meets.
    Nothing wraps round before something has passed 32 bits."""

    def __init__(self, symbols: dict[str, Any]) -> None:
        self._symbols, self._type = (
            symbols,
            mlir.ir.RankedTensorType.get([], mlir.ir.IntegerType.get_signless(64)),
        )
        self._made: dict[tuple[Any, ...], Any] = {}
        self.largest = self("int", 0)

    def __call__(self, op: str, *args: Any) -> Any:
        if (op, *args) not in self._made:
            self._made[(op, *args)] = self._make(op, *args)
        return self._made[(op, *args)]

    def _make(self, op: str, a: Any, b: Any = None) -> Any:
        hlo = mlir.hlo
        if op == "int":
            number = mlir.ir.IntegerAttr.get(self._type.element_type, a)
            return hlo.constant(mlir.ir.DenseElementsAttr.get_splat(self._type, number))
        if op == "symbol":
            return hlo.convert(self._type, self._symbols[a])
        if op in ("//", "%"):
            b = self("divisor", b)
            if op == "//":
                return hlo.divide(hlo.subtract(a, self("%", a, b)), b)
            return hlo.remainder(hlo.add(hlo.remainder(a, b), b), b)
        if op == "divisor":
            return hlo.select(self("==", a, self("int", 0)), self("int", 1), a)
        if op in ("max", "min"):
            return (hlo.maximum if op == "max" else hlo.minimum)(a, b)
        if op in ("+", "-", "*"):
            value = {"+": hlo.add, "-": hlo.subtract, "*": hlo.multiply}[op](a, b)
            self.largest = hlo.maximum(
                self.largest, hlo.maximum(value, hlo.subtract(self("int", 0), value))
            )
            return value
        return mlir.compare_hlo(a, b, {"==": "EQ", "!=": "NE", ">=": "GE", "<": "LT"}[op], "SIGNED")


def _write_assertions(assertions: Assertions, symbols: dict[str, Any]) -> None:
    wide, memo = _WideArithmetic(symbols), Memo[Any]()
    shown = [*symbols.items()][:32]  # as many as a message takes
    point = ", ".join(f"{name} = {{{index}}}" for index, (name, _) in enumerate(shown))
    tests = [
        (wide(claim.op, fold(claim.left, wide, memo), fold(claim.right, wide, memo)), message)
        for claim, message in assertions.claims
    ]
    for size in assertions.sizes:
        fold(size, wide, memo)
    if assertions.sizes:
        fits = wide("<", wide.largest, wide("int", 2**31))
        tests.insert(0, (fits, "A size overflows the 32 bits in which JAX computes it"))
    for test, message in tests:
        mlir.custom_call(
            "shape_assertion",
            result_types=[],
            operands=[test, *(value for _, value in shown)],
            has_side_effect=True,
            extra_attributes={"error_message": mlir.ir.StringAttr.get(f"{message}, at {point}.")},
        )


def _asserting(stock: Method) -> Method:
    """The module's main function takes the symbols, in order, after the index of its platform."""

    def hook(module: Any, args_avals_flat: Any, **options: Any) -> Any:
        assertions = _thread.assertions
        if assertions and (assertions.claims or assertions.sizes):
            with module.context, mlir.ir.Location.unknown():
                body = mlir.ir.SymbolTable(module.operation)["main"].entry_block
                values = [*body.arguments][options["has_platform_index_argument"] :]
                names = shape_poly.all_dim_vars(args_avals_flat)
                with mlir.ir.InsertionPoint.at_block_begin(body):
                    _write_assertions(assertions, dict(zip(names, values, strict=False)))
        return stock(module, args_avals_flat, **options)

    return hook


def _explaining(stock: Method) -> Method:
    def hook(*args: Any, **options: Any) -> Method:
        exporter = stock(*args, **options)

        def export(*specs: Any, **named: Any) -> Any:
            try:
                return exporter(*specs, **named)
            except Exception as error:
                if judge := _judge():
                    judge.refused(error, Request(args[0], exporter, specs, named))
                raise

        return export

    return hook


def _check() -> None:
    (n,) = jax.export.symbolic_shape("n", constraints=["n >= 4"])
    expect(value_at(2 * (n // 3) - n % 5, {"n": 11}) == 5, "sizes are sums of terms")
    expect(len(constraints_of(n.scope)) == 1 and n.scope._initialized, "a scope has constraints")


_SIZES, _EXPORT = "jax._src.export.shape_poly", "jax._src.export._export"
_ADDED = _Attributes(_Symbolic)

HOOK = Hook(
    "symbolic sizes",
    [
        Patch(f"{_SIZES}:_DimExpr.__eq__", _equal, "self other"),
        Patch(f"{_SIZES}:_DimExpr.__ne__", _unequal, "self other"),
        Patch(f"{_SIZES}:_DimExpr.__hash__", _hash, "self"),
        Patch(f"{_SIZES}:_DimFactor.__hash__", _hash_of_factor, "self"),
        Patch(f"{core.__name__}:ShapedArray._create", _interning),
        Patch(f"{_SIZES}:_DimExpr.__int__", _as_integer, "self"),
        Patch(Item(_ADDED, "__index__"), _as_integer),
        Patch(Item(_ADDED, "__bool__"), _truth),
        Patch(f"{_SIZES}:_geq_decision", _at_least, "e1 e2 cmp_str"),
        Patch(f"{_SIZES}:_bounds_decision", _bounds, "e prec"),
        Patch(f"{mlir.__name__}:eval_dynamic_shape", _noting_sizes, "ctx shape"),
        Patch(f"{_EXPORT}:_export_internal", _explaining, "fun_jit"),
        Patch(f"{_EXPORT}:_export_lowered", _finishing, "lowered"),
        Patch(f"{_EXPORT}:_wrap_main_func", _asserting, "module args_avals_flat"),
    ],
    check=functools.cache(_check),
    forget=_computed.clear,
)
