"""Facts that kernel compilers need, and near misses of them that must not be proved."""

import pytest
from support.cases import answer_of, load, scope_of

PATIENT = {"timeout_ms": 20_000}


@pytest.mark.parametrize("case", load("kernels.jsonl"), ids=lambda case: case["id"])
def test_a_kernel_fact_is_proved(client, case):
    result = client.call("decide", **scope_of(case), expr=case["expr"], **PATIENT)
    assert result["verdict"] == "true"


def answer(client, assume, expr):
    symbols = {name: {"min": 1} for name in "abcdn"} | {name: {"min": 0} for name in "ij"}
    case = {"symbols": symbols, "assume": assume, "expr": expr}
    result = client.call("decide", **case, **PATIENT)
    return answer_of(case, result), result["by"]


REVERSED = "i % d*a*b*c + i//d % c*a*b + i//(c*d) % b*a + i//(b*c*d)"
WINDOWS = "(a//4)*(i//(2*(a//4)*c) % (b//4)) + i//c % (a//4)"


@pytest.mark.parametrize(
    ("assume", "fact", "near_miss"),
    [
        (["i < a*b*c*d"], f"{REVERSED} < a*b*c*d", f"{REVERSED} < a*b*c*d - 1"),
        (["a >= 4", "b >= 4"], f"{WINDOWS} < (a//4)*(b//4)", f"{WINDOWS} < (a//4)*(b//4) - 1"),
        (["i < j", "j - i <= n"], "j - i == n or i % n != j % n", "i % n != j % n"),
        ([], "(a//c)*(b//d) <= a*b//(c*d)", "(a//c)*(b//d) == a*b//(c*d)"),
        ([], "math.lcm(a, b)*math.gcd(a, b) == a*b", "math.lcm(a, b) == a*b"),
        ([], "math.gcd(a, b) == math.gcd(b, a % b)", "math.gcd(a, b) == math.gcd(a, a % b)"),
        (["a % d == 0", "b % d == 0"], "math.gcd(a, b) % d == 0", "d % math.gcd(a, b) == 0"),
        ([], "math.isqrt(i*i) == i", "math.isqrt(i)**2 == i"),
        ([], "n <= 1 << (n - 1).bit_length() < 2*n", "1 << n.bit_length() < 2*n"),
        (["a & a - 1 == 0", "b & b - 1 == 0"], "max(a, b) % min(a, b) == 0", "a % b == 0"),
        (["i != j"], "i ^ n != j ^ n", "i | n != j | n"),
        (["n <= 2**32"], "2**math.ceil(math.log2(n)) < 2*n", "2**math.ceil(math.log2(n)) > n"),
    ],
)
def test_facts_without_z3_and_their_near_misses(client, assume, fact, near_miss):
    verdict, stage = answer(client, assume, fact)
    assert verdict == "true" and stage != "z3"
    assert answer(client, assume, near_miss)[0] == "varies"


def test_a_wide_logarithm_is_not_taken_for_a_bit_length(client):
    near = [f"{2**60} <= n <= {2**60 + 9}"]
    assert answer(client, near, "2**math.ceil(math.log2(n)) >= n")[0] == "varies"


@pytest.mark.parametrize(
    "expr",
    [
        "next_power_of_2(i) == (1 << (i - 1).bit_length() if i else 1)",
        "triton.cdiv(i, n) == tl.cdiv(i, n) == ceildiv(i, n) == (i + n - 1)//n",
        "floormod(-i, n) == -i % n",
        "math.gcd() + math.lcm() + math.gcd(-n) + math.lcm(-n) == 2*n + 1",
        "-n.bit_length()**2 == -(int.bit_length(n)**2)",
    ],
)
def test_spellings_of_kernel_languages(client, expr):
    result = client.call("decide", symbols={"i": "0..", "n": "1.."}, expr=expr, **PATIENT)
    assert result["verdict"] == "true"


def test_bit_length_follows_a_dimension_and_can_name_a_step_of_a_path(client):
    inputs = {"x": [12], "y.bit_length": [3]}
    expr = "x.shape[0].bit_length() + L['y'].bit_length.size(0)"
    assert client.call("bounds", inputs=inputs, expr=expr)["min"] == 7


def test_a_question_that_fractions_would_settle_says_so(client):
    question = {"symbols": {"n": "1.."}, "expr": "math.floor(n/49*49) == n"}
    assert "dialect sympy" in client.call("decide", **question, **PATIENT)["note"]
    assert "note" not in client.call("decide", **question, dialect="sympy")
    assert "note" not in client.call("decide", symbols={"n": "1.."}, expr="n/2 > 4")
