"""How long a key has been quiet, measured so that no other key can decide it.

There are two measures, and a key is overdue only by both.

- *Rounds.* A key takes a turn when its row follows another key's, and in a round every key takes
  one. So a backlog or a resend is one turn however long it is, and no clock can hurry the rounds.
- *Seconds.* The fleet's seconds run as fast as any key's clock, but leave out gaps. They keep a
  slow key from being overdue when faster ones join and the rounds speed up.

Neither moves while all keys stop together, or while a key only catches up with the others.
Throughout, `fleet` is a `COUNTS` record, and `seen` one key's `ATTENDANCE` record.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.monitor.attendance import DAY, FIRST_STEPS, grace_of, is_regular

FIRST_TIME, LAST_TIME = -6.2e10, 2.5e11  # the seconds that a datetime can hold
CALLS_IN_A_ROUND = 2
OVERDUE_USUAL_GAPS = 8  # fewer than the ten steps of grace, since missing keys slow the rounds
OVERDUE_LONGEST_GAPS = 3
MAX_STEPS_IN_A_MOVE = 5  # a longer move of a clock is a gap, or a wrong time
MAX_BACKLOG_ROWS, MAX_BACKLOG_SECONDS = 2000, DAY  # a key that goes on alone past both is live
STRAY_SECONDS = 3600.0  # after which a key that never became regular makes room
SMOOTHING = 1 / 32  # the weight of the latest step or gap in the usual one
LONGEST_GAP_FADING = 0.5 ** (1 / 500)  # it halves in 500 turns

COUNTS = np.dtype(
    [
        ("rows", "i8"),
        ("rounds", "f8"),
        ("seconds", "f8"),
        ("latest", "f8"),  # the time of the last live row, in UTC if its offset is known
        ("under_way", "i8"),  # 1 once any key is regular
    ]
)


@kernel
def count_rows(
    counts: Array,
    present: Array,
    slots: Array,
    clock: Array,
    utc_offsets: Array,
    next_due: float,
) -> tuple[int, bool]:
    """Count each row for the key at its slot of `present`, up to the first slot of -1.

    Gives how many were counted, and whether it stopped because the last calls for a roll call: a
    key is overdue, or the fleet's seconds have reached `next_due`.
    """
    fleet = counts[0]
    for row in range(len(slots)):
        if slots[row] < 0:
            return row, False
        calls = int(CALLS_IN_A_ROUND * fleet.rounds)
        _count(fleet, present[slots[row]], clock[row], utc_offsets[row], len(present))
        if int(CALLS_IN_A_ROUND * fleet.rounds) > calls:
            wanted = next_due <= fleet.seconds
            for slot in range(len(present)):
                present[slot].overdue = _is_overdue(fleet, present[slot])
                wanted |= present[slot].overdue > 0
            if wanted:
                return row + 1, True
    return len(slots), False


def allowed_gap(seen: Any) -> float:
    """In rounds."""
    return max(OVERDUE_USUAL_GAPS * seen.usual_gap, OVERDUE_LONGEST_GAPS * seen.longest_gap)


_allowed_gap, _grace_of, _is_regular = kernel(allowed_gap), kernel(grace_of), kernel(is_regular)


@kernel
def _is_overdue(fleet: Any, seen: Any) -> bool:
    late = fleet.seconds - seen.heard > _grace_of(seen)
    if _is_regular(seen):
        return late and fleet.rounds - seen.round > _allowed_gap(seen)
    # It will page nobody, so the plain clock may judge too. Keys of a row or two move no seconds.
    unheard = fleet.latest - _utc(seen.local, seen.utc_offset)
    return late or unheard > max(_grace_of(seen), STRAY_SECONDS)


@kernel
def _utc(local: float, utc_offset: float) -> float:
    return local if math.isnan(utc_offset) else local - utc_offset


@kernel
def _count(fleet: Any, seen: Any, local: float, utc_offset: float, keys: int) -> None:
    if not FIRST_TIME < local < LAST_TIME:  # The key was heard all the same.
        local, utc_offset = seen.local, seen.utc_offset
    utc = _utc(local, utc_offset)
    if seen.row:
        is_live = _follow_clock(fleet, seen, local - seen.local)
    else:  # A new key may begin with its history.
        seen.behind = max(fleet.latest - utc, 0.0) if fleet.rows else 0.0
        is_live = seen.behind == 0
    rows_between = fleet.rows - seen.row
    if rows_between or not seen.row:
        seen.turns += 1
        seen.lag = fleet.latest - utc
        if is_live:
            # When only a quarter of the keys go on, the rounds go at half speed.
            fleet.rounds += 1 / math.sqrt(keys * min(rows_between + 1, keys))
            _learn_gap(seen, fleet.rounds - seen.round)
    elif is_live:
        fleet.rounds += _rounds_alone(keys, seen.step)
    if is_live:
        fleet.latest = utc
    fleet.rows += 1
    fleet.under_way |= _is_regular(seen)
    seen.local, seen.utc_offset = local, utc_offset
    seen.row, seen.heard, seen.round = fleet.rows, fleet.seconds, fleet.rounds


@kernel
def _follow_clock(fleet: Any, seen: Any, move: float) -> bool:
    """False for a row that only catches up with time that the other keys have been through."""
    if move > 0 and seen.steps < FIRST_STEPS:
        seen.step = min(seen.step, move)
        seen.steps += 1
    elif move > 0:
        seen.step += (min(move, MAX_STEPS_IN_A_MOVE * seen.step) - seen.step) * SMOOTHING
    is_step = seen.steps > 1 and 0 < move <= MAX_STEPS_IN_A_MOVE * seen.step
    passed = fleet.seconds - seen.heard
    others_go_on = passed > seen.step / 2
    behind = passed - move if others_go_on else seen.behind + passed - move
    seen.behind = max(behind, 0.0)
    if is_step:
        seen.stayed += move
        fleet.seconds += max(-behind, 0.0)
    return others_go_on or behind < 0


@kernel
def _rounds_alone(keys: int, step: float) -> float:
    """What a row counts that follows its own key's.

    The more keys are quiet, the likelier it is a backlog. One key of two is missed after 16 such
    rows, and two of three after about 100.
    """
    least = OVERDUE_USUAL_GAPS * min(1 / MAX_BACKLOG_ROWS, step / MAX_BACKLOG_SECONDS)
    return max(least, min(0.5, 2 * (1 / keys) ** float(keys)))


@kernel
def _learn_gap(seen: Any, gap: float) -> None:
    if seen.turns > 2:  # The first round is long, since keys are still joining.
        seen.usual_gap += (gap - seen.usual_gap) * max(SMOOTHING, 1 / (seen.turns - 2))
        seen.longest_gap = max(gap, seen.longest_gap * LONGEST_GAP_FADING)
