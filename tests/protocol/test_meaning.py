"""Random expressions of the whole language, judged by Python's own evaluation."""

import math
import os
import random
import warnings
from fractions import Fraction

import pytest
from support.cases import answer_of, in_scope, python_value
from support.daemon import RpcError

SCALE = int(os.environ.get("SHAPEGUARD_TEST_SCALE", "1"))
INTEGERS = [0, 1, 2, 3, 7, 10, 255, 2**31, 2**53 + 1, 2**63 - 1, 2**63, 10**30, 10**310]
FLOATS = ["0.5", "2.5", "0.1", "1e3", "3.", ".75", "1e308", "5e-324", "1e999", "1_0.2_5"]
BINARY = ["+", "-", "*", "//", "%", "/", "&", "|", "^", "<", "<=", "==", "!=", ">", "and", "or"]
FORMS = [
    *["({})", "-{}", "+{}", "(not {})", "{} if {} else {}", "(({}) ** (2 - a % 4))", "(2 ** -1)"],
    *["(({}) << b % 70)", "(({}) >> b)", "min({}, {})", "max({}, {}, {})", "abs({})", "int({})"],
    *["float({})", "round({})", "round({}, b % 9 - 4)", "math.floor({})", "math.ceil({})"],
    *["math.trunc({})", "math.sqrt({})", "~int({})", "0x1F", "True"],
    *["math.gcd({}, {})", "math.lcm({}, {}, {})", "math.isqrt({})", "int.bit_length({})"],
    *["int({}).bit_length()", "a.bit_length()"],
]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SHAPEGUARD_TEST_SEED", "1")))


@pytest.fixture(autouse=True)
def quiet_python():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def expression(rng, depth):
    """Mostly without brackets, so that the two parsers have to agree on precedence."""
    if depth == 0:
        return str(rng.choice(["a", "b", "a", "b", rng.choice(INTEGERS), rng.choice(FLOATS), 3]))
    form = rng.choice(FORMS) if rng.random() < 0.5 else f"{{}} {rng.choice(BINARY)} {{}}"
    text = form.format(*(expression(rng, rng.randrange(depth)) for _ in range(3)))
    return f"({text})" if " if " in form and depth < 4 else text


def integer(rng):
    return rng.choice([1, -1]) * rng.choice([*INTEGERS, *range(40)]) + rng.randint(-1, 1)


def exact_test(text, value):
    """True only if the expression has this very value."""
    if value != value:
        return f"({text}) != ({text})"
    if isinstance(value, float) and math.isinf(value):
        return f"({text}) == {'-' * (value < 0)}1e999"
    return f"({text}) == {value!r}"


def test_values_are_pythons(client, rng):
    raised = 0
    for _ in range(2500 * SCALE):
        text, point = expression(rng, 4), {"a": integer(rng), "b": integer(rng)}
        symbols = {name: {"min": value, "max": value} for name, value in point.items()}
        value = python_value(text, point)
        if value is None:
            raised += 1
            assert client.error("decide", symbols=symbols, expr=text).kind == "contradiction", text
        else:
            result = client.call("decide", symbols=symbols, expr=exact_test(text, value))
            assert result["verdict"] == "true", (text, point, value)
    assert raised > 100


def test_verdicts_bounds_and_simplified_text_hold_in_python(client, rng):
    ranges = [{}, {"min": 0}, {"min": 1, "max": 10**6}, {"min": -50, "max": 9}, {"max": -1}]
    answers = []
    for _ in range(250 * SCALE):
        case = {"symbols": {name: rng.choice(ranges) for name in "ab"}, "expr": expression(rng, 3)}
        points = ({"a": integer(rng), "b": integer(rng)} for _ in range(200))
        seen = [(p, python_value(case["expr"], p)) for p in points if in_scope(case, p)]
        seen = [(point, value) for point, value in seen if value is not None]
        try:
            answer = answer_of(case, client.call("decide", **case, timeout_ms=40))
            bounds = client.call("bounds", **case, timeout_ms=40)
            simple = client.call("simplify", **case, timeout_ms=40)["expr"]
        except RpcError as error:
            assert error.kind == "limit" or (error.kind == "contradiction" and not seen), case
            continue
        answers.append(answer)
        for point, value in seen:
            assert answer != str(not value).lower(), (case, point)
            assert bounds["min"] is None or bounds["min"] <= value, (case, point)
            assert bounds["max"] is None or value <= bounds["max"], (case, point)
            assert python_value(simple, point) == value or value != value, (case, simple, point)
    assert min(map(answers.count, ("true", "false", "varies"))) > 5 * SCALE
    assert len(answers) > 150 * SCALE


