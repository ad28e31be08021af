"""The exceptions. Every failure is an `Error`."""

from collections.abc import Iterable
from typing import NamedTuple


class Error(Exception):
    """A call failed. The device stays usable, unless the message says otherwise."""


class ArgumentError(Error, ValueError, TypeError):
    """An argument has the wrong count, dtype, range, shape, strides or device."""


class BadIndex(ArgumentError, IndexError):
    """An index is outside its array."""


class Diagnostic(NamedTuple):
    """What is wrong with one line of a source."""

    file: str
    line: int
    message: str


class _PlacedError(Error):
    def __init__(self, message: str, places: Iterable[tuple[str, int, str]] = ()) -> None:
        super().__init__(message)
        self.diagnostics = [Diagnostic(*place) for place in places]


class CompileError(_PlacedError):
    """A source does not compile. `diagnostics` has the file and the line of each error."""


class KernelFault(Error):
    """A kernel failed while it ran."""


class CheckError(_PlacedError, KernelFault):
    """The `check` backend found bugs in a launch. `diagnostics` has the file and the line of each."""


class ModelError(Error):
    """An ONNX model is malformed, needs what is not supported, or cannot take its inputs' values."""


class Unavailable(Error):
    """A backend or a device is not there. The message says how to get it."""


class OutOfMemory(Error, MemoryError):
    """A device cannot supply an allocation."""


class ExchangeError(Error, BufferError):
    """An array cannot be given to another library with no copy."""


class InternalError(Error):
    """A bug in this package."""
