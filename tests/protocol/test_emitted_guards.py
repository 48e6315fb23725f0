"""Emitted Python, C and JSON, run against what their contracts mean."""

import ctypes
import itertools
import json
import random
import shutil

import pytest
from support import emitted
from support.contracts import (
    LARGEST,
    Accepted,
    all_hold,
    cases,
    declares,
    points_of,
    random_contract,
    shapes_of,
    simple,
    wild_guard,
)
from support.daemon import RpcError

LANGUAGES = ["python", "c", "json"]
EDGES = [0, 1, 2, 3, 7, 64, 2**31, 2**32 + 1, 2**53 + 1, 3 * 2**60 + 5, 2**62, LARGEST - 1, LARGEST]


def functions(client, contract, language, **budget):
    code = client.call("guard", contract=contract, format=language, **budget)["code"]
    print(json.dumps(contract), code, sep="\n")
    return emitted.load(language, code, list(contract["inputs"]))


def single(shapes):
    return {name: [(size, size) for size in sizes] for name, sizes in shapes.items()}


def shapes_in(box):
    each = [itertools.product(*(range(lo, hi + 1) for lo, hi in spans)) for spans in box.values()]
    return (dict(zip(box, row, strict=True)) for row in itertools.product(*each))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(2))
def test_random_contracts(client, language, seed):
    rng, wide_boxes = random.Random(seed), 0
    for _ in range(30 if language == "c" else 80):
        contract = random_contract(rng)
        accepts, contains = functions(client, contract, language)
        accepted = Accepted(contract)
        for point in points_of(contract)[:: 1 + 4 * ("u" in contract["symbols"])]:
            declared = shapes_of(contract, point, 5)
            moved = {
                n: [max(0, s + rng.choice([0, 0, -1, 1])) for s in d] for n, d in declared.items()
            }
            for shapes in declared, moved, {**declared, "y": [*declared["y"], 1]}:
                assert accepts(shapes) is (shapes in accepted)
                assert not contains or contains(single(shapes)) is (shapes in accepted)
            box = {n: [(s, s + rng.choice([0, 0, 2])) for s in d] for n, d in declared.items()}
            if contains and box != single(declared) and contains(box):
                wide_boxes += 1
                assert all(shapes in accepted for shapes in shapes_in(box))
    assert language == "json" or wide_boxes > 50


def assert_exact(client, contract, language, rows, **budget):
    """For a contract whose one input is its symbols."""
    accepts, contains = functions(client, contract, language, **budget)
    for row in rows:
        point, shapes = dict(zip(contract["symbols"], row, strict=True)), {"x": row}
        wanted = declares(contract, point) and all_hold(contract["guards"], point)
        assert accepts(shapes) is wanted, row
        assert not contains or contains(single(shapes)) is wanted, row


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.parametrize("exotic", [False, True])
def test_random_guards_on_huge_sizes(client, language, exotic):
    """Searches on these would use up any budget. Less of one only costs minimality."""
    rng, refused = random.Random(7), 0

    for _ in range(40):
        guard = wild_guard(rng, ["a", "b", "c"], exotic, (-7, 0, 2, 31, 2**31 - 1, 2**63, -(2**70)))
        contract = simple([guard], a=(0, None), b=(0, None), c=(0, 2**20))
        rows = [(*rng.choices([-1, *EDGES], k=2), rng.choice(EDGES[:6])) for _ in range(300)]
        try:
            assert_exact(client, contract, language, rows, timeout_ms=60)
        except RpcError as error:
            assert error.kind == "limit"
            assert "limit" in error.data or (exotic and language == "c")
            refused += 1
    assert refused < (25 if exotic and language == "c" else 10)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "guard",
    [
        "3*a*a*b*c <= 2147483647",
        "a*b*c <= 9223372036854775807",
        "a*a*b*b*c == b*c*c*c*a",
        "a*b*b % (c + 1) < c//2",
        "(a*b - c*c)//(b - a) % 3 == 1",
        "(a + 127)//128 < b",
        "100000*100000*a > b",
        "a/b <= c/3",
        "a/3 == b/3",
        "a < b*1.0",
        "int(a*2.5) % 7 < b % 7",
        "math.floor(math.sqrt(a - b)) <= c",
        "(~a & ~b) % 5 == c % 5",
        "(a + 7) & -8 > (b*c | 1) ^ a",
        "2**(a % 62) > b",
        "math.gcd(a - b, c) > math.gcd(b, 12)",
        "math.gcd(a*b - c, c*c) % 5 < 2",
        "math.lcm(a - 3, b) % 7 < c % 7",
        "math.isqrt(a - b) % 3 == c % 3",
        "math.isqrt(a*b - c) <= b",
        "(a - b).bit_length() + (c - a*b).bit_length() & 1",
        "1 << a.bit_length() > b + c",
    ],
)
def test_arithmetic_at_the_edges(client, language, guard):
    contract = simple([guard], a=(0, None), b=(0, None), c=(0, None))
    assert_exact(client, contract, language, itertools.product(EDGES, repeat=3), timeout_ms=500)


