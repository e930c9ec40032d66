"""Order statistics of a few hundred numbers."""

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most


@kernel(_nrt=False)
def median(values: Array, count: int) -> float:
    """The upper median of the first `count` values, which are reordered. NaN if there are none."""
    if not count:
        return np.nan
    middle, low, high = count // 2, 0, count - 1
    while low < high:  # Hoare's selection
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if left > middle else high
    return np.float64(values[middle])


@kernel(_nrt=False, forceinline=True)
def nearer_zero(a: float, b: float) -> float:
    """The median of the two and 0: only what both agree on."""
    return at_least(at_most(a, b), at_most(at_least(a, b), 0.0))
