"""`reuse`, `coverage` and `diff`, against the table of marks and against enumeration."""

import json
import random

import pytest
from support import emitted
from support.contracts import (
    LAYOUTS,
    Accepted,
    cases,
    is_example,
    points_of,
    random_contract,
    random_scope,
    scope_of,
    shapes_of,
    simple,
    symbols_in,
)

MARKS = ("static", "relaxed")
ANY_SIZES = (0, 2, 4, 10**9)


def wanted_shapes(request):
    return [shapes_of(request, p, size) for p in points_of(request, MARKS) for size in ANY_SIZES]


def is_declared(request, shapes):
    listed = {**request, "guards": []}
    listed["symbols"] = {
        name: {**spec, "mode": "static"} if "mode" in spec else spec
        for name, spec in request["symbols"].items()
    }
    return shapes in Accepted(listed)


def random_question(rng, count, widths):
    layout = rng.choice(LAYOUTS)
    compiled = [
        random_contract(rng, rng.choice([layout, layout, layout, None])) for _ in range(count)
    ]
    return compiled, random_scope(rng, layout, widths)


def satisfies_marks(request, accepted):
    """For a request in which each dimension has one symbol at most."""
    example = shapes_of(request, {n: spec["hint"] for n, spec in request["symbols"].items()})
    for name, spec in request["symbols"].items():
        places = [
            (input, axis)
            for input, dims in request["inputs"].items()
            for axis, dim in enumerate(dims)
            if dim != "_" and name in symbols_in(dim, request)
        ]
        moved = [
            [s[i][axis] != example[i][axis] for i, axis in places] for s in accepted.shapes(-1)
        ]
        if spec.get("mode") == "static" and any(map(any, moved)):
            return False
        if spec.get("mode") == "relaxed" and not any(map(all, moved)):
            return False
    return True


@pytest.mark.parametrize("case", cases("reuse.jsonl"), ids=lambda case: case["id"])
def test_the_table_of_marks(client, case):
    result = client.call("reuse", compiled=case["compiled"], request=case["request"])
    assert result["action"] == case["expect"]
    if case["expect"] == "recompile":
        assert [miss["entry"] for miss in result["misses"]] == list(range(len(case["compiled"])))
        again = client.call("reuse", compiled=[result["suggestion"]], request=case["request"])
        assert again == {"action": "reuse", "entry": 0}


@pytest.mark.parametrize("seed", range(3))
def test_random_reuse(client, seed):
    rng, hits = random.Random(seed), 0
    for round_ in range(150):
        compiled, request = random_question(rng, 4, (0, 2))
        if request["inputs"] in LAYOUTS[:4] and rng.random() < 0.5:
            request["symbols"][rng.choice("ab")]["mode"] = rng.choice(MARKS)
        print(json.dumps([compiled, request]))
        accepted, wanted = list(map(Accepted, compiled)), wanted_shapes(request)
        holding = [all(shapes in each for shapes in wanted) for each in accepted]
        fitting = [
            i for i, each in enumerate(accepted) if holding[i] and satisfies_marks(request, each)
        ]
        cache = f"reuse-{seed}-{round_}"
        client.call("cache.load", cache=cache, contracts=compiled)
        result = client.call("reuse", compiled=compiled, request=request)
        assert client.call("reuse", cache=cache, request=request) == result
        if fitting:
            hits += 1
            assert result == {"action": "reuse", "entry": fitting[0]}
            continue
        assert result["action"] == "recompile"
        for miss, each, holds in zip(result["misses"], accepted, holding, strict=True):
            assert ("shapes" in miss) == (not holds)
            assert holds or (is_declared(request, miss["shapes"]) and miss["shapes"] not in each)
        suggested = [result["suggestion"]]
        assert client.call("reuse", compiled=suggested, request=request)["action"] == "reuse"
        if all(spec.get("mode") != "static" for spec in request["symbols"].values()):
            fits = emitted.load("python", client.call("guard", contract=suggested[0])["code"], [])[
                0
            ]
            for each in accepted:
                assert all(fits(shapes) for shapes in each.shapes(10**9))
    assert hits > 15


@pytest.mark.parametrize("seed", range(3))
def test_random_coverage(client, seed):
    rng, covered = random.Random(seed), 0
    for _ in range(80):
        compiled, request = random_question(rng, rng.choice([2, 5, 12]), (1, 5))
        print(json.dumps([compiled, request]))
        accepted = list(map(Accepted, compiled))

        def choice(shapes, accepted=accepted):
            return next((i for i, each in enumerate(accepted) if shapes in each), None)

        result = client.call("coverage", compiled=compiled, request=request)
        chosen = set(map(choice, wanted_shapes(request)))
        assert result["covered"] == (None not in chosen)
        covered += result["covered"]
        assert result["unused_complete"]
        has_any = "_" in json.dumps(request["inputs"])
        never = [i for i in range(len(compiled)) if i not in chosen]
        assert set(result["unused"]) <= set(never) if has_any else result["unused"] == never
        if result["covered"]:
            continue
        assert is_declared(request, result["gap"])
        assert choice(result["gap"]) is None
        for point in [] if has_any else points_of(request):
            listed = any(
                all(box[name]["min"] <= value <= box[name]["max"] for name, value in point.items())
                for box in result["uncovered"]
            )
            unserved = choice(shapes_of(request, point)) is None
            assert listed == unserved if result["uncovered_complete"] else listed <= unserved
    assert covered > 5


