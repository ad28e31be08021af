"""Builds small models, and stores what onnxruntime makes of them."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

FOLDER = Path(__file__).parent / "models"
FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
INT32, UINT8 = TensorProto.INT32, TensorProto.UINT8
# onnxruntime runs models up to this opset.
NEWEST_RUN = 24
random = np.random.default_rng(0)


class Graph:
    """`graph.Add(a, b)` adds a node, and a name with dots has a domain. An input that is no name is a weight."""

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
            domain, _, name = operator.rpartition(".")
            names = [self.name(x) for x in inputs]
            self.nodes.append(helper.make_node(name, names, outputs, domain=domain or None, **attributes))
            return outputs if results > 1 else outputs[0]

        return add

    def save(self, name: str, cases: list[dict[str, Any]], external: bool = False, **outputs: tuple[int, str]) -> None:
        self.nodes += [helper.make_node("Identity", [value], [port]) for port, (_, value) in outputs.items()]
        ports = [helper.make_tensor_value_info(port, element, None) for port, (element, _) in outputs.items()]
        graph = helper.make_graph(self.nodes, name, self.inputs, ports, self.weights)
        domains = {"": self.opset} | {node.domain: 1 for node in self.nodes if node.domain}
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid(*pair) for pair in domains.items()], ir_version=9
        )
        path = FOLDER / f"{name}.onnx"
        path.with_suffix(".data").unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=external, location=f"{name}.data")
        record(path, cases)


def record(path: Path, cases: list[dict[str, Any]]) -> None:
    """Stores each set of inputs beside a model, with onnxruntime's outputs.

    A cache that a set leaves out is the one that the set before it gave.
    """
    wanted = sys.argv[1:]
    if wanted and path.stem not in wanted:
        return
    runs = []
    results: dict[str, Any] = {}
    for given in cases:
        inputs = {
            name.replace("present", "past"): x for name, x in results.items() if name.startswith("present")
        } | given
        results = evaluate(path, inputs)
        runs.append({"inputs": listed(inputs), "outputs": listed(results)})
    if runs:
        path.with_suffix(".json").write_text(json.dumps(runs, separators=(",", ":")) + "\n")


def evaluate(path: Path, inputs: dict[str, Any]) -> dict[str, Any]:
    model = onnx.load(path)
    is_too_new = model.opset_import[0].version > NEWEST_RUN
    # It would quantize the activations of a product with quantized weights.
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = ReferenceEvaluator(model) if is_too_new else onnxruntime.InferenceSession(path, options)
    return dict(zip((port.name for port in model.graph.output), session.run(None, inputs), strict=True))


def listed(arrays: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    def values(array: np.ndarray) -> list[float]:
        return [float(str(x)) if array.dtype.kind == "f" else int(x) for x in array.flat]

    return [{"name": name, "type": str(x.dtype), "shape": x.shape, "values": values(x)} for name, x in arrays.items()]


def noise(*shape: int, scale: float = 0.3) -> np.ndarray:
    return np.round(random.standard_normal(shape) * scale, 3).astype(np.float32)
