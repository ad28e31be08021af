"""Writes the small models of `models/`, each with inputs and onnxruntime's outputs for them.

Given the names of some models, it records only their outputs. The last digits of those depend on the processor.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

FOLDER = Path(__file__).parent / "models"
FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
random = np.random.default_rng(0)


class Graph:
    """`graph.Add(a, b)` adds a node. An input that is no name becomes an initializer."""

    def __init__(self, opset: int, **inputs: tuple[int, list[int | str]]) -> None:
        self.opset = opset
        self.inputs = [helper.make_tensor_value_info(name, *port) for name, port in inputs.items()]
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, operator: str) -> Any:
        def add(*inputs: Any, results: int = 1, **attributes: Any) -> Any:
            outputs = [f"{operator.lower()}{len(self.nodes)}" + "'" * index for index in range(results)]
            self.nodes.append(helper.make_node(operator, [self.name(x) for x in inputs], outputs, **attributes))
            return outputs if results > 1 else outputs[0]

        return add

    def save(self, name: str, cases: list[dict[str, Any]], external: bool = False, **outputs: tuple[int, str]) -> None:
        self.nodes += [helper.make_node("Identity", [value], [port]) for port, (_, value) in outputs.items()]
        ports = [helper.make_tensor_value_info(port, element, None) for port, (element, _) in outputs.items()]
        graph = helper.make_graph(self.nodes, name, self.inputs, ports, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)
        path = FOLDER / f"{name}.onnx"
        path.with_suffix(".data").unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=external, location=f"{name}.data")
        record(path, cases)


def record(path: Path, cases: list[dict[str, Any]]) -> None:
    """Stores each set of inputs beside a model, with onnxruntime's outputs."""
    wanted = sys.argv[1:]
    if wanted and path.stem not in wanted:
        return
    runs = []
    for inputs in cases:
        session = onnxruntime.InferenceSession(path)
        results = zip((port.name for port in session.get_outputs()), session.run(None, inputs), strict=True)
        runs.append({"inputs": listed(inputs), "outputs": listed(dict(results))})
    if runs:
        path.with_suffix(".json").write_text(json.dumps(runs, separators=(",", ":")) + "\n")


