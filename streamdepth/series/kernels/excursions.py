"""A sensor's excursion: from the row at which it is outlying until it is back, or has settled.

Meanwhile the sensor is measured against the level that it left. Whether an excursion pages is for
`excuses` and `incidents` to say.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels.blame import noise
from streamdepth.series.kernels.depth import ALONE, GIVEN
from streamdepth.series.kernels.edges import ABOVE, BELOW, reach
from streamdepth.series.kernels.sensors import has_settled
from streamdepth.series.kernels.views import (
    LATEST,
    LEVEL,
    LONG_SWING,
    MEDIUM,
    PLAIN_CHANGE,
    SHORT,
    SIMILAR,
    SWING,
    VALUE,
    is_about_level,
    strangeness,
)
from streamdepth.series.tuning import (
    ESCALATION,
    GROSS_WIDTHS,
    GROWTH_ROWS,
    HOLD_SHARE,
    LEEWAY_ROWS,
    QUIET_ROWS,
    QUIET_SECONDS,
    RELAPSE_PATIENCE,
    SPANS,
    YOUNG_ROWS,
)

# How one ends: back; still off after `settle_after`; or at a level that the sensor could have
# reached by itself.
RECOVERED, SETTLED, MOVED = 1, 2, 3

EXCURSION = np.dtype(
    [
        ("active", "?"),
        ("gradual", "?"),  # whether it crept out, and has not jumped
        ("relative", "?"),  # whether it began only beside the other sensors
        ("ending", "i1"),  # on its last row
        ("way", "f8"),  # in which it began: 1 for up, or -1
        ("rows", "i8"),
        ("since", "f8"),  # the clock's `elapsed`
        ("quiet_rows", "i8"),  # since the last abnormal row, in this excursion or the one before
        ("rows_to_recover", "f8"),
        ("held", "f8"),  # the level that it left; at other times, that of its latest calm rows
        ("shift", "f8"),  # how far from there its latest values are
        ("widest_shift", "f8"),
        ("rows_followed", "i8"),  # since it stepped away, by the averages
        ("unrest_row", "i8"),  # where its score last began to rise, and the local time, or NaN
        ("unrest_time", "f8"),
        # Of the present row:
        ("began", "?"),
        ("abnormal", "?"),
        ("outlying", "?"),  # whether it is so far out that it would begin again
        ("displaced", "?"),  # whether it is further from the held level than it ever wanders
        ("misplaced", "?"),  # whether the other sensors plainly put it elsewhere
        ("familiar", "?"),  # whether it has often been where it is
        ("jumped", "?"),  # whether it has just made a far larger move: another fault
        ("expected", "f8"),
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def stay_calm(feature: Any, row: int, time: float) -> None:
    """Keep the level from before any unrest, to go back to."""
    excursion, scores = feature.excursion, feature.depth.scores
    excursion.began = excursion.abnormal = excursion.jumped = False
    excursion.displaced = excursion.misplaced = False
    excursion.expected = feature.blame.expected
    excursion.quiet_rows += 1
    if feature.sensor.value != feature.sensor.value:
        return
    if feature.depth.worst <= 1 or excursion.rows:
        excursion.unrest_row, excursion.unrest_time, excursion.rows = row + 1, np.nan, 0
    elif excursion.unrest_time != excursion.unrest_time or _has_stepped(feature):
        excursion.unrest_row, excursion.unrest_time = row, time
    excursion.held += feature.forecast.slope
    calm = scores[ALONE, PLAIN_CHANGE] <= 1 and scores[ALONE, SWING] <= 1
    if calm or row - excursion.unrest_row > GROWTH_ROWS:
        level = feature.running.next[SHORT] + (SPANS[SHORT] - 1) * feature.forecast.slope
        move = level - excursion.held
        excursion.held += move if abs(move) > noise(feature) else move / 16


@kernel(_nrt=False, forceinline=True)
def _has_stepped(feature: Any) -> bool:
    """Whether it has just moved far, even if it often does. What follows is then no creep."""
    running, forecast = feature.running, feature.forecast
    step = abs(running.next[LATEST] - running.averages[LATEST])
    return step > forecast.spread + 5 * forecast.noise


@kernel(_nrt=False, forceinline=True)
def _quiet(clock: Any) -> float:
    """The normal rows that end an excursion which has not flapped."""
    return min(max(QUIET_ROWS, QUIET_SECONDS / clock.pace), 2 * QUIET_ROWS)


@kernel(_nrt=False)
def begin(feature: Any, row: int, clock: Any, threshold: float) -> None:
    excursion, blame = feature.excursion, feature.blame
    restless_for = row - excursion.unrest_row
    sudden = blame.sudden_score > HOLD_SHARE * threshold and restless_for >= SPANS[SHORT]
    if sudden or excursion.rows or excursion.unrest_time != excursion.unrest_time:
        excursion.unrest_row, excursion.unrest_time, restless_for = row, clock.local, 0
    # A fault that comes back soon is given longer to prove that it has gone.
    relapse = excursion.quiet_rows < 3 * excursion.rows_to_recover
    excursion.rows_to_recover = max(_quiet(clock), 2.0 * excursion.quiet_rows * relapse)
    excursion.active, excursion.since = True, clock.elapsed
    excursion.rows = excursion.quiet_rows = excursion.rows_followed = 0
    kind = GIVEN if blame.relative else ALONE
    excursion.way = math.copysign(1.0, feature.depth.deviations[kind, blame.worst_view])
    slow_view = blame.worst_view in (LEVEL, LONG_SWING, VALUE)
    just_stepped = 0 < restless_for < SPANS[MEDIUM]
    creeping = restless_for > GROWTH_ROWS or (_has_crept(feature) and not just_stepped)
    excursion.gradual = slow_view and blame.sudden_score < 2 and creeping
    between_modes = blame.worst_view == SIMILAR and feature.depth.scores[ALONE, VALUE] < 1
    goes_on = excursion.way == feature.excuses.trend and not between_modes
    excursion.gradual |= goes_on and blame.sudden_score < threshold
    excursion.shift = feature.sensor.value - feature.running.cycle - excursion.held
    excursion.widest_shift, excursion.relative = 0.0, blame.relative


@kernel(_nrt=False, forceinline=True)
def _has_crept(feature: Any) -> bool:
    """Whether the long-term level has moved too, which after a step it would not have yet."""
    deviations = feature.depth.deviations
    recent = deviations[ALONE, LONG_SWING] / feature.running.swing_gain
    return feature.blame.worst_view == LEVEL and recent / deviations[ALONE, LEVEL] < 0.85


@kernel(_nrt=False)
def measure(feature: Any, threshold: float, began: bool, may_settle: bool) -> None:
    """Decide whether the present value of a sensor in an excursion is still abnormal."""
    excursion, blame, forecast = feature.excursion, feature.blame, feature.forecast
    excursion.held += forecast.slope
    excursion.abnormal = excursion.displaced = excursion.misplaced = excursion.jumped = False
    excursion.expected, excursion.began = blame.expected, began
    plain = feature.sensor.value - feature.running.cycle
    if plain != plain:
        return
    _follow_shift(feature, plain, threshold)
    # The longer it lasts, the further a sensor that wanders could have gone by itself.
    youth = max(YOUNG_ROWS / feature.running.values, 1.0) ** 2
    leeway = 1 + may_settle * forecast.wandering * youth * excursion.rows / LEEWAY_ROWS
    strange = strangeness(forecast, plain)
    excursion.familiar = strange <= 0.1 and not forecast.slope
    if not (excursion.gradual or excursion.familiar or feature.depth.fast_wait):
        excursion.displaced = _is_far(feature, plain, threshold, leeway, strange)
    if excursion.displaced and not (forecast.wandering and is_about_level(blame.worst_view)):
        excursion.expected = excursion.held + feature.running.cycle
    alone, given = feature.depth.scores[ALONE, VALUE], feature.depth.scores[GIVEN, VALUE]
    if not (excursion.gradual or excursion.displaced):
        excursion.misplaced = given > max(threshold, 2 * alone)
    outlying_share = (1 + HOLD_SHARE) / 2  # A chance blip after some quiet rows is no relapse.
    share = outlying_share if excursion.quiet_rows >= SPANS[SHORT] else HOLD_SHARE
    holding = blame.score > share * threshold * leeway * leeway
    if excursion.familiar and blame.worst_view in (SWING, LONG_SWING) and not blame.relative:
        holding &= blame.sudden_score > threshold  # To have changed its mode is no lasting fault.
    away = 2 * abs(excursion.shift) > excursion.widest_shift and not excursion.displaced
    excursion.rows_followed = excursion.rows_followed + 1 if away and not excursion.misplaced else 0
    excursion.abnormal = began or excursion.displaced or excursion.misplaced or holding
    excursion.outlying = blame.score > outlying_share * threshold


@kernel(_nrt=False)
def _follow_shift(feature: Any, plain: float, threshold: float) -> None:
    excursion, usual_miss = feature.excursion, noise(feature)
    if feature.blame.sudden_score > threshold and not excursion.began:
        was_back = 2 * abs(excursion.shift) < excursion.widest_shift
        larger = abs(plain - excursion.held) > ESCALATION * max(excursion.widest_shift, usual_miss)
        grown = excursion.rows > (SPANS[SHORT] if was_back else GROWTH_ROWS)
        excursion.jumped = excursion.gradual or (larger and grown)
    if excursion.jumped:
        excursion.held += excursion.shift if excursion.gradual else 0.0
        excursion.gradual, excursion.rows = False, 0
    move = plain - excursion.held - excursion.shift
    excursion.shift += move if abs(move) > 2 * usual_miss else move / SPANS[SHORT]
    excursion.widest_shift = max(excursion.widest_shift, abs(excursion.shift))


@kernel(_nrt=False)
def step_back(feature: Any, plain: float) -> float:
    """The step that has just undone a shift which the sensor's averages followed, or 0."""
    excursion = feature.excursion
    step = plain - feature.running.averages[LATEST]
    sudden = abs(step) > 2 * noise(feature) and step * excursion.shift < 0
    back = sudden and abs(step + excursion.shift) < abs(step) and excursion.rows_followed > 0
    return step if back and not excursion.gradual else 0.0


