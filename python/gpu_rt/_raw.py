"""Kernels in CuPy's form, which are compiled when they are first called, for the device that their arrays are on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from ._array import Array
from ._device import Device, device_of, open
from ._kernel import Code, Dimensions, Kernel, Module, make_source, plain_entries
from ._stream import Stream
from .errors import ArgumentError


class RawModule:
    """A source whose kernels share its variables. Each device has its own copy of those.

    It holds all the kernels that are no templates, and the instances that `name_expressions` lists.
    """

    def __init__(
        self,
        *,
        code: str | None = None,
        path: Code | None = None,
        options: Sequence[str] = (),
        name_expressions: Sequence[str] = (),
    ) -> None:
        if path is not None and code is None:
            self._source = make_source(Path(path), options)
        elif code is not None and path is None:
            self._source = make_source(code, options)
        else:
            raise ArgumentError("a module needs either `code` or `path`")
        self._instances = list(name_expressions)
        self._modules: dict[Device, Module] = {}

    def _entries(self) -> list[str]:
        return list(dict.fromkeys(plain_entries(self._source) + self._instances))

    def compile(self, device: Device | None = None) -> Module:
        """Compiles it for a device now, unless that has been done."""
        device = device or open()
        if device not in self._modules:
            self._modules[device] = Module(device, self._source, self._entries())
        return self._modules[device]

    def get_function(self, name: str) -> RawKernel:
        """One of its kernels."""
        return RawKernel(self, name)

    def get_global(self, name: str, dtype: DTypeLike | None = None, device: Device | None = None) -> Array:
        """A view of a variable on a device. That may be left out if the module has been compiled for just one."""
        if device is None and len(self._modules) > 1:
            raise ArgumentError("the module is on several devices, so name one")
        return self.compile(device or next(iter(self._modules), None)).variable(name, dtype)


class _LoneKernel(RawModule):
    """Leaves out the source's other kernels, which may be ones that a backend cannot run."""

    def _entries(self) -> list[str]:
        return self._instances


class RawKernel:
    """A kernel that runs wherever its arrays are: on a GPU for CUDA's, and on the CPU for the host's."""

    def __init__(self, code: Code | RawModule, name: str, options: Sequence[str] = ()) -> None:
        if isinstance(code, str):
            code = _LoneKernel(code=code, options=options, name_expressions=[name])
        elif not isinstance(code, RawModule):
            code = _LoneKernel(path=code, options=options, name_expressions=[name])
        self.name = name
        self._module = code
        self._kernels: dict[Device, Kernel] = {}

    def compile(self, device: Device | None = None) -> Kernel:
        """Compiles it for a device now, unless that has been done."""
        device = device or open()
        if device not in self._kernels:
            self._kernels[device] = self._module.compile(device).kernel(self.name)
        return self._kernels[device]

    @property
    def max_threads_per_block(self) -> int:
        """The most threads that one of its blocks may have, on the default device."""
        return self.compile().max_threads_per_block

    def __call__(
        self,
        grid: Dimensions,
        block: Dimensions,
        args: Sequence[Any] = (),
        *,
        shared_mem: int = 0,
        stream: Stream | None = None,
    ) -> None:
        """As for `Kernel`."""
        device = (
            stream.device if isinstance(stream, Stream) else device_of(args if isinstance(args, tuple | list) else ())
        )
        kernel = self._kernels.get(device) or self.compile(device)
        kernel(grid, block, args, shared_mem=shared_mem, stream=stream)
