"""The benchmarks' kernels: how each is launched, and how `gpu run` times it.

A kernel's first line is `// launch:` and JSON: its grid, block and arguments, and the buffer to check. A second line
of `// large:` gives the grid and the arguments that fill a GPU.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent
DTYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "u8": np.uint8, "u32": np.uint32}
Result = tuple[float, np.ndarray]  # median milliseconds, checked output


@dataclass
class Case:
    path: Path
    grid: list[int]
    block: list[int]
    args: dict[str, Any]
    check: str


def make_arg(spec: Any, rng: np.random.Generator) -> Any:
    """A scalar, or an array that one of these describes.

    zeros:TYPE:N
    f32:N, f64:N[:SCALE]  uniform in [-1, 1), times SCALE
    i32:N:BOUND           uniform in [0, BOUND); likewise u8 and u32
    sorted:N              f32:N in ascending order
    offsets:N:TOTAL       the N + 1 bounds of N ranges of random length that cover [0, TOTAL)
    near:N:BOUND:REACH    N indices that sweep [0, BOUND) once, each displaced by up to REACH
    """
    if not isinstance(spec, str):
        return np.float32(spec) if isinstance(spec, float) else np.int32(spec)
    match spec.split(":"):
        case ["zeros", kind, n]:
            return np.zeros(int(n), DTYPES[kind])
        case ["f32", n]:
            return rng.random(int(n), dtype=np.float32) * 2 - 1
        case ["f64", n, *scale]:
            return rng.uniform(-1, 1, int(n)) * math.prod(map(float, scale))
        case ["i32" | "u8" | "u32" as kind, n, bound]:
            return rng.integers(0, int(bound), int(n), dtype=DTYPES[kind])
        case ["sorted", n]:
            return np.sort(make_arg(f"f32:{n}", rng))
        case ["offsets", n, total]:
            cuts = np.sort(rng.integers(0, int(total), int(n) - 1))
            return np.concatenate([[0], cuts, [int(total)]]).astype(np.int32)
        case ["near", n, bound, reach]:
            sweep = np.arange(int(n)) * int(bound) // int(n)
            shifts = rng.integers(-int(reach), int(reach), int(n), endpoint=True)
            return ((sweep + shifts) % int(bound)).astype(np.int32)
    sys.exit(f"unknown argument: {spec}")


def load(path: Path, large: bool) -> Case:
    first, second, *_ = path.read_text().splitlines()
    launch = json.loads(first.removeprefix("// launch:"))
    if large and second.startswith("// large:"):
        bigger = json.loads(second.removeprefix("// large:"))
        launch["grid"] = bigger["grid"]
        launch["args"] |= bigger["args"]
    rng = np.random.default_rng(0)
    args = {name: make_arg(spec, rng) for name, spec in launch["args"].items()}
    return Case(path, launch["grid"], launch["block"], args, launch["check"])


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gpu", default=str(HERE.parent / "target/release/gpu"), help="the gpu command")
    parser.add_argument("--kernels", type=Path, default=HERE / "kernels/regular", help="a folder of kernels")
    parser.add_argument("--only", action="append", help="run just this kernel")
    parser.add_argument("--large", action="store_true", help="sizes that fill a GPU")
    parser.add_argument("--repeat", type=int, default=9, help="take the median of this many runs")
    parser.add_argument("--turns", type=int, default=1, help="take the least of this many medians")


def chosen(options: argparse.Namespace) -> Iterator[Case]:
    """The cases that the options of `add_options` ask for."""
    for path in sorted(options.kernels.glob("*.cu")):
        if not options.only or path.stem in options.only:
            yield load(path, options.large)


def run_product(case: Case, repeat: int, gpu: str, backend: str, flags: Sequence[str] = (), **variables: str) -> Result:
    with tempfile.TemporaryDirectory() as tmp:
        command = [gpu, "run", str(case.path), case.path.stem, *flags]
        for name, value in case.args.items():
            if isinstance(value, np.ndarray):
                np.save(f"{tmp}/{name}.npy", value)
                value = f"{tmp}/{name}.npy"
            command.append(f"{name}={value}")
        command += ["--grid", ",".join(map(str, case.grid))]
        command += ["--block", ",".join(map(str, case.block))]
        command += ["--backend", backend, "--repeat", str(repeat), "--json"]
        command += ["--save", f"{case.check}={tmp}/saved.npy"]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{case.path.stem} failed on {backend}: {done.stderr.strip()}")
        report = json.loads(done.stdout.splitlines()[-1])
        return report["kernel_ms"]["median"], np.load(f"{tmp}/saved.npy")


def agrees(got: np.ndarray, want: np.ndarray) -> bool:
    if not want.any():
        return False
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    return bool(np.abs(got - want).max() <= 1e-4 * np.abs(want).max())


def row(name: str, cells: Iterable[str]) -> None:
    """Prints a row of a Markdown table."""
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def heading(name: str, cells: Sequence[str]) -> None:
    row(name, cells)
    print("|---" * (len(cells) + 1) + "|")
