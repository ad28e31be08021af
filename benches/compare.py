#!/usr/bin/env python3
"""Times a folder of kernels on several engines, side by side in one run.

    compare.py cpu openmp                      # the CPU backend beside ports by hand
    compare.py --large wgsl cuda               # translated WGSL beside CUDA
    compare.py --large cuda cupy               # the CUDA backend beside CuPy
    compare.py --before old/gpu cpu before     # this build beside another, on the first engine's backend

The last engine is the baseline: outputs must agree with its own, and a speed-up is its time over the first engine's.
On a CPU prefer openmp to pocl, which is slower and gets some kernels wrong.
"""

import argparse
import statistics
import sys

from cases import Case, Result, add_options, agrees, chosen, heading, row, run_product
from ports import run_openmp
from runtimes import run_cupy, run_pocl

PEERS = {"openmp": run_openmp, "pocl": run_pocl, "cupy": run_cupy}


def run(engine: str, case: Case, options: argparse.Namespace) -> Result:
    if engine in PEERS:
        return PEERS[engine](case, options.repeat)
    if engine == "before":
        return run_product(case, options.repeat, options.before, options.engines[0])
    flags = ["--fast-math"] if options.fast_math and engine == options.engines[0] else []
    return run_product(case, options.repeat, options.gpu, engine, flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="+", choices=["cpu", "cuda", "wgsl", "before", *PEERS])
    add_options(parser)
    parser.add_argument("--before", default="gpu", help="the gpu command of the engine `before`")
    parser.add_argument("--fast-math", action="store_true", help="ask the first engine for fast math")
    parser.add_argument("--need", type=float, default=0, help="fail under this geometric mean")
    options = parser.parse_args()

    heading("kernel", [*(f"{engine}, ms" for engine in options.engines), "speed-up"])
    speedups = []
    wrong = 0
    for case in chosen(options):
        turns = [[run(engine, case, options) for engine in options.engines] for _ in range(options.turns)]
        is_right = all(agrees(output, results[-1][1]) for results in turns for _, output in results)
        wrong += not is_right
        times = [min(ms for ms, _ in results) for results in zip(*turns, strict=True)]
        speedups.append(times[-1] / times[0])
        row(case.path.stem, [*(f"{ms:.3g}" for ms in times), f"{speedups[-1]:.2f}{'' if is_right else ', WRONG'}"])
    mean = statistics.geometric_mean(speedups)
    print(f"geometric mean {mean:.2f}x, worst {min(speedups):.2f}x, {wrong} wrong")
    return int(wrong > 0 or mean < options.need)


if __name__ == "__main__":
    sys.exit(main())
