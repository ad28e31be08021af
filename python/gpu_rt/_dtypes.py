"""numpy's dtypes, as the native module and DLPack name them."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import ArgumentError, ExchangeError

DType = np.dtype[Any]
Shape = tuple[int, ...]
ShapeLike = SupportsIndex | Sequence[SupportsIndex]

bfloat16: DType = np.dtype([("bfloat16", np.uint16)])
"""Stands for the type that numpy lacks, as a record of its bits. The dtype of the package ml_dtypes works too."""

# DLPack's `DLDataTypeCode` for each of numpy's kinds.
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT_CODE = 4
_BFLOAT_NAN = 0x7FC0
_MOST_BYTES = 2**63 - 1


def as_dtype(given: DTypeLike) -> DType:
    if isinstance(given, str) and given == "bfloat16":
        return bfloat16
    try:
        return np.dtype(given)
    except TypeError as problem:
        raise ArgumentError(f"{given!r} is no dtype") from problem


@functools.cache
def element_of(dtype: DType) -> str:
    """A scalar type's name, or else the `descr` that an .npy file would have."""
    if dtype == bfloat16 or dtype.name == "bfloat16":
        return "bfloat16"
    descr = repr(np.lib.format.dtype_to_descr(dtype))
    if dtype.hasobject or dtype.itemsize == 0:
        raise ArgumentError(f"a device cannot hold the dtype {dtype}")
    if "'>" in descr:
        raise ArgumentError(f"the dtype {dtype} is big-endian; convert it with `astype(dtype.newbyteorder('='))`")
    return dtype.name if dtype.kind in "biuf" and dtype.itemsize <= 8 else descr


def converted(values: Any, dtype: DType | None) -> NDArray[Any]:
    """As `numpy.asarray` in row-major order, but `bfloat16` counts as a number and not as its bits."""
    if isinstance(values, np.ndarray) and values.dtype == bfloat16:
        if dtype is None or dtype == bfloat16:
            return np.asarray(values, order="C")
        values = np.asarray(values["bfloat16"].astype(np.uint32) << 16).view(np.float32)
    if dtype is None or dtype != bfloat16:
        return np.asarray(values, dtype, order="C")
    floats = np.asarray(values, np.float32, order="C")
    bits = floats.view(np.uint32).astype(np.uint64)
    # This rounds to the nearest, and a tie to even.
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(floats), _BFLOAT_NAN, rounded).astype(np.uint16).view(bfloat16)


def to_dlpack(dtype: DType) -> tuple[int, int, int]:
    code = _BFLOAT_CODE if element_of(dtype) == "bfloat16" else _CODES.get(dtype.kind)
    if code is None:
        raise ExchangeError(f"DLPack has no type for {dtype}; view the array as uint8")
    return code, 8 * dtype.itemsize, 1


@functools.cache
def from_dlpack(code: int, bits: int, lanes: int) -> DType:
    if (code, bits, lanes) == (_BFLOAT_CODE, 16, 1):
        return bfloat16
    kinds = [kind for kind, own in _CODES.items() if own == code]
    if not kinds or lanes != 1 or bits % 8 != 0:
        raise ArgumentError(f"numpy has no dtype for DLPack's type {code} of {bits} bits; view the array as uint8")
    return as_dtype(f"{kinds[0]}{bits // 8}")


def as_shape(given: ShapeLike) -> Shape:
    try:
        return tuple(map(operator.index, given)) if isinstance(given, Sequence) else (operator.index(given),)
    except TypeError as problem:
        raise ArgumentError(f"{given!r} is no shape") from problem


def size_in_bytes(shape: Shape, dtype: DType) -> int:
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or size > _MOST_BYTES:
        raise ArgumentError(f"an array cannot have the shape {shape}")
    return size


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of a contiguous array's memory."""
    return array.reshape(-1).view(np.uint8)
