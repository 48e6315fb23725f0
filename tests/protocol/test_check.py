"""`check` and its fixes, against the recorded contracts and against enumeration."""

import json
import random
import re

import pytest
from support.contracts import (
    all_hold,
    cases,
    declares,
    evaluate,
    is_example,
    points_of,
    random_contract,
    shapes_of,
    simple,
    symbols_in,
)
from support.daemon import ROOT

RULE = re.compile(r"(\w+) % (\d+) == \d+|(\w+) == (?:\d+\*)?\w+(?: [+-] \d+)?")


def fixed(contract, fix, **changes):
    symbols = {
        name: {**spec, **fix["symbols"].get(name, {}), **changes.get(name, {})}
        for name, spec in contract["symbols"].items()
    }
    return {**contract, "symbols": symbols, "assume": contract.get("assume", []) + fix["assume"]}


def loosened(contract, fix):
    """The fixed contract with one rule less, or with one bound a step further out."""
    for rule in fix["assume"]:
        yield fixed(contract, {**fix, "assume": [r for r in fix["assume"] if r != rule]})
    steps = {m[1]: int(m[2]) for m in map(RULE.fullmatch, fix["assume"]) if m[1]}
    for name, bounds in fix["symbols"].items():
        declared = contract["symbols"][name]
        for end, sign in ("min", -1), ("max", 1):
            if bounds.get(end) != declared.get(end):
                moved = bounds[end] + sign * steps.get(name, 1)
                assert declared.get("min", moved) <= moved <= declared.get("max", moved)
                yield fixed(contract, fix, **{name: {end: moved}})


def assert_true_violations(contract, result):
    for violation in result["violations"]:
        if violation["kind"] != "example":
            at = violation["at"]
            assert declares(contract, at)
            assert violation["guard"] == contract["guards"][violation["index"]]
            assert not evaluate(violation["guard"], at)
            assert not evaluate(violation["condition"], at)
            for name, sizes in shapes_of(contract, at).items():
                pairs = zip(sizes, violation["shapes"][name], strict=True)
                assert all(size in (None, shown) for size, shown in pairs)


@pytest.mark.parametrize("case", cases("contracts.jsonl"), ids=lambda case: case["id"])
def test_recorded_contracts(client, case):
    contract = case["contract"]
    result = client.call("check", contract=contract)
    assert result["status"] == case["expect"]
    assert_true_violations(contract, result)
    kinds = {violation["kind"] for violation in result["violations"]}
    assert kinds == ({case.get("kind", "range")} if case["expect"] == "violated" else set())
    if kinds != {"range"}:
        return
    fix = result["fix"]
    repaired = fixed(contract, fix)
    assert client.call("check", contract=repaired)["status"] == "ok"
    for wider in loosened(contract, fix):
        verdict = client.call("check", contract=wider, brief=True)
        assert verdict["status"] == "violated"
        assert_true_violations(wider, verdict)
    if "keeps" in case:
        assert points_of(repaired) == [p for p in points_of(contract) if evaluate(case["keeps"], p)]


class Truth:
    """What `check` should find, from every point."""

    def __init__(self, contract):
        symbols, guards = contract["symbols"], contract["guards"]
        relaxed = {name for name, spec in symbols.items() if spec.get("mode") == "relaxed"}
        narrowing = [g for g in guards if set() < symbols_in(g, contract) <= relaxed]
        declared = points_of(contract)
        self.points = [p for p in declared if all_hold(narrowing, p)] or declared
        self.failing = {
            i for i, g in enumerate(guards) if not all(evaluate(g, p) for p in self.points)
        }
        self.pinned_relaxed = {
            name for name in relaxed if values(self.points, name) == 1 < values(declared, name)
        }
        self.has_example = any(is_example(contract, p) and all_hold(narrowing, p) for p in declared)
        self.ok = self.has_example and not self.failing and not self.pinned_relaxed


def values(points, name):
    return len({point[name] for point in points})


def blamed(violation):
    return [violation, *violation["related"]]


def passing_points(contract, guards, points):
    """Where the guards hold. If that is nowhere, each is kept that leaves an example, and then each
    that leaves a point."""
    if passing := [p for p in points if all_hold(guards, p)]:
        return passing
    for wanted in (lambda p: is_example(contract, p)), (lambda p: True):
        for guard in guards:
            passing = [p for p in points if evaluate(guard, p)]
            points = passing if any(map(wanted, passing)) else points
    return points


