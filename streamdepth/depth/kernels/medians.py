"""Medians by counting. A count is a vector loop without branches, and a few beat one sort."""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, rank_order
from streamdepth.jit.compiler import kernel

_MOST_COUNTING_PASSES = 14
_LARGEST = 2**63 - 1


@kernel
def _neighbours(values: Floats, split: float) -> tuple[float, float]:
    """The nearest values below `split` and from it on. Only integer extremes vectorise."""
    bits, below, above = values.view(np.int64), -_LARGEST, _LARGEST
    for i in range(len(values)):
        key = bits[i] ^ ((bits[i] >> 63) & _LARGEST)
        below = max(below, key if values[i] < split else -_LARGEST)
        above = min(above, _LARGEST if values[i] < split else key)
    lower = np.int64(below ^ ((below >> 63) & _LARGEST)).view(np.float64)
    return lower, np.int64(above ^ ((above >> 63) & _LARGEST)).view(np.float64)


@kernel
def median(values: Floats, guess: float, spread: float, spare: Floats, space: Ints) -> float:
    """The exact median. A good `guess`, and a `spread` like the MAD, only make it faster."""
    n, half = len(values), len(values) // 2
    low, high, under_low, under_high, split = -np.inf, np.inf, 0, n, guess
    for _ in range(_MOST_COUNTING_PASSES):
        under = 0
        for i in range(n):
            under += values[i] < split
        if under == half:
            lower, upper = _neighbours(values, split)
            return upper if n % 2 else 0.5 * (lower + upper)
        if under < half:
            low, under_low = split, under
        else:
            high, under_high = split, under
        if high - low < np.inf:
            split = low + (high - low) * (half - under_low + 0.5) / (under_high - under_low + 1.0)
        else:
            split += 4.0 * spread * (half - under) / n
            spread *= 2.0
    kept = 0  # Ties, or a poor guess: sort what is left in the bracket.
    for i in range(n):
        spare[kept] = values[i]
        kept += (low <= values[i]) & (values[i] < high)
    order = rank_order(spare, kept, space)
    return 0.5 * (spare[order[(n - 1) // 2 - under_low]] + spare[order[half - under_low]])


@kernel
def median_and_mad(line: Floats, guess: float, spare: Floats, space: Ints) -> tuple[float, float]:
    """For values round 0 with a MAD near `guess`. They are overwritten."""
    centre = median(line, 0.0, guess, spare, space)
    for i in range(len(line)):
        line[i] = abs(line[i] - centre)
    return centre, median(line, guess, 0.6 * guess, spare, space)
