"""A sensor's running averages, from which its next value is forecast and its views are taken."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.jit.lanes import LANES
from streamdepth.series.kernels import views
from streamdepth.series.kernels.sensors import OFF_SCALE
from streamdepth.series.kernels.views import (
    AVERAGES,
    CYCLE_LATEST,
    CYCLE_MEDIUM,
    LATEST,
    LONG,
    LONGEST,
    MEAN_JUMP,
    MEAN_MISS,
    MEAN_ROOT,
    MEAN_UNLIKE,
    MEDIUM,
    SIMILAR,
    VIEWS,
)
from streamdepth.series.tuning import SPANS, STRETCH_ROWS

GAP = 2.5  # usual intervals; a clock that is merely uneven seldom leaves more

RUNNING = np.dtype(
    [
        ("averages", "f8", AVERAGES),
        ("values", "i8"),
        ("rows_out_of_range", "i8"),
        # Of the present row:
        ("next", "f8", AVERAGES),  # the averages if its value is followed
        ("cycle", "f8"),
        ("expected", "f8"),
        ("unlike", "f8"),  # the value minus that of similar rows
        ("nearest", "f4", (2, LANES)),  # in each lane of that search: the distance, and the miss
        ("likeness", "f8"),  # how similar those are, from 0 to 1
        ("change_gain", "f8"),  # 1 / the usual size of misses at this hour
        ("swing_gain", "f8"),
        ("broken", "?"),  # whether the averages were moved, so that the stretch cannot be replayed
        ("signals", "f4", LANES),  # one for each view
    ],
    align=True,
)


@kernel(_nrt=False)
def look(running: Any, forecast: Any, value: float, cycle: float, unlike: float, hour: int) -> None:
    """Take the views of a value, and leave the averages as they are."""
    running.cycle = cycle
    running.change_gain, running.swing_gain = forecast.by_hour[0, hour], forecast.by_hour[1, hour]
    running.expected = views.expect(forecast, running.averages, cycle) + cycle
    miss, haste = value - running.expected, 1 / (running.values + 1)
    after = views.follow(running.averages, value, cycle, miss * running.change_gain, unlike, haste)
    gains = running.change_gain, running.swing_gain
    seen = views.signals(forecast, after, miss, *gains, forecast.by_hour[2, hour])
    for index in range(AVERAGES):
        running.next[index] = after[index]
    for view in range(VIEWS):
        running.signals[view] = seen[view] + (value - value)


@kernel(_nrt=False, forceinline=True)
def _bounds(forecast: Any, sensor: Any, cycle: float) -> tuple[float, float]:
    """Far beyond the window's range and where the cycles lead, or at first the first values'."""
    if not forecast.stretches:
        reach = 30 * (sensor.first[len(sensor.first) - 2] - sensor.first[1])
        return -reach, reach
    reach = 2 * (forecast.high - forecast.low + forecast.floor)
    low = min(forecast.low, forecast.plain_low + cycle)
    return low - reach, max(forecast.high, forecast.plain_high + cycle) + reach


@kernel(_nrt=False)
def bounded(running: Any, forecast: Any, sensor: Any, value: float) -> float:
    """As much of a value as may be followed, so that a wild one does no lasting harm."""
    low, high = _bounds(forecast, sensor, running.cycle)
    believed = running.rows_out_of_range >= STRETCH_ROWS and abs(value) < OFF_SCALE
    return value if believed else min(max(value, low), high)


@kernel(_nrt=False, forceinline=True)
def follow(running: Any, forecast: Any, sensor: Any, hour: int) -> None:
    """Take in the value that `look` saw. A long stay out of range is believed."""
    value, (low, high) = sensor.value, _bounds(forecast, sensor, running.cycle)
    outside = not low <= value <= high
    if abs(value) >= OFF_SCALE:
        return
    running.rows_out_of_range = running.rows_out_of_range + 1 if outside else 0
    running.values += 1
    if running.rows_out_of_range == STRETCH_ROWS:
        start_from(running, value - running.cycle)
        return
    if outside:
        stand_in(running, forecast, bounded(running, forecast, sensor, value), hour)
        return
    for index in range(AVERAGES):
        running.averages[index] = running.next[index]


@kernel(_nrt=False)
def stand_in(running: Any, forecast: Any, value: float, hour: int) -> None:
    """Follow the value that a sensor should have had, and so stay in step with the others."""
    look(running, forecast, value, running.cycle, 0.0, hour)
    for index in range(AVERAGES):
        running.averages[index] = running.next[index]


@kernel(_nrt=False, forceinline=True)
def end_row(running: Any) -> None:
    running.broken = False


@kernel(_nrt=False, forceinline=True)
def disregard_search(running: Any) -> None:
    running.next[MEAN_UNLIKE] = running.signals[SIMILAR] = 0.0


@kernel(_nrt=False)
def coast(running: Any, forecast: Any) -> None:
    """Go on as expected past a value that is not to be believed."""
    shift(running, forecast.slope)
    running.averages[CYCLE_LATEST] = running.next[CYCLE_LATEST]
    running.averages[CYCLE_MEDIUM] = running.next[CYCLE_MEDIUM]


@kernel(_nrt=False)
def shift(running: Any, by: float) -> None:
    for index in range(LONGEST + 1):
        running.averages[index] += by


@kernel(_nrt=False)
def undo(running: Any, step: float, rows: int) -> None:
    """Go on as if the last `rows` values had been off by `step` less."""
    for index in range(LONGEST + 1):
        running.averages[index] += step * (1 - (1 - 1 / SPANS[index]) ** rows)
    running.averages[MEAN_MISS] = running.averages[MEAN_UNLIKE] = 0.0
    running.broken = True


@kernel(_nrt=False)
def start_from(running: Any, level: float) -> None:
    """Go on as if the values had long been at this level."""
    for index in range(LONGEST + 1):
        running.averages[index] = level
    running.averages[MEAN_MISS] = running.averages[MEAN_UNLIKE] = 0.0
    running.broken = True


@kernel(_nrt=False)
def accept(running: Any, forecast: Any, level: float) -> None:
    """Make a level the normal one, even out of range. NaN is wherever the averages have got."""
    followed = level != level
    level = running.averages[MEDIUM] + forecast.slope * (SPANS[MEDIUM] - 1) if followed else level
    for index in range(LONG if followed else 0, LONGEST):
        running.averages[index] = level - forecast.slope * (SPANS[index] - 1)
    running.averages[LONGEST], running.broken = level - forecast.swing_centre, True
    running.averages[MEAN_MISS] = running.averages[MEAN_UNLIKE] = 0.0
    running.rows_out_of_range = STRETCH_ROWS


@kernel(_nrt=False, forceinline=True)
def forget_jump(running: Any, noise: float) -> None:
    """Go on as if the values had varied no more than they usually do."""
    running.averages[MEAN_JUMP] = min(running.averages[MEAN_JUMP], 1.5 * noise)
    running.averages[MEAN_ROOT] = min(running.averages[MEAN_ROOT], np.sqrt(noise))


@kernel(_nrt=False)
def change_cycle(running: Any, by: float, slot_rows: float) -> None:
    """A renewed profile explains `by` more of its present slot, and on average nothing else."""
    for index in range(LONGEST + 1):
        running.averages[index] -= by * min(slot_rows / SPANS[index], 1.0)
    running.averages[CYCLE_LATEST] += by
    running.averages[CYCLE_MEDIUM] += by * min(slot_rows / SPANS[MEDIUM], 1.0)


@kernel(_nrt=False)
def adopt_cycle(running: Any, by: float, level: float, turn_rows: float) -> None:
    """A first profile explains `by` of the latest value, and leaves `level` of its last turn."""
    for index in range(LONGEST + 1):
        long = 8 * SPANS[index] > turn_rows and index > LATEST
        running.averages[index] = level if long else running.averages[index] - by
    running.averages[CYCLE_LATEST] += by
    running.averages[CYCLE_MEDIUM] += by


@kernel(_nrt=False)
def bridge_gap(
    running: Any, forecast: Any, sensor: Any, cycle: float, level: float, noise: float
) -> None:
    """After a gap, the sensor may have gone wherever it could have gone unseen.

    `level` is what the cycles left of its values in their last turn.
    """
    skipped = cycle - running.averages[CYCLE_LATEST]
    running.averages[CYCLE_LATEST] = running.averages[CYCLE_MEDIUM] = cycle
    miss = sensor.value - cycle - views.expect(forecast, running.averages, cycle)
    if abs(miss + skipped) < abs(miss) / 2:  # Only the clock has jumped, and not the process.
        away = running.averages[LONGEST] - level
        shift(running, -skipped)
        running.broken = True
        if abs(away - skipped) < abs(away) / 2:  # The clock is right again.
            start_from(running, level)
        return
    margin = (forecast.high - forecast.low) / 2 + abs(forecast.slope) * sensor.intervals
    in_range = forecast.low - margin <= sensor.value <= forecast.high + margin
    reach = (noise + 2 * abs(forecast.slope)) * sensor.intervals
    reach += abs(cycle) + margin * (sensor.intervals > STRETCH_ROWS / 2)
    if in_range and noise / 2 < abs(miss) <= reach and forecast.wandering:
        shift(running, (miss - np.sign(miss) * noise / 4) * views.unsteadiness(forecast))
        running.broken = True
