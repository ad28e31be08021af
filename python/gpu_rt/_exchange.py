"""Borrows other libraries' arrays with no copy, and finds the streams that those libraries are using."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _dtypes, _native
from ._array import DLPACK_CPU, DLPACK_CUDA, NO_STREAM, Array
from ._dtypes import DType, Shape
from .errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device

# DLPack's `kDLCUDAHost` and `kDLCUDAManaged`.
_DLPACK_PINNED = 3
_DLPACK_MANAGED = 13
_LEGACY_STREAM = 1
_PER_THREAD_STREAM = 2


class Place(NamedTuple):
    """Where another library's array is: on the host, or on the CUDA device with an ordinal."""

    cuda_ordinal: int | None

    def is_of(self, device: Device) -> bool:
        if self.cuda_ordinal is None:
            return device.is_host
        return (device.backend, device.ordinal) == ("cuda", self.cuda_ordinal)

    def __str__(self) -> str:
        return "the host" if self.cuda_ordinal is None else f"CUDA device {self.cuda_ordinal}"


class _Memory(NamedTuple):
    address: int
    shape: Shape
    dtype: DType
    # In bytes, or None for row-major order.
    strides: Sequence[int] | None
    is_const: bool
    owner: object


def place_of(value: Any) -> Place | None:
    """None for what is no array."""
    if isinstance(value, np.ndarray):
        return Place(None)
    if hasattr(value, "__dlpack_device__"):
        kind, ordinal = value.__dlpack_device__()
        if kind in (DLPACK_CPU, _DLPACK_PINNED):
            return Place(None)
        if kind in (DLPACK_CUDA, _DLPACK_MANAGED):
            return Place(ordinal)
        raise ArgumentError(f"the array is on a kind of device that is not supported: {kind!r}")
    # That interface does not say which device it is.
    return Place(0) if hasattr(value, "__cuda_array_interface__") else None


def current_streams(ordinal: int) -> list[int]:
    """The streams on which the libraries that are loaded would now queue work for a CUDA device."""
    handles = set()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        handles.add(torch.cuda.current_stream(ordinal).cuda_stream)
    if cupy := sys.modules.get("cupy"):
        handles.add(cupy.cuda.get_current_stream(ordinal).ptr)
    return list({_nameable(handle) for handle in handles}) or [_LEGACY_STREAM]


def _is_peer(value: Any) -> bool:
    """Whether it is of a library that `current_streams` asks, so that each use of it is put in order anyway."""
    return any(base.__module__.partition(".")[0] in ("torch", "cupy") for base in type(value).__mro__)


def _nameable(handle: int) -> int:
    """A thread's own stream cannot be used from another, but it keeps its order with the legacy stream."""
    return _LEGACY_STREAM if handle in (0, _PER_THREAD_STREAM) else handle


def _from_dlpack(device: Device, value: Any) -> _Memory:
    # PyTorch shares no tensor that autograd is following. A custom operator has told autograd what it does.
    source = value.detach() if getattr(value, "requires_grad", False) else value
    stream = {} if device.is_host else {"stream": NO_STREAM if _is_peer(value) else device.default_stream.handle}
    try:
        try:
            capsule = source.__dlpack__(max_version=(1, 0), **stream)
        except TypeError:
            capsule = source.__dlpack__(**stream)
    except (BufferError, RuntimeError) as problem:
        raise ArgumentError(f"the array cannot be shared: {problem}") from problem
    address, data_type, shape, strides, is_const = _native.read_dlpack(capsule)
    dtype = _dtypes.from_dlpack(*data_type)
    byte_strides = strides and [stride * dtype.itemsize for stride in strides]
    # JAX's arrays never change, though it does not say so.
    is_const |= type(value).__module__.startswith("jax")
    return _Memory(address, tuple(shape), dtype, byte_strides, is_const, capsule)


def _from_cuda_interface(device: Device, value: Any) -> _Memory:
    interface = value.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ArgumentError("an array with a mask is not supported")
    if interface.get("stream"):
        device.default_stream._native.follow(_nameable(interface["stream"]))
    address, is_const = interface["data"]
    is_record = "V" in interface["typestr"] and "descr" in interface
    dtype = np.lib.format.descr_to_dtype(interface["descr"] if is_record else interface["typestr"])
    return _Memory(address, tuple(interface["shape"]), dtype, interface.get("strides"), is_const, value)


def _is_contiguous(memory: _Memory) -> bool:
    if memory.strides is None or 0 in memory.shape:
        return True
    expected = memory.dtype.itemsize
    for size, stride in zip(reversed(memory.shape), reversed(memory.strides), strict=False):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True


def contiguous(value: Any) -> Any:
    """A tensor of PyTorch's or CuPy's in row-major order, which may be a copy. JAX's are so already."""
    if not _is_peer(value):
        return value
    return value.contiguous() if hasattr(value, "contiguous") else value.astype(value.dtype, order="C", copy=False)


def borrow(device: Device, value: Any) -> Array:
    """An `Array` of the memory of another library's, which is on that device."""
    if isinstance(value, np.ndarray):
        address, is_const = value.__array_interface__["data"]
        memory = _Memory(address, value.shape, value.dtype, value.strides, is_const, value)
    elif hasattr(value, "__dlpack__"):
        memory = _from_dlpack(device, value)
    else:
        memory = _from_cuda_interface(device, value)
    if not _is_contiguous(memory):
        raise ArgumentError(
            f"the array is not contiguous in row-major order: its shape is {memory.shape}, "
            f"and its strides in bytes are {tuple(memory.strides or ())}"
        )
    size = _dtypes.size_in_bytes(memory.shape, memory.dtype)
    element = _dtypes.element_of(memory.dtype)
    buffer = device._native.adopt(memory.address, size, element, memory.owner, memory.is_const)
    # The producer has put only the default stream after its work. This makes every stream follow.
    if not device.is_host and not _is_peer(value):
        buffer.share(None)
    return Array(device, buffer, memory.shape, memory.dtype)


def array_on(device: Device, value: Any) -> Array:
    """An argument as an `Array` with no copy, so that a kernel's writes reach the caller's own."""
    if isinstance(value, Array):
        return value
    place = place_of(value)
    if place is None:
        raise ArgumentError(f"expected an array, but got {type(value).__name__}")
    if not place.is_of(device):
        raise ArgumentError(f"the array is on {place}, and not on {device.backend}; `device.asarray` copies it")
    return borrow(device, value)


def buffer_for_kernel(device: Device, value: Any) -> _native.Buffer:
    """The native module calls this for a pointer whose argument is no `Array`."""
    return array_on(device, value)._native_buffer


def bytes_for_kernel(value: Any, size: int) -> tuple[bytes, str]:
    """The native module calls this for a struct of `size` bytes. Returns the value's bytes and its dtype."""
    if type(value) is complex:
        value = np.complex64(value) if size == np.dtype(np.complex64).itemsize else np.complex128(value)
    if isinstance(value, bytes | bytearray):
        value = np.frombuffer(value, np.uint8)
    if not isinstance(value, np.ndarray | np.generic):
        raise ArgumentError(
            f"a struct is given as a numpy record, a numpy array or bytes, not as {type(value).__name__}"
        )
    return value.tobytes(), _dtypes.element_of(value.dtype)
