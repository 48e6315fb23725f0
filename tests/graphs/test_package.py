"""`shapeguard.onnx`, on models that ONNX's own checker passes."""

import numpy as np
import onnx.parser
import onnx.reference
import pytest
import torch

import shapeguard
from shapeguard.onnx import check, contract

BATCH = {"batch": (1, 64)}


def model(body, inputs="float[batch, 3] x", output="float[?, ?] y"):
    header = '<ir_version: 9, opset_import: ["": 18, "custom": 1]>'
    parsed = onnx.parser.parse_model(f"{header} g ({inputs}) => ({output}) {{ {body} }}")
    onnx.checker.check_model(parsed, full_check=True)
    return parsed


def ints(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{', '.join(map(str, values))}}}>()\n"


def run(parsed, *shape):
    return onnx.reference.ReferenceEvaluator(parsed).run(None, {"x": np.ones(shape, "float32")})[0]


def test_a_baked_in_batch_size(tmp_path):
    baked = model(ints("t", 4, -1) + "r = Relu(x) y = Reshape(r, t)")
    onnx.save(baked, tmp_path / "model.onnx")
    report = check(tmp_path / "model.onnx", BATCH)
    assert report.status == "violated"
    assert run(baked, 4, 3).shape == (4, 3)
    with pytest.raises(ValueError, match="reshape"):
        run(baked, *report.violations[0].shapes["x"])


def test_a_baked_in_count():
    body = ints("t", 2, 2) + "i = NonZero(x) j = Transpose(i) y = Reshape(j, t)"
    report = check(model(body, output="int64[?, ?] y"), BATCH)
    assert [violation.kind for violation in report.violations] == ["data_dependent"]


def test_a_target_that_is_only_partly_baked_in():
    body = (
        ints("four", 4) + "s = Shape<start = 1>(x) t = Concat<axis = 0>(four, s) y = Reshape(x, t)"
    )
    assert check(model(body, "float[batch, width] x"), BATCH).status == "violated"


@pytest.mark.parametrize(
    "target",
    [
        ints("a", -4, -3) + "t = Neg(a)",
        "f = Constant<value = float[2] {4.5, 3.0}>() t = Cast<to = 7>(f)",
        ints("a", 2, 3) + ints("b", 2, 1) + "t = Pow(a, b)",
        ints("a", 4) + "s = Shape<start = 1>(x) m = Min(s, a) t = Concat<axis = 0>(a, m)",
    ],
)
def test_a_baked_in_target_that_is_computed(target):
    assert contract(model(target + " y = Reshape(x, t)"), BATCH)["guards"] == ["batch == 4"]


WIDTH = ints("k", 9) + ints("o", 0, 0, 0, 0, 0) + "s = Shape<start = 2>(x)\n"
PAD_BY = " p = Concat<axis = 0>(o, e) v = Pad(x, p)"
FROM_SHAPE = "s = Shape<end = 1>(v) t = Concat<axis = 0>(s, rest) y = Reshape(v, t)"
COUNTED = "i = NonZero(x) j = Transpose(i) v = Cast<to = 1>(j)\n"


@pytest.mark.parametrize(
    "body",
    [
        "v = Relu(x)\n" + ints("rest", -1) + FROM_SHAPE,
        COUNTED + ints("rest", 2) + FROM_SHAPE,
        COUNTED + ints("t", -1, 1) + "y = Reshape(v, t)",
        ints("t", 0, 3) + "y = Reshape(x, t)",
        ints("t", -1, 6) + "v = Concat<axis = 0>(x, x) y = Reshape(v, t)",
        ints("t", -1, 1) + "v = Flatten<axis = 2>(x) y = Reshape(v, t)",
    ],
)
def test_sound_reshapes_pass(body):
    assert check(model(body), BATCH)


@pytest.mark.parametrize(
    "layer",
    [
        "v = AveragePool<kernel_shape = [3], strides = [2], pads = [1, 1]>(x)",
        'v = MaxPool<kernel_shape = [2], strides = [3], auto_pad = "VALID">(x)',
        "w = Constant<value = float[1, 1, 3] {1, 1, 1}>()\n"
        "v = Conv<strides = [2], dilations = [2]>(x, w)",
        "w = Constant<value = float[1, 1, 2] {1, 1}>() v = ConvTranspose<strides = [3]>(x, w)",
        ints("p", 0, 0, 1, 0, 0, 2) + "v = Pad(x, p)",
        ints("a", 1) + ints("b", -2) + ints("c", 2) + "v = Slice(x, a, b, c, c)",
        ints("r", 1, 1, 2) + "u = Tile(x, r) v = Add(u, u)",
        WIDTH + "m = Neg(s) e = Mod(m, k)" + PAD_BY,
        WIDTH + "e = Min(s, k)" + PAD_BY,
        WIDTH + "e = Max(s, k)" + PAD_BY,
        WIDTH + "c = Equal(s, k) z = Add(k, s) h = Add(z, k) e = Where(c, h, k)" + PAD_BY,
        WIDTH + ints("w", 2) + "d = Sub(k, s) q = Div(d, w) e = Add(q, s)" + PAD_BY,
        WIDTH
        + ints("g", 3, 2)
        + ints("f", -1)
        + "c = Concat<axis = 0>(o, s) m = Reshape(c, g) u = Transpose(m) p = Reshape(u, f)\n"
        + "v = Pad(x, p)",
    ],
)
def test_the_contract_accepts_exactly_the_sizes_that_run(layer):
    parsed = model(layer + "\n" + ints("t", -1, 4) + "y = Reshape(v, t)", "float[1, 1, n] x")
    emitted = {}
    exec(shapeguard.guard(contract(parsed, {"n": (6, 30)})), emitted)
    for size in range(6, 31):
        try:
            runs = run(parsed, 1, 1, size) is not None
        except ValueError:
            runs = False
        assert emitted["accepts"]({"x": (1, 1, size)}) == runs


