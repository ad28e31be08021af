"""Puts the models that onnx_models.py and onnx_decoding.py time into a folder, unless they are there.

The language models need optimum-cli:
pip install 'optimum[onnxruntime]==2.1.*' 'torch==2.5.*' 'transformers==4.57.*' onnx_ir
"""

import argparse
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

MINILM = "Xenova/all-MiniLM-L6-v2"


class Network:
    """A convolutional network with random weights, which take the same time as trained ones."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def constant(self, value: Any) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def noise(self, *shape: int) -> str:
        fan_in = np.prod(shape[1:]) if len(shape) > 1 else 200
        return self.constant((self.random.standard_normal(shape) * np.sqrt(2 / fan_in)).astype(np.float32))

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def conv(self, x: str, inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> str:
        weights = self.noise(outputs, inputs // groups, side, side)
        return self.node(
            "Conv", x, weights, self.noise(outputs), strides=[stride] * 2, pads=[side // 2] * 4, group=groups
        )

    def classify(self, x: str, channels: int) -> dict[str, int]:
        means = self.node("Flatten", self.node("GlobalAveragePool", x))
        return {
            self.node("Gemm", means, self.noise(1000, channels), self.noise(1000), transB=1): onnx.TensorProto.FLOAT
        }

    def save(self, path: Path, side: int, outputs: dict[str, int]) -> None:
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, side, side])
        ports = [helper.make_tensor_value_info(name, element, None) for name, element in outputs.items()]
        graph = helper.make_graph(self.nodes, path.stem, [image], ports, self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), path)


def resnet18(path: Path) -> None:
    net = Network()
    x = net.node("Relu", net.conv("image", 3, 64, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // channels
        change = net.conv(net.node("Relu", net.conv(x, channels, outputs, 3, stride)), outputs, outputs, 3)
        x = net.node("Relu", net.node("Add", change, x if stride == 1 else net.conv(x, channels, outputs, 1, 2)))
        channels = outputs
    net.save(path, 224, net.classify(x, channels))


def mobilenet(path: Path) -> None:
    """Of MobileNetV2's shape, with depthwise convolutions."""
    net = Network()

    def clipped(x: str) -> str:
        return net.node("Clip", x, np.float32(0), np.float32(6))

    x = clipped(net.conv("image", 3, 32, 3, 2))
    channels = 32
    for outputs, repeats, first_stride in [
        (16, 1, 1),
        (24, 2, 2),
        (32, 3, 2),
        (64, 4, 2),
        (96, 3, 1),
        (160, 3, 2),
        (320, 1, 1),
    ]:
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = channels if outputs == 16 else 6 * channels
            y = x if wide == channels else clipped(net.conv(x, channels, wide, 1))
            y = net.conv(clipped(net.conv(y, wide, wide, 3, stride, wide)), wide, outputs, 1)
            x = net.node("Add", x, y) if channels == outputs else y
            channels = outputs
    net.save(path, 224, net.classify(clipped(net.conv(x, channels, 1280, 1)), 1280))


