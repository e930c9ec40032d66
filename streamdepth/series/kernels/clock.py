"""The clock: the usual step between rows, and times that cannot be taken at their word.

A row whose time jumps is not trusted until the next row follows on from it. So one absurd time
moves nothing, while a gap or a clock that was set back is accepted one row late.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel

EARLIEST, LATEST = -6.2e10, 2.5e11  # about what a datetime can hold
_FIRST_MOVES, _STEPS_KEPT = 3, 15
_GAP, _JUMP = 5, 100  # in steps

CLOCK = np.dtype(
    [
        ("timed", "i8"),  # whether any row had a time; until then, a row counts as a second
        ("restarted", "i8"),  # whether the next time begins another stream
        ("accepted", "f8"),  # the latest accepted time, in UTC if its offset is known
        ("accepted_local", "f8"),
        ("pending", "f8"),  # a time that jumped, or NaN
        ("untimed", "i8"),  # rows without a time since the accepted one
        ("elapsed", "f8"),  # seconds watched, without jumps
        ("step", "f8"),  # the median move forward
        ("long_step", "f8"),  # one that few moves pass; on an even clock, the same
        ("pace", "f8"),  # seconds to a row, on average
        ("moves", "i8"),
        ("steps", "f8", _STEPS_KEPT),
        ("gaps", "i8"),
        ("repeats", "i8"),
        ("steps_back", "i8"),
        ("strays", "i8"),
        ("unreadable", "i8"),
        # Of the present row:
        ("local", "f8"),
        ("utc_offset", "f8"),
        ("trusted", "i8"),
        ("resumed", "i8"),  # whether a jump was just accepted
        ("leap", "f8"),  # the steps from the row before, forward or back
    ]
)


@kernel(_nrt=False)
def tick(clock: Any, local: float, utc_offset: float) -> None:
    clock.trusted, clock.resumed, clock.leap = True, False, 1.0
    if not EARLIEST < local < LATEST:
        clock.unreadable += clock.timed != 0 or local == local
        clock.untimed += 1
        clock.local = clock.accepted_local + clock.untimed * clock.pace
        clock.elapsed += clock.pace
        return
    instant = local - utc_offset if utc_offset == utc_offset else local
    if clock.moves >= _FIRST_MOVES:
        clock.leap = max(abs(local - clock.local) / clock.long_step, 1.0)
    clock.local, clock.utc_offset = local, utc_offset
    move, since_jump = instant - clock.accepted, instant - clock.pending
    longest = clock.step * (_JUMP + clock.untimed) if clock.moves >= _FIRST_MOVES else np.inf
    if clock.restarted or not clock.timed:
        clock.resumed = not (clock.timed and 0 < move <= _GAP * clock.step)
        clock.elapsed += clock.pace
        clock.timed, clock.restarted = True, False
    elif 0 <= move <= longest and not (move == 0 and since_jump > 0):
        clock.strays += clock.pending == clock.pending
        _move(clock, move)
    elif since_jump > 0 and (since_jump <= longest or clock.pending > clock.accepted):
        jump = clock.pending - clock.accepted
        clock.gaps += jump > 0
        clock.steps_back += jump < 0
        clock.resumed = jump < 0 or jump > longest
        _move(clock, since_jump)
    else:
        clock.strays += clock.pending == clock.pending
        clock.pending, clock.trusted = instant, False
        clock.elapsed += clock.pace
        return
    clock.accepted, clock.accepted_local = instant, local
    clock.pending, clock.untimed = np.nan, 0


@kernel(_nrt=False)
def _move(clock: Any, seconds: float) -> None:
    seconds /= clock.untimed + 1
    if seconds > 0:
        clock.steps[clock.moves % _STEPS_KEPT] = seconds
        clock.moves += 1
        if not seconds == clock.step == clock.long_step:
            count = min(clock.moves, _STEPS_KEPT)
            clock.step = _quantile(clock.steps, count, 0.5)
            clock.long_step = _quantile(clock.steps, count, 0.85)
    clock.repeats += seconds == 0
    if clock.moves > _FIRST_MOVES:
        clock.gaps += seconds > _GAP * clock.step
    elif clock.moves == _FIRST_MOVES and seconds:
        for first in range(_FIRST_MOVES):
            clock.gaps += clock.steps[first] > _GAP * clock.step
    clock.elapsed += min(seconds, _JUMP * clock.step)
    seen = clock.moves + clock.repeats
    if clock.moves:
        weight = 1.0 if seen <= _STEPS_KEPT else 1 / min(seen, 500)
        usual = clock.step if seen <= _STEPS_KEPT else min(seconds, _GAP * clock.step)
        clock.pace += weight * (usual - clock.pace)


@kernel(_nrt=False)
def _quantile(values: Any, count: int, share: float) -> float:
    """The least of the first few values that this share of them do not pass."""
    least = np.inf
    for i in range(count):
        at_most = 0
        for k in range(count):
            at_most += values[k] <= values[i]
        if at_most >= share * count:
            least = min(least, values[i])
    return least
