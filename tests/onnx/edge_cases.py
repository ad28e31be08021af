"""Runs each operator at its edges through `gpu onnx`, and compares the results with onnxruntime's.

Every case runs twice: with its tensors as inputs, which kernels compute, and as constants, which the host may.
"""

import argparse
import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from node_tests import add_options, run_all
from onnx import helper, numpy_helper

NAN, INF = float("nan"), float("inf")
SIZES = [0, 1e-40, 1e-20, 0.1, 0.5, 0.999, 1, 1.5, 2, 2.5, 3, 20, 88, 104, 8388609, 1e20, 3e38, INF]
FLOATS = np.array([*SIZES, *(-size for size in SIZES), NAN], np.float32)
FINITE = FLOATS[np.isfinite(FLOATS)]
MODERATE = FLOATS[np.abs(FLOATS) < 200]
LAST = 2**63 - 1

UNARY = """Neg Abs Sign Reciprocal Floor Ceil Round Sqrt Exp Log Erf Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
Relu LeakyRelu ThresholdedRelu Elu Selu Sigmoid HardSigmoid Softplus IsNaN IsInf"""
BINARY = "Add Sub Mul Min Max Equal Less LessOrEqual Greater GreaterOrEqual"
REDUCTIONS = "Sum Mean Prod Min Max L1 L2 SumSquare LogSum LogSumExp"
TRANSFORMS = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"


@dataclass
class Node:
    """An input that is None is left out."""

    operator: str
    inputs: list[Any]
    attributes: dict[str, Any]
    opset: int
    outputs: int


@dataclass
class Case:
    """What `node_tests.run` takes."""

    name: str
    model: onnx.ModelProto
    data_sets: list[tuple[list[np.ndarray], list[np.ndarray]]]
    rtol: float = 1e-4
    atol: float = 1e-5


def node(operator: str, *inputs: Any, opset: int = 21, outputs: int = 1, **attributes: Any) -> Node:
    return Node(operator, list(inputs), attributes, opset, outputs)


def ramp(*shape: int) -> np.ndarray:
    """Floats that differ, in no order."""
    return (np.arange(np.prod(shape)) * 37 % 101 - 40).astype(np.float32).reshape(shape) / 8


def floats(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


def integers(dtype: Any) -> np.ndarray:
    limits = np.iinfo(dtype)
    return np.array([x for x in [limits.min, -7, -2, -1, 0, 1, 2, 7, limits.max] if x >= limits.min], dtype)


def elementwise() -> Iterator[Node]:
    yield from (node(name, FLOATS) for name in UNARY.split())
    yield from (node(name, MODERATE) for name in ["Sin", "Cos", "Tan", "Celu"])
    yield from (node(name, FINITE) for name in ["Gelu", "HardSwish", "Mish", "Softsign"])
    yield node("Gelu", MODERATE, approximate="tanh")
    for name in [*BINARY.split(), "Div", "Pow", "Sum"]:
        yield node(name, FLOATS[:, None], FLOATS)
    yield node("PRelu", np.tile(FINITE[:, None], 3), floats(0, -2, 0.5))
    yield node("Mod", FLOATS[:, None], FLOATS, fmod=1)
    for limits in [(1, -1), (-1, 1), (None, 0), (0, None), (-INF, INF)]:
        yield node("Clip", FINITE, *(None if limit is None else np.float32(limit) for limit in limits))
    yield node("Clip", FLOATS, opset=9, min=-1.0)
    for dtype in [np.int32, np.int64, np.int8, np.uint8]:
        values = integers(dtype)
        yield from (node(name, values[:, None], values) for name in BINARY.split())
        yield from (node(name, values) for name in ["Neg", "Abs", "Sign", "BitwiseNot"])
        divisors = values[values != 0]
        yield node("Div", values[1:, None], divisors)
        yield from (node("Mod", values[1:, None], divisors, fmod=fmod) for fmod in [0, 1])
        yield from (node("Cast", values, to=to) for to in [1, 2, 3, 5, 6, 7, 9, 12])
    yield from (node("Cast", MODERATE, to=to) for to in [3, 5, 6, 7])
    yield node("Cast", FLOATS, to=9)


def powers() -> Iterator[Node]:
    bases, exponents = np.array([-7, -2, -1, 1, 2, 3, 7]), np.array([-3, -1, 0, 1, 2, 3, 10])
    for dtype in [np.int32, np.int64]:
        yield node("Pow", bases.astype(dtype)[:, None], exponents.astype(dtype))
        yield node("Pow", bases.astype(dtype)[:, None], exponents.astype(np.float32))
        yield node("Pow", np.array([0, 9, 10, 16777217, 2**30], dtype)[:, None], floats(0.5, 1, 0.25, 0.9))
        yield node("Pow", FLOATS[:, None], np.array([-3, -2, 0, 1, 2, 3, 16777217, 2**31 - 1], dtype))
    yield from (node("Pow", FLOATS, np.float32(exponent)) for exponent in [2, 3, 0.5, -1, 0])


def ranges() -> Iterator[Node]:
    steps = [
        (0, 1, 0.01),
        (0, 1, 0.1),
        (1, 0, -0.3),
        (0.1, 0.7, 0.2),
        (5, 5, 1),
        (5, 1, 1),
        (-1, 30, 0.7),
        (0, 0.3, 0.1),
    ]
    yield from (node("Range", *map(np.float32, ends)) for ends in steps)
    yield from (
        node("Range", *map(np.int64, ends)) for ends in [(10, -5, -4), (0, 0, 1), (3, 4, 9), (2**40, 2**40 + 5, 2)]
    )


def resizes() -> Iterator[Node]:
    modes: list[dict[str, Any]] = [{"mode": "linear"}, {"mode": "cubic"}, {"mode": "linear", "antialias": 1}]
    modes += [{"nearest_mode": name} for name in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]]
    for transform, mode in itertools.product(TRANSFORMS.split(), modes):
        settings = {"coordinate_transformation_mode": transform, **mode}
        for scales in [(1 / 3, 1.5), (0.6, 7 / 3), (0.1, 2)]:
            yield node("Resize", ramp(1, 1, 12, 15), None, floats(1, 1, *scales), **settings)
        for sizes in [(1, 26), (7, 9), (18, 6)]:
            yield node("Resize", ramp(1, 1, 14, 10), None, None, np.array([1, 1, *sizes]), **settings)
    for mode in modes[:1] + modes[3:]:
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0, **mode}
        yield node("Resize", ramp(1, 1, 6, 11), floats(0, 0, 0.2, -0.1, 1, 1, 1.2, 1), None, [1, 1, 7, 12], **crop)