@pytest.mark.parametrize("language", ["python", "c"])
def test_products_of_many_sizes(client, language):
    names, rng = [f"s{i}" for i in range(70)], random.Random(0)
    guard = "*".join(names[:35]) + " <= " + "*".join(names[35:])
    contract = simple([guard], **dict.fromkeys(names, (0, None)))
    rows = [rng.choices(EDGES[1:], k=70) for _ in range(60)] + [[LARGEST] * 70]
    assert_exact(client, contract, language, rows)


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_long_chain(client, language):
    guard = " + ".join(f"a % {i + 2}" for i in range(3000)) + " > b"
    contract = simple([guard], a=(0, 20), b=(0, 70_000))
    code = client.call("guard", contract=contract, format=language, timeout_ms=2000)["code"]
    accepts, _ = emitted.load(language, code, ["x"])
    assert [accepts({"x": (1, b)}) for b in (2999, 3000)] == [True, False]


@pytest.mark.parametrize("guard", ["2**a > b*b", "math.exp(a) > b", "a**0.5 < b", "a*1.5 // b > 2"])
def test_c_refuses_what_it_cannot_compute(client, guard):
    contract = simple([guard], a=(0, 200), b=(1, None))
    assert client.error("guard", contract=contract, format="c", timeout_ms=500).kind == "limit"
    assert_exact(client, contract, "python", list(itertools.product((0, 9, 200), (1, 3, 2**62))))


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.parametrize(
    "guard",
    [
        "True",
        "a*b <= 60",
        "a <= b",
        "a//b < 3",
        "(a + 1)//2*(b - 20) >= -70",
        "a != 7",
        "a + -a % 4 <= b",
        "a == b",
    ],
)
def test_contains_is_exact_for_monotone_guards(client, language, guard):
    contract = simple([guard], a=(2, 12), b=(0, 11))
    _, contains = functions(client, contract, language)
    accepted = Accepted(contract)
    spans = [(lo, hi) for lo in range(14) for hi in range(lo, 14, 3)]
    for box in itertools.product(spans, spans):
        assert contains({"x": box}) == all(s in accepted for s in shapes_in({"x": box})), box


def test_needless_guards_are_dropped(client):
    guards = [
        "a*b % 7 != 3",
        "a//2 <= a",
        "(3*a) % 24 == 0",
        "a//8 != 1",
        "a < b + 9",
        "a <= b",
        "u > 1",
    ]
    contract = simple(guards, {"x": ["a", "b"]}, a=(4, 64), b=(1, 99), u=(0, None))
    contract["symbols"]["u"]["data_dependent"] = True
    result = client.call("guard", contract=contract)
    assert {item["index"]: item["reason"] for item in result["dropped"]} == {
        1: "implied_by_ranges",
        2: "made_into_range",
        3: "made_into_range",
        4: "implied_by_guards",
        6: "data_dependent",
    }
    assert result["minimal"]
    assert " ".join(result["code"].split()).count("and a % 8 == 0 and a <= b and a*b % 7 != 3") == 1
    assert "16 <= a <= 64" in result["code"]


def test_a_guard_that_simplifies_to_two_leaves_only_the_needed_one(client):
    contract = simple(["not (a*3//3 > b or b*5//5 == c)", "a < b"], a=(0, 9), b=(0, 9), c=(0, 9))
    result = client.call("guard", contract=contract)
    assert result["minimal"]
    assert len(result["tests"]) == 2
    assert_exact(client, contract, "python", itertools.product(range(10), repeat=3))


@pytest.mark.parametrize("language", LANGUAGES)
def test_what_depends_on_the_data_plays_no_part(client, language):
    contract = simple(["u > n"], {"x": ["n", "n - u", "2*n"]}, n=(1, 9), u=(5, None))
    contract["symbols"]["u"]["data_dependent"] = True
    contract["assume"] = ["u < n"]
    accepts, _ = functions(client, contract, language)
    assert [accepts({"x": row}) for row in [(1, 77, 2), (9, 0, 18), (1, 0, 3)]] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("dim", ["_", "u"])
def test_any_size_is_no_negative_one(client, language, dim):
    contract = simple((), {"x": ["n", dim]}, n=(1, 9), u=(0, None))
    contract["symbols"]["u"]["data_dependent"] = True
    accepts, contains = functions(client, contract, language)
    assert [accepts({"x": (3, size)}) for size in (-1, 0, LARGEST)] == [False, True, True]
    if contains:
        assert [contains({"x": ((3, 3), (low, 5))}) for low in (-1, 0)] == [False, True]