def assert_right_causes(contract, result, truth):
    data = {name for name, spec in contract["symbols"].items() if spec.get("data_dependent")}
    on_inputs = [g for g in contract["guards"] if not symbols_in(g, contract) & data]
    passing = passing_points(contract, on_inputs, truth.points)
    found = [v for v in result["violations"] if v["kind"] != "example"]
    assert (len(found) < len(result["violations"])) == (not truth.has_example)
    if truth.pinned_relaxed:
        assert truth.pinned_relaxed <= {
            s for v in found if v["kind"] == "specialized" for s in v["symbols"]
        }
        return
    assert sorted(g["index"] for v in found for g in blamed(v)) == sorted(truth.failing)
    assert result["proved"] == len(contract["guards"]) - len(truth.failing)
    mentioned = {
        s
        for i in truth.failing
        for s in symbols_in(contract["guards"][i], contract)
        if contract["guards"][i] in on_inputs
    }
    pinned = {s for s in mentioned if values(passing, s) == 1 < values(truth.points, s)}
    special = {s for v in found if v["kind"] == "specialized" for s in v["symbols"]}
    assert special <= pinned
    assert bool(special) == bool(pinned)
    for violation in found:
        guards = [g["guard"] for g in blamed(violation)]
        assert (violation["kind"] == "data_dependent") == (violation["guard"] not in on_inputs)
        if "holds" in violation:
            inside = [p for p in truth.points if evaluate(violation["holds"], p)]
            assert inside
            assert all(all_hold(guards, p) for p in inside)
        if len(guards) == 1:
            failures = [p for p in truth.points if not all_hold(guards, p)]
            smallest = min(failures, key=lambda p: [(v < 0, abs(v)) for v in p.values()])
            assert {name: violation["at"][name] for name in smallest} == smallest


@pytest.mark.parametrize("seed", range(4))
def test_random_contracts(client, seed):
    rng, fixes = random.Random(seed), 0
    for _ in range(150):
        contract = random_contract(rng, modes=("static", "relaxed", "relaxed"))
        print(json.dumps(contract))
        result, truth = client.call("check", contract=contract), Truth(contract)
        assert result["status"] == ("ok" if truth.ok else "violated")
        assert_true_violations(contract, result)
        assert_right_causes(contract, result, truth)
        examples = [p for p in points_of(contract) if is_example(contract, p)]
        plain = all("mode" not in spec for spec in contract["symbols"].values())
        if plain and not truth.ok:
            assert ("fix" in result) == all(all_hold(contract["guards"], p) for p in examples)
        if fix := result.get("fix"):
            fixes += 1
            assert all(map(RULE.fullmatch, fix["assume"]))
            assert Truth(fixed(contract, fix)).ok
            assert not any(Truth(wider).ok for wider in loosened(contract, fix))
    assert fixes > 40


@pytest.mark.parametrize(
    ("guards", "symbols", "summary"),
    [
        (["n != 37"], {"n": (4, 64, 13)}, "n <= 36"),
        (["n != 13"], {"n": (4, 64, 12)}, "n <= 12"),
        (["n % 16 != 0"], {"n": (4, 640, 13)}, "n % 2 == 1"),
        (["n % 1024 != 0"], {"n": (4, 1500, 13)}, "n <= 1023"),
        (["n % 28672 == 0"], {"n": (0, None, 57344)}, "n % 28672 == 0"),
        (["n & 7 == 3"], {"n": (0, 500, 19)}, "n % 8 == 3"),
        (["math.ceil(n/8)*8 == n"], {"n": (1, 4096, 24)}, "n % 8 == 0"),
        (["16*n <= 9223372036854775807"], {"n": (2, None, 8)}, "n <= 576460752303423487"),
        (["h*w <= 4096"], {"h": (1, None, 8), "w": (1, None, 8)}, "h <= 64 and w <= 64"),
        (["h*w % 4 == 0"], {"h": (1, 64, 8), "w": (1, 64, 12)}, "w % 4 == 0"),
        (["n <= m"], {"n": (1, 64, 7), "m": (1, 64, 7)}, "n <= 7 and m >= 7"),
        (["m - 3 == 64*n"], {"n": (1, 9, 2), "m": (1, 999, 131)}, "m == 64*n + 3"),
        (["n + 1 == m"], {"m": (1, 64, 8), "n": (1, 64, 7)}, "n == m - 1"),
        (["n == m or n == 1"], {"n": (2, 64, 7), "m": (2, 64, 7)}, "m == n"),
        (
            ["a == 2*b", "c == a", "c % 8 == 0"],
            {"a": (1, 99, 16), "b": (1, 99, 8), "c": (1, 99, 16)},
            "a == 2*b and b % 4 == 0 and c == 2*b",
        ),
    ],
)
def test_the_fix_that_the_guards_call_for(client, guards, symbols, summary):
    assert client.call("check", contract=simple(guards, **symbols))["fix"]["summary"] == summary


