"""Reductions, scans, sorts and matrix products. Each runs on the device of its arrays, and does not wait.

Arrays are `gpu_rt.Array`s or another library's. Their dtype is `int32`, `uint32`, `int64`, `uint64`, `float32` or
`float64`, and integers wrap. An operator is `"sum"`, `"min"` or `"max"`; the last two pass over NaN.
"""

import math
from typing import Any

import numpy as np

from . import _native
from ._array import Array
from ._device import device_of
from ._exchange import array_on
from ._stream import Stream
from .errors import ArgumentError


def _operands(stream: Stream | None, *values: Any) -> tuple[_native.Stream, list[Array]]:
    device = stream.device if stream else device_of(values)
    return (stream or device.default_stream)._native, [array_on(device, value) for value in values]


def _check_dtypes(a: Array, b: Array) -> None:
    if a.dtype != b.dtype:
        raise ArgumentError(f"the dtypes {a.dtype} and {b.dtype} differ")


def reduce(values: Any, operator: str = "sum", *, stream: Stream | None = None) -> Array:
    """All the elements combined, as an array with no axes. Its `item()` is the number."""
    queue, [array] = _operands(stream, values)
    out = array.device.empty((), array.dtype)
    _native.reduce(queue, out._native_buffer, array._native_buffer, operator)
    return out


def _argextreme(values: Any, is_max: bool, stream: Stream | None) -> Array:
    queue, [array] = _operands(stream, values)
    out = array.device.empty((), np.uint32)
    _native.argextreme(queue, out._native_buffer, array._native_buffer, is_max)
    return out


def argmin(values: Any, *, stream: Stream | None = None) -> Array:
    """The first flat index of the least element, as a `uint32`. It is 2**32 - 1 if there is none."""
    return _argextreme(values, False, stream)


def argmax(values: Any, *, stream: Stream | None = None) -> Array:
    """The first flat index of the greatest element, as a `uint32`. It is 2**32 - 1 if there is none."""
    return _argextreme(values, True, stream)


def dot(a: Any, b: Any, *, stream: Stream | None = None) -> Array:
    """The sum of the products of two lists' elements, as an array with no axes."""
    queue, [left, right] = _operands(stream, a, b)
    _check_dtypes(left, right)
    if left.ndim != 1 or left.shape != right.shape:
        raise ArgumentError(f"dot takes two lists of one length, not {left.shape} and {right.shape}; see matmul")
    out = left.device.empty((), left.dtype)
    _native.dot(queue, out._native_buffer, left._native_buffer, right._native_buffer)
    return out


def scan(values: Any, operator: str = "sum", *, exclusive: bool = False, stream: Stream | None = None) -> Array:
    """Each element combined with all before it, as a flat list. An `exclusive` scan leaves out the element itself."""
    queue, [array] = _operands(stream, values)
    out = array.device.empty(array.size, array.dtype)
    _native.scan(queue, out._native_buffer, array._native_buffer, operator, exclusive)
    return out


def sort(keys: Any, values: Any = None, *, descending: bool = False, stream: Stream | None = None) -> None:
    """Sorts a list in place, and moves any `values` of 4 or 8 bytes with their keys. Equal keys keep their order."""
    queue, arrays = _operands(stream, keys) if values is None else _operands(stream, keys, values)
    if any(array.ndim != 1 for array in arrays):
        raise ArgumentError(f"sort takes lists, not the shapes {[array.shape for array in arrays]}")
    if arrays[-1].dtype.itemsize not in (4, 8):
        raise ArgumentError(f"sort cannot take {arrays[-1].dtype}, whose elements have neither 4 nor 8 bytes")
    moved = None if values is None else arrays[1].view(f"u{arrays[1].dtype.itemsize}")._native_buffer
    _native.sort(queue, arrays[0]._native_buffer, moved, descending)


def matmul(a: Any, b: Any, *, stream: Stream | None = None) -> Array:
    """The product of two matrices of floats, or of two equal stacks of them, or of a stack and one matrix."""
    queue, [left, right] = _operands(stream, a, b)
    _check_dtypes(left, right)
    if (
        min(left.ndim, right.ndim) < 2
        or left.shape[-1] != right.shape[-2]
        or right.shape[:-2] not in ((), left.shape[:-2])
    ):
        raise ArgumentError(f"cannot multiply the shapes {left.shape} and {right.shape}")
    depth, columns = right.shape[-2:]
    batch = math.prod(right.shape[:-2])
    rows = left.shape[-2] if right.ndim > 2 else math.prod(left.shape[:-1])
    out = left.device.empty((*left.shape[:-1], columns), left.dtype)
    _native.matmul(queue, out._native_buffer, left._native_buffer, right._native_buffer, (batch, rows, columns, depth))
    return out
