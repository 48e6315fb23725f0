"""`compile` reuses, recompiles or refuses by the declared ranges, whatever was called before."""

import copy
import math
import pickle

import pytest
import torch
from torch._dynamo import mark_dynamic, mark_static, maybe_mark_dynamic
from torch.fx.experimental.symbolic_shapes import ConstraintViolationError

import shapeguard
import shapeguard.torch

REUSE, COMPILE, REJECT = 0, 1, None


def tensor(size, *ranges, width=3, columns=None, static=None):
    x = torch.randn(size, width)
    for low, high in ranges:
        mark_dynamic(x, 0, min=low, max=high)
    if columns:
        mark_dynamic(x, 1, min=columns[0], max=columns[1])
    if static is not None:
        mark_static(x, static)
    return x


def first():
    return tensor(8, (4, 16)), COMPILE


def scale(x):
    return x * 2


def branch(x):
    return x * 2 if x.shape[0] <= 16 else x * 3


SCENARIOS = {
    "first call outside": lambda: [(tensor(32, (4, 16)), REJECT), (tensor(3, (4, 16)), REJECT)],
    "same range": lambda: [first(), (tensor(12, (4, 16)), REUSE), (tensor(32, (4, 16)), REJECT)],
    "unmarked": lambda: [first(), (tensor(12), REUSE), (tensor(32), COMPILE), (tensor(99), REUSE)],
    "narrower": lambda: [first(), (tensor(7, (6, 10)), REUSE), (tensor(12, (6, 10)), REJECT)],
    "wider": lambda: [first(), (tensor(12, (2, 64)), COMPILE), (tensor(32, (2, 64)), REUSE)],
    "overlapping": lambda: [
        first(),
        (tensor(12, (10, 32)), COMPILE),
        (tensor(24, (10, 32)), REUSE),
    ],
    "no range": lambda: [first(), (tensor(12, (None, None)), COMPILE), (tensor(32), REUSE)],
    "disjoint": lambda: [first(), (tensor(40, (32, 64)), COMPILE), (tensor(12, (32, 64)), REJECT)],
    "wide first": lambda: [(tensor(8, (2, 64)), COMPILE), (tensor(32, (4, 16)), REJECT)],
    "unbounded first": lambda: [(tensor(8, (None, None)), COMPILE), (tensor(32, (4, 16)), REJECT)],
    "more dimensions": lambda: [first(), (tensor(8, (4, 16), columns=(2, 8)), COMPILE)],
    "another dimension": lambda: [first(), (tensor(8, columns=(2, 8)), COMPILE)],
    "fewer dimensions": lambda: [
        (tensor(8, (4, 16), columns=(2, 8)), COMPILE),
        (tensor(8, (4, 16)), REUSE),
    ],
    "static on the dynamic one": lambda: [first(), (tensor(8, static=0), COMPILE)],
    "static on a static one": lambda: [first(), (tensor(8, (4, 16), static=1), REUSE)],
    "static first": lambda: [(tensor(8, static=0), COMPILE), (tensor(8), REUSE), first()],
    "plain first": lambda: [(tensor(8), COMPILE), (tensor(8, static=0), REUSE), first()],
    "sizes 0 and 1": lambda: [(tensor(1, (1, 16)), COMPILE), (tensor(0, (0, 16)), COMPILE)],
    "0 and 1 outside": lambda: [(tensor(0, (4, 16)), REJECT), (tensor(1, (4, 16)), REJECT)],
    "only min": lambda: [(tensor(8, (4, None)), COMPILE), (tensor(99, (5, None)), REUSE)],
    "only max": lambda: [(tensor(8, (None, 16)), COMPILE), (tensor(17, (None, 16)), REJECT)],
    "min above max": lambda: [(tensor(8, (16, 4)), REJECT)],
    "min equals max": lambda: [(tensor(8, (8, 8)), COMPILE), (tensor(8), REUSE)],
    "marked twice": lambda: [(tensor(32, (4, 16), (2, 64)), COMPILE), (tensor(3, (2, 9)), REUSE)],
    "ten ranges": lambda: [(tensor(k, (k, k + 5)), COMPILE) for k in range(10, 110, 10)],
}


class Backend:
    """Counts what Dynamo really compiles."""

    def __init__(self):
        self.count = 0

    def __call__(self, graph, _):
        self.count += 1
        return graph