def dim_lines(client, contract):
    return client.call("check", contract=contract)["fix"]["dims"]


def test_dim_lines_take_in_what_was_declared(client):
    contract = simple(
        ["n <= 44"],
        {"x": ["n", "4*k", 3], 'y"': ["m", "_"], "z": [2]},
        n=(0, 99, 16),
        m=(0, 99, 17),
        k=(2, None, 3),
    )
    contract["assume"] = ["n % 8 == 0", "m == n + 1", "n != 24"]
    assert dim_lines(client, contract) == [
        '_n = Dim("_n", min=0, max=5)',
        "n = 8*_n",
        'k = Dim("k", min=2)',
        "m = n + 1",
        "# Dim cannot declare n != 24",
        'dynamic_shapes = {"x": {0: n, 1: 4*k}, "y\\"": {0: m, 1: Dim.AUTO}, "z": None}',
    ]


def test_dim_lines_keep_the_sizes_of_a_negative_symbol(client):
    contract = simple(["n <= 20"], {"x": ["n + 5"]}, n=(None, None, 4))
    assert dim_lines(client, contract)[:2] == ['_n = Dim("_n", min=0, max=25)', "n = _n - 5"]


def test_a_hard_assumption_leaves_time_for_dim_lines(client):
    cubes = {name: (1, None, hint) for name, hint in zip("abcd", (3, 4, 5, 6), strict=True)}
    contract = simple(["n <= 10"], **cubes, n=(2, 64, 8))
    contract["assume"] = ["a**3 + b**3 + c**3 == d**3", "n % 2 == 0"]
    lines = client.call("check", contract=contract, timeout_ms=1500)["fix"]["dims"]
    assert lines[4:-1] == [
        '_n = Dim("_n", min=1, max=5)',
        "n = 2*_n",
        "# Dim cannot declare a**3 + b**3 + c**3 == d**3",
    ]


def test_no_two_dims_share_a_name(client):
    contract = simple(["n % 2 == 0", "_n % 4 == 0"], n=(2, 64, 8), _n=(2, 64, 8))
    assert dim_lines(client, contract)[1:4:2] == ["n = 2*__n", "_n = 4*___n"]


def test_nested_inputs_get_comments(client):
    contract = simple(["n <= 9"], {"batch.ids": ["n"], "x\n": [1]}, n=(2, 99, 3))
    assert dim_lines(client, contract)[1:] == ['# "batch.ids": {0: n}', '# "x\\u000a": None']


def test_guards_with_one_cause_are_one_violation(client):
    guards = ["x.size(0) % 4 == 0", "n//2 != 1", "n % 2 == 0", "n//4 != 1", "n*m <= 900", "m < 40"]
    result = client.call("check", contract=simple(guards, n=(1, 64, 12), m=(1, 64, 9)))
    causes = {v["holds"]: sorted(g["index"] for g in blamed(v)) for v in result["violations"]}
    assert causes == {
        "n % 4 == 0": [0, 2],
        "n >= 8": [1, 3],
        "m <= 39": [5],
        "n <= 32 and m <= 28": [4],
    }
    assert "n % 4 == 0" in [g["condition"] for v in result["violations"] for g in blamed(v)]


def test_messages_name_the_cause(client):
    def only(contract):
        [violation] = client.call("check", contract=contract)["violations"]
        return violation

    special = only(simple(["n == 4"], n=(2, 64, 4)))
    assert "specialized to n = 4" in special["message"]
    assert "len(x)" in special["advice"]
    baked = simple(["u == 2"], {"x": ["n"]}, n=(2, 64, 4), u=(0, None))
    baked["symbols"]["u"]["data_dependent"] = True
    assert "u = 2 is baked into the code" in only(baked)["message"]
    assert "nonzero()" in only(baked)["advice"]
    assert "n = 8, but n is declared to be 2 to 5" in only(simple(n=(2, 5, 8)))["message"]
    assert "raises at n = 0" in only(simple(["8//n >= 0"], n=(0, 5, 3)))["message"]


