#!/usr/bin/env python3
"""Writes include/prelude/libm/polynomials.h. Needs mpmath, and takes some seconds.

Each fit is least squares on Chebyshev nodes, reweighted until it is near minimax. Coefficients are
then rounded one at a time, the rest being fitted again to make up for it.
"""

import textwrap
from collections.abc import Callable
from pathlib import Path

from mpmath import (
    asin,
    atan,
    atanh,
    cos,
    erf,
    erfc,
    erfinv,
    euler,
    exp,
    expm1,
    fdot,
    findroot,
    log,
    log1p,
    loggamma,
    lu_solve,
    matrix,
    mp,
    mpf,
    pi,
    sin,
    sqrt,
    tanh,
    workprec,
)

mp.dps = 70
NODES = 120
Function = Callable[[mpf], mpf]
Interval = tuple[float, float]


def erfc_inverse_ratio(u: mpf) -> mpf:
    return u * findroot(lambda x: log(erfc(x)) + u**-2, 1 / u)


def scaled_erfc(centre: int) -> Function:
    def function(q: mpf) -> mpf:
        x = centre * (1 + q) / (1 - q)
        return (1 + 2 * x) * exp(x * x) * erfc(x) - 1

    return function


def odd_tail(function: Function) -> Function:
    return lambda z: (function(sqrt(z)) / sqrt(z) - 1) / z


def stirling_tail(z: mpf) -> mpf:
    x = 1 / sqrt(z)
    return (loggamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2) * x


# Name, what it is, the function, what its error is multiplied by, the interval, terms by type.
FITS: list[tuple[str, str, Function, Function | None, Interval, dict[str, int]]] = [
    ("exp", "(e^x - 1 - x) / x^2", lambda x: (expm1(x) - x) / x**2, abs, (-0.347, 0.347), {"float": 5, "double": 11}),
    ("log", "(log(1 + x) - x) / x^2", lambda x: (log1p(x) - x) / x**2, abs, (-0.293, 0.4143), {"float": 9}),
    ("atanh", "(atanh(s) - s) / s^3 of x = s^2", odd_tail(atanh), abs, (0, 0.0295), {"float": 4}),
    (
        "atanh",
        "(atanh(s) - s - s^3 / 3) / s^5 of x = s^2",
        lambda z: (odd_tail(atanh)(z) - mpf(1) / 3) / z,
        lambda z: z * z,
        (0, 0.0295),
        {"double": 7},
    ),
    ("tanh", "(tanh(s) - s) / s^3 of x = s^2", odd_tail(tanh), abs, (0, 0.0301), {"float": 3}),
    ("broad_tanh", "(tanh(s) - s) / s^3 of x = s^2", odd_tail(tanh), abs, (0, 0.64), {"float": 6}),
    ("sin", "(sin(s) - s) / s^3 of x = s^2", odd_tail(sin), abs, (0, 0.635), {"float": 3, "double": 6}),
    (
        "cos",
        "(cos(s) - 1) / s^2 of x = s^2",
        lambda z: (cos(sqrt(z)) - 1) / z,
        abs,
        (0, 0.635),
        {"float": 4, "double": 7},
    ),
    ("asin", "(asin(s) - s) / s^3 of x = s^2", odd_tail(asin), abs, (0, 0.25), {"float": 5, "double": 12}),
    ("atan", "(atan(s) - s) / s^3 of x = s^2", odd_tail(atan), abs, (0, 1), {"float": 9, "double": 20}),
    (
        "erf",
        "erf(s) / s - 1 of x = s^2",
        lambda z: erf(sqrt(z)) / sqrt(z) - 1,
        None,
        (0, 1),
        {"float": 7, "double": 12},
    ),
    (
        "erfc_root",
        "erfc(x + 1)^(1/4)",
        lambda x: erfc(x + 1) ** 0.25,
        lambda x: 4 * erfc(x + 1) ** 0.75,
        (0, 3),
        {"float": 9},
    ),
    ("erfcx", "(1 + 2s) erfcx(s) - 1 of x = (s - 2) / (s + 2)", scaled_erfc(2), None, (-1, 1), {"float": 13}),
    ("erfcx", "(1 + 2s) erfcx(s) - 1 of x = (s - 4) / (s + 4)", scaled_erfc(4), None, (-1, 1), {"double": 25}),
    ("erfinv", "Roughly erfinv(s) / s of x = s^2", lambda z: erfinv(sqrt(z)) / sqrt(z), None, (0, 0.64), {"float": 5}),
    (
        "erfcinv",
        "Roughly x erfcinv(s) of x = 1 / sqrt(-log(s))",
        erfc_inverse_ratio,
        lambda u: 1 / u,
        (0.036, 0.79),
        {"float": 6},
    ),
    (
        "lgamma",
        "(lgamma(2 + x) - (1 - euler) x) / x^2",
        lambda t: (loggamma(2 + t) - (1 - euler) * t) / t**2,
        abs,
        (-0.5, 0.5),
        {"float": 8, "double": 18},
    ),
    (
        "stirling",
        "s (lgamma(s) - Stirling's formula) of x = 1 / s^2",
        stirling_tail,
        sqrt,
        (0, 0.0157),
        {"float": 2, "double": 6},
    ),
]


