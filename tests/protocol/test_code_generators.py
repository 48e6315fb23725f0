"""What a code generator asks: in C and MLIR, with names, about widths, and of long scopes."""

import itertools
import os
import random
import subprocess

import pytest

SYMBOLS = {"a": "-6..6", "b": "-3..4"}
POINTS = [{"a": a, "b": b} for a, b in itertools.product(range(-6, 7), range(-3, 5))]
C_OPERATORS = ["+", "-", "*", "&", "|", "^", "<", "<=", "==", "!=", "&&", "||"]
C_FORMS = ["({})", "- {}", "!{}", "~{}", "{} ? {} : {}", "{} / 3", "{} % -4", "({}) / (2*b + 1)"]
C_FORMS += ["({}) % (2*a + 1)", "(({}) >> 1)", "(int64_t)({})", "(long)(({}) * 0.5)"]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SHAPEGUARD_TEST_SEED", "1")))


def c_expression(rng, depth):
    """Mostly without brackets, so that the two parsers have to agree on precedence."""
    if depth == 0:
        return rng.choice(["a", "b", "a", "b", "2", "7LL", "010", "0x3"])
    form = rng.choice(C_FORMS) if rng.random() < 0.5 else f"{{}} {rng.choice(C_OPERATORS)} {{}}"
    return form.format(*(c_expression(rng, rng.randrange(depth)) for _ in range(3)))


def values_in_c(texts, folder):
    """For each expression, its value at each of the points."""
    loops = "for (int64_t a = -6; a <= 6; a++) for (int64_t b = -3; b <= 4; b++)"
    body = "".join(f'{loops} printf("%ld ", (long)({text})); puts("");\n' for text in texts)
    source = f"#include <stdint.h>\n#include <stdio.h>\nint main(void) {{\n{body}}}\n"
    subprocess.run(["cc", "-w", "-xc", "-", "-o", folder / "c"], input=source.encode(), check=True)
    rows = subprocess.run([folder / "c"], capture_output=True, text=True, check=True).stdout
    return [[*map(int, row.split())] for row in rows.splitlines()]


def test_c_means_what_a_compiler_makes_of_it(client, rng, tmp_path):
    texts = [c_expression(rng, 4) for _ in range(150)]
    scope = {"symbols": SYMBOLS, "dialect": "c"}
    shorter = [client.call("simplify", expr=text, **scope)["expr"] for text in texts]
    values = values_in_c(texts, tmp_path)
    assert values_in_c(shorter, tmp_path) == values
    assert sum(map(len, shorter)) < sum(map(len, texts)) * 0.8
    for text, row in zip(texts, values, strict=True):
        bounds = client.call("bounds", expr=text, **scope)
        assert (bounds["min"], bounds["max"]) == (min(row), max(row)), text
        index = rng.randrange(len(POINTS))
        there = {name: str(value) for name, value in POINTS[index].items()}
        assert client.call("bounds", expr=text, symbols=there, dialect="c")["min"] == row[index]


@pytest.mark.parametrize(
    ("dialect", "text", "value"),
    [
        ("mlir", "-7 floordiv 2", -4),
        ("mlir", "-7 ceildiv 2", -3),
        ("mlir", "1 + -7 mod 4 * 2", 3),
        ("c", "-7 / 2", -3),
        ("c", "-7 % 4", -3),
        ("c", "3 > 2 > 1", 0),
        ("c", "1 & 3 == 3 /* binds less than == */", 1),
    ],
)
def test_what_differs_from_python(client, dialect, text, value):
    assert client.call("simplify", expr=text, dialect=dialect)["expr"] == str(value)


@pytest.mark.parametrize(
    ("dialect", "text", "suggested"),
    [
        ("python", "a > 0 && b > 0", "c"),
        ("python", "a floordiv 2", "mlir"),
        ("c", "(unsigned)a", None),
        ("c", "a // 2", None),
        ("mlir", "a / 2", None),
    ],
)
def test_what_a_dialect_refuses(client, dialect, text, suggested):
    error = client.error("decide", expr=text, symbols=SYMBOLS, dialect=dialect)
    assert (error.data["kind"], error.data.get("dialect")) == ("syntax", suggested)


def test_names_keep_a_deep_expression_short(client):
    let = {"n0": "n"} | {f"n{i + 1}": f"(n{i} + n{i} % 2)//2" for i in range(40)}
    scope = {"symbols": {"n": "1.."}, "let": let}
    assert client.call("decide", expr="n40 >= 1", **scope)["verdict"] == "true"
    assert client.call("decide", expr="n1 == 1", **scope)["false_at"].keys() == {"n"}
    assert len(client.call("simplify", expr="n40 + n39", **scope)["expr"]) < 300
    assert (
        client.error("decide", expr="x", let={"x": "y", "y": "1"}).data["kind"] == "unknown_symbol"
    )
    assert "n" in str(client.error("decide", expr="n", symbols={"n": {}}, let={"n": "1"}))