def reductions() -> Iterator[Node]:
    extremes = floats(1, -INF, 2, -INF, -INF, -INF, 90, 100, 95, -0.0, 0, -0.0, INF, 1, 2).reshape(5, 3)
    for name in REDUCTIONS.split():
        yield node(f"Reduce{name}", extremes, [1])
        # onnxruntime takes the mean of nothing to be 0.
        if name != "Mean":
            yield node(f"Reduce{name}", ramp(2, 0, 3), [1], keepdims=0)
        yield node(f"Reduce{name}", ramp(2, 3), np.array([], np.int64))
        if "Log" not in name:
            yield node(f"Reduce{name}", np.array([[7, -2, 4], [-3, -3, 1]], np.int32), [-1])
    for name, last in itertools.product(["ArgMax", "ArgMin"], [0, 1]):
        yield node(name, extremes, axis=1, select_last_index=last)
    for name, opset in itertools.product(["Softmax", "LogSoftmax"], [11, 21]):
        yield node(name, ramp(2, 3, 4) * 30, axis=1, opset=opset)
    yield node("Softmax", floats(1, -INF, 2))
    for exclusive, reverse in itertools.product([0, 1], [0, 1]):
        yield node("CumSum", ramp(3, 11, 2), np.int64(-2), exclusive=exclusive, reverse=reverse)
    yield node("CumSum", integers(np.int64)[1:-1], np.int32(0))
    yield node("LayerNormalization", ramp(3, 8) + 100, ramp(8), ramp(8))
    yield node("LayerNormalization", np.ones((2, 1), np.float32), ramp(1))
    yield node("InstanceNormalization", ramp(2, 3, 1), ramp(3), ramp(3))
    yield node("BatchNormalization", ramp(2, 3), ramp(3), ramp(3), ramp(3), floats(0, 1, 4))


