"""A model's fix keeps the sizes that it was meant for, passes `check`, and holds on the runtime."""

# A graph reads best on one line.
# ruff: noqa: E501

import json
import subprocess

import onnx
import pytest
from runtime import box, disagreements, evaluate, outcomes
from support.daemon import ROOT
from test_graphs import loop, model

import shapeguard.onnx

EXAMPLES = ROOT / "docs" / "examples"


def constant(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


HALVED = "p = MaxPool<kernel_shape = [2], strides = [2]>"
FIXES = {
    "equal lengths": ("y = Add(x, z)", "float[n] x, float[m] z", "m == n"),
    "a mask over two parts": ("c = Concat<axis = 0>(x, w) y = Mul(c, z)", "float[n] x, float[k] w, float[m] z", "m == n + k"),
    "a slice of a table": ("a = Shape(w) b = Shape(x) e = Add(a, b) t = Slice(table, a, e) y = Mul(x, t)", "float[n] x, float[k] w", "n + k <= 6"),
    "a baked length": ("y = Add(x, table)", "float[n] x", "n == 6"),
    "a baked grid": (constant("t", -1, 2, 3) + "y = Reshape(x, t)", "float[1, n, m] x", "n == 2 and m == 3"),
    "a grid that is cut into windows": (constant("t", 1, 1, 2, 2, 2) + "y = Reshape(x, t)", "float[1, n, m] x", "n == 2 and m == 4"),
    "a pyramid": (HALVED + "(x) u = Concat<axis = 2>(p, p) y = Add(u, x)", "float[1, 1, n] x", "n % 2 == 0"),
}  # fmt: skip


@pytest.fixture
def check(program, tmp_path):
    def run(source, *flags, command="check"):
        onnx.save(source, tmp_path / "model.onnx")
        words = [program, command, tmp_path / "model.onnx", "--format=json", *flags]
        return json.loads(subprocess.run(words, capture_output=True, check=False).stdout)

    return run


@pytest.mark.parametrize("name", FIXES)
def test_a_fix(check, name):
    body, inputs, summary = FIXES[name]
    source = model(body, inputs)
    fix = check(source)["fix"]
    assert sorted(fix["summary"].split()) == sorted(summary.split())
    assert check(source, *fix["flags"])["status"] == "ok"
    names = check(source, command="shapes")["symbols"]
    kept = [p for p in box(dict.fromkeys(names, (1, 6))) if evaluate(fix["summary"], p)]
    assert kept
    assert None not in outcomes(source, kept)


def test_a_decoder_keeps_its_first_prompt_and_its_step(check):
    summary = check(onnx.load(EXAMPLES / "decoder.onnx"))["fix"]["summary"]
    for past, seq in (0, 128), (127, 1):
        assert evaluate(summary, {"past": past, "seq": seq, "total": 128})


def test_a_size_without_a_range_fails_at_the_edge_of_the_fix(check):
    source = model(f"{HALVED}(x) y = MaxPool<kernel_shape = [4]>(p)", "float[1, 1, n] x")
    assert check(source)["violations"][0]["at"] == {"n": 7}
    assert check(source, "--dim=n=1..99")["violations"][0]["at"] == {"n": 1}


def test_every_node_with_a_baked_size_is_counted(check):
    body = constant("s", 2, 2, 3) + constant("t", 2, 6) + "[cut] a = Reshape(x, s) b = Relu(a) [join] y = Reshape(b, t)"  # fmt: skip
    assert check(model(body, "float[n, 6] x"))["baked_at"] == ["cut", "join"]


def test_independent_violations_are_all_counted(check):
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(200))
    body = " ".join(f"y{i} = Add(x{i}, table)" for i in range(200))
    result = check(model(body, inputs, ", ".join(f"y{i}" for i in range(200))))
    assert len(result["violations"]) + result["omitted"] == 200
    assert {len(violation["symbols"]) for violation in result["violations"]} == {1}


