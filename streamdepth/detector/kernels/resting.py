"""Skips a refresh while the window still fits what the last one found.

Half of a new sample should lie above each median, and half beyond each MAD. That is counted for
every column, and for one group of directions, which shows a relation that has loosened. A model
with ties or gaps in any column is always refreshed, since the counts do not see those come and go.
"""

from typing import Any

import numpy as np

from streamdepth.detector.kernels.columns import MAD_PER_SIGMA
from streamdepth.detector.kernels.counting import FEWEST_COUNTED, excess_shares
from streamdepth.detector.kernels.directions import ABOVE, OFFSET, project_all
from streamdepth.detector.kernels.geometry import TIGHT_SHRINKAGE, sample_narrow
from streamdepth.jit.binding import Pinned, unpin
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least
from streamdepth.jit.lanes import LANES, largest, load, new_table, spread, total

REST = np.dtype(
    [
        ("resting", "i8"),  # whether the present cycle's stages are skipped
        ("cycles_left", "i8"),  # that may yet be skipped
    ]
)
MOST_SKIPPED_CYCLES = 2  # in a row, which bounds the life of a change too small for the check

# In standard errors of the difference between two samples' shares: for the worst of a group's
# shares, and for their root mean square, which sees a small change that many columns share.
_WORST_ERROR, _TYPICAL_ERROR = 3.2, 1.3


@kernel(_nrt=False)
def _shares_fit(values: Array, count: int, median: Any, mad: Any) -> bool:
    above, beyond = excess_shares(values, count, median, mad)
    above, beyond, variance = above * above, beyond * beyond, 0.5 / count
    return (
        largest(at_least(above, beyond)) < _WORST_ERROR**2 * variance
        and total(above + beyond) < _TYPICAL_ERROR**2 * variance * 2 * LANES
    )


@kernel
def _window_fits(pinned: Pinned, rows: Array, draw: int) -> bool:
    model = unpin(pinned)
    columns = model.geometry.scaling.columns
    for j in range(len(columns)):
        if columns[j].noise > TIGHT_SHRINKAGE:
            return False
    points = sample_narrow(model.geometry, rows, draw)
    count, width = points.shape
    values = new_table(count, np.float32)
    for first in range(0, width, LANES):
        for lane in range(LANES):
            column = np.uintp((first + lane) % width)  # Spare lanes repeat the first columns.
            for row in range(count):
                values[row, lane] = points[row, column]
        if not _shares_fit(values, count, spread(0.0), spread(MAD_PER_SIGMA)):
            return False
    project_all(points, model.table, 0, values)
    median = spread(0.0) - load(model.table, width + OFFSET)
    return _shares_fit(values, count, median, spread(1.0) / load(model.table, width + ABOVE))


@kernel
def begin_cycle(pinned: Pinned, rows: Array, draw: int) -> None:
    """Decide whether the cycle that begins is skipped. `draw` is the count of rows learned."""
    model = unpin(pinned)
    rest = model.rest[0]
    rest.resting = rest.cycles_left > 0 and _window_fits(pinned, rows, draw)
    if rest.resting:
        rest.cycles_left -= 1
    elif model.may_rest and draw > len(rows) and model.geometry.sample_size >= FEWEST_COUNTED:
        rest.cycles_left = MOST_SKIPPED_CYCLES  # The window is full, and large enough to count in.
