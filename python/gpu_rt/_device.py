"""Opens devices."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _exchange, _native
from ._array import Array
from ._dtypes import ShapeLike
from ._kernel import Code, Kernel, Module, make_source, plain_entries
from ._stream import Graph, Stream
from ._texture import Texture
from ._tuning import Candidate, Tuned, tune
from .errors import ArgumentError, Error, Unavailable

BACKENDS = ("cuda", "cpu", "wgsl", "check")


class Device:
    """An open device, which `gpu_rt.open` gives. It stays open until the process ends."""

    def __init__(self, native: _native.Device, ordinal: int) -> None:
        self._native = native
        self.backend = native.backend
        """`cuda`, `cpu`, `wgsl` or `check`."""
        self.ordinal = ordinal
        self.name = native.name
        self.is_host = native.is_host
        """Whether it can use the host's memory, so that numpy's arrays need no copy."""
        self.default_stream = Stream(self, native.default_stream())

    def compile(
        self,
        source: Code,
        entry: str,
        *,
        options: Sequence[str] = (),
        defines: Mapping[str, object] | None = None,
        name: str | None = None,
    ) -> Kernel:
        """Compiles one kernel, such as `saxpy` or `reduce<float, 256>`. The result is cached in memory and on disk.

        `source` is CUDA C++ or a `pathlib.Path`. `options` are NVRTC's, such as `-I` and `--use_fast_math`. `name` is
        what errors call the source.
        """
        return self.compile_module(source, [entry], options=options, defines=defines, name=name).kernel(entry)

    def compile_module(
        self,
        source: Code,
        entries: Sequence[str] | None = None,
        *,
        options: Sequence[str] = (),
        defines: Mapping[str, object] | None = None,
        name: str | None = None,
    ) -> Module:
        """Compiles kernels that share their variables. With no `entries`, it compiles all that are no templates."""
        native = make_source(source, options, defines, name)
        entries = [entries] if isinstance(entries, str) else entries
        return Module(self, native, plain_entries(native) if entries is None else entries)

    def tune(
        self,
        source: Code,
        entry: str,
        candidates: Sequence[Candidate],
        args: Sequence[Any] = (),
        *,
        options: Sequence[str] = (),
        tolerance: float | None = None,
        afresh: bool = False,
    ) -> Tuned:
        """Times each candidate on `args`, checks that their outputs agree, and gives the fastest.

        The arrays are left as they were. The choice is cached on disk for this device, and `afresh` measures anyway.
        `tolerance` is how far two candidates' floats may differ, as a share of their array's largest.
        """

        def build(candidate: Candidate) -> Kernel:
            return self.compile(source, entry, options=options, defines=candidate.defines)

        return tune(make_source(source, options), build, candidates, args, (tolerance, afresh))

    def empty(self, shape: ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        """An array whose elements are whatever its memory last held."""
        return self._allocate(shape, dtype, is_zeroed=False)

    def zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        """An array of zeros."""
        return self._allocate(shape, dtype, is_zeroed=True)

    def _allocate(self, shape: ShapeLike, dtype: DTypeLike, is_zeroed: bool) -> Array:
        sizes, element = _dtypes.as_shape(shape), _dtypes.as_dtype(dtype)
        buffer = self._native.allocate(_dtypes.size_in_bytes(sizes, element), _dtypes.element_of(element), is_zeroed)
        return Array(self, buffer, sizes, element)

    def array(self, values: Any, dtype: DTypeLike | None = None) -> Array:
        """A copy of an array of any library, or of whatever numpy makes an array of."""
        place = _exchange.place_of(values) if not isinstance(values, Array) else None
        if place is not None and not isinstance(values, np.ndarray):
            own = open("cpu") if place.cuda_ordinal is None else open("cuda", place.cuda_ordinal)
            values = _exchange.borrow(own, _exchange.contiguous(values))
        if isinstance(values, Array) and (dtype is None or _dtypes.as_dtype(dtype) == values.dtype):
            copy = self.empty(values.shape, values.dtype)
            copy.set(values, values.device.default_stream)
            return copy
        if isinstance(values, Array):
            values = values.numpy()
        try:
            host = _dtypes.converted(values, None if dtype is None else _dtypes.as_dtype(dtype))
        except (TypeError, ValueError, OverflowError) as problem:
            raise ArgumentError(f"cannot make an array of that: {problem}") from problem
        if not host.dtype.isnative:
            host = host.astype(host.dtype.newbyteorder("="))
        element = _dtypes.element_of(host.dtype)
        return Array(self, self._native.upload(_dtypes.bytes_of(host).data, element), host.shape, host.dtype)

    def asarray(self, values: Any, dtype: DTypeLike | None = None) -> Array:
        """The same memory if `values` is a contiguous array of that dtype on this device, and else a copy.

        numpy, PyTorch, CuPy and JAX arrays can all be shared. The memory lives until the work that uses it is done.
        """
        try:
            shared = _exchange.array_on(self, values)
        except ArgumentError:
            return self.array(values, dtype)
        is_wanted = shared.device is self and (dtype is None or _dtypes.as_dtype(dtype) == shared.dtype)
        return shared if is_wanted else self.array(shared, dtype)

    def texture(self, values: Any, options: str = "") -> Texture:
        """A texture with a copy of `values`. `options` is words with commas between them, such as "linear,wrap"."""
        texels = values if isinstance(values, Array) else _dtypes.converted(values, None)
        texture = Texture(self, texels.shape, texels.dtype, options)
        texture.write(texels)
        return texture

    def stream(self) -> Stream:
        """A new stream."""
        return Stream(self, self._native.new_stream())

    def synchronize(self) -> None:
        """Waits for the work of every stream, and raises a kernel's fault."""
        self._native.synchronize()

    def time(self, work: Callable[[], object]) -> float:
        """The seconds taken by what `work` queues on the default stream."""
        return self.default_stream.time(work)

    def capture(self, work: Callable[[], object]) -> Graph:
        """Calls `work`, and records what it queues on this thread in place of running it."""
        return Graph(self, self._native.capture(work))

    def __repr__(self) -> str:
        return f"<gpu_rt.Device {self.backend}:{self.ordinal} ({self.name})>"


