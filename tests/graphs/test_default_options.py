"""What ONNX Runtime's optimiser and memory planner do, and what it refuses to load."""

# A graph reads best on one line.
# ruff: noqa: E501

import make_signatures
import numpy as np
import onnx
import onnxruntime
import pytest
from runtime import disagreements

import shapeguard.onnx

CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 four = {4}, int64[1] first = {0}, int64[1] second = {1},
    int64[1] third = {2}, int64[1] last = {-1}, float[4] table = {1, 2, 3, 4}, float[1, 1, 2, 2] w = {1, 1, 1, 1},
    float[2, 2] square = {1, 2, 3, 4}, float[2] bias = {1, 2}, float scale = {0.01}, uint8 point = {0}"""
VECTORS, IMAGE = "float[n] x, float[m] z", "float[1, 1, n, m] x"
RANGES = {"n": (1, 5), "m": (1, 5)}


def model(body, inputs, declared="", outputs="y", opset=18):
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    return onnx.parser.parse_model(
        f"{header} g ({inputs}) => ({outputs}) <{CONSTANTS}{declared and ','} {declared}> {{ {body} }}"
    )


def constant(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


def padded(before, after, window, sign="Relu"):
    return (
        constant("p", 0, 0, before, 0, 0, 0, after, 0) + f"u = {sign}(x) q = Pad(u, p) y = {window}"
    )


CHAIN = "a = Relu(x) s = ReduceSum(a) b = Add(z, s) y = ReduceSum(b)"
RESIZE = constant("c", 1, 2) + "t = Shape<start = 2>(x) s = Concat<axis = 0>(c, t) "
HARMFUL = {
    "buffers that are shared by number": ("memory_planner", CHAIN, VECTORS, "float[4] a, float[4] b"),
    "buffers that are shared by name": ("memory_planner", CHAIN, VECTORS, "float[u] a, float[u] b"),
    "a name that spreads": ("memory_planner", "a = Relu(x) b = Concat<axis = 0>(a, z) c = Tanh(b) d = Add(c, c) y = ReduceSum(d)", VECTORS, "float[n] b"),
    "a number that is computed from a stale one": ("optimiser", "a = Relu(x) b = Concat<axis = 0>(a, a) y = Shape(b)", VECTORS, "float[2] a"),
    "a branch's result": ("memory_planner", "c = Less(zero, one) k = Size(z) d = Less(zero, k) y = If<then_branch = a () => (float[4] r) { r = Relu(x) }, else_branch = b () => (float[4] r) { r = Neg(x) }>(d)", VECTORS, ""),
    "a scan's result": ("memory_planner", "y = Scan<num_scan_inputs = 1, body = b (float e) => (float[3] r) { r = Add(z, e) }>(x)", VECTORS, ""),
    "a folded shape": ("optimiser", "r = Relu(x) s = Shape(r) y = Reshape(r, s)", VECTORS, "float[2] r"),
    "a shape that is folded in a loop": ("optimiser", "c = Less(zero, one) y = Loop<body = b (int64 i, bool go, float[2] a) => (bool on, float[] r) { on = Identity(go) s = Shape(a) r = Reshape(a, s) }>(four, c, x)", VECTORS, ""),
    "a product that becomes a Gemm": ("optimiser", "r = Relu(x) p = MatMul(r, square) y = Add(p, bias)", "float[n, m, 2] x", "float[1, 3, 2] r"),
    "reshapes in a row": ("optimiser", "a = Reshape(x, last) b = Unsqueeze(a, first) y = Relu(b)", VECTORS, "float[1, 3] b"),
    "a computed reshape before one that is declared fixed": ("optimiser", "s = Shape(x) f = Flatten(x) a = Reshape(f, s) b = Unsqueeze(a, first) y = Relu(b)", VECTORS, "float[1, 3] b"),
    "a computed reshape before a constant one": ("optimiser", constant("k", 1, 4) + "s = Shape<start = 1>(u) t = Tanh(table) v = Add(t, e) a = Reshape(v, s) b = Reshape(a, k) y = Relu(b)", "float[n, 2, 2] u, float[m] z, float[4] e", ""),
    "an Expand that seems idle": ("optimiser", constant("s", 4) + "r = Relu(x) e = Expand(r, s) y = Neg(e)", VECTORS, "float[4] r"),
    "slices that seem to cover an axis": ("optimiser", "r = Relu(x) a = Slice(r, first, second, first) b = Slice(r, second, third, first) y = Concat<axis = 0>(b, a)", VECTORS, "float[2] r"),
    "stale shapes that do not suit a node": ("optimiser", "r = Relu(x) y = Add(r, table)", VECTORS, "float[3] r"),
    "a pool that the inference misreads": ("optimiser", "r = MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(u) s = Shape(r) y = ConstantOfShape(s)", VECTORS + ", float[1, 1, 3] u", ""),
    "a pad before a pool that rounds up": ("optimiser", padded(0, 1, "MaxPool<kernel_shape = [2, 1], strides = [2, 1], ceil_mode = 1>(q)"), IMAGE, ""),
    "a pad as wide as the window": ("optimiser", padded(2, 0, "AveragePool<kernel_shape = [2, 1]>(q)"), IMAGE, ""),
    "a size that becomes -1 beside an empty axis": ("optimiser", "r = Slice(u, second, end, first) s = Shape<start = 1>(u) t = Concat<axis = 0>(first, s) y = Reshape(r, t)", "float[n, m] u", "int64[1] end = {9}"),
    "a range that becomes a slice": ("optimiser", "k = Size(x) e = Sub(k, four) r = Range(zero, e, one) y = Gather(x, r)", VECTORS, ""),
    "a cubic resize between transposes": ("optimiser", RESIZE + "a = Transpose<perm = [0, 3, 1, 2]>(u) r = Resize<mode = \"cubic\">(a, \"\", \"\", s) y = Transpose<perm = [0, 2, 3, 1]>(r)", IMAGE + ", float[1, 3, 3, 2] u", ""),
}  # fmt: skip
HARMLESS = {
    "look-alikes that live together": ("a = Relu(x) b = Relu(z) y = Concat<axis = 0>(a, b)", VECTORS, "float[4] a, float[4] b"),
    "a stale batch on every tensor": ("a = Conv(x, w) b = Relu(a) c = Neg(b) y = Add(c, a)", "float[n, 1, 3, 3] x, float[m] z", "float[1, 1, 2, 2] a, float[1, 1, 2, 2] b, float[1, 1, 2, 2] c"),
    "a number that the inference overrules": ("r = Relu(u) s = Shape(r) y = Reshape(r, s)", VECTORS + ", float[3] u", "float[2] r"),
    "a stale size that is not picked": ("r = Relu(u) s = Shape(r) y = Gather(s, one)", "float[n, 3] u, float[m] z", "float[2, 3] r"),
    "a reshape whose one computed size becomes -1": ("s = Shape<start = 2>(u) t = Concat<axis = 0>(third, s) a = Reshape(e, t) b = Unsqueeze(a, first) y = Relu(b)", "float[n, 2, 2] u, float[m] z, float[4] e", "float[1, 2, 2] b"),
    "a pad before a convolution": (padded(2, 2, "Conv(q, w)"), "float[1, 1, n, 2] x, float[m] z", ""),
    "a pad that is read twice": (padded(2, 0, "MaxPool<kernel_shape = [2, 1]>(q) v = Neg(q)"), IMAGE, ""),
}  # fmt: skip


def sources(report):
    return [item["origin"]["source"] for item in report.json["violations"]]


@pytest.mark.parametrize("name", HARMFUL)
def test_what_fails_only_by_default(name):
    source, *parts = HARMFUL[name]
    parsed = model(*parts)
    problems, ran = disagreements(parsed, RANGES, excused=["memory_planner"])
    assert not problems, problems[:3]
    assert ran < 25
    assert source in sources(shapeguard.onnx.check(parsed, RANGES))
    assert source not in sources(shapeguard.onnx.check(parsed, RANGES, runtime="spec"))


@pytest.mark.parametrize("name", HARMLESS)
def test_what_does_no_harm(name):
    parsed = model(*HARMLESS[name])
    assert disagreements(parsed, RANGES, excused=[]) == ([], 25)


def quantised(node):
    return f"a = QuantizeLinear(x, scale, point) d = DequantizeLinear(a, scale, point) o = {node} q = QuantizeLinear(o, scale, point) y = DequantizeLinear(q, scale, point)"


def weights(name, *shape, kind="float"):
    numbers = ", ".join(str(1 + (at + ord(name[-1])) % 7) for at in range(int(np.prod(shape))))
    return f"{kind}[{', '.join(map(str, shape))}] {name} = {{{numbers}}}"


def attention():
    body = (
        constant("heads", 0, 0, 1, 2)
        + constant("flat", 0, 0, 2)
        + "l = LayerNormalization(x, bias, bias) "
    )
    for name, order in ("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3]):
        body += f"{name}0 = MatMul(l, w{name}) {name}1 = Add({name}0, b{name}) {name}2 = Reshape({name}1, heads) {name} = Transpose<perm = {order}>({name}2) "
    body += """p = MatMul(q, k) s = Div(p, root) m1 = Unsqueeze<axes = [1]>(mask) m2 = Unsqueeze<axes = [2]>(m1) m3 = Cast<to = 1>(m2)
        m4 = Sub(unit, m3) m5 = Mul(m4, far) t = Add(s, m5) e = Softmax<axis = 3>(t) c = MatMul(e, v) d = Transpose<perm = [0, 2, 1, 3]>(c)
        f = Reshape(d, flat) g = MatMul(f, square) h = Add(g, bias) r = Add(h, l) y = LayerNormalization(r, bias, bias)"""
    stored = [own for name in "qkv" for own in (weights(f"w{name}", 2, 2), weights(f"b{name}", 2))]
    return (
        body,
        "float[n, m, 2] x, int64[1, m] mask",
        ", ".join(
            [*stored, "float unit = {1}", "float root = {1.4142135}", "float far = {-10000}"]
        ),
        12,
    )


STACKS = "float[n, m, 2] x, float[n, m, 2] z"
SCALED = "q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, k, z) c = Cast<to = 1>(p) both = Mul(s, own) o = Mul(c, both) y = Add(o, b)"
FUSED = {
    "zeros before a maximum": (padded(1, 1, "MaxPool<kernel_shape = [2, 1]>(q)", "Neg"), IMAGE, "", 18),
    "a quantised window that overhangs": (quantised("AveragePool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1, count_include_pad = 1>(d)"), IMAGE, "", 19),
    "a quantised pool with dilations": (quantised("AveragePool<kernel_shape = [1, 1], dilations = [1, 1]>(d)"), IMAGE, "", 19),
    "a quantised softmax of nothing": (quantised("Softmax(d)"), IMAGE, "", 19),
    "a quantised minimum of nothing": (quantised("ReduceMin(d)"), IMAGE, "", 19),
    "a sum before a norm of two axes": ("a = Add(x, z) y = LayerNormalization<axis = 1>(a, bias)", STACKS, "", 18),
    "a sum before a norm with one weight": ("a = Add(x, z) y = LayerNormalization(a, g)", STACKS, weights("g", 1), 18),
    "a norm that its scale widens": ("p = Pow(x, two) v = ReduceMean<axes = [-1]>(p) e = Add(v, scale) r = Sqrt(e) o = Div(x, r) y = Mul(o, bias)", "float[n, m] x", "float two = {2}", 17),
    "a mask of one row": attention(),
    "a scale for each row": (SCALED, "float[n, m, 2] x", ", ".join([weights("k", 2, 2, kind="int8"), weights("own", 2, 1), weights("b", 2)]), 18),
    "a bias with more axes": (SCALED, "float[n, m, 2] x", ", ".join([weights("k", 2, 2, kind="int8"), weights("own", 2), weights("b", 1, 1, 1, 2)]), 18),
    "a reciprocal with more axes": ("a = Div(c, x) y = Mul(a, z)", VECTORS, weights("c", 1, 1), 18),
    "an empty bias": ("a = Add(x, z) y = Gelu(a)", "float[n, m] x, float[m] z", "", 20),
    "an empty constant": ("a = Relu(x) b = Add(a, c) y = Neg(b)", VECTORS, weights("c", 0), 18),
    "an Expand to nothing": (constant("s", 0, 1) + "a = Relu(x) b = Expand(a, s) y = Neg(b)", "float[1, m] x, float[n] z", "", 18),
    "a sum of no images": ("c = Conv(x, k) g = GlobalAveragePool(c) d = Conv(g, k) y = Add(c, d)", "float[n, 16, m, 2] x", weights("k", 16, 16, 1, 1), 18),
}  # fmt: skip


@pytest.mark.parametrize("name", FUSED)
def test_what_fails_only_once_fused(name):
    *parts, opset = FUSED[name]
    parsed, ranges = model(*parts, opset=opset), {"n": (0, 3), "m": (0, 3)}
    problems, ran = disagreements(parsed, ranges)
    assert not problems, problems[:3]
    assert ran < 16
    origins = shapeguard.default_client.import_model(parsed.SerializeToString(), dims=ranges)[
        "origins"
    ]
    assert "optimiser" in [origin["source"] for origin in origins]


@pytest.mark.parametrize("name", FUSED)
def test_a_repair_steps_round_a_fusion_or_refuses(name, tmp_path):
    *parts, opset = FUSED[name]
    ranges, new = {"n": (1, 3), "m": (1, 3)}, tmp_path / "new.onnx"
    is_repaired = shapeguard.onnx.repair(model(*parts, opset=opset), ranges, new)
    assert is_repaired or not name.startswith(("zeros", "a sum"))
    assert not is_repaired or disagreements(onnx.load(new), ranges) == ([], 9)


@pytest.mark.parametrize(
    "body",
    [
        "v = Relu(x)",
        "v = Clip(x, zf, six)",
        "r = Relu(x) v = Transpose<perm = [0, 1, 3, 2]>(r)",
        "r = Relu(x) s = Sigmoid(x) v = Concat<axis = 1>(r, s)",
        "r = Relu(x) v = MaxPool<kernel_shape = [1, 1]>(r)",
        "r = Relu(x) v = Add(r, r)",
        'r = Relu(x) c = Constant<value_floats = [1.0, 1.0, 2.0, 2.0]>() v = Resize(r, "", c)',
    ],
)
def test_zeros_before_a_maximum_of_what_is_not_negative_may_go(body):
    rest = padded(1, 1, "MaxPool<kernel_shape = [2, 1]>(q)", "Identity").replace("(x)", "(v)")
    parsed = model(f"{body} {rest}", IMAGE, "float zf = {0}, float six = {6}")
    assert disagreements(parsed, RANGES, excused=[]) == ([], 25)


def test_the_sign_of_data_that_are_joined_many_times_is_found():
    joins = (f"v{at + 1} = Concat<axis = 1>({', '.join([f'v{at}'] * 40)}) " for at in range(7))
    rest = padded(1, 1, "MaxPool<kernel_shape = [2, 1]>(q)", "Identity").replace("(x)", "(v7)")
    assert shapeguard.onnx.check(model("v0 = Relu(x) " + "".join(joins) + rest, IMAGE), RANGES)


def test_a_pinned_size_is_still_a_name_to_the_runtime():
    pool = "MaxPool<kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1>(x)"
    parsed = model(f"p = {pool} y = Add(p, bias)", IMAGE)
    assert disagreements(parsed, {"n": (1, 5), "m": (4, 4)}, excused=[]) == ([], 5)


def product_of(left, right):
    """Of operands whose sizes are the letters, each stored in another order or as it is."""
    inputs, body = [], ""
    for name, (stored, used) in zip("ab", (left, right), strict=True):
        inputs.append(f"float[{', '.join(stored)}] {name}")
        body += f"{name}t = Transpose<perm = {[stored.index(size) for size in used]}>({name}) "
    sizes = sorted({*left[0], *right[0]} - {"1"})
    return model(body + "y = MatMul(at, bt)", ", ".join(inputs)), dict.fromkeys(sizes, (0, 2))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *[((stored, "smk"), (other, other)) for stored in ("skm", "msk", "ksm") for other in ("skn", "1kn", "kn")],
        *[((other, other), (stored, "skn")) for stored in ("snk", "ksn", "nsk") for other in ("smk", "1mk")],
        (("smk", "smk"), ("1nk", "1kn")),
        (("km", "mk"), ("nk", "kn")),
    ],
)  # fmt: skip
def test_a_transposed_product_of_empty_operands(left, right, tmp_path):
    parsed, ranges = product_of(left, right)
    assert disagreements(parsed, ranges)[0] == []
    if shapeguard.onnx.repair(parsed, ranges, tmp_path / "new.onnx"):
        assert disagreements(onnx.load(tmp_path / "new.onnx"), ranges) == ([], 3 ** len(ranges))


def test_a_stack_of_sums_without_terms_is_left_unset_once_fused():
    parsed, _ = product_of(("skm", "smk"), ("skn", "skn"))
    ranges = {"s": 3, "m": 4, "n": 4, "k": (0, 2)}
    assert sources(shapeguard.onnx.check(parsed, ranges)) == ["optimiser"]
    assert shapeguard.onnx.repair(parsed, ranges)


def test_scores_against_an_empty_cache_are_fine():
    parsed, ranges = product_of(("smk", "smk"), ("snk", "skn"))
    assert shapeguard.onnx.check(parsed, ranges | {"k": 2})


def test_an_output_follows_the_input_that_it_is_named_after():
    parsed = model("y = Concat<axis = 0>(x, z)", VECTORS, outputs="float[n] y")
    report = shapeguard.onnx.check(parsed, {"n": (1, 4), "m": (0, 4)})
    assert [item.at["m"] for item in report.violations] == [1]


def test_a_name_that_two_axes_of_an_output_share_gives_no_tie():
    parsed = model("y = Relu(u)", "float[n, m] u", outputs="float[n, n] y")
    report = shapeguard.onnx.check(parsed, RANGES)
    assert (report.json["violations"][0]["origin"]["op"], report.fix) == ("Output", None)
    assert shapeguard.onnx.check(parsed, RANGES, assume=["n == m"])
    assert shapeguard.onnx.repair(parsed, RANGES)


UNLOADABLE = {
    "mixed types": ("y = Add(x, one)", "specification"),
    "an unknown attribute": ("y = Relu<alpha = 1.0>(x)", "specification"),
    "an attribute of the wrong type": ("y = Concat<axis = 0.0>(x, z)", "specification"),
    "an attribute that is no choice": (constant("p", 1, 1) + 'y = Pad<mode = "mirror">(x, p)', "specification"),
    "a missing attribute": ("y = Concat(x, z)", "specification"),
    "an operator of a later opset": ("y = Gelu(x)", "specification"),
    "a withdrawn operator": ("y = Upsample(x, bias)", "specification"),
    "too many inputs": ("y = Relu(x, z)", "specification"),
    "a type without a kernel": ("d = Cast<to = 11>(x) y = Erf(d)", "kernel"),
    "a branch that is never taken": ("c = Less(zero, one) y = If<then_branch = a () => (r) { r = Relu(x) }, else_branch = b () => (r) { r = Add(x, one) }>(c)", "specification"),
    "an operand of the wrong rank": ("y = Slice(x, zero, second)", "specification"),
}  # fmt: skip


@pytest.mark.parametrize("name", UNLOADABLE)
def test_what_never_runs(name):
    body, source = UNLOADABLE[name]
    parsed = model(body, VECTORS)
    assert disagreements(parsed, RANGES) == ([], 0)
    assert sources(shapeguard.onnx.check(parsed, RANGES)) == [source]


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        ("y = Attention(q, q, q, mask)", "float[1, n, 2, 4] q, float16[2, 2] mask"),
        ("y = Cast<to = 7, saturate = 3>(x)", "float[n] x"),
        ('y = com.microsoft.MoE<k = 3>(x, r, a, "", b)', "float[n, 4] x, float[n, 2] r, float[2, 8, 4] a, float[2, 4, 8] b"),
        ("y = Attention<scale = -1.0>(q, q, q)", "float[1, n, 2, 4] q"),
        ("y = Bernoulli(x)", "float[n] x"),
        ('y = MaxPool<auto_pad = "SAME_UPPER", kernel_shape = [2], pads = [1, 2]>(x)', "float[1, 1, n] x"),
        (constant("s", 1, 1, 4, 4) + 'y = Resize<mode = "cubic">(x, "", "", s)', "uint8[1, 1, n, 2] x"),
        ("y = Scan<num_scan_inputs = 1, scan_output_axes = [0, 0], body = b (float e) => (float r) { r = Neg(e) }>(x)", "float[n] x"),
        ("y = Scan<num_scan_inputs = 1, scan_input_directions = [0, 0], body = b (float e) => (float r) { r = Neg(e) }>(x)", "float[n] x"),
        ("y = com.microsoft.QLinearConcat<axis = 0>(scale, point, x, scale, point)", "float[n] x"),
        ("y = QLinearConv(x, scale, point, k, bias, point, scale, point)", "uint8[1, 1, n] x, uint8[1, 1, 1] k"),
        ('y = com.microsoft.DynamicQuantizeLSTM<hidden_size = 1>(x, k, k, "", "", "", "", "", scale, point, scale, point)', "float[n, 1, 1] x, uint8[1, 1, 4] k"),
        ("y = CastLike<saturate = 0>(x, one)", "float[n] x"),
        ("y = DFT<onesided = 1>(x)", "float[1, n, 2] x"),
        ("y = QuantizeLinear<output_dtype = 3>(x, scale, point)", "float[n] x"),
        ("y = QuantizeLinear(x, s, point)", "float[n] x, float16 s"),
        ("y = RMSNormalization(x, s)", "float[n, 2] x, float16[2] s"),
        ("y = ReverseSequence<batch_axis = 0>(x, second)", "float[1, n] x"),
        ("y = com.microsoft.FusedGemm(x, square)", "float[n, 2] x"),
    ],
)  # fmt: skip
def test_what_a_runtime_refuses_or_leaves_unset(body, inputs):
    parsed = model(body, inputs, opset=23)
    parsed.opset_import.add(domain="com.microsoft", version=1)
    assert shapeguard.onnx.check(parsed, {"n": (1, 3)}).status == "violated"


def test_the_table_of_signatures_is_this_runtimes():
    """With every `+` taken it is the newer runtime's, and the older one has the rest."""
    lines = (make_signatures.FOLDER / "load" / "signatures.inc").read_text().splitlines()[1:]
    table = {tuple(row[:3]): row for row in map(make_signatures.parsed, lines)}
    own = list(map(make_signatures.parsed, make_signatures.table([make_signatures.rows_here()])))
    is_newer = not onnxruntime.__version__.startswith("1.24")
    assert len(own) > 500
    for row in own:
        listed = table[tuple(row[:3])]
        names = [item.lstrip("+") for item in listed[5].split() if is_newer or item[0] != "+"]
        assert [name.rstrip("!") for name in names] == row[5].replace("!", "").split(), row
        assert "+" in "".join(listed[3:]) or listed[7] == row[7], row