def detector(path: Path) -> None:
    """Of YOLOv8n's shape: split and joined blocks, a pyramid of features, and NonMaxSuppression over 8,400 boxes."""
    net = Network()
    classes = 80

    def gated(x: str, inputs: int, outputs: int, side: int, stride: int = 1) -> str:
        y = net.conv(x, inputs, outputs, side, stride)
        return net.node("Mul", y, net.node("Sigmoid", y))

    def block(x: str, inputs: int, outputs: int, repeats: int) -> str:
        half = outputs // 2
        parts = [gated(x, inputs, outputs, 1)]
        last = net.node("Slice", parts[0], [half], [outputs], [1])
        for _ in range(repeats):
            last = net.node("Add", last, gated(gated(last, half, half, 3), half, half, 3))
            parts.append(last)
        return gated(net.node("Concat", *parts, axis=1), (2 + repeats) * half, outputs, 1)

    x = gated("image", 3, 16, 3, 2)
    features = []
    for channels, repeats in [(32, 1), (64, 2), (128, 2), (256, 1)]:
        x = block(gated(x, channels // 2, channels, 3, 2), channels, channels, repeats)
        features.append(x)
    pools = [gated(x, 256, 128, 1)]
    for _ in range(3):
        pools.append(net.node("MaxPool", pools[-1], kernel_shape=[5, 5], pads=[2] * 4))
    levels = [(gated(net.node("Concat", *pools, axis=1), 512, 256, 1), 256)]
    for feature, channels in [(features[2], 128), (features[1], 64)]:
        larger = net.node("Resize", levels[-1][0], "", np.array([1, 1, 2, 2], np.float32))
        levels.append((block(net.node("Concat", larger, feature, axis=1), 3 * channels, channels, 1), channels))

    def head(width: int) -> str:
        results = [net.conv(gated(gated(x, channels, 64, 3), 64, 64, 3), 64, width, 1) for x, channels in levels]
        return net.node("Concat", *(net.node("Reshape", result, [1, width, -1]) for result in results), axis=2)

    boxes = net.node("Transpose", net.node("Sigmoid", head(4)), perm=[0, 2, 1])
    scores = net.node("Softmax", head(classes), axis=1)
    picked = net.node("NonMaxSuppression", boxes, scores, [10], np.float32(0.45), np.float32(0.015), center_point_box=1)
    net.save(path, 640, {picked: onnx.TensorProto.INT64, scores: onnx.TensorProto.FLOAT})


def fetched(repository: str, file: str) -> Callable[[Path], None]:
    def fetch(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        path.symlink_to(hf_hub_download(repository, file))

    return fetch


def exported(repository: str, task: str) -> Callable[[Path], None]:
    def export(path: Path) -> None:
        subprocess.run(["optimum-cli", "export", "onnx", "-m", repository, "--task", task, path.parent], check=True)

    return export


def halved(source: str, keeps_ports: bool) -> Callable[[Path], None]:
    def halve(path: Path) -> None:
        from onnxruntime.transformers.float16 import convert_float_to_float16

        onnx.save(convert_float_to_float16(onnx.load(path.parent / source), keep_io_types=keeps_ports), path)

    return halve


def in_four_bits(source: str, **settings: Any) -> Callable[[Path], None]:
    def quantize(path: Path) -> None:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(onnx.load(path.parent / source), **settings)
        quantizer.process()
        onnx.save(quantizer.model.model, path)

    return quantize


def optimised_minilm(path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(path.parent / "minilm.onnx"), "bert", 12, 384).save_model_to_file(str(path))


def steady_kokoro(path: Path) -> None:
    """Kokoro turns the last bit of two values into other phases, so no two runtimes give the same samples.

    One is the argument of a large sine, and the other a spectrum's empty bins. This copy scales the first down
    and adds a little to the second, so its speech is no good, but it does the same work and can be compared.
    """
    model = onnx.load(path.parent / "kokoro-original.onnx")
    nodes = model.graph.node

    def follow(index: int, operator: str, number: float) -> None:
        result = nodes[index].output[0]
        nodes[index].output[0] = f"{result}.raw"
        model.graph.initializer.append(numpy_helper.from_array(np.array(number, np.float32), f"{result}.by"))
        nodes.insert(index + 1, helper.make_node(operator, [f"{result}.raw", f"{result}.by"], [result]))

    phase = next(node.input[0] for node in nodes if node.name.endswith("l_sin_gen/Sin"))
    follow(next(index for index, node in enumerate(nodes) if phase in node.output), "Mul", 1e-2)
    follow(next(index for index, node in enumerate(nodes) if node.op_type == "STFT"), "Add", 0.3)
    onnx.save(model, path)


# Each comes after the one that it is made from.
MAKERS: dict[str, Callable[[Path], None]] = {
    "minilm": fetched(MINILM, "onnx/model.onnx"),
    "minilm-int8": fetched(MINILM, "onnx/model_quantized.onnx"),
    "minilm-fp16": halved("minilm.onnx", keeps_ports=True),
    "minilm-q4": in_four_bits("minilm.onnx"),
    "minilm-opt": optimised_minilm,
    "smol/model": exported("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"),
    "smol/smol-fp16": halved("model.onnx", keeps_ports=False),
    "smol/smol-q4": in_four_bits("model.onnx", block_size=32, is_symmetric=True),
    "t5/decoder_model_merged": exported("google-t5/t5-small", "text2text-generation-with-past"),
    "piper": fetched("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro-original": fetched("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "kokoro": steady_kokoro,
    "resnet18": resnet18,
    "mobilenet": mobilenet,
    "detector": detector,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", help=f"some of {', '.join(MAKERS)}; by default all")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.models or MAKERS:
        path = options.folder / f"{name}.onnx"
        if not path.exists():
            MAKERS[name](path)


if __name__ == "__main__":
    main()
