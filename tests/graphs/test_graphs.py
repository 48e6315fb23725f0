"""Whole graphs against ONNX Runtime: indices, control flow, sequences and functions."""

# A graph reads best on one line.
# ruff: noqa: E501

import itertools
import random

import onnx.parser
import pytest
from runtime import disagreements

import shapeguard.onnx

CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 five = {5}, bool yes = {1},
    int64[1] first = {0}, int64[1] second = {1}, int64[1] last = {-1}, int64[1] huge = {999},
    float[6] table = {0, 1, 2, 3, 4, 5}, int64[6] stored = {0, 1, 2, 3, 4, 5}"""
SIZES = "s = Shape(x) n = Gather(s, zero) m = Gather(s, one)\n"


def model(body, inputs="float[n, m] x", outputs="y", functions="", weights=""):
    header = '<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1, "local": 1]>'
    return onnx.parser.parse_model(
        f"{header} g ({inputs}) => ({outputs}) <{CONSTANTS}{weights}> {{ {body} }} {functions}"
    )


def loop(operands, carried, results, body, goes_on="go"):
    return (
        f"Loop<body = round (int64 i, bool go{carried}) => (bool again, {results}) "
        f"{{ {body} again = Identity({goes_on}) }}>({operands})\n"
    )


def branch(condition, yes, no):
    return f"If<then_branch = a () => (r) {{ {yes} }}, else_branch = b () => (r) {{ {no} }}>({condition})\n"


POSITIONS = "p = Range(zero, m, one)\n"
GRAPHS = {
    "positions after an offset": "e = Add(n, m) p = Range(n, e, one) y = Gather(table, p)",
    "stored positions": "e = Unsqueeze(m, first) p = Slice(stored, first, e) q = Add(p, n) y = Gather(table, q)",
    "relative positions": POSITIONS + "c = Unsqueeze(p, last) d = Sub(p, c) q = Add(d, n) y = Gather(table, q)",
    "clipped positions": POSITIONS + "q = Clip(p, zero, n) y = Gather(table, q)",
    "wrapped positions": POSITIONS + "k = Add(n, one) q = Mod(p, k) y = Gather(table, q)",
    "chosen positions": POSITIONS + "c = Less(p, five) q = Where(c, p, n) y = Gather(table, q)",
    "a running sum of ones": "o = Expand(one, s) p = CumSum(o, one) y = Gather(table, p)",
    "the greatest position": POSITIONS + "q = Concat<axis = 0>(first, p) t = ReduceMax(q) y = Gather(table, t)",
    "a float's floor": "f = Cast<to = 1>(s) k = Constant<value_float = 0.7>() g = Mul(f, k) t = Cast<to = 7>(g) y = ConstantOfShape(t)",
    "a computed wildcard": "t = Sub(s, two) y = Reshape(x, t)",
    "a branch on a size": "c = Less(n, m) y = " + branch("c", "r = Transpose(x)", "r = Gather(x, two)"),
    "a branch on a rank": "c = Equal(n, one) v = " + branch("c", "r = Squeeze(x, first)", "r = Identity(x)") + "y = Gather(v, two)",
    "a loop over a table": "y = " + loop("m, yes", "", "float t", "t = Gather(table, i)"),
    "a loop that grows": "y = " + loop("m, yes, x", ", a", "b", "b = Concat<axis = 0>(a, x)"),
    "a loop that shrinks": "y = " + loop("two, yes, x", ", a", "b", "k = Gather(a, zero) b = Slice(a, second, huge)"),
    "a loop whose second round fails": "t = Slice(table, first, second) k = Add(m, one) y = " + loop("k, yes, t", ", a", "b", "e = Gather(a, zero) b = Slice(a, second, huge)"),
    "a loop that doubles": "k = Min(m, five) y = " + loop("k, yes, x", ", a", "b", "e = Gather(a, two) b = Concat<axis = 0>(a, a)"),
    "a loop with a counter": "k, y = " + loop("m, yes, n", ", int64 a", "int64 b, float t", "t = Gather(table, a) b = Add(a, two)"),
    "a while loop": "c = Less(zero, m) k, y = " + loop('"", c, zero', ", int64 a", "int64 b, float t", "t = Gather(table, a) b = Add(a, two) d = Less(b, m)", "d"),
    "a loop whose first round broadcasts": "z = Gather(table, first) y = " + loop("m, yes, z", ", a", "b", "b = Add(a, x)"),
    "a loop that appends": "e = SequenceEmpty() l = " + loop("n, yes, e", ", seq(float) a", "seq(float) b", "r = Gather(x, i) b = SequenceInsert(a, r)") + "y = ConcatFromSequence<axis = 1, new_axis = 1>(l)",
    "a scan": "z = ReduceSum<keepdims = 0>(x, first) k, y = Scan<num_scan_inputs = 1, body = b (a, row) => (c, d) { c = Add(a, row) d = Concat<axis = 0>(row, row) }>(z, x)",
    "chunks": "l = SplitToSequence<axis = 1>(x, two) y = SequenceAt(l, two)",
    "unbinding": "l = SplitToSequence<keepdims = 0>(x) y = ConcatFromSequence<axis = 0>(l)",
    "a list": "t = Transpose(x) a = SequenceConstruct(x, t) b = SequenceInsert(a, x, zero) c = SequenceErase(b, one) y = ConcatFromSequence<axis = 0>(c)",
    "a mask that is made twice and spread": "z = Gather(table, zero) b = Greater(x, z) c = Greater(x, z) i = NonZero(b) k = Concat<axis = 1>(i, i) u = Unsqueeze(c, first) e = Constant<value_ints = [2, 1, 1]>() v = Expand(u, e) j = NonZero(v) y = Concat<axis = 0>(k, j)",
    "a count that is used twice": "b = Cast<to = 9>(x) i = NonZero(b) e = Expand(b, s) j = NonZero(e) y = Concat<axis = 0>(i, j)",
}  # fmt: skip


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(name):
    problems, ran = disagreements(model(SIZES + GRAPHS[name]), {"n": (1, 8), "m": (0, 8)})
    assert not problems, problems[:3]
    assert ran


def test_a_function_with_an_attribute():
    function = """<domain: "local", opset_import: ["": 20]>
        Twice <along> (a) => (b) { t = Transpose(a) b = Concat<axis: int = @along>(a, t) }"""
    parsed = model("y = local.Twice<along = 1>(x)", functions=function)
    assert disagreements(parsed, {"n": (1, 4), "m": (1, 4)}) == ([], 4)


def test_a_masks_running_sum():
    body = "p = CumSum(attention_mask, one) q = Mul(p, attention_mask) y = Gather(table, q)"
    parsed = model(body, "int64[n, m] attention_mask")
    assert disagreements(parsed, {"n": (1, 2), "m": (1, 8)}) == ([], 10)


def test_a_mask_may_be_padded():
    body = (
        "t = ReduceSum(attention_mask, second) p = Sub(t, five) q = Add(p, p) y = Gather(table, q)"
    )
    parsed = model(body, "int64[n, m] attention_mask")
    dims = {"n": (1, 2), "m": (2, 7)}
    assert shapeguard.check(parsed.SerializeToString(), dims).violations[0].at["m"] == 2
    assert shapeguard.onnx.check(parsed, dims, values={"attention_mask": "full"}).ok


def test_grouped_attention_with_a_past():
    body = """l = ReduceSum<keepdims = 0>(attention_mask, second) k = Sub(l, one) lengths = Cast<to = 6>(k)
        s = Shape(attention_mask) t = Gather(s, one) total = Cast<to = 6>(t)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, do_rotary = 1>(
            x, "", "", past, past, lengths, total, angles, angles)"""
    inputs = "float[b, n, 64] x, float[b, 1, p, 16] past, int64[b, t] attention_mask"
    parsed = model(
        body, inputs, "y, keys, values", weights=f", float[5, 8] angles = {{{'1,' * 39} 1}}"
    )
    parsed.graph.input[2].type.tensor_type.shape.dim[1].dim_param = "p + n"
    problems, ran = disagreements(
        parsed, {"b": (1, 2), "n": (1, 4), "p": (0, 4)}, ties={"p_n": "p + n"}
    )
    assert not problems, problems[:3]
    assert ran


def random_step(chance, x, y):
    """Lines that make the matrix `y` from the matrix `x`, with sizes from those of the input."""

    def size(name):
        op = chance.choice(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"])
        left = chance.choice("nm")
        right = chance.choice(["one", "two", "five", *("nm" if op not in ("Div", "Mod") else "")])
        return f"{name}0 = {op}({left}, {right}) {name} = Unsqueeze({name}0, first)\n"

    a, b, t = f"{y}a", f"{y}b", f"{y}t"
    axis, pair = chance.randrange(2), f"{t} = Concat<axis = 0>({a}, {b})"
    along = ["first", "second"][axis]
    return size(a) + size(b) + chance.choice([
        f"{y} = Slice({x}, {a}, {b}, {along})",
        f"{y} = Slice({x}, {a}, {b}, {along}, last)",
        f"{pair} {y} = Pad({x}, {t}, \"\", {along})",
        f"{pair} {y} = Expand({x}, {t})",
        f"{t} = Concat<axis = 0>(second, {a}) {y} = Tile({x}, {t})",
        f"{t} = Concat<axis = 0>(last, {a}) {y} = Reshape({x}, {t})",
        f"{y} = Concat<axis = {axis}>({x}, x)",
        f"{y} = Add({x}, x)",
        f"{t} = Transpose({x}) {y} = MatMul({t}, x)",
        f"{t} = Range({a}0, {b}0, one) {y} = Gather<axis = {axis}>({x}, {t})",
        f"{y}, {t} = TopK<axis = {axis}>({x}, {a})",
        f"{y}, {t} = Split<axis = {axis}, num_outputs = 2>({x})",
    ]) + "\n"  # fmt: skip


@pytest.mark.parametrize("seed", range(150))
def test_a_random_chain(seed):
    chance = random.Random(seed)
    names = ["x", *(f"v{step}" for step in range(chance.randint(1, 3))), "y"]
    body = SIZES + "".join(random_step(chance, *pair) for pair in itertools.pairwise(names))
    problems, _ = disagreements(model(body), {"n": (0, 7), "m": (1, 7)})
    assert not problems, (problems[:3], body)
