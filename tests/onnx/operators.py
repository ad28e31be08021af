"""Models with a node of every operator, whose result is an output under the operator's name."""

from typing import Any

import numpy as np
import onnx
from graphs import BOOL, FLOAT, INT32, INT64, UINT8, Graph, noise, random
from onnx import helper, numpy_helper


class Catalogue(Graph):
    """`add` gives each of some operators the same inputs."""

    def __init__(self, opset: int, **inputs: tuple[int, list[Any]]) -> None:
        super().__init__(opset, **inputs)
        self.outputs: dict[str, tuple[int, str]] = {}

    def add(self, names: str, *inputs: Any, gives: int = FLOAT, shown: int = -1, **attributes: Any) -> None:
        for name in names.split():
            result = getattr(self, name)(*inputs, **attributes)
            self.outputs[name] = (gives, result if isinstance(result, str) else result[shown])


def body(text: str) -> onnx.GraphProto:
    return onnx.parser.parse_graph(text)


def basic() -> None:
    shapes = {"x": [2, 6], "y": [2, 6], "unit": [2, 6], "positive": [2, 6], "image": [1, 2, 4, 5]}
    ports: dict[str, tuple[int, list[Any]]] = {name: (FLOAT, shape) for name, shape in shapes.items()}
    ports |= {"i": (INT64, [2, 6]), "j": (INT64, [2, 6]), "p": (BOOL, [2, 6]), "q": (BOOL, [2, 6]), "flag": (BOOL, [])}
    g = Catalogue(24, **ports)

    def branch(operator: str) -> onnx.GraphProto:
        result = helper.make_tensor_value_info(f"if_{operator}", FLOAT, [2, 6])
        return helper.make_graph([helper.make_node(operator, ["x"], [result.name])], operator, [], [result])

    g.add(
        "Neg Abs Sign Reciprocal Floor Ceil Round Exp Erf Sin Cos Tan Atan Sinh Cosh Tanh Asinh Identity Dropout", "x"
    )
    g.add("Relu LeakyRelu ThresholdedRelu Elu Celu Selu Gelu Sigmoid HardSigmoid HardSwish Swish Mish", "x")
    g.add("Softplus Softsign Softmax LogSoftmax Transpose Trilu", "x")
    g.add("Asin Acos Atanh", "unit")
    g.add("Sqrt Log Acosh", "positive")
    g.add("Add Sub Mul Div PRelu", "x", "y")
    g.add("Min Max Sum Mean", "x", "y", "unit")
    g.add("Pow", "positive", "x")
    g.add("Clip", "x", -0.5, 1.0)
    g.add("Mod BitwiseAnd BitwiseOr BitwiseXor", "i", "j", gives=INT64)
    g.add("BitwiseNot", "i", gives=INT64)
    g.add("Equal Less LessOrEqual Greater GreaterOrEqual", "i", "j", gives=BOOL)
    g.add("IsNaN IsInf", g.Log(g.Round("x")), gives=BOOL)
    g.add("Not", "p", gives=BOOL)
    g.add("And Or Xor", "p", "q", gives=BOOL)
    g.add("Where", "p", "x", "y")
    g.add("Cast", "x", gives=INT64, to=INT64)
    g.add("CastLike", "i", "x")

    g.add("ReduceSum ReduceMean ReduceProd ReduceMin ReduceMax ReduceL1 ReduceL2 ReduceSumSquare", "x", [1])
    g.add("ReduceLogSum ReduceLogSumExp", "positive", [0])
    g.add("ArgMax ArgMin", "x", gives=INT64, axis=1)
    g.add("CumSum", "x", 1)
    g.add("LayerNormalization", "x", noise(6), noise(6))
    g.add("RMSNormalization", "x", noise(6))
    g.add("InstanceNormalization", "image", noise(2), noise(2))
    g.add("BatchNormalization", "image", noise(2), noise(2), noise(2), 1 + noise(2))

    g.add("Gemm", "x", "y", noise(2), transB=1, alpha=0.5)
    g.add("MatMul", "x", noise(6, 3))
    g.add("Einsum", "x", "y", equation="ij,ik->jk")
    g.add("Conv", "image", noise(3, 2, 3, 3), noise(3), pads=[1, 0, 1, 1])
    g.add("ConvTranspose", "image", noise(2, 1, 2, 2), strides=[2, 1])
    g.add("MaxPool AveragePool", "image", kernel_shape=[2, 3], strides=[2, 1])
    g.add("GlobalAveragePool GlobalMaxPool", "image")
    g.add("Resize", "image", "", "", [1, 2, 3, 7], mode="linear")

    g.add("Reshape", "x", [3, -1])
    g.add("Flatten", "image", axis=2)
    g.add("Squeeze Unsqueeze", "image", [0])
    g.add("Expand", "x", [2, 1, 6])
    g.add("Shape Size", "image", gives=INT64)
    g.add("Concat", "x", "y", axis=0)
    g.add("Split", "x", [2, 4], axis=1, results=2)
    g.add("Slice", "x", [4], [0], [1], [-2])
    g.add("Pad", "x", [1, 0, 0, 2], 0.25)
    g.add("Tile", "x", [2, 1])
    g.add("Gather GatherElements", "x", "i", axis=1)
    g.add("GatherND", "x", [[1, 4], [0, -1]])
    g.add("ScatterND", "x", [[1, 4], [0, 2]], [7.0, 8.0])
    g.add("If", "flag", then_branch=branch("Neg"), else_branch=branch("Abs"))
    g.add("Constant", value_floats=[1.5, -2.0])
    g.add("ConstantOfShape", g.Shape("x"), value=numpy_helper.from_array(np.array([2.5], np.float32)))
    g.add("Range", 1.0, 3.0, 0.75)

    inputs: dict[str, Any] = {name: noise(*shape, scale=1.5) for name, shape in shapes.items()}
    inputs["unit"] = np.round(np.tanh(inputs["unit"]) * 0.9, 3)
    inputs["positive"] = 1 + np.abs(inputs["positive"])
    inputs["i"] = np.array([[-6, 5, 0, 3, -1, 2], [4, 4, -3, 1, 5, -2]])
    inputs["j"] = np.array([[4, 5, -3, 2, -1, 7], [-3, 9, 2, 1, 3, -5]])
    inputs |= {"p": inputs["i"] > 0, "q": inputs["j"] > 2, "flag": np.array(True)}
    g.save("operators", [inputs], False, **g.outputs)