def listed(arrays: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    def values(array: np.ndarray) -> list[float]:
        return [float(str(x)) if array.dtype == np.float32 else int(x) for x in array.flat]

    return [{"name": name, "type": str(x.dtype), "shape": x.shape, "values": values(x)} for name, x in arrays.items()]


def noise(*shape: int, scale: float = 0.3) -> np.ndarray:
    return np.round(random.standard_normal(shape) * scale, 3).astype(np.float32)


def encoder() -> None:
    """A transformer's layer as old exporters write it, with shape arithmetic and no fused operator."""
    g = Graph(11, ids=(INT64, ["batch", "tokens"]), mask=(INT64, ["batch", "tokens"]))
    width, heads = 12, 2

    def normalize(x: str) -> str:
        deviation = g.Sub(x, g.ReduceMean(x, axes=[-1]))
        spread = g.Sqrt(g.Add(g.ReduceMean(g.Pow(deviation, 2.0), axes=[-1]), 1e-5))
        return str(g.Add(g.Mul(g.Div(deviation, spread), 1 + noise(width)), noise(width)))

    def linear(x: str, rows: int, columns: int) -> str:
        return str(g.Add(noise(columns), g.MatMul(x, noise(rows, columns))))

    def by_head(x: str, order: list[int]) -> str:
        shape = g.Concat(g.Shape("ids"), [heads, width // heads], axis=0)
        return str(g.Transpose(g.Reshape(linear(x, width, width), shape), perm=order))

    positions = g.Range(0, g.Gather(g.Shape("ids"), 1), 1)
    x = normalize(g.Add(g.Gather(noise(50, width), "ids"), g.Gather(noise(256, width), positions)))
    hidden = g.Mul(g.Sub(1.0, g.Cast(g.Unsqueeze("mask", axes=[1, 2]), to=FLOAT)), -3.4e38)
    scores = g.Div(g.MatMul(by_head(x, [0, 2, 1, 3]), by_head(x, [0, 2, 3, 1])), 2.45)
    mixed = g.MatMul(g.Softmax(g.Add(scores, hidden), axis=3), by_head(x, [0, 2, 1, 3]))
    x = normalize(g.Add(linear(g.Reshape(g.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, width]), width, width), x))
    wide = linear(x, width, 70)
    x = normalize(g.Add(linear(g.Mul(g.Mul(wide, g.Add(g.Erf(g.Div(wide, 2**0.5)), 1.0)), 0.5), 70, width), x))
    cases = [
        {"ids": random.integers(-50, 50, shape), "mask": (random.random(shape) < 0.8).astype(np.int64) | (shape[1] < 2)}
        for shape in [(2, 37), (1, 1), (1, 68)]
    ]
    g.save("encoder", cases, states=(FLOAT, x))


def vision() -> None:
    g = Graph(19, image=(FLOAT, ["batch", 3, 17, 15]))
    x = g.Conv("image", noise(8, 3, 5, 3), noise(8), strides=[2, 1], pads=[2, 1, 1, 1])
    x = g.Relu(g.BatchNormalization(x, 1 + noise(8), noise(8), noise(8), 1 + abs(noise(8))))
    x = g.MaxPool(x, kernel_shape=[3, 3], strides=[1, 2], pads=[1, 1, 1, 1])
    grouped = g.Conv(x, noise(8, 4, 3, 3), group=2, dilations=[2, 2], pads=[2, 2, 2, 2])
    x = g.Add(g.Clip(g.Conv(grouped, noise(8, 1, 3, 3), group=8, auto_pad="SAME_UPPER"), -1.0, 6.0), x)
    large = g.ConvTranspose(x, noise(8, 8, 2, 2), strides=[2, 2])
    small = g.AveragePool(g.Resize(large, "", [1.0, 1.0, 0.7, 1.3], mode="linear"), kernel_shape=[4, 5], strides=[4, 5])
    scores = g.Gemm(g.Flatten(large), noise(5, 2048, scale=0.01), noise(5), transB=1)
    outputs = {
        "small": (FLOAT, small),
        "means": (FLOAT, g.GlobalAveragePool(x)),
        "best": (INT64, g.ArgMax(scores, axis=1)),
    }
    cases = [{"image": noise(batch, 3, 17, 15, scale=1)} for batch in (1, 2)]
    g.save("vision", cases, external=True, scores=(FLOAT, scores), **outputs)


def pieces() -> None:
    g = Graph(21, x=(FLOAT, [4, "rows", 6]), picks=(INT64, ["count", 2]), divisor=(INT64, []), shape=(INT64, [2]))
    left, right = g.Split(
        g.Pad(g.Slice("x", [-1], [-99], [1], [-2]), [0, 1, 1, 0, 0, 1], mode="reflect"), [3, 5], axis=2, results=2
    )
    is_large = g.Greater(right, 0.1)
    joined = g.Reshape(g.Concat(g.Where(is_large, right, g.Tanh(right)), left, axis=2), "shape")
    outputs = {
        "joined": (FLOAT, joined),
        "is_large": (BOOL, is_large),
        "picked": (FLOAT, g.GatherND("x", "picks")),
        "gram": (FLOAT, g.Einsum("x", "x", equation="abi,abj->ij")),
        "peaks": (FLOAT, g.ReduceMax("x", [0, 1])),
        "shares": (INT64, g.Div(g.Mul("picks", 1 << 40), "divisor")),
    }
    cases = [
        {
            "x": noise(4, rows, 6),
            "picks": random.integers(-4, 4, (count, 2)),
            "divisor": np.array(-7),
            "shape": np.array(shape),
        }
        for rows, count, shape in [(9, 5, [-1, 4]), (4, 0, [2, -1])]
    ]
    g.save("pieces", cases, **outputs)


def exported() -> None:
    """What exporters write besides plain nodes, and operators at their edges."""
    path = FOLDER / "exported.onnx"
    onnx.save(onnx.parser.parse_model((FOLDER.parent / "exported.txt").read_text()), path)
    plain = {"x": np.arange(-9, 3, dtype=np.float32), "flips": np.array(True), "bases": np.array([7, 81])}
    other = {**plain, "x": np.arange(-21, 0, dtype=np.float32), "flips": np.array(False)}
    record(path, [plain, {**other, "gain": np.array([-4, 5], np.float32)}, other])


def operators() -> None:
    """A node of every operator, whose result is an output under the operator's name."""
    shapes = {"x": [2, 6], "y": [2, 6], "unit": [2, 6], "positive": [2, 6], "image": [1, 2, 4, 5]}
    ports: dict[str, tuple[int, list[Any]]] = {name: (FLOAT, shape) for name, shape in shapes.items()}
    ports |= {"i": (INT64, [2, 6]), "j": (INT64, [2, 6]), "p": (BOOL, [2, 6]), "q": (BOOL, [2, 6]), "flag": (BOOL, [])}
    g = Graph(24, **ports)
    outputs: dict[str, tuple[int, str]] = {}

    def add(names: str, *inputs: Any, gives: int = FLOAT, **attributes: Any) -> None:
        for name in names.split():
            result = getattr(g, name)(*inputs, **attributes)
            outputs[name] = (gives, result if isinstance(result, str) else result[-1])

    def branch(operator: str) -> onnx.GraphProto:
        result = helper.make_tensor_value_info(f"if_{operator}", FLOAT, [2, 6])
        return helper.make_graph([helper.make_node(operator, ["x"], [result.name])], operator, [], [result])

    add("Neg Abs Sign Reciprocal Floor Ceil Round Exp Erf Sin Cos Tan Atan Sinh Cosh Tanh Asinh Identity Dropout", "x")
    add("Relu LeakyRelu ThresholdedRelu Elu Celu Selu Gelu Sigmoid HardSigmoid HardSwish Swish Mish", "x")
    add("Softplus Softsign Softmax LogSoftmax Transpose Trilu", "x")
    add("Asin Acos Atanh", "unit")
    add("Sqrt Log Acosh", "positive")
    add("Add Sub Mul Div PRelu", "x", "y")
    add("Min Max Sum Mean", "x", "y", "unit")
    add("Pow", "positive", "x")
    add("Clip", "x", -0.5, 1.0)
    add("Mod BitwiseAnd BitwiseOr BitwiseXor", "i", "j", gives=INT64)
    add("BitwiseNot", "i", gives=INT64)
    add("Equal Less LessOrEqual Greater GreaterOrEqual", "i", "j", gives=BOOL)
    add("IsNaN IsInf", g.Log(g.Round("x")), gives=BOOL)
    add("Not", "p", gives=BOOL)
    add("And Or Xor", "p", "q", gives=BOOL)
    add("Where", "p", "x", "y")
    add("Cast", "x", gives=INT64, to=INT64)
    add("CastLike", "i", "x")

    add("ReduceSum ReduceMean ReduceProd ReduceMin ReduceMax ReduceL1 ReduceL2 ReduceSumSquare", "x", [1])
    add("ReduceLogSum ReduceLogSumExp", "positive", [0])
    add("ArgMax ArgMin", "x", gives=INT64, axis=1)
    add("CumSum", "x", 1)
    add("LayerNormalization", "x", noise(6), noise(6))
    add("RMSNormalization", "x", noise(6))
    add("InstanceNormalization", "image", noise(2), noise(2))
    add("BatchNormalization", "image", noise(2), noise(2), noise(2), 1 + noise(2))

    add("Gemm", "x", "y", noise(2), transB=1, alpha=0.5)
    add("MatMul", "x", noise(6, 3))
    add("Einsum", "x", "y", equation="ij,ik->jk")
    add("Conv", "image", noise(3, 2, 3, 3), noise(3), pads=[1, 0, 1, 1])
    add("ConvTranspose", "image", noise(2, 1, 2, 2), strides=[2, 1])
    add("MaxPool AveragePool", "image", kernel_shape=[2, 3], strides=[2, 1])
    add("GlobalAveragePool GlobalMaxPool", "image")
    add("Resize", "image", "", "", [1, 2, 3, 7], mode="linear")

    add("Reshape", "x", [3, -1])
    add("Flatten", "image", axis=2)
    add("Squeeze Unsqueeze", "image", [0])
    add("Expand", "x", [2, 1, 6])
    add("Shape Size", "image", gives=INT64)
    add("Concat", "x", "y", axis=0)
    add("Split", "x", [2, 4], axis=1, results=2)
    add("Slice", "x", [4], [0], [1], [-2])
    add("Pad", "x", [1, 0, 0, 2], 0.25)
    add("Tile", "x", [2, 1])
    add("Gather GatherElements", "x", "i", axis=1)
    add("GatherND", "x", [[1, 4], [0, -1]])
    add("ScatterND", "x", [[1, 4], [0, 2]], [7.0, 8.0])
    add("If", "flag", then_branch=branch("Neg"), else_branch=branch("Abs"))
    add("Constant", value_floats=[1.5, -2.0])
    add("ConstantOfShape", g.Shape("x"), value=numpy_helper.from_array(np.array([2.5], np.float32)))
    add("Range", 1.0, 3.0, 0.75)

    inputs: dict[str, Any] = {name: noise(*shape, scale=1.5) for name, shape in shapes.items()}
    inputs["unit"] = np.round(np.tanh(inputs["unit"]) * 0.9, 3)
    inputs["positive"] = 1 + np.abs(inputs["positive"])
    inputs["i"] = np.array([[-6, 5, 0, 3, -1, 2], [4, 4, -3, 1, 5, -2]])
    inputs["j"] = np.array([[4, 5, -3, 2, -1, 7], [-3, 9, 2, 1, 3, -5]])
    inputs |= {"p": inputs["i"] > 0, "q": inputs["j"] > 2, "flag": np.array(True)}
    g.save("operators", [inputs], False, **outputs)


def unsupported() -> None:
    g = Graph(21, x=(FLOAT, [1, 1, 4]))
    pooled, _ = g.MaxPool(g.Hardmax(g.Hardmax("x")), kernel_shape=[2], results=2)
    g.save("unsupported", [], y=(TensorProto.DOUBLE, g.Relu(g.LpNormalization(pooled), flavour=1)))


if __name__ == "__main__":
    for make in (encoder, vision, pieces, exported, unsupported, operators):
        make()
