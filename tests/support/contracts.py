"""What small contracts mean, found by trying every point, and random ones to try it on."""

import functools
import itertools
import json
import math

from support.daemon import ROOT

LARGEST = 2**63 - 1
FUNCTIONS = {"math": math, "__builtins__": {"int": int, "float": float, "round": round}}
FUNCTIONS["__builtins__"].update(min=min, max=max, abs=abs)


def cases(name):
    lines = (ROOT / "tests" / "cases" / name).read_text().splitlines()
    return [json.loads(line) for line in lines]


@functools.cache
def code_of(expression):
    return compile(str(expression), "expression", "eval")


def evaluate(expression, point):
    """None where Python raises."""
    try:
        return eval(code_of(expression), FUNCTIONS, point)
    except (ArithmeticError, TypeError, ValueError):
        return None


def all_hold(expressions, point):
    return all(evaluate(expression, point) for expression in expressions)


def symbols_in(expression, scope):
    return scope["symbols"].keys() & set(code_of(expression).co_names)


def shapes_of(scope, point, anything=None):
    return {
        name: tuple(anything if dim == "_" else evaluate(dim, point) for dim in dims)
        for name, dims in scope.get("inputs", {}).items()
    }


def declares(scope, point):
    sizes = itertools.chain(*shapes_of(scope, point, 0).values())
    return (
        all(
            spec.get("min", -math.inf) <= point[name] <= spec.get("max", math.inf)
            for name, spec in scope["symbols"].items()
        )
        and all_hold(scope.get("assume", []), point)
        and all(size is not None and 0 <= size <= LARGEST for size in sizes)
    )


def points_of(scope, at_hint=("static",)):
    """In lexicographic order. Symbols with a mode in `at_hint` take only their hint."""
    choices = [
        [spec["hint"]] if spec.get("mode") in at_hint else range(spec["min"], spec["max"] + 1)
        for spec in scope["symbols"].values()
    ]
    every = (dict(zip(scope["symbols"], row, strict=True)) for row in itertools.product(*choices))
    return [point for point in every if declares(scope, point)]


def is_example(scope, point):
    return all(
        point[name] == spec.get("hint", point[name]) for name, spec in scope["symbols"].items()
    )


def about_inputs(contract):
    """The contract less its data-dependent symbols and all that mentions them."""
    kept = {n: spec for n, spec in contract["symbols"].items() if not spec.get("data_dependent")}
    lists = {
        key: [e for e in contract.get(key, []) if symbols_in(e, contract) <= kept.keys()]
        for key in ("assume", "guards")
    }
    return {**contract, **lists, "symbols": kept}


class Accepted:
    """The shapes that a contract accepts. It lists them, so no symbol is read off a shape."""

    def __init__(self, contract):
        contract = about_inputs(contract)
        self.inputs = contract["inputs"]
        passing = (p for p in points_of(contract) if all_hold(contract["guards"], p))
        self.listed = {tuple(shapes_of(contract, point).values()) for point in passing}

    def __contains__(self, shapes):
        if {n: len(d) for n, d in shapes.items()} != {n: len(d) for n, d in self.inputs.items()}:
            return False
        row = tuple(
            tuple(None if d == "_" else size for d, size in zip(dims, shapes[n], strict=True))
            for n, dims in self.inputs.items()
        )
        return row in self.listed

    def shapes(self, anything):
        for row in sorted(self.listed, key=str):
            filled = (tuple(anything if size is None else size for size in dims) for dims in row)
            yield dict(zip(self.inputs, filled, strict=True))


