"""Times a kernel under other runtimes: PoCL, which needs pyopencl, and CuPy."""

import re
import statistics
import time

import numpy as np
from cases import Case, Result


def as_opencl(cuda: str) -> str:
    """The same kernel in OpenCL's spelling; covers only what this suite uses."""
    head = re.search(r'extern "C" __global__ (void \w+)\((.*?)\)', cuda)
    assert head, "no kernel found"
    params = ",".join(f"__global {p}" if "*" in p else p for p in head[2].split(","))
    text = cuda.replace(head[0], f"__kernel {head[1]}({params})")
    ids = {"threadIdx": "local_id", "blockIdx": "group_id"}
    ids |= {"blockDim": "local_size", "gridDim": "num_groups"}
    for name, call in ids.items():
        for index, axis in enumerate("xyz"):
            text = text.replace(f"{name}.{axis}", f"(int)get_{call}({index})")
    text = text.replace("__syncthreads()", "barrier(CLK_LOCAL_MEM_FENCE)")
    text = text.replace("__shared__", "__local").replace("atomicAdd", "atomic_add")
    return re.sub(r"\b(exp|log|tanh|sqrt|rsqrt|fmax)f\(", r"\1(", text)


def run_pocl(case: Case, repeat: int) -> Result:
    import pyopencl as cl

    pocl = next(p for p in cl.get_platforms() if "Portable" in p.name)
    context = cl.Context(pocl.get_devices(cl.device_type.CPU))
    queue = cl.CommandQueue(context)
    program = cl.Program(context, as_opencl(case.path.read_text())).build()
    kernel = getattr(program, case.path.stem)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    args = {
        name: cl.Buffer(context, flags, hostbuf=v) if isinstance(v, np.ndarray) else v for name, v in case.args.items()
    }
    size = [g * b for g, b in zip(case.grid, case.block, strict=True)]
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        kernel(queue, size, case.block, *args.values()).wait()
        times.append((time.perf_counter() - start) * 1e3)
    output = np.empty_like(case.args[case.check])
    cl.enqueue_copy(queue, output, args[case.check])
    return statistics.median(times[1:]), output


def run_cupy(case: Case, repeat: int) -> Result:
    import cupy as cp

    kernel = cp.RawKernel(case.path.read_text(), case.path.stem)
    args = {n: cp.asarray(v) if isinstance(v, np.ndarray) else v for n, v in case.args.items()}
    start, end = cp.cuda.Event(), cp.cuda.Event()
    times = []
    for _ in range(repeat + 1):
        start.record()
        kernel(tuple(case.grid), tuple(case.block), tuple(args.values()))
        end.record()
        end.synchronize()
        times.append(cp.cuda.get_elapsed_time(start, end))
    return statistics.median(times[1:]), args[case.check].get()
