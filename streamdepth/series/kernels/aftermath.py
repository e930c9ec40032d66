"""After a lasting change, the reference takes a while to catch up, and a cycle some turns.

Until then, a miss that is no larger than the change, and that came without a step, is more of it.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels.blame import noise
from streamdepth.series.kernels.turns import TURNS
from streamdepth.series.kernels.views import LONGEST
from streamdepth.series.tuning import DAY, GROWTH_ROWS, JITTER_ROWS, LIKENESS, SPANS

_STEP_IN_MEAN_MOVES = 6  # Noise alone hardly ever moves so far.

AFTERMATH = np.dtype(
    [
        ("size", "f8"),  # of the change
        ("rows_left", "f8"),
        ("rows_since_step", "i8"),
        ("mean_move", "f8"),  # from row to row, in an incident too
        ("value", "f8"),  # the latest, and what the cycles said of it
        ("cycle", "f8"),
    ]
)


@kernel(_nrt=False, forceinline=True)
def follow(feature: Any) -> None:
    """A cycle's own step is none, and neither is a renewed profile's."""
    aftermath, value, cycle = feature.aftermath, feature.sensor.value, feature.running.cycle
    if value != value:
        return
    move = value - aftermath.value
    step = min(abs(move), abs(move - cycle + aftermath.cycle))
    most = max(_STEP_IN_MEAN_MOVES * aftermath.mean_move, 2 * noise(feature))
    aftermath.rows_since_step = 0 if step > most else aftermath.rows_since_step + 1
    aftermath.mean_move += (min(step, most) - aftermath.mean_move) / JITTER_ROWS
    aftermath.value, aftermath.cycle = value, cycle
    aftermath.rows_left -= 1


@kernel(_nrt=False)
def begin(feature: Any, size: float, pace: float) -> None:
    aftermath, rows = feature.aftermath, 2.0 * SPANS[LONGEST]
    for cycle in feature.cycles:
        if cycle.used and cycle.period <= DAY:
            rows = max(rows, (TURNS // 2 + 2) * cycle.period / pace)
    aftermath.size = max(size, aftermath.size * (aftermath.rows_left > 0))
    aftermath.rows_left = rows
    aftermath.rows_since_step += GROWTH_ROWS  # The steps so far were the change itself.


@kernel(_nrt=False, forceinline=True)
def is_smooth(feature: Any) -> bool:
    """Whether the present excursion has had no step, nor begun just after one."""
    return feature.aftermath.rows_since_step > feature.excursion.rows + GROWTH_ROWS


@kernel(_nrt=False)
def explains(feature: Any, miss: float) -> bool:
    aftermath = feature.aftermath
    within = abs(miss) <= (1 + LIKENESS) * aftermath.size
    return aftermath.rows_left > 0 and within and is_smooth(feature)
