"""Each shortcut of `assist()` through SymPy, on random expressions: against their values, and
against what stock PyTorch makes of them."""

import itertools
import math
import operator
import random

import pytest
import sympy
import torch
from sympy.core.cache import clear_cache
from torch._dynamo.source import LocalSource
from torch._inductor import sizevars
from torch._inductor.codegen import cpp
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental import symbolic_shapes as shapes
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._sympy.functions import FloorDiv, Max, Min, Mod, ModularIndexing, PythonMod
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges

from shapeguard.torch import assist
from shapeguard.torch._assist.speed import contiguity, indexing, least_values, strides

N, M = sympy.symbols("s1 s2", integer=True, positive=True)
I, J = sympy.symbols("d0 d1", integer=True, nonnegative=True)  # noqa: E741
RELATIONS = (sympy.Eq, sympy.Ne, sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge)
COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)


def size(rng, depth=2, leaves=(N, M)):
    if not depth:
        return rng.choice(leaves)
    a, b = (size(rng, rng.randrange(depth), leaves) for _ in "ab")
    k = rng.randint(2, 5)
    return rng.choice(
        [
            lambda: a + b,
            lambda: a - b,
            lambda: a * b,
            lambda: k * a,
            lambda: a + rng.randint(-3, 3),
            lambda: FloorDiv(a + rng.randint(-3, 3), k),
            lambda: PythonMod(a, k),
            lambda: Max(sympy.S.One, a),
            lambda: Min(sympy.S(k), a),
        ]
    )()


def index(rng):
    def term():
        var = rng.choice([I, J, I + N * J, 3 * I + 1])
        d, m = (rng.choice([1, 2, 4, 8, 12, N, 4 * M]) for _ in "dm")
        part = rng.choice([var, var, FloorDiv(var, d), ModularIndexing(var, d, m), I * J])
        return part * rng.choice([1, 1, 3, N, FloorDiv(N - 1, 2) + 1, M * (N + 1)])

    return sympy.Add(*(term() for _ in range(rng.randint(1, 3))))


def at(expr, point):
    return expr.xreplace({symbol: sympy.Integer(value) for symbol, value in point.items()})


def test_quotients_and_remainders_are_built_as_in_stock():
    def build():
        clear_cache()
        rng = random.Random(1)
        built = []
        for _ in range(150):
            base, divisor = size(rng), sympy.Integer(rng.randint(1, 6))
            built += [base, FloorDiv(base, divisor), PythonMod(base, rng.choice([divisor, M]))]
            built.append(Mod(N * rng.randint(1, 6) + rng.choice([0, 2, M]), divisor))
        return built

    with assist():
        assisted = build()
    assert assisted == build()


def test_a_comparison_folds_only_to_its_value_and_whenever_it_does_in_stock():
    rng = random.Random(2)
    folded = 0
    for _ in range(400):
        kind, left = rng.choice(RELATIONS), size(rng)
        right = rng.choice([size(rng, 1), sympy.Integer(rng.randint(-1, 3))])
        with assist():
            ours = kind(left, right)
        stock = kind(left, right)
        if ours != stock:
            folded += 1
            for n, m in itertools.product(range(7), repeat=2):
                assert kind(at(left, {N: n, M: m}), at(right, {N: n, M: m})) == ours, stock
    assert folded


def test_symbols_with_other_assumptions_are_left_to_sympy():
    even, nonzero = sympy.Symbol("e", even=True), sympy.Symbol("z", integer=True, nonzero=True)
    with assist():
        assert sympy.Eq(even, 1) is sympy.false
        assert sympy.Eq(nonzero, 0) is sympy.false


@pytest.mark.parametrize("floor", [-2, 0, 2])
def test_the_least_value_is_a_lower_bound(floor):
    rng = random.Random(3)
    exprs = [size(rng, 3) for _ in range(120)]
    bounds = [(expr, least_values.least(expr, lambda _: floor)) for expr in exprs]
    bounds = [(expr, bound) for expr, bound in bounds if bound is not None]
    assert len(bounds) > 25
    for expr, bound in bounds:
        for n, m in itertools.product((floor, floor + 1, floor + 6), repeat=2):
            assert at(expr, {N: n, M: m}) >= bound, expr


