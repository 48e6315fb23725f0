"""The params and results of decide, guard_or_*, bounds and simplify."""

import pytest
from support.daemon import line, request
from support.questions import EASY, ENDLESS, for_z3

N = {"n": {"min": 2, "max": 64, "hint": 16}}


def test_the_three_verdicts(client):
    assert client.call("decide", symbols=N, expr="n < 65")["verdict"] == "true"
    assert client.call("decide", symbols=N, expr="n > 64")["verdict"] == "false"
    result = client.call("decide", symbols=N, expr="n == 37")
    assert (result["verdict"], result["reason"]) == ("undecidable", "varies")
    assert result["true_at"] == {"n": 37}
    assert result["false_at"]["n"] in set(range(2, 65)) - {37}


def test_z3_finds_a_point(client):
    question = for_z3()
    result = client.call("decide", **question)
    assert (result["reason"], result["by"]) == ("varies", "z3")
    assert eval(question["expr"], result["true_at"])


@pytest.mark.parametrize("top", [10**15, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 7**300])
@pytest.mark.parametrize("spell", [int, str])
def test_integers_are_exact(client, top, spell):
    symbols = {"n": {"min": spell(top - 1), "max": spell(top)}}
    assert client.call("decide", symbols=symbols, expr=f"n < {top}")["false_at"] == {"n": top}


@pytest.mark.parametrize(
    ("symbol", "low", "high"),
    [
        ({"min": 4.0, "max": "64.00"}, 4, 64),
        ({"min": "-1e3", "max": "120E-1"}, -1000, 12),
        ({"min": None, "max": 3, "hint": None}, None, 3),
        ({"min": "-int_oo", "max": "inf"}, None, None),
        ("4..64", 4, 64),
        ("-8..-2", -8, -2),
        ("..0", None, 0),
        ("7", 7, 7),
        ("VR[2, int_oo]", 2, None),
    ],
)
def test_ways_to_write_bounds(client, symbol, low, high):
    result = client.call("bounds", symbols={"n": symbol}, expr="n")
    assert (result["min"], result["max"]) == (low, high)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"symbols": {"n": {"maximum": 9}}}, "did you mean `max`"),
        ({"asume": "n > 2"}, "did you mean `assume`"),
        ({"symbols": ["n"]}, "`symbols`"),
        ({"symbols": {"n": 3}}, "`n`"),
        ({"symbols": {"n": "4...9"}}, "4...9"),
        ({"symbols": {"a b": {}}}, "a b"),
        *(({"symbols": {"n": {"max": bad}}}, "`max`") for bad in (1.5, 2.0**63, True, "", "-inf")),
        ({"symbols": {"n": {"hint": "x"}}}, "`hint`"),
        ({"symbols": {"n": {"mode": "lax"}}}, "`relaxed`"),
        ({"inputs": {"x": [None]}}, "`x`"),
        ({"assume": [["n > 2"]]}, "assumption"),
        ({"dialect": "rust"}, "`sympy`"),
        ({"expr": None}, "`expr`"),
        ({"expr": ["n"]}, "`expr`"),
        ({"explain": "yes"}, "`explain`"),
        *(({"timeout_ms": bad}, "`timeout_ms`") for bad in (-1, -0.5, "soon", [])),
    ],
)
def test_bad_params_are_named(client, change, named):
    error = client.error("decide", **{**EASY, **change})
    assert (error.code, error.kind) == (-32602, None)
    assert named in error.message


@pytest.mark.parametrize(
    "params",
    [
        b'"expr": "1", "expr": "0"',
        b'"expr": "1", "symbols": {"n": {"min": 1, "min": 2}}',
        b'"expr": "1", "symbols": {%s, "s3": {}}' % b",".join(b'"s%d": {}' % i for i in range(20)),
    ],
)
def test_a_member_may_not_be_given_twice(client, params):
    text = line(request("decide", {"PARAMS": 0})).replace(b'"PARAMS": 0', params)
    assert "twice" in client.exchange(text)["error"]["message"]


