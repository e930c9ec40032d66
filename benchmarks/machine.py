"""How near the kernels come to the processor: vector instructions, and the multiply-add peak.

The instruction counts are for x86-64.
"""

# ruff: noqa: E402
import os
import re
import tempfile

CACHE = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = CACHE.name  # numba keeps no assembly for a cached kernel

import numba
import numpy as np
from common import normal, seconds, table

from streamdepth import DepthDetector
from streamdepth.detector.kernels import projection, refresh
from streamdepth.jit.lanes import LANES, load, multiply_add, spread, total

HOT = {
    "Scoring": projection.score_rows,
    "Refreshing": refresh.refresh,
}
CHAINS = 10  # enough independent sums to hide the latency on two ports


@numba.njit
def multiply_adds(rounds, factors):
    m = load(factors, 0)
    a, b, c, d, e = spread(1.0), spread(2.0), spread(3.0), spread(4.0), spread(5.0)
    f, g, h, i, j = spread(6.0), spread(7.0), spread(8.0), spread(9.0), spread(10.0)
    for _ in range(rounds):
        a, b, c = multiply_add(a, m, m), multiply_add(b, m, m), multiply_add(c, m, m)
        d, e, f = multiply_add(d, m, m), multiply_add(e, m, m), multiply_add(f, m, m)
        g, h, i = multiply_add(g, m, m), multiply_add(h, m, m), multiply_add(i, m, m)
        j = multiply_add(j, m, m)
    return total(a + b + c + d + e + f + g + h + i + j)


def instructions(kernel):
    assembly = "".join(kernel.inspect_asm().values())
    found = re.findall(r"^\s+v(?:fn?madd\d+|add|sub|mul|min|max)([ps])[sd]\s(.*)", assembly, re.M)
    vector = [operands for kind, operands in found if kind == "p"]
    bits = max(
        ({"x": 128, "y": 256, "z": 512}[r] for r in re.findall(r"%(.)mm", " ".join(vector))),
        default=0,
    )
    return len(vector), len(found) - len(vector), bits


def main():
    factors = np.full((1, LANES), 0.25, np.float32)
    multiply_adds(1, factors)
    peak = 1e8 * CHAINS * LANES / min(seconds(multiply_adds, 10**8, factors) for _ in range(5))
    rows = []
    for width in (10, 100):  # Far wider rows are scored in groups, which `needed` does not count.
        detector, values = DepthDetector(), normal(2_000_000 // width, width)
        detector.learn_many(values[:1000])
        cost = min(seconds(detector.score_many, values) for _ in range(5)) / len(values)
        needed = width * (detector.n_directions + 2 * width)  # random, column and radial directions
        rows.append([width, f"{needed / cost / 1e9:.1f}", f"{needed / cost / peak:.0%}"])
    print(f"The core's peak is {peak / 1e9:.0f} billion float32 multiply-adds a second.")
    table(["Features", "Billion a second in `score_many`", "Share of the peak"], rows)
    table(
        ["Kernel", "Vector arithmetic instructions", "Scalar ones", "Widest, in bits"],
        ([name, *instructions(kernel)] for name, kernel in HOT.items()),
    )


if __name__ == "__main__":
    main()