def test_shared_subterms_are_named(client):
    size = "((((a - 3)//2 + 1)*b - 5)//3 + b)"
    contract = simple([f"{size} % 7 != 1", f"{size} % 11 != c"], a=(9, 999), b=(1, 999), c=(0, 5))
    accepts = client.call("guard", contract=contract)["code"].partition("def contains")[0]
    assert accepts.count("//3") == 1
    assert_exact(
        client, contract, "c", list(itertools.product(range(9, 30), (1, 2, 999), range(7)))
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_recorded_contracts(client, language):
    rng = random.Random(0)
    for case in cases("contracts.jsonl"):
        contract = case["contract"]
        if not case["id"].endswith(("_auto", "_ranged")):
            continue
        accepts, _ = functions(client, contract, language)
        for _ in range(200):
            point = {
                name: rng.choice([spec["hint"]] * 4 + [rng.randrange(40), rng.choice(EDGES[:8])])
                for name, spec in contract["symbols"].items()
            }
            wanted = declares(contract, point) and all_hold(contract["guards"], point)
            assert accepts(shapes_of(contract, point)) is wanted, point


HOSTILE_INPUTS = [
    '"]); import os #',
    "*/ int x; /*",
    "a\nb\\",
    "??/",
    "shapes",
    "é\U0001f600",
    "",
    "9",
]
HOSTILE_SYMBOLS = [
    "double",
    "ranks",
    "NULL",
    "int64_t",
    "len",
    "größe",
    "wide_of",
    "t1",
    "__LINE__",
    "linux",
]


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_name_escapes_into_code(client, language):
    inputs = {
        name: [HOSTILE_SYMBOLS[i], HOSTILE_SYMBOLS[i + 2]] for i, name in enumerate(HOSTILE_INPUTS)
    }
    guard = "(double*ranks + NULL) % 5 != (double*ranks + NULL)//len"
    contract = simple([guard], inputs, **dict.fromkeys(HOSTILE_SYMBOLS, (1, 9)))
    contract["name"] = "*/ import os"
    accepts, _ = functions(client, contract, language)
    assert accepts(dict.fromkeys(inputs, (3, 3)))
    assert not accepts(dict.fromkeys(inputs, (1, 1)))
    code = client.call("guard", contract=contract, format=language)["code"]
    assert language != "c" or (code.isascii() and "import os" not in code)


@pytest.mark.parametrize(
    "name", ["f(); g", "", "9lives", "class", "floor_div", "NULL", "contains", "é"]
)
def test_bad_function_names(client, name):
    assert client.error("guard", contract=simple(), names={"accepts": name}).code == -32602


@pytest.mark.parametrize("compiler", ["c++", "clang++", "clang"])
def test_other_compilers_have_no_warning(client, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    guards = [
        "a*b*c % (a*c - b) != min(abs(a*a - b*b), max(b*b, 5))//(c*c + 1)",
        "a/b + c*0.5 < math.sqrt(a) or int(a*8.0) == (a > b) + 2**(c % 9) or a < b/3",
        "(min(a, b) - 4)//3 % -5 != abs(b - max(a, c)) or a*b + c <= 99",
    ]
    flags = ["-xc++", "-std=c++11"] if "++" in compiler else ["-xc", "-std=c11"]
    for contract in simple(guards, a=(0, None), b=(0, None), c=(0, None)), simple((), {}):
        names = {"accepts": "fits", "contains": "holdsBox"}
        code = client.call("guard", contract=contract, format="c", names=names, timeout_ms=500)[
            "code"
        ]
        library = emitted.compile_c(code, *flags, compiler=compiler)
        fits = emitted.c_function(library, "fits", list(contract["inputs"]))
        for row in itertools.product(EDGES[:6], repeat=3):
            assert fits({"x": row}) == all_hold(
                contract["guards"], dict(zip("abc", row, strict=True))
            )
        assert library.holdsBox


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_dispatcher(client, language):
    rng = random.Random(3)
    contracts = [random_contract(rng) for _ in range(12)] + [simple((), {"z": ["n"]}, n=(1, 5))]
    cache = f"dispatch-{language}"
    client.call("cache.load", cache=cache, contracts=[None, *contracts])
    accepted = list(map(Accepted, contracts))
    order = list(dict.fromkeys(name for contract in contracts for name in contract["inputs"]))
    for first, source in enumerate([{"contracts": contracts}, {"cache": cache}]):
        code = client.call("guard", **source, format=language, names={"dispatch": "pick"})["code"]
        if language == "python":
            pick = emitted.python_functions(code)["pick"]
        elif language == "c":
            pick = emitted.c_function(emitted.compile_c(code), "pick", order, ctypes.c_int)
        else:
            variants = json.loads(code)["variants"]

            def pick(shapes, variants=variants):
                return next((v["entry"] for v in variants if emitted.json_accepts(v, shapes)), -1)

        for shapes in (shapes_of(c, point, 2) for c in contracts for point in points_of(c)[::3]):
            wanted = next((first + i for i, each in enumerate(accepted) if shapes in each), -1)
            assert pick(shapes) == wanted


def test_a_static_symbol_outside_its_range_is_named(client):
    symbols = {"heads": {"min": 2, "max": 8, "hint": 12, "mode": "static"}}
    contract = {"symbols": symbols, "inputs": {"x": ["heads"]}}
    error = client.error("guard", contract=contract, format="python")
    assert error.kind == "contradiction"
    assert "heads = 12" in error.message