def play(function, calls, **options):
    backend = Backend()
    compiled = shapeguard.torch.compile(function, backend=backend, **options)
    for x, expected in calls:
        before, marks = backend.count, repr(sorted(vars(x).items()))
        if expected is REJECT:
            with pytest.raises(ConstraintViolationError):
                compiled(x)
        else:
            torch.testing.assert_close(compiled(x), function(x))
            assert backend.count - before == expected
        assert repr(sorted(vars(x).items())) == marks
    return compiled


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_ranges_decide(scenario):
    play(scale, SCENARIOS[scenario]())


def test_the_option_dynamic_governs_unmarked_sizes():
    play(scale, [(tensor(8), COMPILE), (tensor(9), REUSE)], dynamic=True)
    play(scale, [(tensor(size), COMPILE) for size in (8, 9, 10)], dynamic=False)


def test_a_branch_inside_the_range_is_refused_cold_or_warm():
    play(branch, [(tensor(12, (2, 64)), REJECT)])
    play(branch, [first(), (tensor(12, (2, 64)), REJECT), (tensor(12), REUSE)])


def test_the_contract_has_the_guards_that_dynamo_found():
    weak = tensor(8)
    maybe_mark_dynamic(weak, 0)
    calls = [(weak, COMPILE), (tensor(9, (4, 16)), REUSE), (tensor(20, (17, 64)), COMPILE)]
    compiled = play(branch, calls)
    assert compiled.compilations == 2
    assert shapeguard.coverage(compiled.contracts, {
        "symbols": {"n": (2, 64)}, "inputs": {"x": ["n", 3]}
    })["covered"]  # fmt: skip


def test_repeated_calls_do_not_touch_the_daemon():
    class Counting(shapeguard.Client):
        calls = 0

        def call(self, *args, **params):
            self.calls += 1
            return super().call(*args, **params)

    with Counting() as client:
        compiled = play(scale, [first(), (tensor(7, (6, 10)), REUSE)], client=client)
        assert client.calls
        client.close()
        for _ in range(3):
            compiled(tensor(7, (6, 10)))
            compiled(tensor(8, (4, 16)))
        assert client.daemon_pid is None


def test_modules_keywords_shared_sizes_and_gradients():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(3, 3)

        def forward(self, x, *, extra):
            return self.linear(x) + extra["y"]

    model, backend = Model(), Backend()
    compiled = shapeguard.torch.compile(model, backend=backend)
    for size, declared in (8, (4, 16)), (7, (6, 10)), (12, (4, 16)):
        x, y = tensor(size, declared).requires_grad_(), tensor(size, declared)
        compiled(x, extra={"y": y}).sum().backward()
        torch.testing.assert_close(x.grad, model.linear.weight.sum(0).expand(size, 3))
    assert backend.count == 1


def test_as_a_decorator_with_a_graph_break():
    @shapeguard.torch.compile(backend="aot_eager")
    def broken(x):
        y = x + 1
        torch._dynamo.graph_break()
        return y * 2

    for size in 8, 12:
        x = tensor(size, (4, 16))
        torch.testing.assert_close(broken(x), (x + 1) * 2)
    assert broken.compilations == 2


def test_a_compiled_module_is_a_module():
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Dropout(0.5))
    model.name = "tiny"
    compiled = shapeguard.torch.compile(model, backend="eager").double().eval()
    x = tensor(8).double()
    torch.testing.assert_close(torch.nn.Sequential(compiled)(x), model[0](x))
    assert (compiled.compilations, len(compiled.contracts), compiled.name) == (1, 1, "tiny")
    assert compiled.state_dict().keys() == torch.compile(model).state_dict().keys()
    assert [*map(id, compiled.parameters())] == [*map(id, model.parameters())]
    with pytest.raises(ConstraintViolationError):
        compiled(tensor(32, (4, 16)))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))])
def test_a_copy_of_a_compiled_module_runs_on_its_own_weights(clone):
    compiled, x = shapeguard.torch.compile(torch.nn.Linear(3, 2), backend="eager"), tensor(8)
    before = compiled(x)
    twin = clone(compiled)
    torch.nn.init.zeros_(twin.weight)
    torch.testing.assert_close(twin(x), twin.bias.expand(8, 2))
    torch.testing.assert_close(compiled(x), before)
    assert twin.compilations == 1