@pytest.mark.parametrize("seed", range(2))
def test_random_diffs(client, seed):
    rng, unsettled = random.Random(seed), 0
    for _ in range(150):
        old = random_contract(rng)
        new = rng.choice(
            [
                {**old, "guards": old["guards"][1:]},
                random_contract(rng, old["inputs"]),
                random_contract(rng),
            ]
        )
        print(json.dumps([old, new]))
        result = client.call("diff", old=old, new=new)
        if result["status"] == "unproved" or "gained" not in result:
            unsettled += 1
            continue
        for key, wider, narrower in ("lost", old, new), ("gained", new, old):
            wider, narrower = Accepted(wider), Accepted(narrower)
            beyond = [s for size in ANY_SIZES for s in wider.shapes(size) if s not in narrower]
            assert bool(result.get(key)) == bool(beyond)
            assert not beyond or (result[key] in wider and result[key] not in narrower)
        assert result["status"] == ("narrowed" if "lost" in result else "compatible")
    assert unsettled <= 3


def ask(client, compiled, inputs=None, method="reuse", **symbols):
    return client.call(method, compiled=compiled, request=scope_of(simple((), inputs, **symbols)))


@pytest.mark.parametrize(
    ("code", "inputs", "reason"),
    [
        (simple(n=(4, 16)), {"x": ["m"]}, "x.shape[0] may be 17, and this code takes 4 to 16"),
        (simple(n=(4, None)), {"x": [3]}, "x.shape[0] is 3, and this code takes 4 or more"),
        (simple((), {"x": ["8*n"]}, n=(1, 4)), {"x": ["m"]}, "takes multiples of 8 from 8 to 32"),
        (simple((), {"x": [3]}), {"x": ["m"]}, "x.shape[0] may be 8, and this code takes only 3"),
        (
            simple(["n != 9"], n=(4, 99)),
            {"x": ["m"]},
            "may be 9, and this code needs x.shape[0] != 9",
        ),
        (simple((), {"x": ["n", "n"]}, n=(0, 99)), {"x": ["m", 8]}, "x.shape[1] == x.shape[0]"),
        (simple(n=(4, 99)), {"x": ["m", 1]}, "x has rank 2, and this code takes rank 1"),
        (simple(n=(4, 99)), {"x": ["m"], "y": []}, "this code has no input y"),
        (simple((), {"x": ["n"], "y": []}, n=(4, 99)), {"x": ["m"]}, "this code needs the input y"),
        ({**simple(n=(4, 99)), "unread": ["?"]}, {"x": ["m"]}, "could not be read"),
    ],
)
def test_each_miss_says_why(client, code, inputs, reason):
    [miss] = ask(client, [code], inputs, m=(8, 32))["misses"]
    assert reason in miss["reason"]


@pytest.mark.parametrize(("mode", "entry"), [("static", 0), ("relaxed", 1)])
def test_a_mark_counts_where_assumptions_leave_one_size(client, mode, entry):
    request = scope_of(simple((), {"x": ["a + b"]}, a=(1, 64, 8), b=(1, 64)))
    request["symbols"]["a"]["mode"] = mode
    request["assume"] = ["4*b == a"]
    compiled = [simple((), {"x": [10]}), simple(n=(1, 64))]
    assert client.call("reuse", compiled=compiled, request=request)["entry"] == entry
    assert client.call("reuse", compiled=compiled[::-1], request=request)["entry"] == 1 - entry


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (simple((), {"x": ["n", 8]}, n=(1, 64)), "x.shape[1] is marked relaxed"),
        (
            simple(["n == 8 or m == 8"], n=(1, 64), m=(1, 64)),
            "x.shape[0] and x.shape[1] are marked relaxed",
        ),
    ],
)
def test_a_relaxed_miss_blames_no_dimension_that_varies(client, code, reason):
    request = {"symbols": {"a": {"hint": 8, "mode": "relaxed"}}, "inputs": {"x": ["a", "a"]}}
    [miss] = client.call("reuse", compiled=[code], request=request)["misses"]
    assert miss["reason"].startswith(reason)


def test_the_suggestion_keeps_what_all_share(client):
    compiled = [simple((), {"x": ["8*k", 3], "y": ["8*k"]}, k=(1, 4)), simple((), {"z": [1]})]
    result = ask(client, compiled, {"x": ["16*m", 3], "y": ["16*m"]}, m=(4, 8, 5))
    assert result["suggestion"] == {
        "symbols": {"x_0": {"min": 8, "max": 128, "hint": 80}},
        "inputs": {"x": ["x_0", 3], "y": ["x_0"]},
        "assume": ["x_0 % 8 == 0"],
    }


