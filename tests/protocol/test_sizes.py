"""`nearest` and `sizes` against enumeration, and what a guard vouches for."""

import math
import os
import random

import pytest
from support.contracts import LAYOUTS, Accepted, random_contract, simple

PLAIN_LAYOUTS = [layout for layout in LAYOUTS if "_" not in str(layout)]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SHAPEGUARD_TEST_SEED", "1")))


def sizes_in(shapes):
    return [size for _, shape in sorted(shapes.items()) for size in shape]


def elements(shapes):
    return sum(map(math.prod, shapes.values()))


def test_nearest_agrees_with_enumeration(client, rng):
    found = 0
    for _ in range(120):
        contract = random_contract(rng, rng.choice(PLAIN_LAYOUTS))
        accepted = Accepted(contract)
        every = [*accepted.shapes(None)]
        if not every:
            continue
        given = {
            n: [max(0, d + rng.randint(-2, 2)) for d in s] for n, s in rng.choice(every).items()
        }
        result = client.call("nearest", contract=contract, shapes=given)
        assert result["exact"]
        for side, sign, best in (("above", 1, min), ("below", -1, max)):

            def is_on_side(shapes, sign=sign, given=given):
                pairs = zip(sizes_in(shapes), sizes_in(given), strict=True)
                return all(sign * (a - b) >= 0 for a, b in pairs)

            counts = [elements(shapes) for shapes in every if is_on_side(shapes)]
            assert (result[side] is None) == (not counts), (contract, given)
            if counts:
                found += 1
                assert result[side] in accepted
                assert is_on_side(result[side])
                assert elements(result[side]) == best(counts)
    assert found > 40


def test_an_input_that_is_left_out_follows(client):
    contract = simple(["n % 8 == 0"], {"x": ["n"], "mask": ["n", "k"]}, n=(1, None), k=(3, 9))
    result = client.call("nearest", contract=contract, shapes={"x": [9]})
    assert result["above"] == {"x": [16], "mask": [16, 3]}
    assert "did you mean" in str(
        client.error("nearest", contract=contract, shapes={"masc": [1, 1]})
    )


@pytest.mark.parametrize(
    ("guards", "symbols", "sentences"),
    [
        ([], {"n": (1, None)}, ["n: any size from 1 up"]),
        (["n % 32 == 0", "n > 40"], {"n": (1, 500)}, ["n: multiples of 32, from 64 to 480"]),
        (
            ["h % 4 == 0", "w//4*4 == w"],
            {"h": (1, None), "w": (1, None)},
            ["h and w: multiples of 4, from 4 up"],
        ),
        (
            ["h*w <= 64"],
            {"h": (1, 9), "w": (1, 9)},
            ["h and w: any size from 1 to 9", "but only where h*w <= 64"],
        ),
    ],
)
def test_sentences(client, guards, symbols, sentences):
    result = client.call("sizes", contract=simple(guards, **symbols))
    assert (result["status"], result["sentences"]) == ("ok", sentences)


def test_no_size_works(client):
    assert client.call("sizes", contract=simple(["n*n == 2"], n=(0, 99)))["status"] == "none"


def test_ranges_and_charts_agree_with_enumeration(client, rng):
    cells = set()
    for _ in range(100):
        contract = random_contract(rng, {"x": ["a", "b"]})
        points = [
            dict(zip("ab", shapes["x"], strict=True)) for shapes in Accepted(contract).shapes(None)
        ]
        result = client.call("sizes", contract=contract)
        assert (result["status"] == "none") == (not points)
        for own in result["sizes"]:
            values = {point[own["name"]] for point in points}
            assert (own["min"], own["max"]) == (min(values), max(values)), contract
            assert all(not own["modulus"] or n % own["modulus"] == own["remainder"] for n in values)
        chart = result.get("chart", {"rows": []})
        for down, row in enumerate(chart["rows"]):
            for across, cell in enumerate(row):
                steps = zip(chart["axes"], (across, down), strict=False)
                at = {axis["name"]: axis["first"] + count * axis["step"] for axis, count in steps}
                cells.add((cell, any(at.items() <= point.items() for point in points)))
    assert cells == {("#", True), (".", False)}


def test_a_range_from_zero_without_an_end_is_drawn(client):
    contract = simple(["t == p + n"], n=(1, None), p=(0, None), t=(1, None))
    assert client.call("sizes", contract=contract)["chart"]["rows"]


def accepts(client, contract, **params):
    names = {}
    exec(client.call("guard", contract=contract, format="python", **params)["code"], names)
    return lambda n: names["accepts"]({"x": (n,)})


def test_a_models_guard_holds_for_all_data(client):
    contract = simple(["kept + n >= 12"], {"x": ["n"]}, n=(1, 99), kept=(2, 99))
    contract["symbols"]["kept"]["data_dependent"] = True
    assert accepts(client, contract)(1)
    assert [*map(accepts(client, contract | {"framework": "onnx"}), (9, 10))] == [False, True]


def test_what_was_not_examined_gets_no_guard(client):
    contract = simple(n=(1, 9)) | {"framework": "onnx", "unchecked": ["Foo has no rule"]}
    contract["unchecked_details"] = [{"kind": "unfollowed"}]
    assert "--allow unfollowed" in str(client.error("guard", contract=contract, format="c"))
    request = {"inputs": {"x": [3]}}
    assert client.call("reuse", compiled=contract, request=request)["action"] == "recompile"
    assert client.call("coverage", compiled=contract, request=request)["covered"] is None
    assert client.call("sizes", contract=contract)["status"] == "unproved"
    assert accepts(client, contract, allow="unfollowed")(3)
