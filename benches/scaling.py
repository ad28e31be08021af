#!/usr/bin/env python3
"""Times kernels on the CPU backend with more and more threads, beside the host's own limits.

Each kernel's output is first compared with what the shim route makes of it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile

from cases import HERE, Case, Result, add_options, agrees, chosen, heading, row, run_product

LIMITS = ["read, GB/s", "read and write, GB/s", "FMA, GFLOP/s"]


def measure(case: Case, counts: list[int], options: argparse.Namespace) -> list[float]:
    """The milliseconds for each number of threads."""

    def run(route: str, threads: int, repeat: int) -> Result:
        return run_product(case, repeat, options.gpu, "cpu", GPU_CPU_ROUTE=route, GPU_CPU_THREADS=str(threads))

    _, got = run("vector", max(counts), 1)
    _, want = run("shim", max(counts), 1)
    if not agrees(got, want):
        sys.exit(f"the two routes disagree on {case.path.stem}")
    return [min(run("vector", threads, options.repeat)[0] for _ in range(options.turns)) for threads in counts]


def limits(counts: list[int]) -> list[list[str]]:
    """What `limits.cpp` measures, for each number of threads."""
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/limits"
        flags = ["-std=c++17", "-O3", "-march=native", "-fopenmp"]
        subprocess.run(["c++", *flags, HERE / "limits.cpp", "-o", program], check=True)
        settings = (os.environ | {"OMP_NUM_THREADS": str(count)} for count in counts)
        return [subprocess.check_output(program, env=setting, text=True).split() for setting in settings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.set_defaults(repeat=25)
    parser.add_argument("--threads", default="1,2,4,8,16", help="the numbers of threads")
    options = parser.parse_args()
    counts = [int(count) for count in options.threads.split(",")]

    heading("threads", [str(count) for count in counts])
    gains = []
    for case in chosen(options):
        times = measure(case, counts, options)
        row(f"{case.path.stem}, ms", (f"{ms:.3g}" for ms in times))
        gains.append([times[0] / ms for ms in times])
    means = (statistics.geometric_mean(column) for column in zip(*gains, strict=True))
    row("speed-up, geometric mean", (f"{mean:.1f}" for mean in means))
    for name, cells in zip(LIMITS, zip(*limits(counts), strict=True), strict=True):
        row(f"limit: {name}", cells)


if __name__ == "__main__":
    main()