def test_a_size_outside_its_own_range_is_rejected(client):
    rng = random.Random(0)
    for _ in range(100):
        request = random_scope(rng, rng.choice(LAYOUTS), (0, 3))
        request["symbols"]["a"].update(hint=rng.randint(0, 8), mode=rng.choice(["strict", *MARKS]))
        declared = any(is_example(request, point) for point in points_of(request, ()))
        result = client.call("reuse", compiled=[], request=request)
        assert result["action"] == ("recompile" if declared else "reject")


def test_what_is_not_proved_is_not_reused(client):
    open_ranges = {"a": (1, None), "b": (1, None), "c": (1, None)}
    hard, easy = simple(["a**3 + b**3 != c**3"], **open_ranges), simple(**open_ranges)
    question = {"request": scope_of(easy), "timeout_ms": 400}
    [miss] = client.call("reuse", compiled=[hard], **question)["misses"]
    assert "could not prove" in miss["reason"]
    assert client.call("coverage", compiled=[hard], **question)["covered"] is None
    assert client.call("diff", old=easy, new=hard, timeout_ms=400)["status"] == "unproved"
    question["timeout_ms"] = 3000
    assert client.call("reuse", compiled=[hard, easy], **question)["entry"] == 1


def test_coverage_calls_a_request_empty_only_with_a_proof(client):
    """33 is a sum of three cubes, of numbers with 16 digits."""
    symbols = {"n": {"hint": 4, "mode": "static"}, **{name: {"hint": 1} for name in "abc"}}
    request = {"symbols": symbols, "inputs": {"x": ["n"]}, "assume": "a**3 + b**3 + c**3 == 33"}
    assert client.call("coverage", compiled=[], request=request, timeout_ms=300)["covered"] is None
    request["assume"] = "n > 4"
    assert client.error("coverage", compiled=[], request=request).kind == "contradiction"


def test_unread_guards_prove_nothing(client):
    unread = {**simple(n=(1, 16)), "unread": ["?"]}
    assert ask(client, [unread], method="coverage", m=(1, 16)) == {
        "covered": None,
        "reason": "unread",
    }
    assert ask(client, [unread], method="coverage", m=(1, 17))["gap"] == {"x": [17]}
    assert ask(client, [unread, simple(n=(1, 16))], method="coverage", m=(1, 16))["covered"]
    assert client.call("diff", old=simple(n=(1, 8)), new=unread)["status"] == "unproved"
    assert client.call("diff", old=unread, new=simple(n=(1, 8)))["status"] == "unproved"
    assert client.call("diff", old=unread, new=simple(n=(1, 16)))["status"] == "compatible"
    assert client.error("guard", contract=unread).kind == "limit"


def test_gaps_among_many_buckets(client):
    buckets = [simple(n=(8 * i + 1, 8 * i + 8)) for i in range(1000) if i not in (70, 71, 500)]
    buckets += [simple(n=(3, 30)), simple(["n*n <= 4003**2"], n=(4001, None))]
    result = ask(client, buckets, method="coverage", m=(1, None))
    assert result == {
        "covered": False,
        "gap": {"x": [561]},
        "uncovered": [
            {"m": {"min": 561, "max": 576}},
            {"m": {"min": 4004, "max": 4008}},
            {"m": {"min": 8001}},
        ],
        "uncovered_complete": True,
        "unused": [997],
        "unused_complete": True,
    }


@pytest.mark.parametrize("dims", [["n*n"], ["n + k"], ["n//2", "k"], ["k"], ["n*k", "k"]])
def test_a_symbol_that_cannot_be_read_is_named(client, dims):
    contract = simple((), {"x": dims}, n=(1, 9), k=(1, 9))
    for error in (
        client.error("reuse", compiled=[contract], request={"inputs": {"x": [4]}}),
        client.error("cache.add", cache="unreadable", contract=contract),
        client.error("guard", contract=contract),
    ):
        assert "'n' cannot be read off the inputs" in error.message
    assert client.error("cache.list", cache="unreadable").kind == "not_found"


def test_a_static_symbol_may_be_a_factor(client):
    contract = simple((), {"x": ["heads*n", "heads"]}, n=(1, 9), heads=(1, 16, 4))
    contract["symbols"]["heads"]["mode"] = "static"
    rows = [[4, 4], [36, 4], [40, 4], [6, 4], [8, 2]]
    actions = [ask(client, [contract], {"x": row})["action"] for row in rows]
    assert actions == ["reuse"] * 2 + ["recompile"] * 3


def test_bad_questions(client):
    request = {"inputs": {"x": [4]}}
    assert "either" in client.error("reuse", request=request).message
    assert "either" in client.error("reuse", compiled=[], cache="c", request=request).message
    assert "inputs" in client.error("reuse", compiled=[], request={}).message
    assert "guards" in client.error("reuse", compiled=[], request={**request, "guards": []}).message
    assert (
        client.error("reuse", compiled=[], request={"inputs": {"x": [-1]}}).kind == "contradiction"
    )
    error = client.error("coverage", compiled=[simple(), simple(["1 +"])], request=request)
    assert (error.kind, error.data["column"], error.message[:11]) == ("syntax", 4, "contract 1:")