@kernel(_nrt=False)
def _is_far(feature: Any, plain: float, threshold: float, leeway: float, strange: float) -> bool:
    excursion, slope = feature.excursion, feature.forecast.slope
    miss = plain - excursion.held
    side = ABOVE if miss > 0 else BELOW
    wander = reach(
        feature.depth.edges[ALONE], SWING, side, HOLD_SHARE * threshold * feature.depth.caution
    )
    wander /= feature.running.swing_gain
    if slope:  # A ramp has no range, and may have stopped.
        wander = min(wander, 2 * (feature.blame.below + feature.blame.above))
    elif strange > GROSS_WIDTHS * leeway:
        return abs(miss) > wander
    lasting = min(abs(miss), excursion.shift if miss > 0 else -excursion.shift)
    return lasting > wander * leeway * leeway + abs(slope) * excursion.rows


@kernel(_nrt=False)
def advance(feature: Any, rule: Any, clock: Any, repaired: bool, may_settle: bool) -> None:
    """Count the row, and end the excursion if it has been quiet, or has lasted, long enough."""
    excursion, sensor = feature.excursion, feature.sensor
    excursion.rows += 1
    if excursion.abnormal:
        excursion.rows_to_recover = max(excursion.rows_to_recover, 2.0 * excursion.quiet_rows)
        excursion.quiet_rows = 0
    elif sensor.value == sensor.value or sensor.fault or sensor.blanks > GROWTH_ROWS:
        excursion.quiet_rows += 1
    lasted = has_settled(rule, clock, excursion.rows, clock.elapsed - excursion.since)
    if (repaired and rule.learning) or (excursion.abnormal and lasted and may_settle):
        excursion.ending = SETTLED
    elif excursion.quiet_rows >= min(excursion.rows_to_recover, RELAPSE_PATIENCE * _quiet(clock)):
        stayed = abs(excursion.shift) > max(excursion.widest_shift / 2, noise(feature))
        stayed &= feature.depth.scores[ALONE, LONG_SWING] > HOLD_SHARE
        moved = (stayed or excursion.outlying or excursion.gradual) and may_settle
        excursion.ending = MOVED if moved else RECOVERED
    excursion.active = not excursion.ending


@kernel(_nrt=False)
def join(excursion: Any, shared: Any, opened_row: int, opened_at: float) -> None:
    """Count as having lasted as long as an incident, so that all its sensors settle together."""
    excursion.rows, excursion.since = shared.rows - opened_row, opened_at
    if excursion.jumped:
        excursion.unrest_row, excursion.unrest_time = shared.rows, shared.clock.local


@kernel(_nrt=False, forceinline=True)
def change_cycle(excursion: Any, by: float) -> None:
    excursion.held -= by


@kernel(_nrt=False)
def finish(excursion: Any) -> None:
    """Go on from where the sensor now is."""
    if excursion.ending != RECOVERED:
        excursion.held += excursion.shift
        excursion.rows_to_recover = 0.0
    excursion.ending = 0