def test_a_name_ends_with_its_push(client):
    env = client.call("env.open", symbols={"n": "1.."})["env"]
    client.call("env.push", env=env)
    client.call("env.declare", env=env, let={"twice": "2*n"})
    assert client.call("decide", env=env, expr="twice % 2 == 0")["verdict"] == "true"
    client.call("env.pop", env=env)
    assert client.error("decide", env=env, expr="twice > 0").data["unknown"] == "symbol"


def parts_of(rng, depth):
    """An expression, last, after each of its parts."""
    if depth == 0:
        return [rng.choice(["a", "b", "3", "5"])]
    left, right = parts_of(rng, depth - 1), parts_of(rng, rng.randrange(depth))
    form = rng.choice(["({} + {})", "({} - {})", "({} * {})", "max({}, {})", "({} // 7 + {})"])
    inner = [f"{left[-1]} // 7"] * ("//" in form)
    return [*left, *inner, *right, form.format(left[-1], right[-1])]


def test_fits_agrees_with_evaluation(client, rng):
    answers = set()
    for _ in range(150):
        parts, bits = parts_of(rng, 3), rng.randint(4, 9)
        fitting = [
            point
            for point in POINTS
            if all(
                -(2 ** (bits - 1)) <= eval(part, point.copy()) < 2 ** (bits - 1) for part in parts
            )
        ]
        result = client.call("fits", expr=parts[-1], bits=bits, widest=True, symbols=SYMBOLS)
        answers.add(result["fits"])
        assert result["fits"] == (fitting == POINTS), parts[-1]
        if not result["fits"]:
            assert eval(result["subexpression"], dict(result["at"])) == result["value"]
            assert not -(2 ** (bits - 1)) <= result["value"] < 2 ** (bits - 1)
        for point in POINTS if "widest" in result else ():
            if all(
                own["min"] <= point[name] <= own["max"] for name, own in result["widest"].items()
            ):
                assert point in fitting
    assert answers == {True, False}


def test_the_soonest_overflow_is_shown(client):
    result = client.call("fits", expr="a*a//(a + b)", bits=32, symbols={"a": "1..", "b": "1.."})
    assert (result["subexpression"], result["at"]) == ("a*a", {"a": 46341, "b": 1})


@pytest.mark.parametrize("expr", ["math.prod([a, a, 0])", "sum([a, a, -a])", "sum([a, -a], a)"])
def test_the_partial_results_of_a_list_must_fit(client, expr):
    result = client.call("fits", expr=expr, bits=8, symbols={"a": "0..100"})
    assert (result["fits"], result["subexpression"]) == (False, expr)
    assert client.call("fits", expr=expr, bits=8, symbols={"a": "0..11"})["fits"]


def test_point_is_the_least(client, rng):
    for _ in range(60):
        fact = f"({rng.randint(2, 9)}*a + a*b) % {rng.randint(5, 23)} == {rng.randint(1, 4)}"
        box = ({"a": a, "b": b} for a in range(2, 41) for b in range(41))
        least = next((point for point in box if eval(fact, point.copy())), None)
        scope = {"symbols": {"a": "2..40", "b": "0..40"}, "assume": fact}
        if least:
            assert client.call("point", **scope) == {"at": least, "exact": True}
        else:
            assert client.error("point", **scope).data["kind"] == "contradiction"


def test_witnesses_are_small(client):
    result = client.call("decide", expr="n*m % 1000 == 7", symbols={"n": "1..", "m": "1.."})
    assert result["true_at"]["n"] * result["true_at"]["m"] < 10**5
    assert max(result["false_at"].values()) < 20


@pytest.mark.parametrize("method", ["decide", "guard_or_true", "bounds", "simplify"])
def test_a_division_by_zero_is_told(client, method):
    result = client.call(method, expr="a//(b - 3) <= abs(a)", symbols=SYMBOLS)
    assert (result["may_raise"], result["raises_at"]["b"]) == (True, 3)
    for text in ("a//(2*b + 1) <= abs(a)", "b == 0 or a//b <= abs(a)"):
        assert "may_raise" not in client.call(method, expr=text, symbols=SYMBOLS)


def test_an_answer_does_not_depend_on_earlier_scopes(start_daemon, rng):
    """One daemon builds each scope on the one before, and the other meets them in reverse."""
    facts = [f"(h + {i})//{i % 5 + 2} != w % {i + 3} + {40 * i}" for i in range(1, 40)]
    facts[30:30] = ["h % 4 == 0", "w > h"]
    symbols = {"h": {"min": 2, "hint": 33}, "w": {"min": 2, "hint": 17}}
    texts = ["h % 2 == 0", "w > 5", "h*w % 3 == 1", "w != h"]
    asked = [
        {"expr": text, "symbols": symbols, "assume": facts[:count]}
        for count in range(24, len(facts))
        for text in texts
    ]
    with start_daemon().connect() as first, start_daemon().connect() as second:
        forwards = [first.call("decide", **params) for params in asked]
        assert [second.call("decide", **params) for params in reversed(asked)] == forwards[::-1]
    assert [forwards[i]["verdict"] for i in (0, -4, -1)] == ["undecidable", "true", "true"]
