"""Write a CUDA kernel once, and run it unmodified on an NVIDIA GPU, on any CPU, or on WebGPU.

>>> import numpy, gpu_rt
>>> device = gpu_rt.open()
>>> twice = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }", "twice")
>>> x = device.asarray(numpy.arange(4, dtype=numpy.float32))
>>> twice(1, 4, (x,))
>>> x.numpy().tolist()
[0.0, 2.0, 4.0, 6.0]
"""

from typing import Any

from ._array import Array
from ._device import Device, backends, open
from ._dtypes import bfloat16
from ._kernel import Kernel, Module
from ._raw import RawKernel, RawModule
from ._session import InferenceSession, NodeArg
from ._stream import Event, Graph, Stream
from ._texture import Surface, Texture
from ._tuning import Candidate, Tuned
from .algorithms import argmax, argmin, dot, matmul, reduce, scan, sort
from .errors import (
    ArgumentError,
    CheckError,
    CompileError,
    Error,
    InternalError,
    KernelFault,
    ModelError,
    OutOfMemory,
    Unavailable,
)

__all__ = [
    "ArgumentError",
    "Array",
    "Candidate",
    "CheckError",
    "CompileError",
    "Device",
    "Error",
    "Event",
    "Graph",
    "InferenceSession",
    "InternalError",
    "Kernel",
    "KernelFault",
    "ModelError",
    "Module",
    "NodeArg",
    "OutOfMemory",
    "RawKernel",
    "RawModule",
    "Stream",
    "Surface",
    "Texture",
    "Tuned",
    "Unavailable",
    "argmax",
    "argmin",
    "backends",
    "bfloat16",
    "dot",
    "matmul",
    "open",
    "reduce",
    "scan",
    "sort",
]


def load_ipython_extension(shell: Any) -> None:
    """Adds the cell magic `%%cuda`. IPython calls this for `%load_ext gpu_rt`."""
    from ._magic import register

    register(shell)