def pieces() -> Iterator[Node]:
    for start, end, step in itertools.product([-LAST, -6, -1, 0, 5, LAST], [-LAST, -6, 0, 5, 2**40], [-2, 1]):
        yield node("Slice", ramp(5, 2), [start], [end], [0], [step])
    yield node("Slice", ramp(5, 2), opset=9, starts=[-9, 1], ends=[3, 99])
    for mode, pads in itertools.product(["constant", "edge", "reflect", "wrap"], [(2, 1), (-1, 2), (2, -2), (0, 3)]):
        yield node("Pad", ramp(2, 5), [0, pads[0], 0, pads[1]], mode=mode)
    yield node("Pad", ramp(2, 3), opset=9, pads=[1, 0, 0, 2], value=1.5)
    yield node("Split", ramp(7, 2), outputs=3, num_outputs=3)
    yield node("Split", ramp(3, 2), [0, 3, 0], outputs=3)
    yield node("Concat", ramp(2, 0), ramp(2, 3), axis=-1)
    yield node("Tile", ramp(2, 3), [0, 2])
    yield node("Expand", ramp(3, 1), [2, 1, 0])
    yield node("Reshape", ramp(2, 3, 4), [0, -1])
    yield node("Reshape", ramp(2, 0, 4), [0, 7], allowzero=1)
    yield from (node("Flatten", ramp(2, 3), axis=axis) for axis in [0, 2, -1])
    yield node("Squeeze", ramp(1, 3, 1))
    yield node("Unsqueeze", ramp(3), [-1, 0])
    yield node("Shape", ramp(2, 3, 4), start=-9, end=-1)
    yield from (node("Trilu", ramp(3, 4), np.int64(k), upper=upper) for k in [-9, -1, 2, 9] for upper in [0, 1])
    yield node("Gather", ramp(4, 2), [[-4, 3], [0, -1]])
    yield node("GatherElements", ramp(3, 3), [[-1, 0]], axis=1)
    yield node("GatherND", ramp(2, 3, 2), [[[-1]], [[0]]], batch_dims=1)
    yield node("ScatterND", ramp(3, 4, 2), [[-1, 0], [0, 3]], ramp(2, 2) + 50)
    yield node("Where", [[True], [False]], FLOATS, np.float32(-0.0))


def windows() -> Iterator[Node]:
    paddings: list[dict[str, Any]] = [{"auto_pad": name} for name in ["SAME_UPPER", "SAME_LOWER", "VALID", ""]]
    paddings += [{"pads": [1, 0, 0, 1]}, {"pads": [1, 1, 1, 1]}]
    for padding, strides in itertools.product(paddings, [[1, 1], [2, 3], [4, 2]]):
        settings = {"strides": strides, **padding}
        yield node("Conv", ramp(1, 4, 7, 6), ramp(6, 2, 3, 2), group=2, **settings)
        yield node("ConvTranspose", ramp(1, 2, 3, 4), ramp(2, 3, 4, 3), **settings)
        for ceil_mode in [0, 1] if "pads" in padding else [0]:
            pool = {"kernel_shape": [3, 2], "ceil_mode": ceil_mode, **settings}
            yield node("MaxPool", ramp(1, 2, 7, 6) - 9, **pool)
            yield from (node("AveragePool", ramp(1, 2, 7, 6), count_include_pad=counts, **pool) for counts in [0, 1])
    yield node("ConvTranspose", ramp(1, 1, 3), ramp(1, 1, 3), strides=[2], output_shape=[6])
    yield node("MatMul", ramp(2, 0), ramp(0, 3))
    yield node("MatMul", ramp(3), ramp(2, 3, 4))
    yield node("MatMul", floats(INF, 0, NAN, 1).reshape(2, 2), floats(0, 1, 1, 1).reshape(2, 2))
    yield node("Gemm", ramp(3, 2), ramp(4, 3), ramp(2, 1), transA=1, transB=1, alpha=-2.0, beta=0.5)
    yield node("Gemm", ramp(2, 2), ramp(2, 2), floats(NAN), beta=0.0)
    yield node("Einsum", ramp(2, 3, 3), equation="...ii->...i")


def cases_of(index: int, given: Node) -> Iterator[Case]:
    """None, if onnxruntime does not take the node."""
    arrays = {f"x{place}": np.asarray(value) for place, value in enumerate(given.inputs) if value is not None}
    inputs = ["" if value is None else f"x{place}" for place, value in enumerate(given.inputs)]
    outputs = [f"y{place}" for place in range(given.outputs)]
    nodes = [helper.make_node(given.operator, inputs, outputs, **given.attributes)]

    def port(name: str, array: np.ndarray) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

    def model(graph: onnx.GraphProto) -> onnx.ModelProto:
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", given.opset)], ir_version=10)

    ports = [port(name, array) for name, array in arrays.items()]
    untyped = model(helper.make_graph(nodes, "g", ports, [helper.make_empty_tensor_value_info(y) for y in outputs]))
    try:
        wanted = onnxruntime.InferenceSession(untyped.SerializeToString()).run(None, arrays)
    except Exception:  # noqa: BLE001 (its errors have no common class)
        return
    results = [port(name, array) for name, array in zip(outputs, wanted, strict=True)]
    constants = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    name = f"{given.operator} {index} {given.attributes}"
    yield Case(name, model(helper.make_graph(nodes, "g", ports, results)), [(list(arrays.values()), wanted)])
    yield Case(f"{name} of constants", model(helper.make_graph(nodes, "g", [], results, constants)), [([], wanted)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    options = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    nodes = itertools.chain(elementwise(), powers(), ranges(), resizes(), reductions(), pieces(), windows())
    cases = [case for index, given in enumerate(nodes) for case in cases_of(index, given)]
    return run_all([case for case in cases if re.search(options.only, case.name)], options)


if __name__ == "__main__":
    sys.exit(main())
