"""Sizes that are baked into Reshapes, in models that ONNX's own checker passes."""

import pytest

import shapeguard

pytest.importorskip("onnx")
import numpy as np
import onnx.parser
import onnx.reference
import torch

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
    assert contract(model(target + " y = Reshape(x, t)"), BATCH)["guards"] == ["3*batch == 12"]


WIDTH = ints("k", 9) + ints("o", 0, 0, 0, 0, 0) + "s = Shape<start = 2>(x)\n"
PAD_BY = " p = Concat<axis = 0>(o, e) v = Pad(x, p)"
FROM_SHAPE = "s = Shape<end = 1>(v) t = Concat<axis = 0>(s, rest) y = Reshape(v, t)"
COUNTED = "i = NonZero(x) j = Transpose(i) v = Cast<to = 1>(j)\n"


@pytest.mark.parametrize(
    "body",
    [
        "v = Relu(x)\n" + ints("rest", -1) + FROM_SHAPE,
        COUNTED + ints("rest", 2) + FROM_SHAPE,
        COUNTED + ints("rest", -1) + FROM_SHAPE,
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
    with pytest.raises(shapeguard.InvalidRequestError, match="no size 'bacth'"):
        contract(model("y = Relu(x)"), {"bacth": (1, 8)})


def test_what_cannot_be_followed_is_listed_and_does_not_pass():
    opaque = model(ints("t", 4, 3) + "v = custom.Mystery(x) r = Relu(v) y = Reshape(r, t)")
    assert contract(opaque, BATCH)["unread"] == ["Reshape y: the shape was lost at Mystery v"]
    assert check(opaque, BATCH).status == "unproved"
    branch = "g () => (float[?, ?] r) { r = Reshape(x, t) }"
    body = ints("t", 4, 3) + f"y = If<then_branch = {branch}, else_branch = {branch}>(c)"
    assert "inside If" in contract(model(body, "float[batch, 3] x, bool c"), BATCH)["unread"][0]


def test_a_target_that_cannot_be_followed_is_listed():
    constant = model(ints("a", 4, 3) + "t = custom.Mystery(a) y = Reshape(x, t)")
    assert contract(constant, BATCH)["unread"] == ["Reshape y: its target was not followed"]
    assert check(constant, BATCH).status == "unproved"
    given = model("y = Reshape(x, t)", "float[batch, 3] x, int64[2] t")
    assert contract(given, BATCH)["notes"] == ["Reshape y: its target was not followed"]
    assert check(given, BATCH)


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
    assert all("needs" in note for note in contract(path, ranges)["notes"])
    report = check(path, ranges)
    assert report.status == ("violated" if baked else "ok")
    if baked:
        with pytest.raises(ValueError, match="reshape"):
            run(onnx.load(path), *report.violations[0].shapes["x"])


def test_a_damaged_model_is_named(tmp_path):
    parsed = model(ints("t", 4, 3) + "y = Reshape(x, t)")
    (tmp_path / "cut.onnx").write_bytes(parsed.SerializeToString()[:30])
    with pytest.raises(shapeguard.InvalidRequestError, match=r"cut\.onnx is no ONNX model"):
        contract(tmp_path / "cut.onnx")
    parsed.graph.node[0].attribute[0].t.int64_data.pop()
    with pytest.raises(shapeguard.InvalidRequestError, match="the tensor 't' is damaged"):
        contract(parsed)
