"""Checks and times `gpu onnx` beside onnxruntime on the CPU, for the models that onnx_exports.py has put in a folder.

Every time is from inputs on the host to outputs on the host, at batch 1. The two take turns, and each one's time is its
least median.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

Arrays = dict[str, np.ndarray]
MODELS = "minilm minilm-fp16 minilm-int8 minilm-q4 minilm-opt"
MODELS += " t5/decoder_model_merged piper kokoro detector resnet18 mobilenet"
TOKENS = 128
# Of an output's largest value.
TOLERANCE = 1e-4
# Halves have 11 bits, and Kokoro takes the sine of a long sum, whose last bits depend on its order.
WIDE_TOLERANCE = 2e-3
# A model that rounds to integers magnifies a last bit. It may differ from onnxruntime by
# this many times what onnxruntime differs from itself by without its optimiser.
SPREAD = 3


def inputs_of(name: str, session: onnxruntime.InferenceSession) -> Arrays:
    random = np.random.default_rng(0)

    def floats(*shape: int) -> np.ndarray:
        return random.standard_normal(shape, dtype=np.float32)

    if name.startswith("minilm"):
        ids = random.integers(1000, 30000, (1, TOKENS))
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    if name == "piper":
        # The scales leave out the noise.
        return {
            "input": random.integers(1, 100, (1, 80)),
            "input_lengths": np.array([80]),
            "scales": np.array([0, 1, 0], np.float32),
        }
    if name == "kokoro":
        return {
            "input_ids": np.pad(random.integers(40, 70, (1, 24)), [(0, 0), (1, 1)]),
            "style": floats(1, 256) / 10,
            "speed": np.ones(1, np.float32),
        }
    if name.startswith("t5"):
        caches = [port.name for port in session.get_inputs() if port.name.startswith("past")]
        return {name: floats(1, 8, 64 if "encoder" in name else 20, 64) for name in caches} | {
            "encoder_attention_mask": np.ones((1, 64), np.int64),
            "input_ids": random.integers(0, 9999, (1, 1)),
            "encoder_hidden_states": floats(1, 64, 512) / 5,
            "use_cache_branch": np.array([True]),
        }
    return {port.name: floats(*port.shape) for port in session.get_inputs()}


def open_session(path: Path, optimises: bool = True) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = len(os.sched_getaffinity(0))
    if not optimises:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])


def time_onnxruntime(path: Path, inputs: Arrays, repeat: int) -> float:
    """Its idle threads spin, so the session lasts only while it is timed."""
    session = open_session(path)
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def difference(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
    def of_one(mine: np.ndarray, other: np.ndarray) -> float:
        if mine.shape != other.shape or other.dtype.kind != "f":
            return 0 if np.array_equal(mine, other) else np.inf
        return float(np.abs(mine - other).max() / np.abs(other).max()) if other.size else 0

    return max(of_one(*pair) for pair in zip(ours, theirs, strict=True))


def compare(name: str, options: argparse.Namespace, folder: Path) -> tuple[bool, list[float]]:
    """Returns whether every backend agrees, and each one's time over onnxruntime's."""
    path = options.folder / f"{name}.onnx"
    session = open_session(path)
    inputs = inputs_of(name, session)
    ports = [port.name for port in session.get_outputs()]
    wanted = session.run(None, inputs)
    spread = difference(open_session(path, optimises=False).run(None, inputs), wanted)
    del session
    tolerance = max(WIDE_TOLERANCE if "fp16" in name or name == "kokoro" else TOLERANCE, SPREAD * spread)

    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    command = [options.gpu, "onnx", str(path), f"--repeat={options.repeat}", "--json"]
    command += [f"{port}={folder}/inputs.npz:{port}" for port in inputs]
    command += [f"--save={port}={folder}/{index}.npy" for index, port in enumerate(ports)]
    agrees = True
    ratios = []
    for backend in options.backends:
        ours, theirs = [], []
        for _ in range(options.turns):
            done = subprocess.run([*command, f"--backend={backend}"], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                sys.exit(done.stderr)
            ours.append(json.loads(done.stdout.splitlines()[-1])["run_ms"]["median"])
            theirs.append(time_onnxruntime(path, inputs, options.repeat))
        error = difference([np.load(folder / f"{index}.npy") for index in range(len(ports))], wanted)
        agrees &= error <= tolerance
        ratios.append(min(ours) / min(theirs))
        times = f"{min(ours):.2f} ms, onnxruntime {min(theirs):.2f} ms, {ratios[-1]:.2f}x"
        print(
            f"{name} on {backend}: {times}; differs by {error:.1e}, and onnxruntime from itself by {spread:.1e}",
            flush=True,
        )
    return agrees, ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("backends", nargs="+")
    parser.add_argument("--gpu", default="target/release/gpu", help="the command")
    parser.add_argument("--models", default=MODELS, help="their names, with spaces between")
    parser.add_argument("--repeat", type=int, default=9)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(name, options, Path(folder)) for name in options.models.split()]
    for index, backend in enumerate(options.backends):
        print(f"geometric mean on {backend}: {statistics.geometric_mean(ratios[index] for _, ratios in results):.2f}x")
    return int(not all(agrees for agrees, _ in results))


if __name__ == "__main__":
    sys.exit(main())
