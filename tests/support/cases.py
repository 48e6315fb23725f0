"""The case files, and what Python itself says of a question."""

import gzip
import json
import math

from support.daemon import ROOT

BUILTINS = {function.__name__: function for function in (abs, float, int, max, min, round)}


def load(name):
    path = ROOT / "tests" / "cases" / name
    with (gzip.open if name.endswith(".gz") else open)(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def scope_of(case):
    return {key: case[key] for key in ("symbols", "assume", "inputs", "dialect") if key in case}


def python_value(expression, point):
    """None where Python raises."""
    try:
        return eval(expression, {"math": math, "__builtins__": BUILTINS}, point)
    except (ArithmeticError, TypeError, ValueError):
        return None


def in_scope(scope, point):
    within = all(
        symbol.get("min", -math.inf) <= point[name] <= symbol.get("max", math.inf)
        for name, symbol in scope["symbols"].items()
    )
    return within and all(python_value(fact, point) for fact in scope.get("assume", ()))


def answer_of(case, result):
    """ "true", "false", "open", or "varies" once Python has confirmed both points."""
    if result.get("reason") != "varies":
        return "open" if result["verdict"] == "undecidable" else result["verdict"]
    for truth, point in (True, result["true_at"]), (False, result["false_at"]):
        value = python_value(case["expr"], point)
        assert in_scope(case, point) and value is not None and bool(value) == truth, (case, result)
    return "varies"
