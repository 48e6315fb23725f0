"""Contracts with many equal dimensions, or many independent guards."""

import pytest
from support import emitted

PATIENT = {"timeout_ms": 60_000}


def decoder(layers, most=8192):
    inputs = {f"past{i}": ["b", 8, "p", "p + s"] for i in range(layers)} | {"x": ["b", "s"]}
    symbols = {"b": "1..64", "p": "1..4096", "s": "1..512"}
    return {"symbols": symbols, "inputs": inputs, "guards": [f"p + s <= {most}"]}


def test_a_difference_gives_a_size_to_every_equal_dimension(client):
    result = client.call("diff", old=decoder(200), new=decoder(200, 4500), **PATIENT)
    b, s = result["lost"]["x"]
    (past,) = {tuple(shape) for name, shape in result["lost"].items() if name != "x"}
    assert past == (b, 8, past[2], past[2] + s) and past[3] > 4500
    assert result["gained"] is None


@pytest.mark.parametrize("language", ["python", "c", "json"])
def test_emitted_code_tests_every_equal_dimension(client, language):
    contract = decoder(40)
    result = client.call("guard", contract=contract, format=language, **PATIENT)
    accepts, _ = emitted.load(language, result["code"], list(contract["inputs"]))
    shapes = dict.fromkeys(contract["inputs"], (2, 8, 30, 35)) | {"x": (2, 5)}
    assert result["minimal"] and accepts(shapes)
    for name, shape in shapes.items():
        for axis, size in enumerate(shape):
            assert not accepts(shapes | {name: (*shape[:axis], size + 1, *shape[axis + 1 :])})


def test_independent_guards_get_one_fix(client):
    names = [f"s{i}" for i in range(90)]
    contract = {
        "symbols": {name: {"min": 2, "max": 4096, "hint": 16} for name in names},
        "inputs": {"x": names},
        "guards": [
            f"{name} < 100" if i % 2 else f"{name} % 8 == 0" for i, name in enumerate(names)
        ],
    }
    fix = client.call("check", contract=contract, **PATIENT)["fix"]
    assert fix["assume"] == [f"{name} % 8 == 0" for name in names[::2]]
    assert {name: bounds["max"] for name, bounds in fix["symbols"].items()} == dict.fromkeys(
        names[1::2], 99
    )


def test_a_tower_of_powers_is_not_multiplied_out(client):
    symbols, guard = {"a": "0..1", "b": "0..9"}, "(((a**64)**64)**64)**64 != b"
    contract = {"symbols": symbols, "inputs": {"x": ["a", "b"]}, "guards": [guard]}
    code = client.call("guard", contract=contract, format="c", **PATIENT)["code"]
    accepts, _ = emitted.load("c", code, ["x"])
    assert len(code) < 10_000
    assert [accepts({"x": row}) for row in [(0, 0), (0, 1), (1, 1)]] == [False, True, False]
