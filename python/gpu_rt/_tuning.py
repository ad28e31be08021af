"""Finds the fastest of several ways to compile and launch a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._kernel import Dimensions, Kernel, spelled_macros
from .errors import ArgumentError, CompileError

if TYPE_CHECKING:
    from ._stream import Stream


@dataclass(frozen=True)
class Candidate:
    """One way to compile and launch a kernel."""

    grid: Dimensions
    block: Dimensions
    defines: Mapping[str, object] = field(default_factory=dict)
    shared_mem: int = 0


@dataclass(frozen=True)
class Tuned:
    """The fastest candidate. Calling it with the arguments queues a launch."""

    kernel: Kernel
    candidate: Candidate
    times: Sequence[float | str]
    """Each candidate's seconds, or why it could not be compiled or launched. It is empty if the choice was cached."""

    def __call__(self, args: Sequence[Any] = (), *, stream: Stream | None = None) -> None:
        candidate = self.candidate
        self.kernel(candidate.grid, candidate.block, args, shared_mem=candidate.shared_mem, stream=stream)


def tune(
    source: _native.Source,
    build: Callable[[Candidate], Kernel],
    candidates: Sequence[Candidate],
    args: Sequence[Any],
    settings: tuple[float | None, bool],
) -> Tuned:
    if not candidates or not all(isinstance(candidate, Candidate) for candidate in candidates):
        raise ArgumentError(f"the candidates are one or more gpu_rt.Candidate, and not {candidates!r}")
    if not isinstance(args, list | tuple):
        raise ArgumentError(f"the arguments are a tuple, such as (x,), and not {type(args).__name__}")
    kernel = _any_kernel(build, candidates)
    fields = [(each.grid, each.block, each.shared_mem, spelled_macros(each.defines)) for each in candidates]
    index, times = kernel._native.tune(kernel.device, kernel._default_stream, source, fields, tuple(args), settings)
    return Tuned(build(candidates[index]), candidates[index], times)


def _any_kernel(build: Callable[[Candidate], Kernel], candidates: Sequence[Candidate]) -> Kernel:
    """The first that compiles. Its signature converts the arguments."""
    errors = []
    for candidate in candidates:
        try:
            return build(candidate)
        except CompileError as error:
            errors.append(error)
    raise errors[0]
