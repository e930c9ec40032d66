"""Moves the cycles by an hour when the process has moved, as it does against UTC each spring."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels.cycles import CYCLES, swing
from streamdepth.series.tuning import DAY, SUMMER_TIME_ERROR

_HOUR, _PROBATION = 3600.0, 3 * DAY
_LEAST_GAIN = 0.15  # variances; an hour of a smooth daily swing gains that in a few hours

PHASE = np.dtype(
    [
        ("offset", "f8"),  # added to the local clock, once the process has moved by an hour
        ("last_move", "i8"),  # in hours, and the seconds for which it is still in doubt
        ("probation", "f8"),
        ("errors", "f8", 3),  # recent and squared, if it were an hour earlier, as it is, or later
    ]
)


@kernel(_nrt=False, forceinline=True)
def follow_calendar(cycles: Any) -> bool:
    """Whether any of those in use goes by the time of day."""
    follows = False
    for index in range(CYCLES):
        follows |= cycles[index].used and cycles[index].follows_calendar
    return follows


@kernel(_nrt=False)
def weigh_shifts(
    phase: Any, cycles: Any, tables: Any, unexplained: float, spread: float, clock: Any
) -> None:
    """Count how well the cycles would fit if the process ran an hour earlier or later."""
    for hours in range(-1, 2):
        shifted = swing(cycles, tables, clock.local, phase.offset + hours * _HOUR, clock.step)
        phase.errors[hours + 1] += min(((unexplained - shifted) / spread) ** 2, 4.0)


@kernel(_nrt=False, forceinline=True)
def notice_clock(phase: Any, clock: Any) -> None:
    """A clock that was set back by an hour is itself a move, which the process may not follow."""
    if not clock.trusted and abs(clock.leap * clock.long_step - _HOUR) < 2 * clock.step:
        phase.last_move, phase.probation = -1, _PROBATION


@kernel(_nrt=False)
def follow_hour_shift(phase: Any, seconds: float) -> None:
    errors = phase.errors
    hours = 1 if errors[2] < errors[0] else -1
    # A late start on a holiday can pass for a move, so a fresh one is undone more readily.
    undoing = hours == -phase.last_move and phase.probation > 0
    phase.probation -= seconds
    if errors[hours + 1] < SUMMER_TIME_ERROR * (1 + undoing) * errors[1] - _LEAST_GAIN:
        phase.offset += hours * _HOUR
        phase.last_move, phase.probation = hours, 0.0 if undoing else _PROBATION
        errors[0], errors[1], errors[2] = errors[1], errors[hours + 1], errors[1]
    for index in range(3):
        errors[index] *= max(1 - seconds / (DAY / 2), 0.5)