@pytest.mark.parametrize("other", ["m == 2", "n > 100", "n >= 8", "m > n + 70"])
def test_a_guard_that_cannot_hold_hides_no_specialisation(client, other):
    contract = simple([other, "n == 4"], n=(2, 64, 4), m=(8, 64, 8))
    violations = client.call("check", contract=contract)["violations"]
    assert {v["guard"]: v["kind"] for v in violations} == {other: "range", "n == 4": "specialized"}


def test_what_is_not_proved_is_not_ok(client):
    unread = {**simple(["n >= 2"], n=(2, 9, 3)), "unread": ["f(n): unknown"], "notes": ["hello"]}
    result = client.call("check", contract=unread)
    assert (result["status"], result["notes"]) == ("unproved", ["hello"])
    assert result["unproved"] == [{"reason": "unread", "message": "f(n): unknown"}]

    hard = simple(["a**3 + b**3 != c**3"], a=(1, None, 3), b=(1, None, 3), c=(1, None, 3))
    result = client.call("check", contract=hard, timeout_ms=300)
    assert (result["status"], result["proved"]) == ("unproved", 0)
    assert client.call("check", contract=hard, timeout_ms=0)["status"] == "unproved"


def test_a_hard_guard_hides_no_violation(client):
    hard = [f"a**3 + b**3 != {k}**3*c**3" for k in (1, 2, 3)]
    contract = simple([*hard, "a != 77"], a=(1, None, 3), b=(1, None, 3), c=(1, None, 3))
    result = client.call("check", contract=contract, timeout_ms=3000)
    assert [violation["at"]["a"] for violation in result["violations"]] == [77]
    assert len(result["unproved"]) == 3
    assert "fix" not in result


def test_a_long_chain_is_no_nesting(client):
    contract = simple([" + ".join(["n"] * 20_000) + " <= 400000"], n=(1, 64, 3))
    result = client.call("check", contract=contract)
    assert result["fix"]["summary"] == "n <= 20"
    assert len(result["violations"][0]["message"]) < 400


def test_a_huge_contract_is_still_reported(client):
    symbols = {f"s{i}": (1, 64, 8) for i in range(20_000)}
    contract = simple(["s0 % 2 == 0", *(f"s{i} <= 64" for i in range(20_000))], **symbols)
    result = client.call("check", contract=contract, timeout_ms=5000)
    assert [violation["index"] for violation in result["violations"]] == [0]


def test_many_violations_are_counted(client):
    symbols = {f"s{i}": (1, 64, 8) for i in range(130)}
    result = client.call("check", contract=simple([f"{s} <= 32" for s in symbols], **symbols))
    assert (len(result["violations"]), result["omitted"]) == (100, 30)
    assert result["fix"]["symbols"] == {name: {"min": 1, "max": 32} for name in symbols}


def test_an_environment_stands_in(client):
    env = client.call(
        "env.open", symbols={"n": {"min": 2, "max": 64, "hint": 8}}, inputs={"x": ["n"]}
    )["env"]
    client.call("guard_or_true", env=env, expr="n % 4 == 0", use_hints=True)
    assert client.call("check", env=env)["fix"]["assume"] == ["n % 4 == 0"]
    assert "n % 4 == 0" in client.call("guard", env=env)["code"]
    client.call("cache.add", cache="from-env", env=env)
    assert client.call("reuse", cache="from-env", env=env)["misses"][0]["shapes"] == {"x": [2]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2, "novelty": 1}, "version 2"),
        ({"version": 0}, "no contract version 0"),
        ({"gaurds": []}, "guards"),
        ({"guards": [["n"]]}, "a guard"),
        ({"guards": "m > 1"}, "m"),
        ({"assume": "n > 99"}, "no point"),
        ({"symbols": {"n": {"mode": "static"}}}, "hint"),
    ],
)
def test_bad_contracts(client, changes, words):
    assert words in client.error("check", contract={**simple(n=(2, 9)), **changes}).message


def test_version_1_still_opens(client):
    """The file has every member of the format. It must never be changed."""
    contract = json.loads((ROOT / "tests" / "cases" / "version-1.json").read_text())
    result = client.call("check", contract=contract)
    assert [(v["kind"], v["index"]) for v in result["violations"]] == [("range", 0)]
    assert result["violations"][0]["shapes"] == {"x": [5, 16, 0], "y": [7, 3]}
    assert [question["reason"] for question in result["unproved"]] == ["unread"]
    del contract["unread"]
    assert client.call("check", contract=contract)["fix"]["assume"] == ["n % 2 == 0"]
    request = {"inputs": {"x": [6, 32, 99], "y": [10, 3]}}
    assert client.call("reuse", compiled=[contract], request=request)["action"] == "reuse"
