"""Writes the small models of `models/`, each with inputs and onnxruntime's outputs for them.

Given the names of some models, it records only their outputs. The last digits of those depend on the processor.
"""

from typing import Any

import numpy as np
import onnx
import operators
from graphs import BOOL, FLOAT, FOLDER, INT64, Graph, noise, random, record
from onnx import TensorProto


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


def unsupported() -> None:
    g = Graph(21, x=(FLOAT, [1, 4, 4]))
    determinant = g.Det(g.Det("x"))
    _, inverse_spread = g.RMSNormalization(determinant, [1.0], results=2)
    g.save("unsupported", [], y=(TensorProto.STRING, g.Relu(g.Multinomial(inverse_spread), flavour=1)))


def custom() -> None:
    g = Graph(21, x=(FLOAT, ["rows", 3]))
    scaled, sums = getattr(g, "example.ScaleAndSum")(g.Transpose("x"), factor=2.5, results=2)
    g.save("custom", [], scaled=(FLOAT, g.Neg(scaled)), sums=(FLOAT, sums))


def sequences() -> None:
    text = """<ir_version: 10, opset_import: ["": 21]>
        sequences (seq(float[n]) parts, float[n] last) => (seq(float[n]) longer, float[m] joined) {
            longer = SequenceInsert(parts, last)
            joined = ConcatFromSequence<axis = 0>(longer)
        }"""
    onnx.save(onnx.parser.parse_model(text), FOLDER / "sequences.onnx")


def noisy() -> None:
    g = Graph(21, x=(FLOAT, ["count"]))
    g.save(
        "noisy",
        [],
        uniform=(FLOAT, g.RandomUniformLike("x", low=2.0, high=4.0)),
        normal=(FLOAT, g.RandomNormalLike("x")),
    )


def decoder(name: str, dtype: type, is_quantized: bool) -> None:
    """A layer of a language model as optimum exports it, with keys and values that two heads share."""
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    heads, key_heads, width, words = 4, 2, 12, 11
    hidden = heads * width
    cache: tuple[int, list[int | str]] = (element, ["batch", key_heads, "past", width])
    g = Graph(21, ids=(INT64, ["batch", "tokens"]), past_keys=cache, past_values=cache)

    def weights(*shape: int) -> np.ndarray:
        return noise(*shape).astype(dtype)

    def linear(x: str, columns: int, block: int) -> str:
        if not is_quantized:
            return str(g.MatMul(x, weights(hidden, columns)))
        if block == 0:
            codes = random.integers(0, 256, (hidden, columns), dtype=np.uint8)
            zeros = random.integers(100, 150, columns, dtype=np.uint8)
            return str(g.MatMul(x, g.DequantizeLinear(codes, abs(weights(columns)) / 64, zeros, axis=1)))
        blocks = -(-hidden // block)
        codes = random.integers(0, 256, (columns, blocks, block // 2), dtype=np.uint8)
        multiply = getattr(g, "com.microsoft.MatMulNBits")
        return str(multiply(x, codes, weights(columns * blocks) / 4, K=hidden, N=columns, bits=4, block_size=block))

    def by_head(x: str, count: int, block: int) -> str:
        return str(g.Transpose(g.Reshape(linear(x, count * width, block), [0, 0, count, width]), perm=[0, 2, 1, 3]))

    def repeated(x: str) -> str:
        wide = g.Expand(g.Unsqueeze(x, [2]), [1, 1, heads // key_heads, 1, 1])
        return str(g.Reshape(wide, g.Concat(g.Shape(x, end=1), [heads], g.Shape(x, start=2), axis=0)))

    def turned(x: str) -> str:
        partners = g.Concat(g.Neg(g.Slice(x, [width // 2], [width], [3])), g.Slice(x, [0], [width // 2], [3]), axis=3)
        return str(g.Add(g.Mul(x, dtype(0.8)), g.Mul(partners, dtype(0.6))))

    x = g.Gather(weights(words, hidden), "ids")
    mean_square = g.ReduceMean(g.Pow(x, dtype(2)), [-1])
    normal = g.Mul(x, g.Div(dtype(1), g.Sqrt(g.Add(mean_square, dtype(1e-3)))))
    keys = g.Concat("past_keys", turned(by_head(normal, key_heads, 16)), axis=2)
    values = g.Concat("past_values", by_head(normal, key_heads, 0), axis=2)
    past, total = (g.Gather(g.Shape(tensor), 2) for tensor in ("past_keys", keys))
    is_seen = g.LessOrEqual(g.Range(0, total, 1), g.Unsqueeze(g.Range(past, total, 1), [1]))
    scores = g.MatMul(by_head(normal, heads, 32), g.Mul(g.Transpose(repeated(keys), perm=[0, 1, 3, 2]), dtype(0.25)))
    attention = g.Softmax(g.Add(scores, g.Where(is_seen, dtype(0), dtype(-np.inf))))
    mixed = g.Reshape(g.Transpose(g.MatMul(attention, repeated(values)), perm=[0, 2, 1, 3]), [0, 0, hidden])
    logits = g.MatMul(g.Add(x, linear(mixed, hidden, 16)), weights(hidden, words))

    def case(batch: int, past: int, tokens: int) -> dict[str, Any]:
        caches = {side: weights(batch, key_heads, past, width) for side in ("past_keys", "past_values")}
        return {"ids": random.integers(0, words, (batch, tokens)), **caches}

    outputs = {"logits": (element, logits), "present_keys": (element, keys), "present_values": (element, values)}
    g.save(name, [case(1, 0, 6), {"ids": np.array([[3]])}, case(2, 3, 2)], False, **outputs)


def spectra() -> None:
    g = Graph(17, x=(FLOAT, [1, "samples", 1]))
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(20) / 20)
    g.save("spectra", [], y=(FLOAT, g.STFT("x", 5, hann)))


if __name__ == "__main__":
    for make in (encoder, vision, pieces, exported, unsupported, operators.basic):
        make()
    for make in (operators.of_any_length, operators.oldest_and_newest, operators.microsoft, custom, sequences, noisy):
        make()
    spectra()
    decoder("decoder", np.float32, False)
    decoder("decoder_quantized", np.float32, True)
    decoder("decoder_half", np.float16, False)