def test_errors_in_expressions_say_where(client):
    error = client.error("decide", symbols={"size": {}}, assume=["size > 0", "size > )"], expr="1")
    assert error.data == {"kind": "syntax", "column": 8, "expression": "size > )"}
    error = client.error("decide", symbols={"size": {}}, expr="2*Size")
    assert (error.kind, error.data["column"]) == ("unknown_symbol", 3)
    assert error.data["suggestion"] == "size"


@pytest.mark.parametrize("method", ["decide", "guard_or_true", "bounds", "simplify"])
@pytest.mark.parametrize(
    "change",
    [{"assume": ["n % 2 == 0", "n % 4 == 1"]}, {"symbols": {"n": "5..2"}}, {"expr": "n//0"}],
)
def test_contradictions(client, method, change):
    assert client.error(method, **{**EASY, **change}).kind == "contradiction"


def test_one_value_stands_for_a_list(client):
    scope = {"symbols": N, "inputs": {"x": "n"}, "assume": "n > 9"}
    assert client.call("bounds", **scope, expr="x.numel()")["min"] == 10


@pytest.mark.parametrize("default", [True, False])
@pytest.mark.parametrize(
    ("expr", "assume", "use_hints", "value", "static"),
    [
        ("u*n > 0", [], False, None, False),
        ("u*n > 0", [], True, None, False),
        ("u*n > 0", ["u > 2"], False, True, True),
        ("u % 4 != 0", ["u % 8 == 0"], True, False, True),
        ("n > 10", [], False, None, False),
        ("n > 10", [], True, True, False),
        ("n > 20", [], True, False, False),
        ("n > 20", ["n != 16"], True, None, False),
    ],
)
def test_fallbacks(client, default, expr, assume, use_hints, value, static):
    result = client.call(
        "guard_or_true" if default else "guard_or_false",
        symbols={**N, "u": {"min": 0}},
        assume=assume,
        expr=expr,
        use_hints=use_hints,
    )
    assert (result["value"], result["static"]) == (default if value is None else value, static)
    assert ("guard" in result) == (value is not None and not static)
    for n in range(2, 65) if "guard" in result else ():
        assert eval(result["guard"], {"n": n}) == (eval(expr, {"n": n}) == value)


def test_bounds_give_the_modulus_and_never_the_hint(client):
    result = client.call("bounds", symbols={"n": {"min": 2, "hint": 4}}, expr="16*n + 3")
    assert (result["min"], result["max"], result["min_at"]) == (35, None, {"n": 2})
    assert (result["modulus"], result["remainder"]) == (16, 3)


def test_simplify(client):
    assert client.call("simplify", symbols=N, expr="min(n, 64) + n - n") == {"expr": "n"}


def test_an_explanation_has_what_was_used(client):
    scope = {"symbols": {"a": {}, "b": {}, "c": {}}, "assume": ["a < b", "c > 3", "b < 9"]}
    result = client.call("decide", **scope, expr="a < 8", explain=True)
    assert result["explanation"]["stage"] == result["by"]
    assert result["explanation"]["assumptions"] == ["a < b", "b < 9"]
    assert "(check-sat)" in result["explanation"]["smtlib"]


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("decide", {"verdict": "undecidable", "reason": "timeout"}),
        ("guard_or_true", {"value": True, "static": False}),
        ("guard_or_false", {"value": False, "static": False}),
        ("bounds", {"min": None, "max": None, "exact": False}),
    ],
)
def test_running_out_of_time_while_parsing_is_a_result(client, method, answer):
    expr = "+".join(f"n*{i}" for i in range(100_000))
    assert answer.items() <= client.call(method, symbols=N, expr=expr, timeout_ms=0.01).items()


def test_a_verdict_that_ran_out_of_time_can_be_explained(client):
    result = client.call("decide", **ENDLESS, timeout_ms=500, explain=True)
    assert result["reason"] == "timeout"
    assert "(check-sat)" in result["explanation"]["smtlib"]
