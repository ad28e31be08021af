"""Times OpenBLAS beside `gpu bench gemm` on the CPU, and checks the example's solver against scipy's.

Usage: peers.py GPU SOLVE, which are the paths of `gpu` and of the example `solve`, built with --release.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import scipy

GEMM_SIDE = 2048
GRID_SIDE = 1000
TOLERANCE = 1e-10


def compare_gemm(gpu: str) -> None:
    report = subprocess.check_output([gpu, "bench", "gemm", "--backend", "cpu", "--json"])
    ours = json.loads(report)["results"][0]["ms"]
    a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, GEMM_SIDE, GEMM_SIDE)).astype(np.float32)
    times = []
    for _ in range(12):
        start = time.perf_counter()
        np.matmul(a, b, out=c)
        times.append((time.perf_counter() - start) * 1e3)
    theirs = statistics.median(times[1:])
    library = np.show_config(mode="dicts")["Build Dependencies"]["blas"]["name"]
    print(f"gemm: ours {ours:.1f} ms, {library} {theirs:.1f} ms, so {theirs / ours:.0%} of its speed")


def compare_solver(solve: str) -> None:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(GRID_SIDE, GRID_SIDE))
    matrix = scipy.sparse.kronsum(line, line, format="csr")
    with tempfile.NamedTemporaryFile(suffix=".mtx") as file:
        scipy.io.mmwrite(file.name, matrix, symmetry="symmetric")
        ours = np.array(subprocess.check_output([solve, file.name]).split(), dtype=np.float64)
    steps: list[None] = []
    ones = np.ones(GRID_SIDE**2)
    theirs, status = scipy.sparse.linalg.cg(matrix, ones, rtol=TOLERANCE, callback=lambda _: steps.append(None))
    difference = np.abs(ours - theirs).max() / np.abs(theirs).max()
    print(f"cg: scipy took {len(steps)} steps; the largest difference is {difference:.1e} of the largest value")
    if status != 0 or not difference < 1e-8:
        sys.exit("the solutions differ")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    compare_gemm(sys.argv[1])
    compare_solver(sys.argv[2])
