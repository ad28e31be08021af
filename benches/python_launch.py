"""Times the host's share of a warm launch from Python, beside the same from Rust and, on a GPU, CuPy's RawKernel.

With --decoder it also times a token of SmolLM2 through `run_on_device`, beside the Rust example.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpu_rt
import numpy as np
from decoding import decode, generate

SOURCE = 'extern "C" __global__ void poke(const float* x, float* y, float a, int n) { if (n < 0) *y = a * *x; }'
# Fewer than a GPU's queue holds, so that no launch waits.
LAUNCHES = 200
TURNS = 200


def microseconds(kernel: Callable[..., None], args: tuple[Any, ...], wait: Callable[[], None]) -> float:
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        kernel((1,), (32,), args)
    elapsed = time.perf_counter() - start
    wait()
    return 1e6 * elapsed / LAUNCHES


def time_launches(device: gpu_rt.Device) -> None:
    args = (device.zeros(1), device.zeros(1), 2.0, 1)
    ways: dict[str, tuple[Any, ...]] = {
        "Kernel": (device.compile(SOURCE, "poke"), args, device.synchronize),
        "RawKernel": (gpu_rt.RawKernel(SOURCE, "poke"), args, device.synchronize),
    }
    if device.backend == "cuda":
        import cupy

        own = (cupy.zeros(1, np.float32), cupy.zeros(1, np.float32), np.float32(2), np.int32(1))
        ways["CuPy's RawKernel"] = (cupy.RawKernel(SOURCE, "poke"), own, cupy.cuda.Device().synchronize)
        ways["Kernel, on CuPy's arrays"] = (ways["Kernel"][0], own, device.synchronize)
    elif device.is_host:
        ways["Kernel, on numpy's arrays"] = (
            ways["Kernel"][0],
            (*np.zeros((2, 1), np.float32), 2, 1),
            device.synchronize,
        )
    turns = [[microseconds(*way) for way in ways.values()] for _ in range(TURNS)]
    for name, times in zip(ways, zip(*turns, strict=True), strict=True):
        print(f"{name}: {statistics.median(times):.2f} µs")
    command = [sys.executable, "-m", "gpu_rt", "bench", "launch", "--backend", device.backend]
    print("From Rust, with no arguments:", subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def time_decoding(device: gpu_rt.Device, model: Path, example: str) -> bool:
    session = gpu_rt.InferenceSession(model, device=device)
    ours, theirs = [], []
    for _ in range(3):
        report = generate(example, model, device.backend)
        tokens, ms = decode(session.get_inputs(), lambda inputs: session.run_on_device(None, inputs), report["prompt"])
        ours.append(ms)
        theirs.append(report["median_ms"])
    print(f"a token: {min(ours):.2f} ms, from Rust {min(theirs):.2f} ms, {min(ours) / min(theirs):.2f}x")
    return bool(tokens == report["tokens"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--decoder", type=Path, help="a file of the folder smol that onnx_exports.py makes")
    parser.add_argument("--generate", default="target/release/generate", help="the example")
    options = parser.parse_args()
    device = gpu_rt.open(options.backend)
    time_launches(device)
    return int(options.decoder is not None and not time_decoding(device, options.decoder, options.generate))


if __name__ == "__main__":
    sys.exit(main())
