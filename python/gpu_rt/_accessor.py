"""Fills a PyTorch `PackedTensorAccessor` parameter from an array."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes, _exchange, _native
from .errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device

_DTYPES = {
    "bool": "bool",
    "char": "int8",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned": "uint32",
    "long": "int64",
    "long long": "int64",
    "unsigned long": "uint64",
    "unsigned long long": "uint64",
    "Half": "float16",
    "__half": "float16",
    "BFloat16": "bfloat16",
    "__nv_bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


def accessor_for_kernel(
    device: Device, value: Any, pointer: str, rank: int, index_bytes: int
) -> tuple[_native.Buffer, bytes]:
    """The native module calls this. `pointer` is the C++ type of the accessor's data.

    Returns the array's memory, and the bytes of its sizes and strides.
    """
    array = _exchange.array_on(device, value)
    element = pointer.removesuffix("*").removeprefix("const ").split("::")[-1]
    if element not in _DTYPES:
        raise ArgumentError(f"no dtype is known for an accessor of {element}")
    wanted = _dtypes.as_dtype(_dtypes.bfloat16 if _DTYPES[element] == "bfloat16" else _DTYPES[element])
    if array.dtype != wanted or array.ndim != rank:
        raise ArgumentError(
            f"the accessor takes {rank} axes of {_DTYPES[element]}, but the array has {array.ndim} of {array.dtype}"
        )
    if array.readonly and not pointer.startswith("const "):
        raise ArgumentError("the array is read-only, but the accessor's elements are not const")
    index = np.dtype(f"int{8 * index_bytes}")
    if max(array.size, *array.shape) > np.iinfo(index).max:
        raise ArgumentError(f"the array has {array.size} elements, which the accessor's {index} cannot count")
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(rank)]
    return array._native_buffer, np.array([*array.shape, *strides], index).tobytes()