def fraction_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "F(2)", "F(3)", "F(-4)"])
    forms = ["({} / {})", "({} / {})", "({} + {})", "({} - {})", "({} * {})", "({} % {})"]
    forms += ["F({} // {})", "max({}, {})", "min({}, {})", "abs({})", "F(round({}))", "F(int({}))"]
    forms += [
        "F(math.ceil({}))",
        "({})**2",
        "({})**(b % 4 - 2)",
        "({} if {} <= {} else a)",
        "F({} > {})",
    ]
    return rng.choice(forms).format(*(fraction_expression(rng, depth - 1) for _ in range(3)))


def test_sympy_divides_exactly(client, rng):
    for _ in range(800 * SCALE):
        text = f"math.floor(840*{fraction_expression(rng, 3)})"
        point = {name: rng.randint(-6, 6) for name in "ab"}
        value = python_value(text, {"F": Fraction, **{n: Fraction(v) for n, v in point.items()}})
        symbols = {name: str(value) for name, value in point.items()}
        question = {"symbols": symbols, "expr": text.replace("F(", "("), "dialect": "sympy"}
        if value is None:
            assert client.error("bounds", **question).kind == "contradiction", (text, point)
        else:
            assert client.call("bounds", **question)["min"] == value, (text, point)


def test_fractions_stay_exact_beyond_doubles(client):
    sizes = {"symbols": {"n": {"min": 1, "max": 2**63 - 1}}, "dialect": "sympy"}
    found = client.call("bounds", **sizes, expr="n/3")
    assert (found["min"], found["max"]) == (0, -(-(2**63 - 1) // 3))
    assert client.call("simplify", **sizes, expr="n/2 + n/2")["expr"] == "n"
    assert client.call("decide", **sizes, expr="(2*n/2) & 1 == n % 2")["verdict"] == "true"
    for symbols in {"n": "0..7"}, {"n": "-9..7"}:
        tower = {"symbols": symbols, "assume": "n >= 0", "dialect": "sympy"}
        assert client.call("decide", **tower, expr="3**(2**n) % 2 == 1")["verdict"] == "true"
    powers = {"symbols": {"n": "0..100"}, "dialect": "sympy"}
    assert client.call("decide", **powers, expr="floor(2**n/3) == 2**n//3")["verdict"] == "true"


@pytest.mark.parametrize(
    "expr",
    [
        "49**(-2/2)*49 == 1",
        "floor((a/49)**(2/2)*49) == a",
        "(a/49)**(1/2 + 3/2)*49*49 == a*a",
        "Pow(49, Rational(-4, 2))*49*49*a == a",
        "(a*a)**(1/2) == a",
    ],
)
def test_a_constant_exponent_that_comes_out_whole_is_exact(client, expr):
    result = client.call("decide", symbols={"a": "1..100"}, expr=expr, dialect="sympy")
    assert result["verdict"] == "true"


@pytest.mark.parametrize(
    "expr",
    [
        "sum([n, 1], 0.0) == 2**53",
        "sum([n, 1], 2) == n + 3",
        "sum([], n) == n",
        "~sum([n > 0]) == -2",
        "~math.prod([n > 0]) == -2",
        "sum([]) + 1 == math.prod([])",
    ],
)
def test_sums_and_products_of_lists_are_pythons(client, expr):
    result = client.call("decide", symbols={"n": str(2**53 + 1)}, expr=expr)
    assert result["verdict"] == "true"


def test_a_mask_is_not_encoded_as_a_power(client):
    result = client.call("decide", symbols={"a": {}}, expr="a & 4094 >= 0", explain=True)
    assert result["verdict"] == "true" and "(*" not in result["explanation"]["smtlib"]