def of_any_length() -> None:
    """The second case has other lengths, so that it tests which of them a plan may be reused for."""
    g = Catalogue(24, x=(FLOAT, ["rows", 6]), image=(FLOAT, [1, 4, "height", "width"]), labels=(INT64, ["rows"]))
    steps = g.Unsqueeze("x", [1])
    heads = g.Reshape("x", [1, 1, -1, 6])

    g.add("Shrink Hardmax LpNormalization", "x")
    g.add("EyeLike", "x", k=1)
    g.add("OneHot", "labels", 6, [-1.0, 3.0])
    g.add("BitShift", g.Cast("labels", to=UINT8), np.uint8(5), gives=UINT8, direction="LEFT")
    g.add("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "x", "labels", abs(noise(6)), ignore_index=2)
    g.add("TopK", "x", [2], axis=0, results=2, gives=INT64)
    g.add("Unique", "labels", sorted=0, results=3, gives=INT64)
    g.add("NonZero", g.Relu("x"), gives=INT64)
    g.add("Compress", "x", g.Greater("labels", 1), axis=0)
    g.add("ScatterElements", noise(6), "labels", g.Gather("x", 0, axis=1), reduction="add")
    g.add("TensorScatter", noise(1, 1, 9, 6), heads, [1])
    g.add("ReverseSequence", "x", "labels", batch_axis=0, time_axis=1)
    boxes, scores = (g.Unsqueeze(g.Slice("x", [start], [end], [1]), [0]) for start, end in [(0, 4), (4, 6)])
    g.add("NonMaxSuppression", boxes, g.Transpose(scores, perm=[0, 2, 1]), [3], [0.1], [-1.0], gives=INT64)

    g.add("MeanVarianceNormalization", "image")
    g.add("LRN", "image", size=3, alpha=0.5)
    g.add("LpPool", "image", kernel_shape=[2, 2], p=3)
    g.add("GroupNormalization", "image", noise(4), noise(4), num_groups=2)
    g.add("DepthToSpace SpaceToDepth", "image", blocksize=2)
    g.add("CenterCropPad", "image", [3, 7], axes=[2, 3])
    g.add(
        "MaxUnpool",
        *g.MaxPool("image", kernel_shape=[2, 2], strides=[2, 2], results=2),
        kernel_shape=[2, 2],
        strides=[2, 2],
    )
    g.add("Col2Im", g.Reshape(g.Slice("x", [0], [4]), [1, 4, 6]), [3, 4], [2, 2])
    g.add("AffineGrid", g.Reshape(g.Gather("x", 0), [1, 2, 3]), [1, 1, 2, 3])
    g.add("GridSample", "image", g.Reshape(g.Tanh("x"), [1, -1, 3, 2]))

    g.add("RNN", steps, noise(1, 3, 6), noise(1, 3, 3), noise(1, 6), hidden_size=3)
    g.add("GRU", steps, noise(1, 9, 6), noise(1, 9, 3), noise(1, 18), hidden_size=3, direction="reverse")
    g.add("LSTM", steps, noise(2, 12, 6), noise(2, 12, 3), noise(2, 24), hidden_size=3, direction="bidirectional")
    g.add("Attention", heads, heads, g.Neg(heads), is_causal=1)
    g.add("RotaryEmbedding", heads, noise(8, 3), noise(8, 3), g.Unsqueeze("labels", [0]))
    g.add("DFT", g.Unsqueeze("x", [2]), "", 1)
    g.add("STFT", g.Reshape("x", [1, -1, 1]), 5, noise(8))
    g.add("HannWindow HammingWindow BlackmanWindow", 7)
    g.add("MelWeightMatrix", 3, 16, 8000, 100.0, 4000.0)

    codes, scale, zero = g.DynamicQuantizeLinear("x", results=3)
    g.outputs["DynamicQuantizeLinear"] = (UINT8, codes)
    pixels = g.QuantizeLinear("image", 0.05, np.uint8(100))
    g.outputs["QuantizeLinear"] = (UINT8, pixels)
    weights, filters = (random.integers(-60, 60, shape, dtype=np.int8) for shape in [(6, 3), (2, 4, 2, 2)])
    g.add("DequantizeLinear", codes, scale, zero)
    g.add("MatMulInteger", codes, weights, zero, np.int8(3), gives=INT32)
    g.add("QLinearMatMul", codes, scale, zero, weights, 0.01, np.int8(0), 0.07, np.uint8(120), gives=UINT8)
    g.add("ConvInteger", pixels, filters.view(np.uint8), np.uint8(100), np.uint8(7), gives=INT32, pads=[1, 0, 0, 1])
    g.add("QLinearConv", pixels, 0.05, np.uint8(100), filters, 0.01, np.int8(0), 0.07, np.uint8(120), gives=UINT8)

    doubling = body("""doubling (int64 i, bool go, float[] total) => (bool on, float[] more, float[] row) {
        row = Gather(x, i)  more = Add(total, row)  two = Constant<value_int = 2>()  on = Less(i, two) }""")
    g.add("Loop", 9, True, noise(6), body=doubling, results=2, shown=0)
    summing = body(
        "summing (float[] total, float[] column) => (float[] more, float[] shown) "
        "{more = Add(total, column) shown = Neg(more)}"
    )
    g.add(
        "Scan",
        g.ReduceMax("x", [1], keepdims=0),
        "x",
        body=summing,
        num_scan_inputs=1,
        scan_input_axes=[1],
        scan_input_directions=[1],
        results=2,
    )
    rows = g.SplitToSequence("x", 3, axis=0)
    sequences = {
        "SplitToSequence": g.SplitToSequence("x", axis=1),
        "SequenceConstruct": g.SequenceConstruct("x", g.Neg("x")),
        "SequenceEmpty": g.SequenceInsert(g.SequenceEmpty(), "x"),
        "SequenceInsert": g.SequenceInsert(rows, noise(1, 6), 1),
        "SequenceErase": g.SequenceErase(rows, 0),
        "SequenceMap": g.SequenceMap(rows, body=body("negating (float[] part) => (float[] other) {other = Neg(part)}")),
    }
    g.outputs |= {name: (FLOAT, g.ConcatFromSequence(sequence, axis=0)) for name, sequence in sequences.items()}
    g.add("ConcatFromSequence", sequences["SequenceConstruct"], axis=1, new_axis=1)
    g.add("SequenceAt", rows, -1)
    g.add("SequenceLength", rows, gives=INT64)
    g.add("OptionalHasElement", g.Optional(type=helper.make_tensor_type_proto(FLOAT, None)), gives=BOOL)
    g.add("OptionalGetElement", g.Optional("x"))
    g.outputs["Optional"] = g.outputs["OptionalGetElement"]

    cases = [
        {"x": noise(rows, 6, scale=1), "image": noise(1, 4, *sides, scale=1), "labels": random.integers(1, 6, rows)}
        for rows, sides in [(5, (2, 4)), (7, (4, 6))]
    ]
    g.save("operators_of_any_length", cases, False, **g.outputs)


def oldest_and_newest() -> None:
    """onnxruntime lacks some of the newest, so ONNX's reference gives their results."""
    g = Catalogue(9, x=(FLOAT, [1, 1, 2, 3]))
    g.add("Upsample", "x", [1.0, 1.0, 2.0, 1.5])
    g.add("GlobalLpPool", "x")
    g.add("Scatter", "x", [[[[2], [0]]]], noise(1, 1, 2, 1), axis=3)
    g.save("operators_of_opset_9", [{"x": noise(1, 1, 2, 3)}], False, **g.outputs)

    g = Catalogue(29, x=(FLOAT, [2, 6]))
    g.add("Expm1 Log1p", g.Abs("x"))
    g.add("LogCumSumExp", "x", axis=1)
    g.add("CumProd", "x", 1, reverse=1, exclusive=1)
    g.add("GeGLU SwiGLU", "x", noise(2, 6))
    g.add("BitCast", "x", gives=INT32, to=INT32)
    g.add("GroupedMatMul", "x", noise(3, 6, 2), [[2, 0], [1, 1]], noise(3, 2))
    g.add("CausalConvWithState", g.Unsqueeze("x", [0]), noise(2, 1, 3), noise(2), noise(1, 2, 2), results=2, shown=0)
    # Their parameters leave nothing to chance.
    g.add("RandomUniform", shape=[3], low=2.0, high=2.0)
    g.add("RandomUniformLike", "x", low=-1.0, high=-1.0)
    g.add("RandomNormal", shape=[3], mean=4.0, scale=0.0)
    g.add("RandomNormalLike", "x", mean=5.0, scale=0.0)
    g.add("Bernoulli", g.Mul("x", 0.0))
    g.save("operators_of_opset_29", [{"x": noise(2, 6, scale=1)}], False, **g.outputs)


def microsoft() -> None:
    g = Catalogue(21, x=(FLOAT, [1, "tokens", 32]), ids=(INT32, [1, "tokens"]))

    def add(names: str, *inputs: Any, **attributes: Any) -> None:
        g.add(" ".join(f"com.microsoft.{name}" for name in names.split()), *inputs, **attributes)

    def bytes_of(*shape: int) -> np.ndarray:
        return random.integers(0, 256, shape, dtype=np.uint8)

    add("Gelu QuickGelu", "x")
    add("BiasGelu FastGelu", "x", noise(32))
    add("FusedMatMul", "x", "x", transB=1, alpha=0.5)
    add("SkipLayerNormalization SkipSimplifiedLayerNormalization", "x", g.Abs("x"), noise(32), noise(32))
    g.add("SimplifiedLayerNormalization", "x", noise(32))
    tables = [noise(9, 4), noise(9, 4), "", noise(4), noise(4)]
    add("EmbedLayerNormalization", "ids", "", *tables, results=2, shown=0)
    mask = g.Cast(g.Less("ids", np.int32(7)), to=INT32)
    add("Attention", "x", noise(32, 24), noise(24), mask, num_heads=2)
    add("MultiHeadAttention", "x", "x", g.Neg("x"), noise(96), mask, num_heads=2)
    angles = [noise(9, 8), noise(9, 8)]
    add("RotaryEmbedding", "x", g.Cast("ids", to=INT64), *angles)
    total = g.Cast(g.Gather(g.Shape("x"), 1), to=INT32)
    narrow = g.Slice("x", [0], [16], [2])
    lengths = [g.Reshape(g.Sub(total, np.int32(1)), [1]), total]
    add(
        "GroupQueryAttention",
        "x",
        narrow,
        narrow,
        "",
        "",
        *lengths,
        *angles,
        num_heads=2,
        kv_num_heads=1,
        do_rotary=1,
        results=3,
        shown=0,
    )

    add("MatMulNBits", "x", bytes_of(40, 2, 8), noise(80), bytes_of(40), K=32, N=40, bits=4, block_size=16)
    add("GatherBlockQuantized", bytes_of(9, 16), "ids", noise(9, 2), block_size=16)
    weights = (bytes_of(32, 4) // 4).view(np.int8)
    add("DynamicQuantizeMatMul", "x", weights, abs(noise(4)))
    scale, zero = 0.03, np.uint8(128)
    codes = g.QuantizeLinear("x", scale, zero)
    add("QuantizeLinear", "x", scale, zero, gives=UINT8)
    add("DequantizeLinear", codes, scale, zero)
    add("MatMulIntegerToFloat", codes, weights, scale, 0.5, zero)
    add("QGemm", g.Squeeze(codes, [0]), scale, zero, weights, 0.5, np.int8(0))
    add("QLinearAdd QLinearMul", codes, scale, zero, bytes_of(32), 0.0113, zero, 0.0517, zero, gives=UINT8)
    # With this scale no mean lies halfway between two codes, where the order of the additions would decide.
    add("QLinearSigmoid QLinearGlobalAveragePool", codes, scale, zero, 0.004137, zero, gives=UINT8)
    cases = [
        {"x": noise(1, tokens, 32, scale=1), "ids": random.integers(0, 9, (1, tokens), dtype=np.int32)}
        for tokens in (5, 2)
    ]
    g.save("operators_of_microsoft", cases, False, **g.outputs)
