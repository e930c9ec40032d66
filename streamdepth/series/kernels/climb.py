"""Tells a running total that nobody has named: it has risen for a day, and has never fallen.

By its level, such a sensor would page at each restart, and whenever its rate follows the day.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.tuning import DAY, WARM_UP_ROWS

_RESTART_SHARE = 0.1  # of the reading before, under which a fall is a restart

CLIMB = np.dtype(
    [
        ("possible", "?"),  # until it first falls
        ("found", "?"),
        ("rises", "i8"),  # and the seconds that they took, since it began or restarted
        ("seconds", "f8"),
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def is_restart(reading: float, previous: float) -> bool:
    return 0 <= reading < _RESTART_SHARE * previous


@kernel(_nrt=False)
def follow(climb: Any, reading: float, previous: float, last_change: float, seconds: float) -> None:
    """Equal rises do not count: a straight ramp, such as a row's number, is judged as one."""
    change = reading - previous
    if is_restart(reading, previous):
        climb.rises, climb.seconds = 0, 0.0
    elif change < 0:
        climb.possible = False
    else:
        climb.rises += change > 0 and abs(change - last_change) > 1e-3 * change
        climb.seconds += seconds if seconds > 0 else 0.0


@kernel(_nrt=False, forceinline=True)
def is_proven(climb: Any) -> bool:
    return climb.possible and climb.rises >= WARM_UP_ROWS[0] and climb.seconds >= DAY
