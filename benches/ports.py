"""Builds and times a kernel's port by hand, which is the NAME.cpp beside NAME.cu.

A port is an extern "C" function with the kernel's name and parameters. If it needs the launch's shape, it declares
`const int* grid, const int* block` after them. Ports use OpenMP, and no intrinsics or BLAS. $CXXFLAGS adds flags.
"""

import contextlib
import ctypes
import mmap
import os
import platform
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from cases import Case, Result

HUGE_PAGE = 2 << 20
OMP_PAUSE_HARD = 2
STALLED_TEAM_MS = 0.5  # an empty parallel region takes microseconds, or a scheduler tick on a busy host
STALL_TRIES = 100


def build_port(source: Path) -> ctypes.CDLL:
    """-ffast-math brings glibc's vector math. Linking with it would flush this process's subnormals."""
    if not source.exists():
        sys.exit(f"{source.stem} has no port: {source} is missing")
    flags = ["-O3", "-march=native", "-fopenmp", "-ffast-math", "-fPIC"]
    if platform.machine() == "x86_64":
        flags.append("-mprefer-vector-width=512")  # else g++ uses half of each AVX-512 register
    flags += shlex.split(os.environ.get("CXXFLAGS", ""))
    with tempfile.TemporaryDirectory() as tmp:
        unit, library = f"{tmp}/{source.stem}.o", f"{tmp}/{source.stem}.so"
        for step in ([*flags, "-c", str(source), "-o", unit], ["-shared", "-fopenmp", unit, "-o", library]):
            if subprocess.run(["g++", *step], check=False).returncode:
                sys.exit(f"{source} failed to build")
        return ctypes.CDLL(library)


def resident_copy(array: np.ndarray, slot: int) -> np.ndarray:
    """A copy that starts on a cache line, in huge pages if the system offers them.

    Each slot starts a different way into its page, so that buffers do not compete for cache sets.
    """
    skew = slot * 17 * 64
    memory = mmap.mmap(-1, skew + array.nbytes + 2 * HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    start = -np.frombuffer(memory, np.uint8).ctypes.data % HUGE_PAGE + skew
    copy = np.frombuffer(memory, array.dtype, array.size, start)
    copy[:] = array
    return copy


def team_is_stalled(library: ctypes.CDLL) -> bool:
    """Whether OpenMP's threads are waiting for a core, which would flatter every other engine."""
    nothing = ctypes.CDLL(None).getpid
    times = []
    for _ in range(5):
        start = time.perf_counter()
        library.GOMP_parallel(nothing, None, 0, 0)
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times) > STALLED_TEAM_MS


def run_openmp(case: Case, repeat: int) -> Result:
    library = build_port(case.path.with_suffix(".cpp"))
    port = library[case.path.stem]
    port.restype = None
    args = {
        name: resident_copy(v, slot) if isinstance(v, np.ndarray) else v
        for slot, (name, v) in enumerate(case.args.items())
    }
    values: list[Any] = [
        ctypes.c_void_p(v.ctypes.data) if isinstance(v, np.ndarray) else np.ctypeslib.as_ctypes_type(v.dtype)(v)
        for v in args.values()
    ]
    values += [(ctypes.c_int * 3)(*[*shape, 1, 1][:3]) for shape in (case.grid, case.block)]
    if all(team_is_stalled(library) for _ in range(STALL_TRIES)):
        sys.exit(f"{case.path.stem}: the host is too busy to time OpenMP")
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        port(*values)
        times.append((time.perf_counter() - start) * 1e3)
    # The team may spin between these calls, but must be gone before another engine is timed.
    if library.omp_pause_resource_all(OMP_PAUSE_HARD):
        sys.exit("OpenMP's threads did not stop")
    return statistics.median(times[1:]), args[case.check]