_devices: dict[tuple[str | None, int], Device] = {}
_opening = threading.Lock()


def open(backend: str | None = None, ordinal: int = 0) -> Device:
    """A device of `cuda`, `cpu`, `wgsl` or `check`. The same arguments give the same device.

    With no backend it takes the one that GPU_BACKEND names, or else CUDA if that can compile, or else the CPU.
    """
    backend = None if backend == "auto" else backend
    if device := _devices.get((backend, ordinal)):
        return device
    if not isinstance(ordinal, int) or not 0 <= ordinal < 2**32 or not isinstance(backend, str | None):
        raise ArgumentError(f"expected a backend's name and a device's number, but got {backend!r} and {ordinal!r}")
    with _opening:
        if (backend, ordinal) not in _devices:
            opened = Device(_native.Device(backend, ordinal), ordinal)
            _devices[backend, ordinal] = _devices.setdefault((opened.backend, ordinal), opened)
        return _devices[backend, ordinal]


def usable_device(backend: str) -> Device:
    """The first device of a backend, if that can compile."""
    try:
        device = open(backend)
        device._native.check_compiler()
    except Error as reason:
        raise Unavailable(str(reason)) from reason
    return device


def backends() -> list[str]:
    """The backends that can compile and run kernels on this host."""
    present = []
    for backend in BACKENDS:
        try:
            present.append(usable_device(backend).backend)
        except Unavailable:
            continue
    return present


def device_of(values: Sequence[Any]) -> Device:
    """The device of the first `Array`, or else of the first array on a GPU, or else the one for the host's arrays."""
    for value in values:
        if isinstance(value, Array):
            return value.device
    places = [place for value in values if not isinstance(value, np.generic) and (place := _exchange.place_of(value))]
    for place in places:
        if place.cuda_ordinal is not None:
            return open("cuda", place.cuda_ordinal)
    return open(host_backend()) if places else open()


def host_backend() -> str:
    """So `GPU_BACKEND=check pytest` checks every kernel that is given PyTorch's or numpy's arrays."""
    return "check" if os.environ.get("GPU_BACKEND") == "check" else "cpu"


def _after_fork() -> None:
    global _opening
    # Another thread may have held it.
    _opening = threading.Lock()
    _native.note_fork()


os.register_at_fork(after_in_child=_after_fork)