def test_a_fixed_input_that_should_vary():
    fixed = model("y = Relu(x)", "float[4, 3] x")
    assert check(fixed)
    assert check(fixed, {"x.0": (1, 8)}).violations[0].kind == "specialized"
    with pytest.raises(shapeguard.InvalidRequestError, match="`bacth` names no dimension"):
        contract(model("y = Relu(x)"), {"bacth": (1, 8)})


def test_what_cannot_be_followed_is_listed_and_does_not_pass():
    opaque = model(ints("t", 4, 3) + "v = custom.Mystery(x) r = Relu(v) y = Reshape(r, t)")
    assert contract(opaque, BATCH)["unread"] == [
        "Mystery v: there is no rule for the operator custom.Mystery"
    ]
    assert check(opaque, BATCH).status == "unproved"
    branch = "g () => (float[?, ?] r) { r = Reshape(x, t) }"
    body = ints("t", 4, 3) + f"y = If<then_branch = {branch}, else_branch = {branch}>(c)"
    assert check(model(body, "float[batch, 3] x, bool c"), BATCH).status == "violated"


def test_a_target_that_cannot_be_followed_is_listed():
    constant = model(ints("a", 4, 3) + "t = custom.Mystery(a) y = Reshape(x, t)")
    assert check(constant, BATCH).status == "unproved"
    given = model("y = Reshape(x, t)", "float[batch, 3] x, int64[2] t")
    assert check(given, BATCH).unchecked
    assert check(given, BATCH, strict=True).status == "unproved"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("baked", [False, True])
def test_pytorchs_padding_and_expansion_are_followed(tmp_path, baked):
    class Windows(torch.nn.Module):
        def forward(self, x):
            x = torch.nn.functional.pad(x, (0, -x.shape[1] % 4))
            x = x[:, None].expand(-1, 3, -1)
            return x.reshape(len(x) if baked else x.shape[0], 3, -1, 4)

    path, axes = tmp_path / "windows.onnx", {"x": {0: "batch", 1: "n"}}
    sample = (torch.ones(2, 7),)
    torch.onnx.export(Windows(), sample, path, dynamo=False, input_names=["x"], dynamic_axes=axes)
    ranges = {**BATCH, "n": (1, 100)}
    report = check(path, ranges)
    assert report.status == ("violated" if baked else "ok")
    if baked:
        with pytest.raises(ValueError, match="reshape"):
            run(onnx.load(path), *report.violations[0].shapes["x"])


def test_a_damaged_model_is_named(tmp_path):
    parsed = model(ints("t", 4, 3) + "y = Reshape(x, t)")
    (tmp_path / "cut.onnx").write_bytes(parsed.SerializeToString()[:30])
    with pytest.raises(shapeguard.InvalidRequestError, match=r"cut\.onnx: is cut short"):
        contract(tmp_path / "cut.onnx")
    parsed.graph.node[0].attribute[0].t.int64_data.pop()
    with pytest.raises(shapeguard.InvalidRequestError, match="should hold 2 numbers"):
        contract(parsed)


def test_a_model_in_memory_is_sent_without_its_weights():
    parsed = model("y = MatMul(x, w)", "float[batch, n] x, float[4096, 4096] w")
    weights = onnx.numpy_helper.from_array(np.ones((4096, 4096), "float32"), "w")
    parsed.graph.initializer.append(weights)
    assert contract(parsed, BATCH)["guards"] == ["n == 4096"]


def test_a_grid_beside_a_wildcard_is_baked_in():
    body = ints("t", -1, 2, 2, 6, 5) + "y = Reshape(x, t)"
    parsed = model(body, "float[1, 4, h, w] x", "float[?, ?, ?, ?, ?] y")
    assert run(parsed, 1, 4, 12, 5).shape == (2, 2, 2, 6, 5)
    report = check(parsed, {"h": (1, 20), "w": (1, 20)})
    assert report.violations[0].kind == "specialized"
    assert report.fix["summary"] == "h == 6 and w == 5"


def test_a_false_claim_is_a_note():
    report = check(model("y = Concat<axis = 0>(x, x)", output="float[2, 3] y"), BATCH)
    assert report
    assert report.json["notes"] == ["axis 0 of `y` is declared as 2, but is 2*batch"]


@pytest.mark.parametrize(("location", "status"), [("data", "ok"), ("../data", "violated")])
def test_external_numbers_are_read_only_from_the_models_folder(tmp_path, location, status):
    parsed = model("y = Gather<axis = 1>(x, t)", "float[batch, 3] x, int64[2] t")
    target = parsed.graph.initializer.add(name="t", data_type=7, dims=[2], data_location=1)
    target.external_data.add(key="location", value=location)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / location).write_bytes(np.array([-1, 2], "<i8").tobytes())
    (tmp_path / "inner" / "model.onnx").write_bytes(parsed.SerializeToString())
    assert check(tmp_path / "inner" / "model.onnx", BATCH).status == status
