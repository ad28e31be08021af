#!/usr/bin/env python3
"""Times kernels on the CPU backend with more and more threads, beside the host's own limits.

A kernel's first line is `// launch:` and JSON: its grid, block and arguments, and the buffer to
check. That buffer is compared with what the shim route makes of it. The output is a Markdown table.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent


def argument(spec: str | float, path: Path) -> str | float | Path:
    """A number, or `f32:N` (random in [-1, 1)), `i32:N:BOUND` or `zeros:TYPE:N`."""
    if not isinstance(spec, str):
        return spec
    kind, *rest = spec.split(":")
    if kind == "zeros":
        return f"zeros:{rest[1]}"
    random, count = np.random.default_rng(), int(rest[0])
    if kind == "i32":
        np.save(path, random.integers(int(rest[1]), size=count, dtype=np.int32))
    else:
        np.save(path, 2 * random.random(count, dtype=np.float32) - 1)
    return path


def output_of(command: Sequence[str | Path], **variables: str) -> str:
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.splitlines()[-1] if done.stdout else ""


def measure(gpu: str, source: Path, counts: list[int], folder: Path) -> list[float]:
    """The median milliseconds for each number of threads."""
    launch = json.loads(source.read_text().splitlines()[0].partition("launch:")[2])
    command = [gpu, "run", str(source), source.stem, "--backend=cpu", "--json"]
    command += [f"--{key}={','.join(map(str, launch[key]))}" for key in ("grid", "block")]
    command += [f"{name}={argument(spec, folder / f'{name}.npy')}" for name, spec in launch["args"].items()]

    def run(route: str, threads: int, *more: str) -> float:
        line = output_of(command + list(more), GPU_CPU_ROUTE=route, GPU_CPU_THREADS=str(threads))
        return float(json.loads(line)["kernel_ms"]["median"])

    def result(route: str) -> NDArray[np.float32 | np.int32]:
        run(route, max(counts), f"--save={launch['check']}={folder}/result.npy")
        return np.asarray(np.load(folder / "result.npy"))

    got, want = result("vector"), result("shim")
    tolerance = 1e-4 * np.abs(want).max() if want.dtype.kind == "f" else 0
    if not want.any() or not np.abs(got - want).max() <= tolerance:
        sys.exit(f"the two routes disagree on {source.stem}")
    return [run("vector", threads, "--repeat=25") for threads in counts]


def row(name: str, cells: Iterable[str]) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", default="gpu", help="the gpu command")
    parser.add_argument("--kernels", type=Path, default=HERE / "kernels")
    parser.add_argument("--threads", default="1,2,4,8,16", help="the numbers of threads")
    options = parser.parse_args()
    counts = [int(count) for count in options.threads.split(",")]

    row("threads", map(str, counts))
    print("|---" * (len(counts) + 1) + "|")
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), []
        for source in sorted(options.kernels.glob("*.cu")):
            table.append(measure(options.gpu, source, counts, folder))
            row(f"{source.stem}, ms", (f"{ms:.3g}" for ms in table[-1]))
        gains = np.array([[times[0] / ms for ms in times] for times in table])
        row("speed-up, geometric mean", (f"{math.exp(mean):.1f}" for mean in np.log(gains).mean(axis=0)))

        output_of(
            ["c++", "-std=c++17", "-O3", "-march=native", "-fopenmp", HERE / "limits.cpp", "-o", folder / "limits"]
        )
        limits = [output_of([folder / "limits"], OMP_NUM_THREADS=str(count)).split() for count in counts]
        for name, cells in zip(
            ["read, GB/s", "read and write, GB/s", "FMA, GFLOP/s"], zip(*limits, strict=True), strict=True
        ):
            row(f"limit: {name}", cells)


if __name__ == "__main__":
    main()