@pytest.mark.parametrize(("picked", "status"), [(3, "ok"), (2, "violated")])
def test_a_loop_over_the_experts_in_use(picked, status):
    source = model(
        constant("k", picked) + constant("marks", 0, 1) + constant("axes", 1, 2) + constant("ones", 1, 1, 1)
        + "v, i = TopK(x, k) d = Constant<value_int = 3>() h = OneHot(i, d, marks) t = Transpose(h) "
        + "s = ReduceSum<keepdims = 0>(t, axes) u = Greater(s, zero) e = NonZero(u) y, b, c = Split<axis = 1>(e, ones)",
        "float[n, 3] x",
    )  # fmt: skip
    result = shapeguard.onnx.check(source).json
    assert result["status"] == status
    assert [item["at"]["nonzero_count"] for item in result["violations"]] == [2] * (3 - picked)
    assert outcomes(source, [{"n": 1}]) == [[(1, 1)] if status == "ok" else None]


def test_nested_loops_are_answered():
    body = "b0 = Relu(a0)"
    for depth in range(12):
        inner = loop(f"m, yes, a{depth + 1}", f", a{depth}", f"b{depth}", body, f"go{depth}")
        for name in "int64 i", "bool go", "bool again":
            inner = inner.replace(f"{name},", f"{name}{depth},", 1)
        head, _, tail = inner.rpartition("again =")
        body = f"b{depth + 1} = {head}again{depth} ={tail}"
    source = model("s = Shape(a12) m = Gather(s, zero) " + body, "float[n] a12", "b12")
    assert disagreements(source, {"n": (1, 2)}) == ([], 2)


def test_functions_that_double_are_refused():
    head = '<domain: "local", opset_import: ["": 20, "local": 1]>'
    functions = f"{head} f0 (a) => (b) {{ b = Relu(a) }}" + "".join(
        f"{head} f{i + 1} (a) => (b) {{ c = local.f{i}(a) b = local.f{i}(c) }}" for i in range(40)
    )
    with pytest.raises(shapeguard.Error, match=r"250,?000"):
        shapeguard.onnx.check(model("y = local.f40(x)", functions=functions))


def test_what_was_not_examined_needs_a_waiver(check):
    source = model("s = Shape(x) f = Cast<to = 1>(s) t = Cast<to = 7>(f) y = Reshape(x, t)")
    result = check(source)
    assert (result["status"], result["unchecked"][0]["kind"]) == ("unproved", "large_sizes")
    assert check(source, *result["fix"]["flags"])["status"] == "ok"
    assert check(source, "--allow=large_sizes")["status"] == "ok"
    assert check(source, "--allow=data")["status"] == "unproved"
    assert check(source, "--allow=large_sizes", "--strict")["status"] == "unproved"


def test_opset_27(check):
    source = model("y = Gather(x, two)")
    source.opset_import[0].version = 27
    assert check(source, "--runtime=spec")["fix"]["summary"] == "n >= 3"
    assert check(source, "--runtime=spec", "--dim=n=3..")["status"] == "ok"
    assert any("newer than 1.26" in note for note in check(source, "--dim=n=3..")["notes"])


def test_short_forms_mean_what_the_formulas_do(check):
    steps = "".join(
        f"g{i} = Mul(f{i}, k) h{i} = Add(g{i}, k) f{i + 1} = Floor(h{i}) " for i in range(2)
    )
    body = f"s = Shape(x) f0 = Cast<to = 1>(s) k = Constant<value_float = 0.7>() {steps} t = Cast<to = 7>(f2) y = ConstantOfShape(t)"
    result = check(model(body), "--dim=n=1..99", "--dim=m=1..99", command="shapes")
    formula = result["tensors"]["y"][0]
    assert len(result["short"][formula]) < 100 < len(formula)
    for n in range(1, 100):
        point = {"n": n, "m": 1}
        for name, meaning in result["let"].items():
            point[name] = evaluate(meaning, point)
        assert evaluate(result["short"][formula], point) == evaluate(formula, point)