def saved_apart(folder, body="y = Gather<axis = 1>(x, target)"):
    parsed = model(body, "float[n, 3] x")
    parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.array([-1, 2]), "target"))
    folder.mkdir()
    onnx.save(
        parsed, folder / "m.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    return folder


@pytest.mark.parametrize("linked", [["m.onnx", "data"], ["data"]])
def test_links_are_followed_as_the_runtime_follows_them(tmp_path, linked):
    blobs, snapshot = saved_apart(tmp_path / "blobs"), saved_apart(tmp_path / "snapshot")
    for name in linked:
        (snapshot / name).unlink()
        (snapshot / name).symlink_to(blobs / name)
    try:
        loads = bool(onnxruntime.InferenceSession(snapshot / "m.onnx"))
    except Exception:  # The runtime's errors have no other common base.
        loads = False
    assert (
        shapeguard.onnx.check(snapshot / "m.onnx", {"n": (1, 4)}).ok == loads == (len(linked) == 2)
    )


def test_an_operand_that_the_inference_reads_cannot_be_external(tmp_path):
    path = saved_apart(tmp_path / "model", "y = Reshape(x, target)") / "m.onnx"
    with pytest.raises(Exception, match="external"):
        onnxruntime.InferenceSession(path)
    assert sources(shapeguard.onnx.check(path, {"n": (2, 2)})) == ["kernel"]
    assert shapeguard.onnx.check(path, {"n": (2, 2)}, runtime="spec").ok


def test_external_data_that_end_early(tmp_path):
    folder = saved_apart(tmp_path / "model")
    (folder / "data").write_bytes(bytes(8))
    report = shapeguard.onnx.check(folder / "m.onnx", {"n": (1, 4)})
    assert report.json["violations"][0]["origin"]["node"] == "target"


@pytest.mark.parametrize("name", ["attention_mask", "keep"])
def test_a_mask_is_told_by_its_use(name):
    parsed = model(f"c = CumSum({name}, zero) y = Gather(table, c)", f"int64[n] {name}")
    assert shapeguard.onnx.check(parsed, {"n": (1, 8)}).fix["symbols"] == {
        "n": {"min": 1, "max": 3}
    }
    assert shapeguard.onnx.check(parsed, {"n": (1, 2)}, values={name: "0..2"}).status == "violated"


def test_positions_must_suit_an_offset_of_zero():
    body = "k = Size(x) r = Range(zero, k, one) p = Add(r, past) y = Gather(table, p)"
    parsed = model(body, "float[n] x, int64 past")
    assert shapeguard.onnx.check(parsed, {"n": (1, 8)}).violations[0].at["n"] == 5
    report = shapeguard.onnx.check(parsed, {"n": (1, 8)}, values={"past": "0..2"})
    assert report.violations[0].at["n"] == 3
