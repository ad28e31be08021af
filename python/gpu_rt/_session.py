"""ONNX models, in onnxruntime's form."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _exchange, _native
from ._array import Array
from ._device import Device, open
from .errors import ArgumentError

# Where ONNX's name for a type is not numpy's.
_ONNX_NAMES = {"float32": "float", "float64": "double"}

_NATIVE_ARRAYS = (Array, np.ndarray)

_dtype_named = functools.cache(_dtypes.as_dtype)


class NodeArg(NamedTuple):
    """An input or an output of a model."""

    name: str
    type: str
    """As onnxruntime writes it, such as `tensor(float)`."""
    shape: list[int | str | None] | None
    dtype: _dtypes.DType


class InferenceSession:
    """A model on a device. The first run compiles its kernels and uploads its weights.

    `model` is a path or the bytes of a file. The file must not be written to while the session lives.
    """

    def __init__(self, model: str | os.PathLike[str] | bytes, *, device: Device | None = None) -> None:
        if not isinstance(model, str | os.PathLike | bytes):
            raise ArgumentError(f"a model is a path or bytes, not {type(model).__name__}")
        self.device = device or open()
        self._native = _native.Session(self.device._native, model)
        self._inputs, self._optional_inputs, self._outputs = (
            [
                NodeArg(name, f"tensor({_ONNX_NAMES.get(dtype, dtype)})", shape, _dtype_named(dtype))
                for name, dtype, shape in ports
            ]
            for ports in self._native.ports()
        )
        self._output_indices = {port.name: index for index, port in enumerate(self._outputs)}

    def get_inputs(self) -> list[NodeArg]:
        """What every run has to be given."""
        return list(self._inputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return list(self._optional_inputs)

    def get_outputs(self) -> list[NodeArg]:
        """What a run gives, in order."""
        return list(self._outputs)

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[NDArray[Any]]:
        """Runs the model, and returns the named outputs, or with None all of them, as numpy arrays."""
        outputs = self._native.run(self._feeds(input_feed), self._indices(output_names), False)
        return [np.frombuffer(data, _dtype_named(dtype)).reshape(shape) for dtype, shape, data in outputs]

    def run_on_device(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[Array]:
        """Does the same, but leaves the outputs on the device as read-only arrays, which any later run accepts.

        A decoder's cache grows in place when it is given back, and the arrays of earlier steps keep their elements.
        """
        outputs = self._native.run(self._feeds(input_feed), self._indices(output_names), True)
        return [Array(self.device, buffer, tuple(shape), _dtype_named(dtype)) for dtype, shape, buffer in outputs]

    def _indices(self, names: Sequence[str] | None) -> list[int]:
        try:
            return [self._output_indices[name] for name in names] if names else list(range(len(self._outputs)))
        except KeyError as name:
            raise ArgumentError(f"the model has no output {name}; it has {list(self._output_indices)}") from None

    def _feeds(self, given: Mapping[str, Any]) -> list[tuple[str, str, _dtypes.Shape, Any]]:
        feeds: list[tuple[str, str, _dtypes.Shape, Any]] = []
        for name, value in given.items():
            if not isinstance(value, _NATIVE_ARRAYS) and _exchange.place_of(value) is not None:
                value = self.device.asarray(value)
            if isinstance(value, Array):
                feeds.append((name, _dtypes.element_of(value.dtype), value.shape, value._native_buffer))
            else:
                host = self._on_host(name, value)
                feeds.append((name, _dtypes.element_of(host.dtype), host.shape, _dtypes.bytes_of(host).data))
        return feeds

    def _on_host(self, name: str, value: Any) -> NDArray[Any]:
        """A list takes its input's dtype. An array keeps its own, which then has to be right."""
        if isinstance(value, np.ndarray | np.generic):
            return np.asarray(value, order="C")
        wanted = next((port.dtype for port in self._inputs + self._optional_inputs if port.name == name), None)
        try:
            return np.asarray(value, wanted)
        except (TypeError, ValueError, OverflowError) as problem:
            raise ArgumentError(f"the input {name!r} is no array: {problem}") from problem
