"""Real questions, questions from bug reports, spellings, and questions of many symbols."""

import collections
import itertools

import pytest
from support.cases import answer_of, load, python_value, scope_of

LABELS = {"true": {"true"}, "false": {"false"}, "undecidable": {"varies"}}


@pytest.mark.parametrize("name", ["recorded.jsonl.gz", "reported.jsonl"])
def test_every_question_is_settled_without_z3(client, name):
    stages = collections.Counter()
    for case in load(name):
        result = client.call("decide", **scope_of(case), expr=case["expr"])
        answer = answer_of(case, result)
        stages[result["by"]] += 1
        if case["expect"]:
            assert answer in LABELS[case["expect"]], case["id"]
        else:  # no other tool settled it, but the example is a point
            hints = {name: symbol["hint"] for name, symbol in case["symbols"].items()}
            assert answer in ("varies", str(python_value(case["expr"], hints)).lower()), case["id"]
    assert stages["z3"] == 0


@pytest.mark.parametrize("case", load("spellings.jsonl"), ids=lambda case: case["text"][:40])
def test_a_spelling_means_its_python_form(client, case):
    for values in itertools.islice(itertools.product([1, 4, 9, 40], repeat=4), 0, None, 23):
        point = dict(zip(case["symbols"], reversed(values), strict=False))
        fixed = {**scope_of(case), "symbols": {name: str(value) for name, value in point.items()}}
        found = client.call("bounds", **fixed, expr=case["text"])
        assert found["min"] == found["max"] == python_value(case["means"], point), point


COUNT = 4000
PARTS = [f"p{i}" for i in range(COUNT)]
TOTAL = " + ".join(PARTS)


def nested_clamps(depth):
    text = "n"
    for part in PARTS[:depth]:
        text = f"max(0, min(n, {text} + 1 - {part}))"
    return text


@pytest.mark.parametrize(
    ("assume", "expr", "answer"),
    [
        ([], f"({TOTAL} + 7)//8*8 >= p17", "true"),
        ([], f"({TOTAL}) % 3 == 0", "varies"),
        ([f"{TOTAL} == n + 300"], "p7 == 0", "varies"),
        ([f"{TOTAL} - n == 0"], "p7 == 0", "varies"),
        ([f"{TOTAL} == n"], f"{' + '.join(PARTS[::2])} <= n", "true"),
        ([f"{a} < {b}" for a, b in itertools.pairwise(PARTS)], f"{PARTS[-1]} > p0 + 9", "true"),
        ([f"{a} == {b}" for a, b in itertools.pairwise(PARTS)], f"{PARTS[-1]} == p0", "true"),
        ([f"{part} % 2 == 1" for part in PARTS], "p5*p7 != 0", "true"),
        ([], f"min({', '.join(PARTS)}) <= p99", "true"),
        ([f"n < 4*({TOTAL})"], f"n//({TOTAL}) <= 3", "true"),
        ([], f"{nested_clamps(300)} <= n", "true"),
        ([], "n" + "//1*1" * 50_000 + " == n", "true"),
        ([], " if n < 0 else ".join(["n"] * 20_000) + " >= 0", "true"),
        ([], " <= ".join(["n"] * 20_000), "true"),
        ([], " + ".join(["n"] * 200_000) + " >= n", "true"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else len(value),
)
def test_long_questions_need_no_z3(client, assume, expr, answer):
    symbols = dict.fromkeys([*PARTS, "n"], "0..")
    result = client.call("decide", symbols=symbols, assume=assume, expr=expr)
    assert result.get("reason", result["verdict"]) == answer
    assert result["by"] != "z3"
