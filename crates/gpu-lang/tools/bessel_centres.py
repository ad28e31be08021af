#!/usr/bin/env python3
"""Writes include/prelude/libm/bessel_centres.h. Needs mpmath.

A Bessel function is summed as a Taylor series about the nearest of some centres. Its zeros are among them, so that it
keeps its relative accuracy there. The others lie between the zeros.
"""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from mpmath import besselj, besseljzero, bessely, besselyzero, mp, mpf, sqrt, workprec

mp.dps = 50
ZEROS = 8
# The digits of each type, and where the asymptotic series takes over.
TYPES = {"float": (24, 8), "double": (53, 20)}
# For each function: its order, where its power series ends, and the centres that it needs between its first zeros.
FUNCTIONS: dict[str, tuple[Callable[..., mpf], Callable[..., mpf], int, float, list[float]]] = {
    "j0": (besselj, besseljzero, 0, 1.6, []),
    "j1": (besselj, besseljzero, 1, 2.0, [2.5]),
    "y0": (bessely, besselyzero, 0, 0.6, [1.45]),
    "y1": (bessely, besselyzero, 1, 1.5, []),
}


def rounded(value: mpf, digits: int) -> mpf:
    with workprec(digits):
        return +value


def literal(value: mpf, kind: str) -> str:
    return f"{float(value):#.9g}f" if kind == "float" else repr(float(value))


def main() -> None:
    lines = ["// Written by tools/bessel_centres.py. Each row is a `__gpu_bessel_centre`."]
    for name, (function, zero, order, first_start, extras) in FUNCTIONS.items():
        zeros = [zero(order, index + 1) for index in range(ZEROS)]
        between = [mpf(round(4 * (low + high) / 2)) / 4 for low, high in pairwise(zeros)]
        centres = sorted([*zeros, *between, *(rounded(mpf(extra), 24) for extra in extras)])
        starts = [mpf(first_start), *(sqrt(low * high) for low, high in pairwise(centres))]
        for kind, (digits, end) in TYPES.items():
            lines += ["", f"constexpr __gpu_bessel_centre<{kind}> __gpu_{name}_{kind}_centres[] = {{"]
            for start, centre in zip(starts, centres, strict=True):
                high = rounded(centre, digits)
                value = 0 if centre in zeros else function(order, centre)
                row = [rounded(start, 8), high, centre - high, value, function(order, centre, derivative=1)]
                if start < end:
                    lines.append("    {" + ", ".join(literal(number, kind) for number in row) + "},")
            lines.append("};")
    (Path(__file__).parent.parent / "include/prelude/libm/bessel_centres.h").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