def sizes_in(shape_env, *examples):
    symbols = [shape_env.create_symbol(value, LocalSource(f"n{value}")) for value in examples]
    return [
        shape_env.create_symintnode(symbol, hint=value)
        for symbol, value in zip(symbols, examples, strict=True)
    ]


def test_least_values_prove_nothing_that_stock_does_not():
    rng, shape_env = random.Random(4), shapes.ShapeEnv()
    leaves = [n.node.expr for n in sizes_in(shape_env, 5, 7)]
    settled = 0
    for _ in range(300):
        kind, sides = (
            rng.choice(RELATIONS),
            [size(rng, 2, leaves), sympy.Integer(rng.randint(0, 5))],
        )
        rng.shuffle(sides)
        truth = least_values.settled(kind, *sides, lambda _: 2)
        if truth is not None and not all(side.is_Integer for side in sides):
            settled += 1
            assert shape_env._maybe_evaluate_static(kind(*sides, evaluate=False)) == truth, sides
    assert settled > 30


def test_remembered_and_shortened_arithmetic_has_the_values_of_integers():
    def compute(seed, n, m):
        rng, values = random.Random(seed), [n, n, m]
        for _ in range(6):
            a, b, k = rng.choice(values), rng.choice([*values, 0, 1, 3]), rng.randint(1, 4)
            ring = rng.choice([operator.add, operator.sub, torch.sym_max, torch.sym_min])
            values.append(rng.choice([ring(a, b), ring(b, a), a // k, k * a, a % k, -(-a // k)]))
        return [*values, rng.choice(COMPARISONS)(values[-1], values[-2])]

    n, m = sizes_in(shapes.ShapeEnv(), 9, 14)
    with assist():
        traced = [(seed, compute(seed, n, m)) for seed in [*range(25), *range(25)]]
    for seed, values in traced:
        for point in (9, 14), (2, 3), (31, 2):
            for value, expected in zip(values, compute(seed, *point), strict=True):
                if not isinstance(value, int):
                    value = at(value.node.expr, {n.node.expr: point[0], m.node.expr: point[1]})
                assert value == expected


def test_a_repeat_is_a_new_node_of_its_own_shape_env():
    with assist():
        (first,), (second,) = (sizes_in(shapes.ShapeEnv(), 9) for _ in range(2))
        results = [n * n + 1 for n in (first, first, second, first)]
    assert len({id(result.node) for result in results}) == 4
    owners = [n.node.shape_env for n in (first, first, second, first)]
    assert [result.node.shape_env for result in results] == owners


def test_a_repeat_follows_a_replacement_and_is_recorded_in_a_graph():
    def twice(x):
        return x.new_zeros(x.shape[0] * 3 + 1), x.new_ones(x.shape[0] * 3 + 1)

    with assist():
        n, m = sizes_in(shapes.ShapeEnv(), 6, 12)
        assert (m - 2 * n).node.maybe_as_int() is None
        torch._check(m == 2 * n)
        assert (m - 2 * n).node.maybe_as_int() == 0
        graph = make_fx(twice, tracing_mode="symbolic")(torch.ones(4))
    torch.testing.assert_close(graph(torch.ones(7)), twice(torch.ones(7)))


def test_row_order_means_contiguous_at_every_size():
    rng, found = random.Random(5), 0
    for _ in range(300):
        sizes = [rng.choice([N, M, N + 1, sympy.S.One, sympy.S(3)]) for _ in range(3)]
        steps = [sizes[1] * sizes[2], Max(sympy.S.One, sizes[2]), sympy.S.One]
        steps[rng.randrange(3)] = rng.choice([*steps, N, 2 * M])
        if contiguity.in_row_order(tuple(sizes), tuple(steps)):
            found += 1
            for n, m in itertools.product(range(3), repeat=2):
                layout = ([int(at(e, {N: n, M: m})) for e in part] for part in (sizes, steps))
                assert torch.empty_strided(*layout).is_contiguous()
    assert 50 < found < 250


def test_a_view_has_the_layout_of_eager_at_every_size():
    def viewed(n, m, seed):
        rng = random.Random(seed)
        factors = [n, m, n + 1, 2, 3, rng.choice([1, 2])]

        def grouped():
            rng.shuffle(factors)
            cuts = [0, *sorted(rng.sample(range(1, 6), rng.randint(1, 4))), 6]
            return [math.prod(factors[a:b]) for a, b in itertools.pairwise(cuts)]

        y = torch.empty(2, *grouped())[1].view(grouped())
        return [*y.shape, *y.stride(), y.storage_offset()]

    found = 0
    for seed in range(60):
        with assist(), FakeTensorMode(shape_env=shapes.ShapeEnv()) as mode:
            sizes = sizes_in(mode.shape_env, 5, 7)
            symbols = [size.node.expr for size in sizes]
            layout = viewed(*sizes, seed)
        for point in (2, 2), (3, 2), (4, 6), (6, 3):
            values = dict(zip(symbols, point, strict=True))
            if all(guard.expr.subs(values) for guard in mode.shape_env.guards):
                found += 1
                assert [sympy.sympify(n).subs(values) for n in layout] == viewed(*point, seed)
    assert found > 220


def test_the_fake_tensor_cache_gives_what_it_gives_in_stock():
    def results():
        with FakeTensorMode(shape_env=shapes.ShapeEnv()) as mode:
            x = torch.empty(sizes_in(mode.shape_env, 6, 9), dtype=torch.complex64)
            made = [y for _ in range(2) for y in (x.t(), x.conj(), x[1:] * 2, x.abs(), x[:, 1])]
        layouts = [f"{y.shape} {y.stride()} {y.dtype} {y.is_conj()}" for y in made]
        return layouts, [type(entry) for entry in mode.shape_env.fake_tensor_cache.values()]

    with assist():
        assisted = results()
    assert assisted == results()


@pytest.mark.parametrize("lanes", [None, 4])
def test_a_stride_is_the_step_of_its_index_and_constant_whenever_it_is_in_stock(lanes):
    rng = random.Random(6)
    for number in range(80):
        expr = index(rng)
        stride = strides.stride(expr, I, lanes)
        for _ in range(6):
            point = {I: 4 * rng.randrange(9) + rng.randrange(3 if lanes else 4)}
            point |= {J: rng.randrange(9), N: rng.randint(1, 9), M: rng.randint(1, 9)}
            step = at(expr, {**point, I: point[I] + 1}) - at(expr, point)
            assert at(stride, point) == step, expr
        if number < 25 and (stock := cpp.stride_at_vec_range(expr, I, lanes)).free_symbols <= {
            N,
            M,
        }:
            assert sympy.expand(stock) == stride, expr


def test_indices_are_rewritten_as_in_stock():
    rng = random.Random(7)
    exprs = [index(rng) for _ in range(40)]
    for d, m, scale in (1, 4, 1), (2, N, M), (N, 3, 5):
        low = scale * ModularIndexing(I, d, m) + index(rng).xreplace({I: J})
        exprs += [
            low + scale * m * high for high in (FloorDiv(I, d * m), ModularIndexing(I, d * m, 7))
        ]

    def rewrite():
        shape_env = shapes.ShapeEnv()
        n, m = (size.node.expr for size in sizes_in(shape_env, 5, 7))
        allocator = sizevars.SizeVarAllocator(shape_env)
        return [
            allocator.simplify_with_ranges(expr.xreplace({N: n, M: m}), {I: 12 * n, J: sympy.S(4)})
            for expr in exprs
        ]

    with assist():
        assisted = rewrite()
    assert assisted == rewrite()
    assert [indexing.expanded(expr) for expr in exprs] == [sympy.expand(expr) for expr in exprs]


def test_ranges_intersect_as_in_stock():
    ends = -int_oo, -3, 0, 4, int_oo
    ranges = [ValueRanges(low, high) for low in ends[:3] for high in ends[2:]]
    with assist():
        sizevars.SizeVarAllocator()
        assisted = [a & b for a in ranges for b in ranges]
    assert assisted == [a & b for a in ranges for b in ranges]
