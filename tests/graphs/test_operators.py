"""Each operator's rule against ONNX Runtime, with every named size from 0 to 4."""

import re

import numpy as np
import pytest
from onnx import helper, numpy_helper
from runtime import disagreements

DOMAINS = {"": "", "ms": "com.microsoft", "ml": "ai.onnx.ml"}
TYPES = {"f": np.float32, "l": np.int64, "i": np.int32, "u": np.uint8, "b": np.bool_, "c": np.int8}


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


class SizeOf:
    """An operand that is the shape of a tensor with these sizes, or as a scalar its first size."""

    def __init__(self, sizes, scalar=False, dtype=np.int64):
        self.sizes, self.scalar, self.dtype = sizes, scalar, dtype


def declare(name, text):
    """`l:n,3` has 64-bit integers and the shape (n, 3). Without a letter it has floats."""
    letter, _, dims = text.rpartition(":")
    shape = [int(dim) if dim.isdigit() else dim for dim in dims.split(",") if dim]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(TYPES[letter or "f"]))
    return helper.make_tensor_value_info(name, kind, shape)


def model_of(op, operands, outputs=1, opset=23, **attributes):
    nodes, inputs, weights, names = [], [], [], []
    for index, operand in enumerate(operands):
        name = "" if operand is None else f"in{index}"
        names.append(name)
        if isinstance(operand, str):
            inputs.append(declare(name, operand))
        elif isinstance(operand, SizeOf):
            inputs.append(declare(f"of{index}", operand.sizes))
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
            nodes.append(
                helper.make_node(
                    "Size" if operand.scalar else "Shape", [f"of{index}"], [f"size{index}"]
                )
            )
            nodes.append(helper.make_node("Cast", [f"size{index}"], [name], to=kind))
        elif operand is not None:
            weights.append(numpy_helper.from_array(np.asarray(operand), name))
    domain, _, op = op.rpartition(".")
    results = [f"out{index}" for index in range(outputs)]
    nodes.append(helper.make_node(op, names, results, domain=DOMAINS[domain], **attributes))
    graph = helper.make_graph(
        nodes, op, inputs, list(map(helper.make_empty_tensor_value_info, results)), weights
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    opsets.append(helper.make_opsetid("ai.onnx.ml", 3))
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def case(op, *operands, **attributes):
    return pytest.param(op, operands, attributes, id=op)


SCALE, ZERO = np.float32(0.5), np.uint8(0)
Q = (SCALE, ZERO)
UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu
    HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Reciprocal Relu Round Selu
    Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh ThresholdedRelu Bernoulli
    RandomNormalLike RandomUniformLike Size Shape Transpose EyeLike Softmax LogSoftmax Hardmax
    LpNormalization Flatten NonZero Trilu Det Squeeze Multinomial ms.Gelu ms.QuickGelu ms.Inverse
    ms.Trilu"""
BINARY = """Add Sub Mul Div Pow Max Min Sum Mean Equal Less LessOrEqual Greater GreaterOrEqual PRelu
    MatMul"""
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
TREE = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [2, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_values": [0.5, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}
LEAVES = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 1], "weights": [1.0, 1.0]}
VECTORS = {"kernel_type": "RBF", "kernel_params": [1.0, 0.0, 3.0], "support_vectors": [0.5] * 8}
GROUPED = {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}


def grouped(width, *more, **attributes):
    """One token after a past of m, whose length is stated as n, in a total of k."""
    past, total = f"1,1,m,{width}", SizeOf("k", True, np.int32)
    operands = (f"1,1,{4 * width}", None, None, past, past, SizeOf("n", dtype=np.int32), total)
    return case("ms.GroupQueryAttention", *operands, *more, **GROUPED, **attributes)


CASES = [
    *(case(op, "n,m", opset=21) for op in UNARY.split()),
    *(case(op, "n,m", "k,m") for op in BINARY.split()),
    *(case(op, "b:n,m", "b:k") for op in ("And", "Or", "Xor")),
    *(case(op, "l:n,m", "l:k") for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor")),
    *(case(f"Reduce{op}", "n,m,2", ints(1), keepdims=0) for op in REDUCTIONS.split()),
    case("Not", "b:n"),
    case("BitwiseNot", "l:n"),
    case("BitShift", "u:n", "u:m", direction="LEFT"),
    case("Swish", "n", opset=24),
    case("Cast", "n,m", to=7),
    case("CastLike", "n", "l:m"),
    case("Div", np.int64(6), SizeOf("n,m")),
    case("Mod", np.int64(6), SizeOf("n")),
    case("Clip", "n", SCALE, "m"),
    case("Dropout", "n,m", outputs=2),
    case("Where", "b:n,1", "m", "k,1"),
    case("ReduceMax", "n,m", ints(-1)),
    case("ReduceSum", "n,m"),
    case("ReduceSum", "n,m", noop_with_empty_axes=1),
    case("ReduceMean", "n,m", axes=[0], opset=13),
    case("ArgMax", "n,m", axis=1),
    case("ArgMin", "n,m", axis=-2, keepdims=0),
    case("CumSum", "n,m", np.int64(1)),
    case("TopK", "n,m", SizeOf("k"), outputs=2),
    case("TopK", "n,m", k=2, outputs=2, opset=9),
    case("Reshape", "n,m", SizeOf("k,m")),
    case("Reshape", "n,m", SizeOf("k,m"), allowzero=1),
    case("Reshape", "n,m", ints(0, -1)),
    case("Reshape", "n,m,2", ints(-1, 3)),
    case("Reshape", "n", SizeOf("m,k")),
    case("Squeeze", "n,m", ints(1)),
    case("Unsqueeze", "n,m", ints(-1, 0)),
    case("Expand", "n,m", SizeOf("k,1,m")),
    case("Tile", "n,2", SizeOf("m,k")),
    case("DepthToSpace", "1,n,m,1", blocksize=2),
    case("SpaceToDepth", "k,1,n,m", blocksize=2),
    case("Concat", "n,m", "2,k", axis=0),
    case("Split", "n,m", outputs=2, opset=13),
    case("Split", "n", outputs=3, num_outputs=3),
    case("Split", "n", SizeOf("m,k"), outputs=2),
    case("Slice", "n", SizeOf("m"), SizeOf("k")),
    case("Slice", "n,m", ints(-3, 5), ints(-9, 2**63 - 1), ints(0, 1), ints(-2, -1)),
    case("Slice", "n", starts=[-3], ends=[3], opset=9),
    *(
        case("Pad", "n,m", ints(0, *pads[:1], 0, *pads[1:]), mode=mode)
        for mode in ("constant", "edge", "reflect", "wrap")
        for pads in ((1, 2), (0, 0), (-1, -2), (2, -1))
    ),
    case("CenterCropPad", "n,m", SizeOf("k,2")),
    case("ReverseSequence", "n,m", ints(1, 2)),
    case("Gather", "n,m", ints(2, -2), axis=1),
    case("Gather", "n,m", "l:k"),
    case("Gather", "n", SizeOf("m,k")),
    case("GatherElements", "n,m", "l:k,2"),
    case("GatherND", "n,m,2", ints(1, 2)[None]),
    case("GatherND", "n,m", "l:k,1", batch_dims=1),
    case("ScatterElements", "n,m", "l:k,2", "k,2"),
    case("Scatter", "n,2", "l:m,2", "k,2", opset=10),
    case("ScatterND", "n,m", "l:k,1", "k,2"),
    case("OneHot", "l:n", SizeOf("m", True), floats(0, 1)),
    case("Compress", "n,2", "b:m", axis=0),
    case("Unique", "n,m", outputs=4, axis=0),
    case("Unique", "n,m", outputs=4),
    case("NonMaxSuppression", "k,n,4", "1,2,m", ints(3)),
    case("ConstantOfShape", SizeOf("n,m")),
    case("Range", SizeOf("n", True), SizeOf("m", True), SizeOf("k", True)),
    case("Range", SCALE, SizeOf("m", True, np.float32), np.float32(0.3)),
    *(case(op, SizeOf("n", True)) for op in ("HannWindow", "HammingWindow", "BlackmanWindow")),
    case("AffineGrid", "n,2,3", SizeOf("m,1,k,2")),
    case("GridSample", "n,1,m,2", "k,2,3,2"),
    case("MatMul", "n,2,m", "k,3,1"),
    case("MatMul", "n", "m,k"),
    case("MatMul", "n,m,k", "k"),
    case("MatMul", "n,2,k", "m,k,1"),
    case("MatMul", "n,k", "m,k,2"),
    case("MatMul", "n,m,2,2", "k,2,2"),
    case("MatMul", "k", "n,k,m"),
    case("TopK", "n,2,m", ints(1), axis=1, outputs=2),
    case("OneHot", "l:n,m", np.int64(2), floats(0, 1), axis=1),
    case("ReduceL1", "n,m", keepdims=0),
    case("Gemm", "n,m", "3,k", "n", transB=1),
    case("Einsum", "n,m", "k,2", equation="ij,jk"),
    case("Einsum", "n,m,2", "k,2", equation="...j,kj->k..."),
    case("Einsum", "n,m", equation="ii->i"),
    case("MatMulInteger", "u:n,m", "u:k,2"),
    case("QLinearMatMul", "u:n,m", *Q, "u:k,2", *Q, *Q),
    case("QuantizeLinear", "n,m", ones(3), ones(3, dtype=np.uint8)),
    case("DequantizeLinear", "u:n,m", ones(2, 2), block_size=2),
    case("DynamicQuantizeLinear", "n,m", outputs=3),
    case("Conv", "n,k,m", ones(2, 2, 3), ones(2), pads=[1, 0], strides=[2]),
    case("Conv", "n,2,m", ones(2, 1, 2), pads=[1, 1], group=2),
    case("Conv", "1,1,n,m", ones(1, 1, 2, 2), dilations=[2, 1]),
    case("Conv", "n,1,m", ones(1, 1, 3), auto_pad="SAME_LOWER", strides=[2]),
    case("Conv", "1,1,m", ones(1, 1, 2), auto_pad="SAME_UPPER", dilations=[2], may_never_run=True),
    case("ConvInteger", "u:n,1,m,2", ones(1, 1, 3, 1, dtype=np.uint8)),
    case("QLinearConv", "u:n,1,m,2", *Q, ones(1, 1, 3, 1, dtype=np.uint8), *Q, *Q),
    case("ConvTranspose", "n,k,m", ones(2, 1, 2), pads=[1, 1], strides=[2]),
    case("ConvTranspose", "1,1,m", ones(1, 1, 4), pads=[0, 1]),
    case("ConvTranspose", "n,1,m", ones(1, 1, 1), auto_pad="SAME_UPPER", strides=[3]),
    case("ConvTranspose", "1,1,m", ones(1, 1, 3), strides=[2], output_shape=[6]),
    *(
        case(op, "n,k,m", kernel_shape=[3], strides=[2], **more)
        for op in ("MaxPool", "AveragePool", "LpPool")
        for more in (
            {},
            {"ceil_mode": 1, "pads": [1, 1]},
            {"auto_pad": "SAME_UPPER"},
            {"ceil_mode": 1, "dilations": [2]},
        )
    ),
    case("MaxPool", "1,1,m", kernel_shape=[2], auto_pad="SAME_UPPER", dilations=[2], outputs=2),
    *(case(op, "n,k,m", opset=21) for op in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")),
    case("MaxUnpool", "1,n,m", "l:1,n,k", kernel_shape=[2], strides=[2]),
    case("Col2Im", "1,k,n", SizeOf("m,2"), ints(2, 1)),
    case("MaxRoiPool", "2,n,2,2", "m,5", pooled_shape=[2, 2], opset=21),
    case("RoiAlign", "k,2,3,3", "n,4", "l:m", opset=21),
    case("Resize", "n,m", None, floats(0.7, 1.5)),
    case("Resize", "n,m", None, None, SizeOf("k,2")),
    case("Resize", "n,m,2,2", None, None, SizeOf("2,k,3,3"), mode="linear"),
    case("Resize", "n,m,2,2", None, None, SizeOf("2,k,3,2"), mode="cubic"),
    case("Resize", "n,m", None, None, ints(3, 4), keep_aspect_ratio_policy="not_larger", least=1),
    case("Upsample", "n,m", floats(1, 2.5), opset=9),
    case("DFT", "n,m,k", onesided=1),
    case("DFT", "1,m,2", SizeOf("k", True), opset=17),
    case("STFT", "n,m,1", np.int64(2), None, SizeOf("k", True)),
    case("BatchNormalization", "n,m,k", *[ones(2)] * 4),
    case("InstanceNormalization", "n,m,k", ones(2), ones(2)),
    case("GroupNormalization", "n,m,k", ones(4), ones(4), num_groups=2),
    case("LRN", "n,m,k,1", size=3),
    case("MeanVarianceNormalization", "n,m,k,1"),
    case("LayerNormalization", "n,m", "k", ones(1), outputs=3),
    case("RMSNormalization", "n,m,2", "k,2", axis=1),
    case("SimplifiedLayerNormalization", "n,m", "k"),
    case("NegativeLogLikelihoodLoss", "n,m", "l:k", reduction="none"),
    case("SoftmaxCrossEntropyLoss", "n,m", "l:k", outputs=2),
    *(
        case(op, "n,m,k", ones(1, 2 * gates, 3), ones(1, 2 * gates, 2), outputs=2, hidden_size=2)
        for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4))
    ),
    case(
        "LSTM",
        "n,m,3",
        ones(2, 8, 3),
        ones(2, 8, 2),
        None,
        "i:m",
        "2,k,2",
        outputs=3,
        hidden_size=2,
        direction="bidirectional",
    ),
    case("Attention", "n,2,m,4", "1,1,k,4", "1,1,k,4"),
    case("Attention", "2,m,8", "2,k,4", "2,n,4", q_num_heads=2, kv_num_heads=1),
    case("Attention", "2,2,2,4", "2,2,3,4", "2,2,3,4", "n,1,m,k"),
    case("Attention", "2,2,2,4", "2,2,3,4", "2,2,3,4", "m,k", opset=24),
    case("Attention", "1,2,n,4", "1,2,n,4", "1,2,n,4", None, "1,2,m,4", "1,2,k,4", outputs=4),
    case("RotaryEmbedding", "n,2,m,4", "k,2", "k,2", "l:2,m"),
    case("RotaryEmbedding", "n,m,8", "k,m,2", "k,m,2", num_heads=2),
    case("ms.RotaryEmbedding", "n,m,8", "l:2,m", "k,2", "k,2"),
    case("ms.RotaryEmbedding", "n,2,m,4", ints(1), "k,2", "k,2"),
    case("ms.Attention", "n,m,4", ones(4, 12), ones(12), "i:k,2", num_heads=2),
    case("ms.Attention", "n,2,4", ones(4, 12), ones(12), "i:k", num_heads=2),
    case("ms.Attention", "1,m,4", ones(4, 12), ones(12), None, "2,n,2,k,2", num_heads=2, outputs=2),
    case("ms.Attention", "2,2,4", ones(4, 12), ones(12), None, None, "n,m,k,2", num_heads=2),
    case(
        "ms.QAttention",
        "u:n,m,4",
        ones(4, 12, dtype=np.uint8),
        ones(12),
        SCALE,
        SCALE,
        "i:k,m",
        num_heads=2,
    ),
    case("ms.MultiHeadAttention", "n,m,4", "2,k,4", "2,3,6", num_heads=2),
    case("ms.MultiHeadAttention", "2,2,4", "2,m,4", "2,m,4", None, "i:n,k", num_heads=2),
    case(
        "ms.MultiHeadAttention",
        "1,n,4",
        "1,n,4",
        "1,n,4",
        None,
        None,
        "1,1,n,k",
        "1,2,m,2",
        "1,2,m,2",
        num_heads=2,
        outputs=3,
    ),
    case("ms.MultiHeadAttention", "1,n,4", "1,k,m,2", "1,k,m,2", num_heads=2),
    case(
        "ms.EmbedLayerNormalization",
        "i:n,m",
        None,
        ones(5, 4),
        ones(3, 4),
        None,
        ones(4),
        ones(4),
        "i:n,k",
        outputs=2,
    ),
    case(
        "ms.EmbedLayerNormalization",
        "i:n,m",
        None,
        ones(5, 4),
        ones(3, 4),
        None,
        ones(4),
        ones(4),
        None,
        "i:k,m",
        outputs=2,
    ),
    case("ms.SkipLayerNormalization", "n,m,4", "k,2,4", ones(4), ones(4)),
    case("ms.SkipSimplifiedLayerNormalization", "n,m,4", "k,4", ones(4)),
    case("ms.BiasGelu", "n,m", "k"),
    case("ms.FastGelu", "n,m", "k"),
    case("ms.FusedMatMul", "n,m,2", "k,3,2", transB=1),
    case("ms.FusedMatMul", "n,m,2", "k,2,3", transBatchA=1),
    case("ms.FusedGemm", "n,m", "k,2", ones(2), activation="Relu"),
    case("ms.FusedConv", "n,1,m", ones(1, 1, 2), ones(1), "n,1,k", activation="Relu"),
    case("ms.FusedConv", "1,1,m,1", ones(1, 1, 2, 1), ones(1), "1,1,k,1", may_never_run=True),
    case(
        "ms.MatMulNBits",
        "n,m,8*k",
        ones(2, 1, 8, dtype=np.uint8),
        ones(2),
        K=16,
        N=2,
        bits=4,
        block_size=16,
    ),
    case("ms.DynamicQuantizeMatMul", "n,m", "u:k,2", SCALE),
    case("ms.MatMulIntegerToFloat", "u:n,m", "u:k,2", SCALE, SCALE, None, None, ones(2)),
    case("ms.QGemm", "u:n,m", *Q, "u:k,2", *Q, None, *Q),
    case("ms.QLinearAdd", "u:n,m", *Q, "u:k", *Q, *Q),
    case("ms.QLinearMul", "u:n", *Q, "u:k,1", *Q, *Q),
    case("ms.QLinearConcat", *Q, "u:n,m", *Q, "u:2,k", *Q, axis=0),
    case("ms.QLinearWhere", "b:n", "u:m", *Q, "u:k", *Q, *Q),
    case("ms.QLinearSigmoid", "u:n", *Q, *Q),
    case("ms.QLinearLeakyRelu", "u:n", *Q, *Q),
    case("ms.QLinearSoftmax", "u:n,m", *Q, *Q, axis=-1, opset_=13),
    case("ms.QLinearGlobalAveragePool", "u:n,m,k,2", *Q, *Q, channels_last=1),
    case("ms.QLinearAveragePool", "u:n,k,m,2", *Q, *Q, kernel_shape=[2, 2]),
    case(
        "ms.DynamicQuantizeLSTM",
        "n,m,k",
        ones(1, 3, 8, dtype=np.uint8),
        ones(1, 2, 8, dtype=np.uint8),
        *[None] * 5,
        *[floats(1), ones(1, dtype=np.uint8)] * 2,
        outputs=3,
        hidden_size=2,
    ),
    case(
        "ms.GatherBlockQuantized",
        ones(3, 8, dtype=np.uint8),
        SizeOf("n,m"),
        ones(3, 1),
        bits=4,
        block_size=16,
    ),
    case("ms.MoE", "n,m,4", "k,2", ones(2, 8, 4), None, ones(2, 4, 8), k=1),
    grouped(8),
    grouped(12, may_never_run=True),
    grouped(16, ones(3, 8), ones(3, 8), do_rotary=1),
    grouped(16, ones(3, 16), ones(3, 16), do_rotary=1, may_never_run=True),
    grouped(16, ones(3, 8), ones(3, 8), "l:1,m", do_rotary=1),
    case("Attention", "1,2,2,4", "1,2,3,4", "1,2,3,4", "m,k", None, None, ints(2), opset=24),
    case("Attention", "1,2,2,4", "1,2,3,4", "1,2,3,4", *[None] * 3, SizeOf("n"), opset=24),
    case("Attention", *["1,2,n,4"] * 3, None, *["1,2,m,4"] * 2, may_never_run=True),
    case("ms.RotaryEmbedding", "1,2,2,4", "l:1,2", "3,k", "3,k"),
    case("ms.RotaryEmbedding", "1,2,16", "l:1,2", "3,k", "3,k", num_heads=2),
    case(
        "ms.RotaryEmbedding", "1,2,16", "l:1,2", "3,k", "3,k", num_heads=2, rotary_embedding_dim=4
    ),
    case(
        "ms.RotaryEmbedding", "1,2,2,8", "l:1,2", "3,k", "3,k", num_heads=2, rotary_embedding_dim=4
    ),
    case("RotaryEmbedding", "1,2,2,8", "3,k", "3,k", "l:1,2", rotary_embedding_dim=4),
    case("ms.MultiHeadAttention", "n,m,2,3,2", num_heads=2, may_never_run=True),
    case("ms.MultiHeadAttention", "n,m,4", "n,k,2,2,2", num_heads=2, may_never_run=True),
    case(
        "ms.MultiHeadAttention",
        *("1,n,4", "1,n,4", "1,n,2*k", None, None, None, "1,2,m,2", "1,2,m,k"),
        num_heads=2,
        outputs=3,
    ),
    *(
        case(
            "ms.MultiHeadAttention",
            *(
                *["1,n,4"] * 3,
                None,
                None,
                None,
                *["1,2,m,2"] * 2,
                SizeOf("k", dtype=np.int32),
                beams,
            ),
            num_heads=2,
            outputs=3,
        )
        for beams in (None, "i:1,1,m")
    ),
    case(
        "ms.Attention",
        *("1,n,4", ones(4, 12), ones(12), None, "2,1,2,m,2", None, SizeOf("k", dtype=np.int32)),
        num_heads=2,
        past_present_share_buffer=1,
        may_never_run=True,
        outputs=2,
    ),
    case("Pow", SizeOf("n,m"), SCALE),
    case("Upsample", "2,2", SizeOf("n,m", dtype=np.float32), opset=9),
    case("Resize", "n,m", None, None, ints(3), axes=[-1], may_never_run=True),
    case("ConvTranspose", "1,1,m", ones(1, 1, 2), strides=[3], output_shape=[9]),
    case("ConvTranspose", "1,1,m", ones(1, 1, 2), strides=[2], output_padding=[1]),
    case("ml.Binarizer", "n,m"),
    case("ml.Normalizer", "n,m", norm="L1"),
    case("ml.Normalizer", "n", norm="MAX"),
    *(case("ml.Scaler", x, scale=[1.0, 2.0], offset=[0.0, 1.0]) for x in ("n", "n,m", "n,m,k")),
    case("ml.Scaler", "l:n,m", scale=[2.0], offset=[1.0]),
    case("ml.Imputer", "n,m", imputed_value_floats=[1.0, 2.0], replaced_value_float=0.0),
    case("ml.LabelEncoder", "l:n,m", keys_int64s=[0], values_floats=[2.0]),
    case("ml.CategoryMapper", "l:n,m", cats_int64s=[0], cats_strings=["a"], default_string="b"),
    case("ml.OneHotEncoder", "l:n,m", cats_int64s=[0, 1, 2]),
    *(case("ml.ArrayFeatureExtractor", x, SizeOf("k,1")) for x in ("n", "n,m")),
    case("ml.FeatureVectorizer", "n,m", "k,2", inputdimensions=[3, 1]),
    case("ml.ZipMap", "n,m", classlabels_int64s=[4, 5]),
    *(case("ml.LinearRegressor", x, coefficients=[1.0] * 4, targets=2) for x in ("n", "n,m")),
    *(
        case(
            "ml.LinearClassifier",
            "n,m",
            coefficients=[1.0] * 2 * rows,
            intercepts=[0.0] * rows,
            classlabels_ints=list(range(max(rows, 2))),
            outputs=2,
        )
        for rows in (1, 2, 3)
    ),
    *(
        case(
            "ml.TreeEnsembleClassifier",
            x,
            **TREE,
            **{f"class_{name}": values for name, values in LEAVES.items()},
            classlabels_int64s=[0, 1],
            outputs=2,
            may_never_run=x == "n",
        )
        for x in ("n", "n,m")
    ),
    case(
        "ml.TreeEnsembleRegressor",
        "n,m",
        **TREE,
        **{f"target_{name}": values for name, values in LEAVES.items()},
        n_targets=2,
    ),
    case("ml.SVMRegressor", "n,m", **VECTORS, n_supports=4, coefficients=[1.0] * 4, rho=[0.0]),
    *(
        case(
            "ml.SVMClassifier",
            "n,m",
            **VECTORS,
            vectors_per_class=[4 // classes] * classes,
            coefficients=[1.0] * 4 * (classes - 1),
            rho=[0.0] * (classes * (classes - 1) // 2),
            classlabels_ints=list(range(classes)),
            outputs=2,
        )
        for classes in (2, 4)
    ),
]


def built(op, operands, attributes):
    """The case's model, and the ranges of its sizes."""
    attributes = dict(attributes)
    least, own_opset = attributes.pop("least", 0), attributes.pop("opset_", None)
    attributes.pop("may_never_run", None)
    model = model_of(op, operands, **attributes)
    if own_opset:
        model.graph.node[-1].attribute.append(helper.make_attribute("opset", own_opset))
    names = re.findall(r'dim_param: "(?:\d\*)?(\w)"', str(model.graph.input))
    return model, dict.fromkeys(names, (least, 4))


@pytest.mark.parametrize(("op", "operands", "attributes"), CASES)
def test_operator(op, operands, attributes):
    problems, ran = disagreements(*built(op, operands, attributes))
    assert not problems, f"{len(problems)}: {problems[:2]} ... {problems[-1]}"
    assert ran or attributes.get("may_never_run")
