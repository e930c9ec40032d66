"""A machine that stands has no cycles. Once that has settled, they are held until it moves."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels.blame import noise
from streamdepth.series.kernels.excursions import SETTLED
from streamdepth.series.tuning import QUIET_ROWS

STANDSTILL = np.dtype(
    [
        ("value", "f8"),  # and what the cycles said, early in the present excursion
        ("cycle", "f8"),
        ("evidence", "f8"),  # positive if the values since have clearly ignored the cycles
        ("standing", "i8"),
    ]
)


@kernel(_nrt=False)
def follow(feature: Any) -> None:
    """Take in a value of a sensor that is in an excursion."""
    standstill, excursion = feature.standstill, feature.excursion
    value, cycle = feature.sensor.value, feature.running.cycle
    if excursion.began or excursion.rows < QUIET_ROWS:
        standstill.value, standstill.cycle, standstill.evidence = value, cycle, 0.0
    moved = value - standstill.value
    standstill.evidence += abs(moved - (cycle - standstill.cycle)) - 2 * abs(moved)
    if abs(moved) > 2 * noise(feature):  # A weaker cycle, as on a holiday, is no standstill.
        standstill.evidence = -np.inf
    if excursion.ending == SETTLED and standstill.evidence > 0:
        standstill.value, standstill.standing = value, True


@kernel(_nrt=False, forceinline=True)
def holds(feature: Any) -> bool:
    standstill = feature.standstill
    if standstill.standing and abs(feature.sensor.value - standstill.value) > 2 * noise(feature):
        standstill.standing = False
    return standstill.standing != 0