LAYOUTS = [
    {"x": ["a", "b"], "y": ["a"]},
    {"y": ["b"], "x": ["a", 4]},
    {"x": ["3*a + 1", "b"], "y": ["2*a"]},
    {"x": ["20 - a", "30 - 2*b"], "y": ["_"]},
    {"x": ["a + 2", "a + 2*b"], "y": ["a*b"]},
    {"x": ["b - a + 9", "_"], "y": ["a"]},
    {"x": ["a", "b"], "y": ["min(a, 6)"]},
    {"x": ["a", "b + 12//a"], "y": [2]},
]
TYPICAL = [
    "{s} % {m} == {r}",
    "{s} % {m} != {r}",
    "{s} <= {k}",
    "{s} >= {r}",
    "{s} != {k}",
    "{s} == {k}",
    "{s}//{m} != 1",
    "{s}*{t} <= 6*{k}",
    "{s} + {t} >= {k}",
    "{s} <= {t} + {r}",
    "{s} == {t} + {r}",
    "{s} == {m}*{t}",
    "{s}*{t} % {m} == 0",
    "({s} + {m} - 1)//{m}*{m} == {s}",
    "24 % {s} == 0",
    "{s} == 0 or {t}//{s} < {m}",
    "math.ceil({s}/{m}) <= {m}",
    "int({s}*0.75) != {k}",
]
INTEGER_FORMS = [
    *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "//", "%", "+", "*")),
    "min({}, {})",
    "max({}, {})",
    "abs({})",
    "(-{})",
    "({})**2",
    "({} if {} > {} else {})",
    "({} or {})",
    "(({} < {}) + {})",
]
EXOTIC_FORMS = [
    *(f"({{}} {op} {{}})" for op in "&|^"),
    "({} << {} % 5)",
    "({} >> 2)",
    "int({}*0.3 + 0.5)",
    "math.floor({}/{})",
    "round({}/4)",
    "math.ceil(math.sqrt({}))",
    "int(min({}, 4.5)*{})",
]


def random_term(rng, names, depth, forms, constants):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(names) if rng.random() < 0.7 else str(rng.choice(constants))
    form = rng.choice(forms)
    count = form.count("{}")
    return form.format(
        *(random_term(rng, names, depth - 1, forms, constants) for _ in range(count))
    )


def wild_guard(rng, names, exotic=True, constants=(-3, 0, 1, 2, 3, 5, 8)):
    forms = INTEGER_FORMS + EXOTIC_FORMS * exotic

    def comparison():
        sides = (random_term(rng, names, depth, forms, constants) for depth in (3, 1))
        return rng.choice([" == ", " != ", " != ", " < ", " <= ", " >= "]).join(sides)

    form = rng.choice(["{}", "{}", "{}", "{} or {}", "{} and {}", "not ({} and {})"])
    return form.format(comparison(), comparison())


def random_guard(rng, names):
    if rng.random() < 0.3:
        return wild_guard(rng, names)
    s, t = rng.sample(names, 2)
    m = rng.randint(2, 4)
    return rng.choice(TYPICAL).format(s=s, t=t, m=m, r=rng.randrange(m), k=rng.randint(3, 12))


def random_scope(rng, layout, widths=(5, 14)):
    """It has a point, which its hints give."""
    while True:
        starts = {name: rng.randint(-1, 6) for name in "ab"}
        symbols = {n: {"min": s, "max": s + rng.randint(*widths)} for n, s in starts.items()}
        assume = [random_guard(rng, ["a", "b"])] if rng.random() < 0.2 else []
        scope = {"symbols": symbols, "inputs": layout, "assume": assume}
        if points := points_of(scope):
            for name, value in rng.choice(points).items():
                symbols[name]["hint"] = value
            return scope


def random_contract(rng, layout=None, modes=("static",)):
    contract = {"version": 1, **random_scope(rng, layout or rng.choice(LAYOUTS))}
    contract["guards"] = [random_guard(rng, ["a", "b"]) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    passing = [p for p in points_of(contract) if all_hold(contract["guards"], p)]
    for name, value in (rng.choice(passing) if passing else {}).items():
        contract["symbols"][name]["hint"] = value
        if rng.random() < 0.12:
            contract["symbols"][name]["mode"] = rng.choice(modes)
    if rng.random() < 0.15:
        contract["symbols"]["u"] = {"min": 0, "max": 9, "data_dependent": True}
        contract["assume"].append("u <= abs(a)")
        contract["guards"].append(rng.choice(["u <= 7", "u == 0", "u < 30", "u + b != 11"]))
    return contract


def simple(guards=(), inputs=None, **symbols):
    """A contract from `name=(min, max, hint)`, where None is open and the hint may be left out."""
    specs = {
        name: {k: v for k, v in zip(("min", "max", "hint"), spec, strict=False) if v is not None}
        for name, spec in symbols.items()
    }
    inputs = {"x": list(symbols)} if inputs is None else inputs
    return {"version": 1, "symbols": specs, "inputs": inputs, "guards": list(guards)}


def scope_of(contract):
    return {key: contract[key] for key in ("symbols", "inputs", "assume") if key in contract}
