"""An interval for sensors that report at moments of their own, where the user chose nothing."""

import numpy as np

from streamdepth.input.context import RecordBatch
from streamdepth.input.order.steps import StepFinder

_LEAST_STEPS = 20
_IN_MOST_ROWS = 2 / 3
_ROUND_SECONDS = np.array(
    [
        *(factor * 10.0**power for power in range(-3, 1) for factor in (1, 2, 5)),
        *(count * unit for unit in (1, 60) for count in (10, 15, 20, 30)),
        *(count * 60 for count in (1, 2, 3, 5)),
        *(count * 3600 for count in (1, 2, 3, 4, 6, 12, 24)),
    ]
)


def suitable_interval(rows: RecordBatch) -> float | None:
    """Seconds near the sensors' usual step, or None if the sorted records line up as they are."""
    steps = StepFinder().add(rows)
    seconds = steps.instants - steps.before
    moving = seconds > 0
    if np.count_nonzero(moving) < _LEAST_STEPS:
        return None
    keys = [rows.keys[at] if rows.keys else None for at in steps.positions.tolist()]
    counts = np.bincount(steps.series)[steps.series].tolist()
    busiest = dict(sorted(set(zip(keys, counts, strict=True)), key=lambda pair: pair[1]))
    moments = len(set(zip(keys, steps.instants.tolist(), strict=True)))
    if sum(busiest.values()) > _IN_MOST_ROWS * moments:
        return None
    errors = np.abs(np.log(_ROUND_SECONDS / np.median(seconds[moving])))
    return float(_ROUND_SECONDS[errors.argmin()])
