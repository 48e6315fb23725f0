"""`repair` on small graphs, held against ONNX Runtime with its default options."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import onnx.parser
import onnxruntime as ort
import pytest

import shapeguard
from shapeguard.onnx import check, repair

BATCH = {"x.0": "batch", "batch": (1, 8)}
LENGTH = {"x.1": "n", "n": (2, 24)}
RANDOM = np.random.default_rng(0)


def model(body, inputs, outputs="float y", *, opset=18, functions="", **weights):
    header = f'<ir_version: 9, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
    parsed = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{{body}}} {functions}")
    for name, value in weights.items():
        array = np.asarray(value)
        array = array.astype("f") if array.dtype == float else array
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    for output in parsed.graph.output:
        if not output.type.tensor_type.shape.dim:
            output.type.tensor_type.ClearField("shape")
    return parsed


def run(source, x, optimised=True):
    options = ort.SessionOptions()
    options.log_severity_level = 3
    if not optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    return ort.InferenceSession(source, options).run(None, {"x": x})[0]


def data(*shape):
    return RANDOM.normal(size=shape).astype("f")


def kinds(result):
    return [(obstacle["origin"]["op"], obstacle["kind"]) for obstacle in result.obstacles]


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new.onnx"


@pytest.fixture
def repaired(new):
    def call(old, dims=None, **options):
        result = repair(old, dims, new, **options)
        assert result
        assert check(new)
        onnx.checker.check_model(new)
        return result

    return call


FLAT = """<domain: "local", opset_import: ["": 18]> flat <to> (a) => (b) {
    t = Constant<value_ints: ints = @to>() r = Reshape(a, t) b = Softmax(r) }"""
ROWS = {
    "a flattened head": model("y = Reshape(x, t)", "float[1, 4, 6] x", t=[1, -1]),
    "merged with heads": model(
        "r = Reshape(x, a) s = Add(r, mask) p = Softmax(s) y = Reshape(p, b)",
        "float[1, 4, 6] x",
        a=[8, 3],
        b=[1, 4, 6],
        mask=data(8, 3),
    ),
    "behind the length": model(
        "p = Transpose<perm = [1, 0, 2]>(x) r = Reshape(p, a) s = Add(r, table) g = MatMul(s, w)"
        "u = Reshape(g, b) y = Transpose<perm = [1, 0, 2]>(u)",
        "float[1, 4, 6] x",
        a=[4, 6],
        b=[4, 1, 6],
        table=data(4, 6),
        w=data(6, 6),
    ),
    "a start state": model(
        "p = Transpose<perm = [1, 0, 2]>(x) o, h = RNN<hidden_size = 2>(p, w, r, , , start)"
        "y = Transpose<perm = [1, 0, 2]>(h)",
        "float[1, 4, 6] x",
        w=data(1, 2, 6),
        r=data(1, 2, 2),
        start=data(1, 1, 2),
    ),
    "a product that transposes its stack": model(
        "p = Transpose<perm = [1, 0, 2]>(x) r = Reshape(p, a)"
        "m = com.microsoft.FusedMatMul<transBatchA = 1, transBatchB = 1, transB = 1>(r, r)"
        "y = Reshape(m, b)",
        "float[1, 4, 6] x",
        a=[4, 2, 3],
        b=[1, 2, 4, 4],
    ),
    "a resize": model("y = Resize(x, , , t)", "float[1, 4, 6] x", t=[1, 4, 12]),
    "a slice of every axis": model(
        "y = Slice(x, a, b)", "float[1, 4, 6] x", a=[0, 0, 1], b=[1, 4, 3]
    ),
    "the same at opset 9": model(
        "y = Slice<starts = [0, 1], ends = [1, 3]>(x)", "float[1, 4, 6] x", opset=9
    ),
    "a scatter": model(
        "u = ReduceMax<keepdims = 0>(x, one) y = ScatterND(x, at, u)",
        "float[1, 4, 6] x",
        one=[1],
        at=[[0, 2]],
    ),
    "a scatter at a table of positions": model(
        "y = ScatterND(x, at, u)",
        "float[1, 4, 6] x",
        at=np.stack(np.indices((1, 4, 5)), -1),
        u=data(1, 4, 5),
    ),
    "both branches": model(
        """s = ReduceSum<keepdims = 0>(w) c = Cast<to = 9>(s) y = If(c) <
        then_branch = a () => (float[1, 24] o) { o = Reshape(x, t) },
        else_branch = b () => (float[1, 24] o) { n = Neg(x) o = Reshape(n, t) }>""",
        "float[1, 4, 6] x",
        t=[1, 24],
        w=data(100),
    ),
    "a loop": model(
        """y = Loop(three, , start) <body = b (int64 i, bool go, float[1, 24] s) =>
        (bool on, float[1, 24] o) { on = Identity(go) r = Reshape(x, t) o = Add(s, r) }>""",
        "float[1, 4, 6] x",
        three=3,
        t=[1, 24],
        start=data(1, 24),
    ),
    "a scan": model(
        """y = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1],
        body = b (float[1, 6] s, float[1, 6] e) => (float[1, 6] o) {
        r = Reshape(e, t) o = Add(s, r) }>""",
        "float[1, 4, 6] x",
        t=[1, 6],
        start=data(1, 6),
    ),
    "two calls of a function": model(
        "a = local.flat<to = [1, 24]>(x) y = local.flat<to = [1, 2, 12]>(a)",
        "float[1, 4, 6] x",
        functions=FLAT,
    ),
}


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("batch", [(1, 8), 3])
def test_each_row_gets_what_the_old_model_gave(repaired, new, name, batch):
    repaired(ROWS[name], {"x.0": "batch", "batch": batch})
    x = data(3, 4, 6)
    wanted = np.concatenate([run(ROWS[name], row[None]) for row in x])
    np.testing.assert_allclose(run(new, x), wanted, atol=1e-5)


@pytest.mark.parametrize("is_same", [True, False])
def test_a_constant_must_be_the_same_in_each_row(new, is_same):
    table = np.stack([data(4, 6)] * 2) if is_same else data(2, 4, 6)
    result = repair(model("y = Add(x, t)", "float[2, 4, 6] x", t=table), BATCH, new)
    assert kinds(result) == ([] if is_same else [("Add", "made_for_example")])
    if is_same:
        x = data(5, 4, 6)
        np.testing.assert_array_equal(run(new, x), x + table[0])


@pytest.mark.parametrize("table", [[1, 0, 1, 0], [1, 0, 0, 1]])
def test_a_mask_that_is_picked_from_a_table_is_compared_by_its_values(table):
    body = "m = Gather(t, at) f = Cast<to = 1>(m) y = Mul(x, f)"
    result = repair(model(body, "float[2, 2] x", t=table, at=[[0, 1], [2, 3]]), BATCH)
    assert kinds(result) == ([] if table[0] == table[2] else [("Mul", "made_for_example")])


def test_all_obstacles_come_in_one_run(new):
    body = "a = Softmax<axis = 0>(x) b = CumSum(a, zero) s = ReduceSum(b, one) y = Div(s, twelve)"
    old = model(body, "float[1, 12, 8] x", zero=0, one=[1], twelve=12.0)
    result = repair(old, BATCH | LENGTH, new)
    assert (result.status, new.exists()) == ("refused", False)
    assert kinds(result) == [
        ("Div", "maybe_a_size"),
        ("Softmax", "mixes_rows"),
        ("CumSum", "mixes_rows"),
    ]
    assert [obstacle["remedies"] for obstacle in result.obstacles] == [
        ["--keep y", "--set y=n"],
        ["--batch none"],
        ["--batch none"],
    ]
    assert repair(old, BATCH | LENGTH, new, batch="none", set="y=n")
    assert run(new, data(3, 5, 8)).shape == (3, 1, 8)


@pytest.mark.parametrize(
    ("target", "is_mixed"), [([1, -1], True), ([1, 2, 3], True), ([2, 1, 3], False)]
)
def test_an_output_does_not_interleave_the_rows(target, is_mixed):
    body = "t = Transpose<perm = [1, 0, 2]>(x) r = Reshape(t, to) y = Relu(r)"
    result = repair(model(body, "float[1, 2, 3] x", to=target), BATCH)
    assert kinds(result) == [("Relu", "mixes_rows")] * is_mixed


def test_the_count_of_rows_is_no_constant():
    body = "s = Shape(x) n = Gather(s, axis) f = Cast<to = 1>(n) y = Div(x, f)"
    assert kinds(repair(model(body, "float[1, 4] x", axis=0), BATCH)) == [("Div", "mixes_rows")]
    assert repair(model(body, "float[1, 4] x", axis=1), BATCH)
    zeros = model("s = Shape(x) y = ConstantOfShape(s)", "float[1, 4] x")
    assert kinds(repair(zeros, BATCH)) == [("ConstantOfShape", "mixes_rows")]


@pytest.mark.parametrize(
    ("op", "number", "options", "divisor"),
    [
        ("Div", 12.0, {"keep": "y"}, 12),
        ("Div", 12.0, {"set": "y=n"}, 5),
        ("Mul", 1 / 12, {"set": "y=1/n"}, 5),
    ],
)
def test_flags_settle_a_divisor(repaired, new, op, number, options, divisor):
    old = model(f"s = ReduceSum(x, one) y = {op}(s, c)", "float[1, 12] x", one=[1], c=number)
    assert kinds(repair(old, LENGTH)) == [(op, "maybe_a_size")]
    repaired(old, LENGTH, **options)
    x = data(1, 5)
    np.testing.assert_allclose(run(new, x), x.sum(1, keepdims=True) / divisor, atol=1e-6)


@pytest.mark.parametrize(
    ("op", "number", "is_doubted"),
    [
        *[("Div", number, True) for number in (13.0, 24.0, 96.0, 13**0.5, 12.001)],
        *[("Mul", number, True) for number in (1.2, 0.12, 512 / 12, np.log2(12), np.pi / 12)],
        ("Add", 1 / 12, True),
        ("Less", 4.8, True),
        ("Mul", [2 / 11] * 4 + [2 / 12] * 4, True),
        *[("Mul", number, False) for number in (0.5, 0.1, 0.17, 1.702, 8**0.5, -1e9)],
        *[("Add", number, False) for number in (1.0, 1e-5, 0.485)],
        ("Div", 255.0, False),
        ("Add", data(8), False),
    ],
)
def test_a_number_needs_a_reason(op, number, is_doubted):
    old = model(f"r = {op}(x, c) y = Cast<to = 1>(r)", "float[1, 12, 8] x", c=number)
    assert kinds(repair(old, LENGTH)) == [(op, "maybe_a_size")] * is_doubted
    assert repair(old, LENGTH, keep="r")
    assert repair(old, BATCH)


@pytest.mark.parametrize(
    ("op", "body", "weights"),
    [
        (
            "Gemm",
            "m = ReduceMax<keepdims = 0>(x, one) y = Gemm<alpha = 0.02>(m, w)",
            {"w": data(8, 3)},
        ),
        ("Pad", "y = Pad(x, p, c)", {"p": [0, 0, 0, 0, 0, 1], "c": 50.0}),
        ("Trilu", "y = Trilu(x, k)", {"k": 6}),
        ("Slice", "y = Slice(x, a, b, one, k)", {"a": [0], "b": [2**62], "k": [8]}),
        ("Expand", "m = ReduceMax(x, one) y = Expand(m, t)", {"t": [1, 150, 8]}),
        ("Resize", "m = ReduceMax(x, one) y = Resize(m, , , t)", {"t": [1, 12, 8]}),
        ("Resize", "m = ReduceMax(x, one) y = Resize(m, , t)", {"t": [1.0, 50.0, 1.0]}),
        ("MaxPool", "t = Transpose<perm = [0, 2, 1]>(x) y = MaxPool<kernel_shape = [12]>(t)", {}),
        (
            "Equal",
            "a = ArgMax<axis = 1>(x) e = Equal(a, t) y = Cast<to = 1>(e)",
            {"t": np.arange(50)[:, None]},
        ),
    ],
)
def test_a_function_of_a_size_may_hide_in(op, body, weights):
    old = model(body, "float[1, 50, 8] x", one=[1], **weights)
    assert kinds(repair(old, {"x.1": (16, 64)})) == [(op, "maybe_a_size")]


def test_the_scale_of_quantised_weights_is_no_size():
    body = """q, s, z = DynamicQuantizeLinear(x) m = MatMulInteger(q, w, z) f = Cast<to = 1>(m)
        both = Mul(s, scale) y = Mul(f, both)"""
    assert repair(
        model(body, "float[1, 12, 8] x", w=np.ones((8, 3), "u1"), scale=0.0037219), LENGTH
    )


def test_a_divisor_of_16_bits_is_seen():
    old = model("y = Mul(x, c)", "float16[1, 12] x", "float16 y", c=np.float16(1 / 12))
    assert kinds(repair(old, LENGTH)) == [("Mul", "maybe_a_size")]
    old = model("y = Mul(x, c)", "float16[1, 30000] x", "float16 y", c=np.float16(1 / 30000))
    assert repair(old, LENGTH).obstacles[0]["remedies"] == ["--keep y", "--set 'y=1/(n)'"]


@pytest.mark.parametrize("number", [0, 1e-7, 1e-6, 1e-5, 0.5, 65504, -np.inf])
def test_an_ordinary_number_of_16_bits_is_no_size(number):
    old = model("y = Add(x, c)", "float16[1, 12] x", "float16 y", c=np.float16(number))
    assert repair(old, LENGTH)


@pytest.mark.parametrize(
    "options", [{"set": "y=n+1"}, {"set": "y=n,n"}, {"set": "z=n"}, {"keep": "z"}, {"batch": "z"}]
)
def test_bad_flags(options):
    with pytest.raises(shapeguard.InvalidRequestError):
        repair(model("y = Div(x, c)", "float[1, 12] x", c=12.0), LENGTH, **options)


def test_a_cut_has_one_reading_or_none(repaired, new):
    old = model("r = Reshape(x, t) y = Softmax(r)", "float[1, 12] x", t=[1, 3, 4])
    assert kinds(repair(old, {"x.1": "12*k"})) == [("Reshape", "several_readings")]
    for formula, shape in [("4*k", (1, 6, 4)), ("3*k", (1, 3, 8))]:
        repaired(old, {"x.1": formula})
        assert run(new, data(1, 24)).shape == shape


def test_a_later_node_settles_a_slice(repaired, new):
    table = data(24)
    old = model(
        "p = Slice(t, zero, end) y = Add(x, p)", "float[1, 12] x", t=table, zero=[0], end=[12]
    )
    result = repaired(old, LENGTH)
    assert (result.changes[0]["old"], result.changes[0]["new"]) == ("[12]", "[n]")
    x = data(1, 20)
    np.testing.assert_array_equal(run(new, x), x + table[:20])
    assert kinds(repair(old, {"x.1": "n", "n": (2, 25)})) == [("Add", "fails")]


def test_a_table_does_not_settle_the_slice_before_it():
    body = "p = Slice(x, zero, end, one) y = Add(p, t)"
    old = model(body, "float[1, 12] x", t=data(12), zero=[0], end=[12], one=[1])
    longer = {"x.1": (12, 24)}
    assert kinds(repair(old, longer)) == [("Slice", "maybe_a_size")]
    assert repair(old, longer, keep="p")


def test_a_size_of_one_beside_the_batch_has_two_places():
    body = "p = MaxPool<kernel_shape = [3], strides = [4]>(x) t = Transpose<perm = [0, 2, 1]>(p)"
    dims = {"x.2": (4, 16)}
    old = model(body + "y = Reshape(t, to)", "float[1, 6, 4] x", to=[1, -1, 3])
    assert kinds(repair(old, dims)) == [("Reshape", "several_readings")]
    assert repair(model(body + "y = Reshape(t, to)", "float[1, 6, 4] x", to=[-1, 2, 3]), dims)


def test_a_squeezed_size_was_one_only_in_the_example():
    body = "p = MaxPool<kernel_shape = [3], strides = [4]>(x) y = Squeeze(p, two)"
    old = model(body, "float[1, 6, 4] x", two=[2])
    assert kinds(repair(old, {"x.2": (4, 16)})) == [("Squeeze", "made_for_example")]


def test_a_grid_from_the_data_may_have_the_size_of_the_example():
    body = "m = ReduceMean(x) g = Mul(base, m) y = GridSample(x, g)"
    for side, wanted in (6, [("GridSample", "maybe_a_size")]), (5, []):
        old = model(body, "float[1, 1, 6, 6] x", base=data(1, side, side, 2))
        assert kinds(repair(old, {"x.2": (4, 9), "x.3": (4, 9)})) == wanted


def test_rows_whose_axis_is_squeezed_take_another_axis_of_one(repaired, new):
    repaired(model("y = Squeeze(x, zero)", "float[1, 1, 6] x", zero=[0]), BATCH)
    assert run(new, data(3, 1, 6)).shape == (3, 6)
    alone = model("y = Squeeze(x, zero)", "float[1, 6] x", zero=[0])
    assert kinds(repair(alone, BATCH)) == [("Squeeze", "mixes_rows")]


@pytest.mark.parametrize(("target", "declared"), [([2, 6], "float y"), ([1, -1], "float[1, 6] y")])
def test_a_named_batch_is_mended(repaired, new, target, declared):
    repaired(model("y = Reshape(x, t)", "float[n, 2, 3] x", declared, t=target), {"n": (1, 8)})
    assert run(new, data(5, 2, 3)).shape == (5, 6)


def test_a_renamed_batch_that_runs_by_accident_is_not_passed(repaired, new):
    body = "r = Reshape(x, a) s = Softmax<axis = 1>(r) y = Reshape(s, b)"
    old = model(body, "float[n, 2, 3] x", "float[n, 6] y", a=[1, -1, 3], b=[-1, 6])
    assert kinds(repair(old, {"n": (1, 8)})) == [("Reshape", "maybe_a_size")]
    repaired(old, ["n=1..8", "--optShapes=x:1x2x3"])
    x = data(3, 2, 3)
    np.testing.assert_allclose(run(new, x)[1:2], run(old, x[1:2]), atol=1e-6)


def test_a_cache_may_have_left_its_positions_in_constants():
    body = "k = Mul(x, turn) y = Concat<axis = 1>(cache, k)"
    old = model(body, "float[1, 1, 4] x, float[1, 5, 4] cache", turn=data(4))
    assert kinds(repair(old, {"cache.1": "past"})) == [("Input", "made_for_example")]
    assert repair(old, {"cache.1": "past"}, keep="cache")


def test_a_count_from_the_data_is_mended(repaired, new):
    old = model("z = NonZero(x) y = Reshape(z, t)", "float[n] x", "int64 y", t=[3])
    repaired(old, {"n": (1, 8)})
    assert run(new, np.array([0, 1, 0, 0, 2], "f")).tolist() == [1, 4]


def test_pinning_folds_shapes_and_branches(repaired, new):
    body = """s = Shape(x) n = Gather(s, zero) c = Less(n, four) y = If(c) <
        then_branch = a () => (float[?] o) { o = Reshape(x, all) },
        else_branch = b () => (float[?] o) { k = Mul(s, two) z = ConstantOfShape(k)
            o = Reshape(z, all) }>"""
    old = model(body, "float[n, 3] x", zero=0, four=4, two=2, all=[-1])
    repaired(old, {"n": 5})
    graph = onnx.load(new).graph
    assert not {"Shape", "If", "Less", "Mul"} & {node.op_type for node in graph.node}
    assert [dim.dim_value for dim in graph.output[0].type.tensor_type.shape.dim] == [60]
    repaired(old, {"n": (1, 8)})
    assert [run(new, data(n, 3)).size for n in (3, 5)] == [9, 60]


@pytest.mark.parametrize("size", [(3, 16), 6])
@pytest.mark.parametrize(
    ("body", "weights"),
    [
        ("p = Pad(x, t) y = MaxPool<kernel_shape = [2, 2]>(p)", {"t": [0, 0, 2, 2, 0, 0, 2, 2]}),
        (
            """a = Transpose<perm = [0, 3, 1, 2]>(x) r = Resize<mode = "cubic">(a, , t)
            y = Transpose<perm = [0, 2, 3, 1]>(r)""",
            {"t": [1.0, 1.0, 0.5, 0.5]},
        ),
    ],
)
def test_the_optimisers_faults_are_stepped_round(repaired, new, body, weights, size):
    old = model(body, "float[1, n, n, n] x", **weights)
    assert check(old, {"n": size}).status == "violated"
    repaired(old, {"n": size})
    x = data(1, 6, 6, 6)
    np.testing.assert_allclose(run(new, x), run(old, x, optimised=False), atol=1e-5)


def test_all_else_comes_through_byte_for_byte(repaired, new):
    old = model("m = MatMul(x, w) y = Reshape(m, t)", "float[1, 4, 6] x", w=data(6, 6), t=[1, 24])
    unknown = b"\xfa\x07\x05hello"  # field 127
    old.metadata_props.add(key="licence", value="é")
    old.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    for part in (old, old.graph, old.graph.node[1], old.graph.initializer[0], old.graph.input[0]):
        part.MergeFromString(unknown)
        part.doc_string = "kept"
    repaired(old, BATCH)
    written, loaded = new.read_bytes(), onnx.load(new)
    assert (written.count(unknown), written.count(b"kept")) == (5, 5)
    assert old.graph.initializer[0].SerializeToString() in written
    assert loaded.graph.input[0].type.tensor_type.shape.dim[0].denotation == "DATA_BATCH"
    recorded = {entry.key: entry.value for entry in loaded.metadata_props}
    assert recorded["licence"] == "é"
    assert json.loads(recorded["shapeguard.sizes"]) == {
        "version": 1,
        "dims": ["batch=1..8"],
        "assume": [],
    }
    again = new.with_name("again.onnx")
    assert repair(new, {"batch": (1, 16)}, again)
    assert again.read_bytes().count(b"shapeguard.sizes") == 1


@pytest.fixture
def external(tmp_path):
    old = model(
        "m = MatMul(x, w) y = Reshape(m, t)", "float[1, 40] x", w=data(40, 40), t=[1, 4, 10]
    )
    (tmp_path / "old").mkdir()
    onnx.save(old, tmp_path / "old" / "old.onnx", save_as_external_data=True, location="weights")
    return tmp_path / "old" / "old.onnx"


def test_external_data_follow_the_model(external, new):
    x = data(1, 40)
    for target in (external.with_name("beside.onnx"), new, new):
        assert repair(external, BATCH, target)
        np.testing.assert_array_equal(run(target, x), run(external, x))
    new.unlink()
    new.with_name("weights").write_bytes(b"another model's")
    with pytest.raises(shapeguard.InvalidRequestError, match="another file"):
        repair(external, BATCH, new)
    assert sorted(os.listdir(new.parent)) == ["old", "weights"]


def test_the_input_is_never_overwritten(external, new):
    new.symlink_to(external)
    before = external.read_bytes()
    for target in (external, new, external.with_name("weights")):
        with pytest.raises(shapeguard.InvalidRequestError, match="overwrite"):
            repair(external, BATCH, target)
    assert external.read_bytes() == before


def test_an_interrupt_leaves_nothing(program, external, new):
    os.truncate(external.with_name("weights"), 1 << 33)  # sparse, and long to copy
    flags = "--dim=x.0=batch", "--dim=batch=1..8", "--output", new
    with subprocess.Popen([program, "repair", external, *flags]) as process:
        counts = f"/proc/{process.pid}/io"
        while int(open(counts).read().split("wchar:")[1].split()[0]) < 1 << 20:  # noqa: SIM115
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)
    assert os.listdir(new.parent) == ["old"]


def test_the_command(program, tmp_path):
    def command(*words):
        return subprocess.run(
            [program, "repair", *words], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    onnx.save(ROWS["a flattened head"], tmp_path / "old.onnx")
    onnx.save(model("y = local.mystery(x)", "float[1, 4] x"), tmp_path / "odd.onnx")
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "old.onnx").read_bytes()[:50])
    flags = "--dim=x.0=batch", "--dim=batch=1..8"
    done = command("old.onnx", *flags, "--dry-run", "-o", "new.onnx")
    assert "Reshape y: [1, -1] -> [batch, 24]" in done.stdout
    assert command("odd.onnx", *flags, "-o", "new.onnx").returncode == 3
    for words in (["old.onnx"], ["cut.onnx", "-o", "new.onnx"], ["old.onnx", "-o", "no/new.onnx"]):
        assert command(*words, *flags).returncode == 2
    assert sorted(os.listdir(tmp_path)) == ["cut.onnx", "odd.onnx", "old.onnx"]