def test_inside_another_trace_it_is_inlined():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = shapeguard.torch.compile(torch.nn.Linear(3, 3), backend="eager")

        @shapeguard.torch.compile(backend="eager")
        def forward(self, x):
            return self.linear(x) + 1

    model, backend, x = Model(), Backend(), tensor(5)
    expected = torch.nn.functional.linear(x, model.linear.weight, model.linear.bias) + 1
    whole = torch.compile(lambda x: model(x), backend=backend, fullgraph=True)
    torch.testing.assert_close(whole(x), expected)
    shapes = ({0: torch.export.Dim("n", min=2, max=9)},)
    program = torch.export.export(model, (tensor(8),), dynamic_shapes=shapes)
    torch.testing.assert_close(program.module()(x), expected)
    assert (backend.count, model.linear.compilations, Model.forward.compilations) == (1, 0, 0)


def test_a_compiled_function_on_an_instance_is_not_bound_to_it():
    model = torch.nn.Module()
    model.last = shapeguard.torch.compile(lambda *args: args[-1] * len(args), backend="eager")
    x = tensor(5)
    torch.testing.assert_close(torch.compile(lambda x: model.last(x), backend="eager")(x), x)


def test_the_default_backend_and_a_guard_filter_are_heeded():
    def backend(graph, _):
        seen.append("backend")
        return graph

    def keep_all(guards):
        seen.append("filter")
        return [True] * len(guards)

    seen, options = [], {"guard_filter_fn": keep_all}
    shapeguard.torch.compile(lambda x: x + 1, backend=backend, options=options)(torch.ones(3))
    assert (set(seen), len(options)) == ({"backend", "filter"}, 1)
    if hasattr(torch.compiler, "set_default_backend"):
        seen.clear()
        torch.compiler.set_default_backend(backend)
        try:
            steps = [shapeguard.torch.compile(torch.sin, **o) for o in ({}, {"backend": None})]
        finally:
            torch.compiler.set_default_backend(None)
        assert [step(torch.zeros(2)).tolist() for step in steps] == [[0, 0]] * 2
        assert seen == ["backend"] * 2


def test_contracts_have_the_arguments_names():
    step = shapeguard.torch.compile(lambda ids, *, more: ids + more["bias"][0], backend="eager")
    ids = torch.ones(8)
    mark_dynamic(ids, 0, min=2, max=16)
    step(ids, more={"bias": [torch.ones(1)]})
    emitted = {}
    exec(shapeguard.guard(step.contracts), emitted)
    request = {"symbols": {"n": "2..17"}, "inputs": {"ids": ["n"], "more.bias.0": [1]}}
    assert shapeguard.coverage(step.contracts, request)["gap"] == {"ids": [17], "more.bias.0": [1]}
    assert emitted["dispatch"]({"ids": (16,), "more.bias.0": (1,)}) == 0


def compiled_once(function, *more):
    step, x = shapeguard.torch.compile(function, backend="eager", dynamic=True), torch.ones(8)
    step(x, *more)
    return step


@pytest.mark.parametrize(
    "condition",
    [
        lambda n, k: n**0.5 > 4,
        lambda n, k: n / 3 > 4.5,
        lambda n, k: math.sqrt(n) * 1.5 > 5,
        lambda n, k: n > k,
        lambda n, k: math.log2(n) > 4,
        lambda n, k: round(n / 7, 1) > 2,
    ],
)
def test_a_contract_accepts_no_size_on_the_other_branch(condition):
    step = compiled_once(lambda x, k: x + 1 if condition(x.shape[0], k) else x - 1, 20)
    (contract,), emitted = step.contracts, {}
    if "unread" in contract:
        with pytest.raises(shapeguard.LimitError):
            shapeguard.guard(contract)
        return
    exec(shapeguard.guard(contract), emitted)
    taken = [n for n in range(2, 99) if emitted["accepts"]({"x": (n,)})]
    assert 8 in taken
    assert not any(condition(n, 20) for n in taken)


def test_a_contract_owns_up_to_a_graph_break():
    def broken(x):
        y = x.repeat(2)
        torch._dynamo.graph_break()
        return y + 1 if y.shape[0] > 20 else y

    assert compiled_once(broken).contracts[0]["unread"]


def test_a_repeated_call_still_heeds_new_marks_and_compiles_with_the_old():
    backend, x = Backend(), tensor(8, (4, 16))
    step = shapeguard.torch.compile(scale, backend=backend)
    plain = tensor(8)
    for given in x, x, plain, plain, plain.double(), tensor(12).double():
        torch.testing.assert_close(step(given), given * 2)
    assert backend.count == 2
    mark_dynamic(plain, 0, min=10, max=12)
    with pytest.raises(ConstraintViolationError, match=r"x.shape\[0\] is 8"):
        step(plain)
