"""Arrays on a device."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _native
from ._dtypes import DType, Shape, ShapeLike
from .errors import ArgumentError, BadIndex, ExchangeError

if TYPE_CHECKING:
    from ._device import Device
    from ._stream import Stream

# DLPack's `DLDeviceType`.
DLPACK_CPU = 1
DLPACK_CUDA = 2
DLPACK_WEBGPU = 15
# The stream with which a consumer says that it needs no ordering.
NO_STREAM = -1


class Array:
    """Elements in a device's memory, in row-major order with no gaps. A `Device` makes them.

    Views share the memory, which is freed once the last of them is gone and the work on it is done. Work on one array
    takes effect in the order it was queued, whatever its streams.
    """

    __slots__ = ("__weakref__", "_native_buffer", "device", "dtype", "shape")

    def __init__(self, device: Device, buffer: _native.Buffer, shape: Shape, dtype: DType) -> None:
        self._native_buffer = buffer
        self.device = device
        self.shape = shape
        self.dtype = dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size in bytes."""
        return self.size * self.dtype.itemsize

    @property
    def readonly(self) -> bool:
        """Whether only pointers to `const` may take it, as for a model's output or a JAX array."""
        return self._native_buffer.is_const

    def numpy(self) -> NDArray[Any]:
        """Waits for the work on it, and copies it to the host."""
        host = np.empty(self.shape, self.dtype)
        self._native_buffer.read_into(_dtypes.bytes_of(host).data)
        return host

    def item(self) -> Any:
        """Its one element, as a Python number."""
        if self.size != 1:
            raise ArgumentError(f"the array has {self.size} elements, not one")
        return self.__array__(np.float32 if self.dtype == _dtypes.bfloat16 else None).item()

    def set(self, values: Any, stream: Stream | None = None) -> None:
        """Overwrites it with an `Array` of its shape and dtype, or with what numpy can broadcast and cast to it."""
        if isinstance(values, Array):
            if (values.shape, values.dtype) != (self.shape, self.dtype):
                raise ArgumentError(
                    f"cannot copy {values.dtype}{list(values.shape)} into {self.dtype}{list(self.shape)}"
                )
            (stream or self.device.default_stream)._native.copy(self._native_buffer, values._native_buffer)
            return
        host = np.empty(self.shape, self.dtype)
        try:
            if _dtypes.bfloat16 in (self.dtype, getattr(values, "dtype", np.dtype(float))):
                values = _dtypes.converted(values, self.dtype)
            np.copyto(host, values)
        except (TypeError, ValueError, OverflowError) as problem:
            raise ArgumentError(f"cannot copy that into {self.dtype}{list(self.shape)}: {problem}") from problem
        self._native_buffer.write(_dtypes.bytes_of(host).data)

    def copy(self) -> Array:
        """A writable copy on the same device."""
        copy = self.device.empty(self.shape, self.dtype)
        copy.set(self)
        return copy

    def reshape(self, *shape: Any) -> Array:
        """A view with another shape, in which one size may be -1."""
        wanted: ShapeLike = shape[0] if len(shape) == 1 else shape
        try:
            # This array has no memory, and lets numpy work out the shape.
            sizes = np.broadcast_to(False, self.shape).reshape(_dtypes.as_shape(wanted)).shape
        except ValueError as problem:
            raise ArgumentError(str(problem)) from problem
        return self._view(0, sizes, self.dtype)

    def view(self, dtype: DTypeLike) -> Array:
        """A view of the same bytes as another dtype. If that has another size, the last axis changes with it."""
        wanted = _dtypes.as_dtype(dtype)
        if wanted.itemsize == self.dtype.itemsize:
            return self._view(0, self.shape, wanted)
        *outer, last = self.shape or (1,)
        if wanted.itemsize == 0 or last * self.dtype.itemsize % wanted.itemsize != 0:
            raise ArgumentError(f"a row of {last} {self.dtype} is no whole number of {wanted}")
        return self._view(0, (*outer, last * self.dtype.itemsize // wanted.itemsize), wanted)

    def _view(self, first: int, shape: Shape, dtype: DType) -> Array:
        size = _dtypes.size_in_bytes(shape, dtype)
        buffer = self._native_buffer.view(first * dtype.itemsize, size, _dtypes.element_of(dtype))
        return Array(self.device, buffer, shape, dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentError("an array with no axes has no length")
        return self.shape[0]

    def __getitem__(self, index: int | slice) -> Array:
        """A view of one place along the first axis, or of adjacent ones."""
        row = self.shape[1:]
        if isinstance(index, slice) and index.step in (None, 1):
            places = range(len(self))[index]
            return self._view(places.start * math.prod(row), (len(places), *row), self.dtype)
        if not hasattr(index, "__index__"):
            raise ArgumentError(f"an array takes an integer, or a slice with no step, and not {index!r}")
        place = operator.index(index)
        if not -len(self) <= place < len(self):
            raise BadIndex(f"the index {place} is outside an axis of {len(self)}")
        return self._view(place % len(self) * math.prod(row), row, self.dtype)

    def __repr__(self) -> str:
        return f"<gpu_rt.Array {self.dtype}{list(self.shape)} on {self.device.backend}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("this makes a copy; `numpy.from_dlpack` shares an array of the cpu backend")
        return _dtypes.converted(self.numpy(), None if dtype is None else _dtypes.as_dtype(dtype))

    def __dlpack_device__(self) -> tuple[int, int]:
        if self.device.is_host:
            return DLPACK_CPU, 0
        return DLPACK_CUDA if self.device.backend == "cuda" else DLPACK_WEBGPU, self.device.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        place = self.__dlpack_device__()
        if self.device.backend not in ("cpu", "cuda") or (dl_device is not None and tuple(dl_device) != place):
            raise ExchangeError(f"an array on {self.device.backend} cannot be shared there; `numpy()` copies it")
        is_versioned = max_version is not None and max_version[0] >= 1
        # The older form cannot say that an array is read-only.
        needs_copy = self.readonly and not is_versioned
        if needs_copy and copy is False:
            raise ExchangeError("a read-only array can be shared only with a library that knows DLPack 1.0")
        array = self.copy() if copy or needs_copy else self
        consumer = None if stream == NO_STREAM else stream or 0
        data_type = _dtypes.to_dlpack(self.dtype)
        return _native.export_dlpack(array._native_buffer, place, data_type, self.shape, consumer, is_versioned)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device.backend != "cuda":
            raise AttributeError(f"an array on {self.device.backend} has no __cuda_array_interface__")
        address = self._native_buffer.share(None)
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "strides": None,
            "data": (address if self.size else 0, self.readonly),
            "stream": self.device.default_stream.handle,
        }
