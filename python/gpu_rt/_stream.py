"""Streams, events and graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._array import Array
from .errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device


class Stream:
    """A sequence of work. On CUDA the work of different streams overlaps, unless it shares an array."""

    def __init__(self, device: Device, native: _native.Stream) -> None:
        self.device = device
        self._native = native

    @functools.cached_property
    def handle(self) -> int | None:
        """Its `CUstream` on CUDA, and None elsewhere."""
        return self._native.handle()

    def synchronize(self) -> None:
        """Waits for its work, and raises a kernel's fault."""
        self._native.synchronize()

    def record(self) -> Event:
        """Marks the present end of its work."""
        return Event(self._native.record())

    def wait_event(self, event: Event) -> None:
        """Puts its later work after an event. The host does not wait."""
        self._native.wait_for(event._native)

    def time(self, work: Callable[[], object]) -> float:
        """The seconds taken by what `work` queues here: the device's time on a GPU, and wall time on the CPU."""
        return self._native.time(work)


class Event:
    """The work that a stream had at one moment."""

    def __init__(self, native: _native.Event) -> None:
        self._native = native

    @property
    def done(self) -> bool:
        """Whether the work is done. This does not wait."""
        return self._native.is_done()

    def synchronize(self) -> None:
        """Waits for the work, and raises a kernel's fault."""
        self._native.synchronize()


class Graph:
    """Work that `Device.capture` has recorded, and that one call replays."""

    def __init__(self, device: Device, native: _native.Graph) -> None:
        self.device = device
        self._native = native

    def replay(self, stream: Stream | None = None) -> None:
        """Queues all its work."""
        self._native.replay((stream or self.device.default_stream)._native)

    def rebind(self, recorded: Array, replacement: Array) -> None:
        """Makes later replays use `replacement` wherever the graph was recorded with `recorded`."""
        if (recorded.shape, recorded.dtype) != (replacement.shape, replacement.dtype):
            raise ArgumentError(f"{replacement} cannot stand for {recorded}")
        self._native.rebind(recorded._native_buffer, replacement._native_buffer)
