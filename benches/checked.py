#!/usr/bin/env python3
"""Times kernels as checked kernels beside their unchecked selves, and compares their outputs."""

import argparse
import statistics
import sys

from cases import add_options, agrees, chosen, heading, row, run_product


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    add_options(parser)
    options = parser.parse_args()

    heading("kernel", ["unchecked, ms", "checked, ms", "ratio"])
    ratios = []
    for case in chosen(options):
        plain_times = []
        checked_times = []
        for _ in range(options.turns):
            plain, want = run_product(case, options.repeat, options.gpu, options.backend)
            checked, got = run_product(case, options.repeat, options.gpu, options.backend, ["--checked"])
            if not agrees(got, want):
                sys.exit(f"the checked {case.path.stem} disagrees")
            plain_times.append(plain)
            checked_times.append(checked)
        ratios.append(min(checked_times) / min(plain_times))
        row(case.path.stem, [f"{min(plain_times):.3g}", f"{min(checked_times):.3g}", f"{ratios[-1]:.2f}"])
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
