"""Times kernels as checked kernels beside their unchecked selves, after comparing their outputs.

Kernels are described as for scaling.py. A second line of `// large:` and JSON gives the grid and arguments that
--large times, with zeros for its floats.
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scaling import HERE, argument, output_of, row

WAYS = [[], ["--checked"]]


def command_for(source: Path, launch: dict[str, Any], folder: str, options: argparse.Namespace) -> list[str]:
    command = [options.gpu, "run", str(source), source.stem, f"--backend={options.backend}", "--json"]
    command += [f"--{key}={','.join(map(str, launch[key]))}" for key in ("grid", "block")]
    return command + [f"{name}={argument(spec, Path(folder, f'{name}.npy'))}" for name, spec in launch["args"].items()]


def described(source: Path, line: int) -> Any:
    return json.loads(source.read_text().splitlines()[line].partition(":")[2])


def compare(source: Path, options: argparse.Namespace) -> None:
    launch, results = described(source, 0), []
    with tempfile.TemporaryDirectory() as folder:
        command = command_for(source, launch, folder, options)
        for way in WAYS:
            output_of([*command, *way, f"--save={launch['check']}={folder}/result.npy"])
            results.append(np.load(f"{folder}/result.npy"))
    want, got = results
    tolerance = 1e-4 * np.abs(want).max() if want.dtype.kind == "f" else 0
    if not want.any() or not np.abs(got - want).max() <= tolerance:
        sys.exit(f"the checked {source.stem} disagrees")


def measure(source: Path, options: argparse.Namespace) -> list[float]:
    launch = described(source, 0)
    if options.large:
        large = described(source, 1)
        launch |= {"grid": large["grid"], "args": launch["args"] | large["args"]}
        launch["args"] |= {name: f"zeros:{x}" for name, x in launch["args"].items() if str(x).startswith("f32:")}
    with tempfile.TemporaryDirectory() as folder:
        command = [*command_for(source, launch, folder, options), f"--repeat={options.repeat}"]
        turns = [[json.loads(output_of(command + way)) for way in WAYS] for _ in range(options.turns)]
    return [min(turn[way]["kernel_ms"]["median"] for turn in turns) for way in range(len(WAYS))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--gpu", default="gpu", help="the gpu command")
    parser.add_argument("--kernels", type=Path, default=HERE / "kernels")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--repeat", type=int, default=25)
    parser.add_argument("--turns", type=int, default=1, help="take the least of this many medians")
    options = parser.parse_args()
    sources, ratios = sorted(options.kernels.glob("*.cu")), []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: compare(source, options), sources))
    row("kernel", ["unchecked, ms", "checked, ms", "ratio"])
    for source in sources:
        plain, checked = measure(source, options)
        ratios.append(checked / plain)
        row(source.stem, [f"{plain:.3g}", f"{checked:.3g}", f"{ratios[-1]:.2f}"])
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