def rounded(value: mpf, bits: int) -> mpf:
    with workprec(bits):
        return +value


def fit(function: Function, scale: Function | None, interval: Interval, terms: int, bits: int) -> tuple[list[mpf], mpf]:
    """The coefficients from the constant up, and the greatest scaled error."""
    low, high = map(mpf, interval)
    nodes = [(low + high + (high - low) * cos(pi * (i + 0.5) / NODES)) / 2 for i in range(NODES)]
    scales = [scale(x) if scale else mpf(1) for x in nodes]
    wanted = [function(x) for x in nodes]
    powers = [[x**k for x in nodes] for k in range(2 * terms)]
    weights = [s * s for s in scales]

    def errors(coefficients: list[mpf]) -> list[mpf]:
        return [abs(mp.polyval(coefficients[::-1], x) - y) * s for x, y, s in zip(nodes, wanted, scales, strict=True)]

    def solve(fixed: list[mpf]) -> list[mpf]:
        moments = [fdot(weights, power) for power in powers]
        weighted = [w * y for w, y in zip(weights, wanted, strict=True)]
        free = range(len(fixed), terms)
        right = [fdot(weighted, powers[i]) - fdot(fixed, moments[i : i + len(fixed)]) for i in free]
        return fixed + list(lu_solve(matrix([[moments[i + j] for j in free] for i in free]), right))

    for _ in range(20):
        misses = errors(solve([]))
        weights = [w * (miss / max(misses) + 0.01) for w, miss in zip(weights, misses, strict=True)]
    fixed: list[mpf] = []
    for k in range(terms):
        fixed.append(rounded(solve(fixed)[k], bits))
    return fixed, max(errors(fixed))


def main() -> None:
    lines = ["// Written by tools/fit_polynomials.py. Each error is weighted by its share in the caller's result."]
    for name, about, function, scale, interval, sizes in FITS:
        fits = {
            kind: fit(function, scale, interval, terms, 24 if kind == "float" else 53) for kind, terms in sizes.items()
        }
        misses = " and ".join(f"2^{float(log(miss, 2)):.1f}" for _, miss in fits.values())
        lines += ["", f"// {about}, on [{interval[0]}, {interval[1]}], within {misses}."]
        for kind, (coefficients, _) in fits.items():
            texts = [f"{float(c):#.9g}f" if kind == "float" else repr(float(c)) for c in coefficients]
            horner = " + x * (".join(texts[:-1]) + f" + x * {texts[-1]}" + ")" * (len(texts) - 2)
            body = textwrap.wrap(
                f"return {horner};".replace("+ x * ", "+~x~*~"),
                120,
                initial_indent="    ",
                subsequent_indent="        ",
                break_on_hyphens=False,
            )
            lines += [
                f"inline {kind} __gpu_{name}_polynomial({kind} x) {{",
                *(line.replace("~", " ") for line in body),
                "}",
            ]
    (Path(__file__).parent.parent / "include/prelude/libm/polynomials.h").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
