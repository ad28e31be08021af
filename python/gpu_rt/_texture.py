"""Textures and surfaces."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _native
from ._array import Array
from ._dtypes import DType, Shape
from .errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device


class Surface:
    """A texture's texels, as the argument for a `cudaSurfaceObject_t`."""

    def __init__(self, native: _native.Texture) -> None:
        self._native_texture = native

    @property
    def handle(self) -> int:
        """What to store in a struct or a table. The texture has to outlive that."""
        return self._native_texture.handle


class Texture:
    """The argument for a `cudaTextureObject_t`. `Device.texture` makes one."""

    def __init__(self, device: Device, shape: Shape, dtype: DType, options: str) -> None:
        self.device = device
        self.shape = shape
        self.dtype = dtype
        self._native_texture = _native.Texture(device._native, _dtypes.element_of(dtype), shape, options)

    @property
    def handle(self) -> int:
        """What to store in a struct, a table or a variable. The texture has to outlive that."""
        return self._native_texture.handle

    @property
    def surface(self) -> Surface:
        """The same texels, for a kernel to write."""
        return Surface(self._native_texture.surface())

    def write(self, values: Array | NDArray[Any]) -> None:
        """Replaces its texels with an array of the same shape and dtype."""
        if (values.shape, values.dtype) != (self.shape, self.dtype):
            raise ArgumentError(
                f"the texture holds {self.dtype} {self.shape}, and the array {values.dtype} {values.shape}"
            )
        if isinstance(values, Array):
            self._native_texture.copy_from(values._native_buffer)
        else:
            self._native_texture.write(_dtypes.bytes_of(np.ascontiguousarray(values)).data)

    def numpy(self) -> NDArray[Any]:
        """Waits for the work on it, and copies its texels."""
        return np.frombuffer(self._native_texture.read(), self.dtype).reshape(self.shape).copy()
