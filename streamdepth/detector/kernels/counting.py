"""Corrects a median and a MAD by counting the values beyond them, which is quicker than sorting.

Half of the values lie above the median, and half farther from it than the MAD. What the counts
differ by, over the density there, is a step of Newton's method. In units of the MAD that density
is much the same for any smooth law, so two passes usually do.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most
from streamdepth.jit.lanes import largest, load, spread

FEWEST_COUNTED = 256  # values; fewer are too lumpy for a density, and quick to sort

# Of a normal law, as shares of the values per MAD: at the median, and at a MAD on both sides.
_DENSITY_AT_MEDIAN, _DENSITY_AT_MAD = 0.269, 0.429
# A value within this many MADs of a limit counts in part, so that rounding cannot flip a count.
_RAMP = 0.1
_GOOD_ENOUGH = 0.7  # standard errors of a sample's share, before the last step
_WORST_START = 0.3  # as a share; Newton's step would shrink the MAD to near nothing
_LEAST_PROGRESS = 0.6  # of the error, from one pass to the next


@kernel(_nrt=False)
def excess_shares(values: Array, count: int, median: Any, mad: Any) -> tuple[Any, Any]:
    """The shares of the values above the median and beyond the MAD, each less a half."""
    above = beyond = spread(0.0)
    high, low = mad * spread(_RAMP), mad * spread(-_RAMP)
    for row in range(count):
        value = load(values, row)
        deviation = value - median
        distance = at_least(deviation, median - value)
        above = above + at_most(at_least(deviation, low), high)
        beyond = beyond + at_most(at_least(distance - mad, low), high)
    whole = high * spread(2.0 * count)
    return above / whole, beyond / whole


@kernel(_nrt=False)
def correct_by_counting(values: Array, count: int, median: Any, mad: Any) -> tuple[bool, Any, Any]:
    """Whether every lane converged, and the medians and MADs of the first `count` rows if so.

    It fails after a large change of the window, and where many values are equal.
    """
    tolerance, allowed = _GOOD_ENOUGH * 0.5 / np.sqrt(count), _WORST_START
    while True:
        above, beyond = excess_shares(values, count, median, mad)
        error = np.sqrt(largest(at_least(above * above, beyond * beyond)))
        if not error < allowed:
            return False, median, mad
        median = median + mad * above * spread(1 / _DENSITY_AT_MEDIAN)
        mad = mad + mad * beyond * spread(1 / _DENSITY_AT_MAD)
        if error < tolerance:
            return True, median, mad
        allowed = _LEAST_PROGRESS * error
