"""Sources, and the kernels that a device has compiled from them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from . import _dtypes, _native
from ._array import Array
from .errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device
    from ._stream import Stream

Code = str | os.PathLike[str]
Dimensions = int | Sequence[int]

# Has the headers that CuPy's kernels expect.
_INCLUDE_FOLDER = Path(__file__).with_name("include")


def make_source(
    code: Code, options: Sequence[str] = (), defines: Mapping[str, object] | None = None, name: str | None = None
) -> _native.Source:
    if not isinstance(code, str | os.PathLike):
        raise ArgumentError(f"a source is a str of CUDA C++ or a pathlib.Path, not {type(code).__name__}")
    if isinstance(code, str) and code.endswith(".cu") and "\n" not in code:
        raise ArgumentError(f"a str is the code itself; give a file as pathlib.Path({code!r})")
    if isinstance(options, str) or not all(isinstance(option, str) for option in options):
        raise ArgumentError(f"the options are a sequence of strings, such as ('-DN=1',), and not {options!r}")
    macros = [f"-D{macro}={value}" for macro, value in spelled_macros(defines or {})]
    return _native.Source(code, name, [*options, *macros, f"-I{_INCLUDE_FOLDER}"])


def spelled_macros(defines: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(str(macro), str(int(value) if isinstance(value, bool) else value)) for macro, value in defines.items()]


def plain_entries(source: _native.Source) -> list[str]:
    """Its kernels that are no templates."""
    return [entry for entry in source.entries() if not entry.endswith(">")]


class Kernel:
    """A compiled kernel. Calling it queues a launch."""

    __slots__ = ("_default_stream", "_native", "device", "module")

    def __init__(self, module: Module, native: _native.Kernel) -> None:
        self.module = module
        self.device = module.device
        self._native = native
        self._default_stream = module.device.default_stream._native

    @property
    def name(self) -> str:
        """Its name in C++."""
        return self._native.name

    @property
    def max_threads_per_block(self) -> int:
        """The most threads that one of its blocks may have."""
        return self._native.max_threads

    def __call__(
        self,
        grid: Dimensions,
        block: Dimensions,
        args: Sequence[Any] = (),
        *,
        shared_mem: int = 0,
        stream: Stream | None = None,
    ) -> None:
        """Checks the arguments against the signature, and queues a launch. On the CPU it has run when this returns.

        A pointer takes an `Array`, another library's array on the same device, or None. A number is converted to its
        parameter's type. A struct takes a numpy record, and a `PackedTensorAccessor` an array. A texture object takes a
        `Texture`, and a surface object its `surface`. `shared_mem` is the bytes of dynamic shared memory.
        """
        if type(args) is not tuple:
            if not isinstance(args, list | tuple):
                raise ArgumentError(f"the arguments are a tuple, such as (x,), and not {type(args).__name__}")
            args = tuple(args)
        try:
            queue = self._default_stream if stream is None else stream._native
        except AttributeError:
            raise ArgumentError(f"the stream has to be a gpu_rt.Stream, not {type(stream).__name__}") from None
        self._native.launch(self.device, queue, grid, block, args, shared_mem)

    def __repr__(self) -> str:
        return f"<gpu_rt.Kernel {self.name}({self._native.signature}) on {self.device.backend}>"


class Module:
    """Kernels that were compiled together, and the `__device__` and `__constant__` variables that they share."""

    def __init__(self, device: Device, source: _native.Source, entries: Sequence[str]) -> None:
        self.device = device
        self.entries = list(entries)
        if not all(isinstance(entry, str) for entry in self.entries):
            raise ArgumentError(f"kernels are named by strings, and not as in {self.entries!r}")
        self._native = device._native.compile(source, self.entries)

    @property
    def warnings(self) -> list[str]:
        """What its author should know although it compiled, such as a header that was skipped."""
        return self._native.warnings

    def kernel(self, name: str) -> Kernel:
        """One of the kernels that it was compiled for."""
        return Kernel(self, self._native.kernel(name))

    def variable(self, name: str, dtype: DTypeLike | None = None) -> Array:
        """A view of a variable, with one axis. A struct's is of its bytes, unless `dtype` describes it."""
        buffer, size, own_name = self._native.variable(name)
        own = _dtypes.as_dtype(own_name)
        array = Array(self.device, buffer, (size // own.itemsize,), own)
        return array if dtype is None else array.view(dtype)
